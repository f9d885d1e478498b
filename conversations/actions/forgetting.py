"""The first half of forgetting: all that may retell a lost text is withheld whole. Call these with the scope locked.

The `forgetting` package then narrows that to sentences.
"""

import time
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

import orjson
from django.conf import settings
from django.db.models import F, Min, QuerySet

from conversations.actions import citations
from conversations.models import (
    GENERAL,
    ActiveReply,
    Citation,
    Conversation,
    Forgetting,
    Message,
    Role,
    Scope,
    TitleState,
)
from jobs import registry
from providers.encryption import cipher
from runtime.database import after_writing, batches

NARROWING_JOB = "forgetting.tasks.narrow"
# Most narrowing is done in this time, so that the caller never meets the messages that are withheld whole.
PATIENCE_SECONDS = 0.5
LOOK_SECONDS = 0.005
# A reply that was given elsewhere may retell a message that was not. This much of a deleted chat's end is looked for.
UNCITED_CHARACTERS = 4_000_000

# How readily a sentence counts as retelling it: see docs/developers/forgetting.md.
Weight = Literal["private", "chat", "reply", "background"]


@dataclass
class Loss:
    """Words that are gone, and who was given them."""

    texts: list[tuple[Weight, str]]
    kept: str = ""  # What has taken their place.
    # The replies that cite these were given them,
    kind: str = citations.MESSAGE
    ids: list[int] = field(default_factory=list)
    # and so were these replies, and those of these conversations from that number on,
    replies: list[int] = field(default_factory=list)
    onward: list[tuple[int, int]] = field(default_factory=list)
    # and all replies after this timestamp.
    since: float | None = None
    # The user's own messages that state it are withheld too, up to this one.
    statements_through: int = 0
    # Only on these sides of the projects' boundaries: what another side was told is its own.
    sides: list[int] = field(default_factory=lambda: [GENERAL])
    erases: bool = False
    running: list[int] = field(default_factory=list)
    # Once only replies that were running are left to test.
    is_remainder: bool = False

    @property
    def since_time(self) -> datetime:
        return datetime.fromtimestamp(self.since or 0, UTC)

    def seal(self) -> str:
        return cipher(settings.SECRET_KEY, NARROWING_JOB).encrypt(zlib.compress(orjson.dumps(vars(self)), 1)).decode()

    @classmethod
    def unseal(cls, sealed: str) -> "Loss":
        return cls(**orjson.loads(zlib.decompress(cipher(settings.SECRET_KEY, NARROWING_JOB).decrypt(sealed))))


def begin(scope_id: int, loss: Loss) -> None:
    """A reply that is running has no citations yet, so it counts as having been given anything."""
    running = ActiveReply.objects.filter(conversation__scope_id=scope_id).exclude(owner="")
    places = list(running.values_list("pk", "conversation_id", "message__seq_id"))
    loss.running = [pk for pk, *_place in places]
    reach = _reach(scope_id, loss)
    for _pk, conversation_id, seq_id in places:
        reach[conversation_id] = min(seq_id, reach.get(conversation_id, seq_id))
    if not reach:
        return
    forgetting = Forgetting.objects.create(scope_id=scope_id, sealed=loss.seal(), reach=reach)
    hold(scope_id, reach, through_the_end=True)
    narrow_soon(scope_id, forgetting.pk)


def narrow_soon(scope_id: int, since: int) -> None:
    """The caller waits a little for the forgettings from that number on."""
    if can_narrow(scope_id):
        registry.declared[NARROWING_JOB].enqueue(scope_id)
        awaited = Forgetting.objects.filter(scope_id=scope_id, pk__gte=since)
        after_writing(NARROWING_JOB, partial(wait, awaited, PATIENCE_SECONDS))


def can_narrow(scope_id: int) -> bool:
    """Not while a deleted chat still has messages, which would pass for what the user still says."""
    return scope_id not in Conversation.objects.being_deleted().values_list("scope", flat=True)


def of_message(conversation: Conversation, message: Message, old_text: str, kept: str = "") -> Loss:
    """Other versions of a message were never given it."""
    first_child = conversation.messages.filter(parent_seq=message.seq_id).aggregate(seq=Min("seq_id"))["seq"]
    loss = Loss([("reply" if message.role == Role.ASSISTANT else "private", old_text)], kept, ids=[message.pk])
    if first_child or conversation.title_state == TitleState.GIVEN:  # Such a title may retell any message.
        loss.onward = [(conversation.pk, first_child or conversation.last_seq + 1)]
    loss.replies = list(given_the_title(conversation, message.seq_id))
    return loss


