"""Documents as the first release stored them."""

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection

from knowledge import tasks
from knowledge.models import Document, Passage
from providers.tokens import estimate_tokens
from tests.knowledge.library import LEAVE, cited
from tests.knowledge.samples import HANDBOOK
from tests.support.site import places_holding

ABRIDGED = "Apply with form PL-7, as first stored."


@pytest.fixture
def reply(site, alice, handbook):
    """Cites a passage of a document whose text was stored abridged, before the migration."""
    reply = alice.ask("chat", "Which form is PL-7?")
    site.settle()
    call_command("migrate", "knowledge", "0002", verbosity=0)
    try:
        with connection.cursor() as cursor:
            cursor.execute("UPDATE knowledge_passage SET text = 'Abridged.'")
            cursor.execute("UPDATE knowledge_passage SET text = %s WHERE position = 0", [ABRIDGED])
    finally:
        call_command("migrate", verbosity=0)
    return reply


def whole_text():
    return "".join(Passage.objects.order_by("position").values_list("text", flat=True))


def test_an_old_document_gets_its_whole_text_and_its_citations_still_show_what_was_cited(site, alice, handbook, reply):
    assert handbook.search(LEAVE)[0] == cited(alice, reply)[0]["text"] == ABRIDGED
    tasks.catch_up()
    site.settle()
    document = alice.get(handbook.document["url"])
    assert (whole_text(), document["tokens"], document["status"]) == (HANDBOOK, estimate_tokens(HANDBOOK), "ready")
    assert "adoption" in handbook.search(LEAVE)[0]
    assert cited(alice, reply)[0]["text"] == ABRIDGED
    uncited = Passage.citable.exclude(pk__in=[each["id"] for each in reply["sources"]])
    assert not uncited.filter(text="Abridged.").exists()
    alice.delete(handbook.document["url"])
    site.settle()
    assert places_holding("first stored") == []


def test_an_old_document_whose_file_is_lost_keeps_the_text_that_it_had(site, alice, handbook, reply):
    default_storage.delete(Document.objects.get().file.name)
    tasks.catch_up()
    site.settle()
    assert whole_text() == f"{ABRIDGED}\n\n" + "Abridged.\n\n" * 5
    assert alice.get(handbook.document["url"])["status"] == "ready"
    assert cited(alice, reply)[0]["text"] == ABRIDGED
