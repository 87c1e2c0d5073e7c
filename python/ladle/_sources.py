"""Jobs as Python gives them, turned into a job file and the arrays that it names."""

import array
import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _origins
from ._columns import Column, Table, as_matrix, is_array, with_mask
from ._errors import Error
from ._gpu import GpuArray, Library
from ._objects import is_time
from ._origins import Origins, is_pandas
from ._result import Result
from ._uses import Uses, is_brought, texts_in

# Keys whose value may be a source. Elsewhere, an array is just a list.
_SOURCE_KEYS = {
    *("a", "b", "points", "to", "diagonal", "sum", "blocks", "file"),
    *("weights", "shift", "factors"),
}


@dataclass
class Source:
    columns: list[Column]
    is_table: bool
    role: str  # "input" and "joined" are spread over the ranks; "whole" is the same on all
    origins: Origins
    missing: dict[str, Any] | None = None  # the map in its join
    fills: dict[str, Any] = field(default_factory=dict)  # what its types add to that

    def describe(self) -> dict[str, Any]:
        arrays = [column.describe() for column in self.columns]
        return {"is_table": self.is_table, "role": self.role, "arrays": arrays}


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_numbers(value: Any) -> bool:
    """Whether it is a list of numbers, or of such lists."""
    while isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple):
        value = value[0]
    if isinstance(value, list | tuple):
        first = next((one for one in value if one is not None), None)
        return isinstance(first, int | float | complex | np.number | np.bool_)
    return isinstance(value, range)


def _is_matrix(value: Any) -> bool:
    """Whether it is an array, or what NumPy would make one of, such as a list of rows."""
    if isinstance(value, list | tuple):
        return not any(_is_path(one) or isinstance(one, Mapping) for one in value[:1])
    if is_array(value):
        return getattr(value, "ndim", 1) > 0 and not isinstance(value, type)
    return isinstance(value, range | array.array | memoryview)


def _labelled(value: Any) -> Any:
    """With names for those of pandas' labels that a job file would take for something else."""
    if isinstance(value, list | tuple):
        return [str(one) if isinstance(one, tuple | bool) else one for one in value]
    return value


def _share_masks(sources: list[Source]) -> None:
    """Tables that are joined end to end need the same columns."""
    masked = {one.name for source in sources for one in source.columns if "mask" in one.meaning}
    for source in sources:
        given, source.columns = source.columns, []
        source.is_table |= bool(masked)
        for column in given:
            if column.name in masked and "mask" not in column.meaning:
                source.columns += with_mask(column, np.broadcast_to(False, column.values.shape))
            else:
                source.columns.append(column)


