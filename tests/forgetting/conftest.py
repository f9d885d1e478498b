from tests.facts.conftest import distiller  # noqa: F401
