"""What a request's `model` names: a model, or an assistant, which brings its own."""

import re
from typing import NamedTuple

from django.utils.text import slugify
from django.utils.translation import gettext as _

from accounts.principal import Principal
from conversations import access
from conversations.models import Assistant
from conversations.turn.claim import ReplyOptions
from gateway.history.client_messages import ClientMessage, turns_in
from providers import catalog
from providers.types import Json, ModelSpec, UnknownModel
from runtime.errors import Refusal

# The name is for pickers, which show ids. The number decides, so that renaming an assistant breaks no program.
_ASSISTANT = re.compile(r"assistant/([0-9]{1,18})(?:-.*)?")


class Choice(NamedTuple):
    model: ModelSpec
    assistant: Assistant | None = None
    is_named: bool = True  # Else a conversation's own model answers.

    @property
    def id(self) -> str:
        if self.assistant is None:
            return self.model.name
        return f"assistant/{self.assistant.pk}-{slugify(self.assistant.name, allow_unicode=True)}".rstrip("-")

    @property
    def label(self) -> str:
        return self.assistant.name if self.assistant else self.model.label or self.model.name

    def options(self, instructions: str, parameters: Json, messages: list[ClientMessage]) -> ReplyOptions:
        """Many clients always send a system message, so it follows a chosen assistant's instructions."""
        if self.assistant and instructions:
            instructions = f"{self.assistant.instructions}\n\n{instructions}".lstrip()
        return ReplyOptions(self.model.name if self.is_named else "", instructions, parameters, turns_in(messages))


def chosen(principal: Principal, name: str) -> Choice:
    assistant = None
    if match := _ASSISTANT.fullmatch(name):
        assistant = access.assistants_for(principal).filter(pk=match[1]).first()
        if assistant is None:
            raise Refusal("model_not_found", _("This assistant is not available. Choose another one."), 404)
    try:
        return Choice(catalog.chat_model(assistant.model if assistant else name), assistant, bool(name))
    except UnknownModel as error:
        raise Refusal("model_not_found", error.message, 404) from None


def on_offer(principal: Principal) -> list[Choice]:
    """The default model first, and the assistants last."""
    models = catalog.available_models()
    by_name = {model.name: model for model in models} | ({"": models[0]} if models else {})
    assistants = access.assistants_for(principal).order_by("name", "pk")
    return [*map(Choice, models), *(Choice(by_name[each.model], each) for each in assistants if each.model in by_name)]
