"""Random jumbles of what each parser looks for. None may fail in a way that its callers do not expect."""

import ast
import inspect
import json
import random
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, timedelta

import pytest
from django.core.exceptions import ValidationError

from benchmarks.patterns import finding, inputs
from conversations.models import Message
from knowledge.parsing import date_formats, number_formats
from memory.facts.distilling import answers
from memory.facts.graph import Graph
from providers.thinking import ThinkingSplitter
from providers.types import Reasoning, Rethought
from retrieval.tokens import fold
from runtime.errors import Refusal
from runtime.rest import parse_json

pytestmark = pytest.mark.once

ROUNDS = 150
AWKWARD = [*" \n\t\r\0.,:。，0²٣İß李😀\u0301\u200b\u2028\ufdfa", "9" * 30, "\n\n"]


def jumbles(*modules, rounds=ROUNDS):
    """Of the modules' own short strings, and of what their patterns match."""
    pieces = set()
    for module in modules:
        nodes = ast.walk(ast.parse(inspect.getsource(module)))
        pieces |= {each.value for each in nodes if isinstance(each, ast.Constant) and isinstance(each.value, str)}
        for value in vars(module).values():
            if isinstance(value, re.Pattern) and isinstance(value.pattern, str):
                pieces.update(inputs.matches_of(value))
    known = sorted(each for each in pieces if len(each) < 40 and not re.search("[\ud800-\udfff]", each))
    chance = random.Random(0)
    for _round in range(rounds):
        yield "".join(
            chance.choice(known if known and chance.random() < 0.7 else AWKWARD) for _ in range(chance.randrange(12))
        )


def test_no_public_function_of_one_text_does_worse_than_refuse_it():
    tried = 0
    for module in finding.product_modules():
        for function in (each for each in finding.text_functions(module) if not each.__name__.startswith("_")):
            tried += 1
            for text in jumbles(module):
                with suppress(Refusal, ValidationError):
                    if inspect.isgenerator(result := function(text)):
                        list(result)
    assert tried > 30


def test_any_number_format_shows_any_value():
    values = [0, -1.5, 1e300, 1e-300, 0.999999, 45000, date(1899, 1, 1), datetime(9999, 12, 31, 23), timedelta(-3)]
    for code in jumbles(number_formats, date_formats, rounds=5 * ROUNDS):
        assert all(isinstance(number_formats.shown(value, code), str) for value in values)


def test_whatever_a_model_answers_a_fact_quotes_its_message():
    chance, message = random.Random(0), Message(pk=1, role="user", content="I live in Porto. 我对花生过敏 (a+b)*")
    leaves = [
        None,
        True,
        1,
        -1,
        1e99,
        "",
        "1",
        "²",
        "Porto",
        "user",
        "I live in Porto",
        "(a+b)*",
        "2020-02-30",
        "\ud800",
    ]
    names = [
        "text",
        "quote",
        "message",
        "kind",
        "entities",
        "relations",
        "name",
        "aliases",
        "since",
        "same_as",
        "replaces",
    ]

    def value(depth):
        if depth == 0 or (kind := chance.random()) < 0.4:
            return chance.choice(leaves)
        if kind < 0.8:
            return [value(depth - 1) for _ in range(chance.randrange(4))]
        return {name: value(depth - 1) for name in chance.sample(names, 4)}

    quotes = []
    for _round in range(5 * ROUNDS):
        fact = {"text": "Lives in Porto", "quote": "i live in porto"} | {
            name: value(3) for name in chance.sample(names, 4)
        }
        with suppress(answers.Unreadable):
            answer = json.dumps({"facts": [fact]})[: chance.choice([None, None, -2, 30])]
            quotes += [claim.quote for claim in answers.claims_in(answer, [message], [1], Graph([]))]
    assert quotes and all(quote in message.content for quote in quotes)


def test_reasoning_is_told_from_the_answer_wherever_the_chunks_are_cut():
    def split(chunks):
        splitter, reasoning, answer = ThinkingSplitter(), "", ""
        for event in [*(event for chunk in chunks for event in splitter.feed(chunk)), *splitter.flush()]:
            if isinstance(event, Rethought):
                reasoning, answer = reasoning + answer, ""
            elif isinstance(event, Reasoning):
                reasoning += event.text
            else:
                answer += event.text
        return reasoning, answer

    for text in jumbles(inspect.getmodule(ThinkingSplitter), rounds=5 * ROUNDS):
        assert split([text]) == split(text), text


def test_json_is_read_as_the_standard_library_reads_it_or_refused():
    chance, pieces, read = random.Random(0), [*'[]{}:,"-.e10', '"metadata"', '"a"', "9" * 19, "\\ud800", "null"], 0
    for _round in range(20 * ROUNDS):
        text = '{"metadata":%s}' % "".join(chance.choices(pieces, k=chance.randrange(1, 5)))  # noqa: UP031
        with suppress(Refusal):
            assert repr(parse_json(text)) == repr(json.loads(text))
            read += 1
    assert read > 100


def test_a_long_text_is_folded_as_it_would_be_in_one_piece():
    chance = random.Random(0)
    words = ["e\u0301", "a\u0316\u0301", "\u1100\u1161\u11a8", "ｶﾞ", "Ａ", "ﬁ", "李", " ", "\u0b47\u0b3e"]
    for _round in range(ROUNDS):
        text = "".join(chance.choices(words, k=400))
        assert fold(text) == unicodedata.normalize("NFKC", text).casefold()
