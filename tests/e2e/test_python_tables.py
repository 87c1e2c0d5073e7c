"""Arrays and frames as people have them, through joins, groups and further jobs, against pandas."""

import datetime
import importlib
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from user import BUILD

sys.path.insert(0, str(BUILD / "python"))
ladle = importlib.import_module("ladle")

DAYS = pd.to_datetime(["2024-01-02", "1999-01-01", "2020-05-06"])
COLUMNS = {
    "sorted categories": pd.Categorical(["b", "a", "c"]),
    "ranked categories": pd.Categorical(["L", "S", "M"], ["S", "M", "L"], ordered=True),
    "numbered categories": pd.Categorical([5, 0, 7], [7, 0, 5]),
    "bins": pd.cut([9, 1, 5], [0, 3, 6, 9]),
    "zoned categories": pd.Categorical(DAYS.tz_localize("Asia/Tokyo")),
    "monthly categories": pd.Categorical(DAYS.to_period("M")),
    "zoned": DAYS.tz_localize("Europe/Oslo").array,
    "months": DAYS.to_period("M").array,
}


@pytest.fixture(autouse=True)
def at_home(user, monkeypatch):
    monkeypatch.chdir(user.folder)
    monkeypatch.setenv("XDG_CACHE_HOME", user.env["XDG_CACHE_HOME"])


def same(got, expected):
    assert_series_equal(got, expected.reset_index(drop=True), check_names=False)


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("prefix", [None, "their_"])
@pytest.mark.parametrize("is_key", [False, True])
def test_a_join_brings_columns_as_they_were_and_missing_without_a_match(kind, prefix, is_key):
    ours = pd.DataFrame({"id": [4, 3, 2, 1]})
    theirs = pd.DataFrame({"id": [1, 2, 4], "v": COLUMNS[kind]})
    name = (prefix or "") + "v"
    by = name if is_key else "id"
    join = {"input": theirs, "by": "id", "prefix": prefix, "missing": {}}
    expected = ours.merge(theirs.rename(columns={"v": name}), how="left").sort_values(by)
    got = ladle.sort(ours, join=join, by=by).to_pandas()
    assert_frame_equal(got, expected.reset_index(drop=True))


@pytest.mark.parametrize("dtype", [object, "category", pd.CategoricalDtype(["b", "a"])])
def test_a_fill_may_be_longer_than_any_text_and_no_category(dtype):
    theirs = pd.DataFrame({"id": [1, 2], "v": pd.Series(["a", "b"], dtype=dtype)})
    join = {"input": theirs, "by": "id", "missing": {"v": "unknown"}}
    got = ladle.sort({"id": [3, 2, 1]}, join=join, by="id").to_pandas()
    assert list(got.v) == ["a", "b", "unknown"]


@pytest.mark.parametrize(
    ("values", "fill"),
    [
        (np.array([1.0]), -np.inf),
        (np.array(["2020-01-01"], "M8[s]"), np.datetime64("2021-02-03T04:05:06", "ns")),
        (np.array([1], "m8[s]"), datetime.timedelta(days=1)),
        (COLUMNS["zoned"][:1], pd.Timestamp("2021-02-03", tz="Asia/Tokyo")),
        (COLUMNS["months"][:1], pd.Period("2021-02")),
    ],
)
def test_a_fill_means_what_it_says(values, fill):
    join = {"input": {"id": [1], "v": values}, "by": "id", "missing": {"v": fill}}
    assert ladle.sort({"id": [2]}, join=join, by="id").to_pandas().v[0] == fill


def test_periods_and_zoned_times_match_only_their_like():
    months, days = (pd.period_range("1970", periods=2, freq=unit) for unit in "MD")
    for ours, theirs in ((months, days), (DAYS, DAYS.tz_localize("Asia/Tokyo"))):
        with pytest.raises(ladle.Error, match="time zone or period"):
            ladle.sort({"k": ours}, join={"input": {"k": theirs, "v": ours}, "by": "k"}, by="k")


def test_the_other_tables_key_and_index_say_nothing_of_ours():
    np.savez("ours.npz", id=[3, 2, 1])
    theirs = pd.DataFrame({"id": pd.Categorical([1, 2]), "v": [0.5, 1.5]}).set_index("id")
    got = ladle.sort("ours.npz", join={"input": theirs, "by": "id", "missing": {}}, by="id")
    expected = pd.DataFrame({"id": [1, 2, 3], "v": [0.5, 1.5, np.nan]})
    assert_frame_equal(got.to_pandas(), expected, check_like=True)


