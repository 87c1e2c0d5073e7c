"""Tables as pandas, databases and R save them, against what they held."""

import importlib
import sys

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from jobs import run_jobs, sort
from pandas.testing import assert_frame_equal
from user import BUILD

sys.path.insert(0, str(BUILD / "python"))
ladle = importlib.import_module("ladle")

each_writer = pytest.mark.parametrize("write", [pq.write_table, pyarrow.feather.write_feather])


def save_parts(user, folder, *columns):
    (user.folder / folder).mkdir()
    for part, column in enumerate(columns):
        table = pa.table({"k": [-part], "v": column})
        pq.write_table(table, user.folder / folder / f"{part}.parquet")


def product(a):
    return {"multiply": {"a": {"file": a, "transpose": True}, "b": a}}


@each_writer
def test_times_keep_their_zone(tmp_path, write):
    days = pd.to_datetime(["2024-07-02", None, "1999-01-01"])
    zones = {"oslo": "Europe/Oslo", "utc": "UTC", "local": None}
    frame = pd.DataFrame({name: days.tz_localize(zone) for name, zone in zones.items()})
    write(pa.Table.from_pandas(frame), tmp_path / "in")
    expected = frame.sort_values("oslo", ignore_index=True)
    for output in (None, tmp_path / "out.h5"):
        first = ladle.sort(tmp_path / "in", by="oslo", output=output)
        assert_frame_equal(first.to_pandas(), expected, check_like=True)
        assert_frame_equal(ladle.sort(first, by="utc").to_pandas(), expected, check_like=True)
    with h5py.File(tmp_path / "out.h5") as file:
        assert {name: file[name].attrs.get("timezone") for name in zones} == zones
    groups = {"max": "utc", "output": "/g"}
    grouped = ladle.sort(tmp_path / "in", by="oslo", groups=groups).to_pandas("g")
    assert grouped.oslo.equals(expected.oslo) and grouped.utc_max.equals(expected.utc)


def test_parts_must_count_alike(user):
    def time(unit, zone=None):
        return pa.array([5], pa.timestamp(unit, zone))

    save_parts(user, "zones", time("us", "Asia/Tokyo"), time("us", "UTC"))
    save_parts(user, "local", time("us", "UTC"), time("us"))
    save_parts(user, "units", time("us"), time("ms"))
    save_parts(user, "floats", [3], pa.array([None], pa.float64()))
    save_parts(user, "widths", pa.array([3], pa.int8()), [4.5])
    jobs = {"zones": sort("zones", by="k"), "widths": product("widths:/v")}
    jobs["unneeded"] = sort("local", by="k", columns=[])
    refused = {
        "zone": sort("local", by="k"),
        "unit": product("units"),
        "float64": sort("floats", by="k"),
    }
    said = run_jobs(user, jobs | refused, failing=refused)
    assert all(clue in said[clue] and "1.parquet" in said[clue] for clue in refused)
    assert user.read("widths.h5", "c").item() == 3**2 + 4.5**2
    with h5py.File(user.folder / "zones.h5") as file:
        assert list(file["v"]) == [5, 5] and file["v"].attrs["timezone"] == "Asia/Tokyo"


@each_writer
def test_a_frames_index_is_a_column_of_its_table_but_not_of_its_matrix(user, write):
    values = np.random.default_rng(0).random((4, 2))
    indices = {
        "listed": pd.Index([7, 9, 8, 2], name="id"),
        "range": pd.RangeIndex(10, -1, -3, name="id"),
    }
    jobs = {}
    for name, index in indices.items():
        write(pa.Table.from_pandas(pd.DataFrame(values, index, ["x", "y"])), user.folder / name)
        jobs |= {name: sort(name, by="x"), f"{name}_product": product(name)}
    write(pa.Table.from_pandas(pd.DataFrame(values, index, ["x", "y"]))[1:], user.folder / "cut")
    run_jobs(user, jobs | {"cut": sort("cut", by="id")}, failing=["cut"])
    for name, index in indices.items():
        assert list(user.read(f"{name}.h5", "id")) == list(index[values[:, 0].argsort()])
        np.testing.assert_allclose(user.read(f"{name}_product.h5", "c"), values.T @ values)


