"""Asking for a reply: to a new message, again, or further."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from accounts import quotas
from accounts.principal import Principal
from conversations import events, limits, signals
from conversations.actions import branches, files, new_messages, replies, withheld_spans
from conversations.actions.conversations import named_model, opening
from conversations.actions.locks import changing
from conversations.actions.new_messages import NewMessage
from conversations.context import assembly, window
from conversations.context.window import Entry, Window
from conversations.models import ActiveReply, Conversation, Message, Role, Status
from conversations.turn import prepare, runner
from conversations.turn.claim import ReplyClaim, ReplyOptions
from providers.types import ModelSpec
from runtime import loops
from runtime.errors import Refusal
from runtime.prepared import Prepared
from runtime.turn_priority import starting_turn


@dataclass(frozen=True)
class Turn:
    conversation: Conversation
    messages: list[Message]
    reply: Message
    is_repeat: bool = False


@dataclass(frozen=True)
class Asker:
    principal: Principal
    options: ReplyOptions = field(default_factory=ReplyOptions)
    # Runs on the server's loop after the commit and before the turn's first frame, unless the turn is a repeat.
    on_stored: Callable[[Turn], None] | None = None


@starting_turn()
def start_turn(
    asker: Asker,
    public_id: str,
    given: Sequence[NewMessage],
    end_user: str = "",
    settings: Mapping[str, Any] | None = None,
    replaces: int | None = None,
    models: Sequence[str] = (),
) -> Turn:
    """Stores the messages and their reply together. With `replaces`, they go beside that message, on a new branch.

    With `models`, each of them writes a version of the reply, all at once, and the first is on the branch.
    """
    with opening(asker.principal, public_id, end_user, settings) as conversation:
        if repeat := _repeat(conversation, given[-1].client_id if given else None):
            return repeat
        if replaces is not None:
            replaced = conversation.messages.get(seq_id=replaces)
            branches.switch_to(conversation, replaced.parent_seq)
            if given[-1].documents is None:
                given[-1].documents = list(replaced.sent_files.values_list("document", flat=True))
        return _compare(asker, conversation, given, models) if models else _ask(asker, conversation, given)


@starting_turn()
def regenerate(asker: Asker, conversation: Conversation, seq_id: int, client_id: str | None = None) -> Turn:
    asker.principal.require_write()
    with changing(conversation) as conversation:
        if repeat := _repeat(conversation, client_id):
            return repeat
        old = conversation.messages.get(seq_id=seq_id)
        if old.role != Role.ASSISTANT or old.parent_seq is None:
            raise Refusal("not_a_reply", _("Only a reply to a message can be written again."))
        branches.switch_to(conversation, old.parent_seq)
        if conversation.has_documents:
            asked = conversation.messages.filter(on_branch=True, role=Role.USER).order_by("seq_id").last()
            if asked and files.send_with(conversation, asked):
                events.announce_messages(conversation, [asked])
        return _ask(asker, conversation, [], client_id)


@starting_turn()
def continue_reply(asker: Asker, conversation: Conversation, seq_id: int) -> Turn:
    asker.principal.require_write()
    with changing(conversation) as conversation:
        reply = conversation.messages.get(seq_id=seq_id)
        branches.require_idle(conversation)
        has_begun = reply.content or reply.steps.exists()
        if reply.role != Role.ASSISTANT or seq_id != conversation.leaf_seq or not has_begun or reply.tool_calls:
            raise Refusal("cannot_continue", _("Only the last reply can be continued, and only if it has some text."))
        withheld_spans.require_settled(conversation, reply)
        model = named_model(asker.options.model or conversation.model_name)
        _admit(asker.principal, conversation)
        replies.reopen(conversation, reply)
        return _begin(asker, Turn(conversation, [], reply), model, None)


def _compare(asker: Asker, conversation: Conversation, given: Sequence[NewMessage], models: Sequence[str]) -> Turn:
    branches.require_idle(conversation)
    first = conversation.last_seq + len(given) + 1
    versions = list(range(first, first + len(models)))
    askers = [replace(asker, options=replace(asker.options, model=name)) for name in models]
    turn = _ask(askers[0], conversation, given, compared=versions)
    conversation.branched = True
    for other in askers[1:]:
        conversation.leaf_seq = turn.reply.parent_seq
        _ask(replace(other, on_stored=None), conversation, [], compared=versions, asked=turn.messages)
    conversation.leaf_seq = first
    conversation.save(update_fields=["leaf_seq", "branched"])
    return turn


def _ask(
    asker: Asker,
    conversation: Conversation,
    given: Sequence[NewMessage],
    client_id: str | None = None,
    compared: Sequence[int] = (),
    asked: Sequence[Message] = (),
) -> Turn:
    """`compared` numbers the versions that run side by side, and `asked` is what an earlier one of them stored."""
    user, model = asker.principal.user, named_model(asker.options.model or conversation.model_name)
    setting = prepare.setting_for(user, conversation, model, asker.options)
    before, leaf = window.load(conversation, conversation.leaf_seq, setting.reach), conversation.leaf_seq or 0
    if given and given[-1].role == Role.USER and given[-1].content and conversation.remember:
        earlier = window.questions_in(before.entries)
        signals.question_coming.send(Turn, principal=asker.principal, text=given[-1].content, earlier=earlier)
    *messages, reply = new_messages.compose(
        conversation, user, [*given, NewMessage(Role.ASSISTANT, client_id=client_id)], before.entries
    )
    if any(each.attachments for each in (*asked, *messages)) and not model.accepts_images:
        raise Refusal("no_images", _("%(model)s cannot see images. Choose a model that can.") % {"model": model.label})
    assembly.check_fits(setting, before.extended(map(Entry.of, messages)))
    beside = compared.index(reply.seq_id) if compared else 0
    must_wait = _admit(asker.principal, conversation, beside) and not beside
    if compared:
        reply.metadata, reply.on_branch = {"compared": compared}, not beside
    reply.status = Status.PENDING if must_wait else Status.STREAMING
    reply.model, reply.importance_score = model.name, 0
    new_messages.insert_rows(conversation, [*messages, reply])
    new_messages.advance(conversation, [*messages, reply], given)
    if messages:
        signals.messages_stored.send(Message, conversation=conversation, messages=messages)
    ready = before.extended(map(Entry.of, messages)) if before.through == leaf else None
    return _begin(asker, Turn(conversation, messages, reply), model, ready)


def _admit(principal: Principal, conversation: Conversation, beside: int = 0) -> bool:
    """Checks the limits, and returns whether other replies of the conversation come first."""
    active = _busy_conversations.all(principal.user.pk)
    if (ahead := active.count(conversation.pk)) >= limits.QUEUED_REPLIES:
        raise Refusal("queue_full", _("Too many messages are waiting in this chat. Wait for some replies."), 429, 5)
    quotas.admit_message(principal.user, principal.key, len(set(active) - {conversation.pk}) + beside)
    return ahead > 0


def _begin(asker: Asker, turn: Turn, model: ModelSpec, ready: Window | None) -> Turn:
    conversation, reply, principal = turn.conversation, turn.reply, asker.principal
    options = replace(asker.options, language=translation.get_language() or "", by_key=principal.key is not None)
    runs_now = reply.status == Status.STREAMING
    replies.line_up(reply, principal, None if runs_now else asdict(options))
    if on_stored := asker.on_stored:
        transaction.on_commit(lambda: loops.call_on_server(on_stored, turn))
    shown = events.announce_messages(conversation, [*turn.messages, reply])[-1]
    if runs_now:
        claim = ReplyClaim(principal.user, principal.key, conversation, reply, options, shown, model, ready)
        transaction.on_commit(lambda: loops.call_on_server(runner.launch, claim))
    events.announce_conversation(conversation)
    return turn


def _repeat(conversation: Conversation, client_id: str | None) -> Turn | None:
    known = client_id and not conversation.is_new and _with_client_id.first(conversation.pk, client_id)
    if not known:
        return None
    if known.role == Role.ASSISTANT:
        return Turn(conversation, [], known, is_repeat=True)
    if reply := conversation.messages.filter(seq_id=known.seq_id + 1, role=Role.ASSISTANT).first():
        return Turn(conversation, [known], reply, is_repeat=True)
    raise Refusal("client_id_used", _("A message with this client_id is stored already, and has no reply."), 409)


@Prepared
def _busy_conversations(account_id: int) -> QuerySet[ActiveReply, int]:
    return ActiveReply.objects.filter(account_id=account_id).values_list("conversation_id", flat=True)


@Prepared
def _with_client_id(conversation_id: int, client_id: str) -> QuerySet[Message]:
    return Message.objects.filter(conversation_id=conversation_id, client_id=client_id)
