"""Puts keyword scores and similarities on one scale."""

import numpy as np

# A similarity counts by how far it stands above that of the passage at this rank. That makes embedders with different
# ranges alike, and needs only the nearest passages, which is all that Milvus gives.
BACKGROUND_RANK = 200
_SAMPLE_STEP = 16


def top(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest positive scores, best first, and of equal ones the earliest."""
    sample = scores[::_SAMPLE_STEP]
    # At least `count` scores reach the sample's `count`-th highest, and few more do.
    floor = np.partition(np.fmax(sample, 0), -count)[-count] if len(sample) > count > 0 else 0
    positions = (scores >= floor if floor > 0 else scores > 0).nonzero()[0]
    if len(positions) > count > 0:
        kept = scores[positions]
        positions = positions[kept >= np.partition(kept, -count)[-count]]
    return positions[np.argsort(-scores[positions], kind="stable")[:count]]


def relative(scores: np.ndarray) -> np.ndarray:
    """Scores as shares of the best."""
    return scores / (scores.max(initial=0) or 1)


def above_background(similarities: np.ndarray) -> np.ndarray:
    """From 0, for an unknown or ordinary similarity, to 1 for the best."""
    known = similarities[~np.isnan(similarities)]
    if not len(known):
        return np.zeros_like(similarities)
    rank = max(len(known) - BACKGROUND_RANK, 0)
    background = min(np.partition(known, rank)[rank], known.max() - 0.1)
    return relative(np.fmax(similarities - background, 0))


def fuse(keyword_scores: np.ndarray, similarities: np.ndarray, meaning: float) -> np.ndarray:
    """From 0 to 1; `meaning` is the similarities' share."""
    return (1 - meaning) * relative(keyword_scores) + meaning * above_background(similarities)
