"""Finding the conversation that a history belongs to, for clients that cannot name one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from accounts.principal import Principal
from conversations import access
from conversations.models import Message, Role, ScopeKind, Status
from gateway.history import alignment, placement
from gateway.history.alignment import Line, Place
from gateway.history.placement import Tree
from gateway.models import Fingerprint
from runtime.prepared import Prepared, insert

T = TypeVar("T")

QUESTIONS = 4  # The first and the last few are enough to find a conversation by.
MOST_HITS = 50
MOST_CANDIDATES = 5


@dataclass(frozen=True)
class Recogniser:
    principal: Principal
    end_user: str
    remembers: bool  # Conversations that are remembered and those that are not never continue one another.

    def find(self, lines: Sequence[Line]) -> tuple[str, Place] | None:
        past = alignment.past_of(lines)
        best: tuple[str, Place] | None = None
        for public_id, is_across in self._candidates(past or lines)[: MOST_CANDIDATES if past else 1]:
            place, tree = placement.place(self.principal.user, public_id, lines)
            if not self._is_convincing(place, tree, past):
                continue
            # A chat that was moved into an isolated project goes on there, but nothing that only resembles it does.
            if is_across and (self.principal.only_project or not past or place.forks or place.known < len(past)):
                continue
            # Many chats open alike, so after one turn a fork is chosen only if no chat simply goes on.
            if place.known >= len(past) and (len(past) > 2 or not place.forks):
                return public_id, place
            if best is None or place.known > best[1].known:
                best = public_id, place
        return best

    def note(self, messages: Sequence[Message]) -> None:
        """Call in the transaction that stores them."""
        for message in _telling([each for each in messages if each.role == Role.USER]):
            insert(Fingerprint(message=message, digest=self._digest(message.content)))

    def _candidates(self, lines: Sequence[Line]) -> list[tuple[str, bool]]:
        """Those that share the most questions, and among them the latest. Each with whether it is on another side."""
        asked = _telling([line.text for line in lines if line.role == Role.USER])
        hits = [hit for text in set(asked) for hit in _hits.all(self._digest(text))]
        latest_first = dict.fromkeys(
            ((public_id, (project if any(is_apart) else None) != self.principal.only_project), digest)
            for _pk, public_id, digest, project, *is_apart in sorted(hits, reverse=True)
        )
        return [chat for chat, _count in Counter(each for each, _digest in latest_first).most_common()]

    def _is_convincing(self, place: Place, tree: Tree, past: Sequence[Line]) -> bool:
        if not past:  # An opening that was answered before starts another chat; one that failed is being retried.
            return place.is_whole
        if not self.remembers or self._scope[0] == ScopeKind.UNNAMED:
            # It may be another person's, so it must hold nothing but what this caller has sent.
            return place.is_whole and place.known == sum(node.status != Status.FAILED for node in tree.nodes)
        displaced = sum(node.on_branch and node.seq_id > (place.after or 0) for node in tree.nodes)
        return (place.known > 0 and displaced <= 1) or 2 * alignment.shared(tree.nodes, past) > len(past)

    @property
    def _scope(self) -> tuple[str, str]:
        return access.chosen_scope(self.principal, self.end_user)

    def _digest(self, text: str) -> str:
        kind, end_user = self._scope
        owner = f"{self.principal.user.pk} {self.remembers} {kind} {len(end_user)} {end_user}"
        owner = f"project {self.principal.only_project} {owner}" if self.principal.only_project else owner
        return salted_hmac("gateway.fingerprint", f"{owner} {text.strip()}", algorithm="sha256").hexdigest()[:32]


def drop_fingerprints(messages: Sequence[Message], **kwargs: Any) -> None:
    Fingerprint.objects.filter(message__in=messages).delete()


def _telling(questions: list[T]) -> list[T]:
    return questions[:1] + questions[1:][-QUESTIONS:]


@Prepared
def _hits(digest: str) -> QuerySet[Fingerprint, Any]:
    found = Fingerprint.objects.filter(digest=digest).order_by("-message_id")
    chat = "message__conversation"
    columns = (f"{chat}__public_id", "digest", f"{chat}__project", f"{chat}__project__isolated", f"{chat}__is_confined")
    return found.values_list("message_id", *columns)[:MOST_HITS]
