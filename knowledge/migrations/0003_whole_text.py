from django.db import migrations, models

# Until a job has read the document again.
TOKENS_PER_PASSAGE = 300


def mark_outdated(apps, schema_editor):
    Document, Passage = apps.get_model("knowledge", "Document"), apps.get_model("knowledge", "Passage")
    read = Document.objects.filter(status__in=["indexing", "ready"])
    read.update(is_outdated=True, tokens=models.F("passage_count") * TOKENS_PER_PASSAGE)
    for pk, pages in list(read.filter(pages__isnull=False).values_list("pk", "scanned_pages")):
        if pages:
            read.filter(pk=pk).update(omitted={"scanned_pages": [", ".join(map(str, pages))]})
    Document.objects.filter(revision__gt=1).update(earlier_digests=["unknown"])
    # Left by a reading that was cut short. The next one cuts the text elsewhere.
    Passage.objects.exclude(document__in=read).delete()
    Passage.objects.filter(last__isnull=False).update(unit="row")
    Passage.objects.filter(unit="row", first=None).update(first=1)


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0002_move_discarded_files")]

    operations = [
        migrations.AddField("document", "earlier_digests", models.JSONField(default=list)),
        migrations.AddField("document", "omitted", models.JSONField(default=dict)),
        migrations.AddField("document", "language", models.CharField(blank=True, max_length=10)),
        migrations.AddField("document", "encoding", models.CharField(blank=True, max_length=20)),
        migrations.AddField("document", "is_encoding_chosen", models.BooleanField(default=False)),
        migrations.AddField("document", "share_read", models.FloatField(default=0)),
        migrations.AddField("document", "ocr_pages", models.PositiveSmallIntegerField(default=0)),
        migrations.AddField("document", "is_outdated", models.BooleanField(default=False)),
        migrations.AddField("document", "tokens", models.PositiveIntegerField(default=0)),
        migrations.AlterField("passage", "position", models.PositiveIntegerField(null=True)),
        migrations.RenameField("passage", "first_row", "first"),
        migrations.RenameField("passage", "last_row", "last"),
        migrations.AddField("passage", "columns", models.TextField(blank=True)),
        migrations.AddField("passage", "path", models.CharField(blank=True, max_length=300)),
        migrations.AddField("passage", "unit", models.CharField(blank=True, max_length=5)),
        migrations.RunPython(mark_outdated, migrations.RunPython.noop),
        migrations.RemoveField("document", "scanned_pages"),
    ]
