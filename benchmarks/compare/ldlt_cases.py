"""LDLT beside Ladle's own LU, on one symmetric matrix that is not definite."""

import os
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
from bench import SYSTEM, Bench, Row, Rows, mapped, read_once, require_solved


def write_indefinite(bench: Bench, n: int) -> None:
    """Gaussian, with no heavy diagonal: most pivots are 2 x 2, and the search is at its longest."""
    if bench.device == "cpu":
        xp, to_host = np, np.asarray
    else:
        import cupy

        xp, to_host = cupy, cupy.asnumpy
    a = xp.random.default_rng(1).standard_normal((n, n))
    a = a + a.T
    with h5py.File(bench.folder / "input.h5", "w") as file:
        file["b"] = np.cos(np.arange(n))
        stored = file.create_dataset("a", (n, n), "f8")
        stored[0, 0] = 0  # gives it its place
        start = stored.id.get_offset()
    with open(bench.folder / "input.h5", "r+b") as raw, ThreadPoolExecutor(8) as pool:

        def put(first: int) -> None:
            rows = to_host(a[first : first + 256])
            if os.pwrite(raw.fileno(), rows.data, start + first * n * 8) != rows.nbytes:
                raise OSError("the input was cut short")

        list(pool.map(put, range(0, n, 256)))


def ldlt(bench: Bench) -> Rows:
    n = bench.size(8192 if bench.device == "cpu" else 32768)
    write_indefinite(bench, n)
    read_once(bench.folder / "input.h5")
    ours, lu = (
        bench.ladle("solve", {**SYSTEM, "method": method, "output": f"{method}.h5"})
        for method in ("ldlt", "lu")
    )
    for run in (ours, lu):
        require_solved(bench.folder / "input.h5", run)
    with h5py.File(lu.output) as file:
        sign = file["sign"][()]
    same_logdet = np.isclose(ours.entry["logdet"], lu.entry["logdet"], rtol=1e-9)
    if not same_logdet or (-1) ** mapped(ours.output, "inertia")[1] != sign:
        raise SystemExit("LDLT and LU disagree on the determinant")
    factoring = [run.entry["phases"]["factor"] for run in (ours, lu)]
    yield Row(f"LDLT, n = {n}, factoring", "Ladle's LU", factoring[0], factoring[1])
    yield Row(f"LDLT, n = {n}, the job", "Ladle's LU", ours.job_seconds, lu.job_seconds)


SUITES = {"cuda": [ldlt], "cpu": [ldlt]}
