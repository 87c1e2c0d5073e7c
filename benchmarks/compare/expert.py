"""What an expert would write without Ladle: `expert.py NAME INPUT OUTPUT`.

Threads read the contiguous datasets `a` and `b` through pinned buffers to the GPU, PyTorch calls
the library on them, and `x` goes to a synced HDF5 file. `run` times the whole process, and also the
job alone: from opening the input to the sync, with the imports done and the libraries started.
"""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import h5py
from bench import Bench, Run

Tensor = Any
BLOCK = 4 << 20
NAME = "the expert's script"


def upload(dataset: h5py.Dataset, pinned: Tensor) -> Tensor:
    """Each thread reads into its own row of `pinned`, and copies from there on its own stream."""
    import torch

    whole = torch.empty(dataset.nbytes, dtype=torch.uint8, device="cuda")
    reader, start = os.open(dataset.file.filename, os.O_RDONLY), dataset.id.get_offset()
    offsets = iter(range(0, len(whole), pinned.shape[1]))

    def share(buffer: Tensor) -> None:
        with torch.cuda.stream(torch.cuda.Stream()):
            for offset in offsets:
                target = whole[offset : offset + len(buffer)]
                piece = buffer[: len(target)]
                if os.preadv(reader, [piece.numpy()], start + offset) != len(piece):
                    raise OSError(f"{dataset.name} is cut short")
                target.copy_(piece)

    with ThreadPoolExecutor(len(pinned)) as pool:
        list(pool.map(share, pinned))
    os.close(reader)
    return whole.view(getattr(torch, dataset.dtype.name)).view(dataset.shape)


def solve(a: Tensor, b: Tensor) -> Tensor:
    """C order is the transpose in the library's order, so that is factored where it lies."""
    import torch

    lu, pivots, info = a.mT, a.new_empty(0, dtype=torch.int32), a.new_empty(0, dtype=torch.int32)
    torch.linalg.lu_factor_ex(lu, out=(lu, pivots, info))
    return torch.linalg.lu_solve(lu, pivots, b.conj(), adjoint=True).conj().resolve_conj()


def cholesky(a: Tensor, b: Tensor) -> Tensor:
    """Of a real symmetric matrix, in place."""
    import torch

    factor = a.mT
    torch.linalg.cholesky_ex(factor, out=(factor, a.new_empty(0, dtype=torch.int32)))
    y = torch.linalg.solve_triangular(factor, b, upper=False)
    return torch.linalg.solve_triangular(factor.mT, y, upper=True)


def least_squares(a: Tensor, b: Tensor) -> Tensor:
    """The R of [A b] has Q^H b beside the R of A, so Q is never applied."""
    import torch

    n = a.shape[1]
    r = torch.geqrf(torch.cat([a, b], dim=1))[0][:n]
    return torch.linalg.solve_triangular(r[:, :n], r[:, n:], upper=True)


def batch(a: Tensor, b: Tensor) -> Tensor:
    import torch

    return torch.linalg.solve_ex(a, b)[0]


SCRIPTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    script.__name__: script for script in (solve, cholesky, least_squares, batch)
}


def start_libraries(name: str, source: str) -> None:
    """Solves a few small systems, so that loading the libraries counts with the imports."""
    import torch

    with h5py.File(source) as file:
        shape, dtype = file["a"].shape, getattr(torch, file["a"].dtype.name)
    n = min(shape[-1], 2048)
    a = torch.eye(n, dtype=dtype, device="cuda").repeat(*(min(k, 17) for k in shape[:-2]), 1, 1)
    SCRIPTS[name](a, a[..., :1].clone()).cpu()


def main(name: str, source: str, target: str) -> None:
    import torch

    start_libraries(name, source)
    start = time.perf_counter()
    pinned = torch.empty(len(os.sched_getaffinity(0)), BLOCK, dtype=torch.uint8, pin_memory=True)
    with h5py.File(source) as file:
        a, b = upload(file["a"], pinned), upload(file["b"], pinned)
    read = time.perf_counter()
    x = SCRIPTS[name](a, b) if b.ndim == a.ndim else SCRIPTS[name](a, b[..., None])[..., 0]
    x = x.cpu().numpy()
    solved = time.perf_counter()
    with h5py.File(target, "w") as file:
        file["x"] = x
    os.fsync(os.open(target, os.O_RDONLY))
    end = time.perf_counter()
    Path(target).with_suffix(".seconds").write_text(str(end - start))
    phases = f"read {read - start:.2f}, solve {solved - read:.2f}, write {end - solved:.2f}"
    print(f"expert, {name}: job {end - start:.2f} s; {phases}", file=sys.stderr)


def run(bench: Bench, name: str, source: Path) -> Run:
    """The fastest job of the repeats. Like Ladle's, it has `seconds` and `job_seconds`."""
    output, runs = bench.folder / "peer.h5", []
    for _ in range(bench.repeats):
        runs.append(bench.timed([sys.executable, __file__, name, str(source), str(output)], output))
        runs[-1].entry = {"start": 0, "end": float(output.with_suffix(".seconds").read_text())}
    return min(runs, key=lambda run: run.job_seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
