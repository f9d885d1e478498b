"""Messages that were deleted here, and that a client sends again with its history: relayed, but never stored."""

from collections.abc import Sequence
from typing import Any

from conversations.actions import tombstones
from gateway.history.client_messages import ClientMessage


def apart(scope_id: int, messages: Sequence[ClientMessage]) -> tuple[list[ClientMessage], list[list[Any]]]:
    """The others, and `ReplyOptions.resent`. To ask the same anew is to say it again."""
    digests = [tombstones.of_text(scope_id, each.role, each.text) for each in messages]
    buried = tombstones.among(scope_id, set(digests))
    tombstones.lift(scope_id, said_again := buried.intersection(digests[-1:]))
    kept: list[ClientMessage] = []
    resent = []
    for each, digest in reversed(list(zip(messages, digests, strict=True))):
        if digest in buried and digest not in said_again and not (each.calls or each.call_id):
            resent.append([len(kept), each.role, each.text])
        else:
            kept.append(each)
    return kept[::-1], resent[::-1]
