"""The memory that a call asks for as it runs. The caller's array library gives it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._gpu import Library


@dataclass(frozen=True)
class Dataset:
    values: Any
    type: dict[str, Any]  # as arrays.cpp describes it, with what the values stand for


def dtype_of(described: dict[str, Any]) -> np.dtype[Any]:
    plain: np.dtype[Any] = np.dtype(described["dtype"])
    if "fields" not in described:
        return plain
    fields = described["fields"]
    return np.dtype(
        {
            "names": [field["name"] for field in fields],
            "formats": [(dtype_of(field), tuple(field["shape"])) for field in fields],
            "offsets": [field["offset"] for field in fields],
            "itemsize": plain.itemsize,
        }
    )


class Memory:
    """Its methods are called from C, so they give None in place of raising."""

    def __init__(self, library: Library | None = None, zeroed: bool = True) -> None:
        self.datasets: dict[str, Dataset] = {}
        self.failure: Exception | None = None
        self._library = library
        self._zeroed = zeroed
        self._workspace: Any = None

    def allocate_result(self, request: dict[str, Any]) -> int | None:
        path = request["path"].lstrip("/")
        self.datasets.pop(path, None)
        try:
            dtype = dtype_of(request["type"])
            if request["on_gpu"] and self._library:
                values, address = self._library.make(request["shape"], dtype, self._zeroed)
            else:
                values = (np.zeros if self._zeroed else np.empty)(request["shape"], dtype)
                address = values.__array_interface__["data"][0]
        except Exception as error:
            self.failure = error
            return None
        self.datasets[path] = Dataset(values, request["type"])
        return address

    def allocate_workspace(self, size: int) -> int | None:
        try:
            assert self._library
            self._workspace, address = self._library.make([size], np.dtype("u1"), False)
        except Exception:  # the job is planned again, for less
            return None
        return address

    def free_workspace(self) -> None:
        self._workspace = None
