"""Choosing which path through a conversation's tree is the current branch."""

from django.utils.translation import gettext as _

from conversations import events, signals
from conversations.actions import invalidation
from conversations.actions.locks import changing
from conversations.models import Conversation, Message, Role, TitleState
from runtime.database import batches
from runtime.errors import Refusal

PAGE = 500


def select_message(conversation: Conversation, seq_id: int) -> tuple[Conversation, Message]:
    """Switches to the branch through the message that was last added to."""
    with changing(conversation) as conversation:
        message = conversation.messages.get(seq_id=seq_id)
        if not message.on_branch:
            switch_to(conversation, newest_below(conversation, seq_id))
    return conversation, message


def switch_to(conversation: Conversation, leaf_seq: int | None) -> None:
    """Ends the current branch there, so that the next message forks from it. Call it with the scope locked."""
    require_idle(conversation)
    end_branch_at(conversation, leaf_seq)
    events.announce_reset(conversation)


def require_idle(conversation: Conversation) -> None:
    if conversation.active_replies.exists():
        raise Refusal("busy", _("A reply is still running in this chat. Stop it or wait for it, then try again."), 409)


def newest_below(conversation: Conversation, seq_id: int | None) -> int | None:
    """The newest descendant, or the message itself."""
    return max(descendants(conversation, seq_id), default=seq_id)


def descendants(conversation: Conversation, seq_id: int | None) -> set[int]:
    """A child's number is always above its parent's."""
    found: set[int] = set()
    later = conversation.messages.filter(seq_id__range=((seq_id or 0) + 1, conversation.last_seq)).order_by("seq_id")
    for child, parent in later.values_list("seq_id", "parent_seq"):
        if parent == seq_id or parent in found:
            found.add(child)
    return found


def end_branch_at(conversation: Conversation, leaf_seq: int | None) -> None:
    """Makes the path to this message the current branch. Call it with the scope locked."""
    if leaf_seq == conversation.leaf_seq:
        return
    messages, clock = conversation.messages.filter(seq_id__lte=conversation.last_seq), conversation.scope.clock
    path, fork = _way_back(conversation, leaf_seq)
    messages.filter(on_branch=True, seq_id__gt=fork or 0).update(on_branch=False, clock=clock)
    for batch in batches(path):
        conversation.messages.filter(seq_id__in=batch).update(on_branch=True, clock=clock)
    conversation.leaf_seq, conversation.branched = leaf_seq, True
    conversation.save(update_fields=["leaf_seq", "branched"])
    invalidation.rewind(conversation, (fork or 0) + 1)
    asked = messages.filter(on_branch=True, role=Role.USER, seq_id__lte=conversation.title_seq)
    if conversation.title_state in (TitleState.EXCERPT, TitleState.MADE) and not asked.exists():
        invalidation.retitle(conversation)
        events.announce_conversation(conversation)
    if path:
        invalidation.request_upkeep(conversation)
    signals.branch_changed.send(Conversation, conversation=conversation)


def _way_back(conversation: Conversation, seq_id: int | None) -> tuple[list[int], int | None]:
    """The message and its ancestors as far as they are off the current branch, and the first one that is on it."""
    newest_first = conversation.messages.order_by("-seq_id").values_list("seq_id", "parent_seq", "on_branch")
    path: list[int] = []
    page: dict[int, tuple[int | None, bool]] = {}
    while seq_id is not None:
        if seq_id not in page:
            page = {seq: (parent, on) for seq, parent, on in newest_first.filter(seq_id__lte=seq_id)[:PAGE]}
        parent, is_on_branch = page.get(seq_id, (None, True))
        if is_on_branch:
            break
        path.append(seq_id)
        seq_id = parent
    return path, seq_id
