"""Which of a tree's messages its conversation lacks, and the number and branch that each gets there."""

from collections import deque
from dataclasses import dataclass, field

from conversations.actions.history.trees import PastMessage, Tree, stored_keys
from conversations.models import Conversation
from runtime.turn_priority import is_anyone_chatting

# What one transaction stores of a tree, so that other writers never wait long.
STEP_MESSAGES = 1000
STEP_CHARACTERS = 1_000_000


def step_size() -> tuple[int, int]:
    """In messages and characters. Small steps cost more in all, so they are for when a turn is likely to wait."""
    parts = 3 if is_anyone_chatting() else 1
    return STEP_MESSAGES // parts, STEP_CHARACTERS // parts


@dataclass
class Step:
    # Each message with its number, its parent's, and whether it is on the current branch.
    placed: list[tuple[PastMessage, int, int | None, bool]] = field(default_factory=list)
    switch_to: int | None = None


class Merge:
    """A tree on its way into a conversation, which others may change between two steps."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.is_done = tree, False
        self._left_at: tuple[int, int, int] | None = None

    def take_step(self, conversation: Conversation, size: tuple[int, int]) -> Step:
        """Numbers the next messages, and advances the conversation to them."""
        if self._left_at != _position(conversation):
            self._survey(conversation)
        step, (most, room) = Step(), size
        while self._waiting and len(step.placed) < most and room > 0:
            message = self._waiting.popleft()
            room -= len(message.content) + len(message.reasoning)
            parent_seq = self._seqs.get(message.parent)
            conversation.last_seq = self._seqs[message.key] = seq_id = max(message.seq_id, conversation.last_seq + 1)
            is_wanted = message.key in self.tree.branch
            if extends := is_wanted and parent_seq == conversation.leaf_seq:
                conversation.leaf_seq = seq_id
            else:
                conversation.branched = True
                if is_wanted and self._may_switch_branch:
                    step.switch_to = seq_id
            step.placed.append((message, seq_id, parent_seq, extends))
        self.is_done = not self._waiting
        if self.is_done and (step.placed or conversation.is_new):
            conversation.last_seq = max(conversation.last_seq, self.tree.last_seq)
        return step

    def end_step(self, conversation: Conversation) -> None:
        self._left_at = _position(conversation)

    def summary_fits(self, conversation: Conversation) -> bool:
        """Only if no message was renumbered or deleted here, which it would otherwise misdescribe or bring back."""
        return (
            0 < self.tree.summarized_until <= (conversation.leaf_seq or 0)
            and conversation.revision == 0
            and all(self._seqs[message.key] == message.seq_id for message in self.tree.messages)
        )

    def _survey(self, conversation: Conversation) -> None:
        messages, stored = self.tree.messages, {} if conversation.is_new else stored_keys(conversation)
        self._seqs: dict[str | None, int | None] = dict(stored.items())
        self._waiting = deque(messages)
        # Someone who has carried the conversation on here stays on that branch.
        self._may_switch_branch = any(stored.get(each.key) == conversation.leaf_seq for each in messages)
        if not stored:
            return
        # A message that is missing above a stored one was deleted here, and stays deleted.
        settled: set[str | None] = set(stored)
        for message in reversed(messages):
            if message.key in settled:
                settled.add(message.parent)
        for message in messages:
            if message.key in settled:
                self._seqs.setdefault(message.key, self._seqs.get(message.parent))
        self._waiting = deque(each for each in messages if each.key not in settled)


def _position(conversation: Conversation) -> tuple[int, int, int]:
    return conversation.pk, conversation.last_seq, conversation.revision