class Sources:
    def __init__(self, may_leave_behind: bool) -> None:
        self.held: dict[str, Source] = {}
        self.behind: dict[str, Any] = {}  # as in Table
        self.warnings: list[str] = []
        self._may_leave_behind = may_leave_behind
        self._matrices: dict[int, tuple[Any, str]] = {}  # by the id of what was given
        self.sorts: list[dict[str, Any]] = []  # the keys of each
        self._in_files: dict[str, Origins] = {}  # of Results that are read from their outputs

    def job(self, job: Any) -> Any:
        """The job with a name in place of each array, and nothing that JSON lacks."""
        if not isinstance(job, Mapping):
            return self._plain(job)
        looped = texts_in(self._plain(job.get("for") or []))
        readers = {"sort": lambda keys: self._sort(keys, looped), "for": self._plain}
        return {str(key): readers.get(key, self._keys)(value) for key, value in job.items()}

    def gpu(self) -> tuple[int | None, Library | None]:
        """The one that holds the arrays, if any does, and the first one's library."""
        columns = (column for source in self.held.values() for column in source.columns)
        arrays = [column.values for column in columns if isinstance(column.values, GpuArray)]
        gpus = sorted({array.gpu for array in arrays})
        if len(gpus) > 1:
            raise Error(f"the arrays are on GPUs {gpus[0]} and {gpus[1]}. Move them to one.")
        return (gpus[0], arrays[0].library) if arrays else (None, None)

    def check(self) -> None:
        """Fails unless each sort's tables can be mixed and matched."""
        for keys in self.sorts:
            self.origins(keys)

    def origins(self, keys: dict[str, Any]) -> tuple[Origins, Origins]:
        """Of a sort's columns, and of its groups'."""
        found = self._origins_at(keys.get("input"))
        for join in keys.get("join") or ():
            if isinstance(join, dict):
                theirs = self._origins_at(join["input"])
                _origins.check_keys(found, theirs, join)
                found = found | _origins.brought(theirs, join)
        return found, _origins.of_groups(found, keys)

    def _sources_at(self, given: Any) -> list[Source]:
        return [self.held[name] for name in texts_in(given) if name in self.held]

    def _origins_at(self, given: Any) -> Origins:
        parts: dict[str, Origins] = {}
        sources = self._sources_at(given)
        with_rows = [one for one in sources if one.columns[0].values.shape[:1] != (0,)]
        tables = [one.origins for one in with_rows or sources]
        tables += [self._in_files[name] for name in texts_in(given) if name in self._in_files]
        for number, origins in enumerate(tables):
            for name, origin in origins.items():
                parts.setdefault(name, {})[f"in table {number}"] = origin
        return {name: _origins.merged(name, origins) for name, origins in parts.items()}

    def _hold(self, key: str, source: Source) -> str:
        name, number = f"<array/{key}>", 1
        while name in self.held:
            number += 1
            name = f"<array/{key} {number}>"
        self.held[name] = source
        return name

    def _plain(self, value: Any) -> Any:
        if isinstance(value, float) and math.isinf(value):
            return ".inf" if value > 0 else "-.inf"
        if value is None or isinstance(value, str | bool | int | float):
            return value
        if is_time(value):
            return str(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, complex):
            return {"real": value.real, "imag": value.imag}
        if isinstance(value, Mapping):
            return {str(key): self._plain(one) for key, one in value.items()}
        if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
            raise Error("a job's settings cannot hold a masked value. Give a number.")
        if hasattr(type(value), "tolist") and type(listed := value.tolist()) is not type(value):
            return self._plain(listed)
        if isinstance(value, list | tuple | range):
            return [self._plain(one) for one in value]
        raise TypeError(f"a job cannot hold a value of type {type(value).__name__}: {value!r}")

    def _keys(self, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return self._plain(value)
        return {
            str(key): self._source(key, one) if key in _SOURCE_KEYS else self._plain(one)
            for key, one in value.items()
        }

    def _source(self, key: str, value: Any) -> Any:
        if isinstance(value, Result):
            return value._as_path(key)
        if isinstance(value, Mapping):
            return self._keys(value)
        if key in ("sum", "blocks") and isinstance(value, list | tuple):
            inner = "sum" if key == "blocks" else "term"  # a row of blocks is a list of sources too
            return [self._source(inner, one) for one in value]
        if not _is_matrix(value):
            if hasattr(value, "toarray"):
                raise Error(f"`{key}` is sparse, but matrices are dense. Give its `toarray()`.")
            value = self._plain(value)
            if isinstance(value, numbers.Number) and key not in ("shift", "term"):
                raise Error(f"`{key}` must be an array or a path, but it is the number {value}.")
            return value
        if key == "factors":
            raise Error("`factors` takes the output of the solve that saved them, or its Result.")
        # A job sees that a matrix is symmetric only if its terms name the same source.
        if id(value) not in self._matrices:
            name = self._hold(key, Source([as_matrix(key, value)], False, "whole", {}))
            self._matrices[id(value)] = value, name
        return self._matrices[id(value)][1]

    def _sort(self, keys: Any, looped: list[str]) -> Any:
        if not isinstance(keys, Mapping):
            return self._plain(keys)
        done = self._all_but_input(keys)
        self.sorts.append(done)
        joins = keys.get("join")
        joins = [] if joins is None else joins if isinstance(joins, list | tuple) else [joins]
        if joins:
            done["join"] = [
                self._all_but_input(one) if isinstance(one, Mapping) else self._plain(one)
                for one in joins
            ]
        uses = Uses.of_sort(done, looped)
        for given, join in zip(joins, done.get("join", ()), strict=True):
            if isinstance(join, dict):
                theirs = uses.of_join(join, given.get("missing"))
                join["input"] = self._table("joined", given.get("input"), theirs, join)
        is_one_table = not isinstance(keys.get("input"), list | tuple)
        may_leave = self._may_leave_behind and is_one_table and done.get("by") is not None
        job = " ".join(texts_in([*done.values()])) if may_leave else None
        done["input"] = self._table("input", keys.get("input"), uses, job=job)
        for key in ("copy", "tables"):
            if done.get(key) and str(done["input"]) in self.held:
                raise Error(f"`{key}` names objects of an input file, but the input is in memory.")
        return done

    def _all_but_input(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        done = {}
        for key, value in keys.items():
            if key in ("segments", "offsets"):
                done[key] = self._source(key, value)
            elif key in ("by", "to", "columns"):
                done[key] = self._plain(_labelled(value))
            elif key not in ("input", "join"):
                done[str(key)] = self._plain(value)
        return done

    def _table(
        self,
        role: str,
        value: Any,
        uses: Uses,
        join: dict[str, Any] | None = None,
        job: str | None = None,
    ) -> Any:
        earlier: Origins = {}
        if isinstance(value, Result):
            value, earlier = value._as_table()
        if value is None or _is_path(value):
            for name, origin in earlier.items():
                if origin.is_codes and name in uses.valued:
                    raise Error(f"{value} holds the codes of {name}. Give its `to_pandas()`.")
            if earlier:
                self._in_files[value] = earlier
            return self._plain(value)
        if isinstance(value, Mapping) and "file" in value:
            listed = list | tuple | range
            is_column = all(is_array(one) or isinstance(one, listed) for one in value.values())
            if not is_column:
                file = self._table(role, value["file"], uses, join)
                return self._plain({**value, "file": file})
        if isinstance(value, list | tuple) and value and not _is_numbers(value):
            parts = [self._table(role, one, uses, join) for one in value]
            _share_masks(self._sources_at(parts))
            return parts
        is_table = isinstance(value, Mapping | list | tuple | range) or is_pandas(value, "Series")
        if not is_table and not is_array(value):
            raise TypeError(f"a table is a path, an array, a dict or a frame, not {value!r}")
        table = Table(value, uses, job)
        source = Source(table.columns, not table.is_bare, role, table.origins)
        if join and uses.fills is not None:
            fills = table.fills([one for one in table.origins if is_brought(one, join)])
            source.fills = {name: one for name, one in fills.items() if name not in uses.fills}
            source.is_table |= len(table.columns) > 1
            source.missing = join["missing"]
            join["missing"] |= self._plain(fills)
        for name in earlier.keys() & table.origins.keys():
            was = earlier[name]
            table.origins[name] = replace(
                table.origins[name], label=was.label, is_index=was.is_index, zone=was.zone
            )
        self.behind |= table.behind
        self.warnings += table.warnings
        return self._hold(role, source)
