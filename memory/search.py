"""Search by keyword over all of a scope's messages, remembered or not."""

from typing import NamedTuple

import numpy as np

from conversations.visibility import Visibility
from memory.hits import Hit
from memory.index import ScopeIndex, open_index
from retrieval.fusion import top
from retrieval.keywords import Matches
from retrieval.snippets import Snippet, snippet
from retrieval.tokens import STOP_WORDS, UNSPACED_RUN, WORD, fold, stem

# When no message has every word, those with this share of them, rare words counting for more, are next best.
ENOUGH_OF_THE_QUERY = 0.5
_SHORTEST_PREFIX = 2


class Result(NamedTuple):
    message: Hit
    snippet: Snippet
    score: float


class _Need(NamedTuple):
    """A message must have `least` of `terms`."""

    terms: list[str]
    least: int = 1


def search(visibility: Visibility, text: str, limit: int, offset: int = 0) -> tuple[list[Result], bool]:
    """A page of results, best first, and whether more follow."""
    with open_index(visibility.scope.pk) as index:
        needs = _needs(index, fold(text))
        terms = list(dict.fromkeys(term for need in needs for term in need.terms))
        if not terms or not index.slots:
            return [], False
        matches = index.keywords.match(terms)
        scores = index.per_item(matches.scores()) * (index.items["on_branch"] & index.seen(visibility))
        found = scores * _satisfying(index, matches, needs)
        if not found.any():
            found = scores * (index.per_item(matches.coverage()) >= ENOUGH_OF_THE_QUERY)
        # Of equal scores the newest comes first, which also gives the pages one order.
        best = top(found * (1 + 1e-12 * np.arange(len(found))), offset + limit + 1)
        slots = best[offset : offset + limit]
        hits = index.read(visibility, slots, for_recall=False)
    results = [
        Result(hit, snippet(hit.content, terms), float(scores[slot]))
        for hit, slot in zip(hits, slots, strict=True)
        if hit
    ]
    return results, len(best) > offset + limit


def _needs(index: ScopeIndex, text: str) -> list[_Need]:
    words, runs = WORD.findall(text), UNSPACED_RUN.findall(text)
    telling = [word for word in words if word not in STOP_WORDS]
    needs = [_Need([stem(word)]) for word in (telling if telling or runs else words)]
    if telling and text.rstrip().endswith(last := telling[-1]) and len(last) >= _SHORTEST_PREFIX:
        # The last word may be half typed.
        is_known = index.keywords.row_counts(needs[-1].terms)[0]
        needs[-1] = needs[-1] if is_known else _Need(_completions(index, last) or needs[-1].terms)
    for run in runs:
        characters = list(dict.fromkeys(run))
        pairs = list(dict.fromkeys(run[at : at + 2] for at in range(len(run) - 1)))
        # Pairs that straddle two words need not be there: 北京天气 finds 北京的天气.
        needs += [_Need(characters, len(characters)), _Need(pairs, (len(pairs) + 1) // 2)]
    return needs


def _completions(index: ScopeIndex, start: str) -> list[str]:
    """Typing may have gone past the stem: "runni" is on its way to "running", which is indexed as "run"."""
    endings = (stem(start + ending) for ending in ("g", "ng", "d", "n", "on", "ion", "tion", "y", "ty", "t", "nt"))
    stems = list(dict.fromkeys(endings))
    known = [term for term, count in zip(stems, index.keywords.row_counts(stems), strict=True) if count]
    return list(dict.fromkeys([*known, *index.keywords.completions(start)]))


def _satisfying(index: ScopeIndex, matches: Matches, needs: list[_Need]) -> np.ndarray:
    held = index.terms_held(matches)
    bits = {term: 1 << number for number, term in enumerate(matches.terms)}
    satisfying = np.ones(len(held), bool)
    for terms, least in needs:
        wanted = np.uint64(sum(bits.get(term, 0) for term in terms))
        # Of a very long query only the rarest terms were looked up.
        unsought = sum(term not in bits for term in terms)
        satisfying &= np.bitwise_count(held & wanted) >= max(least - unsought, 0)
    return satisfying
