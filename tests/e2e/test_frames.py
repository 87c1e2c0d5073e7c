"""Columns as real files hold them, and outputs that their usual readers open."""

import json
import shutil

import anndata
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import tables
from anndata.experimental import read_elem, write_elem
from jobs import order_of, run_jobs, sort
from pandas.testing import assert_frame_equal, assert_series_equal
from user import LADLE

FRAME = pd.DataFrame(
    {
        "mass": [1.0, 2, 3, 4],
        "energy": [30.0, 10, np.nan, 20],
        "µ €": [5.0, 6, 7, 8],
        "n": [4, 3, 2, 1],
        "when": pd.to_datetime(["2021-01-01", None, "2019-01-01", "2020-01-01"]),
        "ok": [True, False, True, False],
    },
    pd.Index([8, 6, 9, 7], name="id"),
)


def names_in(path):
    with h5py.File(path) as file:
        names = []
        file.visit(
            lambda name: names.append(name) if isinstance(file[name], h5py.Dataset) else None
        )
    return {name for name in names if not name.startswith("ladle/")}


def test_datasets_in_subgroups_are_columns(user):
    with h5py.File(user.folder / "0.h5", "w") as file:
        file.update({"t/k": [3, 1, 2], "t/at/x": [5, 6, 4], "t/at/deep/y": [7, 8, 9]})
        file.update({"t/at/short": [1], "t/notes/text": [1, 2], "t/header/n": [1, 2, 3]})
        file["t/at/deep"].attrs["frame"] = "galactic"
        file["t/at/up"] = h5py.SoftLink("/")
        file.create_dataset("t/at/lists", (3,), h5py.vlen_dtype("f4"))
    shutil.copy(user.folder / "0.h5", user.folder / "1.h5")
    with h5py.File(user.folder / "1.h5", "a") as file:
        del file["t/at/deep"]
    jobs = {
        "all": sort("0.h5:/t", by="at/x", copy="/t/header", output="all.h5:/t"),
        "group": sort("0.h5:/t", by="k", columns=["at/deep"]),
        "both": sort("?.h5:/t", by="k"),
        "again": sort("group.h5:/", by="at/deep/y", order="descending"),
    }
    refused = {"is a group": sort("0.h5:/t", by="notes"), "lists": sort("0.h5:/t", by="at/lists")}
    said = run_jobs(user, jobs | refused, failing=refused)
    assert all(clue in said[clue] for clue in refused)
    assert names_in(user.folder / "all.h5") == {"t/k", "t/at/x", "t/at/deep/y", "t/header/n"}
    assert list(user.read("all.h5", "t/at/deep/y")) == [9, 7, 8]
    assert list(user.read("all.h5", "t/header/n")) == [1, 2, 3]
    assert "at/lists" in said["all"][0] and said["all"][1].endswith("at/short, at/up, notes")
    assert names_in(user.folder / "both.h5") == {"k", "at/x", "header/n"}
    assert names_in(user.folder / "again.h5") == {"k", "at/deep/y"}
    assert list(user.read("again.h5", "k")) == [2, 1, 3]
    with h5py.File(user.folder / "again.h5") as file:
        assert file["at/deep"].attrs["frame"] == "galactic"


def test_nested_fields_and_those_that_cannot_be_read(user):
    inner = [("x", ">f4"), ("name", ">U2"), ("t", "M8[s]")]
    records = np.array(
        [(1, (3, "é€", 5)), (2, (1, "z", 6)), (3, (2, "𝄞", 4))], [("k", "i2"), ("p", inner)]
    )
    np.save(user.folder / "in.npy", records)
    hits = np.ones(2, "f4")
    ragged = [("k", "i4"), ("hits", h5py.vlen_dtype("f4")), ("s", h5py.string_dtype())]
    user.save("in.h5", r=np.array([(2, hits, "bb"), (1, hits, "a")], ragged))
    jobs = {
        "text": sort("in.npy", by="p/name"),
        "some": sort("in.npy", by="p/x", columns=["p/t"]),
        "again": sort("some.h5", by="p/t"),
        "others": sort("in.h5", by="k", columns=["s"]),
    }
    refused = {"all": sort("in.h5", by="k"), "named": sort("in.h5", by="hits")}
    said = run_jobs(user, jobs | refused, failing=refused)
    assert all("field hits" in said[name] and "varying length" in said[name] for name in refused)
    assert [name.decode() for name in user.read("text.h5", "data")["p"]["name"]] == ["z", "é€", "𝄞"]
    assert user.read("again.h5", "data").tolist() == [((2, 4),), ((3, 5),), ((1, 6),)]
    with h5py.File(user.folder / "again.h5") as file:
        assert file["data"].attrs["p/t_dtype"] == "datetime64[s]"
    assert user.read("others.h5", "r").tolist() == [(1, b"a"), (2, b"bb")]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["fixed", "table"])
