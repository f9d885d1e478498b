"""Reading as much of a conversation as it takes to place a client's messages in it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import User
from conversations.models import STORED, Message
from gateway.history import alignment
from gateway.history.alignment import Line, Node, Place
from gateway.history.client_messages import MOST_MESSAGES, ClientMessage, image_name
from runtime.prepared import Prepared

# Room for what a client leaves out, such as tool calls and other versions of a reply.
SLACK = 20


class Tree(NamedTuple):
    nodes: list[Node]
    leaf: int | None


def lines_of(messages: Sequence[ClientMessage]) -> list[Line]:
    return [
        Line.of(each.role, each.text, each.calls, each.call_id, list(map(image_name, each.images))) for each in messages
    ]


def place(user: User, public_id: str, lines: Sequence[Line]) -> tuple[Place, Tree]:
    """Going on at the end reads about as much as the client sent; so does an edit of the last few turns."""
    past = alignment.past_of(lines)
    count = 2 * len(lines) + SLACK if past else len(lines) + 2
    tree = newest(user, public_id, count)
    found = alignment.align(*tree, lines)
    goes_on = not found.forks and found.known >= len(past)
    if past and len(tree.nodes) >= count and not goes_on and _reaches_back(user, public_id, past, found, tree):
        tree = newest(user, public_id, 2 * MOST_MESSAGES)
        found = alignment.align(*tree, lines)
    return found, tree


def newest(user: User, public_id: str, count: int) -> Tree:
    """At least `count` messages. None is shown, and the turn that follows checks that the caller reaches them."""
    # Each length is compiled apart, so lengths go by powers of two.
    return _read(user, public_id, 1 << (count - 1).bit_length(), "-seq_id")


def _reaches_back(user: User, public_id: str, past: Sequence[Line], found: Place, tree: Tree) -> bool:
    """Whether the client's history may begin before the messages that were read."""
    is_mostly_here = found.known > 0 and 2 * alignment.shared(tree.nodes, past) > len(past)
    if found.known < len(past) and not is_mostly_here:
        return True
    # The last turns may only repeat the opening, from which most clients send their history.
    return any(node.says(past[0]) for node in _read(user, public_id, 1, "seq_id").nodes)


def _read(user: User, public_id: str, count: int, order: str) -> Tree:
    rows = _rows.all(user.pk, public_id, timezone.now(), count=count, order=order)
    nodes = []
    for _leaf, seq_id, parent, on_branch, status, role, text, calls, call_id, images in reversed(rows):
        names = [image.get("url") or image["name"] for image in images or ()]
        nodes.append(Node(seq_id, parent, on_branch, status, Line.of(role, text, calls, call_id, names)))
    return Tree(nodes, rows[0][0] if rows else None)


@Prepared
def _rows(account_id: int, public_id: str, now: datetime, *, count: int, order: str) -> QuerySet[Message, Any]:
    unexpired = Q(conversation__expires_at=None) | Q(conversation__expires_at__gt=now)
    messages = Message.objects.filter(
        STORED, unexpired, conversation__account_id=account_id, conversation__public_id=public_id
    )
    return messages.order_by(order).values_list(
        *("conversation__leaf_seq", "seq_id", "parent_seq", "on_branch", "status"),
        *("role", "content", "tool_calls", "tool_call_id", "attachments"),
    )[:count]