def test_a_column_that_is_renamed_can_be_named(user):
    names = {"": "f0", "a//b": "a__b", "ladle": "ladle.1"}
    pq.write_table(pa.table([[2, 1]] * 3, list(names)), user.folder / "in.parquet")
    user.save("in.h5", ladle=[2, 1])
    jobs = {name: sort("in.parquet", by=name, columns=[]) for name in names.values()}
    said = run_jobs(user, jobs | {"own": sort("in.h5", by="ladle")}, failing=["own"])
    assert all(list(user.read(f"{name}.h5", name)) == [1, 2] for name in jobs)
    assert "two objects named /ladle. Choose another output group" in said["own"]


def test_a_last_nul_that_padding_hides_is_warned_of(user):
    columns = {"hidden": [b"a\0", b"abc"], "whole": [b"b\0", b"aa"], "empty": [[], []]}
    types = {"hidden": pa.binary(), "whole": pa.binary(), "empty": pa.list_(pa.int8())}
    pq.write_table(pa.table(columns, pa.schema(types)), user.folder / "in.parquet")
    [warning] = run_jobs(user, {"out": sort("in.parquet", by="whole")})["out"]
    assert "column hidden" in warning
    with h5py.File(user.folder / "out.h5") as file:
        assert "empty_missing" not in file


def test_times_as_text(user):
    cells = {
        "database": ["2024-01-01 00:00:00.5 UTC", "2023-12-31 23:00:00 UTC"],
        "git": ["2024-01-01 00:00:00 +0200", "2023-12-31 23:00:00 +0000"],
        "told": ["2024-01-02T03:04:05.000Z", "2023-01-01T00:00:00.000Z"],
    }
    unread = {
        "short": ["13-Jan-24", "31-Dec-23"],
        "months": ["January 2024", "March 2023"],
        "clock": ["9:30 PM", "10:15 AM"],
    }
    jobs = {}
    for name, column in (cells | unread | {"words": ["May St 1", "Sunset 2"]}).items():
        (user.folder / name).write_text("t,n\n" + "".join(f"{cell},1\n" for cell in column))
        jobs[name] = sort(name, by="t")
    jobs["told"] = sort({"file": "told", "dates": "%Y-%m-%dT%H:%M:%S.000Z"}, by="t")
    said = run_jobs(user, jobs)
    assert {name for name in jobs if "as text" in str(said[name])} == set(unread)
    for name, column in cells.items():
        with h5py.File(user.folder / f"{name}.h5") as file:
            times = file["t"][()].view(file["t"].attrs["dtype"])
        assert list(times) == sorted(pd.to_datetime(column, utc=True).values)


def test_row_labels_with_no_name_are_named_as_the_cause(user):
    (user.folder / "r.txt").write_text('"a" "b"\n"1" 3 4\n"2" 1 2\n')
    error = run_jobs(user, {"out": sort("r.txt", by="a")}, failing=["out"])["out"]
    assert "r.txt:2" in error and "col.names = NA" in error


