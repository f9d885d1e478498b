"""Recall's part in a turn: dated passages that the prompt does not already hold."""

from datetime import tzinfo

from accounts.models import User
from conversations.actions.citations import MESSAGE
from conversations.context.sources import Found, Question, Reference
from conversations.context.text import one_line
from conversations.models import Conversation
from memory.hits import Hit, read_messages
from memory.ranking.history import passage_at
from memory.recall import Place, recall

MOST_PASSAGES = 30
DEADLINE_SECONDS = 2.0


class RecallSource:
    name = "recall"
    kinds = (MESSAGE,)

    def deadline(self, question: Question) -> float | None:
        has_more = question.conversation.scope.shares_memory or not question.shows_whole_branch
        return DEADLINE_SECONDS if question.uses_memory and question.text and has_more else None

    def gather(self, question: Question) -> list[Found]:
        conversation, zone = question.conversation, question.user.zone
        recalled = recall(
            conversation.scope,
            question.text,
            zone=zone,
            limit=MOST_PASSAGES,
            context=question.context,
            place=Place(conversation.pk, question.seq_id, question.shown),
            only_relevant=True,
            wait=DEADLINE_SECONDS,
        )
        room = question.budget.recall
        found, said = [], {one_line(question.text)}
        for each in recalled:
            passage = one_line(passage_at(each.message.content, each.passage_number))
            line = _line(each.message, passage, zone)
            if passage and passage not in said and (cost := question.budget.count(f"{line}\n")) <= room:
                reference = {"kind": MESSAGE, "id": each.message.id, "passage": each.passage_number}
                place = {"conversation": each.message.conversation, "seq_id": each.message.seq_id}
                found.append(Found("recalled_memory", line, reference | place))
                said.add(passage)
                room -= cost
        return found

    def resolve(self, user: User, conversation: Conversation, references: list[Reference]) -> list[Reference]:
        hits = read_messages(conversation.scope_id, [reference["id"] for reference in references], for_recall=False)
        return [_resolved(each, hits[each["id"]]) for each in references if each["id"] in hits]


def _line(message: Hit, passage: str, zone: tzinfo) -> str:
    return f"- {message.created_at.astimezone(zone):%Y-%m-%d} {one_line(message.name) or message.role}: {passage}"


def _resolved(reference: Reference, message: Hit) -> Reference:
    shown = message.as_json()
    text = passage_at(shown.pop("content"), reference.get("passage", 0))
    return reference | shown | {"text": text}
