import pytest
from django.contrib.auth.models import Group

from tests.knowledge.library import collection_with
from tests.knowledge.samples import HANDBOOK


@pytest.fixture(autouse=True)
def _own_uploads(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "uploads"


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr("knowledge.parsing.ocr.is_installed", lambda: False)


@pytest.fixture
def handbook(alice):
    """Alice's collection, chosen in her conversation "chat"."""
    shelf = collection_with(alice, {"handbook.md": HANDBOOK})
    shelf.attach(alice)
    return shelf


@pytest.fixture
def team(alice):
    group = Group.objects.create(name="Team")
    alice.user.groups.add(group)
    return group


@pytest.fixture
def bob(site, alice, team, handbook):
    """A member of the group that the handbook is shared with."""
    member = site.person("bob")
    member.user.groups.add(team)
    alice.patch(handbook.url, {"groups": [team.pk]})
    handbook.attach(member)
    return member
