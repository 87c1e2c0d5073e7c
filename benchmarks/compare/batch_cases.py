"""Batches of mid-size systems. The rows compare jobs: neither side's start is counted."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import expert
import h5py
import numpy as np
from bench import SYSTEM, Bench, Row, Rows, Run, mapped


def write_batch(bench: Bench, arrays: ModuleType, n: int, size: int) -> tuple[Path, Callable]:
    """The input, made with NumPy or CuPy, and a check of any run's solutions."""
    random, count = arrays.random.default_rng(n), max(1, bench.size(size) // (8 * n * n))
    a, b = random.standard_normal((count, n, n)), random.standard_normal((count, n))
    source = bench.folder / "input.h5"
    with h5py.File(source, "w") as file:
        file.update({"a": a, "b": b} if arrays is np else {"a": a.get(), "b": b.get()})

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
        yield Row(case, "the expert's script, less its start", run.job_seconds, peer.job_seconds)


def with_numpy(source: Path, output: Path) -> Run:
    start = time.perf_counter()
    with h5py.File(source) as file:
        a, b = file["a"][()], file["b"][()]
    read = time.perf_counter()
    x = np.linalg.solve(a, b[..., None])[..., 0]
    solved = time.perf_counter()
    with h5py.File(output, "w") as file:
        file["x"] = x
    print(f"NumPy: read {read - start:.2f}, solve {solved - read:.2f}", file=sys.stderr)
    return Run(time.perf_counter() - start, output, {})


def cpu_batches(bench: Bench) -> Rows:
    for n in (64, 128, 256, 512):
        source, require_solved = write_batch(bench, np, n, 512 << 20)
        run = bench.ladle("solve", SYSTEM)
        peers = [with_numpy(source, bench.folder / "peer.h5") for _ in range(bench.repeats)]
        require_solved(run)
        require_solved(peers[-1])
        case, best = f"512 MiB of {n} x {n} systems, file to file", min(p.seconds for p in peers)
        yield Row(case, "h5py + NumPy, less their start", run.job_seconds, best)


SUITES: dict[str, list[Callable[[Bench], Rows]]] = {
    "cuda": [mid_size_batches],
    "cpu": [cpu_batches],
}
