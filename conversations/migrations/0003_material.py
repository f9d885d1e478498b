import django.db.models.deletion
from django.db import migrations, models
from django.db.models.functions import Length

from conversations.context.material import is_material
from runtime.database import batches


def mark_material(apps, schema_editor):
    messages = apps.get_model("conversations", "Message").objects
    long_enough = messages.alias(length=Length("content")).filter(length__gte=300).values_list("pk", flat=True)
    for batch in batches(list(long_enough), 200):
        rows = messages.filter(pk__in=batch).values_list("pk", "role", "content")
        messages.filter(pk__in=[pk for pk, role, content in rows if is_material(role, content)]).update(
            is_material=True
        )


def place_files(apps, schema_editor):
    """A chat's file goes with the first question after its upload, on each branch."""
    Document, Message = apps.get_model("knowledge", "Document"), apps.get_model("conversations", "Message")
    SentFile = apps.get_model("conversations", "SentFile")
    documents = Document.objects.filter(collection__conversation__isnull=False)
    for pk, name, uploaded, chat in list(documents.values_list("pk", "name", "updated_at", "collection__conversation")):
        later = Message.objects.filter(conversation=chat, stored_at__gte=uploaded).order_by("seq_id")
        have_it = set()
        for message, seq_id, parent, role in list(later.values_list("pk", "seq_id", "parent_seq", "role")):
            if parent not in have_it and role == "user":
                SentFile.objects.create(conversation_id=chat, message_id=message, document=pk, name=name)
            if parent in have_it or role == "user":
                have_it.add(seq_id)


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0002_facts_version"),
        ("knowledge", "0002_move_discarded_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="SentFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("document", models.PositiveBigIntegerField(db_index=True)),
                ("name", models.CharField(max_length=255)),
            ],
        ),
        migrations.AddField(
            model_name="conversationcontext",
            name="stepped_at",
            field=models.DateTimeField(help_text="When the summary last advanced.", null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="is_material",
            field=models.BooleanField(default=False, editable=False, help_text="Long: it stays whole while it fits."),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["conversation", "is_material", "seq_id"], name="messages_by_length"),
        ),
        migrations.AddField(
            model_name="sentfile",
            name="conversation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="sent_files", to="conversations.conversation"
            ),
        ),
        migrations.AddField(
            model_name="sentfile",
            name="message",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="sent_files", to="conversations.message"
            ),
        ),
        migrations.RunPython(mark_material, migrations.RunPython.noop),
        migrations.RunPython(place_files, migrations.RunPython.noop),
    ]
