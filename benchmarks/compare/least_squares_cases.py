"""Tall least squares. The rows compare jobs: the script's start is not counted."""

from collections.abc import Callable

import expert
import h5py
from bench import SYSTEM, Bench, Row, Rows, mapped


def least_squares(bench: Bench) -> Rows:
    import cupy

    for rows, n in ((4_000_000, 128), (200_000, 4096)):
        m, random = max(bench.size(rows), 2 * n), cupy.random.default_rng(n)
        a, b = random.standard_normal((m, n)), random.standard_normal(m)
        source = bench.folder / "input.h5"
        with h5py.File(source, "w") as file:
            file.update(a=a.get(), b=b.get())
        run, peer = bench.ladle("solve", SYSTEM), expert.run(bench, "least_squares", source)
        for each in (run, peer):
            x = cupy.asarray(mapped(each.output, "x"))
            if not cupy.linalg.norm((b - a @ x) @ a) < 1e-12 * cupy.linalg.norm(b @ a):
                raise SystemExit(f"{each.output} does not minimise the residual")
        case = f"Least squares, {m:,} x {n}, file to file"
        yield Row(case, "the expert's script, less its start", run.job_seconds, peer.job_seconds)


SUITES: dict[str, list[Callable[[Bench], Rows]]] = {"cuda": [least_squares]}
