from django.db import migrations


def mark(apps, _editor):
    facts = apps.get_model("facts", "Fact").objects
    ids = [
        pk for pk, relations in facts.filter(topic="").values_list("pk", "relations").iterator() if len(relations) > 1
    ]
    for start in range(0, len(ids), 500):
        facts.filter(pk__in=ids[start : start + 500]).update(topic="several")


class Migration(migrations.Migration):
    dependencies = [("facts", "0002_facts_version")]
    operations = [migrations.RunPython(mark, migrations.RunPython.noop)]
