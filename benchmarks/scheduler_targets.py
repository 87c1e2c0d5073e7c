#!/usr/bin/env python3
"""Holds the scheduler against its targets: predictions, memory seen from outside, and overheads."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MIB = 1 << 20
Json = dict[str, Any]


@dataclass
class Run:
    seconds: float
    resident: int  # the most, in bytes
    gpu: int  # the most by which the GPU's free memory fell
    jobs: list[Json]


class GpuWatch:
    """Samples the first GPU's used memory from outside the process."""

    def __init__(self) -> None:
        query = [
            "nvidia-smi",
            "-i",
            "0",
            "--query-gpu=memory.used",
            "--format=csv,noheader,nounits",
        ]
        self.before = int(subprocess.check_output(query))
        self.process = subprocess.Popen([*query, "-lms", "20"], stdout=subprocess.PIPE, text=True)

    def stop(self) -> int:
        self.process.terminate()
        samples = [int(word) for word in self.process.communicate()[0].split()]
        return (max(samples, default=self.before) - self.before) * MIB


def peak_resident(process: subprocess.Popen[bytes]) -> int:
    """Waits for the process. Its ru_maxrss would count this script's memory, from the fork."""
    peak = 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) << 10 if found else peak
        time.sleep(0.002)
    return peak


class Bench:
    def __init__(self, program: str, device: str, folder: Path) -> None:
        self.program, self.device, self.folder = program, device, folder
        self.flags = ["--device", device, "--profile", str(folder / "profile.json"), "--quiet"]
        self.misses = 0

    def check(self, what: str, measured: str, target: str, met: bool) -> None:
        self.misses += not met
        print(f"| {what} | {measured} | {target} | {'yes' if met else 'NO'} |", flush=True)

    def ladle(self, verb: str, jobs: list[Json], *flags: str, watch_gpu: bool = False) -> Run:
        file, report = self.folder / "jobs.yaml", self.folder / "report.json"
        file.write_text("jobs:\n" + "".join(f"- {json.dumps(job)}\n" for job in jobs))
        command = [self.program, verb, str(file), "--report", str(report), *self.flags, *flags]
        watch = GpuWatch() if watch_gpu and self.device == "cuda" else None
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        resident = peak_resident(process)
        seconds = time.perf_counter() - start
        gpu = watch.stop() if watch else 0
        if process.returncode != 0:
            sys.exit(f"failed: {' '.join(command)}")
        return Run(seconds, resident, gpu, json.loads(report.read_text())["jobs"])

    def calibrate(self) -> Json:
        """Returns the fixed costs."""
        jobs: list[Json] = [
            {"generate": {"matrix": 50, "output": "small.h5"}},
            {"sort": {"input": "small.h5:/b", "output": "small_sort.h5"}},
            {"solve": {"a": "small.h5:/a", "output": "small_solve.h5"}},
        ]
        quick = self.ladle("plan", jobs).seconds - self.ladle("plan", jobs).seconds
        self.check("Quick calibration", f"{quick:.2f} s", "< 1 s", quick < 1)
        start = time.perf_counter()
        command = [self.program, "calibrate", "--json", "--scratch", str(self.folder), *self.flags]
        profile = json.loads(subprocess.check_output(command))
        seconds = time.perf_counter() - start
        self.check("Full calibration", f"{seconds:.1f} s", "< 60 s", seconds < 60)
        self.ladle("run", jobs)
        return dict(profile["fixed_bytes"])

    def predictions(self, job: Json, device: int, host: int, fixed: Json) -> None:
        budgets = ["--device-memory", str(device), "--host-memory", str(host)]
        run = self.ladle("run", [job], "--force", *budgets, watch_gpu=True)
        entry = run.jobs[0]
        Path(entry["output"]).unlink()
        name, memory = f"{entry['kind']}, {entry['tier']} tier", entry["memory"]
        held = all(tier["peak"] <= tier["predicted"] <= tier["budget"] for tier in memory.values())
        ratio = memory["device"]["predicted"] / memory["device"]["peak"]
        self.check(f"{name}: predicted / peak", f"{ratio:.3f}", "1 to 1.1", held and ratio <= 1.1)

        # What was predicted is a tighter bound than the budget.
        on_device, on_host = memory["device"]["predicted"], memory["host"]["predicted"]
        seen = {"resident set": (run.resident, on_host, host, fixed["host"])}
        if self.device == "cuda":
            seen["GPU memory"] = (run.gpu, on_device, device, fixed["context"] + fixed["device"])
        else:
            seen["resident set"] = (run.resident, on_host + on_device, host + device, fixed["host"])
        for what, (used, predicted, budget, cost) in seen.items():
            measured = f"{used // MIB} MiB ({predicted // MIB} predicted)"
            target = f"<= {budget // MIB} + {cost // MIB} MiB"
            self.check(f"{name}: {what}", measured, target, used <= budget + cost)

        taken, expected = entry["end"] - entry["start"], entry["predicted_seconds"]
        close = taken <= 5 or abs(expected / taken - 1) <= 0.3
        measured = f"{taken:.2f} s ({expected:.2f} predicted)"
        self.check(f"{name}: time", measured, "within 30%, if over 5 s", close)

    def tiers(self, keys: int, order: int, fixed: Json) -> None:
        data = [{"keys": keys, "output": "keys.h5"}, {"matrix": order, "output": "system.h5"}]
        self.ladle("run", [{"generate": spec} for spec in data])
        sort = {"sort": {"input": "keys.h5", "output": "sorted.h5"}}
        solve = {"solve": {"a": "system.h5:/a", "b": "system.h5:/b", "output": "x.h5"}}
        for job, size in ((sort, 8 * keys), (solve, 8 * order**2)):
            for device, host in ((3 * size, size), (size // 4, 2 * size), (size // 4, size // 4)):
                self.predictions(job, device, host, fixed)

    def overheads(self) -> None:
        def small(count: int) -> list[Json]:
            kinds = [("sort", {"input": "small.h5:/b"}), ("solve", {"a": "small.h5:/a"})]
            return [
                {kinds[i % 2][0]: {**kinds[i % 2][1], "output": f"out/{i}.h5"}}
                for i in range(count)
            ]

        seconds = self.ladle("plan", small(10_000)).seconds
        self.check("Planning 10,000 jobs", f"{seconds:.1f} s", "< 10 s", seconds < 10)
        each = (
            self.ladle("run", small(202)).seconds - self.ladle("run", small(2), "--force").seconds
        ) / 200
        self.check("A small job, with its sync", f"{1e3 * each:.1f} ms", "< 20 ms", each < 0.02)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=shutil.which("build/ladle") or "ladle")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--folder", default=".", help="where the data goes, for a while")
    parser.add_argument("--keys", type=int, help="default: 2^26 on the CPU, 2^30 on a GPU")
    parser.add_argument("--order", type=int, help="default: 8000 on the CPU, 40000 on a GPU")
    parser.add_argument("--keep-profile", metavar="FILE", help="where to copy the profile")
    arguments = parser.parse_args()
    keys, order = (1 << 30, 40_000) if arguments.device == "cuda" else (1 << 26, 8000)
    print("| Case | Measured | Target | Met |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        bench = Bench(arguments.program, arguments.device, Path(folder).resolve())
        fixed = bench.calibrate()
        if arguments.keep_profile:
            shutil.copy(bench.folder / "profile.json", arguments.keep_profile)
        bench.overheads()
        bench.tiers(arguments.keys or keys, arguments.order or order, fixed)
    return 1 if bench.misses else 0


if __name__ == "__main__":
    sys.exit(main())
