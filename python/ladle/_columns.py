"""Arrays and tables, from what users have to the columns that a job reads."""

import numbers
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from . import _objects
from ._errors import Error
from ._gpu import GpuArray, is_on_gpu, plain_tensor
from ._origins import Origin, Origins, check_bytes, is_pandas, zone_of
from ._uses import Uses


def _descr(dtype: np.dtype[Any]) -> Any:
    """As in a .npy header, but without the metadata that h5py leaves on types."""
    if dtype.fields is None:
        return dtype.str
    described: list[tuple[Any, ...]] = []
    end = 0
    for name in dtype.names or ():
        inner, offset = dtype.fields[name][:2]
        described += [("", f"|V{offset - end}")] * (offset > end)
        described.append((name, _descr(inner.base), inner.shape))
        end = offset + inner.itemsize
    return described + [("", f"|V{dtype.itemsize - end}")] * (dtype.itemsize > end)


@dataclass(frozen=True)
class Column:
    name: str
    values: np.ndarray[Any, Any] | GpuArray
    meaning: dict[str, Any] = field(default_factory=dict)  # keys that arrays.cpp reads

    def describe(self) -> dict[str, Any]:
        values = self.values
        descr = _descr(values.dtype)
        header = repr({"descr": descr, "fortran_order": False, "shape": values.shape})
        if isinstance(values, GpuArray):
            place = {"data": values.address, "gpu": values.gpu}
        else:
            place = {"data": values.__array_interface__["data"][0]}
        return (
            {"name": self.name, "header": header, "strides": values.strides} | place | self.meaning
        )


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def _has_fields_in_order(dtype: np.dtype[Any]) -> bool:
    end = 0
    for inner, offset, *_ in (dtype.fields[name] for name in dtype.names or () if dtype.fields):
        if offset < end or not _has_fields_in_order(inner.base):
            return False
        end = offset + inner.itemsize
    return True


