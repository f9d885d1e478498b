"""Reads from SQL what an index has found, which also checks that it is still there and whose it is."""

from collections.abc import Collection
from datetime import UTC, datetime

import orjson
from django.db import connection

from conversations.models import Role, for_models
from conversations.visibility import Visibility
from memory.hits import Hit

# Plain SQL, since this is on every turn's path and a prepared query takes no list.
_MESSAGES = """
    SELECT m.id, c.public_id, c.title, m.seq_id, m.role, m.name, m.content, m.withheld, m.created_at,
        m.scope_id, c.expires_at, c.project_id, p.isolated, c.is_confined, x.reply_id,
        m.on_branch AND m.recallable AND c.remember,
        c.held_from IS NULL AND (c.title_state = 'given' OR NOT EXISTS (
            SELECT 1 FROM conversations_message t LEFT JOIN conversations_crossing y ON y.reply_id = t.id
            WHERE t.conversation_id = c.id AND t.seq_id <= c.title_seq AND (NOT t.recallable OR y.reply_id IS NOT NULL)
        ))
    FROM conversations_message m JOIN conversations_conversation c ON c.id = m.conversation_id
        LEFT JOIN conversations_project p ON p.id = c.project_id
        LEFT JOIN conversations_crossing x ON x.reply_id = m.id
    WHERE m.id IN ({}) AND NOT c.temporary AND m.seq_id <= c.last_seq
        AND (c.held_from IS NULL OR m.seq_id NOT BETWEEN c.held_from AND c.held_through)
"""


def read_messages(visibility: Visibility, ids: Collection[int], for_recall: bool) -> dict[int, Hit]:
    """The one place where recall and search read the text that they give."""
    if not ids:
        return {}
    with connection.cursor() as cursor:
        # By primary key alone: offered the scope too, SQLite would walk the scope's whole index instead.
        cursor.execute(_MESSAGES.format(", ".join(["%s"] * len(ids))), list(ids))
        rows = cursor.fetchall()
    now = datetime.now(UTC)
    hits = {}
    for *said, owner, expires_at, project, isolated, is_confined, crossing, recallable, title_is_recallable in rows:
        pk, chat, title, *columns, content, withheld, created_at = said
        is_there = owner == visibility.scope.pk and (expires_at is None or expires_at.replace(tzinfo=UTC) > now)
        is_seen = visibility.admits(project, isolated) and (visibility.is_owners or not crossing)
        if visibility.shuns_general_replies and not is_confined:
            is_seen, title_is_recallable = is_seen and columns[1] == Role.USER, False
        if is_there and is_seen and (recallable or not for_recall):
            # A title that was made from a message gives that message away.
            title = title if title_is_recallable or visibility.is_owners else ""
            text = for_models(content, withheld and orjson.loads(withheld))
            hits[pk] = Hit._make((pk, chat, title, *columns, text, created_at.replace(tzinfo=UTC)))
    return hits
