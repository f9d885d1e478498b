import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def make_grants(apps, schema_editor):
    shared = apps.get_model("knowledge", "Collection").groups.through.objects
    for collection, group in shared.values_list("collection_id", "group_id"):
        apps.get_model("knowledge", "CollectionGrant").objects.create(target_id=collection, group_id=group)


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("knowledge", "0003_whole_text"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CollectionGrant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("can_edit", models.BooleanField(default=False, verbose_name="can edit")),
                (
                    "group",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="auth.group",
                        verbose_name="group",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="knowledge.collection"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="user",
                    ),
                ),
            ],
            options={
                "verbose_name": "grant",
                "verbose_name_plural": "shared with",
                "abstract": False,
            },
        ),
        migrations.RunPython(make_grants, migrations.RunPython.noop),
        migrations.RemoveField(
            model_name="collection",
            name="groups",
        ),
    ]
