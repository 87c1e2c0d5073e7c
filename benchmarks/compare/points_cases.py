"""Gaussian processes from points, and products, beside PyTorch in this process."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import h5py
import numpy as np
from bench import Bench, Row, Rows, Run, mapped, package

Tensor = Any
LENGTH, NOISE = 0.3, 0.01
PRIOR = {"kernel": "matern32", "points": "x.npy", "length": LENGTH}
FIT = {"a": PRIOR, "b": "y.npy", "shift": NOISE, "want": ["logdet"]}


def on_gpu(values: np.ndarray) -> Tensor:
    import torch

    return torch.tensor(np.asarray(values), device="cuda")


def fastest(bench: Bench, work: Callable[[], Tensor]) -> tuple[float, Tensor]:
    """The least seconds and the result. It leaves the GPU's memory to the next program."""
    import torch

    times = []
    for _ in range(bench.repeats):
        result = None
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    torch.cuda.empty_cache()
    return min(times), result


def require_close(what: str, got: Tensor, expected: Tensor, tolerance: float) -> None:
    error = float((got - expected).abs().max() / expected.abs().max())
    if not error <= tolerance:
        raise SystemExit(f"{what} is off by {error:.1e}")


def observations(bench: Bench, n: int) -> tuple[Tensor, Tensor]:
    rng = np.random.default_rng(1)
    x = rng.random((n, 3))
    y = np.sin(5 * x[:, 0]) + 0.1 * rng.standard_normal(n)
    np.save(bench.folder / "x.npy", x)
    np.save(bench.folder / "y.npy", y)
    return on_gpu(x), on_gpu(y)


def matern(rows: Tensor, columns: Tensor, out: Tensor = None) -> Tensor:
    import torch

    s = torch.cdist(rows, columns).mul_(-math.sqrt(3) / LENGTH)
    decay = s.exp()
    return torch.addcmul(decay, s, decay, value=-1, out=out)


