"""Sorted columns, made a pandas frame again."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ._columns import Origin
from ._memory import Dataset


def _on_host(values: Any) -> np.ndarray[Any, Any]:
    if not isinstance(values, np.ndarray):
        values = values.cpu() if hasattr(values, "cpu") else values.get()
    return np.asarray(values)


def with_columns_left_behind(
    datasets: dict[str, Dataset], behind: dict[str, Any]
) -> dict[str, Dataset]:
    """Puts pandas' own arrays in place of their sorted row numbers."""
    whole = {}
    for name, dataset in datasets.items():
        whole[name] = dataset
        if name not in behind:
            continue
        values = behind[name].take(_on_host(dataset.values))
        whole[name] = Dataset(values, {"is_pandas": True})
        if (missing := np.asarray(behind[name].isna())).any():
            whole[name].type["mask"] = name.rpartition("/")[2] + "_missing"
            whole[name + "_missing"] = Dataset(missing[_on_host(dataset.values)], {"dtype": "b1"})
    return whole


def _fields(name: str, dataset: Dataset, is_alone: bool) -> Iterator[tuple[str, Dataset]]:
    """A column, or each field of its records."""
    if "fields" not in dataset.type:
        yield name, dataset
    for field in dataset.type.get("fields", ()):
        inner = field["name"] if is_alone else f"{name}/{field['name']}"
        yield from _fields(inner, Dataset(dataset.values[field["name"]], field), False)


def _decoded(values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    texts = values.tolist()
    decoded = np.empty(len(texts), object)
    try:
        decoded[:] = list(map(bytes.decode, texts))
    except UnicodeDecodeError:
        decoded[:] = texts
    return decoded


def _restored(values: Any, meaning: dict[str, Any], missing: Any, origin: Origin | None) -> Any:
    dtype = origin.dtype if origin else None
    if "is_pandas" in meaning:
        return pd.Series(values, dtype=dtype, copy=False)
    if origin and origin.is_codes:
        return pd.Categorical.from_codes(values, dtype=dtype)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.arrays.PeriodArray(values, dtype=dtype)
    if meaning.get("time"):
        values = values.view(meaning["time"])
        if dtype == "object":  # they were datetime.date
            values = values.astype(object)
    elif meaning.get("missing"):
        filled = np.isin(values, np.array(meaning["missing"], values.dtype))
        missing = filled if missing is None else missing | filled
    if "packing" in meaning:
        values = values * meaning["packing"][0] + meaning["packing"][1]
    if values.dtype.kind == "S":
        values = values.astype(object) if origin and origin.is_bytes else _decoded(values)
    column = pd.Series(values, dtype=object if dtype == "object" else None, copy=False)
    if missing is not None and missing.any():
        if values.dtype.kind in "iub":
            column = column.convert_dtypes()
        column = column.where(~missing, None if values.dtype == object else np.nan)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return column.dt.tz_localize("UTC").dt.tz_convert(dtype.tz)
    is_ours = dtype is None or (isinstance(dtype, np.dtype) and dtype.kind != "O")
    return column if is_ours else column.astype(dtype)


def make_frame(datasets: dict[str, Dataset], origins: dict[str, Origin]) -> pd.DataFrame:
    plain: dict[str, Dataset] = {}
    for name, dataset in datasets.items():
        is_pandas = "is_pandas" in dataset.type
        on_host = dataset if is_pandas else Dataset(_on_host(dataset.values), dataset.type)
        plain.update(_fields(name, on_host, len(datasets) == 1 or name == "data"))
    masks = {
        name: name[: name.rfind("/") + 1] + dataset.type["mask"]
        for name, dataset in plain.items()
        if dataset.type.get("mask")
    }
    names = [name for name in origins if name in plain]
    names += [name for name in plain if name not in origins]
    columns = {}
    for name in names:
        if name in masks.values():
            continue
        values, meaning, origin = plain[name].values, plain[name].type, origins.get(name)
        missing = plain[masks[name]].values.astype(bool) if masks.get(name) in plain else None
        if values.ndim == 1 and not meaning.get("labels"):
            columns[origin.label if origin else name] = _restored(values, meaning, missing, origin)
            continue
        width = int(np.prod(values.shape[1:]))
        labels = meaning.get("labels") or [f"{name}[{i}]" for i in range(width)]
        for i, label in enumerate(labels):
            flags = None if missing is None else missing.reshape(-1, width)[:, i]
            columns[label] = _restored(values.reshape(-1, width)[:, i], meaning, flags, None)
    frame = pd.DataFrame(columns, copy=False)
    index = [one.label for one in origins.values() if one.is_index and one.label in columns]
    return frame.set_index(index) if index else frame
