"""What the notes of a real turn hold, and how they are laid out."""

import pytest
from django.utils import timezone

from memory.ranking.intent import Intent
from memory.ranking.preferences import preference_in
from memory.ranking.question import Question
from retrieval.tokens import fold
from tests.memory.asking import chatter, notes_for, recalled, tell

pytestmark = pytest.mark.once

CODE = '''```python
def parse_row(line):
    """Splits a line of the ledger."""
{}
    return cells
```'''.format("\n".join(f'    cells[{number}] = clean(line.split(";")[{number}])' for number in range(30)))
PROSE = "Each row of the file is parsed in turn, and what cannot be read is shown to the user again. " * 12


def chat(caller, name, title, day, *texts):
    caller.post("/api/conversations/", {"id": name, "title": title})
    tell(caller, name, *texts, created_at=f"2025-{day}T10:00:00Z")


def test_passages_stand_in_the_order_of_time_under_their_titles_each_with_its_question(alice, provider):
    chat(alice, "b", "Repairs", "06-01", "The kayak has a crack now.")
    chat(alice, "a", "Hobbies", "03-04", "Hello", "What colour is your kayak?", "Orange.")
    assert notes_for(alice, provider, "What do you know of my kayak?").splitlines() == [
        *("## Hobbies", "2025-03-04", "assistant: What colour is your kayak?", "user: Orange."),
        *("## Repairs", "2025-06-01", "user: The kayak has a crack now."),
    ]


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("We ate at the restaurant Casa{} and liked it.", "List every restaurant I told you about"),
        ("我去了 Casa{} 餐厅，觉得不错。", "列出我说过的所有餐厅"),
    ],
)
def test_a_list_is_whole_if_it_fits_and_else_the_model_is_told(alice, provider, said, question):
    def add(numbers):
        alice.post("/api/conversations/food/messages/", [{"role": "user", "content": said.format(n)} for n in numbers])

    add(range(60))
    notes = notes_for(alice, provider, question, "first")
    assert (notes.count("Casa"), "only some" in notes) == (60, False)
    add(range(60, 400))
    notes = notes_for(alice, provider, question)
    assert 100 < notes.count("Casa") < 400
    assert "only some" in notes


def test_a_running_chat_pays_for_much_recall_only_when_it_asks_about_the_past(alice, provider):
    said = [{"role": "user", "content": f"I added the route /page{number} to my Flask app."} for number in range(90)]
    alice.post("/api/conversations/old/messages/", said)
    task = "I am adding a route to my Flask app."
    asked = (task, task, "Which routes did I add to my Flask app?")
    first, in_passing, asked_for = (notes_for(alice, provider, text, "chat").count("/page") for text in asked)
    assert 0 < in_passing < first <= asked_for == 90


@pytest.mark.parametrize(
    ("question", "is_about_the_past"),
    [
        ("Thanks. So do I really have to restart my server?", False),
        ("我需不需要重启我的服务器？", False),
        ("When do I need to renew my passport?", True),
        ("Do I have a dog?", True),
    ],
)
def test_whether_to_do_something_is_a_request_for_advice(question, is_about_the_past):
    assert Question(question, timezone.now()).turns_on_memory == is_about_the_past


@pytest.mark.parametrize("question", ["What did we discuss last time?", "接着上次的聊", "What were we working on?"])
def test_the_recent_chats_are_known_by_title_date_and_gist(alice, provider, question):
    chat(alice, "b", "Taxes", "06-01", "Can a bicycle be deducted?", "Only for work.", "And a desk?", "Yes, in part.")
    chat(alice, "a", "Garden", "03-04", "When are roses pruned?", "In March.")
    assert notes_for(alice, provider, question).splitlines() == [
        *("## Garden (a recent chat)", "2025-03-04", "user: When are roses pruned?"),
        *("## Taxes (the latest chat before this one)", "2025-06-01", "user: Can a bicycle be deducted?"),
        *("user: And a desk?", "assistant: Yes, in part."),
    ]


def test_an_exact_name_wins_and_its_code_comes_whole_and_verbatim(alice, provider):
    tell(alice, "talk", *[f"Show me row {number} again, I could not parse it." for number in range(30)])
    answer = f"{PROSE}\n\n{CODE}\n\n{PROSE}"
    tell(alice, "code", "Write a reader for my ledger.", answer)
    assert recalled(alice, "Show me `parse_row` again")[0] == answer
    assert CODE in notes_for(alice, provider, "Show me `parse_row` again", "new")
    assert any(CODE in each["text"] for each in alice.get("/api/conversations/new/messages/2/sources/")["results"])


def test_a_general_question_gets_nothing_from_a_history_that_only_shares_its_words(
    site, alice, provider, real_embedder
):
    things = ["lunch box", "tomato plant", "old photo", "gym bag", "tool kit", "winter coat"]
    tell(alice, "a", *[f"I keep the {thing} in a blue container by the door." for thing in things])
    site.run_delayed_jobs()
    assert notes_for(alice, provider, "What is the difference between a Docker image and a container?") == ""


@pytest.mark.parametrize(
    ("said", "request_"),
    [
        ("I can't stand crowds or loud places.", "Can you recommend things to do in Tokyo?"),
        ("我对海鲜过敏。", "推荐几家青岛的餐厅"),
    ],
)
def test_a_preference_comes_with_a_request_that_shares_no_word_with_it(
    site, alice, provider, real_embedder, said, request_
):
    chatter(alice)
    alice.store("old", said)
    site.run_delayed_jobs()
    assert said in notes_for(alice, provider, request_)
    assert notes_for(alice, provider, "Who wrote Hamlet?") == ""


def test_a_preference_is_found_without_an_embedder(alice, provider):
    chatter(alice)
    alice.store("old", "I never fly with a stopover.")
    notes = notes_for(alice, provider, "Suggest a way to get to Lima.")
    assert "stopover" in notes
    assert "Python" not in notes


@pytest.mark.parametrize(
    ("text", "strength"),
    [
        ("I’d rather take the train.", 2),
        ("From now on answer in metric units.", 3),
        ("我不吃辣", 2),
        ("I really love jazz", 1),
        ("I don't know why this fails.", 0),
        ("I'd like to know the time.", 0),
        ("Now give me three ideas.", 0),
        ("今天天气不错", 0),
    ],
)
def test_what_counts_as_a_preference(text, strength):
    assert preference_in(text) == strength


@pytest.mark.parametrize(
    "text", ["When was the last time it snowed in Rome?", "最近的地铁站在哪", "Continue the story"]
)
def test_not_every_last_time_is_about_the_last_chat(text):
    assert not Intent.of(fold(text)).asks_for_last_chats


def test_a_reply_that_had_to_go_without_recall_says_so(alice, provider, monkeypatch):
    monkeypatch.setattr("memory.source.recall_for_turn", lambda *arguments, **options: 1 / 0)
    reply = alice.ask("new", "What is my dog called?")
    assert (reply["status"], reply["failed_sources"]) == ("complete", ["recall"])


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("我女儿今年五岁，叫朵朵。", "朵朵多大了？"),
        (
            "Please always give me code in TypeScript, never plain JavaScript.",
            "Write a function that debounces a callback",
        ),
    ],
)
def test_what_the_user_told_is_found_by_a_question_that_does_not_say_my(
    site, alice, provider, real_embedder, said, question
):
    tell(alice, "sums", *[f"What is {number} times {number}?" for number in range(60)])
    alice.store("old", said)
    site.run_delayed_jobs()
    assert notes_for(alice, provider, question).endswith(said)
