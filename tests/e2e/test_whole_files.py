"""Several tables in one output, all that is copied beside them, and groups as a table."""

import h5py
import netCDF4
import numpy as np
import pytest
from jobs import run_jobs, sort
from user import LADLE

COUNTS = [[40, 70, 0], [41, 0, 5]]
TYPES = [f"/PartType{kind}" for kind in range(3)]
HEADER = {"/Header": {"NumPart_ThisFile": {"rows": TYPES}}}


def save_snapshot(user):
    """In two files, of which each lacks a table, or has only its empty group."""
    rng = np.random.default_rng(3)
    for part, counts in enumerate(COUNTS):
        with h5py.File(user.folder / f"snap.{part}.h5", "w") as file:
            file.attrs["code"] = "made up"
            file.update({"Cells/Offsets": [0], "Cells/Size": 2.5, "Units/length": 1.5})
            file["PartTypeDark"] = h5py.SoftLink("/PartType1")
            file["Units/gas"] = h5py.SoftLink("/PartType0/ID")
            file.create_group("Header").attrs["NumPart_ThisFile"] = np.int32(counts)
            file.require_group("PartType1").attrs["name"] = "dark"
            for kind in np.flatnonzero(counts):
                file[f"PartType{kind}/ID"] = rng.integers(0, 30, counts[kind])
                file[f"PartType{kind}/Mass"] = rng.random(counts[kind])


def joined(user, kind, name):
    parts = [part for part, counts in enumerate(COUNTS) if counts[kind]]
    return np.concatenate([user.read(f"snap.{n}.h5", f"PartType{kind}/{name}") for n in parts])


def test_a_whole_snapshot(user):
    save_snapshot(user)
    whole = {"tables": "/PartType*", "by": "ID", "copy": "/", "attributes": HEADER}
    groups = {"mean": "Mass", "output": "/Groups/{table}", "rows": False}
    counted = {"/": {"groups": {"rows": "/Groups/PartType1"}}} | HEADER
    jobs = {
        "all": sort("snap.*.h5", **whole, skip="/Cells/Offsets", permutation=True, groups=True),
        "ids": sort("snap.*.h5", **whole, columns=[], limit=50, compression="gzip"),
        "groups": sort("snap.*.h5", **whole | {"attributes": counted}, groups=groups),
        "next": sort("groups.h5:/Groups/PartType1", by="Mass_mean", limit=1),
    }
    assert not any(run_jobs(user, jobs, ranks=2).values())
    with h5py.File(user.folder / "all.h5") as file:
        for kind in range(3):
            order = np.argsort(joined(user, kind, "ID"), kind="stable")
            assert np.array_equal(file[f"PartType{kind}/Mass"], joined(user, kind, "Mass")[order])
            assert np.array_equal(file[f"ladle/PartType{kind}/permutation"], order)
            assert file[f"ladle/PartType{kind}/groups/offsets"][-1] == len(order)
        counts = file["Header"].attrs["NumPart_ThisFile"]
        assert list(counts) == [81, 70, 5] and counts.dtype == "i4"
        assert file.attrs["code"] == "made up" and file["PartType1"].attrs["name"] == "dark"
        assert set(file["Cells"]) == {"Size"}
        assert file.get("PartTypeDark", getlink=True).path == "/PartType1"
        assert file.get("Units/gas", getlink=True).path == "/PartType0/ID"
    with h5py.File(user.folder / "ids.h5") as file:
        assert list(file["Header"].attrs["NumPart_ThisFile"]) == [50, 50, 5]
        assert set(file["PartType0"]) == {"ID"}
    ids, mass = joined(user, 1, "ID"), joined(user, 1, "Mass")
    means = [mass[ids == one].mean() for one in np.unique(ids)]
    with h5py.File(user.folder / "groups.h5") as file:
        assert "PartType1" not in file and file.attrs["groups"] == len(means)
    assert np.allclose(user.read("next.h5", "Mass_mean"), min(means))


def test_each_table_joins_its_own(user):
    save_snapshot(user)
    jobs = {"out": sort("snap.*.h5", tables="/PartType[01]", by="ID", permutation=True)}
    jobs["out"]["sort"]["join"] = {"input": "of_{table}.h5:/{table}", "prefix": "{table}_"}
    for step in (1, 2):  # a change to the other tables makes the output stale
        for kind, rows in enumerate([81, 70]):
            user.save(f"of_PartType{kind}.h5", **{f"PartType{kind}/n": step * np.arange(rows)})
        run_jobs(user, jobs)
        for table in TYPES[:2]:
            order = user.read("out.h5", f"ladle{table}/permutation")
            assert np.array_equal(user.read("out.h5", f"{table}{table}_n"), step * order)


