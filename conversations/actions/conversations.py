"""Creating conversations and changing their settings."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from django.db import IntegrityError
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.principal import Principal
from conversations import access, events, signals, toolbox
from conversations.actions import deletion, staged_rows
from conversations.actions.locks import changing, lock_chosen_scope, lock_scope
from conversations.limits import merged_metadata
from conversations.models import Assistant, Conversation, Project, Scope, TitleState, side_of
from providers import catalog
from providers.types import ModelSpec, UnknownModel
from runtime.database import writing
from runtime.errors import Refusal, not_found
from runtime.prepared import insert

TEMPORARY_SECONDS = 24 * 3600


@contextmanager
def opening(
    principal: Principal, public_id: str, end_user: str = "", settings: Mapping[str, Any] | None = None
) -> Iterator[Conversation]:
    """A transaction on the conversation, which is created with `settings` if need be. A refusal undoes that too."""
    principal.require_write()
    access.check_settings(principal, settings or {})
    kind, scope_user = access.chosen_scope(principal, end_user)
    with writing((principal.user.pk, public_id)):
        # Nearly always this is the conversation's scope, and locking it first saves reading the conversation twice.
        is_locked = lock_chosen_scope(principal.user.pk, kind, scope_user)
        found = access.find_conversation(principal, public_id, end_user)
        if found and not (is_locked and (found.scope.kind, found.scope.end_user) == (kind, scope_user)):
            lock_scope(found.scope_id)
            found = access.find_conversation(principal, public_id, end_user)
        if found and found.has_expired:
            deletion.delete_conversation(found)
            found = None
        if found is None:
            scope = access.ensure_scope(principal, end_user)
            if not is_locked:
                scope.clock = lock_scope(scope.pk) or 0
                found = access.find_conversation(principal, public_id, end_user)
        if found:
            staged_rows.discard_others(found)
        bound = {"project": principal.only_project, "is_confined": True} if principal.only_project else {}
        yield found or _create(principal, scope, public_id, {**(settings or {}), **bound})


def create_conversation(
    principal: Principal, public_id: str | None, end_user: str, settings: Mapping[str, Any]
) -> Conversation:
    with opening(principal, public_id or secrets.token_hex(12), end_user, settings) as conversation:
        if not conversation.is_new:
            raise _id_taken()
        events.announce_conversation(conversation)
    return conversation


def update_conversation(conversation: Conversation, changes: Mapping[str, Any]) -> Conversation:
    with changing(conversation) as conversation:
        remembered, project = conversation.remember, conversation.project
        _apply(conversation, changes)
        conversation.save()
        if conversation.remember != remembered:
            conversation.messages.update(clock=conversation.scope.clock)
        if conversation.project != project:
            origins = {side_of(project)} - {side_of(conversation.project)}
            signals.conversations_moved.send(
                Conversation, scope=conversation.scope, ids=[conversation.pk], origins=origins
            )
            events.announce_moved(conversation.scope, [conversation.pk])
        signals.conversation_changed.send(Conversation, conversation=conversation, fields=set(changes))
        events.announce_conversation(conversation)
    return conversation


def named_model(name: str) -> ModelSpec:
    try:
        return catalog.chat_model(name)
    except UnknownModel as error:
        raise Refusal(error.code, error.message) from None


def _create(principal: Principal, scope: Scope, public_id: str, settings: Mapping[str, Any]) -> Conversation:
    if not scope.clock:
        raise not_found()
    conversation = Conversation(account_id=scope.account_id, scope=scope, public_id=public_id)
    conversation.is_new = True
    _apply(conversation, settings)
    if (project := conversation.project) and not (conversation.model or conversation.assistant):
        with suppress(Refusal):  # A default that is no longer on offer gives way to the site's.
            _apply(conversation, {**settings, "model": project.model, "assistant": project.assistant_id})
    if conversation.tools is None:
        conversation.tools = [] if principal.key else [each.id for each in toolbox.catalog().groups(principal.user)]
    try:
        insert(conversation)
    except IntegrityError:
        raise _id_taken() from None
    return conversation


def _apply(conversation: Conversation, changes: Mapping[str, Any]) -> None:
    changes = dict(changes)
    if "assistant" in changes:
        conversation.assistant = chosen_assistant(conversation.account_id, changes.pop("assistant"))
        if conversation.assistant and conversation.assistant.tools is not None:
            changes.setdefault("tools", conversation.assistant.tools)
    if changes.get("tools", conversation.tools) != conversation.tools:
        changes["approved_tools"] = []
    if (project_id := changes.pop("project", conversation.project_id)) != conversation.project_id:
        conversation.project, conversation.is_confined = chosen_project(conversation.scope, project_id), False
    if "metadata" in changes:
        changes["metadata"] = merged_metadata(conversation.metadata, changes["metadata"])
    if changes.get("model", "") not in ("", conversation.model):
        named_model(changes["model"])
    if "title" in changes:
        changes["title_state"] = TitleState.GIVEN if changes["title"] else TitleState.NONE
    if conversation.temporary or changes.get("temporary"):
        ttl = changes.get("ttl_seconds") or conversation.ttl_seconds or TEMPORARY_SECONDS
        changes |= {"temporary": True, "remember": False, "ttl_seconds": ttl}
    if changes.get("ttl_seconds", conversation.ttl_seconds) != conversation.ttl_seconds:
        changes["expires_at"] = changes["ttl_seconds"] and timezone.now() + timedelta(seconds=changes["ttl_seconds"])
    for name, value in changes.items():
        setattr(conversation, name, value)


def chosen_assistant(account_id: int, assistant_id: int | None) -> Assistant | None:
    if assistant_id is None:
        return None
    assistant = Assistant.objects.filter(pk=assistant_id).first()
    if assistant is None or not assistant.is_open_to(account_id):
        raise Refusal("unknown_assistant", _("This assistant is not available. Choose another one."))
    return assistant


def chosen_project(scope: Scope, project_id: int | None) -> Project | None:
    if project_id is None:
        return None
    if (project := scope.projects.filter(pk=project_id).first()) is None:
        raise Refusal("unknown_project", _("There is no such project. It may have been deleted."))
    return project


def _id_taken() -> Refusal:
    return Refusal("id_taken", _("A conversation with this id exists already."), 409)
