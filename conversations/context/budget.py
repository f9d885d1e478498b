"""How a model's context is shared out. docs/developers/prompt.md lists the shares in their order of claim."""

from dataclasses import dataclass, field

from conversations.context.text import defuse
from conversations.models import Conversation
from providers import calibration, catalog
from providers.tokens import Rates
from providers.types import ModelSpec, UnknownModel

# These change from turn to turn, so no provider's cache makes them cheap.
MOST_EXCERPT_TOKENS = 24_000
MOST_PASSAGE_TOKENS = 8000
MOST_RECALL_TOKENS = 4000


@dataclass(frozen=True)
class Budget:
    """The most tokens that each part may take. Together they can pass `room`, so a later claim may get less."""

    room: int  # The context, less the reply's share and whatever else the request holds.
    facts: int
    material: int  # Files and long messages, given whole.
    excerpts: int  # From material that does not fit. It is a part of that share.
    history: int  # How far the history grows before it is summarised.
    notes: int  # Key messages that have left the history.
    passages: int  # From collections.
    recall: int
    rates: Rates = field(default_factory=Rates)

    @classmethod
    def of(cls, model: ModelSpec, reserved_tokens: int = 0) -> "Budget":
        room = model.context_tokens - model.max_output_tokens - reserved_tokens
        return cls.sized(room, model.history_tokens, calibration.rates_of(model))

    @classmethod
    def sized(cls, room: int, history_tokens: int, rates: Rates) -> "Budget":
        return cls(
            room,
            facts=room // 8,
            material=room * 3 // 4,
            excerpts=min(MOST_EXCERPT_TOKENS, room * 5 // 8),
            history=min(history_tokens, room // 2),
            notes=room // 8,
            passages=min(MOST_PASSAGE_TOKENS, room // 4),
            recall=min(MOST_RECALL_TOKENS, room // 8),
            rates=rates,
        )

    def count(self, text: str) -> int:
        return self.rates.count(defuse(text))

    def cost(self, text: str) -> int:
        """With the line breaks that set it apart."""
        return self.count(text) + 3


def model_of(conversation: Conversation) -> ModelSpec:
    """The model that its next turn is likely to use."""
    try:
        return catalog.chat_model(conversation.model_name)
    except UnknownModel:
        return catalog.chat_model()
