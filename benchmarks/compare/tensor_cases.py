"""Single precision on the tensor cores, and Cholesky from half of a matrix."""

from bench import SYSTEM, Bench, Row, Rows, read_once, require_solved


def single_precision(bench: Bench) -> Rows:
    for case in ("single LU", "single complex LU"):
        yield from bench.rows_of(bench.program("ladle_bench_solvers"), "65536", "0", case)


def triangle(bench: Bench) -> Rows:
    n = 32768
    source = bench.generate(matrix=n, kind="spd")
    read_once(source)
    seconds = []
    for keys in ({"triangle": "lower"}, {}):
        run = bench.ladle("solve", {**SYSTEM, "method": "cholesky", **keys})
        require_solved(source, run)
        seconds.append(run.job_seconds)
    yield Row(f"Cholesky n = {n}, with `triangle`", "Ladle without it", seconds[0], seconds[1])


SUITES = {"cuda": [single_precision, triangle]}
