from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="scope",
            name="facts_version",
            field=models.CharField(
                blank=True,
                editable=False,
                help_text="New after every change to a fact; empty before the first.",
                max_length=16,
            ),
        ),
    ]
