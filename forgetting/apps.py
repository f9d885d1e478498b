from importlib import import_module

from django.apps import AppConfig


class ForgettingConfig(AppConfig):
    name = "forgetting"

    def ready(self) -> None:
        import_module("forgetting.receivers")
