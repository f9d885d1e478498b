"""What the OpenAPI schema says of every route."""

from typing import Any

from drf_spectacular.openapi import AutoSchema

_TEXT = {"type": "string"}
_PROBLEM = {"type": "object", "required": ["code", "message"], "properties": {"code": _TEXT, "message": _TEXT}}
_ERROR = {"type": "object", "required": ["error"], "properties": {"error": _PROBLEM}}


class Schema(AutoSchema):
    def get_summary(self) -> str | None:
        """The description's first sentence, which the list of routes shows."""
        return " ".join(self.get_description().split()).partition(". ")[0].removesuffix(".") or None

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            content = {"application/json": {"schema": _ERROR}}
            operation["responses"]["4XX"] = {"description": "Refused; `code` names the cause.", "content": content}
            operation["responses"]["503"] = {"description": "Storage cannot be reached.", "content": content}
        return operation
