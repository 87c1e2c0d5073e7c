"""From arrays to arrays, in this process, beside the library that holds them."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from bench import Bench, Row, Rows, package

SECOND_CALL_GOAL = 0.005  # seconds


def fastest(
    work: Callable[[], Any], repeats: int, wait: Callable[[], Any] = lambda: None
) -> tuple[float, Any]:
    """Of some calls, each from an idle device, and the last one's result."""
    seconds, result = [], None
    for _ in range(repeats):
        result = None
        wait()
        start = time.perf_counter()
        result = work()
        wait()
        seconds.append(time.perf_counter() - start)
    entry = getattr(result, "report", None)
    if entry:
        phases = ", ".join(f"{name} {took:.4f}" for name, took in entry["phases"].items())
        times = f"call {min(seconds):.4f} s, job {entry['end'] - entry['start']:.4f} s"
        print(f"{entry['kind']}, {entry['strategy']}: {times}; {phases}", file=sys.stderr)
    return min(seconds), result


def require(condition: Any, what: str) -> None:
    if not condition:
        raise SystemExit(f"{what} is wrong")


def python_sort(bench: Bench) -> Rows:
    import cupy

    ladle, wait = package(bench), cupy.cuda.Device().synchronize
    halves = cupy.random.default_rng(1).integers(0, 1 << 32, bench.size(1 << 29), cupy.uint32)
    keys = halves.view(cupy.uint64)
    ours, table = fastest(lambda: ladle.sort(keys), 4 + bench.repeats, wait)
    theirs, expected = fastest(lambda: cupy.sort(keys), 4 + bench.repeats, wait)
    require((table["data"] == expected).all(), "the sorted CuPy array")
    del halves, table, expected
    cupy.get_default_memory_pool().free_all_blocks()
    yield Row(f"Sort {len(keys):,} uint64 in a CuPy array, checked", "cupy.sort", ours, theirs)


def python_solve(bench: Bench) -> Rows:
    import torch

    ladle, wait, n = package(bench), torch.cuda.synchronize, bench.size(32768)
    torch.manual_seed(1)
    a = torch.randn(n, n, dtype=torch.float64, device="cuda")
    b = torch.randn(n, dtype=torch.float64, device="cuda")
    norm = torch.linalg.matrix_norm(a, float("inf"))

    def check(x: Any, whose: str) -> None:
        require((a @ x - b).abs().max() < 1e-13 * norm * x.abs().max(), f"{whose} solution")

    theirs, x = fastest(lambda: torch.linalg.solve(a, b), 1 + bench.repeats, wait)
    check(x, "PyTorch's")
    for precision in ("double", "mixed"):
        keys = {"precision": precision}
        ours, fit = fastest(partial(ladle.solve, a, b, **keys), 1 + bench.repeats, wait)
        check(fit["x"], "Ladle's")
        case = f"Solve n = {n} in a PyTorch tensor, {precision}"
        yield Row(case, "torch.linalg.solve", ours, theirs)
    torch.cuda.empty_cache()


def python_frame(bench: Bench) -> Rows:
    import pandas

    ladle, rows, random = package(bench), bench.size(30_000_000), np.random.default_rng(1)
    frame = pandas.DataFrame({"id": random.integers(0, 1 << 62, rows)})
    frame["mass"], frame["kind"] = random.random(rows), random.integers(0, 6, rows, np.int32)
    frame["day"] = random.integers(0, 1 << 60, rows).view("M8[ns]")
    ours, got = fastest(
        lambda: ladle.sort(frame, by="id", device="cpu").to_pandas(), 1 + bench.repeats
    )
    theirs, expected = fastest(lambda: frame.sort_values("id", ignore_index=True), bench.repeats)
    require(got.equals(expected), "the sorted frame")
    yield Row(f"Sort a frame of {rows:,} rows, on the CPU", "pandas' sort_values", ours, theirs)


def python_second_call(bench: Bench) -> Rows:
    """The median of many, since they are so short."""
    ladle, numbers = package(bench), np.random.default_rng(1).random(1000)
    seconds = []
    for _ in range(51):
        start = time.perf_counter()
        table = ladle.sort(numbers, device=bench.device)
        seconds.append(time.perf_counter() - start)
    require(np.array_equal(table["data"], np.sort(numbers)), "the sorted array")
    median = float(np.median(seconds[1:]))
    yield Row("A later call from Python, on 1,000 numbers", "a goal", median, SECOND_CALL_GOAL)


SUITES = {
    "cuda": [python_sort, python_solve, python_frame, python_second_call],
    "cpu": [python_frame, python_second_call],
}
