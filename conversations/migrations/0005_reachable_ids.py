from uuid import uuid4

from django.db import migrations


def rename_dots(apps, schema_editor):
    """No address can hold an id of . or .., so such a conversation could be neither opened nor deleted."""
    conversations = apps.get_model("conversations", "Conversation").objects
    for pk in list(conversations.filter(public_id__in=[".", ".."]).values_list("pk", flat=True)):
        conversations.filter(pk=pk).update(public_id=uuid4().hex)


class Migration(migrations.Migration):
    dependencies = [("conversations", "0004_reasoning_effort")]

    operations = [migrations.RunPython(rename_dots, migrations.RunPython.noop)]
