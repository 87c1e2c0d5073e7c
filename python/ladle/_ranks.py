"""With `comm`, the ranks agree on their arrays' types before the job starts, or all raise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ._columns import Column, with_mask
from ._errors import Error
from ._origins import Origin, merged
from ._sources import Source

T = TypeVar("T")


def check_comm(comm: Any) -> None:
    from mpi4py import MPI

    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise TypeError(f"`comm` must be an mpi4py intracommunicator, not {comm!r}")
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise Error("`comm` was given, but MPI is not running.")


def together(comm: Any, work: Callable[[], T]) -> T:
    """Collective. If the work raises on any rank, this does on all."""
    if comm is None:
        return work()
    try:
        result = work()
    except Exception as error:
        failures = comm.allgather(str(error))
        raise _first(failures) from error
    except BaseException as error:  # as from Ctrl-C, which the others may not have had
        comm.allgather(f"the call was stopped by {type(error).__name__}.")
        raise
    failures = comm.allgather(None)
    if any(failure is not None for failure in failures):
        raise _first(failures)
    return result


def _first(failures: list[str | None]) -> Error:
    if len(set(failures)) == 1:
        return Error(str(failures[0]))
    rank = next(rank for rank, failure in enumerate(failures) if failure is not None)
    return Error(f"on rank {rank}, {failures[rank]}")


@dataclass(frozen=True)
class _Form:
    """What the ranks tell each other of a column."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    meaning: dict[str, Any]
    origin: Origin | None

    def __str__(self) -> str:
        return f"{self.dtype} of shape {self.shape}"


def _forms(source: Source) -> dict[str, _Form]:
    forms = {}
    for column in source.columns:
        values, origin = column.values, source.origins.get(column.name)
        forms[column.name] = _Form(values.dtype, values.shape, column.meaning, origin)
    return forms


def agree_on_types(comm: Any, held: dict[str, Source]) -> None:
    """Collective. Widens text, and gives a rank the masks and fills that only others needed."""
    mine = {name: _forms(source) for name, source in held.items()}
    fills = {name: source.fills for name, source in held.items()}
    everyones, everyones_fills = zip(*comm.allgather((mine, fills)), strict=True)
    for rank, theirs in enumerate(everyones):
        if list(theirs) != list(everyones[0]):
            raise Error(f"ranks 0 and {rank} do not give arrays for the same keys.")
    if sum(source.role == "input" for source in held.values()) > 1 and comm.size > 1:
        raise Error("with `comm`, each rank gives its rows as one table. Concatenate them.")

    def conform() -> None:
        for name, source in held.items():
            if source.role != "whole":
                _conform(name, source, [theirs[name] for theirs in everyones])
            if source.missing is not None:
                for theirs in everyones_fills:
                    source.missing |= theirs[name]
                for key in sorted(source.missing):  # one order, so that the jobs are the same
                    source.missing[key] = source.missing.pop(key)

    together(comm, conform)


def _conform(name: str, source: Source, forms: list[dict[str, _Form]]) -> None:
    masks = {
        key + "_missing" for one in forms for key, form in one.items() if "mask" in form.meaning
    }
    names = [[key for key in one if key not in masks] for one in forms]
    for rank, theirs in enumerate(names):
        if set(theirs) != set(names[0]):
            raise Error(
                f"{name} has the columns {names[0]} on rank 0, but {theirs} on rank {rank}."
            )
    given = {column.name: column for column in source.columns}
    source.columns = []
    source.is_table |= bool(masks)
    for key in names[0]:
        form = _common(f"{name}:/{key}", [one[key] for one in forms])
        column = _like(given[key], form)
        if form.origin:
            source.origins[key] = form.origin
        if key + "_missing" not in masks:
            source.columns.append(column)
            continue
        mask = given.get(key + "_missing")
        flags = mask.values if mask else np.broadcast_to(False, column.values.shape)
        assert isinstance(flags, np.ndarray)
        source.columns += with_mask(column, flags)


def _outline(dtype: np.dtype[Any]) -> Any:
    """A type but for its byte order, its padding and the width of its text."""
    if dtype.names is not None:
        return [(name, _outline(dtype[name].base), dtype[name].shape) for name in dtype.names]
    return dtype.kind if dtype.kind in "SU" else dtype.str[1:]


def _common(where: str, forms: list[_Form]) -> _Form:
    """A rank with no rows has no say, since an empty list has no type."""
    voters = [(rank, form) for rank, form in enumerate(forms) if form.shape[:1] != (0,)]
    voters = voters or [(0, forms[0])]
    first, model = voters[0]
    if origins := {f"on rank {rank}": form.origin for rank, form in voters if form.origin}:
        model = replace(model, origin=merged(where, origins))
    for rank, form in voters:
        if _outline(form.dtype) != _outline(model.dtype) or form.shape[1:] != model.shape[1:]:
            raise Error(f"{where} is {model} on rank {first}, but {form} on rank {rank}.")
        if form.dtype != model.dtype:
            model = replace(model, dtype=np.promote_types(model.dtype, form.dtype))
    return model


def _like(column: Column, form: _Form) -> Column:
    values = column.values
    if values.shape[:1] == (0,):
        values = np.empty((0, *form.shape[1:]), form.dtype)
    elif isinstance(values, np.ndarray):
        values = values.astype(form.dtype, copy=False)
    return Column(column.name, values, form.meaning)
