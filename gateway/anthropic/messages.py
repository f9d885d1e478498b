"""Reading the system prompt and the messages of a request."""

from collections.abc import Iterator

import orjson
from django.utils.translation import gettext as _

from conversations.models import Role
from gateway import provider_state
from gateway.fields import invalid, optional, required, typed, unsupported
from gateway.history import client_messages
from gateway.history.client_files import with_files_as_text
from gateway.history.client_messages import ClientMessage
from providers.types import Json

# Claude Code's own notes, which it puts among the user's words.
REMINDER, REMINDER_END = "<system-reminder>", "</system-reminder>"
# Its first system block, which is for Anthropic's billing and would spoil a cached prefix.
BILLING_NOTE = "x-anthropic-billing-header:"
TOOL_CHANGES = ("tool_addition", "tool_removal")


def blocks_of(holder: Json, field: str, where: str) -> Iterator[tuple[str, Json, str]]:
    """Each block's type, the block, and its place for an error message."""
    content = optional(holder, field, str, list, where=where) or []
    for at, block in enumerate([{"type": "text", "text": content}] if isinstance(content, str) else content):
        place = f"{where}{field}[{at}]."
        yield required(typed(block, place[:-1], dict), "type", str, where=place), block, place


def read_system(body: Json) -> ClientMessage:
    texts = [required(block, "text", str, where=place) for _kind, block, place in blocks_of(body, "system", "")]
    return ClientMessage(Role.SYSTEM.value, "\n\n".join(text for text in texts if not text.startswith(BILLING_NOTE)))


def read_messages(body: Json, can_see: bool) -> list[ClientMessage]:
    """A reminder becomes a system message, so that it is never remembered as something that the user said."""
    messages = with_files_as_text(client_messages.listed_messages(body), "messages")
    roles = [required(typed(each, f"messages[{at}]", dict), "role", str) for at, each in enumerate(messages)]
    last_question = max((at for at, role in enumerate(roles) if role == Role.USER), default=0)
    found: list[ClientMessage] = []
    for at, (role, message) in enumerate(zip(roles, messages, strict=True)):
        where = f"messages[{at}]."
        if role == Role.USER:
            found += _read_user(message, where)
        elif role == Role.ASSISTANT:
            found.append(_read_assistant(message, where))
        elif role != Role.SYSTEM:
            raise invalid(f"{where}role", _("This must be one of: %(choices)s.") % {"choices": "user, assistant"})
        elif message.get("clear_at") != "next_user_message" or at > last_question:
            blocks = (each for each in blocks_of(message, "content", where) if each[0] not in TOOL_CHANGES)
            text = "\n\n".join(required(block, "text", str, where=place) for _kind, block, place in blocks)
            found.append(ClientMessage(role, f"{REMINDER}\n{text}\n{REMINDER_END}" if text and at else text))
    found = [each for each in found if not each.is_empty]
    if all(each.role == Role.SYSTEM and not _is_reminder(each.text) for each in found):
        raise invalid("messages", _("There is no message to reply to."))
    return client_messages.with_images_after_results(found, can_see)


def prompt_of(messages: list[ClientMessage]) -> list[Json]:
    """A reminder stays in its place: gathered at the top, each new one would spoil the whole cached prefix."""
    prompt: list[Json] = []
    for message in messages:
        if not (message.role == Role.SYSTEM and _is_reminder(message.text)):
            prompt.append(message.for_provider())
        elif prompt and prompt[-1]["role"] == Role.TOOL:  # A user's message would end the turn, and its thinking.
            prompt[-1]["content"] += f"\n\n{message.text}"
        else:
            prompt.append({"role": Role.USER.value, "content": message.text})
    return prompt


def _is_reminder(text: str) -> bool:
    text = text.strip()
    return text.startswith(REMINDER) and text.find(REMINDER_END) == len(text) - len(REMINDER_END)


def _read_user(message: Json, where: str) -> list[ClientMessage]:
    results, reminders = [], []
    texts: list[str] = []
    images: list[str] = []
    for kind, block, place in blocks_of(message, "content", where):
        if kind == "tool_result":
            results.append(_read_result(block, place))
        elif kind == "text" and _is_reminder(text := required(block, "text", str, where=place)):
            reminders.append(ClientMessage(Role.SYSTEM.value, text))
        else:
            _read_content(kind, block, place, texts, images)
    return [*results, *reminders, ClientMessage(Role.USER.value, "\n\n".join(texts), images=images)]


def _read_result(result: Json, where: str) -> ClientMessage:
    texts = ["The tool failed."] if result.get("is_error") else []
    images: list[str] = []
    for each in blocks_of(result, "content", where):
        _read_content(*each, texts, images)
    call_id = client_messages.identifier(result, "tool_use_id", where)
    return ClientMessage(Role.TOOL.value, "\n\n".join(texts), images=images, call_id=call_id)


def _read_content(kind: str, block: Json, where: str, texts: list[str], images: list[str]) -> None:
    if kind == "text":
        texts.append(required(block, "text", str, where=where))
    elif kind == "image":
        images.append(_image_url(required(block, "source", dict, where=where), f"{where}source."))
    elif kind == "document":
        source = required(block, "source", dict, where=where)
        texts += filter(None, (optional(block, name, str, where=where) for name in ("title", "context")))
        if (origin := required(source, "type", str, where=f"{where}source.")) == "text":
            texts.append(required(source, "data", str, where=f"{where}source."))
        elif origin == "content":
            for each in blocks_of(source, "content", f"{where}source."):
                _read_content(*each, texts, images)
        else:
            raise unsupported(f"{where}source.type: {origin}")
    elif kind == "tool_reference":
        texts.append(f"You can now call {client_messages.identifier(block, 'tool_name', where)}.")
    else:
        raise unsupported(_("content of type “%(name)s”") % {"name": kind})


def _image_url(source: Json, where: str) -> str:
    kind = required(source, "type", str, where=where)
    if kind == "url":
        return client_messages.checked_image(required(source, "url", str, where=where), f"{where}url")
    if kind != "base64":
        raise unsupported(f"{where}type: {kind}")
    return "data:{};base64,{}".format(*(required(source, name, str, where=where) for name in ("media_type", "data")))


def _read_assistant(message: Json, where: str) -> ClientMessage:
    texts, thoughts, calls = [], [], []
    extras: Json = {}
    for kind, block, place in blocks_of(message, "content", where):
        if kind == "text":
            texts.append(required(block, "text", str, where=place))
        elif kind == "thinking":
            thoughts.append(required(block, "thinking", str, where=place))
        elif kind == "redacted_thinking":
            carried, unshown = provider_state.unpacked(block.get("data"))
            extras |= carried
            thoughts.append(unshown)
        elif kind == "tool_use":
            arguments = orjson.dumps(required(block, "input", dict, where=place)).decode()
            calls.append(
                client_messages.function_call(
                    client_messages.identifier(block, "id", place), block | {"arguments": arguments}, place
                )
            )
        else:
            raise unsupported(_("content of type “%(name)s”") % {"name": kind})
    provider_state.restore(calls, extras)
    return ClientMessage(Role.ASSISTANT.value, "".join(texts), reasoning="".join(thoughts), calls=calls)
