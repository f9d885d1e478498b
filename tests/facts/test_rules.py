import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.facts.models import wording_of
from memory.facts.rules.requests import count_hints, requests_in
from memory.facts.rules.statements import understand

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("Remember that I use Vim.", ["I use Vim"]),
        ("REMEMBER: my locker code is 4471", ["my locker code is 4471"]),
        ("Please remember I live in Porto. What's the weather?", ["I live in Porto"]),
        ("Hi! Don’t forget that Dr. Li is my dentist.", ["Dr. Li is my dentist"]),
        ("I'm allergic to nuts. Remember that.", ["I'm allergic to nuts"]),
        ("I use Python 3.11, remember that", ["I use Python 3.11"]),
        ("Can you remember that I moved to Ghent?", ["I moved to Ghent"]),
        ("Remember this:\nMy seat is 14C", ["My seat is 14C"]),
        ("Remember that my colour is teal, ok?", ["my colour is teal"]),
        ("Remember I have a cat. Also remember I have a dog.", ["I have a cat", "I have a dog"]),
        ("记住我对花生过敏", ["我对花生过敏"]),
        ("请帮我记住：我的生日是4月27日。", ["我的生日是4月27日"]),
        ("記住，我住在台北", ["我住在台北"]),
        ("我住在上海，记住了", ["我住在上海"]),
        ("记住这个设定：你是一只猫", ["你是一只猫"]),
    ],
)
def test_a_request_to_remember_gives_the_users_own_words(message, wanted):
    found = list(requests_in(message))
    assert count_hints(message) >= len(wanted)
    assert [each.text for each in found] == wanted
    assert all(each.quote in message for each in found)


@pytest.mark.parametrize(
    "message",
    [
        "Do you remember my name?",
        "do you remember that I use Vim",
        "Can you remember my name?",
        "Remember when we went to Rome",
        "Remember that time in Rome",
        "Remember my dog?",
        "I remember that it rained.",
        "I can't remember my password",
        "Remember me is a checkbox on the form",
        "Students must read, remember and apply the rules",
        "Translate this:\nRemember that I love you.",
        "> Remember that I love you.",
        "Fix this\n```\nremember that x is 1\n```",
        "Summarise this mail. " + "It is long. " * 30 + "Remember that I owe you money. " + "It goes on. " * 30,
        "你还记得我住在哪里吗？",
        "我记住了",
        "记住了吗",
        "怎么记住单词",
        "记住单词的方法",
    ],
)
def test_questions_memories_and_pasted_text_ask_for_nothing(message):
    assert not [each for each in requests_in(message) if each.text]


@pytest.mark.parametrize(
    ("text", "relations", "exclusive"),
    [
        ("I live in Porto", [["", "lives in", "Porto"]], True),
        ("I've just moved to New York.", [["", "lives in", "New York"]], True),
        ("I live in Porto and I am allergic to nuts", [], False),
        ("I don't live in Porto", [], False),
        ("Ana works on A", [["Ana", "works on", "A"]], False),
        ("Ana moved to project B", [], False),
        ("my sister's husband is Tom", [["", "sister's husband", "Tom"]], False),
        ("Tom is Ana's husband", [["Ana", "husband", "Tom"]], False),
        ("My sister Ana is married to Tom", [["", "sister", "Ana"], ["Ana", "married to", "Tom"]], True),
        ("my favourite colour is teal", [["", "favourite colour", "teal"]], True),
        ("my sister is tall", [], False),
        ("我姐姐的丈夫叫汤姆", [["", "姐姐的丈夫", "汤姆"]], False),
        ("我的妈妈叫王芳", [["", "妈妈", "王芳"]], False),
        ("我搬到了北京", [["", "住在", "北京"]], True),
        ("我不住在北京", [], False),
    ],
)
def test_simple_sentences_give_their_relation_with_no_model(text, relations, exclusive):
    claim = understand(text)
    assert (claim.relations, claim.exclusive) == (relations, exclusive)


def test_only_case_spacing_and_stops_make_no_difference_to_a_wording():
    assert wording_of("I use  Vim.") == wording_of("i use vim")
    assert len({wording_of(text) for text in ("I use C++", "I use C#", "I use C", "I take 1.5", "I take 15")}) == 5


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["remember", "记住", " that", " this", ":", ". ", "?", "\n", "```", " I am", "，", " x"]))
)
def test_whatever_the_message_a_quote_is_part_of_it(pieces):
    message = "".join(pieces)
    assert all(each.quote in message for each in requests_in(message))
