"""Runs and times Ladle and its peers in one folder, and checks their results."""

import importlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

HERE = Path(__file__).resolve().parent
SYSTEM = {"a": "input.h5:/a", "b": "input.h5:/b"}


@dataclass
class Row:
    case: str
    peer: str
    ladle_seconds: float
    peer_seconds: float
    unit: str = "s"  # or "B", where the two figures are bytes


Rows = Iterator[Row]


@dataclass
class Run:
    seconds: float
    output: Path
    entry: dict[str, Any]  # of Ladle's report
    sent: int = 0  # bytes between hosts, as their launcher counts them

    @property
    def job_seconds(self) -> float:
        return float(self.entry["end"] - self.entry["start"])


@dataclass
class Bench:
    build: Path | None  # without it, the programs are on PATH
    folder: Path
    device: str
    repeats: int
    shrink: int = 1
    hosts: str = ""  # the command that launches on several
    on_hosts: bool = False  # whether each rank gets one
    rate: int = 0  # of their links, in bits a second; 0 sets no limit

    def size(self, full: int) -> int:
        return full // self.shrink

    def profile(self) -> Path:
        return next(Path(os.environ["XDG_CACHE_HOME"], "ladle").glob("*.json"))

    def program(self, name: str) -> str:
        if self.build is None:
            return name
        return str(self.build / ("" if name == "ladle" else "benchmarks") / name)

    def launcher(self, ranks: int) -> list[str]:
        if self.on_hosts:
            return shlex.split(self.hosts.format(hosts=ranks, rate=self.rate or ""))
        return [str(HERE.parents[1] / "scripts" / "launch"), str(ranks)] if ranks > 1 else []

    def timed(self, command: list[str], output: Path) -> Run:
        """The whole process, from an idle disk; the inputs stay in the page cache."""
        output.unlink(missing_ok=True)
        os.sync()
        start = time.perf_counter()
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        print(done.stderr, end="", file=sys.stderr)
        done.check_returncode()
        return Run(seconds, output, {}, bytes_sent(done.stderr))

    def ladle(
        self,
        kind: str,
        keys: dict[str, Any],
        *flags: str,
        ranks: int = 1,
        grid: list[int] | None = None,
    ) -> Run:
        jobs, report = self.folder / "jobs.yaml", self.folder / "report.json"
        keys = {"output": "ladle.h5", **keys}
        job = {"ranks": ranks, kind: keys} | ({"grid": grid} if grid else {})
        jobs.write_text(json.dumps({"jobs": [job]}))
        command = [*self.launcher(ranks), self.program("ladle"), "run", str(jobs), "--quiet"]
        command += ["--device", self.device, "--report", str(report), *flags]
        output, runs = self.folder / keys["output"], []
        for _ in range(1 if kind == "generate" else self.repeats):
            runs.append(self.timed(command, output))
            runs[-1].entry = json.loads(report.read_text())["jobs"][0]
        best = min(runs, key=lambda run: run.seconds)
        print(describe(kind, best), file=sys.stderr)
        return best

    def generate(self, **keys: Any) -> Path:
        return self.ladle("generate", {**keys, "output": "input.h5"}).output

    def peer(self, script: str, source: Path) -> Run:
        output = self.folder / "peer.h5"
        command = [sys.executable, str(HERE / "peers.py"), script, str(source), str(output)]
        runs = [self.timed(command, output) for _ in range(self.repeats)]
        return min(runs, key=lambda run: run.seconds)

    def rows_of(self, *command: str) -> list[Row]:
        """Runs a program that times and checks both sides itself."""
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        return [Row(**json.loads(line)) for line in lines.splitlines()]


def package(bench: Bench) -> Any:
    """That of the build, or else the installed one."""
    if bench.build is not None and str(bench.build / "python") not in sys.path:
        sys.path.insert(0, str(bench.build / "python"))
    return importlib.import_module("ladle")


def bytes_sent(text: str) -> int:
    return sum(map(int, re.findall(r"sent (\d+) bytes", text)))


def describe(kind: str, run: Run) -> str:
    entry = run.entry
    phases = ", ".join(f"{name} {seconds:.2f}" for name, seconds in entry["phases"].items())
    job, predicted = run.job_seconds, entry["predicted_seconds"]
    times = f"process {run.seconds:.2f} s, job {job:.2f} s, predicted {predicted:.2f} s"
    return f"{kind}, {entry['strategy']}: {times}; {phases}"


def read_once(source: Path) -> None:
    """The first read of a new file is the slowest, so neither side should make it."""
    threads, block = len(os.sched_getaffinity(0)), 4 << 20
    with source.open("rb") as file, ThreadPoolExecutor(threads) as pool:

        def share(thread: int) -> None:
            buffer = bytearray(block)
            for offset in range(thread * block, source.stat().st_size, threads * block):
                os.preadv(file.fileno(), [buffer], offset)

        list(pool.map(share, range(threads)))


def mapped(path: Path, name: str) -> np.ndarray:
    with h5py.File(path) as file:
        dataset = file[name]
        return np.memmap(path, dataset.dtype, "r", dataset.id.get_offset(), dataset.shape)


def require_same(one: Run, other: Run, *names: str) -> None:
    for name in names:
        if not np.array_equal(mapped(one.output, name), mapped(other.output, name)):
            raise SystemExit(f"{name} differs between {one.output} and {other.output}")


def require_solved(source: Path, run: Run) -> None:
    a, b, x = mapped(source, "a"), mapped(source, "b"), mapped(run.output, "x")
    residual = np.abs((a @ x[..., None])[..., 0] - b).max(axis=-1)
    scale = np.abs(a[..., 0, :]).sum(axis=-1) * np.abs(x).max(axis=-1)
    if not np.all(residual < 1e-12 * scale):
        raise SystemExit(f"{run.output} does not solve the system")
