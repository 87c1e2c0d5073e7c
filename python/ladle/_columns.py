"""Arrays and tables, from what users have to the columns that a job reads."""

import datetime
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ._errors import Error
from ._gpu import GpuArray, is_on_gpu, plain_tensor

_NOT_PLAIN = ("interval", "period", "mixed", "mixed-integer", "date", "time", "decimal")


@dataclass(frozen=True)
class Column:
    name: str
    values: np.ndarray[Any, Any] | GpuArray
    meaning: dict[str, Any] = field(default_factory=dict)  # keys that arrays.cpp reads

    def describe(self) -> dict[str, Any]:
        values = self.values
        descr = np.lib.format.dtype_to_descr(values.dtype)
        header = repr({"descr": descr, "fortran_order": False, "shape": values.shape})
        if isinstance(values, GpuArray):
            place = {"data": values.address, "gpu": values.gpu}
        else:
            place = {"data": values.__array_interface__["data"][0]}
        return (
            {"name": self.name, "header": header, "strides": values.strides} | place | self.meaning
        )


@dataclass(frozen=True)
class Origin:
    """What a column was, so that a frame can be made of it again."""

    label: Any
    dtype: Any = None  # in its frame
    is_index: bool = False
    is_codes: bool = False
    is_bytes: bool = False


def is_pandas(value: Any, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), name, ()))


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def as_array(value: Any, any_order: bool = False) -> np.ndarray[Any, Any] | GpuArray:
    """The same memory, unless it has gaps on a GPU."""
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    value = plain_tensor(value)
    if is_on_gpu(value):
        return GpuArray(value, any_order)
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


def as_matrix(value: Any) -> Column:
    """Numbers, with NaN for those that are missing."""
    if is_pandas(value, "DataFrame") or is_pandas(value, "Series"):
        plain = value.to_numpy()
        value = value.to_numpy(float, na_value=np.nan) if plain.dtype == object else plain
    if np.ma.is_masked(value):
        value = value.astype(np.result_type(value.dtype, float)).filled(np.nan)
    return Column("data", as_array(value, any_order=True))


def _encoded(name: str, texts: np.ndarray[Any, Any]) -> tuple[np.ndarray[Any, Any], bool]:
    """Objects as values of one size, and whether they were text."""
    kinds = set(map(type, texts.flat))
    if all(issubclass(kind, str) for kind in kinds):
        try:
            return texts.astype("S"), True
        except UnicodeEncodeError:
            return np.array([text.encode() for text in texts.flat]).reshape(texts.shape), True
    if all(issubclass(kind, bytes) for kind in kinds):
        return texts.astype("S"), False
    if kinds == {datetime.date}:
        return texts.astype("M8[D]"), False
    if not any(issubclass(kind, str | bytes) for kind in kinds):
        numbers = np.array(texts.tolist())
        exact = numbers.dtype.kind != "f" or all(issubclass(kind, float) for kind in kinds)
        if numbers.dtype != object and numbers.shape == texts.shape and exact:
            return numbers, False
    held = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise Error(f"the column {name} holds objects ({held}). Convert it to text, numbers or dates.")


def _columns_of(name: str, values: Any, missing: Any = None, **meaning: Any) -> list[Column]:
    """A column and, as from Parquet, a mask beside it if it has missing values but no NaN."""
    if isinstance(values, GpuArray):
        return [Column(name, values)]
    if values.dtype.kind == "T":
        values = values.astype(object)
    if values.dtype == object:
        if missing is None:
            missing = np.equal(values, None) | (values != values)
        present, is_text = _encoded(name, values[~missing] if missing.any() else values)
        values = present
        if missing.any():
            values = np.zeros(missing.shape, present.dtype)
            values[~missing] = present
        if is_text:
            meaning["is_text"] = True
    if missing is None or not missing.any():
        return [Column(name, values, meaning)]
    if values.dtype.kind in "fcmM":
        nothing = np.array("NaT" if values.dtype.kind in "mM" else np.nan, values.dtype)
        return [Column(name, np.where(missing, nothing, values), meaning)]
    return with_mask(Column(name, values, meaning), missing)


def with_mask(column: Column, missing: np.ndarray[Any, Any]) -> list[Column]:
    mask = column.name + "_missing"
    meaning = column.meaning | {"mask": mask.rpartition("/")[2]}
    return [replace(column, meaning=meaning), Column(mask, missing)]


