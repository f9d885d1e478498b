"""Parallel numpy arrays that grow at the end."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_MOST_SPARE_ROWS = 50_000


class Columns:
    def __init__(self, dtypes: Mapping[str, Any]) -> None:
        self._arrays = {name: np.zeros(0, dtype) for name, dtype in dtypes.items()}
        self._size = self._room = self.nbytes = 0

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> np.ndarray:
        """A writable view, good until the next `grow`."""
        return self._arrays[name][: self._size]

    def grow(self, size: int) -> None:
        """Adds zeroed rows until there are `size`."""
        if size > self._room:
            self._room = size + min(size // 4, _MOST_SPARE_ROWS) + 16
            for name, array in self._arrays.items():
                self._arrays[name] = np.zeros((self._room, *array.shape[1:]), array.dtype)
                self._arrays[name][: self._size] = array[: self._size]
            self.nbytes = sum(array.nbytes for array in self._arrays.values())
        self._size = size

    def append(self, count: int, **values: Any) -> None:
        start = self._size
        self.grow(start + count)
        for name, value in values.items():
            self._arrays[name][start : self._size] = value
