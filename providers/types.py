"""What callers give to a model and get back."""

from dataclasses import dataclass, field, replace
from typing import Any

from providers.presets import OTHER, Preset

Json = dict[str, Any]

CACHE_WRITE_PREMIUM = 0.25  # Of the input price, at Anthropic, OpenAI and Qwen alike.


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    api_key: str | None = field(default="", repr=False)  # None: a key is stored but cannot be decrypted.


@dataclass(frozen=True)
class Listing:
    """What has been found out about a model. None is not known."""

    context_tokens: int | None = None
    accepts_images: bool | None = None
    takes_tools: bool | None = None
    can_reason: bool | None = None
    input_price: float | None = None
    output_price: float | None = None
    cached_price: float | None = None
    server: str = ""  # The id of a self-hosted preset, if it was seen to be that program.

    def over(self, other: "Listing") -> "Listing":
        return replace(other, **{name: value for name, value in vars(self).items() if value not in (None, "")})


@dataclass(frozen=True)
class ModelSpec:
    name: str
    label: str = ""
    context_tokens: int = 8192
    max_output_tokens: int = 2048  # The room to leave for the reply.
    accepts_images: bool = False
    takes_tools: bool = True  # False once the provider has said so, or the model has refused them.
    can_reason: bool = True  # Unless it is known not to.
    history_tokens: int = 0  # How much of a chat stays verbatim before it is summarised.
    is_starter: bool = False
    input_price: float = 0.0  # Prices are per million tokens.
    output_price: float = 0.0
    cached_price: float | None = None
    endpoint: Endpoint = Endpoint("")
    remote_name: str = ""  # What the provider calls it, if not `name`.
    preset: Preset = field(default=OTHER, repr=False)
    server: str = ""  # The preset's id, if a self-hosted server has said what it is. Else its port is the only hint.
    wire_format: str = "completions"
    token_limit_field: str = "max_tokens"
    extra_body: Json = field(default_factory=dict, repr=False, hash=False)

    def cost(
        self, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0, written_tokens: int = 0
    ) -> float:
        cached_price = self.input_price if self.cached_price is None else self.cached_price
        fresh = prompt_tokens - cached_tokens + written_tokens * CACHE_WRITE_PREMIUM
        return (fresh * self.input_price + cached_tokens * cached_price + completion_tokens * self.output_price) / 1e6


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str


@dataclass(frozen=True, slots=True)
class Rethought:
    """All the text so far turned out to be reasoning: a closing tag came with no opening one."""


@dataclass(frozen=True, slots=True)
class ToolCalls:
    calls: list[Json]


@dataclass(frozen=True, slots=True)
class Finished:
    """Always the last event. Without a reason the stream just stopped, and the reply is incomplete."""

    reason: str | None  # OpenAI's: "stop", "length", "tool_calls" or "content_filter".
    prompt_tokens: int  # All of it, with what was read from the cache or written to it.
    completion_tokens: int  # With the reasoning.
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    written_tokens: int = 0  # To the cache.
    stop_sequence: str = ""  # The one that ended it, where the provider says.
    left_out: tuple[str, ...] = ()  # What the model would not take: "images", "reasoning_effort".


Event = Text | Reasoning | Rethought | ToolCalls | Finished


class ProviderError(Exception):
    """`message` is fit to show to a user; `detail` is the provider's own words. Neither holds a key."""

    def __init__(self, code: str, message: str, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.detail = detail
        self.retry_after = retry_after
        self.spent: Finished | None = None  # If the call had already made some text, which the provider charges for.

    def __str__(self) -> str:
        return self.message

    def in_full(self) -> str:
        """For administrators, who may also read what the provider said about their account."""
        detail = self.detail[:300]
        return self.message if detail in self.message else f"{self.message} ({detail})"


class UnknownModel(ProviderError):
    """No model of that name is on offer."""