def fit_by_torch(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The weights and the log-determinant, in the memory of one matrix."""
    import torch

    k = x.new_empty(len(x), len(x))
    for rows, block in zip(x.split(2048), k.split(2048), strict=True):
        matern(rows, x, block)
    k.diagonal().add_(NOISE)
    factor = k.mT
    torch.linalg.cholesky_ex(factor, out=(factor, x.new_empty(0, dtype=torch.int32)))
    half = torch.linalg.solve_triangular(factor, y[:, None], upper=False)
    weights = torch.linalg.solve_triangular(factor.mT, half, upper=True)
    return weights[:, 0], 2 * factor.diagonal().log().sum()


def predict_by_torch(new: Tensor, x: Tensor, weights: Tensor) -> Tensor:
    import torch

    return torch.cat([matern(rows, x) @ weights for rows in new.split(2048)])


def result(run: Run, name: str) -> Tensor:
    with h5py.File(run.output) as file:
        return on_gpu(file[name][()])


def gaussian_process(bench: Bench) -> Rows:
    n = bench.size(65536)
    x, y = observations(bench, n)
    predict_by_torch(x[:4096], x[:4096], fit_by_torch(x[:4096], y[:4096])[0])  # loads its libraries
    seconds, (weights, logdet) = fastest(bench, lambda: fit_by_torch(x, y))
    peer = "PyTorch: the kernel, then Cholesky"
    for precision, digits in (("double", 1e-9), ("mixed", 1e-3)):
        call = partial(package(bench).solve, shift=NOISE, precision=precision)
        call(PRIOR | {"points": x[:16384]}, y[:16384])  # likewise
        warm, fit = fastest(bench, partial(call, PRIOR | {"points": x}, y))
        run = bench.ladle("solve", FIT | {"precision": precision})
        for found in (fit, {name: result(run, name) for name in ("x", "logdet")}):
            require_close("x", found["x"], weights, 1e-6)
            require_close("logdet", found["logdet"], logdet, digits)
        case = f"Gaussian process on {n:,} points, {precision}, from Python"
        yield Row(case, peer, warm, seconds)
        yield Row("The same as a job, which also loads cuBLAS", peer, run.job_seconds, seconds)

    new = np.random.default_rng(2).random((bench.size(1_000_000), 3))
    np.save(bench.folder / "new.npy", new)
    np.save(bench.folder / "weights.npy", weights.cpu().numpy())
    cross = PRIOR | {"points": "new.npy", "to": "x.npy"}
    run = bench.ladle("multiply", {"a": cross, "b": "weights.npy"})
    seconds, means = fastest(bench, lambda: predict_by_torch(on_gpu(new), x, weights))
    require_close("c", result(run, "c"), means, 1e-8)
    yield Row(f"Its means at {len(new):,} points", "PyTorch, in blocks", run.job_seconds, seconds)


def large_gaussian_process(bench: Bench) -> Rows:
    """No peer fits the GPU, so the row has the time that it is held to."""
    import torch

    n = bench.size(180_000)
    x, y = observations(bench, n)
    run = bench.ladle("solve", FIT | {"precision": "mixed"}, "--device-memory", "75GiB")
    if (run.entry["tier"], run.entry["precision"]) != ("device", "mixed"):
        raise SystemExit(f"it ran on the {run.entry['tier']}, in {run.entry['precision']}")
    weights, some = result(run, "x"), slice(None, None, 64)
    fitted = predict_by_torch(x[some], x, weights) + NOISE * weights[some]
    require_close("K x", fitted, y[some], 1e-8)
    torch.cuda.empty_cache()
    yield Row(f"Gaussian process on {n:,} points, mixed", "a limit of 25 s", run.job_seconds, 25)


def product_on_the_device(bench: Bench) -> Rows:
    import torch

    ladle, n = package(bench), bench.size(32768)
    a, b = torch.randn(2, n, n, dtype=torch.float64, device="cuda")
    for multiply in (ladle.multiply, torch.matmul):  # loads their libraries
        multiply(a[:2048, :2048].contiguous(), b[:2048, :2048].contiguous())
    ours, c = fastest(bench, lambda: ladle.multiply(a, b)["c"])
    theirs, expected = fastest(bench, lambda: a @ b)
    require_close("c", c, expected, 1e-12)
    yield Row(f"Product, n = {n}, of arrays on the GPU", "cuBLAS", ours, theirs)


def product_of_files(bench: Bench) -> Rows:
    """The peer reads as expert.py does, and writes a block of rows while it makes the next."""
    import os
    from concurrent.futures import ThreadPoolExecutor

    import expert
    import torch

    n = bench.size(32768)
    source, target = bench.generate(matrix=n), bench.folder / "peer.bin"
    run = bench.ladle("multiply", {"a": "input.h5:/a", "b": "input.h5:/a"})
    some = on_gpu(mapped(run.output, "c")[::509])
    run.output.unlink()

    def script() -> Tensor:
        shape = len(os.sched_getaffinity(0)), expert.BLOCK
        pinned = torch.empty(shape, dtype=torch.uint8, pin_memory=True)
        with h5py.File(source) as file:
            a, b = expert.upload(file["a"], pinned), expert.upload(file["a"], pinned)
        c, buffer = torch.empty_like(a), torch.empty(256, n, dtype=a.dtype, pin_memory=True)
        with target.open("wb") as output, ThreadPoolExecutor(1) as writer:

            def write(block: Tensor, made: Any) -> None:
                made.synchronize()
                with torch.cuda.stream(torch.cuda.Stream()):
                    for rows in block.split(len(buffer)):
                        output.write(buffer[: len(rows)].copy_(rows).numpy())

            writes = []
            for rows, block in zip(a.split(2048), c.split(2048), strict=True):
                torch.matmul(rows, b, out=block)
                writes.append(
                    writer.submit(write, block, torch.cuda.current_stream().record_event())
                )
            for one in writes:
                one.result()
            os.fsync(output.fileno())
        return c[::509].clone()

    seconds, expected = fastest(bench, script)
    target.unlink()
    require_close("c", some, expected, 1e-12)
    yield Row(
        f"Product, n = {n}, from a file to a file", "a script on cuBLAS", run.job_seconds, seconds
    )


SUITES = {
    "cuda": [gaussian_process, large_gaussian_process, product_on_the_device, product_of_files]
}
