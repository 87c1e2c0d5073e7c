"""A value is what the file's usual reader shows: Ladle, held against those readers."""

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.table import MaskedColumn, Table
from h5py import h5d, h5s, h5t
from jobs import order_of, run_jobs, sort

rng = np.random.default_rng(2)
ROWS = 3000
SMALL = {"device_memory": "96KiB", "host_memory": "1MiB"}

# The stored type, the values to draw from, and the attributes.
VARIABLES = {
    "declared": ("i2", [-32768, -9, -8, -10, 0, 32767], {"_FillValue": -9}),
    "listed": ("f4", [-1, -2, 0.5, 3, np.nan], {"missing_value": np.float32([-1, -2])}),
    "default_i8": ("i8", [-(2**63) + 2, 2**53 + 1, 2**53, -5], {}),
    "default_u8": ("u8", [2**64 - 2, 7, 0], {}),
    "default_f4": ("f4", [netCDF4.default_fillvals["f4"], 1, -2], {}),
    "filled_byte": ("u1", [255, 254, 0], {}),
    "unfilled_byte": ("u1", [255, 254, 0], {"_FillValue": False}),
    "range": ("i4", [-1, 0, 5, 9, 10], {"valid_range": np.int32([0, 9])}),
    "least": ("f8", [-1, 0, 5], {"valid_min": 0.0}),
    "unsigned": ("i1", [-1, -2, 1, 127], {"_FillValue": -1, "_Unsigned": "true"}),
    "falling": ("i2", [1, 2, 3, 4], {"_FillValue": 2, "scale_factor": -0.5, "add_offset": 8.0}),
    "narrow": ("i2", [1, 7, 333], {"scale_factor": np.float32(0.1), "units": "mm"}),
}


def shown(user, file, path):
    with netCDF4.Dataset(user.folder / file) as opened:
        return opened[path][:]


def assert_shows(got, wanted):
    got, wanted = np.ma.masked_invalid(got), np.ma.masked_invalid(wanted)
    assert got.tolist() == wanted.tolist()


def reduced(function, values, offsets):
    """Over each group, of which one missing value makes the result missing."""
    values = np.ma.masked_invalid(values)
    missing = np.logical_or.reduceat(np.ma.getmaskarray(values), offsets[:-1])
    wide = values.filled(0).astype(values.dtype.kind + "8")
    return np.ma.array(function.reduceat(wide, offsets[:-1]), mask=missing)


