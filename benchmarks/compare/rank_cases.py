"""The benchmarks of several ranks, and of checkpoints."""

import json
import subprocess
import sys
from dataclasses import replace
from typing import Any

import h5py
import numpy as np
from bench import HERE, SYSTEM, Bench, Row, Rows, Run, bytes_sent, read_once, require_solved

H200 = HERE.parents[1] / "tests" / "scheduler" / "profile-v1.json"


def solved(
    bench: Bench, *flags: str, ranks: int = 1, grid: list[int] | None = None, **keys: Any
) -> Run:
    run = bench.ladle("solve", {**SYSTEM, **keys}, *flags, ranks=ranks, grid=grid)
    require_solved(bench.folder / "input.h5", run)
    return run


def scalapack(bench: Bench, ranks: int, *words: object) -> subprocess.CompletedProcess[str]:
    command = [*bench.launcher(ranks), bench.program("ladle_bench_scalapack"), *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True)


def two_ranks(bench: Bench) -> Rows:
    n = bench.size(6000)
    bench.generate(matrix=n)
    for p, q in ((1, 2), (2, 1)):
        run = solved(bench, ranks=2, grid=[p, q], method="lu")
        tries = (scalapack(bench, 2, "lu", n, p, 64, 128, 256) for _ in range(bench.repeats))
        peer = min(float(done.stdout) for done in tries)
        yield Row(f"LU on {p} x {q}, n = {n}", "ScaLAPACK", run.entry["phases"]["factor"], peer)


def traffic(bench: Bench) -> Rows:
    """Whole solves, each side on the grid that sends least."""
    if not bench.hosts:
        return
    n, block, sides = bench.size(4096), bench.size(64), (2, 4, 8)
    hosts = replace(bench, on_hosts=True, repeats=1)
    for method, title, kind in (("lu", "LU", "general"), ("cholesky", "Cholesky", "spd")):
        bench.generate(matrix=n, kind=kind)
        solved(hosts, ranks=2)  # the first run on hosts also measures the network
        keys: dict[str, Any] = {"method": method, "block_size": block}
        ours = min(solved(hosts, ranks=16, grid=[p, 16 // p], **keys).sent for p in sides)
        peer = min(bytes_sent(scalapack(hosts, 16, method, n, p, block).stderr) for p in sides)
        yield Row(f"Bytes between 16 hosts: {title}, n = {n}", "ScaLAPACK", ours, peer, "B")


def shaped_link(bench: Bench) -> Rows:
    """The link takes as long for L, which is half the matrix, as the ranks for the arithmetic."""
    if not bench.hosts:
        return
    n = bench.size(6000)
    bench.generate(matrix=n)
    profile = bench.folder / "shaped.json"
    entry = json.loads(bench.profile().read_text())
    entry["parts"].pop("network_between_hosts", None)
    profile.write_text(json.dumps(entry))

    hosts = replace(bench, on_hosts=True)
    alone = solved(hosts, ranks=2, grid=[1, 2], method="lu").entry["phases"]["factor"]
    hosts.rate = round(64 * n * n / 2 / alone)
    run = solved(hosts, "--profile", str(profile), ranks=2, grid=[1, 2], method="lu")
    case = f"LU on 2 hosts at {hosts.rate / 1e6:.0f} Mbit/s, n = {n}"
    yield Row(case, "arithmetic or link alone", run.entry["phases"]["factor"], alone)
    yield Row(f"{case}, whole job", "the model", run.job_seconds, run.entry["predicted_seconds"])


def rehearsal(bench: Bench) -> Rows:
    """The CPU's link is about as slow, beside its steps, as the GPU's is beside its own."""
    on_gpu = bench.device == "cuda"
    n, side, width, rate = (246_000, 8, 1024, 25e9) if on_gpu else (47_360, 8, 256, 3e8)
    words = map(str, (bench.profile(), bench.size(n), side, bench.size(width), rate))
    launch = str(HERE.parents[1] / "scripts" / "launch")
    yield from bench.rows_of(launch, "1", bench.program("ladle_bench_rehearsal"), *words)


def modelled(bench: Bench) -> Rows:
    """Nothing runs: both sides are predictions for whole jobs, on the profile of an H200."""
    profile = json.loads(H200.read_text())
    profile["machine"]["network"] = 25e9
    (bench.folder / "h200.json").write_text(json.dumps(profile))

    def seconds(n: int, ranks: int) -> float:
        with h5py.File(bench.folder / "input.h5", "w") as file:
            file.create_dataset("a", (n, n), "f8")
        job = {"ranks": ranks, "solve": {"a": SYSTEM["a"], "method": "lu", "output": "plan.h5"}}
        (bench.folder / "jobs.yaml").write_text(json.dumps({"jobs": [job]}))
        command = [bench.program("ladle"), "plan", "jobs.yaml", "--json", "--ranks", str(ranks)]
        command += ["--profile", "h200.json", "--device-memory=126GiB", "--host-memory=480GiB"]
        plan = json.loads(subprocess.check_output(command, cwd=bench.folder))
        return float(plan["jobs"][0]["predicted_seconds"])

    ideal = seconds(125_000, 1)  # a 64th of the flops
    case = "Modelled: LU, n = 500000, on 64 GPUs with links of 25 GB/s"
    yield Row(case, "64 times one GPU's rate", seconds(500_000, 64), ideal)


def checkpoints(bench: Bench) -> Rows:
    """The disk must write the matrix in a tenth of the job's time, or none are planned.

    Two ranks take the same sweep on both sides, where one might take LAPACK.
    """
    n = bench.size(20000)
    bench.generate(matrix=n)
    saving = solved(bench, ranks=2)
    if saving.entry["memory"]["scratch"]["peak"] == 0:
        print("The job kept no checkpoint. Give --folder a faster disk.", file=sys.stderr)
        return
    plain = solved(bench, "--scratch-limit", "0", ranks=2)
    case = f"Solve n = {n}, default checkpoints"
    yield Row(case, "no checkpoints", saving.seconds, plain.seconds)


def shared_gpu(bench: Bench) -> Rows:
    n = bench.size(32768)
    read_once(bench.generate(matrix=n))
    one = solved(bench).job_seconds
    for ranks in (2, 4):
        case = f"Solve n = {n}, {ranks} ranks that share the GPU"
        yield Row(case, "one rank", solved(bench, ranks=ranks).job_seconds, one)


def gzip_output(bench: Bench) -> Rows:
    count = bench.size(7 << 26)
    bench.generate(keys=count, dtype="int64")
    keys = {"input": "input.h5:/keys", "compression": "gzip"}
    one = bench.ladle("sort", {**keys, "output": "peer.h5"})
    four = bench.ladle("sort", keys, ranks=4)
    with h5py.File(one.output) as first, h5py.File(four.output) as second:
        if not np.array_equal(first["keys"], second["keys"]):
            raise SystemExit(f"{one.output} and {four.output} differ")
    case = f"gzip output of {count / 2**27:.1f} GiB, 4 ranks"
    yield Row(case, "one rank", four.job_seconds, one.job_seconds)


SUITES = {
    "cuda": [shared_gpu, gzip_output, rehearsal, modelled],
    "cpu": [two_ranks, traffic, shaped_link, rehearsal, checkpoints],
}
