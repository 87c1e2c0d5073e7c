import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from . import _native
from ._columns import stored_values
from ._errors import Error
from ._gpu import Library
from ._memory import Dataset, Memory, as_shown
from ._origins import Origin, Origins
from ._uses import listed, map_at

if TYPE_CHECKING:
    import pandas


class OutputFile:
    """A job's output, whose datasets are read when they are asked for."""

    def __init__(self, file: str, library: Library | None, reading: dict[str, Any]) -> None:
        self.file = file
        self._library = library
        self._request = reading | {"command": "read", "file": file}
        self._stamp = self._stamp_now()
        datasets = _native.call(dict(self._request))["datasets"]
        self.rows: dict[str, int | None] = {path.lstrip("/"): rows for path, rows in datasets}

    def _stamp_now(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self.file)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def checked(self) -> str:
        if self._stamp_now() != self._stamp:
            raise Error(f"{self.file} has been changed or removed since this job wrote it.")
        return self.file

    def read(self, name: str) -> Dataset:
        self.checked()
        memory = Memory(self._library, zeroed=False)
        _native.call(self._request | {"path": "/" + name}, memory)
        return memory.datasets[name]


class Result(Mapping[str, Any]):
    """The datasets of a job's output, by their paths, as arrays.

    They are as the file would hold them: text is UTF-8 bytes, and dates are int64. `report` is the
    job's entry in the report.

    >>> table = ladle.sort({"id": [3, 1, 2]}, by="id", permutation=True)
    >>> list(table), table.report["rows_out"]
    (['id', 'ladle/permutation'], 3)
    """

    __module__ = "ladle"

    def __init__(
        self,
        report: dict[str, Any],
        datasets: dict[str, Dataset] | OutputFile,
        origins: tuple[Origins, Origins],
        keys: dict[str, Any],
    ) -> None:
        self.report = report
        self._origins, self._origins_of_groups = origins
        self._encoded: dict[str, Any] = {}
        self._groups = str(map_at(keys, "groups").get("output") or "ladle/groups").strip("/")
        self._has_tables = bool(keys.get("tables"))
        self._copied = tuple(path.strip("/") + "/" for path in listed(keys.get("copy")))
        if isinstance(datasets, OutputFile):
            self._output: OutputFile | None = datasets
            self._datasets = {}
            self._names = list(datasets.rows)
        else:
            self._output, self._datasets, self._names = None, datasets, list(datasets)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name.lstrip("/") in self._names

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(f"{name!r} is not among the results: {', '.join(self)}")
        name = name.lstrip("/")
        dataset = self._dataset(name)
        if "is_pandas" not in dataset.type:
            return dataset.values
        if name not in self._encoded:
            self._encoded[name] = stored_values(name, dataset.values)
        return self._encoded[name]

    def __repr__(self) -> str:
        return f"<ladle.Result of {self.report['kind']}: {', '.join(self)}>"

    def to_pandas(self, group: str | None = None) -> "pandas.DataFrame":
        """The sorted table as a frame, with its text, dates, categories and missing values.

        `group` names another table among the results, such as `groups.output`. That is the default
        where the groups are all there is. An (N, k) column becomes `name[0]` and so on.

        >>> days = np.array(["2024-01-02", "2020-05-06"], "M8[s]")
        >>> ladle.sort({"city": ["Oslo", "Bern"], "day": days}, by="day").to_pandas()
           city        day
        0  Bern 2020-05-06
        1  Oslo 2024-01-02
        """
        from ._frames import make_frame

        if self.report["kind"] != "sort":
            raise TypeError(f"the results of {self.report['kind']} are not a table")
        return make_frame(*self._table(group))

    def _table(self, group: str | None) -> tuple[dict[str, Dataset], Origins]:
        if group is None and self._has_tables:
            raise Error(f"the job sorted `tables`. Name the group of one: {', '.join(self)}")
        if group is None and not self._columns(None):
            group = self._groups
        names = self._columns(group)
        if not names:
            raise KeyError(f"{group!r} is not a group of the results: {', '.join(self)}")
        columns = {short: self._dataset(name) for short, name in names.items()}
        if names.get("offsets", "").endswith("/groups/offsets") and len(columns) > 1:
            count = len(next(one.values for short, one in columns.items() if short != "offsets"))
            columns["offsets"] = replace(
                columns["offsets"], values=columns["offsets"].values[:count]
            )
        if len({one.values.shape[:1] for one in columns.values()}) > 1:
            raise Error(
                f"these results differ in their rows, so they are no table: {', '.join(columns)}"
            )
        are_groups = group is not None and group.strip("/") == self._groups
        return columns, self._origins_of_groups if are_groups else self._origins

    def _dataset(self, name: str) -> Dataset:
        if name not in self._datasets and self._output:
            self._datasets[name] = self._output.read(name)
        return self._datasets[name]

    def _columns(self, group: str | None) -> dict[str, str]:
        """The paths in a group, or else those of the sorted rows, by their names there."""
        names = self._names
        if group is None:
            others = ("ladle/", self._groups + "/", *self._copied)
            names = [name for name in names if not f"{name}/".startswith(others)]
            if self._output:  # which may hold labels too
                rows = self._output.rows
                names = [name for name in names if rows[name] == self.report["rows_out"]]
            file = self._output.file if self._output else ""
            group = self.report["output"][len(file) + 1 :]
        prefix = (group.strip("/") + "/").lstrip("/")
        return {name[len(prefix) :]: name for name in names if name.startswith(prefix)}

    def _as_path(self, key: str) -> str:
        if self._output is None and key == "factors":
            raise Error("factors are reused from a file. Give the job that saves them an `output`.")
        if self._output is None:
            raise TypeError(f"`{key}` needs one of the results: {', '.join(self)}")
        self._output.checked()
        return str(self.report["output"])

    def _as_table(self) -> tuple[Any, Origins]:
        """As the input of another job."""
        if self.report["kind"] != "sort":
            raise TypeError(f"the results of {self.report['kind']} are not a table")
        if self._output and (self._has_tables or self._columns(None)):
            return self._as_path("input"), self._origins
        if self._output:
            return f"{self._output.checked()}:/{self._groups}", self._origins_of_groups
        datasets, origins = self._table(None)
        shown = as_shown(datasets)
        columns = {name: shown[name] for name in (*origins, *shown) if name in shown}
        for name in columns.keys() & origins.keys():
            if origins[name].dtype is not None or origins[name].is_bytes:
                from ._frames import make_column

                columns[name] = make_column(name, datasets, origins[name])
        origins = origins | {
            name: Origin(name, zone=one.type["zone"])
            for name, one in datasets.items()
            if one.type.get("zone")
        }
        name, values = next(iter(columns.items()))
        are_records = bool(getattr(values.dtype, "names", None))
        return values if len(columns) == 1 and (are_records or name == "data") else columns, origins
