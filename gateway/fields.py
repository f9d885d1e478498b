"""Reading a request's JSON. Serializers would cost milliseconds on a long history, and would coerce what is relayed."""

from collections.abc import Collection
from typing import Any

from django.utils.translation import gettext as _
from rest_framework.request import Request

from accounts.authentication import principal_of
from conversations import access
from conversations.api.base import checked_id, end_user_of
from providers.types import Json
from runtime.errors import Refusal

NUMBER = (int, float)
TYPE_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
END_USER_FIELDS = ("user", "safety_identifier", "end_user")
END_USER_CHARACTERS = 128
CONVERSATION_HEADER = "X-Conversation-Id"


def invalid(where: str, problem: str) -> Refusal:
    return Refusal("invalid", f"{where}: {problem}")


def unsupported(what: str) -> Refusal:
    return Refusal("unsupported", _("Longthread does not support %(what)s.") % {"what": what[:200]})


def typed(value: Any, where: str, *types: type) -> Any:
    if type(value) not in types:
        raise invalid(
            where, _("This must be of type %(type)s.") % {"type": " | ".join(map(TYPE_NAMES.__getitem__, types))}
        )
    return value


def optional(fields: Json, name: str, *types: type, where: str = "") -> Any:
    value = fields.get(name)
    return None if value is None else typed(value, where + name, *types)


def required(fields: Json, name: str, *types: type, where: str = "") -> Any:
    if fields.get(name) is None:
        raise invalid(where + name, _("This field is required."))
    return typed(fields[name], where + name, *types)


def refuse_others(fields: Json, known: Collection[str], where: str = "") -> None:
    for name, value in fields.items():
        if name not in known and value not in (None, [], {}):
            raise unsupported(_("the field “%(name)s”") % {"name": where + name})


def bounded(text: str, where: str, characters: int) -> str:
    if len(text) > characters:
        raise invalid(where, _("This can be up to %(count)d characters long.") % {"count": characters})
    return text


def body_of(request: Request) -> Json:
    return typed(request.data or {}, "body", dict)


def end_user_in(request: Request, body: Json) -> str:
    """OpenAI has two names for the end user, and the REST API a third."""
    named = optional(body, "user", str) or optional(body, "safety_identifier", str)
    if principal_of(request).only_project:  # Many clients send one unasked, and this key has one memory only.
        named = ""
    end_user = end_user_of(request) or bounded(named or "", "user", END_USER_CHARACTERS)
    access.chosen_scope(principal_of(request), end_user)
    return end_user


def conversation_in(request: Request, body: Json) -> str:
    field = optional(body, "conversation", str, dict)
    field = required(field, "id", str, where="conversation.") if isinstance(field, dict) else field
    named = {field or "", request.META.get("HTTP_X_CONVERSATION_ID", "")} - {""}
    if len(named) > 1:
        raise invalid("conversation", _("The X-Conversation-Id header names another conversation."))
    return checked_id(named.pop()) if named else ""
