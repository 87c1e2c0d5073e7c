"""Ladle sorts tables and solves dense systems of any size, within a memory budget.

Each function takes a job's keys and the `resources` of a job file as keywords. Wherever a job takes
a source, it takes a path or an array: NumPy's, or on a GPU CuPy's or PyTorch's. Inputs are never
changed, and every result is checked. With `comm`, an mpi4py communicator, a call is collective.

>>> ladle.sort(np.array([3, 1, 2]))["data"]
array([1, 2, 3])
"""

from typing import Any

from . import _jobs, _native
from ._errors import Error, LadleWarning
from ._result import Result

__all__ = ["Error", "LadleWarning", "Result", "multiply", "plan", "run", "solve", "sort"]
__version__: str = _native.call({"command": "version"})["version"]


def sort(input: Any, by: Any = None, *, comm: Any = None, **keys: Any) -> Result:
    """Sorts a table stably, and may join, compute, filter and group on the way.

    `input` is a path, a dict of arrays, an array of records, a pandas frame, or a bare array, which
    is named `data`. With `comm`, each rank gives its own rows, and gets back as many, or an even
    share if the total changes.

    >>> stars = {"id": np.array([7, 3, 5]), "mass": np.array([0.5, 2.0, 1.0])}
    >>> table = ladle.sort(stars, by="id", where="mass > 0.7", permutation=True)
    >>> table["id"], table["ladle/permutation"]
    (array([3, 5]), array([1, 2]))

    With `output`, the results go to an HDF5 file, and are read when they are asked for.

    >>> ladle.sort(stars, by="mass", order="descending", output="stars.h5")["id"]
    array([3, 5, 7])
    """
    return _jobs.one_job("sort", {"input": input, "by": by, **keys}, comm)


def solve(a: Any = None, b: Any = None, *, comm: Any = None, **keys: Any) -> Result:
    """Solves a x = b: one system, a batch of them, or least squares.

    `a` may be described, as by a kernel and its points, and is then never stored whole. With
    `comm`, all ranks give the same sources and get the same result.

    >>> fit = ladle.solve(np.array([[2.0, 0.0], [0.0, 4.0]]), np.array([2.0, 2.0]))
    >>> fit["x"].round(12), round(float(fit["logdet"]), 3)
    (array([1. , 0.5]), 2.079)
    """
    return _jobs.one_job("solve", {"a": a, "b": b, **keys}, comm)


def multiply(a: Any, b: Any, *, comm: Any = None, **keys: Any) -> Result:
    """Computes c = a b, where either may be described, as in `solve`.

    >>> kernel = {"kernel": "linear", "points": np.array([0.0, 1.0, 3.0])}
    >>> ladle.multiply(kernel, np.ones(3))["c"]
    array([-4., -3., -5.])
    """
    return _jobs.one_job("multiply", {"a": a, "b": b, **keys}, comm)


def run(jobs: _jobs.Jobs, *, comm: Any = None, **resources: Any) -> dict[str, Any]:
    """Runs a job file, several, or a list of jobs, as `ladle run` does, and returns the report.

    If a job fails, the others still run, and then `Error` is raised with the report.

    >>> report = ladle.run([{"sort": {"input": np.array([2, 1]), "output": "sorted.h5"}}])
    >>> report["jobs"][0]["status"]
    'done'
    """
    return _jobs.batch("run", jobs, resources, comm)


def plan(
    jobs: _jobs.Jobs, *, ranks: int | None = None, comm: Any = None, **resources: Any
) -> dict[str, Any]:
    """Returns the report of what `run` would do. With `ranks`, for a cluster that is not there.

    >>> jobs = [{"sort": {"input": np.zeros(1_000_000), "output": "sorted.h5"}}]
    >>> ladle.plan(jobs, device_memory="1MiB", host_memory="1GiB")["jobs"][0]["tier"]
    'host'
    """
    return _jobs.batch("plan", jobs, resources, comm, ranks)
