"""`compute` and `where`, against Python's own arithmetic."""

import math
import random

import h5py
import numpy as np
import pandas as pd
import pytest
from jobs import run_jobs, sort
from user import LADLE

rng = np.random.default_rng(5)
FUNCTIONS = {"floor": math.floor, "sqrt": math.sqrt, "isnan": math.isnan}


class Formulas:
    """Random expressions of each kind, with few parentheses, so that precedence decides."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def fill(self, forms, depth):
        parts = {"I": self.integer, "F": self.number, "B": self.truth}
        return "".join(parts[c](depth - 1) if c in parts else c for c in self.pick(forms))

    def integer(self, depth):
        if depth == 0:
            return self.pick(["i", "j", "u % 1009", "(u >> 50)", "7", "-3", "0x10", "row()"])
        forms = ["I + I", "I - I", "I * I", "-I", "~I", "abs(I)", "(I) ** 2", "min(I, I, I)"]
        forms += ["I // (I or 5)", "I % (I or -5)", "(I & I | I ^ I)", "(I << 3)", "(I >> 2)"]
        return self.fill([*forms, "(I if B else I)", "int(F)", "((B) + (B))", "(I and I)"], depth)

    def number(self, depth):
        if depth == 0:
            return self.pick(["x", "h", "p[0]", "p[-1]", "2.5", "1e-1"])
        forms = [
            "F + F",
            "I - F",
            "F * F",
            "F / (abs(F) + 1)",
            "F // 0.75",
            "F % -1.5",
            "max(F, F)",
        ]
        return self.fill([*forms, "sqrt(abs(F))", "float(I)", "I / 8", "(F if B else F)"], depth)

    def truth(self, depth):
        if depth == 0:
            return self.pick(
                ["b", "u > i", "u >= 2.0 ** 63", "kind == 'gas'", "kind not in ['', 'g']"]
            )
        forms = ["I < I", "I <= F < I", "F != I", "I == I", "I in [0, 7, I]", "not B", "B and B"]
        return self.fill([*forms, "B or B", "(B)"], depth)


def test_random_expressions_mean_what_they_do_in_python(user):
    n = 60
    table = {
        "i": rng.integers(-9, 9, n).astype(">i2"),
        "j": rng.integers(0, 200, n).astype("u1"),
        "u": np.uint64(2**63 - 30) + np.arange(n, dtype="u8"),
        "x": rng.normal(0, 9, n).astype("f4"),
        "h": rng.normal(0, 9, n).astype("f2"),
        "p": rng.normal(size=(n, 3)),
        "b": rng.random(n) < 0.5,
        "kind": rng.choice([b"gas", b"g", b"gases", b""], n),
    }
    user.save("in.h5", **table)
    rows = [{name: values[row].tolist() for name, values in table.items()} for row in range(n)]
    for number, row in enumerate(rows):
        row.update(kind=row["kind"].decode(), row=number.__int__)

    formulas, wanted = {}, {}
    for seed in range(450):
        make = Formulas(seed)
        formula = (make.integer, make.number, make.truth)[seed % 3](1 + seed % 4)
        code = compile(formula, "", "eval")
        values = np.array([eval(code, FUNCTIONS, row) for row in rows])
        if values.dtype == ("i8", "f8", "?")[seed % 3] and np.abs(values * 1.0).max() < 2**53:
            formulas[f"f{seed}"], wanted[f"f{seed}"] = formula, values
    assert len(formulas) > 400
    run_jobs(user, {"out": sort("in.h5", compute=formulas, by=[])})
    with h5py.File(user.folder / "out.h5") as file:
        for name, values in wanted.items():
            assert file[name].dtype == values.dtype, formulas[name]
            assert np.array_equal(file[name], values), formulas[name]


def test_missing_and_packed_values(user):
    with h5py.File(user.folder / "in.h5", "w") as file:
        file["count"], file["heat"] = np.int16([3, -99, 1, 0]), np.int8([4, 6, -128, 0])
        file["count"].attrs["_FillValue"] = np.int16(-99)
        file["heat"].attrs.update(_FillValue=np.int8(-128), scale_factor=0.5, add_offset=10.0)
    compute = {
        "double": "2 * count",
        "more": "double + 1",
        "warm": "heat + count",
        "none": "isnan(more)",
    }
    jobs = {
        "out": sort("in.h5", compute=compute, by="more", order="descending"),
        "some": sort("in.h5", where="count < 2", by=[], permutation=True),
        "int": sort("in.h5", compute={"whole": "int(count)"}, by=[]),
    }
    assert "row 1 " in run_jobs(user, jobs, failing=["int"])["int"]
    with h5py.File(user.folder / "out.h5") as file:
        assert list(file["more"]) == [7, 3, 1, file["more"].attrs["_FillValue"]]
        assert np.array_equal(file["warm"], [15, np.nan, 10, np.nan], equal_nan=True)
        assert list(file["none"]) == [False, False, False, True]
    assert list(user.read("some.h5", "ladle/permutation")) == [2, 3]


def test_shapes_names_and_units_of_time(user):
    mass, at = rng.random((4, 1)), rng.random((4, 3))
    user.save("in.h5", mass=mass, at=at, inércia=[1, 2, 3, 4], s=[1, 2, 3, 4], ms=[2500] * 4)
    with h5py.File(user.folder / "in.h5", "a") as file:
        for unit in ("s", "ms"):
            file[unit].attrs["dtype"] = f"datetime64[{unit}]"
    wanted = {
        "mass * at": mass * at,
        "at - mass + inércia": at - mass + np.c_[1:5],
        "at not in []": np.ones((4, 3), bool),
        "s * 1000 < ms": [True, True, False, False],
        "ms / float(s)": 2500 / np.r_[1:5],
    }
    mixed = ["s < ms", "ms - (s + 1)", "max(s, ms)", "s if s > 2 else ms", "-s + ms", "-s < -ms"]
    mixed += ["s / ms", "s // ms", "s % ms", "abs(s + 0.5) < ms", "(s if s > 2 else 0.5) < ms"]
    jobs = {f"m{i}": sort("in.h5", compute={"new": text}, by=[]) for i, text in enumerate(mixed)}
    good = sort("in.h5", compute={f"f{i}": text for i, text in enumerate(wanted)}, by=[])
    errors = run_jobs(user, jobs | {"out": good}, failing=jobs)
    assert all("[s]" in errors[name] and "[ms]" in errors[name] for name in jobs)
    for i, values in enumerate(wanted.values()):
        assert np.array_equal(user.read("out.h5", f"f{i}"), values)


def test_dates_that_count_from_different_days_do_not_mix(user):
    user.save("in.h5", a=[3653.0], b=[1.0], c=[3650.0])
    with h5py.File(user.folder / "in.h5", "a") as file:
        for name, year in zip("abc", (2000, 2010, 2000), strict=True):
            file[name].attrs["units"] = f"days since {year}-01-01"
    jobs = {
        "out": sort("in.h5", compute={"same": "a - c", "moved": "a - (b + 3653)"}, by=[]),
        "mixed": sort("in.h5", where="a > b", by=[]),
    }
    assert "since 2010" in run_jobs(user, jobs, failing=["mixed"])["mixed"]
    assert (user.read("out.h5", "same"), user.read("out.h5", "moved")) == (3, -1)


def test_an_empty_group_has_no_date_and_no_packed_value(user):
    nat = np.iinfo(np.int64).min
    user.save("in.h5", k=[0, 2], when=[5, 7], packed=np.int16([3, 4]), plain=[8, 9])
    with h5py.File(user.folder / "in.h5", "r+") as file:
        file["when"].attrs["dtype"] = "datetime64[s]"
        file["packed"].attrs.update(add_offset=100.0, _FillValue=np.int16(-99))
    names = ["when", "packed", "plain"]
    groups = {"range": [0, 3], "min": names, "max": names, "first": names}
    run_jobs(user, {"out": sort("in.h5", by="k", groups=groups)})
    for kind in ("min", "max", "first"):
        found = [user.read("out.h5", f"ladle/groups/{kind}/{name}").tolist() for name in names]
        assert found == [[5, nat, 7], [3, -99, 4], [8, 0, 9]]


def test_ranges_of_groups_beyond_their_key_or_the_disk(user):
    user.save("in.h5", n=[3, 4, 5])
    groups = {"range": [-1, 3], "rows": False}
    run_jobs(user, {"out": sort("in.h5", compute={"big": "n > 3"}, by="big", groups=groups)})
    assert user.read("out.h5", "ladle/groups/keys/big").tolist() == [-1, 0, 1, 2]
    groups["range"] = [0, 2**48]
    for keys in ({"where": "n > 3"}, {"compression": "gzip"}):
        for rows in (False, True):
            job = sort("in.h5", **keys, by="n", groups=groups | {"rows": rows}, output="vast.h5")
            user.write_jobs(job)
            assert "of disk space" in user.run(LADLE, "plan", "jobs.yaml", status=1)


def test_what_is_written(user):
    n = 5000
    stars = np.zeros(n, [("id", "i4"), ("at", "f4", 2), ("mass", "f8")])
    stars["id"], stars["at"], stars["mass"] = rng.permutation(n), rng.random((n, 2)), rng.random(n)
    ends = [0, 10, 10, 3000, n]
    user.save(
        "in.h5", stars=stars, ends=ends, **{f"t/{name}": stars[name] for name in stars.dtype.names}
    )
    steps = {"compute": {"moment": "mass * at", "out": "moment[0] > 0.3"}, "where": "id % 3 == 0"}
    jobs = {
        "records": sort("in.h5:/stars", **steps, by=["out", "id"]),
        "fields": sort("in.h5:/stars", **steps, by="out", columns=["mass"]),
        "group": sort("in.h5:/t", **steps, by=[], columns=["out"], limit=1000),
        "packed": sort("in.h5:/t", **steps, by=[], compression="gzip"),
        "segments": sort("in.h5:/t", **steps, by="id", segments="in.h5:/ends"),
        "sums": sort("in.h5:/t", **steps, by="out", groups={"sum": "moment", "rows": False}),
    }
    run_jobs(user, jobs, ranks=3, device_memory="64KiB")

    rows = np.flatnonzero(stars["id"] % 3 == 0)
    kept = stars[rows]
    moment = kept["mass"][:, None] * kept["at"]
    far = moment[:, 0] > 0.3
    records, order = user.read("records.h5", "stars"), np.lexsort([kept["id"], far])
    assert records.dtype.names == ("id", "at", "mass", "moment", "out")
    assert np.array_equal(records["at"], kept["at"][order])
    assert np.array_equal(records["moment"], moment[order])
    fields = user.read("fields.h5", "stars")
    assert fields.dtype == [("mass", "f8"), ("out", "?")]
    assert np.array_equal(fields["mass"], kept["mass"][np.argsort(far, kind="stable")])
    with h5py.File(user.folder / "group.h5") as file:
        assert set(file) == {"out", "ladle"} and np.array_equal(file["out"], far[:1000])
    assert np.array_equal(user.read("packed.h5", "moment"), moment)
    order = np.lexsort([kept["id"], np.searchsorted(ends, rows, "right")])
    assert np.array_equal(user.read("segments.h5", "id"), kept["id"][order])
    sums = user.read("sums.h5", "ladle/groups/sum/moment")
    assert np.allclose(sums, [moment[~far].sum(0), moment[far].sum(0)])


def test_parts_of_a_dataset_that_only_a_step_uses_are_not_written(user):
    records = np.array([(2, (0, 5)), (3, (1, 6)), (1, (2, 7))], [("id", "i4"), ("at", "f8,f4")])
    user.save("in.h5", bare=records, **{"group/t": records, "group/id": records["id"]})
    frame = pd.DataFrame({"id": [2, 3, 1], "x": [0.0, 1, 2], "y": [5.0, 6, 7]})
    jobs = {
        "bare": sort("in.h5:/bare", where="`at/f0` > 0", by="id", columns="at/f1"),
        "group": sort("in.h5:/group", where="`t/at/f0` > 0", by="t/at/f1", columns=[]),
    }
    for form in ("fixed", "table"):
        frame.to_hdf(user.folder / "frames.h5", key=form, format=form)
        jobs[form] = sort(
            f"frames.h5:/{form}", where="x > 0", by="id", columns="y", output=f"{form}.h5:/df"
        )
    run_jobs(user, jobs, ranks=2)
    assert user.read("bare.h5", "bare").tolist() == [(1, (7,)), (3, (6,))]
    assert user.read("group.h5", "t").tolist() == [((6,),), ((7,),)]
    for form in ("fixed", "table"):
        written = pd.read_hdf(user.folder / f"{form}.h5", "df")
        pd.testing.assert_frame_equal(written, frame.loc[[2, 1], ["id", "y"]])


def test_dates_in_quotes(user):
    texts = ["1969-12-31T23:59:59.5", "2024-02-29", "2024-03-01", "2024-03-01T12:30", "NaT"]
    dates = {unit: np.array(texts, f"M8[{unit}]") for unit in ("ns", "ms", "m", "D", "M")}
    np.savez(user.folder / "in.npz", **dates)
    user.save("zone.h5", t=dates["ms"].view("i8"))
    with h5py.File(user.folder / "zone.h5", "a") as file:
        file["t"].attrs.update(dtype="datetime64[ms]", timezone="Europe/Oslo")
    wanted = {f"{unit} >= '2024-03-01'": [2, 3] for unit in dates} | {
        "'1969-12-31 23:59:59.5' == ns": [0],
        "D in ['1969-12-31', '2024-02-29']": [0, 1],
        "'2024-02-29' < m <= '2024-03-01T13:00+01:00'": [2],
        "D - '2024-02-29' == 1": [2, 3],
    }
    jobs = {
        f"w{i}": sort("in.npz", where=text, by=[], permutation=True)
        for i, text in enumerate(wanted)
    }
    jobs["zoned"] = sort("zone.h5", where="t == '2024-03-01 13:30+01:00'", permutation=True)
    mistakes = {
        "fine": sort("in.npz", where="D > '2024-03-01 12:00'", by=[]),
        "absent": sort("in.npz", where="D > '2023-02-29'", by=[]),
        "spelled": sort("in.npz", where="D > '01-03-24'", by=[]),
        "local": sort("zone.h5", where="t > '2024-03-01'"),
    }
    errors = run_jobs(user, jobs | mistakes, failing=mistakes)
    for i, (text, rows) in enumerate(wanted.items()):
        assert list(user.read(f"w{i}.h5", "ladle/permutation")) == rows, text
    assert list(user.read("zoned.h5", "ladle/permutation")) == [3]
    assert all("is no date" in errors[name] for name in mistakes) and "offset" in errors["local"]


def test_computed_dates_and_durations_keep_their_unit(user):
    a, b = np.array([[5, "NaT", 9], [2, 3, 4]], object).astype("M8[D]")
    np.savez(user.folder / "in.npz", a=a, b=b, seconds=b.astype("M8[s]"))
    compute = {"next": "a + 1", "gap": "a - b", "late": "max(a, b)", "on": "(a - b) + a"}
    compute["back"] = "-(a - b)"
    jobs = {
        "out": sort("in.npz", compute=compute | {"plain": "int(b)"}, by=[]),
        "mixed": sort("in.npz", compute=compute, where="next < seconds", by=[]),
    }
    assert "counts time in [D]" in run_jobs(user, jobs, failing=["mixed"])["mixed"]
    with h5py.File(user.folder / "out.h5") as file:
        wanted = [a + 1, a - b, np.maximum(a, b), a - b + a, b - a]
        for name, values in zip(compute, wanted, strict=True):
            assert file[name].attrs["dtype"] == values.dtype.name
            assert np.array_equal(file[name], values.view("i8"))
        assert not file["plain"].attrs


def test_errors_know_what_steps_add_and_why_a_column_is_text(user):
    (user.folder / "in.csv").write_text("id,mass\n1,2.5\n2,#REF!\n3,4.5\n4,1\n")
    join = {"input": "in.csv", "to": "id", "columns": []}
    jobs = {
        "slip": sort("in.csv", compute={"energy": "2 * id"}, by="enrgy"),
        "early": sort("in.csv", compute={"n": "2 * id"}, join=join | {"by": "n"}, by=[]),
        "where": sort("in.csv", where="mass > 2", by=[]),
        "compute": sort("in.csv", compute={"n": "2 * mass"}, by=[]),
        "join": sort("in.csv", join=join | {"by": "mass"}, by=[]),
        "sum": sort("in.csv", by="id", groups={"sum": "mass"}),
    }
    errors = run_jobs(user, jobs, failing=jobs)
    assert "Did you mean `energy`?" in errors.pop("slip")
    assert "before it is added" in errors.pop("early")
    assert all("#REF!" in error and "in.csv:3" in error for error in errors.values()), errors


def test_curves_visit_neighbours_in_turn(user):
    cells = np.indices((16, 16, 16)).reshape(3, -1).T
    user.save("in.h5", c=cells)
    compute = {"place": "hilbert(4, c[0], c[1], c[2])", "wide": "morton(c[0] << 26, c[1])"}
    flat = {"compute": {"place": "hilbert(4, c[0], c[1])"}, "where": "c[2] == 0"}
    run_jobs(
        user,
        {
            "cube": sort("in.h5", compute=compute, by="place"),
            "flat": sort("in.h5", **flat, by="place"),
        },
    )
    for name, count in (("cube.h5", 16**3), ("flat.h5", 16**2)):
        assert list(user.read(name, "place")) == list(range(count))
        assert np.all(np.abs(np.diff(user.read(name, "c"), axis=0)).sum(1) == 1)
    interleaved = [
        2 * int(f"{i << 26:b}", 4) + int(f"{j:b}", 4) for i, j, _ in user.read("cube.h5", "c")
    ]
    assert list(user.read("cube.h5", "wide")) == interleaved


def test_mistakes_say_where_and_why(user):
    user.save("in.h5", mass=[1.0, np.nan, 3], n=[1, 0, 2**62], at=np.ones((3, 2)), kind=[b"a"] * 3)
    mistakes = {
        "2 * mas": 'character 5 (2 *  <here> mas): there is no column "mas". Did you mean `mass`?',
        "at[2]": "from 0 to 1",
        "mass & 1": "needs integers",
        "kind + 1": "text can only be compared",
        "sqr(mass)": "Did you mean `sqrt`?",
        "n * 4": "row 2 of the input (counted from 0): the result does not fit",
        "1 % n": "row 1 of the input (counted from 0): an integer is divided by zero",
        "int(mass)": "row 1 ",
        "morton(n, n)": "row 2 ",
    }
    jobs = {
        f"m{i}": sort("in.h5", compute={"new": text}, by="n") for i, text in enumerate(mistakes)
    }
    jobs["taken"] = sort("in.h5", compute={"mass": "1"}, by="n", columns=["mass"])
    jobs["rows"] = sort("in.h5", where="at > 0", by="n")
    guarded = sort(
        "in.h5", compute={"new": "1 // n"}, where="(" * 200 + "n" + ")" * 200 + " != 0", by="n"
    )
    errors = run_jobs(user, {**jobs, "guarded": guarded}, failing=jobs)
    for i, clue in enumerate(mistakes.values()):
        assert (
            clue in errors[f"m{i}"]
            and "jobs.yaml:" in errors[f"m{i}"]
            and "`new`" in errors[f"m{i}"]
        )
    assert "taken" in errors["taken"] and "2 values for each row" in errors["rows"]


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        ("n = 1", "`==`"),
        ("day > 2024-10-15", "needs quotes: '2024-10-15'"),
        ("(" * 201 + "n" + ")" * 201, "200 deep"),
        ("n + " * 5000 + "n", "too long"),
    ],
    ids=["assignment", "date", "deep", "long"],
)
def test_what_cannot_be_parsed_is_an_error_in_the_job_file(user, text, clue):
    user.write_jobs(sort("absent.h5", where=text, output="out.h5"))
    assert clue in user.run(LADLE, "run", "jobs.yaml", status=2)
