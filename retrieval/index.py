"""One partition's passages in one process's memory."""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, ClassVar, NamedTuple

import numpy as np

from retrieval.columns import Columns
from retrieval.keywords import KeywordIndex, Matches
from retrieval.vectors.matrix import Matrix
from runtime.database import batches

BATCH = 5000
_BYTES_PER_ITEM = 120


class Item(NamedTuple):
    """A thing to find, in one or more passages. `traits` are the numbers that its index's `TRAITS` names, in order."""

    id: int
    passages: Sequence[str]
    traits: tuple[Any, ...] = ()

    @property
    def checksum(self) -> int:
        return _checksum(self.passages)


class Index:
    """Scores come as arrays with one entry for each passage (`rows`); `per_item` turns them into one for each item.

    A subclass says in `catch_up` how to learn what has changed. No text is kept, so whatever is found is read from SQL,
    which also checks that it still exists.
    """

    TRAITS: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, partition: str) -> None:
        self.partition = partition
        self.keywords = KeywordIndex()
        self.matrix = Matrix()
        self.rows = Columns({"slot": np.intp})
        own = {"id": np.int64, "checksum": np.uint32, "first_row": np.intp, "row_count": np.int32, "alive": bool}
        self.items = Columns({**own, **self.TRAITS})
        self.slots: dict[int, int] = {}
        self.live_rows = 0

    def catch_up(self) -> None:
        """Calls `put` and `remove` (or `keep_only`) for what SQL has gained and lost since the last call."""
        raise NotImplementedError

    @property
    def nbytes(self) -> int:
        parts = (self.keywords, self.matrix, self.rows, self.items)
        return sum(part.nbytes for part in parts) + _BYTES_PER_ITEM * len(self.slots)

    @property
    def mostly_removed(self) -> bool:
        return len(self.items) > 2 * len(self.slots) + 1000

    def put(self, items: Iterable[Item]) -> None:
        """Adds or replaces items. One whose text is the same keeps its vectors and only takes the new traits."""
        for batch in batches(items, BATCH):
            ids, passages, traits = zip(*batch, strict=True)
            self.put_columns(ids, passages, dict(zip(self.TRAITS, zip(*traits, strict=True), strict=True)))

    def put_columns(self, ids: Sequence[int], passages: Sequence[Sequence[str]], traits: Mapping[str, Any]) -> None:
        """As `put`, for one batch, with a sequence of values for each trait."""
        checksums = list(map(_checksum, passages))
        latest = dict(zip(ids, range(len(ids)), strict=True))
        known = self.slots.keys() & latest.keys()
        self.remove([id_ for id_ in known if not self.rows_of(id_, checksums[latest[id_]])])
        kept = [number for number in latest.values() if passages[number]]
        if new := [number for number in kept if ids[number] not in self.slots]:
            self._append(*([column[number] for number in new] for column in (ids, passages, checksums)))
        slots, numbers = np.array([self.slots[ids[number]] for number in kept], np.intp), np.array(kept, np.intp)
        for name, values in traits.items():
            self.items[name][slots] = np.asarray(values)[numbers]

    def remove(self, ids: Iterable[int]) -> None:
        if slots := [self.slots.pop(id_) for id_ in ids if id_ in self.slots]:
            self.items["alive"][slots] = False
            self.items["checksum"][slots] = 0
            rows = np.flatnonzero(np.isin(self.rows["slot"], slots))
            self.live_rows -= len(rows)
            self.keywords.remove(rows)
            self.matrix.erase(rows)

    def keep_only(self, ids: Collection[int]) -> None:
        self.remove(self.slots.keys() - ids)

    def rows_of(self, id_: int, checksum: int) -> range:
        """An item's rows, or none if it is gone or its text is no longer the one with this checksum."""
        slot = self.slots.get(id_)
        if slot is None or self.items["checksum"][slot] != checksum:
            return range(0)
        first = int(self.items["first_row"][slot])
        return range(first, first + int(self.items["row_count"][slot]))

    def first_rows(self, ids: Sequence[int], checksums: Sequence[int], counts: np.ndarray) -> np.ndarray:
        """The first row of each of these items, or -1 unless it has this checksum and this many rows."""
        slots = np.array([self.slots.get(id_, -1) for id_ in ids], np.intp)
        fits = (slots >= 0) & (self.items["checksum"][slots] == checksums) & (self.items["row_count"][slots] == counts)
        return np.where(fits, self.items["first_row"][slots], -1)

    def per_item(self, scores: np.ndarray) -> np.ndarray:
        """Each item's best passage score, in the order of `items`."""
        if len(scores) == len(self.items):
            return scores.copy()
        best = scores.take(self.items["first_row"])
        np.maximum.at(best, self.rows["slot"], scores)
        return best

    def terms_held(self, matches: Matches) -> np.ndarray:
        """For each item, one bit for each of the matched terms that it has."""
        held = matches.held()
        return held if len(held) == len(self.items) else np.bitwise_or.reduceat(held, self.items["first_row"])

    def _append(self, ids: list[Any], passages: list[Any], checksums: list[Any]) -> None:
        slots = range(len(self.items), len(self.items) + len(ids))
        counts = np.array(list(map(len, passages)))
        first_rows = len(self.rows) + counts.cumsum() - counts
        self.items.append(len(ids), id=ids, checksum=checksums, first_row=first_rows, row_count=counts, alive=True)
        texts = list(chain.from_iterable(passages))
        self.rows.append(len(texts), slot=np.arange(slots.start, slots.stop).repeat(counts))
        self.live_rows += len(texts)
        self.keywords.add(texts)
        self.slots.update(zip(ids, slots, strict=True))


def _checksum(passages: Sequence[str]) -> int:
    return zlib.crc32("\0".join(passages).encode("utf-8", "replace"))
