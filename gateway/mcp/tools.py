"""What the MCP tools do. These run on a thread."""

from django.utils.translation import gettext as _

from accounts.principal import Principal
from conversations import access
from conversations.context.text import shorten
from conversations.models import Scope, ScopeKind
from conversations.toolbox import Caller, ToolError
from conversations.visibility import Visibility
from forgetting import actions, topics
from forgetting.api import ForgetInput
from memory.facts import relevance
from memory.facts.actions import edits
from memory.facts.models import Fact
from memory.hits import Hit
from memory.recall import recall
from memory.search import search
from providers.types import Json
from runtime.errors import Refusal, not_found
from runtime.rest import validated
from tools import catalog
from tools.base import BuiltIn

# One pasted file must not fill the caller's context.
MESSAGE_TOKENS = 500
SHARED: dict[str, BuiltIn] = {each.name: each for each in (*catalog.READING_MEMORY, *catalog.DOCUMENTS)}


class Memory:
    def __init__(self, principal: Principal, end_user: str) -> None:
        if access.chosen_scope(principal, end_user)[0] == ScopeKind.UNNAMED:
            message = _("This key has no memory of its own. Use a personal key, or add ?end_user= to the address.")
            raise Refusal("no_scope", message, 403)
        self._principal, self._end_user = principal, end_user

    def recall(self, query: str, limit: int) -> Json:
        user, scope = self._principal.user, self._scope()
        if scope is None or not user.memory_enabled:
            return {"facts": [], "messages": []}
        visibility = self._visibility(scope)
        recalled = [each.message for each in recall(visibility, query, limit=limit, zone=user.zone)]
        return {
            "facts": list(map(_fact_json, relevance.search(visibility, query, limit))),
            "messages": [_message_json(hit, shorten(hit.content, MESSAGE_TOKENS)) for hit in recalled],
        }

    def search(self, query: str, limit: int, offset: int) -> Json:
        scope = self._scope()
        found, has_more = search(self._visibility(scope), query, limit, offset) if scope else ([], False)
        return {"messages": [_message_json(hit, snippet.text) for hit, snippet, _score in found], "has_more": has_more}

    def remember(self, text: str, pinned: bool) -> Json:
        self._principal.require_write()
        scope = access.ensure_scope(self._principal, self._end_user)
        return _fact_json(edits.remember(scope, text, pinned=pinned, place=self._visibility(scope)))

    def forget(self, fact_id: int | None, message_id: int | None) -> Json:
        self._principal.require_write()
        if (fact_id is None) == (message_id is None):
            raise Refusal("invalid", _("Give either a fact_id or a message_id."))
        item = {"kind": "fact", "id": fact_id} if message_id is None else {"kind": "message", "id": message_id}
        if (scope := self._scope()) is None or not topics.on_side(self._visibility(scope), [item]):
            raise not_found()
        if fact_id is not None:
            edits.forget(scope, fact_id)
        else:
            actions.forget(scope, [item])
        return {"forgotten": True}

    def preview_forgetting(self, topic: str) -> Json:
        scope = self._scope()
        return topics.preview_for_a_model(self._visibility(scope), topic) if scope else topics.preview(None, topic)

    def forget_items(self, items: list[Json], erase: bool) -> Json:
        self._principal.require_write()
        items = validated(ForgetInput, {"items": items})["items"]
        if (scope := self._scope()) is None or len(topics.on_side(self._visibility(scope), items)) < len(items):
            raise not_found()
        return actions.forget(scope, items, erase)

    def read_with(self, tool: BuiltIn, arguments: Json) -> str:
        user = self._principal.user
        if tool in catalog.DOCUMENTS and self._principal.only_end_user:
            raise Refusal("permission_denied", _("A key that is bound to an end user cannot read documents."), 403)
        scope = self._scope()
        if tool in catalog.READING_MEMORY and not (scope and user.memory_enabled):
            return "Nothing was found."
        caller = Caller(user, scope or Scope(account=user), project=self._visibility(scope).project if scope else None)
        try:
            result = tool.run_on_thread(caller, tool.checked(arguments))
        except ToolError as error:
            raise Refusal("invalid", str(error)) from None
        return "\n".join(filter(None, [*catalog.Catalog().quote(caller, result.quoted), result.text]))

    def _visibility(self, scope: Scope) -> Visibility:
        return access.visibility_for_models(self._principal, scope)

    def _scope(self) -> Scope | None:
        return access.find_scope(self._principal, self._end_user)


def _fact_json(fact: Fact) -> Json:
    return {"fact_id": fact.pk, "text": fact.text, "pinned": fact.pinned}


def _message_json(hit: Hit, text: str) -> Json:
    place = {"message_id": hit.id, "conversation": hit.conversation, "title": hit.title, "seq_id": hit.seq_id}
    return {**place, "role": hit.role, "created_at": hit.created_at.isoformat(), "text": text}
