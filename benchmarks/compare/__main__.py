"""Runs each benchmark beside its peer: python3 benchmarks/compare cuda --publish"""

import argparse
import importlib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from bench import HERE, Bench, Row, Rows
from publish import publish, table


def cases_of(suite: str) -> list[Callable[[Bench], Rows]]:
    """Each module lists its own. A case makes its input, and yields its rows."""
    modules = (importlib.import_module(path.stem) for path in sorted(HERE.glob("*_cases.py")))
    return [case for module in modules for case in module.SUITES.get(suite, [])]


def measure(arguments: argparse.Namespace) -> list[Row]:
    build = arguments.build.resolve() if arguments.build.is_dir() else None
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="ladle-bench-", dir=arguments.folder) as folder:
        bench = Bench(build, Path(folder).resolve(), arguments.suite, arguments.repeats)
        bench.shrink, bench.hosts = arguments.shrink, arguments.hosts
        if "XDG_CACHE_HOME" not in os.environ:  # else the profile there is used
            os.environ["XDG_CACHE_HOME"] = folder
            calibrate = [bench.program("ladle"), "calibrate", "--device", arguments.suite]
            subprocess.run(calibrate, check=True, cwd=folder, stdout=subprocess.DEVNULL)
        for case in cases_of(arguments.suite):
            if arguments.only and case.__name__ not in arguments.only:
                continue
            rows += case(bench)
            if arguments.save:
                arguments.save.write_text(json.dumps([asdict(row) for row in rows], indent=1))
    return rows


def main() -> None:
    root = HERE.parents[1]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["cuda", "cpu"])
    parser.add_argument("--only", nargs="+", metavar="CASE", help="names of their functions")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes on ranks")
    parser.add_argument(
        "--hosts",
        default="",
        metavar="COMMAND",
        help="launches one rank on each of {hosts} hosts, whose links carry {rate} bits a second "
        "unless that is empty, and prints `sent N bytes` for each on stderr",
    )
    parser.add_argument("--folder", type=Path, default=".", help="on the disk to measure")
    parser.add_argument("--build", type=Path, default=root / "build", help="if absent, use PATH")
    parser.add_argument("--save", type=Path, help="also write the rows to this JSON file")
    parser.add_argument("--load", type=Path, help="take the rows from such a file")
    parser.add_argument("--publish", action="store_true", help="rewrite docs/performance.md")
    arguments = parser.parse_args()

    if arguments.load:
        rows = [Row(**row) for row in json.loads(arguments.load.read_text())]
    else:
        rows = measure(arguments)
    print(table(rows), end="")
    if arguments.publish:
        publish(arguments.suite, rows, root / "docs" / "performance.md")


main()
