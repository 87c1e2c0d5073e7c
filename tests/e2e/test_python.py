"""The Python package, as the build leaves it, against NumPy and pandas."""

import doctest
import importlib
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from astropy import units
from astropy.utils.masked import Masked
from pandas.testing import assert_frame_equal
from user import BUILD, LAUNCH, ROOT

sys.path.insert(0, str(BUILD / "python"))
ladle = importlib.import_module("ladle")
rng = np.random.default_rng(21)


@pytest.fixture(autouse=True)
def at_home(user, monkeypatch):
    user.env["PYTHONPATH"] = str(BUILD / "python")
    monkeypatch.chdir(user.folder)
    monkeypatch.setenv("XDG_CACHE_HOME", user.env["XDG_CACHE_HOME"])


def test_the_examples_in_docstrings_and_the_manual():
    runner, names = doctest.DocTestRunner(), {"np": np, "pd": pd, "ladle": ladle}
    tests = doctest.DocTestFinder().find(ladle, globs=names, module=False)
    manual = (ROOT / "docs/python.md").read_text().replace("\n```", "\n\n```")
    tests.append(doctest.DocTestParser().get_doctest(manual, names, "python.md", None, 0))
    for test in tests:
        if test.name.split(".")[0] == "python" or "._" not in test.name:
            runner.run(test)
    assert runner.failures == 0 and runner.tries > 20


@pytest.mark.parametrize("budgets", [{}, {"device_memory": "128KiB", "host_memory": "512KiB"}])
def test_any_strides_and_types_sort_unchanged(user, budgets):
    rows = 20_000
    records = np.zeros(rows, [("a", "i2"), ("b", ">f4", 2), ("c", "U2")])
    records["a"], records["c"] = np.arange(rows), rng.choice(["é", "ab"], rows)
    columns = {
        "key": rng.integers(0, 99, 2 * rows)[::-2],
        "plain": rng.random(rows),
        "unaligned": rng.random(rows + 1)[1:],
        "fortran": np.asfortranarray(rng.random((rows, 2, 3))),
        "repeated": np.broadcast_to(np.arange(3, dtype="i1"), (rows, 3)),
        "big_endian": np.arange(rows, dtype=">u4"),
        "truth": rng.random(rows) < 0.5,
        "field": records["a"],
    }
    before = {name: column.copy() for name, column in columns.items()}
    table = ladle.sort({**columns, "records": records}, by="key", scratch=".", **budgets)
    order = np.argsort(columns["key"], kind="stable")
    for name, column in columns.items():
        assert np.array_equal(column, before[name]) and np.array_equal(table[name], column[order])
    assert table["truth"].dtype == bool
    assert np.array_equal(table["records"]["c"], np.char.encode(records["c"])[order])
    assert table.report["tier"] == ("disk" if budgets else "device") and not user.files()


