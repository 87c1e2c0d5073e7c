"""LDLT beside Ladle's own LU, on one symmetric matrix that is not definite."""

import h5py
import numpy as np
from bench import SYSTEM, Bench, Row, Rows, mapped, require_solved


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
        for first in range(0, n, 1024):
            stored[first : first + 1024] = to_host(a[first : first + 1024])


def ldlt(bench: Bench) -> Rows:
    n = bench.size(8192 if bench.device == "cpu" else 32768)
    write_indefinite(bench, n)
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
