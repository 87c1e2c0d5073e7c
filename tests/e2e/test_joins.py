"""`join`, against pandas and plain Python."""

import anndata
import astropy.table
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from jobs import run_jobs, sort

SMALL = {"device_memory": "96KiB", "host_memory": "256KiB"}


def save(user, **tables):
    user.save("in.h5", **{f"{t}/{c}": values for t in tables for c, values in tables[t].items()})


def random_keys(rng, dtypes, count):
    """Columns in which one row's key comes up often."""
    columns = {}
    numbers = np.where(rng.random(count) < rng.choice([0, 0.7]), 5, rng.integers(-60, 3000, count))
    for place, dtype in enumerate(dtypes):
        values = (numbers // 10**place).astype(dtype)
        if values.dtype.kind == "f":
            values[::7] += rng.choice([np.nan, 0.5])
        columns[f"k{place}"] = values
    return columns


@pytest.mark.parametrize(("ranks", "budgets"), [(1, {}), (3, SMALL)])
def test_random_joins_agree_with_pandas(user, ranks, budgets):
    rng = np.random.default_rng(ranks)
    types = [("i2", ">u8"), ("u8", "i8"), ("f4", "i4"), ("f8", "f4"), ("S9", "S3"), ("i1", "u2")]
    tables, jobs = {}, {}
    for case in range(8):
        ours, theirs = zip(
            *(types[(case + 2 * i) % len(types)] for i in range(1 + case // 5)), strict=True
        )
        rows, others = [(4000, 5000), (9000, 300), (2, 6000), (0, 9), (700, 0)][
            case % 5 if case > 1 else 0
        ]
        tables[f"a{case}"] = random_keys(rng, ours, rows)
        tables[f"b{case}"] = random_keys(rng, theirs, others) | {"v": rng.random((others, 3), "f4")}
        join = {"input": f"in.h5:/b{case}", "by": list(tables[f"a{case}"]), "row": "match"}
        join |= {"missing": "drop" if case % 2 else {}, "duplicates": "first"}
        jobs[f"j{case}"] = sort(f"in.h5:/a{case}", join=join, by=[], permutation=True)
    save(user, **tables)
    run_jobs(user, jobs, ranks, **budgets)

    for case in range(8):
        keys = list(tables[f"a{case}"])
        a, b = (
            pd.DataFrame(
                {
                    key: pd.Series(tables[f"{side}{case}"][key].tolist(), dtype=object)
                    for key in keys
                }
            )
            for side in "ab"
        )
        b = b.reset_index().dropna().drop_duplicates(keys)
        match = a.merge(b, "left", keys)["index"].fillna(-1).to_numpy(int)
        kept = np.flatnonzero(match >= (0 if case % 2 else -1))
        brought = np.vstack([tables[f"b{case}"]["v"], np.full(3, np.nan)])[match[kept]]
        assert np.array_equal(user.read(f"j{case}.h5", "ladle/permutation"), kept)
        assert np.array_equal(user.read(f"j{case}.h5", "match"), match[kept])
        assert np.array_equal(user.read(f"j{case}.h5", "v"), brought, equal_nan=True)


def test_later_steps_skip_the_rows_that_a_join_drops(user):
    rng, n = np.random.default_rng(2), 9000
    ids, starts = rng.permutation(n), np.sort(np.append(rng.integers(0, 8000, 3000), [0, 8000]))
    members = rng.permutation(ids[:8000])[:5000]
    halo, mass, time = rng.integers(1, 50, 5000), rng.integers(1, 9, 50), rng.random(3001)
    save(
        user,
        rows={"id": ids},
        members={"id": members, "halo": halo},
        halos={"halo": np.arange(1, 50), "mass": mass[1:]},
        pulses={"time": time, "starts": starts},
        beside={"twice": 2 * ids},
    )
    by_range = {"input": "in.h5:/pulses", "offsets": "in.h5:/pulses/starts", "columns": ["time"]}
    joins = [
        {"input": "in.h5:/members", "by": "id", "missing": "drop"},
        {"input": "in.h5:/halos", "by": "halo", "prefix": "halo_"},
        by_range | {"row": "pulse"},
        {"input": "in.h5:/beside"},
    ]
    jobs = {
        "out": sort("in.h5:/rows", join=joins, where="8 // halo_mass > 1", by=["halo", "time"]),
        "short": sort("in.h5:/rows", join=by_range, by=[]),
        "filled": sort("in.h5:/rows", join=by_range | {"missing": {"time": -1}}, by=[]),
    }
    errors = run_jobs(user, jobs, 2, failing=["short"], **SMALL)
    assert "no match for 1000 of 9000 rows. The first is row 8000" in errors["short"]

    pulse = np.searchsorted(starts, np.arange(n), "right") - 1
    assert np.array_equal(user.read("filled.h5", "time"), np.append(time, -1)[pulse])
    table = pd.DataFrame({"id": ids, "twice": 2 * ids, "pulse": pulse})
    table = table.merge(pd.DataFrame({"id": members, "halo": halo, "halo_mass": mass[halo]}))
    table = table.assign(time=time[table.pulse])[table.halo_mass <= 4].sort_values(["halo", "time"])
    with h5py.File(user.folder / "out.h5") as file:
        assert set(file) == {*table, "ladle"}
        for name in table:
            assert np.array_equal(file[name], table[name]), name


def test_records_on_either_side_and_what_stands_for_no_match(user):
    ours = np.array([(3, 0.5), (9, 1.5), (-1, 2.5)], [("id", "i2"), ("x", "f4")])
    fields = [("id", "i8"), ("name", "S4"), ("half", "f2"), ("big", "u8"), ("z", "c8"), ("n", "i1")]
    theirs = np.array([(-1, b"b", 2, 2, 2j, 2), (3, b"a", 1, 1, 1j, 1)], fields)
    user.save("in.h5", ours=ours, theirs=theirs, **{"group/id": ours["id"], "filled/id": [3, -1]})
    with h5py.File(user.folder / "in.h5", "a") as file:
        file["filled/id"].attrs["_FillValue"] = -1
        file["filled/heat"] = np.int8([4, 6])
        file["filled/heat"].attrs.update(scale_factor=0.5, units="K")
    missing = {"name": "none", "half": 0.1, "big": 2**64 - 1}
    join = {"input": "in.h5:/theirs", "by": "id", "missing": missing}
    packed = {"input": "in.h5:/filled", "by": "id", "missing": {"heat": -1.5}}
    jobs = {
        "records": sort("in.h5:/ours", join=join, by="name"),
        "group": sort("in.h5:/group", join=join, by="name"),
        "packed": sort("in.h5:/group", join=packed, by=[]),
        "lost": sort("in.h5:/ours", join=packed, by=[]),
    }
    assert "packed" in run_jobs(user, jobs)["lost"][0]
    records = user.read("records.h5", "ours")
    assert records.dtype == np.dtype(ours.dtype.descr + fields[1:])
    assert list(records["x"]) == [0.5, 2.5, 1.5]
    for name, last in (missing | {"z": np.nan, "n": 0}).items():
        wanted = np.array([*theirs[name][::-1].tolist(), last], theirs[name].dtype)
        np.testing.assert_array_equal(records[name], wanted)
        np.testing.assert_array_equal(user.read("group.h5", name), wanted)
    with h5py.File(user.folder / "packed.h5") as file:
        assert list(file["heat"]) == [4, -3, -3]
        assert dict(file["heat"].attrs) == {"scale_factor": 0.5, "units": "K"}


def test_columns_of_pandas_and_astropy_keep_their_meaning(user):
    dates, kinds = pd.to_datetime(["2020", "2021"]), pd.Categorical(["a", "b"])
    frame = pd.DataFrame({"id": [3, 1], "mass": [30.0, 10], "when": dates, "kind": kinds})
    frame.to_hdf(user.folder / "frame.h5", key="df", format="table")
    masked = astropy.table.MaskedColumn([5, 6, 7], mask=[False, True, False])
    table = astropy.table.Table({"id": [3, 1, 9], "n": masked})
    table.write(user.folder / "masked.h5", path="t", serialize_meta=True)
    save(user, a={"id": [1, 9, 3], "code": [0, 1, 0]})
    by_id = {"input": "frame.h5:/df/table", "by": "id", "missing": {}}
    joins = [by_id, {"input": "masked.h5:/t", "by": "id", "columns": "n", "prefix": "their_"}]
    jobs = {
        "out": sort("in.h5:/a", join=joins, compute={"more": "their_n + 0.5"}, by=[]),
        "again": sort("out.h5", by="their_n"),
        "codes": sort("in.h5:/a", join=by_id | {"by": "code", "to": "kind", "columns": []}, by=[]),
    }
    said = run_jobs(user, jobs, failing=["codes"])
    assert "their categories" in said["codes"] and "kind is brought as codes" in said["out"][0]
    with h5py.File(user.folder / "out.h5") as file:
        np.testing.assert_array_equal(file["mass"], [10, np.nan, 30])
        np.testing.assert_array_equal(file["more"], [np.nan, 7.5, 5.5])
        assert list(file["kind"]) == [1, -1, 0]
        assert [day[:4] for day in file["when"][()].view("M8[ns]").astype(str)] == [
            "2021",
            "NaT",
            "2020",
        ]
    assert list(user.read("again.h5", "id")) == [3, 9, 1]


def test_keys_of_pandas_tables_match_whatever_shares_their_block(user):
    ours = pd.DataFrame({"id": [3, 1, 2], "tag": ["c", "a", "b"]})
    theirs = pd.DataFrame({"key": [1, 2, 3], "n": [5, 6, 7], "name": ["c", "b", "a"]})
    ours.to_hdf(user.folder / "in.h5", key="a", format="table", data_columns=True)
    theirs.to_hdf(user.folder / "in.h5", key="b", format="table")
    pairs = {"id": "key", "tag": "name"}
    join = {"input": "in.h5:/b", "columns": "n"}
    jobs = {
        by: sort("in.h5:/a", join=join | {"by": by, "to": to}, by=[]) for by, to in pairs.items()
    }
    run_jobs(user, jobs)
    for by, to in pairs.items():
        wanted = ours.merge(theirs, "left", left_on=by, right_on=to)["n"]
        assert list(user.read(f"{by}.h5", "n")) == list(wanted)


def test_a_frame_brings_its_columns_however_it_was_saved(user):
    frame = pd.DataFrame({"id": [3, 1], "n": [5, 6], "x": [0.5, 1.5], "y": [2.5, 3.5]})
    forms = {"fixed": {}, "table": {"format": "table"}}
    forms["fields"] = {"format": "table", "data_columns": ["id", "x"]}
    for key, form in forms.items():
        frame.to_hdf(user.folder / "frames.h5", key=key, **form)
    save(user, a={"id": [1, 3]})
    jobs = {
        f"j{i}": sort("in.h5:/a", join={"input": f"frames.h5:/{path}", "by": "id"}, by="x")
        for i, path in enumerate([*forms, "table/table", "fields/table"])
    }
    run_jobs(user, jobs)
    for name in jobs:
        with h5py.File(user.folder / f"{name}.h5") as file:
            written = {key: list(file[key]) for key in file if key != "ladle"}
        assert written == frame.to_dict("list"), name


def test_what_anndata_brings_goes_by_its_usual_name(user):
    obs = pd.DataFrame({"id": [3, 1], "kind": pd.Categorical(["b", "a"])}, index=["x", "y"])
    obs["n"] = pd.array([5, None], "Int64")
    anndata.AnnData(obs=obs).write_h5ad(user.folder / "cells.h5ad")
    save(user, a={"id": [9, 3, 1]})
    join = {"input": "cells.h5ad:/obs", "by": "id", "missing": {"n": "nan"}}
    jobs = {
        "out": sort("in.h5:/a", join=join, by="kind"),
        "text": sort("in.h5:/a", join=join, where="kind == 'a'", by=[]),
    }
    assert "holds the codes" in run_jobs(user, jobs, failing=["text"])["text"]
    assert list(user.read("out.h5", "id")) == [1, 3, 9]
    assert list(user.read("out.h5", "n/mask")) == [True, False, True]


def test_astropy_keeps_its_units_and_masks_beside_new_columns(user):
    mass = astropy.table.MaskedColumn([5.0, 6], mask=[False, True], unit="kg")
    table = astropy.table.Table({"id": [3, 1], "mass": mass})
    table.write(user.folder / "in.h5", path="t", serialize_meta=True)
    other = astropy.table.Table({"id": [1, 3], "r": [7.0, 8]}, units={"r": "km"})
    other.write(user.folder / "other.h5", path="t", serialize_meta=True)
    join = {"input": "other.h5:/t", "by": "id"}
    job = sort("in.h5:/t", join=join, compute={"no: 1": "id > 1"}, by="id")
    assert run_jobs(user, {"out": job}) == {"out": []}
    read = astropy.table.Table.read(user.folder / "out.h5", path="t")
    assert read.colnames == ["id", "mass", "r", "no: 1"] and read["mass"].tolist() == [None, 5]
    assert (read["mass"].unit, read["r"].unit) == ("kg", "km")


def test_dates_of_different_units_match_as_instants(user):
    rng = np.random.default_rng(4)
    pairs = [("M8[D]", "M8[ns]"), ("M8[us]", "M8[s]"), ("M8[M]", "M8[h]"), ("M8[W]", "M8[Y]")]
    pairs += [("M8[Y]", "M8[3M]"), ("m8[15m]", "m8[10m]"), ("m8[Y]", "m8[M]")]
    jobs, wanted = {}, {}
    for case, (ours, theirs) in enumerate(pairs):
        a = np.append(rng.integers(-250, 250, 200), -(2**63)).view(ours)
        b = np.unique(np.concatenate([a.astype(theirs), a.astype(theirs)[::2] + 1]))[::-1]
        np.save(user.folder / f"a{case}.npy", a)
        np.save(user.folder / f"b{case}.npy", b)
        join = {"input": f"b{case}.npy", "by": "data", "row": "match", "missing": {}}
        jobs[f"j{case}"] = sort(f"a{case}.npy", join=join, by=[])
        common = "M8[D]" if ours == "M8[W]" else np.result_type(a, b)  # NumPy would take weeks
        common = "m8[5m]" if ours == "m8[15m]" else common
        same = a.astype(common)[:, None] == b.astype(common)
        wanted[f"j{case}"] = np.where(same.any(1), same.argmax(1), -1)
    # In nanoseconds, this many seconds would wrap around to 0.
    np.save(user.folder / "far.npy", np.array([2**55, 0], "M8[s]"))
    np.save(user.folder / "near.npy", np.array([0], "M8[ns]"))
    far = join | {"input": "near.npy", "columns": "data", "prefix": "t", "missing": {"data": "NaT"}}
    jobs["far"], wanted["far"] = sort("far.npy", join=far, by=[]), [-1, 0]
    jobs["months"] = sort("a6.npy", join=join | {"input": "b5.npy"}, by=[])
    jobs["kinds"] = sort("a5.npy", join=join | {"input": "b0.npy"}, by=[])
    errors = run_jobs(user, jobs, failing=["months", "kinds"])
    assert "timedelta64[Y]" in errors["months"] and "datetime64[ns]" in errors["kinds"]
    for name, match in wanted.items():
        assert max(match) >= 0 and np.array_equal(user.read(f"{name}.h5", "match"), match), name
    assert list(user.read("far.h5", "tdata")) == [-(2**63), 0]


def test_masks_say_where_no_match_leaves_a_missing_value(user):
    (user.folder / "b.csv").write_text("id,n,day\n1,5,2024-03-01\n2,,\n")
    save(user, a={"id": [1, 9, 2]})
    join = {"input": "b.csv", "by": "id"}
    jobs = {
        "nan": sort("in.h5:/a", join=join | {"missing": {"n": "nan"}}, by=[]),
        "given": sort("in.h5:/a", join=join | {"missing": {"n": 7, "day": "1970-01-03"}}, by=[]),
    }
    run_jobs(user, jobs)
    for mask in ("n_missing", "day_missing"):
        assert list(user.read("nan.h5", mask)) == [False, True, True]
        assert list(user.read("given.h5", mask)) == [False, False, True]
    assert user.read("given.h5", "n")[1] == 7 and user.read("given.h5", "day")[1] == 2


def test_a_mask_that_becomes_a_field_still_masks(user):
    (user.folder / "b.csv").write_text("id,n\n1,5\n2,\n3,7\n")
    user.save("in.h5", T=np.rec.fromarrays([[3, 2, 1]], names="id"))
    jobs = {
        "joined": sort("in.h5:/T", join={"input": "b.csv", "by": "id"}, by="id"),
        "again": sort("joined.h5:/T", by="n"),
        "kept": sort("again.h5:/T", where="n < 6", columns=["n"], by="id"),
    }
    run_jobs(user, jobs)
    assert list(user.read("again.h5", "T")["id"]) == [1, 3, 2]
    assert user.read("kept.h5", "T").tolist() == [(1, 5, False)]


def test_offsets_may_be_a_row_vector_of_matlab(user):
    scipy.io.savemat(user.folder / "b.mat", {"start": [0, 3], "time": [0.5, 1.5]})
    save(user, a={"id": [1, 2, 3, 4]})
    join = {"input": "b.mat", "offsets": "b.mat:/start", "columns": "time"}
    run_jobs(user, {"out": sort("in.h5:/a", join=join, by=[])})
    assert list(user.read("out.h5", "time")) == [0.5, 0.5, 0.5, 1.5]


def test_names_with_paths(user):
    records = np.array([(2, (0.5,)), (1, (1.5,))], [("id", "i4"), ("at", [("x", "f8")])])
    user.save("in.h5", records=records, **{"a/id": [2, 1], "b/id": [1, 2], "b/at/x": [8, 9]})
    join = {"input": "in.h5:/b", "by": "id"}
    jobs = {
        "subgroup": sort("in.h5:/a", join=join, columns="at", by=[]),
        "nested": sort("in.h5:/records", join=join, by=[]),
        "own": sort("in.h5:/a", compute={"ladle": "1"}, by=[]),
    }
    errors = run_jobs(user, jobs, failing=["nested", "own"])
    assert list(user.read("subgroup.h5", "at/x")) == [9, 8]
    assert "taken" in errors["nested"] and "another name" in errors["own"]


def test_tables_take_turns_with_the_scratch_space(user):
    """One table's join needs much of it, and the other's runs do."""
    rng, n = np.random.default_rng(3), 20_000
    save(
        user,
        ours_a={"id": np.arange(100)},
        ours_b={"id": rng.integers(0, 100, n), "load": rng.random((n, 4))},
        **{
            "of/ours_a": {"id": np.arange(2 * n), "v": -np.arange(2 * n)},
            "of/ours_b": {"id": np.arange(100), "v": -np.arange(100)},
        },
    )
    job = sort("in.h5", tables="/ours_*", join={"input": "in.h5:/of/{table}", "by": "id"}, by="v")
    run_jobs(user, {"out": job}, scratch_limit="1.5MiB", **SMALL)
    for table in ("ours_a", "ours_b"):
        assert np.array_equal(
            user.read("out.h5", f"{table}/v"), np.sort(-user.read("in.h5", f"{table}/id"))
        )
    report = user.report_in("out.h5")
    assert 0 < report["memory"]["scratch"]["peak"] <= report["memory"]["scratch"]["predicted"]
    assert report["rows_in"] == report["rows_out"] == n + 100


def test_joins_that_cannot_be_made_say_why(user):
    save(
        user,
        a={"k": [5, 41, 7], "w": [1, 2, 3]},
        b={"k": [7, 41, 8, 41], "v": np.uint8([1, 2, 3, 4]), "text": np.bytes_(["a"] * 4)},
        c={"k": [7, 41, 5], "w": [0, 2, 1], "when": [1, 2, 3]},
    )
    with h5py.File(user.folder / "in.h5", "a") as file:
        file["c/when"].attrs["dtype"] = "datetime64[s]"
    b, c = {"input": "in.h5:/b", "by": "k", "duplicates": "first"}, {"input": "in.h5:/c"}
    mistakes = {
        "k = 41 twice, the second time in its row 3": b | {"duplicates": "fail"},
        "no match for 1 of 3 rows. The first is row 0 (counted from 0), with k = 5": b,
        "uint8, cannot hold": b | {"missing": {"v": -1}},
        "names `u`, which it does not bring": b | {"missing": {"u": 0}},
        "or text on both": b | {"to": "text", "columns": []},
        "datetime64[s]": c | {"by": "k", "to": "when", "columns": []},
        "has 3 rows and the other table has 4": {"input": "in.h5:/b", "columns": "v"},
        "`prefix`": c | {"by": "k"},
        "must be at least 2": c | {"offsets": "in.h5:/c/w", "columns": "when"},
        "has 3 entries": {"input": "in.h5:/b", "offsets": "in.h5:/c/w", "columns": "v"},
    }
    jobs = {
        f"m{i}": sort("in.h5:/a", join=join, by="k") for i, join in enumerate(mistakes.values())
    }
    errors = run_jobs(user, jobs, failing=jobs)
    for i, clue in enumerate(mistakes):
        assert clue in errors[f"m{i}"]
    assert "in.h5:/b/k" in errors["m0"]
