"""Reading a conversation: a page of its current branch, and what a reply's model saw."""

from dataclasses import dataclass
from math import inf

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from conversations.models import Conversation, Message
from conversations.payloads import Json, message_json
from runtime.database import batches
from runtime.prepared import Prepared


@dataclass(frozen=True)
class Page:
    messages: list[Message]
    has_older: bool
    has_newer: bool


def read_page(
    conversation: Conversation,
    limit: int,
    before: int | None = None,
    after: int | None = None,
    around: int | None = None,
) -> Page:
    """Ascending. With no position, the newest page."""
    if around is not None:
        older = read_page(conversation, max(1, limit // 2), before=around + 1)
        if len(older.messages) == limit:
            return older
        newer = read_page(conversation, limit - len(older.messages), after=around)
        return Page(older.messages + newer.messages, older.has_older, newer.has_newer)
    upper = min(conversation.last_seq + 1, inf if before is None else before)
    messages = _page.all(
        conversation.pk, after or 0, upper, limit=limit, order="-seq_id" if after is None else "seq_id"
    )
    messages.sort(key=lambda message: message.seq_id)
    leaf = conversation.leaf_seq or 0
    if not messages:
        return Page([], after is not None and after > 0 and leaf > 0, leaf > (after or 0))
    return Page(messages, messages[0].parent_seq is not None, messages[-1].seq_id < leaf)


@Prepared
def _page(conversation_id: int, after: int, before: int, *, limit: int, order: str) -> QuerySet[Message]:
    branch = Message.objects.filter(conversation_id=conversation_id, on_branch=True)
    return branch.filter(seq_id__gt=after, seq_id__lt=before).order_by(order)[:limit]


def what_the_model_saw(conversation: Conversation, reply: Message) -> Json:
    """Resolved from references, so it holds nothing that has been deleted since."""
    seen = reply.seen or {}
    notes, window = seen.get("notes", []), [seq for run in seen.get("window", ()) for seq in _numbers(run)]
    rows = (each for batch in batches([*notes, *window]) for each in conversation.messages.filter(seq_id__in=batch))
    sent_at = seen.get("at", reply.stored_at.timestamp())
    messages = {each.seq_id: each for each in rows if not (each.edited_at and each.edited_at.timestamp() > sent_at)}
    checkpoint = conversation.checkpoints.filter(pk=seen.get("checkpoint") or 0).first()

    def listed(seq_ids: list[int], digested: list[int]) -> list[Json]:
        return [
            {
                "seq_id": each.seq_id,
                "role": each.role,
                "content": each.digest if each.seq_id in digested and each.digest else each.for_models,
                "importance_score": each.importance_score,
                "digested": each.seq_id in digested,
            }
            for each in map(messages.get, seq_ids)
            if each
        ]

    names = {"recall": _("Memory"), "facts": _("Facts"), "documents": _("Documents")}
    late = _("%(source)s could not be read in time, so this reply went without.")
    warnings = [late % {"source": names.get(name, name)} for name in seen.get("failed_sources", [])]
    if not seen:
        warnings.append(_("There is no record for this message."))
    if seen.get("overflowed"):
        warnings.append(_("Some recent messages did not fit into this model's context."))
    if "images" in seen.get("left_out", ()):
        warnings.append(_("The model would not take this chat's images, and was only told that they are there."))
    if "reasoning_effort" in seen.get("left_out", ()):
        warnings.append(_("The model would not take the thinking level that was chosen."))
    if seen.get("lacked_tools"):
        warnings.append(_("This model had no room for all of this chat's tools."))
    is_less = any(each.withheld_at and each.withheld_at.timestamp() > sent_at for each in messages.values())
    if is_less or (seen.get("checkpoint") and not checkpoint) or len(messages) < len({*notes, *window}):
        warnings.append(_("Some of what the model saw has since been changed or deleted."))
    return {
        "summary": checkpoint.summary if checkpoint else "",
        "summarized_until": checkpoint.summarized_until if checkpoint else 0,
        "notes": listed(notes, []),
        "window": listed(window, seen.get("digested", [])),
        "tokens": seen.get("tokens", 0),
        "parts": seen.get("parts", {}),
        "coverage": message_json(conversation, reply)["coverage"],
        "budget": seen.get("budget", 0),
        "model": reply.model,
        "strategy": seen.get("strategy", ""),
        "warnings": warnings,
    }


def _numbers(run: int | list[int]) -> range:
    return range(run, run + 1) if isinstance(run, int) else range(run[0], run[1] + 1)