def test_contiguous_inputs_are_not_copied():
    keys = rng.random(1_000_000)
    ladle.sort(keys[:9])
    tracemalloc.start()
    ladle.sort(pd.DataFrame({"key": keys}, copy=False), by="key", limit=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < keys.nbytes / 10


def every_kind_of_column():
    days = pd.to_datetime(["2024-01-02", None, "2020-05-06", "1999-01-01"])
    return pd.DataFrame(
        {
            "text": ["b", "é", None, ""],
            "string": pd.array(["y", None, "x", "z"], "string"),
            "bytes": [b"\xff", b"a", b"c", b"b"],
            "nullable": pd.array([2**60 + 1, None, 2**60, -1], "Int64"),
            "maybe": pd.array([True, None, False, True], "boolean"),
            "day": days,
            "zoned": days.tz_localize("Europe/Oslo"),
            "month": days.to_period("M"),
            "date": [None if pd.isna(day) else day.date() for day in days],
            "lasted": days - days[0],
            "colour": pd.Categorical(["red", "blue", None, "red"]),
            "size": pd.Categorical(["L", None, "S", "M"], ["S", "M", "L"], ordered=True),
            7: [0.5, np.nan, -1, 2],
        }
    )


@pytest.mark.parametrize("by", every_kind_of_column().columns)
def test_a_frame_comes_back_as_pandas_would_sort_it(by):
    frame = every_kind_of_column()
    expected = frame.sort_values(by, kind="stable", ignore_index=True)
    assert_frame_equal(ladle.sort(frame, by=by).to_pandas(), expected)


def test_objects_that_the_job_does_not_name_follow_their_rows():
    frame = pd.DataFrame({"k": [2, 3, 1], "text": ["é", None, "b"], "lists": [[1], [], [2, 3]]})
    table = ladle.sort(frame, by="k", order="descending", limit=2)
    assert_frame_equal(table.to_pandas(), frame.loc[[1, 0]].reset_index(drop=True))
    assert list(table["text"]) == [b"", "é".encode()] and list(table["text_missing"]) == [1, 0]


def test_a_named_index_comes_along_also_through_a_file():
    frame = every_kind_of_column().drop(columns="size").set_index("day")
    table = ladle.sort(frame, by="day", output="out.h5:/sorted")
    assert_frame_equal(table.to_pandas(), frame.sort_index())
    assert "sorted/text" in table
    os.remove("out.h5")
    with pytest.raises(ladle.Error, match="removed"):
        ladle.sort(table, by="text")


def test_joins_and_groups_of_frames():
    kinds = pd.Categorical(rng.choice(["z", "a", "m"], 500), ["z", "a", "m"])
    rows = pd.DataFrame({"kind": kinds, "count": rng.integers(0, 9, 500)})
    prices = pd.DataFrame({"kind": pd.Categorical(["m", "z", "a"]), "price": [1.0, 2, 4]})
    table = ladle.sort(
        rows,
        join={"input": prices, "by": "kind"},
        compute={"cost": "count * price"},
        by="price",
        groups={"sum": "cost", "output": "/totals", "rows": False},
    )
    merged = rows.astype({"kind": str}).merge(prices.astype({"kind": str}))
    expected = (merged["count"] * merged.price).groupby(merged.price).sum()
    assert list(table.to_pandas().cost_sum) == list(expected)


def test_a_fixed_size_list_is_a_column_of_two_axes():
    xyz = rng.random((4, 3))
    lists = pa.FixedSizeListArray.from_arrays(pa.array(xyz.ravel()), 3)
    table = pa.table({"id": [2, 0, 1], "xyz": pa.chunked_array([lists[1:2], lists[2:]])})
    assert np.array_equal(ladle.sort(table, by="id")["xyz"], xyz[[2, 3, 1]])


def test_a_column_may_be_named_file():
    assert list(ladle.sort({"file": ("y", "x"), "id": range(2)}, by="file")["id"]) == [1, 0]


def test_empty_tables_and_lists():
    assert ladle.sort(np.empty(0, "i2"))["data"].dtype == "i2"
    assert list(ladle.sort([3, 1, 2], where="data > 5")["data"]) == []
    assert np.allclose(ladle.solve([[2, 0], [0, 4]], [2, 2])["x"], [1, 0.5])
    masked = np.ma.array([3, 1, 2], mask=[False, True, False])
    assert list(ladle.sort(masked).to_pandas().data.fillna(0)) == [2, 3, 0]


@pytest.mark.parametrize("order", ["C", "F", "gaps"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_solves_and_products_in_any_order(order, dtype):
    n = 150
    whole = rng.random((n, 2 * n)) + (1j * rng.random((n, 2 * n)) if dtype == "c16" else 0)
    a = whole.astype(dtype)[:, ::2]
    a, b = a if order == "gaps" else a.copy(order), rng.random((n, 3))
    x = ladle.solve(a, b, shift=n, device_memory="256KiB")["x"]
    assert np.allclose(a @ x + n * x, b, rtol=0, atol=1e-12)
    assert np.allclose(ladle.multiply({"file": a, "transpose": True}, b)["c"], a.T @ b)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("precision", ["double", "mixed"])
def test_a_matrix_that_is_checked_where_it_lies_stays_unchanged(order, dtype, precision):
    n = 150
    a = rng.random((n, n)) + (1j * rng.random((n, n)) if dtype == "c16" else 0) + 9 * np.eye(n)
    a = a.copy(order)
    before = a.copy()
    for columns, system in [(2, None), (40, None), (2, "adjoint")]:
        b = rng.random((n, columns))
        fit = ladle.solve(a, b, precision=precision, system=system, block_size=32)
        assert np.allclose((a.conj().T if system else a) @ fit["x"], b, rtol=0, atol=1e-12)
        assert fit.report["precision"] == precision and np.array_equal(a, before)


def test_a_matrix_may_be_a_list_of_arrays():
    a, b = rng.random((3, 4, 4)), rng.random(4)
    assert np.allclose(ladle.solve(list(a), b)["x"], [np.linalg.solve(one, b) for one in a])
    for rows in (list(a[0]), [pd.Series(row) for row in a[0]], [a[0, 0].tolist(), *a[0, 1:]]):
        assert np.allclose(ladle.multiply(rows, memoryview(b))["c"], a[0] @ b)


def test_points_keep_their_digits_in_any_column():
    ticks = 1_700_000_000 * 10**9 + np.array([0, 1, 3])
    zoned = pd.to_datetime(ticks, utc=True).tz_convert("Asia/Tokyo")
    for points in (
        pd.array(ticks, dtype="Int64"),
        pd.Series(ticks, dtype="Int64"),
        zoned,
        pd.Series(zoned),
        pa.array(zoned),
        pa.FixedSizeListArray.from_arrays(pa.array(ticks.repeat(2) * np.tile([1, 0], 3)), 2),
    ):
        kernel = {"kernel": "linear", "points": points}
        assert ladle.multiply(kernel, np.ones(3))["c"].tolist() == [-4, -3, -5]


def test_a_missing_value_in_any_matrix_is_named():
    masked = np.ma.array([1, 2], mask=[False, True])
    rows = [np.ones(1), masked[1:]]
    for b in (masked, masked.astype("M8[s]"), rows, pd.array([1, None]), pa.array([1, None])):
        with pytest.raises(ladle.Error, match="missing value at row 2"):
            ladle.solve(np.eye(2), b)


def test_masks_and_units_of_other_libraries_count(user):
    values = np.ma.array([3.0, 1, 2], mask=[False, True, False])
    with netCDF4.Dataset(user.folder / "in.nc", "w") as file:
        file.createDimension("n", 3)
        variable = file.createVariable("v", "f8", "n", fill_value=-999.0)
        variable[:] = values
        for given in (variable, Masked(values.data, mask=values.mask)):
            assert np.array_equal(ladle.sort({"v": given})["v"], [2, 3, np.nan], equal_nan=True)
            with pytest.raises(ladle.Error, match="row 2"):
                ladle.solve(np.eye(3), given)
    with pytest.raises(ladle.Error, match="masked"):
        ladle.solve(np.eye(3), values.data, shift=values[1])
    near, far = values.data * units.m, values.data * units.km
    with pytest.raises(ladle.Error, match="one unit"):
        ladle.multiply({"kernel": "linear", "points": near, "to": far}, np.eye(3))
    with pytest.raises(ladle.Error, match="unit"):
        ladle.sort([{"v": near}, {"v": far}])


def test_what_is_no_matrix_is_named():
    with pytest.raises(ladle.Error, match="`a` is sparse"):
        ladle.solve(scipy.sparse.eye(2), [1, 2])
    with pytest.raises(ladle.Error, match="`factors` takes the output"):
        ladle.solve(b=[1, 2], factors=np.eye(2))
    with pytest.raises(TypeError, match="cannot hold .*float32"):
        ladle.solve(np.eye(2), precision=np.float32)


def test_an_output_is_never_up_to_date_for_arrays_and_gives_its_factors():
    a = rng.random((20, 20))
    ladle.solve(a + 1, want="factors", output="fit.h5")
    fit = ladle.solve(a, want="factors", output="fit.h5")
    with h5py.File("fit.h5") as file:
        assert fit["logdet"] == file["logdet"][()] == pytest.approx(np.linalg.slogdet(a)[1])
    with pytest.warns(ladle.LadleWarning, match="not checked"):
        assert np.allclose(a @ ladle.solve(factors=fit, b=np.ones(20))["x"], 1)
    with pytest.raises(ladle.Error, match="`shift` contradicts"):
        ladle.solve(a, factors=fit, shift=1j)


def test_job_files_take_keywords_as_flags(user):
    np.save("in.npy", rng.random(100_000))
    good = {"sort": {"input": "in.npy", "output": "out.h5"}}
    user.write_jobs(good, device_memory="1GiB")
    assert ladle.plan("jobs.yaml", device_memory="256KiB")["jobs"][0]["tier"] == "host"
    assert ladle.plan([good | {"ranks": 8}], ranks=8)["jobs"][0]["ranks"] == list(range(8))
    with pytest.raises(ladle.Error, match="^bad: .*absent.npy") as caught:
        ladle.run([good, {"sort": {"input": "absent.npy", "output": "bad.h5"}}])
    assert [job["status"] for job in caught.value.report["jobs"]] == ["done", "failed"]
    assert ladle.run(user.folder / "jobs.yaml")["jobs"][0]["status"] == "up_to_date"


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        ({"a": [1, 2], "b": [1]}, {"by": "a"}, "same rows"),
        ({"mass": [1]}, {"by": "mas"}, "mass"),
        ({"a": np.array([1, "x"], object)}, {}, "a holds objects"),
        ([1, 2], {"device_memory": "1KiB"}, "^the job needs .*`device_memory`"),
        ([1, 2], {"strategy": "quick"}, "^the job has no strategy `quick`"),
        (os.fsdecode(b"caf\xe9.npy"), {}, r"'caf\\udce9.npy' is not UTF-8"),
        ({os.fsdecode(b"\xe9"): [1]}, {}, "is not UTF-8"),
        ([1, 2], {"copy": "/"}, "in memory"),
        ([1, 2], {"limmit": 1}, "^[^:]*limmit"),
    ],
)
def test_errors_say_what_is_wrong(table, keys, message):
    with pytest.raises(ladle.Error, match=message):
        ladle.sort(table, **keys)


def test_an_output_in_a_folder_that_is_not_utf8_is_refused_before_the_work(user, monkeypatch):
    os.mkdir(b"\xe9")
    monkeypatch.chdir(os.fsdecode(b"\xe9"))
    assert list(ladle.sort([2, 1])["data"]) == [1, 2]
    with pytest.raises(ladle.Error, match="out.h5' is not UTF-8"):
        ladle.sort([2, 1], output="out.h5")
    assert not user.files()


def test_a_warning_points_at_the_call():
    hilbert = 1 / (1 + np.add.outer(np.arange(14), np.arange(14)))
    with pytest.warns(ladle.LadleWarning, match="ill-conditioned") as heard:
        ladle.solve(hilbert, np.ones(14))
    assert {warning.filename for warning in heard} == {__file__}


def test_ctrl_c_stops_a_job_while_other_threads_run(user):
    keys = rng.random(4_000_000)

    def interrupt_once_it_spills():
        while not user.files():
            time.sleep(0.002)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_once_it_spills, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        ladle.sort(keys, device_memory="64KiB", host_memory="256KiB", scratch=".")
    assert not user.files() and list(ladle.sort([2, 1])["data"]) == [1, 2]


def test_nothing_leaks():
    def resources_after(calls):
        for _ in range(calls):
            ladle.sort({"key": numbers, "text": numbers.astype("S3")}, by="key")
        with open("/proc/self/statm") as file:
            resident = int(file.read().split()[1]) * os.sysconf("SC_PAGESIZE")
        return resident, [len(os.listdir(f"/proc/self/{what}")) for what in ("fd", "task")]

    numbers, cores = rng.random(1000), os.sched_getaffinity(0)
    before, after = resources_after(50), resources_after(1000)
    assert after[0] - before[0] < 2**20 and after[1] == before[1]
    assert sys.getrefcount(numbers) == 2 and os.sched_getaffinity(0) == cores


@pytest.mark.parametrize("imports", ["ladle, h5py, pyarrow.csv", "h5py, pyarrow.csv, ladle"])
def test_it_shares_a_process_with_other_copies_of_its_libraries(user, imports):
    user.env["PYTHONPATH"] += ":" + os.environ.get("PYTHONPATH", "")
    (user.folder / "in.csv").write_text("k\n2\n1\n")
    script = f"""import {imports}
ladle.sort("in.csv", output="out.h5")
print(h5py.File("out.h5")["k"][:], pyarrow.csv.read_csv("in.csv").num_rows)"""
    assert user.run(sys.executable, "-c", script) == "[1 2] 2\n"


def test_a_terminal_shows_progress(user):
    script = """import ladle, numpy
ladle.sort(numpy.arange(8e6)[::-1], device_memory="64KiB", host_memory="256KiB", scratch=".")"""
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", script], env=user.env | {"TERM": "xterm"}, stderr=terminal
    ) as process:
        os.close(terminal)
        shown = os.read(screen, 200)
        process.terminate()
    os.close(screen)
    assert shown.startswith(b"\rsort: "), shown


def test_ranks_with_mpi4py(user):
    output = user.run(LAUNCH, 3, sys.executable, "-m", "mpi4py", ROOT / "tests/e2e/on_ranks.py")
    assert output.count("all is well") == 3, output
