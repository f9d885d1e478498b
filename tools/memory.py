"""`search_memory`, `read_chat`, `remember` and `forget`."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from django.db.models import Q
from rest_framework import serializers

from conversations.actions.citations import MESSAGE
from conversations.actions.locks import changing
from conversations.context.text import head_of, one_line
from conversations.embedding import query_vector
from conversations.models import Citation, Conversation, Message, Role, Step, StepStatus
from conversations.toolbox import Caller, Json, Result, ToolError
from forgetting.source import notice, propose
from memory import excerpts
from memory.facts import relevance
from memory.facts.actions import requests
from memory.facts.actions.forgetting import FACT
from memory.facts.models import MOST_CHARACTERS, Fact
from memory.facts.queries import facts_in
from memory.hits import Hit
from memory.queries import read_messages
from memory.recall import Place, recall, recallable_in
from runtime.database import batches
from runtime.fields import unset
from tools.base import Arguments, BuiltIn, QueryArguments
from tools.documents import DOCUMENT

SEARCH_TOKENS = 3000
HIT_TOKENS = 900  # Any one passage fits.
MOST_MESSAGES = 15
MOST_FACTS = 8
CHAT_TOKENS = 8000
NOTE_TOKENS = 50
FIRST_DAY, LAST_DAY = date(1900, 1, 1), date(2200, 1, 1)


class SearchArguments(QueryArguments):
    after = serializers.DateField(default=FIRST_DAY, help_text="First day, YYYY-MM-DD")
    before = serializers.DateField(default=LAST_DAY, help_text="Last day")


class SearchMemory(BuiltIn):
    name = "search_memory"
    arguments = SearchArguments
    only_reads = True

    def run_on_thread(self, caller: Caller, arguments: Json) -> Result:
        query, zone = arguments["query"], caller.user.zone
        query_vector.anticipate(query, "")
        first, last = (min(max(arguments[name], FIRST_DAY), LAST_DAY) for name in ("after", "before"))
        start, end = (datetime.combine(day, time(), zone) for day in (first, last + timedelta(days=1)))
        period = start.timestamp(), end.timestamp()
        # First, since it has more to do while the query is being embedded.
        recalled = recall(caller.visibility, query, zone=zone, limit=MOST_MESSAGES, place=_place(caller), period=period)
        facts = _facts_about(caller, query, start, end) if caller.scope.facts_version else []
        found = [(_fact_reference(fact), _fact_line(fact, caller)) for fact in facts]
        for each in recalled:
            hit, spans = each.message, excerpts.spans(each.message.content, each.passage_number, whole=True)
            fits = (one for one in spans if caller.count(hit.content[slice(*one)]) <= HIT_TOKENS)
            if span := next(fits, None):
                found.append((_reference(hit, span), _message_lines(hit, span, caller, None)))
        room, quoted = min(SEARCH_TOKENS, caller.room), []
        for reference, text in found:
            if (cost := caller.count(text) + 1) <= room:
                quoted.append(reference)
                room -= cost
        return Result("" if quoted else "Nothing was found.", quoted)


class ReadArguments(Arguments):
    id = serializers.CharField(max_length=128)
    start = serializers.IntegerField(min_value=0, max_value=10**9, default=0, help_text="A message's number")
    offset = serializers.IntegerField(min_value=0, default=0)


class ReadChat(BuiltIn):
    name = "read_chat"
    arguments = ReadArguments
    only_reads = True

    def run_on_thread(self, caller: Caller, arguments: Json) -> Result:
        chat = caller.scope.conversations.filter(public_id=arguments["id"]).values_list("pk", flat=True).first()
        ids = recallable_in(caller.visibility, chat, _place(caller), arguments["start"]) if chat else []
        room, offset, last = min(CHAT_TOKENS, caller.room) - NOTE_TOKENS, arguments["offset"], None
        quoted: list[Json] = []
        for batch in batches(ids, 50):
            hits = read_messages(caller.visibility, batch, for_recall=True)
            for hit in filter(None, map(hits.get, batch)):
                span = min(offset, len(hit.content)), len(hit.content)
                if (cost := caller.count(_message_lines(hit, span, caller, last)) + 1) > room:
                    if not quoted:
                        offset += len(head_of(hit.content[offset:], room * 2 // 3, caller.count))
                        quoted.append(_reference(hit, (span[0], offset)))
                    rest = f" and offset={offset}" if offset else ""
                    return Result(f"(The chat goes on. Read on with start={hit.seq_id}{rest}.)", quoted)
                quoted.append(_reference(hit, span))
                room, offset, last = room - cost, 0, hit
        if not quoted:
            raise ToolError("There is no such chat, or nothing in it from there on that may be read.")
        return Result("(That is the end.)", quoted)


class RememberArguments(Arguments):
    text = serializers.CharField(max_length=MOST_CHARACTERS)


class Remember(BuiltIn):
    name = "remember"
    arguments = RememberArguments
    has_effect = True

    def needs_approval(self, caller: Caller) -> bool:
        """Once the model has read a stranger's words, the wish may be theirs. A recalled reply can pass those on."""
        assert caller.conversation
        # The second holds for the copy of a shared chat, among others.
        if caller.conversation.chosen_collections or not caller.conversation.replies_recallable:
            return True
        cited = [each["id"] for each in caller.sources if each["kind"] == MESSAGE]
        chats = {caller.conversation.pk}
        for batch in batches(cited):
            chats.update(
                Message.objects.filter(pk__in=batch, role=Role.ASSISTANT).values_list("conversation", flat=True)
            )
        signs = (
            Step.objects.filter(
                conversation__in=chats, is_foreign=True, status__in=(StepStatus.DONE, StepStatus.FAILED)
            ),
            Conversation.objects.filter(Q(has_documents=True) | Q(attachments__isnull=False), pk__in=chats),
            Citation.objects.filter(reply__conversation=caller.conversation, kind=DOCUMENT),
        )
        return any(each.exists() for each in signs)

    def run_on_thread(self, caller: Caller, arguments: Json) -> Result:
        assert caller.conversation
        with changing(caller.conversation) as conversation:
            if not ((asked := _question(caller)).recallable and conversation.remember):
                raise ToolError("The user's message is kept out of memory.")
            if not (facts := requests.take_as_heard(conversation, asked, arguments["text"])):
                raise ToolError("That says too little to be saved.")
        return Result("It is saved.", sources=list(map(_fact_reference, facts)))