def test_pandas_opens_a_frame_sorted_by_its_labels(user, form):
    frame = FRAME.copy()
    keys = {}
    if form == "table":
        frame["kind"] = pd.Categorical(["b", None, "a", "b"], ["b", "a"])
        frame["name"] = ["x", "é", "z", "w"]
        keys = {"data_columns": ["n"]}
    frame.to_hdf(user.folder / "in.h5", key="df", format=form, **keys)
    frame.mass.to_hdf(user.folder / "in.h5", key="series", format=form)
    frame.assign(note=list("abcd")).to_hdf(user.folder / "in.h5", key="noted", format=form)
    source = "in.h5:/df"
    jobs = {
        "all": sort(source, by="energy", output="all.h5:/df"),
        "copied": sort(
            source, by="energy", copy="/", skip=["/series", "/noted"], output="copied.h5:/df"
        ),
        "root": sort(source, by="id", limit=3),
        "some": sort("in.h5:/noted", by="when", columns=["µ €", "mass"], output="some.h5:/df"),
        "again": sort("some.h5:/df", by="µ €", output="again.h5:/df"),
        "summed": sort(source, by="ok", groups={"sum": "mass"}),
        "series": sort("in.h5:/series", by="mass", order="descending", output="series.h5:/s"),
    }
    refused = {"note": sort("in.h5:/noted", by="note")} if form == "fixed" else {}
    said = run_jobs(user, jobs | refused, failing=refused)
    assert all("pickled" in said.pop(name) for name in refused)
    assert said == {name: [] for name in jobs}

    def result(name, key="df", **options):
        return pd.read_hdf(user.folder / f"{name}.h5", key, **options)

    assert_frame_equal(result("all"), frame.sort_values("energy"))
    assert_frame_equal(result("copied"), frame.sort_values("energy"))
    assert_frame_equal(result("root", "/"), frame.sort_index()[:3])
    assert_frame_equal(result("some"), frame.sort_values("when")[["mass", "µ €", "when"]])
    assert_frame_equal(result("again"), frame[["mass", "µ €", "when"]])
    assert_series_equal(result("series", "s"), frame.mass[::-1])
    assert list(user.read("summed.h5", "ladle/groups/sum/mass")) == [6, 4]
    if form == "table":  # a query would go by an index of the old order
        assert list(result("copied", where="n == 4").mass) == [1]


@pytest.mark.filterwarnings("error::anndata._warnings.OldFormatWarning")
@pytest.mark.parametrize("ranks, memory", [(1, "64MiB"), (3, "128KiB")])
def test_anndata_opens_a_sorted_frame(user, ranks, memory):
    rows, random = 30_000, np.random.default_rng(1)
    batch = pd.arrays.IntegerArray(random.integers(-5, 5, rows), random.random(rows) < 0.1)
    kind = pd.Categorical.from_codes(random.integers(-1, 3, rows), ["T", "B", "NK"])
    obs = pd.DataFrame({"n": np.arange(rows), "kind": kind, "batch": batch})
    obs.index = pd.Index([f"c{row}" for row in range(rows)])
    with h5py.File(user.folder / "in.h5ad", "w") as file:
        write_elem(file, "obs", obs)
    source = "in.h5ad:/obs"
    jobs = {
        "all": sort(source, by=["kind", "batch"], output="all.h5:/obs"),
        "some": sort(source, by="batch", order="descending", columns=[], output="some.h5:/obs"),
        "summed": sort(source, by="batch", columns=[], groups={"sum": "n"}),
    }
    said = run_jobs(user, jobs, ranks, device_memory=memory, host_memory=memory)
    assert not any(said.values())
    for name, expected in {
        "all": obs.sort_values(["kind", "batch"]),
        "some": obs[["batch"]].iloc[order_of(batch.to_numpy(float, na_value=np.nan), True)],
    }.items():
        with h5py.File(user.folder / f"{name}.h5") as file:
            assert_frame_equal(read_elem(file["obs"]), expected)
    sums = obs.groupby("batch", dropna=False).n.sum()
    assert list(user.read("summed.h5", "ladle/groups/sum/n")) == list(sums)


