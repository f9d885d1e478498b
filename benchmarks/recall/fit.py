"""Fits the ranker's weights on all the given sets together, and says how well such weights do on what they never saw.

It runs the product's own features without a server. Embedding takes a few minutes, unless --cache has the vectors.
"""

import argparse
import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.recall.data import FORMAT, Query, general_questions, load_sets
from benchmarks.recall.offline import Memory, Vectors
from memory.ranking.ranker import WEIGHTS_FILE
from providers.tokens import estimate_tokens

FOLDS = 5
REGULARISATION = 1e-3
# A large set counts for more than a small one, but not in proportion.
SET_BALANCE = 0.7
# The sets have no graph, and put evidence anywhere in time, which real users do not. So these are not fitted.
# Nor are `keywords` and `meaning`: the fit would lean on ranks alone, which say little in a history of ten messages.
FIXED = {"graph": 2.0, "recency": 0.15, "importance": 0.3, "keywords": 0.5, "meaning": 2.0}
# Too few questions ask what the model said, or about a name in code, for a fit to mean anything.
FIXED |= {"reply_when_asked_for": 2.0, "exact_name": 4.0}
# The fit gives the chance that a message is evidence. A budget is best spent by chance per token, which this adds to
# `length`, a third of the logarithm of the tokens.
THRIFT = -4.0


Weights = dict[str, float]


@dataclass
class Example:
    set_name: str
    fold: int
    query: Query
    positions: np.ndarray
    features: dict[str, np.ndarray]


def fit(examples: list[Example]) -> dict[str, float]:
    """Newton's method on the softmax loss of each question's evidence among its candidates."""
    names = [name for name in examples[0].features if name not in FIXED]
    sets = [example.set_name for example in examples]
    shares = np.array([sets.count(name) ** -SET_BALANCE for name in sets])
    tables = [np.array([example.features[name] for name in names], float).T for example in examples]
    targets = [np.isin(each.positions, list(each.query.evidence)) / len(each.query.evidence) for each in examples]
    given = [np.sum([weight * each.features[name] for name, weight in FIXED.items()], axis=0) for each in examples]
    weights = np.zeros(len(names))
    for step in (0.25, 0.25, 0.5, 0.5, 1, 1, 1, 1):
        slope, curvature = 2 * REGULARISATION * weights, 2 * REGULARISATION * np.eye(len(names))
        for table, target, fixed, share in zip(tables, targets, given, shares / shares.sum(), strict=True):
            scores = fixed + table @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            centred = table - chances @ table
            slope -= share * target @ centred
            curvature += share * target.sum() * (centred.T * chances) @ centred
        weights -= step * np.linalg.solve(curvature, slope)
    fitted = dict(zip(names, weights.tolist(), strict=True)) | FIXED
    fitted["length"] += THRIFT
    return {name: round(fitted[name], 2) for name in examples[0].features}


def scores(memory: Memory, example: Example, weights: Weights, opens_chat: bool) -> tuple[float, float, float]:
    """The share of the evidence that is ranked within the budget and that is in the prompt, and the notes' tokens."""
    by_weights = np.sum([weights[name] * values for name, values in example.features.items()], axis=0)
    notes = memory.notes(example.query.text, weights, opens_chat)
    return (
        100 * memory.user.score(example.query, example.positions[np.argsort(-by_weights)]),
        100 * example.query.share_in(note.message.id for note in notes if note.message),
        sum(estimate_tokens(f"{note.text}\n") for note in notes),
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall.fit", description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help=FORMAT)
    parser.add_argument("--without", nargs="+", default=[], metavar="SET", help="score these, but do not fit on them")
    parser.add_argument("--cache", type=Path, help="a file that keeps the vectors between runs")
    parser.add_argument("--write", action="store_true", help="replace memory/ranking/weights.json")
    options = parser.parse_args()
    vectors, columns = Vectors(options.cache), dict[str, list[Memory]]()
    asked: list[tuple[str, Memory, Example]] = []
    for name, users in load_sets(options.data).items():
        has_names = any(line.name for user in users for line in user.lines)
        for column in [name, f"{name}, no names"][: 1 + has_names]:
            columns[column] = [Memory(user, vectors, names=column == name) for user in users]
            for number, memory in enumerate(columns[column]):
                for query in memory.user.queries:
                    asked.append((column, memory, Example(name, number % FOLDS, query, *memory.candidates(query.text))))
    fitted_on = [example for *_, example in asked if example.set_name not in options.without]
    weights = fit(fitted_on)
    print(json.dumps(weights), "\nRanked, in the prompt, and tokens of notes:")
    _row("", list(columns))

    def fit_without(group: Callable[[Example], Hashable]) -> Callable[[Example], Weights]:
        groups = {group(example) for *_, example in asked}
        fitted = {left: fit([each for each in fitted_on if group(each) != left] or fitted_on) for left in groups}
        return lambda example: fitted[group(example)]

    def score(label: str, weights_for: Callable[[Example], Weights], opens_chat: bool = True) -> None:
        scored = [(column, scores(memory, each, weights_for(each), opens_chat)) for column, memory, each in asked]
        means = (np.mean([each for column, each in scored if column == wanted], axis=0) for wanted in columns)
        _row(label, ["{:.1f}  {:.1f}  {:4.0f}".format(*each) for each in means])

    def given_notes(label: str, questions: Callable[[Memory], list[str]]) -> None:
        given = (
            [bool(each.notes(text, weights)) for each in own for text in questions(each)] for own in columns.values()
        )
        _row(label, [f"{100 * mean(each):.1f}%" if each else "" for each in given])

    score("on other users", on_other_users := fit_without(lambda example: example.fold))
    score("  in a running chat", on_other_users, opens_chat=False)
    given_notes("unrelated, given notes", lambda memory: memory.user.unrelated)
    given_notes("general, given notes", lambda memory: general_questions())
    score("on other sets", fit_without(lambda example: example.set_name))
    score("fitted on all", lambda example: weights)
    vectors.save()
    if options.write:
        WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n")


def _row(label: str, cells: list[str]) -> None:
    print(label.ljust(24) + "".join(cell.rjust(20) for cell in cells), flush=True)


if __name__ == "__main__":
    main()