def test_text_that_may_lose_or_gain_a_value_says_so(user):
    files = {
        "escaped": ('k,t\n1,a\n2,"a \\"b\\" c"\n', "escaped:3 has a quoted cell that goes on"),
        "unquoted": ('k\tt\n1\t"5 in\n2\t"3 in\n', "unquoted:2 has a quoted cell that goes on"),
        "quoted": ('k,t\r\n1,"a ""b"""\r\n2,"c" \r\n"3","d"', None),
        "nulls": ("k\n1\n\n3\n", "nulls:4. If they are missing values"),
        "ends": ("k\r\n\r\n1\r\n3\r\n\r\n", None),
        "counted": ("0,1,2\n7,5,6\n4,9,8\n", "may name the columns"),
        "series": ("0\n0.5\n0.25\n", "may name the columns"),
        "years": ("1990,2000\n0.5,1.5\n2.5,3.5\n", "may name the columns"),
        "matrix": ("1,2\n0.5,3\n2.5,3.5\n", None),
        "vector": ("0\n1\n2\n", None),
        "repeated": ("k,t,k\n1,2,03\n", "`text: [k.1]`"),
        "labelled": (",t\n0,a\n1,b\n", None),
    }
    doubts = {"named": "ann,NA\nbob,2\n", "empty": "ann,\nbob,2\n"}
    for name, text in ({name: text for name, (text, _) in files.items()} | doubts).items():
        (user.folder / name).write_bytes(text.encode())
    jobs = {name: sort(name, by=[]) for name in files | doubts}
    jobs["told"] = sort({"file": "counted", "header": False}, by=[])
    jobs["kept"] = sort({"file": "repeated", "text": ["k.1"]}, by=[])
    said = run_jobs(user, jobs, failing=doubts)
    for name, (_, clue) in files.items():
        assert clue in str(said[name]) if clue else not said[name], name
    assert all("may be the header, or the first row" in said[name] for name in doubts)
    assert not said["told"] and list(user.read("kept.h5", "k.1")) == [b"03"]


def test_a_part_with_no_rows_takes_the_types_of_the_others(user):
    (user.folder / "parts").mkdir()
    full = pd.DataFrame({"k": [2**53 + 1, 3], "t": ["a", "b"], "d": pd.to_datetime([5, 6])})
    pd.DataFrame({name: np.zeros(0) for name in full}).to_parquet(user.folder / "parts/0.parquet")
    full.to_parquet(user.folder / "parts/1.parquet")
    run_jobs(user, {"out": sort("parts", by="k")})
    got = {name: list(user.read("out.h5", name)) for name in full}
    assert got == {"k": [3, 2**53 + 1], "t": [b"b", b"a"], "d": [6, 5]}


@each_writer
def test_a_programs_own_type_is_warned_of(user, write):
    frame = pd.DataFrame({"month": pd.period_range("1970-02", periods=2, freq="M")})
    write(pa.Table.from_pandas(frame), user.folder / "in")
    [warning] = run_jobs(user, {"out": sort("in", by="month")})["out"]
    assert "pandas.period" in warning and list(user.read("out.h5", "month")) == [1, 2]


def test_groups_and_expressions_say_where_they_take_codes(user):
    frame = pd.DataFrame({"kind": pd.Categorical(["b", "a", "b"]), "n": pd.Categorical([7, 9, 9])})
    frame.to_hdf(user.folder / "in.h5", key="df", format="table")
    groups = {"sum": "n", "max": "n", "output": "/g", "rows": False}
    said = run_jobs(user, {"out": sort("in.h5:/df/table", by="kind", groups=groups)})["out"]
    assert [warning.split()[2] for warning in said] == ["kind", "n"]
    assert all("in.h5:/df/meta/" in warning for warning in said)
    assert list(user.read("out.h5", "g/kind")) == [0, 1]
    [warning] = run_jobs(user, {"few": sort("in.h5:/df/table", where="n > 8", by="kind")})["few"]
    assert "takes n as codes" in warning


def test_a_format_of_dates_says_what_it_may_get_wrong(user):
    files = {
        "one": ("t,n\n20240102,5\n", "%Y%m%d"),
        "both": ("t,n\n1700000000,5\n", "%s"),
        "zone": ("t,n\n2024-01-01 10:00 CET,5\n", "%Y-%m-%d %H:%M %Z"),
    }
    jobs = {}
    for name, (text, dates) in files.items():
        (user.folder / name).write_text(text)
        jobs[name] = sort({"file": name, "dates": dates}, by="t")
    said = run_jobs(user, jobs)
    assert not said["one"] and "without its zones" in said["zone"][0]
    assert any("column n" in warning and "may be numbers" in warning for warning in said["both"])