def test_expressions_sums_and_joins_take_a_categoricals_values():
    frame = pd.DataFrame({"k": [1, 1, 2], "n": COLUMNS["numbered categories"]})
    frame["size"] = COLUMNS["ranked categories"]
    got = ladle.sort(frame, by="k", where="n > 4 and `size` != 'M'", groups={"sum": "n"})
    assert list(got.to_pandas()["size"]) == ["L"] and list(got["ladle/groups/sum/n"]) == [5]
    with pytest.warns(ladle.LadleWarning, match="size is ordered by its values"):
        ladle.sort(frame, by="size", where="size != 'M'")

    days = [day.date() for day in DAYS]
    ours = pd.DataFrame({"day": pd.Categorical(days[:1])})
    join = {"input": pd.DataFrame({"day": pd.Categorical(days), "v": [7, 8, 9]}), "by": "day"}
    assert list(ladle.sort(ours, join=join, by="v")["v"]) == [7]


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("output", [None, "/totals"])
def test_groups_keep_their_columns_types(kind, output):
    frame = pd.DataFrame({"k": COLUMNS[kind], "v": COLUMNS[kind][::-1]})
    frame["count"] = pd.Categorical([7, 8, 9])
    groups = {"first": "v", "output": output, "rows": False}
    got, expected = ladle.sort(frame, by="k", groups=groups).to_pandas(), frame.sort_values("k")
    same(got["k" if output else "keys/k"], expected.k)
    same(got["v_first" if output else "first/v"], expected.v)
    assert list(got["count"] if output else got["offsets"]) == ([1, 1, 1] if output else [0, 1, 2])


def test_the_group_of_missing_text_is_missing():
    groups = {"output": "/totals", "rows": False}
    got = ladle.sort(pd.DataFrame({"k": [None, "a", None]}), by="k", groups=groups).to_pandas()
    assert list(got.k.isna()) == [False, True] and list(got["count"]) == [1, 2]


@pytest.mark.parametrize("labels", [[("a", "x"), ("a", "y")], DAYS[:2], [True, False]])
def test_any_label_names_its_column(labels):
    frame = pd.DataFrame([[1, 4], [2, 3]], columns=pd.Index(labels))
    got = ladle.sort(frame, by=[labels[1]]).to_pandas()
    assert_frame_equal(got, frame[::-1].reset_index(drop=True))


@pytest.mark.parametrize("names", [["ladle", "x"], ["km", "km/h"]])
def test_names_that_an_output_cannot_hold_are_refused(names):
    with pytest.raises(ladle.Error, match="Rename"):
        ladle.sort(dict.fromkeys(names, [1]), by=names[1])


def test_a_list_of_frames_is_their_concatenation():
    def part(kinds, numbers, categories=None):
        kinds = pd.Categorical(kinds, categories)
        return pd.DataFrame({"kind": kinds, "n": pd.array(numbers, "Int64")})

    got = ladle.sort([part(["c", "a"], [1, None]), part(["b"], [3])], by="kind").to_pandas()
    assert_frame_equal(got, part(["a", "b", "c"], [None, 3, 1]))
    with pytest.raises(ladle.Error, match="kind differs in categories"):
        ladle.sort([part(["b"], [1], ["b", "a"]), part(["z"], [2], ["z", "y"])], by="kind")


def test_a_result_is_the_same_table_to_the_next_job():
    xyz, days = np.arange(9.0).reshape(3, 3), DAYS.to_numpy()
    masked = np.ma.array([4, 5, 6], mask=[True, False, False])
    first = ladle.sort({"day": days, "xyz": xyz, "n": masked}, by="day")
    again = ladle.sort(first, by="n")
    assert np.array_equal(again["xyz"], xyz[[1, 2, 0]])
    assert np.array_equal(again.to_pandas().day, days[[1, 2, 0]])

    records = np.rec.fromarrays([[2, 3, 1], days], names="a,day")
    assert list(ladle.sort(ladle.sort(records, by="day"), by="a").to_pandas().a) == [1, 2, 3]


@pytest.mark.filterwarnings("ignore:.*holds the codes")
@pytest.mark.parametrize("output", [None, "first.h5"])
def test_a_frame_and_its_groups_go_through_two_jobs(output):
    frame = pd.DataFrame(COLUMNS | {3: [1, 2, 0]}, index=pd.Index([7, 8, 9], name="id"))
    first = ladle.sort(frame, by="ranked categories", output=output)
    assert_frame_equal(ladle.sort(first, by=3).to_pandas(), frame.sort_values(3))
    groups = {"output": "/totals", "rows": False}
    totals = ladle.sort({"k": [5, 5, 6]}, by="k", groups=groups, output=output, overwrite=True)
    assert list(ladle.sort(totals, by="count")["k"]) == [6, 5]


def test_digests_keep_their_last_nuls():
    frame = pd.DataFrame({"digest": [b"\1\0", b"\0\0", b"\0\1"]})
    assert list(ladle.sort(frame).to_pandas().digest) == sorted(frame.digest)
    for values in ([b"a\0", b"a"], ["a\0", "a"]):
        with pytest.raises(ladle.Error, match="end in NUL"):
            ladle.sort({"v": values})


@pytest.mark.parametrize(
    "values",
    [
        ["b", np.nan, "a"],
        [2, pd.NA, 1],
        [2.5, None, 1],
        [datetime.datetime(2024, 1, 2, 3), None, datetime.datetime(2020, 1, 1)],
        [pd.Timestamp(2), pd.NaT, pd.Timestamp(1)],
        pd.array([2**60 + 1, None, 2**60], "Int64"),
    ],
)
def test_lists_and_pandas_arrays_with_a_missing_value(values):
    got = ladle.sort({"v": values}).to_pandas().v
    assert list(got[:2]) == [values[2], values[0]] and pd.isna(got[2])


