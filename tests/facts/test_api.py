import json

import pytest
from rest_framework.exceptions import ValidationError

from conversations.models import Scope
from memory.facts.actions.archive import export_facts, import_facts
from tests.facts.helpers import FACTS, add, facts, texts


def test_facts_are_paged_filtered_and_searched_in_english_and_chinese(alice):
    for text in ("I keep bees", "我最喜欢的诗人是李白", "I prefer trains to planes"):
        add(alice, text, pinned="bees" in text)
    first = alice.get(FACTS, limit=2)
    assert [each["text"] for each in alice.get(first["next"])["results"]] == ["I keep bees"]
    assert texts(alice, pinned=True) == texts(alice, q="bee") == texts(alice, q="keeping") == ["I keep bees"]
    assert texts(alice, q="李白") == texts(alice, q="诗") == ["我最喜欢的诗人是李白"]
    assert texts(alice, q="pla", kind="preference") == ["I prefer trains to planes"]
    assert texts(alice, q="submarine") == []


def test_adding_what_is_known_makes_no_second_fact_and_frees_it_from_its_source(alice):
    alice.store("a", "Remember that I keep bees")
    assert add(alice, "i keep bees.")["id"] == facts(alice)[0]["id"]
    alice.delete("/api/conversations/a/")
    assert texts(alice) == ["I keep bees"]


def test_bad_input_is_refused_by_name_and_a_read_only_key_changes_nothing(alice):
    fact = add(alice, "I keep bees")
    for body in ({}, {"text": " "}, {"text": "x" * 1001}, {"text": ["x"]}, {"text": "a\0"}):
        assert "text" in alice.post(FACTS, body, expect=400)["error"]["message"]
    assert "kind" in alice.patch(f"{FACTS}{fact['id']}/", {"kind": "rumour"}, expect=400)["error"]["message"]
    alice.get(FACTS, status="x", expect=400)
    alice.get(f"{FACTS}{10**30}/", expect=404)
    reader = alice.with_key(personal=True, read_only=True)
    reader.delete(f"{FACTS}{fact['id']}/", expect=403)
    reader.post("/api/memory/distil/", expect=403)
    assert facts(reader) == [fact]


def test_exported_facts_import_once_with_their_history_and_sources(alice, outsider):
    said = ["Remember that I live in Porto", "Remember that I moved to Ghent", "Remember to answer in French"]
    for words in said:
        alice.store("a", words, client_id=words[-5:])
    alice.patch(f"{FACTS}{add(alice, 'I keep bees', pinned=True)['id']}/", {"text": "I keep goats"})
    outsider.patch("/api/auth/me/", {"memory_enabled": False})
    for words in said:
        outsider.store("a", words, client_id=words[-5:])
    source, target = (Scope.objects.get(account=each.user) for each in (alice, outsider))
    records = json.loads(json.dumps(list(export_facts(source))))

    assert [import_facts(target, records), import_facts(target, records)] == [5, 0]

    def outline(scope):
        exported = list(export_facts(scope))
        order = [each["id"] for each in exported] + [None]
        return [{**each, "id": 0, "superseded_by": order.index(each["superseded_by"])} for each in exported]

    assert outline(target) == outline(source)
    with pytest.raises(ValidationError):
        import_facts(target, [{**records[0], "relations": [["too short"]]}])


def test_an_imported_fact_is_one_line_like_any_other(alice, outsider):
    add(alice, "I keep bees")
    add(outsider, "I keep cows")
    (record,) = export_facts(Scope.objects.get(account=alice.user))
    import_facts(Scope.objects.get(account=outsider.user), [{**record, "text": "I keep bees\n- and goats"}])
    assert texts(outsider)[0] == "I keep bees - and goats"


def test_an_imported_ring_of_successors_still_has_a_current_fact(alice, outsider):
    first, second = add(alice, "I keep bees"), add(alice, "I keep goats")
    add(outsider, "I keep cows")
    records = list(export_facts(Scope.objects.get(account=alice.user)))
    records[0]["superseded_by"], records[1]["superseded_by"] = second["id"], first["id"]
    import_facts(Scope.objects.get(account=outsider.user), records)
    assert texts(outsider) == ["I keep goats", "I keep cows"]
