"""A mapping between integers in two sorted arrays. A dict takes ten times the memory, and one key at a time."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


class Lookup(Mapping[int, int]):
    def __init__(self, key_type: DTypeLike) -> None:
        self._keys, self._values = np.zeros(0, key_type), np.zeros(0, np.int32)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[int]:
        return iter(self._keys.tolist())

    def __getitem__(self, key: int) -> int:
        if (value := self.find([key])[0]) < 0:
            raise KeyError(key)
        return int(value)

    @property
    def nbytes(self) -> int:
        return self._keys.nbytes + self._values.nbytes

    def find(self, keys: ArrayLike, missing: int = -1) -> np.ndarray:
        """The value of each key."""
        keys = np.asarray(keys, self._keys.dtype)
        if not len(self):
            return np.full(len(keys), missing, np.int32)
        positions = self._keys.searchsorted(keys)
        is_known = self._keys.take(positions, mode="clip") == keys
        return np.where(is_known, self._values.take(positions, mode="clip"), missing)

    def add(self, keys: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Adds to the values of distinct keys, which start at 0. Returns which of them are new."""
        positions = self._keys.searchsorted(keys)
        is_new = self._keys.take(positions, mode="clip") != keys if len(self) else np.ones(len(keys), bool)
        self._values[positions[~is_new]] += amounts[~is_new].astype(np.int32)
        if len(new := is_new.nonzero()[0]):
            new = new[keys[new].argsort(kind="stable")]
            self._keys = _inserted(self._keys, positions[new], keys[new])
            self._values = _inserted(self._values, positions[new], amounts[new])
        return is_new

    def remove(self, keys: np.ndarray) -> None:
        """They must be there."""
        positions = self._keys.searchsorted(keys)
        self._keys, self._values = np.delete(self._keys, positions), np.delete(self._values, positions)


def _inserted(array: np.ndarray, positions: np.ndarray, values: np.ndarray) -> np.ndarray:
    if positions[0] == len(array):  # As new ids do, and that is several times faster.
        return np.concatenate([array, values.astype(array.dtype)])
    return np.insert(array, positions, values)
