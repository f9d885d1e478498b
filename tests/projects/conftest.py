import pytest

from tests.facts.conftest import distiller  # noqa: F401
from tests.projects.helpers import project


@pytest.fixture
def work(alice, unlimited):
    return project(alice, "Work", instructions="Sign as Dr Alice.")
