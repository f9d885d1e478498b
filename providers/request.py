"""A request to a model: first as a chat completion, whatever the provider, and then in the provider's own format."""

from dataclasses import replace

from providers import formats, quirks, request_body
from providers.errors import failure, is_about_sight, is_about_tools
from providers.messages import without
from providers.quirks import Quirks
from providers.tokens import estimate_prompt_tokens, estimate_tokens
from providers.types import Json, ModelSpec, ProviderError

# Room for long reasoning. Some providers reserve credit or rate for the whole limit, or for their maximum without one.
LONGEST_REPLY = 32_000
PROMPT_MARGIN = 1.25
# A parameter for a caller that can do without structured output. One that sends `response_format` gets it or an error.
WISHED_SCHEMA = "wished_schema"


class Request:
    """`plain` is the chat completion, and `body` is what is sent."""

    def __init__(self, model: ModelSpec, messages: list[Json], params: Json) -> None:
        self._model, self._quirks = model, quirks.of(model)
        self._lessons: list[tuple[str, Json]] = []  # The refusal, and the lasting change that answered it.
        given = {name: value for name, value in params.items() if value is not None}
        self._schema = given.pop(WISHED_SCHEMA, None)
        try:
            self._asked = request_body.with_model_fields(model, without(given, "stream"), "max_tokens")
            self._asked["messages"] = request_body.alternate(messages)
            if "max_tokens" not in self._asked:
                self._asked["max_tokens"] = _room_to_reply(model, self._asked)
            self.format = formats.chosen(model, self._asked)
            self.plain, self.body = self._built(self._quirks)
        except (AttributeError, LookupError, TypeError) as error:  # API clients' fields come here unchecked.
            raise failure("bad_request", f"A field is missing or of the wrong type: {error}") from None

    def adapt(self, error: ProviderError) -> bool:
        """Changes the request to avoid this refusal, if it can."""
        self._lessons = [lesson for lesson in self._lessons if lesson[0] != error.detail]  # That one did not help.
        for changes, is_lasting in quirks.remedies(self._model, self.plain, self._quirks, error):
            changed = replace(self._quirks, **changes)
            plain, body = self._built(changed)
            if body != self.body:
                self._quirks, self.plain, self.body = changed, plain, body
                self._lessons += [(error.detail, changes)] if is_lasting else []
                return True
        return False

    def succeeded(self) -> None:
        """Only a remedy that has worked is remembered."""
        for _refusal, changes in self._lessons:
            quirks.keep(self._model, changes)

    @property
    def left_out(self) -> tuple[str, ...]:
        """What was asked and is not sent, and would have changed the answer."""
        wanted, sent = self._asked.get("reasoning_effort"), self.plain.get("reasoning_effort")
        if self._quirks.tools_without_reasoning and self.plain.get("tools") and "messages" in self.body:
            sent = "none"
        # A model that takes no level at all may well not think, which is what "none" asks.
        changed = {"images": self._quirks.no_images, "reasoning_effort": wanted and wanted != (sent or "none")}
        return tuple(name for name, is_changed in changed.items() if is_changed)

    def lacked_ability(self, error: ProviderError) -> str | None:
        """A provider may quote what it refuses, and no client's words must turn an ability off for everyone."""
        if error.code == "no_tools":
            said = without(self.plain, "messages")
            return "takes_tools" if said.get("tools") and not is_about_tools(str(said)) else None
        return "accepts_images" if is_about_sight(error.detail) and not is_about_sight(str(self.plain)) else None

    def _built(self, quirks: Quirks) -> tuple[Json, Json]:
        plain = without(self._asked, *quirks.dropped)
        for applies, reshape in (
            (quirks.no_images, request_body.without_images),
            (quirks.no_system_role, request_body.without_system_role),
            (quirks.opens_with_user, request_body.opened_by_user),
        ):
            if applies:
                plain["messages"] = reshape(plain["messages"])
        plain["max_tokens"] = min(plain["max_tokens"], quirks.longest_reply or plain["max_tokens"])
        if self._schema and not quirks.no_json_mode:
            strict = {"type": "json_schema", "json_schema": {"name": "answer", "schema": self._schema, "strict": True}}
            plain["response_format"] = {"type": "json_object"} if quirks.no_schema else strict
        if (effort := quirks.effort_for(plain.pop("reasoning_effort", None))) and self._model.can_reason:
            plain["reasoning_effort"] = effort
        return plain, self.format.request(self._model, plain, quirks)


def _room_to_reply(model: ModelSpec, asked: Json) -> int:
    """What the prompt leaves of the context, since a model that thinks can need more than the reply's share."""
    prompt = estimate_prompt_tokens(asked["messages"]) + estimate_tokens(str(asked.get("tools") or ""))
    return max(model.max_output_tokens, min(LONGEST_REPLY, model.context_tokens - round(prompt * PROMPT_MARGIN) - 64))