def test_files_that_table_names_are_inputs_like_any(user):
    user.save("in.h5", **{"a/T/k": [2, 1], "b/T/k": [1, 2], "P/k": [2, 1]})
    (user.folder / "P").mkdir()
    nested = sort("in.h5", tables="/*/T", by="k", join={"input": "{table}.h5", "by": "k"})
    in_parts = sort("in.h5", tables="/P*", by="k", join={"input": "{table}", "by": "k"})
    writers = {name: sort("v.h5", by="k", output=f"{name}/T.h5") for name in "ab"}
    for step in (1, 2):
        user.save("v.h5", k=[1, 2], v=[step, 10 * step])
        (user.folder / "P/0.csv").write_text(f"k,v\n1,{step}\n2,{10 * step}\n")
        assert not any(run_jobs(user, {"nested": nested, "parts": in_parts, **writers}).values())
        for file, table in (("nested.h5", "a/T"), ("nested.h5", "b/T"), ("parts.h5", "P")):
            assert list(user.read(file, f"{table}/v")) == [step, 10 * step]
    user.write_jobs({"sort": nested["sort"] | {"output": "a/T.h5"}})
    assert "same file as the input" in user.run(LADLE, "run", "jobs.yaml", "--overwrite", status=1)


def test_a_copy_is_made_again_when_a_link_leads_to_new_values(user):
    user.save("in.h5", **{"A/k": [2, 1]}, Header=h5py.ExternalLink("header.h5", "/"))
    for step in (1, 2):
        user.save("header.h5", z=step)
        run_jobs(user, {"out": sort("in.h5:/A", by="k", copy="/Header")})
        assert user.read("out.h5", "Header/z") == step


@pytest.mark.parametrize(
    "copy", ["/", "/More", ["/More/far", "/More/own", "/More/raw", "/More/text", "/More/Links"]]
)
def test_a_copy_holds_the_values_that_lay_in_other_files(user, copy):
    (user.folder / "data").mkdir()
    far, text = np.arange(150_000.0).reshape(3, -1), np.array(["a", "bcd"], h5py.string_dtype())
    user.save("data/part.h5", far=far, text=text)
    np.arange(5, dtype="i4").tofile(user.folder / "data/raw.bin")
    with h5py.File(user.folder / "data/in.h5", "w") as file:
        file.update({"T/id": [3, 2, 1], "More/Links/far": h5py.ExternalLink("part.h5", "/far")})
        file.create_dataset("More/raw", 5, "i4", external=[("raw.bin", 0, 20)])
        for name, holder, path, values, spare in (
            ("far", "part.h5", "far", far, 1),
            ("text", "part.h5", "text", text, 0),
            ("own", ".", "T/id", np.arange(3), 0),
        ):
            layout = h5py.VirtualLayout((len(values) + spare, *values.shape[1:]), values.dtype)
            layout[: len(values)] = h5py.VirtualSource(holder, path, values.shape)
            file.create_virtual_dataset(f"More/{name}", layout, fillvalue=-1 if spare else None)
        file["More/far"].attrs["units"] = "m"
    jobs = {"out": sort("data/in.h5", tables="/T", by="id", copy=copy)}
    run_jobs(user, jobs)
    assert np.array_equal(user.read("out.h5", "More/Links/far"), far)

    (user.folder / "data/part.h5").unlink()
    with h5py.File(user.folder / "out.h5") as file:
        more = file["More"]
        assert np.array_equal(more["far"][:3], far) and set(more["far"][3]) == {-1}
        assert more["far"].fillvalue == -1 and more["far"].attrs["units"] == "m"
        assert list(more["text"]) == [b"a", b"bcd"] and list(more["own"]) == [3, 2, 1]
        assert list(more["raw"]) == [0, 1, 2, 3, 4]
    error = run_jobs(user, jobs, failing=jobs)["out"]
    assert "/More/far" in error and "part.h5 is missing" in error


def test_counts_that_an_attribute_loses_get_a_warning(user):
    save_snapshot(user)
    short = {"/Header": {"NumPart_ThisFile": {"rows": TYPES[:2]}}}
    jobs = {
        name: sort(f"snap.{part}.h5", tables="/PartType*", by="ID", copy="/", attributes=short)
        for part, name in enumerate(["none", "some"])
    }
    warnings = run_jobs(user, jobs)
    assert not warnings["none"] and "had 3 counts" in warnings["some"][0]


def test_what_is_said_of_copies_and_tables(user):
    save_snapshot(user)
    with h5py.File(user.folder / "snap.0.h5", "a") as file:
        file.update({"PartType0/Bins": [1, 2, 3], "Flags": np.zeros(70)})
    keys = {"tables": "/PartType*", "by": "ID"}
    jobs = {
        "stale": sort("snap.*.h5", **keys, copy="/", skip=["/Cell", "/PartType1/Mass"]),
        "absent": sort("snap.*.h5", tables=["/PartType0", "/Gas"], by="ID"),
        "shared": sort("snap.*.h5", **keys, groups={"output": "/Groups"}),
        "unfilled": sort("snap.*.h5:/PartType0", by="ID", groups={"output": "/{table}"}),
    }
    said = run_jobs(user, jobs, failing=["absent", "shared", "unfilled"])
    clues = ["Header/NumPart_ThisFile.", "/Flags, /PartType0/Bins", "/Cell,", "is sorted and not"]
    assert [sum(clue in one for one in said["stale"]) for clue in clues] == [1] * 4
    assert len(said["stale"]) == 4
    assert "/Gas" in said["absent"] and "{table}" in said["shared"]
    assert "`tables`" in said["unfilled"]
    assert list(user.read("stale.h5", "PartType0/Bins")) == [1, 2, 3]


