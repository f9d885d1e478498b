"""What the built-in tools share: a description in `prompts/`, and a serializer for their arguments."""

import asyncio
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar

from rest_framework import serializers

from conversations.context.text import prompt_text
from conversations.toolbox import Caller, Json, Result, ToolError
from runtime import threads
from runtime.rest import refusal_for, validated

_TYPES = {serializers.IntegerField: "integer", serializers.BooleanField: "boolean"}


class Arguments(serializers.Serializer[Any]):
    pass


class QueryArguments(Arguments):
    query = serializers.CharField(max_length=2000)


class BuiltIn:
    name: str
    arguments: ClassVar[type[Arguments]] = QueryArguments
    is_foreign = False
    has_effect = False
    only_reads = False

    @cached_property
    def definition(self) -> Json:
        fields = self.arguments().fields
        properties = {
            name: {"type": _TYPES.get(type(each), "string")}
            | ({"description": each.help_text} if each.help_text else {})
            for name, each in fields.items()
        }
        required = [name for name, each in fields.items() if each.required]
        parameters = {"type": "object", "properties": properties, "required": required}
        return {"name": self.name, "description": prompt_text(__file__, self.name), "parameters": parameters}

    def checked(self, arguments: Json) -> Json:
        """Models fill a parameter that they do not want with null or with nothing."""
        try:
            return validated(self.arguments, {name: each for name, each in arguments.items() if each not in (None, "")})
        except serializers.ValidationError as error:
            raise ToolError(refusal_for(error).message) from None

    def needs_approval(self, caller: Caller) -> bool:
        return False

    async def run(self, caller: Caller, arguments: Json) -> Result:
        return await threads.tools.run(self.run_on_thread, caller, arguments)

    def run_on_thread(self, caller: Caller, arguments: Json) -> Result:
        raise NotImplementedError


async def imported(module: str) -> Any:
    """For one whose library is large: a site that never needs it does not load it, and no reply waits for that."""
    return await asyncio.to_thread(import_module, module)