@pytest.mark.parametrize("values", [[10, "9"], [2**53 + 1, 0.5], [2**63 + 1, -1], [[1], [2, 3]]])
def test_lists_that_no_array_holds_are_refused(values):
    with pytest.raises(ladle.Error, match="column v"):
        ladle.sort({"v": values})


def test_records_with_objects_or_reordered_fields():
    frame = pd.DataFrame({"a": [2, 1], "b": [0.5, 1.5], "name": ["x", "é"]})
    expected = frame.sort_values("a", ignore_index=True)
    assert_frame_equal(ladle.sort(frame.to_records(index=False), by="a").to_pandas(), expected)
    swapped = frame[["a", "b"]].to_records(index=False)[["b", "a"]]
    assert_frame_equal(ladle.sort(swapped, by="a").to_pandas(), expected[["b", "a"]])


def test_records_as_h5py_reads_them(user):
    kind = np.dtype([("id", "i1"), ("name", h5py.string_dtype(length=3)), ("x", "f8")], align=True)
    user.save("in.h5", rows=np.array([(2, b"b", 0.5), (1, b"a", 1.5)], kind))
    got = ladle.sort(user.read("in.h5", "rows"), by="id")["data"]
    assert got.tolist() == [(1, b"a", 1.5), (2, b"b", 0.5)]


def test_arrows_dates():
    arrow = pytest.importorskip("pyarrow")
    days = [datetime.date(2024, 1, 2), None, datetime.date(1066, 1, 1)]
    frame = pd.DataFrame({"day": pd.arrays.ArrowExtensionArray(arrow.array(days))})
    same(ladle.sort(frame).to_pandas().day, frame.day[[2, 0, 1]])


@pytest.mark.filterwarnings("ignore:copied as they are")
def test_a_frame_from_a_file_has_only_the_sorted_rows_as_their_reader_shows_them(user):
    user.save("in.h5", **{"A/v": [3, 50, 1], "B/v": [2, 1], "Header/n": [7, 8, 9], "other": [1]})
    with h5py.File("in.h5", "a") as file:
        file["A/v"].attrs["valid_max"] = 10
    got = ladle.sort("in.h5:/A", by="v", copy=["/Header", "/other"], output="out.h5").to_pandas()
    assert_frame_equal(got, pd.DataFrame({"v": pd.array([1, 3, None], "Int64")}))
    both = ladle.sort("in.h5", tables=["/A", "/B"], by="v")
    assert list(both.to_pandas("B").v) == [1, 2]
    with pytest.raises(ladle.Error, match="Name the group"):
        both.to_pandas()


@pytest.mark.parametrize("library", ["astropy.table", "pyarrow"])
def test_other_libraries_tables_keep_their_types_and_masks(library):
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.Table
    ids = np.ma.array([2**60 + 1, 0, 2**60], mask=[False, True, False])
    got = ladle.sort(make({"id": ids, "x": [0.5, 1.5, 2.5]}), by="id")
    assert list(got["id"][:2]) == [2**60, 2**60 + 1] and list(got["x"]) == [2.5, 0.5, 1.5]


def test_one_array_in_several_terms_is_one_source():
    points, tail = np.linspace(0, 99, 300), np.ones((300, 1))
    kernel = {"kernel": "gaussian", "points": points, "length": 0.1}
    a = {"blocks": [[kernel, tail], [{"file": tail, "transpose": True}, 0]]}
    fit = ladle.solve(a, np.ones(301))
    assert fit.report["method"] == "ldlt"


def test_a_number_is_no_path_and_a_loops_list_is_no_array():
    with pytest.raises(ladle.Error, match="`b` must be an array"):
        ladle.solve([[2]], 3)
    job = {"solve": {"a": np.eye(2), "shift": "{shift}", "output": "{shift}.h5"}}
    report = ladle.run([job | {"for": {"shift": [1, 2]}}])
    assert [one["logdet"] for one in report["jobs"]] == pytest.approx(2 * np.log([2, 3]))


def test_a_loop_may_name_a_categorical_key(user):
    frame = pd.DataFrame({"size": COLUMNS["ranked categories"], "n": [3, 1, 2]})
    job = {"input": frame, "by": "{key}", "output": "{key}.h5"}
    ladle.run([{"for": {"key": ["size"]}, "sort": job}])
    assert list(user.read("size.h5", "n")) == [1, 2, 3]


def test_lists_and_objects_as_matrices():
    a = [[2, 1], [0, 4]]
    for given in ({"sum": [a]}, {"blocks": [[a]]}, np.array(a, object)):
        assert np.allclose(ladle.multiply(given, [1, 1])["c"], [3, 4])
    with pytest.raises(ladle.Error, match="`a` must hold numbers"):
        ladle.solve(pd.DataFrame({"x": [1, 2], "name": ["3", "4"]}), [1, 1])
