"""Recall's part in a turn: dated passages that the prompt does not already hold."""

from accounts.models import User
from conversations.actions.citations import MESSAGE
from conversations.context.sources import Found, Question, Reference
from conversations.models import Conversation
from conversations.visibility import Visibility
from memory.hits import Hit
from memory.prompt_layout import MOST_TOKENS, Note, lay_out
from memory.queries import read_messages
from memory.ranking.history import passage_at
from memory.recall import Place, rank_ahead, recall_for_turn

# Long enough to load the largest index after a restart: a late answer is better than one that has forgotten.
DEADLINE_SECONDS = 8.0


class RecallSource:
    name = "recall"
    kinds = (MESSAGE,)

    def deadline(self, question: Question) -> float | None:
        has_more = question.conversation.scope.shares_memory or not question.shows_whole_branch
        return DEADLINE_SECONDS if question.uses_memory and question.text and has_more else None

    def gather(self, question: Question) -> list[Found]:
        zone, room = question.user.zone, min(question.budget.recall, MOST_TOKENS)
        recalled = recall_for_turn(
            question.visibility,
            question.text,
            _place(question),
            zone=zone,
            tokens=room,
            context=question.context,
            wait=DEADLINE_SECONDS,
        )
        notes = lay_out(recalled, question.budget.count, zone)
        return [Found("recalled_memory", note.text, _reference(note)) for note in notes]

    def foresee(self, question: Question) -> None:
        rank_ahead(question.visibility, question.text, _place(question), question.user.zone, question.context)

    def resolve(self, user: User, conversation: Conversation, references: list[Reference]) -> list[Reference]:
        hits = read_messages(
            Visibility.everything(conversation.scope), [reference["id"] for reference in references], for_recall=False
        )
        return [_resolved(each, hits[each["id"]]) for each in references if each["id"] in hits]


def given_text(reference: Reference, content: str) -> str:
    """What a reply was given of a message: its `span` if the reference has one, and else its `passage`."""
    if "span" in reference:
        return content[slice(*reference["span"])].strip()
    return passage_at(content, reference.get("passage", 0))


def _place(question: Question) -> Place:
    return Place(question.conversation.pk, question.seq_id, question.shown, opens_chat=not question.earlier)


def _reference(note: Note) -> Reference | None:
    if not (message := note.message):
        return None
    reference = {"kind": MESSAGE, "id": message.id, "passage": note.passage_number}
    reference |= {"conversation": message.conversation, "seq_id": message.seq_id}
    exact = reference | {"span": list(note.span)}
    return reference if given_text(reference, message.content) == given_text(exact, message.content) else exact


def _resolved(reference: Reference, message: Hit) -> Reference:
    shown = message.as_json()
    text = given_text(reference, shown.pop("content"))
    return reference | shown | {"text": text}