class Table:
    """Named columns, or one bare array. Categories that a join has `matched` go by their values.

    Given the text of the `job`, pandas' text and objects that it does not name stay `behind`, and
    their row numbers are sorted in their place. To encode them would take longer than the sort.
    """

    def __init__(self, value: Any, matched: set[str], job: str | None = None) -> None:
        self.columns: list[Column] = []
        self.origins: dict[str, Origin] = {}
        self.behind: dict[str, Any] = {}
        self._matched = matched
        self.is_bare = not (isinstance(value, Mapping) or is_pandas(value, "DataFrame"))
        self._job = None if self.is_bare or len(value.keys()) < 2 else job  # else it is the key
        if self.is_bare:
            self._add("data", value)
            self.is_bare = [column.name for column in self.columns] == ["data"]
            return
        if is_pandas(value, "DataFrame"):
            for label in value.index.names:
                if label is not None and label not in value.columns:
                    self._add(label, value.index.get_level_values(label), is_index=True)
        for label, column in value.items():
            self._add(label, column)
        names = [column.name for column in self.columns]
        if not names:
            raise Error("the table has no columns.")
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise Error(f"the table has two columns named {twice}. Rename one.")
        first = self.columns[0]
        for column in self.columns:
            if column.values.shape[:1] != first.values.shape[:1]:
                shapes = f"{column.values.shape}, but {first.name} has {first.values.shape}"
                raise Error(f"columns need the same rows. {column.name} has the shape {shapes}.")

    def _add(self, label: Any, value: Any, is_index: bool = False) -> None:
        name = str(label)
        if any(part in ("", ".", "..") for part in name.split("/")) or name.startswith("ladle/"):
            raise Error(f"a column cannot be named {name!r}. Rename it.")
        self.origins[name] = Origin(label)
        if any(is_pandas(value, kind) for kind in ("Series", "Index", "Categorical")):
            self.origins[name] = Origin(label, value.dtype, is_index)
            self._add_series(name, sys.modules["pandas"].Series(value, copy=False))
        elif isinstance(value, np.ma.MaskedArray) and value.dtype.names is None:
            self.columns += _columns_of(name, np.asarray(value), np.ma.getmaskarray(value))
        elif isinstance(value, np.ma.MaskedArray):
            for part in value.dtype.names or ():
                self._add(part if self.is_bare else f"{name}/{part}", value[part])
        else:
            self.columns += _columns_of(name, as_array(value))

    def _add_series(self, name: str, series: Any) -> None:
        if self._job is not None and name not in self._job and series.dtype.kind in "OSU":
            self.behind[name] = series.array
            numbers = np.arange(len(series), dtype=np.int32 if len(series) < 2**31 else np.int64)
            self.columns.append(Column(name, numbers))
            return
        columns = self._from_pandas(name, series)
        if columns[0].values.dtype.kind == "S" and "is_text" not in columns[0].meaning:
            self.origins[name] = replace(self.origins[name], is_bytes=True)
        self.columns += columns

    def _from_pandas(self, name: str, series: Any) -> list[Column]:
        dtype = series.dtype
        if is_pandas(dtype, "CategoricalDtype"):
            return self._from_categories(name, series)
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return [Column(name, series.to_numpy())]
        if is_pandas(dtype, "DatetimeTZDtype"):
            return [Column(name, series.dt.tz_convert(None).to_numpy())]
        if is_pandas(dtype, "PeriodDtype"):
            return [Column(name, series.array.asi8, {"missing": np.iinfo(np.int64).min})]
        missing = series.isna().to_numpy()
        plain = getattr(dtype, "numpy_dtype", np.dtype(object))
        if plain.kind in "iufbmM":
            zero = np.zeros((), plain)[()]
            return _columns_of(name, series.to_numpy(plain, na_value=zero), missing)
        return _columns_of(name, series.to_numpy(object), missing)

    def _from_categories(self, name: str, series: Any) -> list[Column]:
        """Their values where those sort as their codes do, since expressions can use them."""
        codes, categories = series.cat.codes.to_numpy(), series.cat.categories
        is_plain = len(categories) > 0 and categories.inferred_type not in _NOT_PLAIN
        if is_plain and (name in self._matched or categories.is_monotonic_increasing):
            labels = self._from_pandas(name, categories.to_series())[0]
            assert isinstance(labels.values, np.ndarray)
            return _columns_of(name, labels.values[codes], codes < 0, **labels.meaning)
        self.origins[name] = replace(self.origins[name], is_codes=True)
        return [Column(name, codes, {"missing": -1})]


def stored_values(name: str, array: Any) -> Any:
    """One of pandas' arrays as an output would hold it."""
    values = Table({name: sys.modules["pandas"].Series(array, copy=False)}, set()).columns[0].values
    assert isinstance(values, np.ndarray)
    return values.view(np.int64) if values.dtype.kind in "mM" else values
