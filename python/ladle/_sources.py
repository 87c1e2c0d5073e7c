"""Jobs as Python gives them, turned into a job file and the arrays that it names."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._columns import Column, Origin, Table, as_matrix, is_array, is_pandas
from ._errors import Error
from ._gpu import GpuArray, Library
from ._result import Result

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
    origins: dict[str, Origin]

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
        return bool(value) and isinstance(value[0], int | float | complex | np.number)
    return isinstance(value, range)


def _names_in(value: Any) -> set[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return {str(one) for one in values}


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        return _texts_in([*value, *value.values()])
    if isinstance(value, list):
        return [text for one in value for text in _texts_in(one)]
    return [str(value)]


class Sources:
    def __init__(self, may_leave_behind: bool) -> None:
        self.held: dict[str, Source] = {}
        self.behind: dict[str, Any] = {}  # as in Table
        self._may_leave_behind = may_leave_behind

    def job(self, job: Any) -> Any:
        """The job with a name in place of each array, and nothing that JSON lacks."""
        if not isinstance(job, Mapping):
            return self._plain(job)
        return {
            str(key): self._sort(value) if key == "sort" else self._keys(value)
            for key, value in job.items()
        }

    def gpu(self) -> tuple[int | None, Library | None]:
        """The one that holds the arrays, if any does, and the first one's library."""
        columns = (column for source in self.held.values() for column in source.columns)
        arrays = [column.values for column in columns if isinstance(column.values, GpuArray)]
        gpus = sorted({array.gpu for array in arrays})
        if len(gpus) > 1:
            raise Error(f"the arrays are on GPUs {gpus[0]} and {gpus[1]}. Move them to one.")
        return (gpus[0], arrays[0].library) if arrays else (None, None)

    def origins(self) -> dict[str, Origin]:
        """Of the tables' columns, the input's first."""
        found: dict[str, Origin] = {}
        for source in sorted(self.held.values(), key=lambda source: source.role != "input"):
            found |= {name: origin for name, origin in source.origins.items() if name not in found}
        return found

    def _hold(self, key: str, source: Source) -> str:
        name, number = f"<array/{key}>", 1
        while name in self.held:
            number += 1
            name = f"<array/{key} {number}>"
        self.held[name] = source
        return name

    def _plain(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bool | int | float):
            return value
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, complex):
            return {"real": value.real, "imag": value.imag}
        if isinstance(value, Mapping):
            return {str(key): self._plain(one) for key, one in value.items()}
        if hasattr(value, "tolist") and type(listed := value.tolist()) is not type(value):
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
            return [self._source(key, one) for one in value]
        if _is_numbers(value) or (is_array(value) and getattr(value, "ndim", 1) > 0):
            return self._hold(key, Source([as_matrix(value)], False, "whole", {}))
        return self._plain(value)

    def _sort(self, keys: Any) -> Any:
        if not isinstance(keys, Mapping):
            return self._plain(keys)
        done = self._all_but_input(keys)
        matched = {
            name
            for join in done.get("join") or ()
            if isinstance(join, dict)
            for name in _names_in(join.get("by"))
        }
        is_one_table = not isinstance(keys.get("input"), list | tuple)
        may_leave = self._may_leave_behind and is_one_table and done.get("by") is not None
        job = " ".join(_texts_in([*done.values()])) if may_leave else None
        done["input"] = self._table("input", keys.get("input"), matched, job)
        for key in ("copy", "tables"):
            if done.get(key) and str(done["input"]) in self.held:
                raise Error(f"`{key}` names objects of an input file, but the input is in memory.")
        return done

    def _join(self, keys: Any) -> Any:
        if not isinstance(keys, Mapping):
            return self._plain(keys)
        done = self._all_but_input(keys)
        matched = _names_in(done.get("to") or done.get("by"))
        return done | {"input": self._table("joined", keys.get("input"), matched)}

    def _all_but_input(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        done = {}
        for key, value in keys.items():
            if key == "join" and value is not None:
                joins = value if isinstance(value, list | tuple) else [value]
                done[key] = [self._join(join) for join in joins]
            elif key in ("segments", "offsets"):
                done[key] = self._source(key, value)
            elif key != "input":
                done[str(key)] = self._plain(value)
        return done

    def _table(self, role: str, value: Any, matched: set[str], job: str | None = None) -> Any:
        if isinstance(value, Result):
            value = value._as_table()
        if value is None or _is_path(value):
            return self._plain(value)
        if isinstance(value, Mapping) and "file" in value:
            is_column = all(is_array(one) or isinstance(one, list) for one in value.values())
            if not is_column:
                file = self._table(role, value["file"], matched)
                return self._plain({**value, "file": file})
        if isinstance(value, list | tuple) and value and not _is_numbers(value):
            return [self._table(role, one, matched) for one in value]
        is_table = isinstance(value, Mapping | list | tuple | range) or is_pandas(value, "Series")
        if not is_table and not is_array(value):
            raise TypeError(f"a table is a path, an array, a dict or a frame, not {value!r}")
        table = Table(value, matched, job)
        self.behind |= table.behind
        return self._hold(role, Source(table.columns, not table.is_bare, role, table.origins))
