import io

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from PIL import Image

from accounts.deletion import delete_account
from conversations.models import Attachment
from jobs import files
from jobs.models import DiscardedFile
from transfer.models import Import, Status


@pytest.mark.parametrize("what", ["conversation", "import", "account"])
def test_images_and_import_files_are_deleted_once_storage_is_back(site, alice, monkeypatch, what):
    def unreachable(name):
        raise ConnectionError

    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    image = alice.post("/api/attachments/", files={"file": ("a.png", picture.getvalue())})["id"]
    alice.store("chat", "Look", attachments=[image])
    record = Import.objects.create(
        scope=alice.user.scopes.get(), size=2, status=Status.RUNNING, file=ContentFile(b"[]", "a.json")
    )
    names = {"conversation": Attachment.objects.get().file.name, "import": record.file.name}
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", unreachable)
        if what == "account":
            delete_account(alice.user)
        else:
            alice.delete(f"/api/imports/{record.pk}/" if what == "import" else "/api/conversations/chat/")
        site.settle()
    assert all(map(default_storage.exists, names.values()))
    files.catch_up()
    gone = {kind for kind, name in names.items() if not default_storage.exists(name)}
    assert gone == (set(names) if what == "account" else {what})
    assert not DiscardedFile.objects.exists()


@pytest.mark.once
def test_a_file_that_was_waiting_before_the_upgrade_is_still_deleted(site):
    name = default_storage.save("documents/waiting", ContentFile(b"Private"))
    call_command("migrate", "jobs", "zero", verbosity=0)
    try:
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO knowledge_discardedfile (name) VALUES (%s)", [name])
    finally:
        call_command("migrate", verbosity=0)
    files.catch_up()
    assert not default_storage.exists(name)
