from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.recall import fit
from benchmarks.recall.data import Line, Query, User
from memory.ranking.dates import periods
from memory.ranking.features import Evidence
from memory.ranking.history import History, IndexedMessage
from memory.ranking.question import Question
from memory.ranking.ranker import WEIGHTS, Ranking

pytestmark = pytest.mark.once
NOW = datetime(2025, 5, 14, 12, tzinfo=UTC)  # A Wednesday.


def evidence_for(question, *conversations, **extra):
    """Each message is (who, text); anyone but "user" and "assistant" is a named user."""
    history, texts = History("test"), []
    for number, conversation in enumerate(conversations):
        for seq, (who, text) in enumerate(conversation):
            role, name = (who, "") if who in ("user", "assistant") else ("user", who)
            history.extend(History.pack([IndexedMessage(len(texts), number, seq, role, name, text, NOW)]))
            texts.append(text)
    return Evidence(history, Question(question, NOW, **extra), lambda wordings: None, history.items["alive"]), texts


def ranked(question, *conversations, **extra):
    evidence, texts = evidence_for(question, *conversations, **extra)
    return [texts[slot] for slot in evidence.slots[Ranking(evidence).order]]


def test_an_answer_is_found_by_the_question_before_it():
    chat = [("user", "Hello"), ("assistant", "How long have you had turtles?"), ("user", "Three years now.")]
    assert "Three years now." in ranked("How long have I had turtles?", chat, [("user", "It rained.")])[:2]


def test_the_users_words_come_before_their_echo_unless_the_models_are_asked_for():
    mine, its = "The hotel in Porto is near the river.", "The hotel in Porto could be the Ribeira."
    chats = [[("user", mine)], [("assistant", its)]]
    assert ranked("Where is my hotel in Porto?", *chats)[0] == mine
    assert ranked("Which hotel in Porto did you suggest?", *chats)[0] == its
    assert ranked("你之前推荐的 Porto hotel", *chats)[0] == its


@pytest.mark.parametrize(("first", "second"), [("Ana Silva", "Ben"), ("小明", "王芳")])
def test_a_question_about_a_speaker_prefers_what_they_said(first, second):
    chat = [(first, "I play the cello."), (second, "I play the drums.")]
    assert ranked(f"What does {first} play?", chat)[0] == "I play the cello."
    assert ranked(f"What does {second} play?", chat)[0] == "I play the drums."


def test_a_rare_word_of_the_best_match_leads_to_the_second_half_of_an_answer():
    chats = [[("user", text)] for text in ("天气不错。", "表妹今年三十岁。", "火车晚点了。", "表妹爱听爵士乐。")]
    assert ranked("三十岁那位的兴趣？", *chats)[:2] == ["表妹今年三十岁。", "表妹爱听爵士乐。"]


def test_a_short_greeting_does_not_outrank_a_long_match():
    fact = "I sorted out the gym membership, and the code for my locker there is 4417, which I forget every week."
    assert ranked("locker code", [("user", "hi"), ("user", fact), ("user", "ok")])[0] == fact


def test_what_is_told_soon_after_the_day_asked_about_comes_before_what_is_told_long_after():
    history = History("test")
    dates = [NOW.replace(month=3, day=2), NOW.replace(month=4, day=20)]
    history.extend(
        History.pack([IndexedMessage(n, n, 1, "user", "", "I saw a film.", date) for n, date in enumerate(dates)])
    )
    evidence = Evidence(history, Question("Which film on 1 March?", NOW), lambda wordings: None, history.items["alive"])
    assert evidence.features()["soon_after_named_period"][evidence.slots.argsort()].tolist() == pytest.approx(
        [0.9, 0], abs=0.05
    )


def test_every_feature_has_a_weight_and_every_weight_a_feature():
    assert list(evidence_for("a word", [("user", "a word")])[0].features()) == list(WEIGHTS)


def test_fitting_learns_which_feature_marks_the_evidence():
    words = ["ant", "bee", "cat", "dog"]
    lines = [Line(n, 1, role, "", word, NOW) for n, word in enumerate(words) for role in ("user", "assistant")]
    user = User(lines, [Query(f"my {word}", "", frozenset([2 * n + 1])) for n, word in enumerate(words)])
    examples = []
    for query in user.queries:
        evidence, _ = evidence_for(query.text, *([(line.role, line.content)] for line in lines))
        examples.append(fit.Example("toy", 0, query, evidence.slots, evidence.features()))
    assert fit.fit(examples)["reply_when_about_user"] > 1 > 0 > WEIGHTS["reply_when_about_user"]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("what did i say yesterday", "2025-05-13", "2025-05-13"),
        ("last week", "2025-05-05", "2025-05-11"),
        ("上周", "2025-05-05", "2025-05-11"),
        ("上周五", "2025-05-09", "2025-05-09"),
        ("on monday", "2025-05-12", "2025-05-12"),
        ("last weekend", "2025-05-10", "2025-05-11"),
        ("4月27日", "2025-04-27", "2025-04-27"),
        ("四月二十七号", "2025-04-27", "2025-04-27"),
        ("去年12月", "2024-12-01", "2024-12-31"),
        ("on 3rd of june", "2024-06-03", "2024-06-03"),
        ("june 3, 2023", "2023-06-03", "2023-06-03"),
        ("2024-02-29", "2024-02-29", "2024-02-29"),
        ("in may 2023", "2023-05-01", "2023-05-31"),
        ("during 2022", "2022-01-01", "2022-12-31"),
        ("three days ago", "2025-05-11", "2025-05-11"),
        ("最近三天", "2025-05-11", "2025-05-14"),
        ("上个月", "2025-04-01", "2025-04-30"),
    ],
)
def test_dates_are_read_in_english_and_chinese(text, first, last):
    assert periods(text, NOW.date(), NOW.date()) == [(date.fromisoformat(first), date.fromisoformat(last))]


@pytest.mark.parametrize("text", ["may i ask", "march on", "31 february", "port 2024", "月亮很圆"])
def test_what_is_no_date_gives_no_period(text):
    assert periods(text, NOW.date(), NOW.date()) == []


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*"十两几九年月日天周前上这个0 ", "999", "2024", "may", " ago", "years", "last ", "-"]))
)
def test_no_jumble_of_date_words_breaks_the_ranker(pieces):
    assert ranked("kayak " + "".join(pieces), [("user", "kayak")]) == ["kayak"]


def test_the_names_and_messages_that_the_graph_reaches_are_found():
    chats = [[("user", text)] for text in ("I want to buy a lamp.", "Tom loves fly fishing.", "He collects vinyl.")]
    question = "A present for my sister's husband?"
    assert "Tom loves fly fishing." not in ranked(question, *chats)[:1]
    found = ranked(question, *chats, related=["Tom"], linked={2: 1.0})
    assert found[0] == "Tom loves fly fishing."
    assert "He collects vinyl." in found
