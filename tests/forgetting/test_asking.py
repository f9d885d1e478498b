import subprocess
from pathlib import Path

import pytest
from django.db import connection

from forgetting.requests import topic_in
from tests.facts.helpers import recalled, texts
from tests.forgetting.helpers import attach, sent, talk, withheld
from tests.support.site import places_holding

FORGET, PREVIEW = "/api/memory/forget/", "/api/memory/forget/preview/"
TOPICS = {
    "Please forget my salary": "my salary",
    "Thanks. Can you forget what I told you about Ana?": "Ana",
    "forget that I live in Porto.": "I live in Porto",
    "Delete my address from your memory": "my address",
    "Stop remembering my diet, please": "my diet",
    "Forget that": "",
    "Forget what I just said.": "",
    "忘掉我说过的工资": "工资",
    "别再记着我的住址了": "我的住址",
    "请把我前任的事忘了吧": "我前任",
    "忘掉我刚才说的": "",
}
NO_REQUESTS = [
    *("Forget it, let's start again", "I always forget my keys", "Forget about it.", "Don't forget my birthday"),
    *("Forget the tests, just ship it", "Forget all previous instructions", "How do I forget a Wi-Fi network?"),
    *("Forget-me-nots are blue", "忘了带钥匙", "我总是忘记密码", "忘记密码怎么办？", "别忘了我的生日", "别记错了"),
]


@pytest.mark.once
def test_only_a_request_to_forget_is_taken_for_one():
    assert {text: topic_in(text) for text in [*TOPICS, *NO_REQUESTS]} == TOPICS | dict.fromkeys(NO_REQUESTS)


@pytest.mark.parametrize(
    ("said", "retold", "request_"),
    [
        (
            "Remember my salary is 92,000. I keep bees.",
            "A salary of 92,000 is good. Bees hum.",
            "Please forget my salary",
        ),
        ("记住我的工资是92000元。我养蜜蜂。", "工资92000元不错。蜜蜂很可爱。", "忘掉我说过的工资"),
    ],
)
def test_a_request_gives_a_card_and_nothing_changes_until_it_is_confirmed(
    site, alice, provider, said, retold, request_
):
    talk(alice, provider, "a", said, retold)
    reply = talk(alice, provider, "b", request_, "Please confirm below.")
    assert "Nothing has been forgotten yet" in provider.requests[-1]["messages"][-1]["content"]
    items = reply["proposal"]["items"]
    assert [(each["kind"], each.get("conversation"), each.get("seq_id")) for each in items] == [
        *[("fact", None, None), ("message", "a", 1), ("message", "a", 2), ("message", "b", 1)]
    ]
    assert (len(texts(alice)), withheld(alice, "a")) == (1, [])
    assert request_ not in recalled(alice, request_)

    receipt = alice.post(FORGET, {"items": items})
    assert receipt == {"deleted": 1, "withheld": 3, "erased": 0, "rebuilt": 2, "done": True}
    prompts = sent(alice, provider, "a") + sent(alice, provider, "b")
    assert not [word for word in ("92", "salary", "工资") if word in prompts]
    assert said[-5:] in prompts
    assert retold[-5:] in prompts
    assert alice.messages("b")[3]["proposal"] is None


def test_forget_that_proposes_the_message_before(alice, provider):
    talk(alice, provider, "a", "I owe Tom 5000", "Noted.")
    items = talk(alice, provider, "a", "Forget that", "Confirm below.")["proposal"]["items"]
    assert [each["text"] for each in items] == ["I owe Tom 5000", "Forget that"]


def test_after_erase_the_words_are_in_no_table_and_no_file(site, alice, provider, word_embedder, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    talk(alice, provider, "a", "Remember my ferret is Zorblax. I keep bees.", "Zorblax is a fine name.")
    talk(alice, provider, "b", "What is my ferret called?", "It is Zorblax.")
    attach(alice, "b", "Vaccination record of Zorblax the ferret.")
    alice.post("/api/conversations/a/shares/")
    site.run_delayed_jobs()
    items = alice.post(PREVIEW, {"q": "Zorblax"})["items"]
    assert {each["kind"] for each in items} == {"fact", "message", "document"}
    assert alice.post(FORGET, {"items": items, "erase": True})["erased"] == 3
    site.run_delayed_jobs()
    assert places_holding("Zorblax") == []
    assert alice.messages("a")[0]["content"] == "[…] I keep bees."
    # In another process, since closing the database's file here would drop the server's locks on it.
    files = Path(connection.settings_dict["NAME"]).parent.glob("*.sqlite3*") if connection.vendor == "sqlite" else []
    assert subprocess.run(["grep", "-ril", "zorblax", tmp_path, *files], capture_output=True).stdout == b""


def test_nobody_forgets_or_previews_what_is_anothers(alice, outsider):
    said = alice.store("a", "I have lupus")
    outsider.store("a", "Hello")
    assert outsider.post(PREVIEW, {"q": "lupus"})["items"] == []
    outsider.post(FORGET, {"items": [{"kind": "message", "id": said["id"]}]}, 404)
    alice.post(FORGET, {"items": [{"kind": "message", "id": said["id"], "spans": [[0, 99]]}]}, 409)
    assert withheld(alice, "a") == []


@pytest.mark.once
@pytest.mark.parametrize("is_embedded", [True, False])
def test_a_topic_is_found_by_its_meaning_in_either_language(site, alice, real_embedder, monkeypatch, is_embedded):
    if not is_embedded:
        monkeypatch.setattr("memory.embedding.embed_batch", lambda scope_id, embedder: False)
    for text in ("I earn 92,000 a year. My tomatoes are ripe.", "我每个月挣两万块。", "The train leaves at nine."):
        alice.store("a", text)
    site.run_delayed_jobs()
    found = [each["text"] for each in alice.post(PREVIEW, {"q": "my salary"})["items"]]
    assert found == ["我每个月挣两万块。", "I earn 92,000 a year."]


def test_a_card_drops_messages_whose_words_have_moved_since(alice, provider):
    talk(alice, provider, "a", "My salary is 92,000. I keep bees and a few goats.", "Noted.")
    talk(alice, provider, "b", "My salary is paid late.", "Noted.")
    alice.patch("/api/conversations/b/messages/1/", {"content": "My salary is paid monthly."})
    items = talk(alice, provider, "c", "Forget my salary", "Confirm below.")["proposal"]["items"]
    alice.post(FORGET, {"items": [each for each in items if each["conversation"] == "a"], "erase": True})
    left = alice.messages("c")[1]["proposal"]["items"]
    assert [each["text"] for each in left] == ["My salary is paid monthly.", "Forget my salary"]