def test_a_masked_value_is_an_error_in_a_solve(user):
    np.save(user.folder / "a.npy", 2 * np.eye(3))
    with h5py.File(user.folder / "in.h5", "w") as file:
        write_elem(file, "whole", pd.array([2, 4, 6]))
        write_elem(file, "holed", pd.array([2, 4, None]))
    jobs = {
        name: {"solve": {"a": "a.npy", "b": f"in.h5:/{name}/values"}} for name in ("whole", "holed")
    }
    said = run_jobs(user, jobs | {"alone": sort("in.h5:/holed/values")}, failing=["holed"])
    assert "missing value in row 3 (counting from 1)" in said["holed"]
    assert "without its mask" in said["alone"][0]
    np.testing.assert_allclose(user.read("whole.h5", "x"), [1, 2, 3])


@pytest.mark.filterwarnings("ignore")
def test_categories_as_anndata_wrote_them_before_0_8(user):
    text = h5py.string_dtype()
    with h5py.File(user.folder / "in.h5ad", "w") as file:
        obs = file.create_group("obs")
        obs.update({"_index": np.array(["a", "b"], text), "kind": np.int8([1, 0])})
        obs.create_dataset("__categories/kind", data=np.array(["T", "B"], text), compression="lzf")
        obs["kind"].attrs["categories"] = obs["__categories/kind"].ref
        obs.attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
        obs.attrs.update({"_index": "_index", "column-order": np.array(["kind"], text)})
    assert run_jobs(user, {"out": sort("in.h5ad:/obs", by="kind")}) == {"out": []}
    with h5py.File(user.folder / "out.h5") as file:
        assert read_elem(file["/"]).kind.to_dict() == {"b": "T", "a": "B"}


@pytest.mark.filterwarnings("ignore")
def test_a_whole_anndata_file_follows_its_observations(user):
    square = np.arange(9, dtype="f4").reshape(3, 3)
    cells = anndata.AnnData(
        square, pd.DataFrame({"k": [2, 0, 1]}, [*"abc"]), pd.DataFrame(index=[*"xyz"])
    )
    cells.obsm["umap"], cells.obsp["near"] = square[:, :2], square
    cells.layers["counts"] = scipy.sparse.csr_matrix(square)
    cells.write(user.folder / "in.h5ad")
    [warning] = run_jobs(user, {"out": sort("in.h5ad", by="obs/k", copy="/")})["out"]
    assert "old order: /layers/counts, /obsp/near" in warning
    got, expected = anndata.read_h5ad(user.folder / "out.h5", backed="r"), cells[[1, 2, 0]]
    assert got.obs.equals(expected.obs) and list(got.var_names) == [*"xyz"]
    assert np.array_equal(got.X, expected.X) and np.array_equal(
        got.obsm["umap"], expected.obsm["umap"]
    )


@pytest.mark.filterwarnings("error::anndata._warnings.OldFormatWarning")
def test_a_file_named_h5ad_opens_as_any_other(user):
    obs = pd.DataFrame({"k": [2, 0, 1], "n": [1, 3, 2]}, [*"abc"])
    cells = anndata.AnnData(np.arange(6, dtype="f4").reshape(3, 2), obs, uns={"note": "kept"})
    cells.write(user.folder / "in.h5ad")
    user.write_jobs(
        sort("in.h5ad", by="obs/k", copy="/", output="k.h5ad"),
        sort("k.h5ad", by="obs/n", copy="/", output="n.h5ad"),
        sort("in.h5ad", by="obs/k", copy="/", skip=["/uns"], output="bare.h5ad"),
        sort("in.h5ad", by="obs/k", copy="/", permutation=True, output="extras.h5ad"),
    )
    user.run(LADLE, "run", "jobs.yaml")
    for name, order in {"k": [1, 2, 0], "n": [0, 2, 1], "bare": [1, 2, 0]}.items():
        got = anndata.read_h5ad(user.folder / f"{name}.h5ad")
        assert got.obs.equals(obs.iloc[order]) and np.array_equal(got.X, cells.X[order])
        assert got.uns.get("note") == (None if name == "bare" else "kept")
        assert json.loads(got.uns["ladle"]["report"])["name"] == name
    assert list(user.read("extras.h5ad", "ladle/permutation")) == [1, 2, 0]
    assert user.run(LADLE, "run", "jobs.yaml").count("up_to_date") == 4


def test_pandas_opens_an_index_of_periods(user):
    frame = pd.DataFrame({"k": [3, 1, 2]}, pd.period_range("2020", periods=3, freq="M"))
    frame.to_hdf(user.folder / "in.h5", key="df")
    run_jobs(user, {"out": sort("in.h5:/df", by="k", output="out.h5:/df")})
    assert_frame_equal(pd.read_hdf(user.folder / "out.h5", "df"), frame.sort_values("k"))


