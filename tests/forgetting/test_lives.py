import ast
import os
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from conversations.models import Message
from memory.facts.distilling import live
from providers.local.embedder import LocalEmbedder
from tests.forgetting.lives import Life
from tests.forgetting.project_lives import LifeWithProjects

# benchmarks/forgetting/lives.py asks for many more.
FIRST, COUNT = map(int, os.environ.get("LIVES", "0 2").split())
ROOT = Path(__file__).parents[2]
# These show a message to its owner, store it, or decide what is withheld.
MAY_READ_IT_WHOLE = (
    *("conversations/models/", "conversations/actions/", "conversations/payloads.py", "conversations/admin/"),
    *("conversations/turn/finish.py", "conversations/turn/runner.py", "conversations/turn/ask.py", "forgetting/"),
    *("memory/facts/actions/forgetting.py", "memory/facts/actions/archive.py", "memory/withheld_search.py"),
    *("transfer/", "runtime/", "tests/", ".venv/"),
)


@pytest.fixture(autouse=True)
def _facts_at_once(unlimited, monkeypatch):
    monkeypatch.setattr(live, "QUIET_SECONDS", (0,))


@pytest.fixture(autouse=True)
def _each_sentence_embedded_once(monkeypatch):
    """Lives repeat their sentences, and embedding them again would take two fifths of the time."""
    embed = LocalEmbedder._embed
    one = cache(lambda embedder, ids: embed(embedder, [list(ids)])[0])
    monkeypatch.setattr(LocalEmbedder, "_embed", lambda self, batch: np.stack([one(self, tuple(ids)) for ids in batch]))


@pytest.mark.timeout(120 + 20 * COUNT)
@pytest.mark.parametrize("embedder", ["word_embedder", "real_embedder"])
def test_no_life_leaks_what_it_forgot_and_the_rest_still_arrives(site, provider, settings, request, embedder):
    request.getfixturevalue(embedder)
    outcome, leaks = Counter(), {}
    for seed in range(2 * FIRST + (embedder == "real_embedder"), 2 * (FIRST + COUNT), 2):
        life = Life(site, provider, settings, seed).live()
        outcome += life.outcome
        leaks |= {seed: life.leaks[0]} if life.leaks else {}
        life.user.close()
    print(f"\n{embedder}: {COUNT} lives, {len(leaks)} leaked; {outcome['arrived']} of {outcome['expected']} arrived")
    assert not leaks, "\n".join(map(str, leaks.items()))
    # Without the local embedder, all that may be a translation stays withheld.
    assert outcome["arrived"] >= (0.95 if embedder == "real_embedder" else 0.8) * outcome["expected"] > 0


@pytest.mark.timeout(120 + 60 * COUNT)
@pytest.mark.once
def test_in_no_life_does_anything_cross_the_boundary_of_a_project(site, provider, settings, real_embedder):
    seeds = range(FIRST, FIRST + max(1, COUNT // 2))  # Each is several times as long.
    lives = {seed: LifeWithProjects(site, provider, settings, seed).live() for seed in seeds}
    outcome = sum((life.outcome for life in lives.values()), Counter())
    print(f"\n{len(seeds)} lives with projects: {dict(outcome)}")
    assert {seed: life.leaks[0] for seed, life in lives.items() if life.leaks} == {}
    assert outcome["found at home"] == outcome["sought at home"] > 0


@pytest.mark.once
def test_code_that_feeds_a_model_reads_a_message_only_through_the_accessor(site, provider, settings, monkeypatch):
    readers = set()

    def read(message):
        caller = Path(sys._getframe(1).f_code.co_filename)
        # `Entry.of` and the scorer get it from a message that is being stored, and the first applies the accessor.
        if caller.is_relative_to(ROOT) and not sys._getframe(1).f_code.co_qualname.startswith("Entry.of"):
            readers.add(caller.relative_to(ROOT).as_posix())
        return stored.__get__(message)

    stored = Message.content
    with monkeypatch.context() as patch:
        patch.setattr(Message, "content", property(read, lambda message, text: vars(message).update(content=text)))
        Life(site, provider, settings, 4).live()
    assert "conversations/models/message.py" in readers
    assert {path for path in readers if not path.startswith(MAY_READ_IT_WHOLE)} <= {
        "conversations/context/importance.py"
    }


@pytest.mark.once
def test_a_query_for_a_model_that_selects_content_selects_what_is_withheld_too():
    # They look only at a message's length, or at cues in it, and give none of it to a model.
    harmless = {"memory/facts/distilling/backlog.py", "memory/facts/actions/reach.py"}
    packages = (
        "memory",
        "knowledge",
        "tools",
        "conversations/context",
        "conversations/upkeep",
        "conversations/turn",
        "gateway/mcp",
    )
    unguarded = []
    for path in (each for package in packages for each in (ROOT / package).rglob("*.py")):
        source, name = path.read_text(), path.relative_to(ROOT).as_posix()
        for node in ast.walk(ast.parse(source)) if name not in harmless and "migrations" not in name else ():
            is_query = isinstance(node, ast.Call) and getattr(node.func, "attr", "") in (
                "values",
                "values_list",
                "only",
            )
            is_sql = isinstance(node, ast.Constant) and "conversations_message" in str(node.value)
            if (is_query or is_sql) and "content" in (code := ast.unparse(node)) and "withheld" not in code:
                unguarded.append(f"{name}:{node.lineno}")
    assert unguarded == []