@pytest.mark.parametrize("ranks, resources", [(1, {}), (3, SMALL)])
def test_netcdf_variables_as_keys_and_in_groups(user, ranks, resources):
    with netCDF4.Dataset(user.folder / "in.nc", "w") as file:
        file.createDimension("obs", None)
        file.createVariable("site", "i4", ["obs"])[:] = rng.integers(0, ROWS // 2, ROWS)
        for name, (dtype, values, attributes) in VARIABLES.items():
            variable = file.createVariable(
                name, dtype, ["obs"], fill_value=attributes.get("_FillValue")
            )
            variable.set_auto_maskandscale(False)
            variable[:] = rng.choice(np.array(values, dtype), ROWS)
            variable.setncatts({k: v for k, v in attributes.items() if k != "_FillValue"})
    names = list(VARIABLES)
    every = {"sum": names, "min": names, "max": names}
    jobs = {"sites": sort("in.nc", by="site", groups=every)}
    for name in names:
        jobs[f"{name}_up"] = sort(f"in.nc:/{name}", permutation=True, groups=True)
        jobs[f"{name}_down"] = sort("sites.h5", by=name, order="descending", columns=[], limit=2000)
    said = run_jobs(user, jobs, ranks, **resources)

    assert all("take in a missing value" in warning for warning in said.pop("sites"))
    assert not any(said.values())
    by_site = np.argsort(shown(user, "in.nc", "site"), kind="stable")
    offsets = user.read("sites.h5", "ladle/groups/offsets")
    for name in names:
        values = shown(user, "in.nc", name)
        order = order_of(values)
        assert np.array_equal(user.read(f"{name}_up.h5", "ladle/permutation"), order), name
        assert (
            user.read(f"{name}_up.h5", name).tobytes() == user.read("in.nc", name)[order].tobytes()
        )
        distinct = dict.fromkeys(np.ma.masked_invalid(values[order]).tolist())
        keys = shown(user, f"{name}_up.h5", f"ladle/groups/keys/{name}")
        assert np.ma.masked_invalid(keys).tolist() == list(distinct), name
        assert_shows(shown(user, f"{name}_down.h5", name), values[order_of(values, True)][:2000])
        for word, function in {"sum": np.add, "min": np.minimum, "max": np.maximum}.items():
            got = shown(user, "sites.h5", f"ladle/groups/{word}/{name}")
            assert_shows(got, reduced(function, values[by_site], offsets))
    with netCDF4.Dataset(user.folder / "sites.h5") as file:
        assert file["ladle/groups/sum/narrow"].units == "mm"
        assert not file["site"].ncattrs()


def test_rows_too_wide_to_read_at_once(user):
    stored = rng.integers(-3, 3, (5, 17000))
    user.save("in.h5", wide=stored, site=[1, 0, 1, 0, 1])
    with h5py.File(user.folder / "in.h5", "a") as file:
        file["wide"].attrs.update(_FillValue=-3, scale_factor=2.0)
    jobs = {
        "key": sort("in.h5:/wide", by={"index": 8000}),
        "sums": sort("in.h5", by="site", groups={"sum": "wide"}),
    }
    run_jobs(user, jobs)
    values = np.where(stored == -3, np.nan, 2.0 * stored)
    assert np.array_equal(user.read("key.h5", "wide"), stored[order_of(values[:, 8000])])
    sums = [values[1::2].sum(0), values[::2].sum(0)]
    assert np.array_equal(user.read("sums.h5", "ladle/groups/sum/wide"), sums, equal_nan=True)


def test_solves_and_segments_unpack_and_refuse_missing_values(user):
    a = np.array([[4.0, 1], [2.5, 5]])
    with netCDF4.Dataset(user.folder / "in.nc", "w") as file:
        file.createDimension("i", 2)
        packed = file.createVariable("a", "i2", ["i", "i"])
        packed.setncatts({"scale_factor": -0.5, "add_offset": 3.0})
        packed[:] = a
        file.createVariable("b", "f8", ["i"])[:] = [1, 2]
        file.createVariable("hole", "f8", ["i"])[0] = 1
        file.createVariable("offsets", "i4", ["i"])[0] = 0
    jobs = {
        "x": {"solve": {"a": "in.nc:/a", "b": "in.nc:/b"}},
        "hole": {"solve": {"a": "in.nc:/a", "b": "in.nc:/hole"}},
        "cut": sort("in.nc:/b", segments="in.nc:/offsets"),
    }
    said = run_jobs(user, jobs, failing=["hole", "cut"])
    assert np.allclose(user.read("x.h5", "x"), np.linalg.solve(a, [1, 2]))
    assert "NaN" in said["hole"] and "missing value" in said["cut"]


def test_dates_keep_their_unit_and_nat_goes_last(user):
    times = np.array([3, "NaT", -1, 2], "M8[s]")
    np.save(user.folder / "plain.npy", times.astype(">M8[s]"))
    np.save(user.folder / "records.npy", np.rec.fromarrays([[0, 0, 1, 1], times - times[2]]))
    user.save("opaque.h5", t=times.astype(h5py.opaque_dtype(times.dtype)))
    frame = pd.DataFrame({"t": times}, index=times)
    frame.to_hdf(user.folder / "pandas.h5", key="table", format="table", data_columns=True)
    frame.to_hdf(user.folder / "pandas.h5", key="fixed")
    inputs = [
        ("plain.npy", "data"),
        ("records.npy", "f1"),
        ("opaque.h5", "t"),
        ("pandas.h5:/table/table", "t"),
        ("pandas.h5:/table/table", "index"),
        ("pandas.h5:/fixed", "block0_values"),
        ("pandas.h5:/fixed", "axis1"),
    ]
    jobs = {"sums": sort("records.npy", by="f0", groups={"sum": "f1", "min": "f1"})}
    for i, (source, by) in enumerate(inputs):
        jobs[f"down{i}"] = sort(source, by=by, order="descending", permutation=True)
        jobs[f"again{i}"] = sort(f"down{i}.h5", by=by, permutation=True)
    said = run_jobs(user, jobs)
    assert said.pop("sums") and not any(said.values())
    for i in range(len(inputs)):
        assert list(user.read(f"down{i}.h5", "ladle/permutation")) == [0, 3, 2, 1], inputs[i]
        assert list(user.read(f"again{i}.h5", "ladle/permutation")) == [2, 1, 0, 3], inputs[i]
    assert user.read("down2.h5", "t").dtype == times.dtype
    with h5py.File(user.folder / "sums.h5") as file:
        for word, wanted in (("sum", 3), ("min", 0)):
            result = file[f"ladle/groups/{word}/f1"]
            got = result[()].view(result.attrs["dtype"])
            assert np.isnat(got[0]) and got[1] == np.timedelta64(wanted, "s")


def test_other_ways_to_say_missing_or_true(user):
    logical = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1")
    # In each, the second row is missing, and the first is the greater of the others.
    columns = {
        "integer": (np.int32([5, -(2**31), 1]), {"rhdf5-NA.OK": 1}),
        "logical": (np.int8([1, -128, 0]), {"storage.mode": "logical"}),
        "text": (np.array([b"z", b"NA", b"a"]), {"as.na": 1}),
        "enum": (np.array([1, 2, 0], logical), {}),
        "placeholder": (np.int16([9, 4, 3]), {"missing-value-placeholder": 4}),
        "range": (np.uint8([255, 0, 1]), {"valid_min": 1}),
        "cat/codes": (np.int8([1, -1, 0]), {}),
    }
    with h5py.File(user.folder / "in.h5", "w") as file:
        for name, (values, attributes) in columns.items():
            file.create_dataset(name, data=values).attrs.update(attributes)
        file["cat"].attrs["encoding-type"] = "categorical"
        file["t/site"], file["t/hit"] = [0, 0, 0], np.uint8([254, 0, 1]).view("?")
    frame = pd.DataFrame({"c": pd.Categorical(["v", None, "u"]), "s": ["z", None, "a"]})
    frame.to_hdf(user.folder / "pandas.h5", key="df", format="table", data_columns=True)
    inputs = [(f"in.h5:/{name}", name.split("/")[-1]) for name in columns]
    inputs += [("pandas.h5:/df/table", name) for name in "cs"]
    jobs = {"hits": sort("in.h5:/t", by=["site", "hit"], groups={"sum": "hit"})}
    for i, (source, by) in enumerate(inputs):
        jobs[f"up{i}"] = sort(source, by=by, permutation=True)
        jobs[f"down{i}"] = sort(f"up{i}.h5", by=by, order="descending", permutation=True)
    assert not any(run_jobs(user, jobs).values())
    for i in range(len(inputs)):
        assert list(user.read(f"up{i}.h5", "ladle/permutation")) == [2, 0, 1], inputs[i]
        assert list(user.read(f"down{i}.h5", "ladle/permutation")) == [1, 0, 2], inputs[i]
    assert list(user.read("hits.h5", "ladle/groups/sum/hit")) == [0, 2]


def test_padding_is_no_part_of_a_string(user):
    stored = np.array([b"a\0z", b"a\t", b"a\0b", b"a   ", b"a"], "S4")
    paddings = {"nul": h5t.STR_NULLPAD, "ended": h5t.STR_NULLTERM, "spaces": h5t.STR_SPACEPAD}
    with h5py.File(user.folder / "in.h5", "w") as file:
        for name, padding in paddings.items():
            text = h5t.C_S1.copy()
            text.set_size(4)
            text.set_strpad(padding)
            dataset = h5d.create(file.id, name.encode(), text, h5s.create_simple((5,)))
            dataset.write(h5s.ALL, h5s.ALL, stored, mtype=text)
    run_jobs(user, {name: sort(f"in.h5:/{name}", groups=True) for name in paddings})
    for name in paddings:
        values = user.read("in.h5", name)
        assert list(user.read(f"{name}.h5", name)) == sorted(values)
        assert list(user.read(f"{name}.h5", f"ladle/groups/keys/{name}")) == sorted(set(values))


def test_an_astropy_table_keeps_its_masks_and_units(user):
    mask = [False, True, False, True]
    table = Table(
        {
            "field": [1, 1, 2, 3],
            "flux": MaskedColumn([5.0, 0, 3, 99], mask=mask, unit="Jy"),
            "count": MaskedColumn(np.uint8([255, 0, 3, 9]), mask=mask),
            "name": MaskedColumn([b"z", b"a", b"b", b"c"], mask=mask),
            "size": [1, 2, 3, 4] * units.m,
        }
    )
    table.write(user.folder / "in.h5", path="t", serialize_meta=True)
    masked = ["flux", "count", "name"]
    jobs = {name: sort("in.h5", by=name, groups=True) for name in masked}
    jobs["sums"] = sort("in.h5", by="field", groups={"sum": "flux", "max": "count"}, columns=[])
    jobs["bare"] = sort("flux.h5", by="size", columns=[])
    assert not any(run_jobs(user, jobs).values())

    for name in masked:
        got = Table.read(user.folder / f"{name}.h5", path="t")
        assert got.pformat() == table[[2, 0, 1, 3]].pformat() and got["flux"].unit == "Jy"
        assert list(user.read(f"{name}.h5", "ladle/groups/offsets")) == [0, 1, 2, 4]
    assert shown(user, "sums.h5", "ladle/groups/max/count").tolist() == [None, 3, None]
    assert_shows(user.read("sums.h5", "ladle/groups/sum/flux"), [np.nan, 3, np.nan])
    for name, kept in (("sums", ["field", "flux", "count"]), ("bare", ["size"])):
        assert Table.read(user.folder / f"{name}.h5", path="t").pformat() == table[kept].pformat()


def test_a_sum_does_not_inherit_how_its_column_is_encoded(user):
    claims = {
        "r_logical": {"storage.mode": "logical"},
        "matlab_logical": {"MATLAB_class": "logical"},
        "placeholder": {"missing-value-placeholder": 3},
        "fill": {"_FillValue": 3},
        "valid": {"valid_max": 1},
    }
    with h5py.File(user.folder / "in.h5", "w") as file:
        file["k"] = [7, 7, 7]
        for name, attributes in claims.items():
            file[name] = [1, 1, 1]
            file[name].attrs.update(attributes)
    groups = {"sum": list(claims), "output": "/sums", "rows": False}
    run_jobs(user, {"first": sort("in.h5", by="k", groups=groups)})
    values = {name: f"{name}_sum + 0" for name in claims}
    run_jobs(user, {"second": sort("first.h5:/sums", by="k", compute=values)})
    assert {name: user.read("second.h5", name)[0] for name in claims} == dict.fromkeys(claims, 3)
