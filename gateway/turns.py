"""Starting the reply to a client that sends its history with each request."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from accounts.principal import Principal
from conversations import signals
from conversations.models import Role
from conversations.turn.ask import Asker
from conversations.turn.feed import Feed
from gateway.fields import invalid
from gateway.history.client_chores import is_housekeeping
from gateway.history.client_messages import ClientMessage, instructions_apart
from gateway.history.exchange import Exchange
from gateway.model_choice import Choice
from gateway.replies import PassingReply, StoredReply
from providers.types import Json


@dataclass(frozen=True)
class TurnRequest:
    principal: Principal
    choice: Choice
    end_user: str
    conversation: str  # Without one, it is recognised from the messages.
    may_store: bool

    @property
    def may_remember(self) -> bool:
        key = self.principal.key
        return bool(self.conversation or (key and key.remember and self.may_store))

    def remembers(self, said: list[ClientMessage]) -> bool:
        return bool(self.conversation) or (
            self.may_remember and not is_housekeeping(self.principal, self.end_user, said)
        )

    def reply(self, said: list[ClientMessage], parameters: Json, remembers: bool) -> StoredReply:
        """With neither memory nor an assistant there is no need of this: the model can be asked directly."""
        instructions, messages = instructions_apart(said)
        if not messages:
            raise invalid("messages", _("There is no message to reply to."))
        if remembers and messages[-1].role == Role.USER:  # The embedder need not wait for the messages to be placed.
            signals.question_coming.send(Exchange, principal=self.principal, text=messages[-1].text)
        feed = Feed()
        asker = Asker(self.principal, self.choice.options(instructions, parameters, messages), feed.begin)
        exchange = Exchange(asker, self.end_user, messages, assistant=self.choice.assistant)
        if not remembers:
            return PassingReply(feed, exchange.in_passing())
        turn = exchange.in_conversation(self.conversation) if self.conversation else exchange.recognised(remembers=True)
        return StoredReply(feed, turn)
