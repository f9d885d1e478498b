from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class KnowledgeConfig(AppConfig):
    name = "knowledge"
    verbose_name = _("Knowledge")

    def ready(self) -> None:
        import_module("knowledge.cleanup")
        import_module("knowledge.sent_files")
        import_module("knowledge.warmup")
