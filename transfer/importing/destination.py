"""Where each conversation goes, and what the things of a Longthread export are called here."""

from functools import lru_cache
from typing import Any

from django.utils import timezone

from conversations.actions import attachments, tombstones
from conversations.actions.history.tree_merge import Merge
from conversations.actions.history.trees import stored_keys
from conversations.limits import IMAGES_PER_MESSAGE
from conversations.models import Conversation, Scope, ScopeKind
from runtime.database import writing
from runtime.errors import Refusal
from transfer.chats import Chat, ChatFile
from transfer.importing import normalisation, public_ids
from transfer.importing.batch import Arrival
from transfer.importing.projects import ensure_project
from transfer.problems import Unreadable
from transfer.readers.upload import Upload


class Destination:
    def __init__(self, scope: Scope, upload: Upload, brings_back: bool = False) -> None:
        self._brings_back = brings_back
        self.home, self.account, self.upload = scope, scope.account, upload
        self.assistants: dict[int, int] = {}
        self.collections: dict[int, int] = {}
        self.documents: dict[int, int] = {}
        self.passages: dict[int, int] = {}
        self.public_ids: dict[str, str] = {}
        self._has_tombstones = lru_cache(1000)(tombstones.has_any)
        self._scope = lru_cache(1000)(self._find_scope)

    def scope_for(self, described: dict[str, str]) -> Scope:
        """The owner's import keeps end users apart. Nobody else's may reach, or pool, other scopes."""
        if described["kind"] == ScopeKind.OWN or described == {"kind": self.home.kind, "end_user": self.home.end_user}:
            return self.home
        if self.home.kind != ScopeKind.OWN:
            raise Unreadable("other_scope")
        return self._scope(described["kind"], described["end_user"])

    def conversation(self, exported_id: str) -> Conversation | None:
        found = Conversation.objects.filter(account=self.account, public_id=self.public_ids.get(exported_id, ""))
        reachable = found if self.home.kind == ScopeKind.OWN else found.filter(scope=self.home)
        return reachable.select_related("scope").first()

    def place(self, chat: Chat) -> tuple[Scope, str]:
        if not chat.native:
            return self.home, public_ids.id_for(chat, self.home)
        if (expires_at := chat.native.tree.settings.get("expires_at")) and expires_at <= timezone.now():
            raise Unreadable("expired")
        scope = self.scope_for(chat.native.scope)
        self.public_ids[chat.key] = public_ids.id_for(chat, scope)
        return scope, self.public_ids[chat.key]

    def arrival(self, chat: Chat) -> Arrival:
        scope, public_id = self.place(chat)
        if self._has_tombstones(scope.pk):
            self._leave_out_deleted(chat, scope, public_id)
        if native := chat.native:
            native.tree.settings["assistant_id"] = self.assistants.get(native.assistant or 0)
            native.tree.settings["collections"] = self.collections_here(native.collections)
        self._take_files(chat)
        missing = self._store_images(chat, scope, public_id)
        tree = normalisation.tree_of(chat, public_id, self.account.memory_enabled)
        # A chat that is here already stays where the user has put it.
        if chat.project and not self.account.conversations.filter(public_id=public_id).exists():
            tree.settings["project"] = ensure_project(scope, chat.project)[0]
        return Arrival(scope, Merge(tree), chat.warnings, bool(native and native.continues), missing)

    def collections_here(self, exported_ids: list[int]) -> list[int]:
        return [self.collections[each] for each in exported_ids if each in self.collections]

    def was_deleted(self, scope: Scope, file_digest: str) -> bool:
        return not self._brings_back and bool(tombstones.among(scope.pk, [tombstones.of_file(scope.pk, file_digest)]))

    def _leave_out_deleted(self, chat: Chat, scope: Scope, public_id: str) -> None:
        """A chat that was keyed by its content may have been imported when it was shorter."""
        ids = [public_id, *(public_ids.earlier_ids(chat, scope) if chat.keyed_by_content else ())]
        buried = tombstones.among(scope.pk, (tombstones.of_chat(scope.pk, each) for each in ids))
        if buried and not self._brings_back and not scope.conversations.filter(public_id=public_id).exists():
            raise Unreadable("deleted")
        keys = {tombstones.of_key(scope.pk, public_id, each.key): each.key for each in chat.messages}
        gone = {keys[digest] for digest in tombstones.among(scope.pk, keys)}
        parents: dict[str | None, str | None] = {}
        for message in chat.messages if gone else ():
            message.parent = parents.get(message.parent, message.parent)
            if message.key in gone:
                parents[message.key] = message.parent
        chat.messages[:] = [each for each in chat.messages if each.key not in gone]
        chat.current = parents.get(chat.current, chat.current) or ""
        if gone and not chat.messages:
            raise Unreadable("no_messages")

    def _find_scope(self, kind: str, end_user: str) -> Scope:
        with writing():
            return Scope.objects.get_or_create(account=self.account, kind=kind, end_user=end_user)[0]

    def documents_of(self, chat: Chat) -> list[ChatFile]:
        """Those of its files that the export holds, but for the images that stand in its messages."""
        return [file for file in chat.files if file.asset in self.upload.assets and not file.is_image]

    def _take_files(self, chat: Chat) -> None:
        """Leaves in a message's metadata the names of only those that are not here."""
        for file in (each for each in chat.files if each.asset in self.upload.assets):
            extra = file.message.extra
            if file.is_image:
                if len(extra.setdefault("attachments", [])) == IMAGES_PER_MESSAGE:
                    continue
                extra["attachments"].append({"name": file.name, "file": file.asset})
            if file.name in (names := extra.get("metadata", {}).get("files", [])):
                names.remove(file.name)
                if not names:
                    del extra["metadata"]

    def _store_images(self, chat: Chat, scope: Scope, public_id: str) -> int:
        """Returns how many files of its new messages are not here."""
        noted = ("attachments",) if chat.native else ("attachments", "metadata")
        if not (illustrated := [each for each in chat.messages if each.extra.keys() & noted]):
            return 0
        existing = scope.conversations.filter(account=self.account, public_id=public_id).first()
        known = stored_keys(existing) if existing else {}
        stored: dict[str, dict[str, Any] | None] = {}
        missing = 0
        for message in (each for each in illustrated if each.key not in known):
            metadata, kept, lost = message.extra.get("metadata", {}), [], []
            for image in message.extra.pop("attachments", ()):
                if "url" in image:
                    kept.append({name: image[name] for name in ("url", "detail") if name in image})
                    continue
                if (path := image.get("file", "")) not in stored:
                    stored[path] = self._store_image(scope, image["name"], path)
                if found := stored[path]:
                    kept.append(found)
                else:
                    lost.append(image["name"])
            if kept:
                message.extra["attachments"] = kept
            if lost:
                chat.warnings.add("missing_image")
            if lost := lost + ([] if chat.native else metadata.get("files", [])):
                message.extra["metadata"] = metadata | {"files": lost}
                missing += len(lost)
        return missing

    def _store_image(self, scope: Scope, name: str, path: str) -> dict[str, Any] | None:
        try:
            with self.upload.open(self.upload.assets.get(path) or self.upload.beside_manifest(path)) as file:
                return {"id": str(attachments.store_image(scope, name, file).pk)}
        except (Unreadable, Refusal):
            return None