def test_nested_tables_and_the_groups_above_them(user):
    records = np.array([(2, b"b"), (0, b"a")], [("k", "i1"), ("name", "S1")])
    with h5py.File(user.folder / "in.h5", "w") as file:
        file.update({"entry/a/events/k": [3, 1], "entry/b/events": records, "entry/title": "run"})
        for path in ("/", "entry", "entry/a", "entry/b"):
            file[path].attrs["path"] = path
    empty = {"first": "name", "range": [0, 300], "output": "/", "rows": False}
    jobs = {
        "both": sort("in.h5", tables="/entry/*/events", by="k", permutation=True),
        "kept": sort("in.h5:/entry/b/events", by="k", output="kept.h5:/entry/b"),
        "moved": sort("in.h5:/entry/a/events", by="k", copy="/", skip="/entry/b"),
        "names": sort("in.h5:/entry/b/events", by="k", groups=empty),
    }
    assert not any(run_jobs(user, jobs).values())
    for name in ("both", "kept"):
        assert list(user.read(f"{name}.h5", "entry/b/events")["name"]) == [b"a", b"b"]
        with h5py.File(user.folder / f"{name}.h5") as file:
            assert all(file[path].attrs["path"] == path for path in ("/", "entry", "entry/b"))
    assert list(user.read("both.h5", "ladle/entry/a/events/permutation")) == [1, 0]
    with h5py.File(user.folder / "moved.h5") as file:
        assert list(file["k"]) == [1, 3] and set(file["entry"]) == {"a", "title"}
        assert len(file["entry/a"]) == 0
    assert list(user.read("names.h5", "name_first")[:4]) == [b"a", b"", b"b", b""]
    assert list(user.read("names.h5", "k")) == list(range(300))


def test_a_table_of_groups_means_what_its_columns_did(user):
    with netCDF4.Dataset(user.folder / "in.nc", "w") as file:
        file.createDimension("obs", 5)
        file.createVariable("k", "i1", ["obs"])[:] = [1, 1, 3, 3, 1]
        attributes = {
            "packed": {"scale_factor": 0.5, "add_offset": 100.0},
            "bounded": {"valid_range": np.int16([0, 110]), "units": "m"},
            "filled": {},
        }
        for name, said in attributes.items():
            column = file.createVariable(name, "i2", ["obs"], fill_value=307)
            column.setncatts(said)
            column[:] = np.ma.masked_equal([101, 102, 103, 0, 105], 0)
    names = list(attributes)
    groups = dict.fromkeys(["sum", "mean", "max", "first"], names) | {"output": "/", "rows": False}
    again = {"by": "k", "sum": [f"{name}_{word}" for name in names for word in ("sum", "mean")]}
    jobs = {
        "out": sort("in.nc", by="k", groups=groups),
        "again": sort("out.h5", by="k", limit=1, groups=again),
    }
    run_jobs(user, jobs)
    wanted = {"sum": [308, None], "mean": [308 / 3, None], "max": [105, None], "first": [101, 103]}
    with netCDF4.Dataset(user.folder / "out.h5") as file:
        for name in names:
            for word, values in wanted.items():
                assert np.ma.masked_invalid(file[f"{name}_{word}"][:]).tolist() == values, name
        assert file["bounded_mean"].units == "m"
    for name in names:
        for word in ("sum", "mean"):
            assert user.read("again.h5", f"ladle/groups/sum/{name}_{word}") == wanted[word][0]


def test_a_copy_loses_nothing_to_a_new_column_of_the_same_name(user):
    user.save("in.h5", **{"t/id": [2, 1], "t/edges": [0, 5, 9]})
    np.savez(user.folder / "in.npz", id=[2, 1])
    keys = {"compute": {"edges": "id"}, "by": "id", "copy": "/"}
    jobs = {
        "apart": sort("in.h5:/t", **keys),
        "clash": sort("in.h5", tables="/t", **keys),
        "other": sort("in.npz", **keys),
    }
    errors = run_jobs(user, jobs, failing=["clash", "other"])
    assert list(user.read("apart.h5", "t/edges")) == [0, 5, 9]
    assert "two objects named /t/edges" in errors["clash"] and "an HDF5 file" in errors["other"]


def test_a_sum_of_dates_is_no_date(user):
    user.save("in.h5", time=[1.0, 3])
    units = {"units": "days since 2000-01-01", "calendar": "noleap"}
    with h5py.File(user.folder / "in.h5", "a") as file:
        file["time"].attrs.update(units)
    groups = {"sum": "time", "mean": "time", "output": "/all"}
    run_jobs(user, {"out": sort("in.h5", by=[], groups=groups)})
    with h5py.File(user.folder / "out.h5") as file:
        assert not file["all/time_sum"].attrs and dict(file["all/time_mean"].attrs) == units
