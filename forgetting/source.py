"""A turn that asks to forget something: its reply gets a proposal, and its model is told that nothing has changed."""

from collections.abc import Collection

from django.utils import timezone

from accounts.models import User
from conversations.actions.citations import MESSAGE
from conversations.context.sources import Found, Question, Reference
from conversations.context.text import prompt_text
from conversations.models import Conversation, Role
from conversations.visibility import Visibility
from forgetting import topics
from forgetting.requests import topic_in

DEADLINE_SECONDS = 20


class ProposalSource:
    name = "forgetting"
    kinds: Collection[str] = ()

    def deadline(self, question: Question) -> float | None:
        return None if topic_in(question.text) is None else DEADLINE_SECONDS

    def gather(self, question: Question) -> list[Found]:
        proposal = propose(question.conversation, question.seq_id, topic_in(question.text) or "")
        return [Found("memory_notice", notice(proposal), proposal=proposal)]

    def resolve(self, user: User, conversation: Conversation, references: list[Reference]) -> list[Reference]:
        return []


def propose(conversation: Conversation, seq_id: int, topic: str) -> Reference:
    """For the request with that number, which comes last. With no topic, it is about the user's message before."""
    scope, said = conversation.scope, conversation.messages.filter(role=Role.USER, on_branch=True).order_by("-seq_id")
    made_at = timezone.now().timestamp()  # Before any text is read.
    request = list(said.filter(seq_id=seq_id).values_list("pk", flat=True))
    if topic:
        items, has_more = topics.find(scope, topic)
    else:
        before = list(said.filter(seq_id__lt=seq_id).values_list("pk", flat=True)[:1])
        facts = scope.facts.filter(sources__message__in=before).values_list("pk", flat=True)
        items = [*({"kind": "fact", "id": pk} for pk in facts), *({"kind": MESSAGE, "id": pk} for pk in before)]
        has_more = False
    items = topics.on_side(Visibility.of(conversation), items)
    if not scope.shares_memory:  # Its other conversations may be other people's.
        items = topics.within(conversation, items)
    items = [each for each in items if each["kind"] != MESSAGE or each["id"] not in request]
    return {"items": items + [{"kind": MESSAGE, "id": pk} for pk in request], "has_more": has_more, "made_at": made_at}


def notice(proposal: Reference) -> str:
    return prompt_text(__file__, "proposal" if len(proposal["items"]) > 1 else "nothing_found")
