from conversations import access
from conversations.models import Assistant, Conversation


def state(instance):
    fields = {name: value for name, value in vars(instance).items() if name != "_state"}
    related = {name: value and state(value) for name, value in instance._state.fields_cache.items()}
    return type(instance), fields, instance._state.adding, instance._state.db, related


def test_a_prepared_query_gives_the_instances_that_its_queryset_would(alice):
    assistant = Assistant.objects.create(owner=alice.user, name="Tutor", parameters={"temperature": 0.2})
    alice.post("/api/conversations/", {"id": "plain", "metadata": {"a": [1]}})
    alice.post("/api/conversations/", {"id": "taught", "assistant": assistant.pk, "ttl_seconds": 600})
    for name in ("plain", "taught"):
        expected = Conversation.objects.select_related("scope", "assistant", "project").get(public_id=name)
        assert state(access._conversation.first(alice.user.pk, name)) == state(expected)
