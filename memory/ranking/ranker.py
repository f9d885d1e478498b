"""Orders messages by a weighted sum of their features. `python -m benchmarks.recall.fit` fits the weights."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from memory.ranking.features import Evidence

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, float] = json.loads(WEIGHTS_FILE.read_text("utf-8"))
# Not fitted, since no public set has projects. Only a far better match from elsewhere outranks a project's own.
OWN_PROJECT = 4.0


class Ranking:
    """`order` lists the evidence's candidates, best first."""

    def __init__(self, evidence: Evidence, weights: Mapping[str, float] = WEIGHTS) -> None:
        self.evidence = evidence
        self._parts = {name: weights[name] * values for name, values in evidence.features().items()}
        if favoured := evidence.question.favoured:
            self._parts["own_project"] = OWN_PROJECT * np.isin(
                evidence.history.items["conversation"][evidence.slots], favoured
            )
        self.scores = np.sum(list(self._parts.values()), axis=0)
        self.order = np.lexsort((-evidence.slots, -self.scores))

    def reasons(self, candidate: int) -> dict[str, float]:
        """What each feature added to a score."""
        return {name: share for name, part in self._parts.items() if (share := round(float(part[candidate]), 3))}