def test_a_copied_netcdf_dimension_does_not_become_a_variable(user):
    with netCDF4.Dataset(user.folder / "in.nc", "w") as file:
        for group, size in ((file, 3), (file.createGroup("site"), 2)):
            group.createDimension("n", size)
            group.createVariable("k", "i4", ["n"])[:] = range(size, 0, -1)
    assert run_jobs(user, {"out": sort("in.nc", by="k", copy="/")}) == {"out": []}
    with netCDF4.Dataset(user.folder / "out.h5") as file:
        assert list(file.variables) == list(file["site"].variables) == ["k"]
        assert list(file["k"][:]) == [1, 2, 3] and list(file["site/k"][:]) == [2, 1]


def test_pytables_opens_a_table_sorted_by_its_times(user):
    columns = {
        "t": tables.Time64Col(pos=0),
        "s": tables.Time32Col(pos=1),
        "v": tables.IntCol(pos=2),
    }
    with tables.open_file(user.folder / "in.h5", "w") as file:
        table = file.create_table("/", "log", columns)
        table.append([(0.5, 7, 0), (-0.25, -3, 1), (1.7e9 + 0.125, 5, 2), (-2.5, 6, 3)])
        table.cols.v.create_index()
        expected = table[:]
    jobs = {
        "t": sort("in.h5:/log", by="t"),
        "s": sort("in.h5:/", by="log/s", columns=["log/v"], limit=2),
    }
    assert not any(run_jobs(user, jobs).values())
    with tables.open_file(user.folder / "t.h5") as file:
        assert file.root.log[:].tolist() == np.sort(expected, order="t").tolist()
    with tables.open_file(user.folder / "s.h5") as file:
        assert file.root.log[:].tolist() == [(-3, 1), (5, 2)] and file.root.log.attrs.NROWS == 2


def test_netcdf_opens_subgroups_and_named_types(user):
    with netCDF4.Dataset(user.folder / "in.nc", "w") as file:
        file.createDimension("obs", None)
        file.createVariable("obs", "i4", ["obs"])[:] = [2, 0, 1]
        file.createVariable("name", str, ["obs"])[:] = np.array(["é", "bb", "c"], object)
        file.createGroup("air").createVariable("t", "f4", ["obs"])[:] = np.ma.masked_equal(
            [1.0, 0, 3], 0
        )
        file["air"].height = 2
        sky = file.createEnumType("u1", "sky", {"clear": 0, "cloud": 1})
        file["air"].createVariable("cover", sky, ["obs"])[:] = np.uint8([1, 0, 0])
        place = file.createCompoundType(np.dtype([("x", "f4"), ("y", "i4")]), "place")
        file.createVariable("at", place, ["obs"])[:] = np.array(
            [(1, 2), (3, 4), (5, 6)], place.dtype
        )
    assert run_jobs(user, {"out": sort("in.nc", by="obs")}) == {"out": []}
    with netCDF4.Dataset(user.folder / "out.h5") as file:
        assert file["air/t"][:].tolist() == [None, 3, 1] and file["air"].height == 2
        assert list(file["air/cover"][:]) == [0, 0, 1] and list(file["at"][:]["y"]) == [4, 6, 2]
        assert file["name"].shape == (3,)  # to read it takes netCDF 4.9.1


def test_what_a_newer_hdf5_wrote_stops_only_a_job_that_needs_it(user):
    user.save("in.h5", k=[2, 1], new=np.zeros(2, [("field", "i4")]))
    # A compound's class is 6, and the version of its description is in the byte's upper half.
    whole = (user.folder / "in.h5").read_bytes()
    assert whole.count(b"\x16\x01\0\0\4") == 1
    (user.folder / "in.h5").write_bytes(whole.replace(b"\x16\x01\0\0\4", b"\xe6\x01\0\0\4"))
    jobs = {"all": sort("in.h5", by="k"), "k": sort("in.h5", by="k", columns=[])}
    error = run_jobs(user, jobs, failing=["all"])["all"]
    assert "in.h5:/new" in error and "newer HDF5" in error
    assert list(user.read("k.h5", "k")) == [1, 2]


def test_padding_is_warned_of_only_where_it_is_much(user):
    text = h5py.string_dtype()
    lopsided, even = ["y" * 5000] + ["x"] * 99, ["y" * 5000] * 100
    user.save("in.h5", k=np.arange(100), note=np.array(lopsided, text), even=np.array(even, text))
    said = run_jobs(user, {"all": sort("in.h5", by="k"), "k": sort("in.h5", by="k", columns=[])})
    [warning] = said["all"]
    assert "/note" in warning and "5000 bytes" in warning and not said["k"]
