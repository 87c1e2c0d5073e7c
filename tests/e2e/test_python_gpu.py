"""CuPy's and PyTorch's arrays, against NumPy. Each library's tests need it, and a GPU."""

import importlib
import sys

import numpy as np
import pytest
from user import BUILD

sys.path.insert(0, str(BUILD / "python"))
ladle = importlib.import_module("ladle")
rng = np.random.default_rng(22)


@pytest.fixture(params=["cupy", "torch"])
def to_gpu(request, tmp_path, monkeypatch):
    """Copies an array there, while a stream of the library's own is current."""
    library = pytest.importorskip(request.param)
    if not library.cuda.is_available():
        pytest.skip("needs a GPU")
    monkeypatch.chdir(tmp_path)
    if request.param == "cupy":
        with library.cuda.Stream(non_blocking=True):
            yield library.asarray
    else:
        with library.cuda.stream(library.cuda.Stream()):
            yield lambda array: library.as_tensor(array, device="cuda")


def to_host(array):
    return array.get() if hasattr(array, "get") else array.cpu().numpy()


@pytest.mark.parametrize("rows", [0, 1000, 3_000_000])
@pytest.mark.parametrize("below", [5, 2**63])
def test_bare_keys_stay_as_they_were(to_gpu, rows, below):
    keys = rng.integers(0, below, rows, np.uint64)
    given = to_gpu(keys)
    result = ladle.sort(given)["data"]
    assert type(result) is type(given)
    assert np.array_equal(to_host(result), np.sort(keys)) and np.array_equal(to_host(given), keys)


@pytest.mark.parametrize(
    "keys", [{}, {"device_memory": "4MiB"}, {"device": "cpu"}, {"output": "out.h5"}]
)
def test_a_table(to_gpu, keys):
    ids, wide = rng.integers(0, 1000, 300_000), rng.random((300_000, 6))
    columns = {"id": to_gpu(ids), "xyz": to_gpu(wide)[:, ::2], "odd": to_gpu(ids % 2 == 1)}
    table = ladle.sort(columns | {"host": -ids}, by="id", permutation=True, **keys)
    order = np.argsort(ids, kind="stable")
    expected = {"xyz": wide[:, ::2], "odd": ids % 2 == 1, "host": -ids}
    for name, column in (expected | {"ladle/permutation": np.arange(len(ids))}).items():
        assert np.array_equal(to_host(table[name]), column[order]), name


def test_filters_and_groups(to_gpu):
    ids, x = rng.integers(0, 1000, 100_000), rng.random(100_000)
    table = ladle.sort(
        {"id": to_gpu(ids), "x": to_gpu(x)},
        compute={"y": "2 * x"},
        where="id > 9",
        by="id",
        groups={"sum": "y", "output": "/sums"},
    )
    assert np.allclose(table.to_pandas("sums").y_sum, np.bincount(ids, 2 * x)[10:])


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_solves_and_products_in_both_orders(to_gpu, dtype):
    n = 600
    a = (rng.normal(size=(n, n)) * (1 + 1j if dtype == "c16" else 1)).astype(dtype)
    b, given = rng.random((n, 2)), to_gpu(a)
    for ours, theirs in ((given, a), (given.T, a.T)):
        for precision in ("double", "mixed"):
            x = ladle.solve(ours, to_gpu(b), precision=precision)["x"]
            assert np.allclose(theirs @ to_host(x), b)
        assert np.array_equal(to_host(ours), theirs)
        product = to_host(ladle.multiply(ours, given)["c"])
        assert np.allclose(product, theirs.astype(product.dtype) @ a)


def test_batches_and_least_squares(to_gpu):
    a, b = rng.normal(size=(50, 40, 40)), rng.random((50, 40))
    x = to_host(ladle.solve(to_gpu(a), to_gpu(b))["x"])
    assert np.allclose(np.einsum("sij,sj->si", a, x), b)
    a, b = a.reshape(-1, 40), b.reshape(-1)
    x = to_host(ladle.solve(to_gpu(a), to_gpu(b))["x"])
    assert np.allclose(x, np.linalg.lstsq(a, b, rcond=None)[0])
