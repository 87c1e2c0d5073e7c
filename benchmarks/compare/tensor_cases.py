"""Single precision on the tensor cores, and Cholesky from half of a matrix."""

from bench import Bench, Rows


def single_precision(bench: Bench) -> Rows:
    for case in ("single LU", "single complex LU"):
        yield from bench.rows_of(bench.program("ladle_bench_solvers"), "65536", "0", case)


SUITES = {"cuda": [single_precision]}
