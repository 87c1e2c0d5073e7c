"""The benchmarks of plain sorts and solves."""

from dataclasses import replace

import expert
import h5py
import numpy as np
from bench import SYSTEM, Bench, Row, Rows, mapped, read_once, require_same, require_solved

KEYS = {"input": "input.h5:/keys"}
TABLE = {"input": "input.h5:/", "by": "keys"}


def budgets(device: int, host: int | None = None) -> list[str]:
    return ["--device-memory", str(device)] + (["--host-memory", str(host)] if host else [])


def write_input(bench: Bench, **datasets: np.ndarray) -> None:
    with h5py.File(bench.folder / "input.h5", "w") as file:
        file.update(datasets)


def sort_kernels(bench: Bench) -> Rows:
    yield from bench.rows_of(bench.program("ladle_bench_sort"))


def factorizations(bench: Bench) -> Rows:
    yield from bench.rows_of(bench.program("ladle_bench_solvers"))


def keys(bench: Bench) -> Rows:
    import cupy

    size = 4 << 30
    source = bench.generate(keys=size // 8, dtype="int64")
    copy, wanted = bench.peer("copy", source), cupy.sort(cupy.asarray(mapped(source, "keys")))
    for tier, name, flags in (
        ("device", "4 GiB of keys, file to file", []),
        ("host", "The same keys, device budget 1/8", budgets(size // 8)),
        ("disk", "The same keys, both budgets 1/8", budgets(size // 8, size // 8)),
    ):
        run = bench.ladle("sort", KEYS, *flags)
        if not cupy.array_equal(cupy.asarray(mapped(run.output, "keys")), wanted):
            raise SystemExit(f"{run.output} is not sorted")
        assert run.entry["tier"] == tier
        yield Row(name, "a threaded copy", run.seconds, copy.seconds)


def beside_expert(bench: Bench, case: str, script: str) -> Row:
    source = bench.folder / "input.h5"
    read_once(source)
    run, peer = bench.ladle("solve", SYSTEM), expert.run(bench, script, source)
    require_solved(source, run)
    require_solved(source, peer)
    return Row(case, expert.NAME, run.job_seconds, peer.job_seconds)


def solve(bench: Bench) -> Rows:
    bench.generate(matrix=32768)
    yield beside_expert(bench, "Solve n = 32768, file to file", "solve")


def out_of_core(bench: Bench) -> Rows:
    n = 49152
    source = bench.generate(matrix=n)
    read_once(source)
    seconds = []
    for flags in (budgets(n * n * 8 // 4), []):
        run = bench.ladle("solve", SYSTEM, *flags)
        require_solved(source, run)
        seconds.append(run.seconds)
    yield Row(f"Solve n = {n}, device budget 1/4", "Ladle in core", seconds[0], seconds[1])


def batch(bench: Bench) -> Rows:
    random = np.random.default_rng(2)
    write_input(bench, a=random.random((10**6, 16, 16)), b=random.random((10**6, 16)))
    yield beside_expert(bench, "A million 16 x 16 systems, file to file", "batch")


def cpu_table(bench: Bench) -> Rows:
    rows, random = 30_000_000, np.random.default_rng(1)
    write_input(bench, keys=random.integers(0, 1 << 62, rows), payload=random.random(rows))
    run, peer = bench.ladle("sort", TABLE), bench.peer("numpy_sort", bench.folder / "input.h5")
    require_same(run, peer, "keys", "payload")
    case = "30 million rows with a payload, file to file"
    yield Row(case, "h5py + NumPy", run.seconds, peer.seconds)


def cpu_solve(bench: Bench) -> Rows:
    n = 6000
    source = bench.generate(matrix=n)
    run, peer = bench.ladle("solve", SYSTEM), bench.peer("scipy_solve", source)
    require_solved(source, run)
    require_solved(source, peer)
    yield Row(f"Solve n = {n}, file to file", "h5py + SciPy", run.seconds, peer.seconds)


def filtered(bench: Bench) -> Rows:
    """Only the HDF5 library undoes this filter, a whole chunk at a time."""
    rows, chunk = 1 << 26, 1 << 22
    values = np.random.default_rng(3).integers(0, 1 << 30, rows)
    with h5py.File(bench.folder / "input.h5", "w") as file:
        file.create_dataset("keys", data=values, chunks=(chunk,), scaleoffset=0)
    tight = bench.ladle("sort", KEYS, *budgets(8 * chunk, 20 * chunk))
    roomy = bench.ladle("sort", {**KEYS, "output": "roomy.h5"})
    require_same(tight, roomy, "keys")
    case = "512 MiB of keys with the scale-offset filter, host budget 2.5 chunks"
    yield Row(case, "Ladle with room", tight.seconds, roomy.seconds)


def scaling(bench: Bench) -> Rows:
    """Ten times the rows, under the same budgets, should take at most 13 times as long.

    The small sort runs ten times, so that both sides meet as much of the machine's noise.
    """
    rows, mib, once = 4_000_000, 1 << 20, replace(bench, repeats=1)

    def seconds(tier: str, flags: list[str]) -> float:
        entry = once.ladle("sort", {**KEYS, "permutation": True}, *flags).entry
        assert entry["tier"] == tier
        assert all(memory["peak"] <= memory["budget"] for memory in entry["memory"].values())
        return entry["end"] - entry["start"]

    def best_total(count: int, times: int, tier: str, flags: list[str]) -> float:
        bench.generate(keys=count)
        return min(sum(seconds(tier, flags) for _ in range(times)) for _ in range(bench.repeats))

    for tier, flags in (
        ("device", budgets(4096 * mib)),
        ("host", budgets(8 * mib, 4096 * mib)),
        ("disk", budgets(8 * mib, 8 * mib)),
    ):
        large, small = best_total(10 * rows, 1, tier, flags), best_total(rows, 10, tier, flags)
        yield Row(f"Sort 40 million rows, {tier} tier", "Ten sorts of 4 million", large, small)


SUITES = {
    "cuda": [sort_kernels, factorizations, keys, solve, out_of_core, batch],
    "cpu": [cpu_table, cpu_solve, filtered, scaling],
}
