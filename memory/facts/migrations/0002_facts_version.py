from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery


def move_versions(apps: Any, schema_editor: Any) -> None:
    ledgers = apps.get_model("facts", "Ledger").objects
    scopes = apps.get_model("conversations", "Scope").objects.filter(pk__in=ledgers.values("scope"))
    scopes.update(facts_version=Subquery(ledgers.filter(scope=OuterRef("pk")).values("version")))


class Migration(migrations.Migration):
    dependencies = [("conversations", "0002_facts_version"), ("facts", "0001_initial")]

    operations = [
        migrations.RunPython(move_versions),
        migrations.RemoveField(model_name="ledger", name="version"),
    ]
