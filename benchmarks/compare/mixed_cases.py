"""Solves to double's accuracy from single factors."""

from collections.abc import Callable
from pathlib import Path

import expert
from bench import SYSTEM, Bench, Row, Rows, Run, mapped, read_once


def require_all_solved(source: Path, runs: list[Run]) -> None:
    """To a backward error of 100 roundings, in one pass over the matrix on the GPU."""
    import cupy

    a, b = mapped(source, "a"), cupy.asarray(mapped(source, "b"))
    x = cupy.stack([cupy.asarray(mapped(run.output, "x")) for run in runs], axis=1)
    residuals, column_sums = cupy.zeros(len(runs)), cupy.zeros(len(b))
    for first in range(0, len(b), 1024):
        rows = cupy.asarray(a[first : first + 1024])
        residuals += abs(b[first : first + 1024, None] - rows @ x).sum(axis=0)
        column_sums += abs(rows).sum(axis=0)
    errors = (residuals / (column_sums.max() * abs(x).sum(axis=0))).tolist()
    for run, error in zip(runs, errors, strict=True):
        if not error < 100 * 2.0**-52:
            raise SystemExit(f"{run.output} has a backward error of {error:.1e}")


def mixed_on_device(bench: Bench) -> Rows:
    for case in ("mixed LU", "mixed Cholesky"):
        yield from bench.rows_of(bench.program("ladle_bench_solvers"), "65536", "0", case)


def mixed_file_to_file(bench: Bench) -> Rows:
    n = bench.size(65536)
    source = bench.generate(matrix=n)
    read_once(source)
    run = bench.ladle("solve", {**SYSTEM, "precision": "mixed"})
    assert run.entry["precision"] == "mixed"
    peer = expert.run(bench, "solve", source)
    require_all_solved(source, [run, peer])
    case = f"Solve n = {n}, mixed, file to file"
    yield Row(case, expert.NAME, run.job_seconds, peer.job_seconds)


SUITES: dict[str, list[Callable[[Bench], Rows]]] = {"cuda": [mixed_on_device, mixed_file_to_file]}
