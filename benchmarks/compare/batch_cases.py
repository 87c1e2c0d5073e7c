"""Batches of mid-size systems. The rows compare jobs: neither side's start is counted."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import expert
import h5py
import numpy as np
from bench import SYSTEM, Bench, Row, Rows, Run, mapped, read_once

NUMPY_SCRIPT = """
import os, sys, time, h5py, numpy
start = time.perf_counter()
with h5py.File(sys.argv[1]) as source, h5py.File(sys.argv[2], "w") as target:
    target["x"] = numpy.linalg.solve(source["a"][()], source["b"][()][..., None])[..., 0]
os.fsync(os.open(sys.argv[2], os.O_RDONLY))
print(time.perf_counter() - start, file=open(sys.argv[2] + ".seconds", "w"))
"""


def write_batch(bench: Bench, arrays: ModuleType, n: int, size: int) -> tuple[Path, Callable]:
    """The input, made with NumPy or CuPy, and a check of any run's solutions."""
    random, count = arrays.random.default_rng(n), max(1, bench.size(size) // (8 * n * n))
    a, b = random.standard_normal((count, n, n)), random.standard_normal((count, n))
    source = bench.folder / "input.h5"
    with h5py.File(source, "w") as file:
        file.update({"a": a, "b": b} if arrays is np else {"a": a.get(), "b": b.get()})
    read_once(source)

    def require_solved(run: Run) -> None:
        x = arrays.asarray(mapped(run.output, "x"))
        residual = abs((a @ x[..., None])[..., 0] - b).max(axis=-1)
        if not (residual < 1e-12 * abs(a[:, 0]).sum(axis=-1) * abs(x).max(axis=-1)).all():
            raise SystemExit(f"{run.output} does not solve the systems")

    return source, require_solved


def mid_size_batches(bench: Bench) -> Rows:
    import cupy

    for n in (256, 512, 2048):
        source, require_solved = write_batch(bench, cupy, n, 2 << 30)
        run, peer = bench.ladle("solve", SYSTEM), expert.run(bench, "batch", source)
        require_solved(run)
        require_solved(peer)
        case = f"2 GiB of {n} x {n} systems, file to file"
        yield Row(case, expert.NAME, run.job_seconds, peer.job_seconds)


def with_numpy(bench: Bench, source: Path) -> Run:
    """On one thread or on all, whichever is faster."""
    output, runs = bench.folder / "peer.h5", []
    script = [sys.executable, "-c", NUMPY_SCRIPT, str(source), str(output)]
    for threads in [["env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"], []] * bench.repeats:
        runs.append(bench.timed([*threads, *script], output))
        runs[-1].entry = {"start": 0, "end": float(Path(f"{output}.seconds").read_text())}
    return min(runs, key=lambda run: run.job_seconds)


def cpu_batches(bench: Bench) -> Rows:
    for n in (64, 128, 256, 512):
        source, require_solved = write_batch(bench, np, n, 256 << 20)
        run, peer = bench.ladle("solve", SYSTEM), with_numpy(bench, source)
        require_solved(run)
        require_solved(peer)
        case = f"256 MiB of {n} x {n} systems, file to file"
        yield Row(case, "h5py + NumPy, less their start", run.job_seconds, peer.job_seconds)


SUITES: dict[str, list[Callable[[Bench], Rows]]] = {
    "cuda": [mid_size_batches],
    "cpu": [cpu_batches],
}
