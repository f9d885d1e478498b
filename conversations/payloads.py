"""Conversations and messages as JSON, the same through every door."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import orjson
from django.conf import settings
from django.db.models import Q
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from conversations import toolbox
from conversations.models import RUNNING, STORED, Conversation, Message, Step

Json = dict[str, Any]

# Of a step's result, wherever there may be many. The step's own route gives it whole.
SHOWN_CHARACTERS = 4000
SHOWN_QUOTES = 10


def conversation_json(conversation: Conversation) -> Json:
    return {
        "id": conversation.public_id,
        "title": conversation.title,
        "tags": conversation.tags,
        "metadata": conversation.metadata,
        "end_user": conversation.scope.end_user,
        "remember": conversation.remember,
        "temporary": conversation.temporary,
        "pinned": conversation.pinned,
        "archived": conversation.archived,
        "model": conversation.model,
        "assistant": conversation.assistant_id,
        "reasoning_effort": conversation.reasoning_effort,
        "project": conversation.project_id,
        "strategy": conversation.strategy,
        "window_turns": conversation.window_turns,
        "collections": conversation.collections,
        "tools": conversation.tools,
        "has_documents": conversation.has_documents,
        "ttl_seconds": conversation.ttl_seconds,
        "expires_at": conversation.expires_at and conversation.expires_at.isoformat(),
        "last_seq": conversation.last_seq,
        "created_at": conversation.created_at.isoformat(),
        "updated_at": conversation.updated_at.isoformat(),
    }


def messages_json(conversation: Conversation, messages: Sequence[Message]) -> list[Json]:
    families = _families(conversation, {message.parent_seq for message in messages}) if conversation.branched else {}
    shown = [shape_of(each, conversation.public_id, families.get((each.parent_seq, each.role))) for each in messages]
    files = list(conversation.sent_files.order_by("document")) if conversation.has_documents else []
    for each in shown:
        if conversation.holds(each["seq_id"]) and each["status"] not in RUNNING:
            each["withheld"] = [[0, len(each["content"])]]
        if each["proposal"]:
            each["proposal"] = import_string(settings.PROPOSAL_READER)(conversation, each["proposal"])
        each["documents"] = [
            {"id": file.document, "name": file.name} for file in files if file.message_id == each["id"]
        ]
        each["coverage"] = (
            titled(each["coverage"], {file.document: file.name for file in files}) if each["coverage"] else []
        )
    if conversation.has_steps:
        _add_steps(conversation, {each["id"]: each["steps"] for each in shown if each["role"] == "assistant"})
    return shown


def step_json(step: Step, result: str, is_whole: bool = False) -> Json:
    try:
        arguments = orjson.loads(step.arguments)
    except orjson.JSONDecodeError:
        arguments = step.arguments
    return {
        "id": step.number,
        "tool": step.tool,
        "arguments": arguments,
        "status": step.status,
        "result": result if is_whole else result[:SHOWN_CHARACTERS],
        "has_more": not is_whole and (len(result) > SHOWN_CHARACTERS or len(step.quoted) > SHOWN_QUOTES),
        "withheld": step.is_withheld,
        "files": step.file_names,
    }


def _add_steps(conversation: Conversation, by_reply: dict[int, list[Json]]) -> None:
    if by_reply:
        caller = toolbox.caller_in(conversation)
        for step in Step.objects.filter(reply__in=by_reply).defer("file_texts").order_by("number"):
            by_reply[step.reply_id].append(step_json(step, toolbox.result_of(caller, step, SHOWN_QUOTES)))


def titled(coverage: list[Json], names: dict[int, str]) -> list[Json]:
    """A file that has since been removed is left out."""
    numbered = {"pin": _("pinned message #%(seq_id)s"), "pasted": _("message #%(seq_id)s")}
    return [
        {**each, "title": names[each["id"]] if each["kind"] == "file" else numbered[each["kind"]] % each}
        for each in coverage
        if each["kind"] != "file" or each["id"] in names
    ]


def message_json(conversation: Conversation, message: Message) -> Json:
    return messages_json(conversation, [message])[0]


def attachment_json(image: Json) -> Json:
    return {"id": None, "name": "", "url": f"/api/attachments/{image.get('id')}/", **image}


def _families(conversation: Conversation, parents: set[int | None]) -> dict[tuple[int | None, str], list[int]]:
    """By parent and role: a deleted message leaves its children among its own versions, which they are not."""
    wanted = Q(parent_seq__in=parents - {None}) | (Q(parent_seq=None) if None in parents else Q())
    families = defaultdict(list)
    for parent, role, seq_id in conversation.messages.filter(STORED, wanted).values_list(
        "parent_seq", "role", "seq_id"
    ):
        families[parent, role].append(seq_id)
    return {family: sorted(children) for family, children in families.items()}


def shape_of(message: Message, public_id: str, siblings: list[int] | None = None) -> Json:
    """Makes no query, so the message need not be stored."""
    return {
        "id": message.pk,
        "conversation": public_id,
        "seq_id": message.seq_id,
        "parent": message.parent_seq,
        "siblings": siblings or [message.seq_id],
        "role": message.role,
        "name": message.name,
        "content": message.content,
        "withheld": message.withheld or [],
        "reasoning": message.reasoning,
        "status": message.status,
        "finish_reason": message.finish_reason,
        "stop_sequence": (message.seen or {}).get("stop_sequence"),
        "error": message.error,
        "importance_score": message.importance_score,
        "pinned": message.pinned,
        "rating": message.rating,
        "rating_comment": message.rating_comment,
        "model": message.model,
        "usage": message.usage,
        "attachments": [attachment_json(image) for image in message.attachments or ()],
        "documents": [],
        "coverage": (message.seen or {}).get("coverage", []),
        "proposal": (message.seen or {}).get("proposal"),
        "sources": message.sources or [],
        "failed_sources": (message.seen or {}).get("failed_sources", []),
        "left_out": (message.seen or {}).get("left_out", []),
        "steps": [],
        "tool_calls": message.tool_calls or [],
        "tool_call_id": message.tool_call_id,
        "metadata": message.metadata or {},
        "client_id": message.client_id,
        "created_at": message.created_at.isoformat(),
        "stored_at": message.stored_at.isoformat(),
    }