def of_conversation(conversation: Conversation) -> Loss:
    """Tidying up must do no harm, so what its model wrote counts for little, unless that may be from a file."""
    messages = Message.objects.filter(conversation=conversation)
    citations_of = Citation.objects.filter(kind=citations.MESSAGE, target__in=messages.values("pk"))
    # This needs no lock, and the running replies come first, so that none can end unseen.
    elsewhere = ActiveReply.objects.filter(conversation__scope_id=conversation.scope_id).exclude(owner="")
    running = list(elsewhere.values_list("pk", flat=True)) if conversation.remember else []
    is_being_read = bool(running)
    cited = set(citations_of.exclude(reply__conversation=conversation).values_list("target", flat=True))
    loss = Loss([("chat", conversation.title)], ids=list(cited), replies=running)
    rows = messages.order_by("-seq_id").values_list("pk", "role", "content") if cited or is_being_read else ()
    room = UNCITED_CHARACTERS
    for pk, role, text in rows:
        if pk not in cited and (room := room - len(text)) < 0:
            continue
        if role == Role.USER or (pk in cited and not conversation.has_documents):
            loss.texts.append(("chat" if role == Role.USER else "background", text))
        elif pk in cited or (is_being_read and conversation.has_documents):
            loss.texts.append(("private", text))
    return loss


def given_the_title(conversation: Conversation, seq_id: int) -> set[int]:
    """Recall gives each passage under its chat's title, which the first messages made."""
    if seq_id > max(conversation.title_seq, 2):
        return set()
    cited = Citation.objects.filter(kind=citations.MESSAGE, target__in=conversation.messages.values("pk"))
    return set(cited.values_list("reply_id", flat=True))


def hold(scope_id: int, conversation_ids: Collection[int], through_the_end: bool = False) -> None:
    """Makes these conversations withhold what the scope's forgettings now ask for, which may be nothing."""
    reaches = list(Forgetting.objects.filter(scope_id=scope_id).values_list("reach", flat=True))
    by_start: dict[int | None, list[int]] = {}
    for pk in conversation_ids:
        start = min((reach[str(pk)] for reach in reaches if str(pk) in reach), default=None)
        by_start.setdefault(start, []).append(pk)
    end = {"held_through": F("last_seq")} if through_the_end else {}
    for start, ids in by_start.items():
        for batch in batches(ids):
            Conversation.objects.filter(pk__in=batch).update(held_from=start, revision=F("revision") + 1, **end)


def is_under_way(scope_id: int) -> bool:
    """A job that would keep what it made of messages waits, since whole ones are missing for now."""
    return Forgetting.objects.filter(scope_id=scope_id).exists()


def wait(forgettings: QuerySet[Any], seconds: float) -> bool:
    """Returns whether they were narrowed in time. Not for a transaction."""
    began, seconds = time.monotonic(), seconds if registry.queue else 0
    while (is_pending := forgettings.exists()) and (waited := time.monotonic() - began) < seconds:
        time.sleep(max(LOOK_SECONDS, waited / 20))
    return not is_pending


def keep_in_their_chats(scope_id: int, reply_ids: Iterable[int]) -> None:
    """The milder way: they, and all replies that follow from them, stay where they are and are not recalled."""
    clock = Scope.objects.get(pk=scope_id).clock
    for conversation_id, seq_id in reach_of(scope_id, reply_ids).items():
        replies = Message.objects.filter(conversation=conversation_id, seq_id__gte=seq_id, role=Role.ASSISTANT)
        replies.filter(recallable=True).update(recallable=False, clock=clock)
        Conversation.objects.filter(pk=conversation_id).update(replies_recallable=False, revision=F("revision") + 1)


def reach_of(scope_id: int, reply_ids: Iterable[int]) -> dict[int, int]:
    """By conversation, the first message that may retell what these replies were given."""
    return _following(first_places(reply_ids, scope_id))


def _reach(scope_id: int, loss: Loss) -> dict[int, int]:
    conversations = Conversation.objects.filter(scope_id=scope_id)
    if loss.since is not None and not loss.statements_through:
        conversations = conversations.filter(updated_at__gte=loss.since_time)
    if loss.since is not None:
        return dict.fromkeys([*conversations.values_list("pk", flat=True), *dict(loss.onward)], 0)
    reach = first_places({*citations.citing(loss.kind, loss.ids), *loss.replies}, scope_id)
    for conversation_id, seq_id in loss.onward:
        reach[conversation_id] = min(seq_id, reach.get(conversation_id, seq_id))
    return _following(reach)


def first_places(reply_ids: Iterable[int], scope_id: int | None = None) -> dict[int, int]:
    places: dict[int, int] = {}
    for batch in batches(reply_ids):
        for scope, pk, seq_id in Message.objects.filter(pk__in=batch).values_list("scope", "conversation", "seq_id"):
            if scope_id in (None, scope):
                places[pk] = min(seq_id, places.get(pk, seq_id))
    return places


def _following(start: Mapping[int, int]) -> dict[int, int]:
    """Those places, and those of the replies that were given a reply from there on, and so on."""
    reach, new = dict(start), dict(start)
    while new:
        found: set[int] = set()
        for batch in batches(new):
            replies = Message.objects.filter(conversation__in=batch).exclude(role=Role.USER)
            later = [pk for pk, chat, seq in replies.values_list("pk", "conversation", "seq_id") if seq >= new[chat]]
            found |= citations.citing(citations.MESSAGE, later)
        new = {pk: seq_id for pk, seq_id in first_places(found).items() if seq_id < reach.get(pk, seq_id + 1)}
        reach |= new
    return reach
