"""What the REST routes and the socket accept."""

from datetime import UTC, datetime
from typing import Any

from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from rest_framework.validators import ProhibitSurrogateCharactersValidator

from conversations import formats, limits
from conversations.actions.new_messages import NewMessage
from conversations.models import GENERAL, Role, Strategy
from conversations.models.assistant import MOST_TURNS, Effort
from conversations.models.conversation import ID_PATTERN
from conversations.toolbox import GROUP_PATTERN
from runtime.rest import PAGE_LIMIT, MomentField
from runtime.turn_priority import give_way_if_long

LARGEST_NUMBER = 2**31 - 1
TEN_YEARS = 10 * 366 * 24 * 3600
EARLIEST, LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


class _LongText(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.validators = [each for each in self.validators if type(each) is not ProhibitSurrogateCharactersValidator]
        self.validators.append(_refuse_surrogates)


def _refuse_surrogates(text: str) -> None:
    """DRF's own check looks at each character in Python, so it is asked only for its message."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        ProhibitSurrogateCharactersValidator()(text[error.start])


def exact_text(max_length: int | None = None, **options: Any) -> serializers.CharField:
    return _LongText(max_length=max_length, trim_whitespace=False, allow_blank=True, **options)


def number(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=LARGEST_NUMBER, **options)


def conversation_id(**options: Any) -> serializers.RegexField:
    problem = {"invalid": _("An id is 1 to 128 letters, digits or any of _ . : -")}
    return serializers.RegexField(rf"^{ID_PATTERN}(?!\n)$", trim_whitespace=False, error_messages=problem, **options)


def client_id() -> serializers.CharField:
    return exact_text(128, required=False, allow_null=True, help_text="Makes a retry harmless.")


def collections() -> serializers.ListField:
    return serializers.ListField(child=number(), max_length=100, required=False)


def tools() -> serializers.ListField:
    problem = {"invalid": _("A group of tools is memory, documents, python, web or mcp:<name>.")}
    group = serializers.RegexField(rf"^(?:{GROUP_PATTERN})$", error_messages=problem)
    return serializers.ListField(child=group, max_length=100, required=False, allow_null=True)


class ProjectFilter(serializers.IntegerField):
    """A project's id, or `none`, which gives GENERAL."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=LARGEST_NUMBER, default=None, allow_null=True, **options)

    def validate_empty_values(self, data: Any) -> Any:
        return super().validate_empty_values(GENERAL if data in ("none", "null") else None if data == "" else data)


class Input(serializers.Serializer[Any]):
    pass


class EndUserInput(Input):
    end_user = exact_text(128, required=False, allow_null=True, help_text="Selects the scope.")


class AddressInput(EndUserInput):
    conversation = conversation_id()


class SettingsInput(Input):
    title = serializers.CharField(max_length=200, allow_blank=True, required=False)
    tags = serializers.ListField(child=serializers.CharField(max_length=64), max_length=50, required=False)
    metadata = serializers.DictField(required=False, help_text="Merged; a key that is set to null goes.")
    remember = serializers.BooleanField(required=False)
    pinned = serializers.BooleanField(required=False)
    archived = serializers.BooleanField(required=False)
    model = exact_text(200, required=False)
    assistant = number(required=False, allow_null=True)
    reasoning_effort = serializers.ChoiceField(Effort.choices, allow_null=True, required=False)
    project = number(required=False, allow_null=True)
    strategy = serializers.ChoiceField(Strategy.choices, allow_blank=True, required=False)
    window_turns = serializers.IntegerField(min_value=1, max_value=MOST_TURNS, allow_null=True, required=False)
    collections = collections()
    tools = tools()
    ttl_seconds = serializers.IntegerField(
        min_value=1, max_value=TEN_YEARS, allow_null=True, required=False, help_text="Counts from the last message."
    )

    def validate_tags(self, tags: list[str]) -> list[str]:
        return list(dict.fromkeys(tags))


class FirstSettingsInput(SettingsInput):
    temporary = serializers.BooleanField(required=False, help_text="It expires, and is never remembered or listed.")


class NewConversationInput(FirstSettingsInput, EndUserInput):
    id = conversation_id(required=False)


class ListQuery(EndUserInput):
    tag = serializers.CharField(max_length=64, required=False, allow_blank=True)
    q = serializers.CharField(max_length=200, required=False, allow_blank=True, help_text="In the title or metadata.")
    project = ProjectFilter(help_text="An id, or `none` for those outside any project.")
    archived = serializers.BooleanField(default=False)
    pinned = serializers.BooleanField(default=None, allow_null=True)


class FunctionInput(Input):
    name = serializers.CharField(max_length=200)
    arguments = exact_text(limits.MESSAGE_BYTES)


class ToolCallInput(Input):
    id = serializers.CharField(max_length=200)
    type = serializers.ChoiceField(["function"], default="function")
    function = FunctionInput()


class SaidInput(EndUserInput):
    content = exact_text(help_text="Up to 1 MB.")
    name = serializers.CharField(max_length=128, allow_blank=True, allow_null=True, required=False)
    client_id = client_id()
    metadata = serializers.DictField(required=False, allow_null=True)
    attachments = serializers.ListField(
        child=serializers.UUIDField(), max_length=limits.IMAGES_PER_MESSAGE, required=False
    )
    documents = serializers.ListField(
        child=number(), max_length=1000, required=False, help_text="Files of the chat, besides those not yet sent."
    )


class MessageInput(SaidInput):
    role = serializers.ChoiceField(Role.values)
    content = exact_text(allow_null=True, help_text="Up to 1 MB. It may be null beside tool_calls.")
    reasoning = exact_text(limits.MESSAGE_BYTES, required=False)
    created_at = MomentField(required=False, allow_null=True)
    tool_calls = ToolCallInput(many=True, required=False, allow_null=True, max_length=128)  # type: ignore[call-arg]
    tool_call_id = exact_text(200, required=False)

    def validate_created_at(self, moment: datetime | None) -> datetime | None:
        if moment and not EARLIEST <= moment <= LATEST:
            raise serializers.ValidationError(_("Give a time between the years 1900 and 2200."))
        return moment

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        give_way_if_long()
        if given.get("tool_calls") and given["role"] != Role.ASSISTANT:
            raise serializers.ValidationError(_("Only an assistant's message can have tool_calls."))
        if given["content"] is None and not given.get("tool_calls"):
            raise serializers.ValidationError({"content": _("The message is empty.")})
        return given


class QuestionInput(SaidInput):
    replaces = number(required=False, allow_null=True, help_text="Puts it beside this message, on a new branch.")
    settings = FirstSettingsInput(required=False, help_text="Used if this creates the conversation.")

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if not given["content"].strip() and not (given.get("attachments") or given.get("documents")):
            raise serializers.ValidationError({"content": _("The message is empty.")})
        return given


class StreamInput(Input):
    stream = serializers.BooleanField(default=False, help_text="Answers with the socket's frames, as events.")


class TurnInput(QuestionInput, StreamInput):
    pass


class AgainInput(StreamInput):
    client_id = client_id()


class StopInput(Input):
    seq_id = number(required=False, allow_null=True, help_text="A waiting reply, in place of the running one.")


class AnswerInput(Input):
    approve = serializers.BooleanField()
    always = serializers.BooleanField(default=False, help_text="An MCP tool then no longer waits in this conversation.")


class MessageChangeInput(Input):
    content = exact_text(required=False)
    pinned = serializers.BooleanField(required=False)
    rating = serializers.ChoiceField([-1, 1], allow_null=True, required=False)
    rating_comment = serializers.CharField(max_length=2000, allow_blank=True, required=False)
    metadata = serializers.DictField(required=False)

    def validate_rating(self, rating: int | str | None) -> int | None:
        return int(rating) if rating else None


class PageQuery(EndUserInput):
    limit = serializers.IntegerField(min_value=1, default=50, help_text=f"Up to {PAGE_LIMIT}.")
    before = number(required=False)
    after = number(required=False)
    around = number(required=False)

    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), "as": serializers.ChoiceField(list(formats.CONVERTERS), required=False)}


class DeletionQuery(EndUserInput):
    branch = serializers.BooleanField(default=False, help_text="Also deletes all that follows it, in every version.")


class SourcesQuery(EndUserInput):
    brief = serializers.BooleanField(default=False, help_text="Of a whole file, only the first and the cited passages.")


class ContextQuery(EndUserInput):
    q = exact_text(default="", help_text="The question. Without one, the conversation as it stands.")


def new_message(given: dict[str, Any]) -> NewMessage:
    values = {name: value for name, value in given.items() if value and name in NewMessage.__dataclass_fields__}
    if "attachments" in values:
        values["attachments"] = [{"id": str(pk)} for pk in values["attachments"]]
    return NewMessage(**{"role": Role.USER.value, **values, "documents": given.get("documents")})
