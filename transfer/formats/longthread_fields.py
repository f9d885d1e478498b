"""The fields that Longthread's own format carries, each with its check: a file may have been edited by anyone."""

from collections.abc import Mapping
from typing import Any

import orjson
from rest_framework import serializers

from conversations import limits
from conversations.api import inputs
from conversations.models import Role, Status, TitleState
from runtime.errors import Refusal
from runtime.rest import MomentField

Fields = Mapping[str, serializers.Field[Any, Any, Any, Any]]


class Time(MomentField):
    def to_internal_value(self, value: Any) -> Any:
        if not inputs.EARLIEST <= (moment := super().to_internal_value(value)) <= inputs.LATEST:
            self.fail("overflow")
        return moment


class _Object(serializers.DictField):
    """Free JSON, held to the limits of metadata."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            return orjson.loads(orjson.dumps(limits.check_metadata(super().to_internal_value(data))))
        except orjson.JSONEncodeError:
            self.fail("not_a_dict", input_type="")


class _ToolCall(_Object):
    function_call = inputs.ToolCallInput()

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict) or "function" not in data:
            return super().to_internal_value(data)
        # A provider may add fields of its own, which it wants back.
        others = {name: value for name, value in data.items() if name != "function"}
        return super().to_internal_value(others) | self.function_call.run_validation(data)


class _Image(inputs.Input):
    name = inputs.exact_text(200, default="")
    file = inputs.exact_text(200, required=False)
    url = serializers.RegexField("^(https?://|data:image/)", required=False)
    detail = inputs.exact_text(20, required=False)


class _Error(inputs.Input):
    code = inputs.exact_text(100, default="")
    message = inputs.exact_text(10_000, default="")


class ScopeRecord(inputs.Input):
    kind = serializers.ChoiceField(["own", "end_user", "unnamed"], default="own")
    end_user = inputs.exact_text(128, default="")

    def validate(self, given: dict[str, str]) -> dict[str, str]:
        if (given["kind"] == "end_user") != bool(given["end_user"]):
            raise serializers.ValidationError("end_user")
        return given


_SETTINGS = inputs.FirstSettingsInput().fields
_CHOSEN = ("title", "tags", "remember", "temporary", "pinned", "archived", "model", "strategy", "window_turns")

CONVERSATION: Fields = {
    **{
        name: _SETTINGS[name]
        for name in (*_CHOSEN, "reasoning_effort", "ttl_seconds", "assistant", "collections", "tools")
    },
    "metadata": _Object(),
    "title_state": serializers.ChoiceField(TitleState.values),
    "title_seq": inputs.number(),
    "replies_recallable": serializers.BooleanField(),
    # Far below the column's limit, so that there is room to go on.
    "last_seq": serializers.IntegerField(min_value=0, max_value=10**9),
    "expires_at": Time(),
    "created_at": Time(),
    "updated_at": Time(),
}

# Read without a field, which would take longer than all the rest of an import.
MESSAGE_TEXTS = ("content", "reasoning", "digest")

MESSAGE: Fields = {
    "seq_id": serializers.IntegerField(min_value=1, max_value=10**9),
    "parent_seq": inputs.number(),
    "on_branch": serializers.BooleanField(),
    "role": serializers.ChoiceField(Role.values),
    "name": inputs.exact_text(128),
    "status": serializers.ChoiceField(Status.values),
    "finish_reason": inputs.exact_text(40),
    "error": _Error(),
    "importance_score": serializers.FloatField(min_value=0, max_value=1),
    "pinned": serializers.BooleanField(),
    "rating": serializers.ChoiceField([-1, 1]),
    "rating_comment": inputs.exact_text(2000),
    "model": inputs.exact_text(200),
    "usage": _Object(),
    "tool_calls": serializers.ListField(child=_ToolCall(), max_length=128),
    "tool_call_id": inputs.exact_text(200),
    "attachments": serializers.ListField(child=_Image(), max_length=limits.IMAGES_PER_MESSAGE),
    "metadata": _Object(),
    "client_id": inputs.exact_text(128),
    "recallable": serializers.BooleanField(),
    "withheld": serializers.ListField(child=serializers.ListField(child=inputs.number(), min_length=2, max_length=2)),
    "withheld_at": Time(),
    "edited_at": Time(),
    "created_at": Time(),
    "stored_at": Time(),
}


# A guess at one of these would misplace a message, or remember what was to be forgotten.
_VITAL = {
    "seq_id",
    "parent_seq",
    "role",
    "created_at",
    "remember",
    "recallable",
    "temporary",
    "expires_at",
    "withheld",
    "replies_recallable",
}


def checked(fields: Fields, raw: Mapping[str, Any], warnings: set[str]) -> dict[str, Any]:
    """A field that is missing or null has its default, and so has one that cannot be read, unless it is vital."""
    values = {}
    for name, value in raw.items():
        if name in fields and value is not None:
            try:
                values[name] = fields[name].run_validation(value)
            except (serializers.ValidationError, Refusal):
                if name in _VITAL:
                    raise
                warnings.add("unreadable_field")
    return values
