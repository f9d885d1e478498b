"""One partition's passages in one process's memory."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from retrieval.columns import Columns
from retrieval.keywords import KeywordIndex, Matches
from retrieval.lookup import Lookup
from retrieval.postings import Postings
from retrieval.vectors.matrix import Matrix
from runtime.database import batches

BATCH = 5000

Arrays = dict[str, np.ndarray]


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
    PASSAGE_TRAITS: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, partition: str) -> None:
        self.partition = partition
        self.keywords = KeywordIndex()
        self.matrix = Matrix()
        self.rows = Columns({"slot": np.int32, **self.PASSAGE_TRAITS})
        own = {"id": np.int64, "checksum": np.uint32, "first_row": np.int32, "row_count": np.int32, "alive": bool}
        self.items = Columns({**own, **self.TRAITS})
        self.slots = Lookup(np.int64)
        self.live_rows = 0

    def catch_up(self) -> None:
        """Calls `put` and `remove` (or `keep_only`) for what SQL has gained and lost since the last call."""
        raise NotImplementedError

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.keywords, self.matrix, self.rows, self.items, self.slots))

    @property
    def mostly_removed(self) -> bool:
        return len(self.items) > 2 * len(self.slots) + 1000

    @classmethod
    def packed(cls, ids: Sequence[int], passages: Sequence[Sequence[str]], traits: Mapping[str, Any]) -> Arrays:
        """Distinct items as `extend` takes them. `traits` has a sequence of values for each, of both kinds."""
        return {
            "id": np.array(ids, np.int64),
            "checksum": np.array(list(map(_checksum, passages)), np.uint32),
            "row_count": np.array(list(map(len, passages)), np.int32),
            **{name: np.array(traits[name], kind) for name, kind in {**cls.TRAITS, **cls.PASSAGE_TRAITS}.items()},
            **Postings.of(list(chain.from_iterable(passages)))._asdict(),
        }

    def put(self, items: Iterable[Item]) -> None:
        for batch in batches(items, BATCH):
            ids, passages, traits = zip(*{item.id: item for item in batch}.values(), strict=True)
            self.extend(self.packed(ids, passages, dict(zip(self.TRAITS, zip(*traits, strict=True), strict=True))))

    def extend(self, packed: Arrays) -> None:
        """Adds or replaces items. One whose text is the same keeps its vectors and only takes the new traits."""
        ids, counts = packed["id"], packed["row_count"]
        is_same = self.first_rows(ids, packed["checksum"], counts) >= 0
        self.remove(ids[~is_same])
        slots = self.slots.find(ids[is_same])
        for name in self.TRAITS if len(slots) else ():
            self.items[name][slots] = packed[name][is_same]

        is_new = ~is_same & (counts > 0)
        is_new_row, counts = is_new.repeat(counts), counts[is_new]
        slots = np.arange(len(self.items), len(self.items) + len(counts))
        given = {name: packed[name][is_new] for name in ("id", "checksum", "row_count", *self.TRAITS)}
        self.items.append(len(slots), **given, first_row=len(self.rows) + counts.cumsum() - counts, alive=True)
        given = {name: packed[name][is_new_row] for name in self.PASSAGE_TRAITS}
        self.rows.append(row_count := int(counts.sum()), **given, slot=slots.repeat(counts))
        self.live_rows += row_count
        self.keywords.add(Postings._make(packed[name] for name in Postings._fields).only(is_new_row, renumber=True))
        self.slots.add(ids[is_new], slots)

    def remove(self, ids: ArrayLike) -> None:
        slots = self.slots.find(ids)
        if len(slots := np.unique(slots[slots >= 0])):
            rows = self.rows_in(slots)
            self.slots.remove(self.items["id"][slots])
            for name in ("alive", "checksum", *self.TRAITS):
                self.items[name][slots] = 0
            self.live_rows -= len(rows)
            self.keywords.remove(rows)
            self.matrix.erase(rows)

    def keep_only(self, ids: Iterable[int]) -> None:
        held = self.items["id"][self.items["alive"]]
        self.remove(held[~np.isin(held, np.fromiter(ids, np.int64))])

    def rows_in(self, slots: np.ndarray) -> np.ndarray:
        """The rows of each of these slots in turn."""
        return ranges(self.items["first_row"][slots], self.items["row_count"][slots])

    def rows_of(self, id_: int, checksum: int) -> range:
        """An item's rows, or none if it is gone or its text is no longer the one with this checksum."""
        slot = self.slots.get(id_)
        if slot is None or self.items["checksum"][slot] != checksum:
            return range(0)
        first = int(self.items["first_row"][slot])
        return range(first, first + int(self.items["row_count"][slot]))

    def first_rows(self, ids: np.ndarray, checksums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The first row of each of these items, or -1 unless it has this checksum and this many rows."""
        slots = self.slots.find(ids)
        if not self.slots:
            return slots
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


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The numbers of all these ranges in one array."""
    return (starts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())


def _checksum(passages: Sequence[str]) -> int:
    return zlib.crc32("\0".join(passages).encode("utf-8", "replace"))
