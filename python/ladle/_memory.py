"""The memory that a call asks for as it runs. The caller's array library gives it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._gpu import Library


@dataclass(frozen=True)
class Dataset:
    values: Any
    type: dict[str, Any]  # as arrays.cpp describes it, with what the values stand for


def dtype_of(described: dict[str, Any], times: bool = False) -> np.dtype[Any]:
    plain: np.dtype[Any] = np.dtype(times and described.get("time") or described["dtype"])
    if "fields" not in described:
        return plain
    fields = described["fields"]
    return np.dtype(
        {
            "names": [field["name"] for field in fields],
            "formats": [(dtype_of(field, times), tuple(field["shape"])) for field in fields],
            "offsets": [field["offset"] for field in fields],
            "itemsize": plain.itemsize,
        }
    )


def masks_of(datasets: dict[str, Dataset]) -> dict[str, str]:
    """The names of the masks that are there, by those of their columns."""
    masks = {
        name: name[: name.rfind("/") + 1] + dataset.type["mask"]
        for name, dataset in datasets.items()
        if dataset.type.get("mask")
    }
    return {name: mask for name, mask in masks.items() if mask in datasets}


def on_host(values: Any) -> np.ndarray[Any, Any]:
    if not isinstance(values, np.ndarray):
        values = values.cpu() if hasattr(values, "cpu") else values.get()
    return np.asarray(values)


def as_shown(datasets: dict[str, Dataset]) -> dict[str, Any]:
    """Arrays that say themselves what their values stand for: dates, masked, or unpacked."""
    masks, shown = masks_of(datasets), {}
    for name, dataset in datasets.items():
        values, meaning = dataset.values, dataset.type
        if name in masks.values():
            continue
        shown[name] = values
        has_meaning = any(
            meaning.get(key) for key in ("time", "mask", "missing", "valid", "packing")
        )
        if "is_pandas" in meaning or not (has_meaning or "fields" in meaning):
            continue
        values = on_host(values)
        missing = on_host(datasets[masks[name]].values).astype(bool) if name in masks else False
        if meaning.get("time") or "fields" in meaning:
            values = values.view(dtype_of(meaning, times=True))
        elif meaning.get("missing"):
            is_text = values.dtype.kind == "S"
            fills = [one.encode() if isinstance(one, str) else one for one in meaning["missing"]]
            missing = missing | np.isin(values, np.array(fills, None if is_text else values.dtype))
        low, high = meaning.get("valid", (None, None))
        missing = (
            missing | (low is not None and values < low) | (high is not None and values > high)
        )
        if "packing" in meaning:
            values = values * meaning["packing"][0] + meaning["packing"][1]
        shown[name] = np.ma.array(values, mask=missing) if np.any(missing) else values
    return shown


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
