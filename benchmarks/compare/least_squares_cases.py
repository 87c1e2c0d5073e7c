"""Tall least squares. The rows compare jobs: the script's start is not counted."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import expert
import h5py
from bench import SYSTEM, Bench, Row, Rows, mapped, read_once


def write_system(path: Path, a: Any, b: Any) -> None:
    """From CuPy's arrays. Threads write `a`, since h5py alone is slow."""
    with h5py.File(path, "w") as file:
        file["b"] = b.get()
        dataset = file.create_dataset("a", a.shape, a.dtype)
        dataset[-1] = 0  # gives it its place in the file
        start, step = dataset.id.get_offset(), (32 << 20) // a[0].nbytes

    def write(row: int) -> None:
        with path.open("r+b") as target:
            target.seek(start + row * a[0].nbytes)
            target.write(a[row : row + step].get())

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(0, len(a), step)))


def least_squares(bench: Bench) -> Rows:
    import cupy

    for rows, n in ((4_000_000, 128), (200_000, 4096)):
        m, random = max(bench.size(rows), 2 * n), cupy.random.default_rng(n)
        a, b = random.standard_normal((m, n)), random.standard_normal(m)
        source = bench.folder / "input.h5"
        write_system(source, a, b)
        read_once(source)
        run, peer = bench.ladle("solve", SYSTEM), expert.run(bench, "least_squares", source)
        for each in (run, peer):
            x = cupy.asarray(mapped(each.output, "x"))
            if not cupy.linalg.norm((b - a @ x) @ a) < 1e-12 * cupy.linalg.norm(b @ a):
                raise SystemExit(f"{each.output} does not minimise the residual")
        case = f"Least squares, {m:,} x {n}, file to file"
        yield Row(case, expert.NAME, run.job_seconds, peer.job_seconds)


SUITES: dict[str, list[Callable[[Bench], Rows]]] = {"cuda": [least_squares]}
