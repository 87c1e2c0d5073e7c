"""Sorted columns, made a pandas frame again."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ._memory import Dataset, as_shown, masks_of, on_host
from ._origins import Origin, Origins, zone_of


def with_columns_left_behind(
    datasets: dict[str, Dataset], behind: dict[str, Any]
) -> dict[str, Dataset]:
    """Puts pandas' own arrays in place of their sorted row numbers."""
    whole = {}
    for name, dataset in datasets.items():
        whole[name] = dataset
        if name not in behind:
            continue
        values = behind[name].take(on_host(dataset.values))
        whole[name] = Dataset(values, {"is_pandas": True})
        if (missing := np.asarray(behind[name].isna())).any():
            whole[name].type["mask"] = name.rpartition("/")[2] + "_missing"
            whole[name + "_missing"] = Dataset(missing[on_host(dataset.values)], {"dtype": "b1"})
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


def _restored(values: Any, origin: Origin | None) -> Any:
    """A column of a frame, from one axis of what `as_shown` gives."""
    dtype = origin.dtype if origin else None
    if not isinstance(values, np.ndarray):  # it was left behind
        return pd.Series(values, dtype=dtype, copy=False)
    missing, values = np.ma.getmask(values), np.asarray(values)
    if origin and origin.blank_is_missing:
        missing = missing | (values == b"")
    if values.dtype.kind in "mM":  # pandas takes [5s] for [s]
        values = values.astype(
            f"{values.dtype.char}8[{np.datetime_data(values.dtype)[0]}]", copy=False
        )
    if origin and origin.is_codes:
        return pd.Series(pd.Categorical.from_codes(np.where(missing, -1, values), dtype=dtype))
    if origin and isinstance(dtype, pd.CategoricalDtype):
        plain = _restored(values, replace(origin, dtype=dtype.categories.dtype))
        codes = np.where(missing, -1, dtype.categories.get_indexer(plain))
        return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
    if isinstance(dtype, pd.PeriodDtype):
        ordinals = np.where(missing, np.iinfo(np.int64).min, values)
        return pd.Series(pd.arrays.PeriodArray(ordinals, dtype=dtype))
    is_dates = str(dtype).startswith(("date32", "date64"))
    if values.dtype.kind in "mM" and (
        dtype == "object" or is_dates
    ):  # NumPy would make integers of nanoseconds
        is_fine = np.datetime_data(values.dtype)[0] == "ns"
        values = pd.Series(values).to_numpy(object) if is_fine else values.astype(object)
    if values.dtype.kind == "S" and origin and origin.ends_in_nul:
        whole = np.ascontiguousarray(values, f"S{origin.length}")
        values = whole.view(f"V{origin.length}").astype(object)
    elif values.dtype.kind == "S":
        values = values.astype(object) if origin and origin.is_bytes else _decoded(values)
    column = pd.Series(values, dtype=object if dtype == "object" or is_dates else None, copy=False)
    if np.any(missing):
        if column.dtype.kind in "iub":
            column = column.convert_dtypes()
        column = column.where(~missing, None if column.dtype == object else np.nan)
    if zone := zone_of(dtype) or (origin and origin.zone):
        column = column.dt.tz_localize("UTC").dt.tz_convert(zone)
    is_ours = dtype is None or (isinstance(dtype, np.dtype) and dtype.kind != "O")
    return column if is_ours else column.astype(dtype)


def _on_host(dataset: Dataset) -> Dataset:
    return (
        dataset if "is_pandas" in dataset.type else Dataset(on_host(dataset.values), dataset.type)
    )


def make_column(name: str, datasets: dict[str, Dataset], origin: Origin) -> Any:
    """One of the datasets, as pandas had it."""
    own = {key: _on_host(datasets[key]) for key in (name, masks_of(datasets).get(name, name))}
    values = as_shown(own)[name]
    return _restored(values, origin) if values.ndim == 1 else values


def make_frame(datasets: dict[str, Dataset], origins: Origins) -> pd.DataFrame:
    plain: dict[str, Dataset] = {}
    for name, dataset in datasets.items():
        plain.update(_fields(name, _on_host(dataset), len(datasets) == 1 or name == "data"))
    shown = as_shown(plain)
    columns = {}
    for name in dict.fromkeys(name for name in (*origins, *shown) if name in shown):
        values, labels, origin = shown[name], plain[name].type.get("labels"), origins.get(name)
        if zone := plain[name].type.get("zone"):
            origin = replace(origin or Origin(name), zone=zone)
        if values.ndim == 1 and not labels:
            columns[origin.label if origin else name] = _restored(values, origin)
            continue
        width = int(np.prod(values.shape[1:]))
        for i, label in enumerate(labels or [f"{name}[{i}]" for i in range(width)]):
            columns[label] = _restored(values.reshape(len(values), width)[:, i], origin)
    frame = pd.DataFrame(columns, copy=False)
    index = [one.label for one in origins.values() if one.is_index and one.label in columns]
    return frame.set_index(index) if index else frame