def _packed(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.names is None:
        return dtype
    return np.dtype([(name, _packed(dtype[name].base), dtype[name].shape) for name in dtype.names])


def as_array(name: str, value: Any, any_order: bool = False) -> np.ndarray[Any, Any] | GpuArray:
    """The same memory, unless it has gaps on a GPU, or fields that a header cannot describe."""
    if isinstance(value, list | tuple):
        return _objects.from_list(name, value)
    if isinstance(value, np.ndarray):
        array = np.asarray(value)
        return array if _has_fields_in_order(array.dtype) else array.astype(_packed(array.dtype))
    value = plain_tensor(value)
    if is_on_gpu(value):
        return GpuArray(value, any_order)
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


def _holds_arrays(rows: list[Any] | tuple[Any, ...]) -> bool:
    if rows and isinstance(rows[0], list | tuple):
        return _holds_arrays(rows[0]) or any(map(is_array, rows))
    return bool(rows) and is_array(rows[0]) and getattr(rows[0], "ndim", 1) > 0


def _stacked(key: str, rows: list[Any] | tuple[Any, ...]) -> np.ndarray[Any, Any]:
    """One by one, since NumPy would drop their masks."""
    arrays = [as_matrix(key, row).values for row in rows]
    on_host = [one for one in arrays if isinstance(one, np.ndarray)]
    if len(on_host) < len(arrays):
        raise Error(f"`{key}` is a list of arrays on the GPU. Stack them into one.")
    return _objects.from_list(f"`{key}`", on_host)


def _comes_from(value: Any, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)


def _with_numpy_mask(value: Any) -> Any:
    """NumPy would drop the masks of netCDF's variables and of Astropy's arrays."""
    if _comes_from(value, "netCDF4"):
        return value[...]
    if _comes_from(value, "astropy") and hasattr(value, "unmasked"):
        return np.ma.array(np.asarray(value.unmasked), mask=value.mask)
    return value


def _unit_of(value: Any) -> dict[str, str]:
    unit = getattr(value, "unit", None) if _comes_from(value, "astropy") else None
    return {"unit": str(unit)} if unit is not None and str(unit) else {}


def _from_library(value: Any) -> Any:
    """A column or a frame of pandas or Arrow as NumPy's array, with its times in UTC."""
    value = _from_arrow(value)
    if is_pandas(value, "Index") or _is_extension(value):
        value = sys.modules["pandas"].Series(value, copy=False)
    if is_pandas(value, "Series") and zone_of(value.dtype) is not None:
        value = value.dt.tz_convert(None)
    is_known = is_pandas(value, "DataFrame") or is_pandas(value, "Series")
    return value.to_numpy() if is_known else value


def _as_numbers(key: str, objects: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if objects.ndim == 1 and len(objects) and isinstance(objects[0], list | np.ndarray):
        return _stacked(key, objects.tolist())
    items = np.where(_objects.missing_among(objects), np.nan, objects).ravel().tolist()
    for item in items:
        if not isinstance(item, numbers.Number | np.bool_):
            raise Error(f"`{key}` must hold numbers, but it holds {item!r}.")
    values = np.array(items)  # integers stay exact, for points such as times in nanoseconds
    if values.dtype == object:
        is_complex = any(isinstance(item, complex | np.complexfloating) for item in items)
        values = values.astype(complex if is_complex else float)
    return values.reshape(objects.shape)


def as_matrix(key: str, value: Any) -> Column:
    """Numbers, with NaN for those that are missing."""
    if isinstance(value, list | tuple) and _holds_arrays(value):
        value = _stacked(key, value)
    meaning = _unit_of(value)
    value = _from_library(_with_numpy_mask(value))
    if isinstance(value, np.ma.MaskedArray) and value.dtype.kind not in "SUV" and value.mask.any():
        is_time = value.dtype.kind in "mM"
        nothing = np.array("NaT", value.dtype) if is_time else np.nan
        value = np.where(value.mask, nothing, value.data)
    array = as_array(f"`{key}`", value, any_order=True)
    if isinstance(array, np.ndarray) and array.dtype == object:
        array = _as_numbers(key, array)
    return Column("data", array, meaning)


def _columns_of(name: str, values: Any, missing: Any = None, /, **meaning: Any) -> list[Column]:
    """A column and, as from Parquet, a mask beside it if it has missing values but no NaN."""
    if isinstance(values, GpuArray):
        return [Column(name, values)]
    if values.dtype.kind == "T":
        values = values.astype(object)
    if values.dtype == object:
        if missing is None:
            missing = _objects.missing_among(values)
        present, facts = _objects.encoded(name, values[~missing] if missing.any() else values)
        values = present
        if missing.any():
            values = np.zeros(missing.shape, present.dtype)
            values[~missing] = present
        meaning |= facts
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


def _named_columns(value: Any) -> Any:
    """Other libraries' tables would lose their masks or their types as one array."""
    for attribute in ("colnames", "column_names"):  # Astropy's and Arrow's
        if hasattr(type(value), attribute):
            return {name: value[name] for name in getattr(value, attribute)}
    return value


class Table:
    """Named columns, or one bare array.

    Given the text of the `job`, pandas' text and objects that it does not name stay `behind`, and
    their row numbers are sorted in their place. To encode them would take longer than the sort.
    """

    def __init__(self, value: Any, uses: Uses, job: str | None = None) -> None:
        value = _named_columns(value)
        self.columns: list[Column] = []
        self.origins: Origins = {}
        self.behind: dict[str, Any] = {}
        self.warnings: list[str] = []
        self._uses = uses
        self.is_bare = not (isinstance(value, Mapping) or is_pandas(value, "DataFrame"))
        self._is_key = self.is_bare or len(value.keys()) < 2  # with no need to be named
        self._job = None if self._is_key else job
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
        for name in names:
            if outer := next((one for one in _groups_of(name) if one in self.origins), None):
                raise Error(f"{outer} cannot be a column and the group of {name}. Rename one.")
        first = self.columns[0]
        for column in self.columns:
            if column.values.shape[:1] != first.values.shape[:1]:
                shapes = f"{column.values.shape}, but {first.name} has {first.values.shape}"
                raise Error(f"columns need the same rows. {column.name} has the shape {shapes}.")

    def _add(self, label: Any, value: Any, is_index: bool = False) -> None:
        name = str(label)
        if (
            any(part in ("", ".", "..") for part in name.split("/"))
            or name.split("/")[0] == "ladle"
        ):
            raise Error(f"a column cannot be named {name!r}. Rename it.")
        unit = _unit_of(value)
        value = _from_arrow(_with_numpy_mask(value))
        if isinstance(value, np.ndarray) and value.dtype.names is not None:
            if value.dtype.hasobject or isinstance(value, np.ma.MaskedArray):
                for part in value.dtype.names:
                    self._add(part if self.is_bare else f"{name}/{part}", value[part])
                return
        self.origins[name] = Origin(label)
        if any(is_pandas(value, kind) for kind in ("Series", "Index")) or _is_extension(value):
            self.origins[name] = Origin(label, value.dtype, is_index)
            columns = self._from_series(name, sys.modules["pandas"].Series(value, copy=False))
        elif isinstance(value, np.ma.MaskedArray):
            columns = _columns_of(name, np.asarray(value), np.ma.getmaskarray(value), **unit)
        else:
            columns = _columns_of(name, as_array(f"the column {name}", value), **unit)
        meaning = columns[0].meaning
        facts = {one.name: meaning[one.name] for one in fields(Origin) if one.name in meaning}
        self.origins[name] = replace(self.origins[name], **facts)
        check_bytes(name, self.origins[name])
        self.columns += columns

    def _from_series(self, name: str, series: Any) -> list[Column]:
        if self._job is not None and name not in self._job and series.dtype.kind in "OSU":
            self.behind[name] = series.array
            kind = np.int32 if len(series) < 2**31 else np.int64
            return [Column(name, np.arange(len(series), dtype=kind))]
        return self._from_pandas(name, series)

    def _from_pandas(self, name: str, series: Any) -> list[Column]:
        dtype = series.dtype
        if is_pandas(dtype, "CategoricalDtype"):
            return self._from_categories(name, series)
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return [Column(name, series.to_numpy())]
        if zone_of(dtype) is not None:
            return self._from_pandas(name, series.dt.tz_convert(None))
        if is_pandas(dtype, "PeriodDtype"):
            return [Column(name, series.array.asi8, {"missing": np.iinfo(np.int64).min})]
        missing = series.isna().to_numpy()
        plain = getattr(dtype, "numpy_dtype", np.dtype(object))
        if plain.kind in "iufbmM" and not str(dtype).startswith("date"):  # Arrow's dates: objects
            zero = np.zeros((), plain)[()]
            return _columns_of(name, series.to_numpy(plain, na_value=zero), missing)
        return _columns_of(name, series.to_numpy(object), missing)

    def _from_categories(self, name: str, series: Any) -> list[Column]:
        """Their values, unless only the codes have the right order, or can be stored."""
        fill = (self._uses.fills or {}).get(name)
        if fill is not None and fill == fill and fill not in series.cat.categories:
            self.origins[name] = replace(
                self.origins[name], dtype=series.cat.add_categories([fill]).dtype
            )
        codes, categories = series.cat.codes.to_numpy(), series.cat.categories
        needs_values = name in self._uses.valued
        is_ordered = self._is_key or name in self._uses.ordered
        needs_codes = is_ordered and not categories.is_monotonic_increasing
        if needs_codes and needs_values:
            self.warnings.append(
                f"{name} is ordered by its values, and not as its categories are, since the job "
                "also uses those values. For that order, sort by a column of its `cat.codes`."
            )
        if needs_values or not needs_codes:
            try:
                labels = self._from_pandas(name, sys.modules["pandas"].Series(categories))[0]
            except Error:
                if needs_values:
                    raise
            else:
                assert isinstance(labels.values, np.ndarray)
                if "missing" in labels.meaning:  # periods need no mask
                    known = np.append(labels.values, labels.meaning["missing"])
                    return [replace(labels, values=known[codes])]
                known = labels.values if len(categories) else np.zeros(1, labels.values.dtype)
                return _columns_of(name, known[codes], codes < 0, **labels.meaning)
        self.origins[name] = replace(self.origins[name], is_codes=True)
        return [Column(name, codes, {"missing": -1})]

    def fills(self, names: list[str]) -> dict[str, Any]:
        """Readies those columns for a join's `missing`, and gives the map that it must take.

        0 or empty text would pass for a category or a period, so those are made missing.
        """
        fills = dict(self._uses.fills or {})
        for name in names:
            at = next(i for i, column in enumerate(self.columns) if column.name == name)
            column, values = self.columns[at], self.columns[at].values
            if name in fills:
                if _objects.is_time(fills[name]):
                    is_period = is_pandas(self.origins[name].dtype, "PeriodDtype")
                    dtype = self.origins[name].dtype if is_period else values.dtype
                    fills[name] = _counted(name, fills[name], dtype)
                elif isinstance(values, np.ndarray) and values.dtype.kind in "SU":
                    needed = np.dtype((values.dtype.kind, max(1, len(str(fills[name]).encode()))))
                    wide = values.astype(np.promote_types(values.dtype, needed), copy=False)
                    self.columns[at] = replace(column, values=wide)
            elif "missing" in column.meaning:
                fills[name] = column.meaning["missing"]
            elif is_pandas(self.origins[name].dtype, "CategoricalDtype"):
                if values.dtype.kind in "fcmM":
                    continue
                if "mask" not in column.meaning:
                    self.columns[at : at + 1] = with_mask(column, np.zeros(values.shape, bool))
                fills.setdefault(name + "_missing", 1)
        return fills


def _groups_of(name: str) -> list[str]:
    return [name[:at] for at, letter in enumerate(name) if letter == "/"]


def _counted(name: str, time: Any, dtype: Any) -> int:
    """A date, duration or period as a column of that type holds it."""
    if is_pandas(time, "Period"):
        if is_pandas(dtype, "PeriodDtype") and time.freq == dtype.freq:
            return int(time.ordinal)
    elif isinstance(dtype, np.dtype) and dtype.kind == (given := _objects.as_time(time)).dtype.kind:
        if np.isnat(given) or given.astype(dtype) == given:
            return int(given.astype(dtype).astype(np.int64))
    raise Error(f"`missing` gives {name} the value {time}, which its type, {dtype}, cannot hold.")


def _from_arrow(value: Any) -> Any:
    """Arrow's column as pandas', but a fixed-size list as (N, k), as it is in a file."""
    if not (hasattr(value, "null_count") and hasattr(value, "to_pandas")):
        return value
    if hasattr(value.type, "list_size") and not value.null_count:
        lists = value.combine_chunks() if hasattr(value, "chunks") else value
        items = lists.flatten().to_pandas(integer_object_nulls=True).to_numpy()
        return items.reshape(len(value), value.type.list_size)
    return value.to_pandas(integer_object_nulls=True)


def _is_extension(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.api.extensions.ExtensionArray)


def stored_values(name: str, array: Any) -> Any:
    """One of pandas' arrays as an output would hold it."""
    values = Table({name: array}, Uses()).columns[0].values
    assert isinstance(values, np.ndarray)
    return values.view(np.int64) if values.dtype.kind in "mM" else values
