"""An import's report as JSON, in the reader's language."""

from functools import cache
from typing import Any

from conversations.models import Conversation, ScopeKind
from transfer.models import Import
from transfer.problems import explain


def report_json(record: Import) -> dict[str, Any]:
    reason = cache(explain)
    titles = _titles(record) if record.warnings else {}
    return {
        "id": record.pk,
        "name": record.name,
        "status": record.status,
        "progress": round(record.progress, 3),
        "error": {"code": record.error, "message": reason(record.error)} if record.error else None,
        "imported": record.imported,
        "unchanged": record.unchanged,
        "messages": record.messages,
        "restored": record.restored,
        "missing_files": record.missing_files,
        "deleted": record.deleted,
        "skipped_count": record.skipped_count,
        "skipped": [each | {"reason": reason(each["code"])} for each in record.skipped],
        "warnings": [
            each | {"title": titles[each["conversation"]], "reason": reason(each["code"])}
            for each in record.warnings
            if each["conversation"] in titles
        ],
        "created_at": record.created_at.isoformat(),
    }


def _titles(record: Import) -> dict[str, str]:
    """Looked up each time, so that a report does not keep the title of a deleted chat."""
    ids = {each["conversation"] for each in record.warnings}
    chats = Conversation.objects.filter(account_id=record.scope.account_id, public_id__in=ids)
    # The owner's import may fill other scopes too; anyone else's report shows only their own.
    shown = chats if record.scope.kind == ScopeKind.OWN else chats.filter(scope=record.scope)
    return dict(shown.values_list("public_id", "title"))
