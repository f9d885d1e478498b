from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial"), ("knowledge", "0001_initial")]

    operations = [
        migrations.RunSQL(
            "INSERT INTO jobs_discardedfile (name) SELECT name FROM knowledge_discardedfile",
            "INSERT INTO knowledge_discardedfile (name) SELECT name FROM jobs_discardedfile",
        ),
        migrations.DeleteModel(name="DiscardedFile"),
    ]