class Forget(BuiltIn):
    """It only proposes."""

    name = "forget"

    def run_on_thread(self, caller: Caller, arguments: Json) -> Result:
        asked = _question(caller)
        proposal = propose(asked.conversation, asked.seq_id, arguments["query"])
        return Result(notice(proposal), proposal=proposal)


def quote(caller: Caller, references: Sequence[Json]) -> list[str]:
    ids = {kind: [each["id"] for each in references if each["kind"] == kind] for kind in (FACT, MESSAGE)}
    facts = facts_in(caller.visibility).in_bulk(ids[FACT]) if ids[FACT] else {}
    hits = read_messages(caller.visibility, ids[MESSAGE], for_recall=True)
    lines, last = [], None
    for each in references:
        if each["kind"] == FACT and (fact := facts.get(each["id"])) and fact.revision == each["revision"]:
            lines.append(_fact_line(fact, caller))
        elif each["kind"] == MESSAGE and (hit := hits.get(each["id"])):
            lines.append(_message_lines(hit, each.get("span", (0, 0)), caller, last))
            last = hit
    return lines


def _facts_about(caller: Caller, query: str, start: datetime, end: datetime) -> list[Fact]:
    here = unset("conversation") | Q(conversation=caller.conversation)
    among = facts_in(caller.visibility).filter(here, stated_at__gte=start, valid_from__lt=end)
    return relevance.search(caller.visibility, query, MOST_FACTS, among)


def _question(caller: Caller) -> Message:
    assert caller.conversation and caller.reply
    before = caller.conversation.messages.filter(on_branch=True, seq_id__lt=caller.reply.seq_id, role=Role.USER)
    if (asked := before.order_by("seq_id").last()) is None:
        raise ToolError("The user has not asked for anything.")
    return asked


def _place(caller: Caller) -> Place | None:
    """The question is no answer to itself."""
    if caller.conversation and caller.reply:
        return Place(caller.conversation.pk, caller.reply.parent_seq or 0)
    return None


def _fact_reference(fact: Fact) -> Json:
    return {"kind": FACT, "id": fact.pk, "revision": fact.revision}


def _fact_line(fact: Fact, caller: Caller) -> str:
    return f"Fact, {fact.valid_from.astimezone(caller.user.zone).date()}: {fact.text}"


def _reference(hit: Hit, span: excerpts.Span) -> Json:
    return {"kind": MESSAGE, "id": hit.id, "span": list(span), "conversation": hit.conversation, "seq_id": hit.seq_id}


def _message_lines(hit: Hit, span: Sequence[int], caller: Caller, last: Hit | None) -> str:
    """Each line is quoted, so that a message cannot pose as another."""
    is_same_chat = last and last.conversation == hit.conversation
    chat = "" if is_same_chat else f"## {one_line(hit.title) or 'Chat'} (id {hit.conversation})\n"
    part = ", in part" if span[0] or span[1] < len(hit.content) else ""
    day = hit.created_at.astimezone(caller.user.zone).date()
    head = f"{chat}#{hit.seq_id} {one_line(hit.name) or hit.role}, {day}{part}:"
    return "\n> ".join([head, *hit.content[span[0] : span[1]].strip("\n").splitlines()])
