"""Described matrices and products, at the edges of their ranges and shapes."""

import json

import h5py
import numpy as np
import pytest
import scipy.io
from user import LADLE, LAUNCH

N = 20
rng = np.random.default_rng(19)
X, Y, A = rng.random((N, 2)), rng.random(N), rng.random((N, N)) + N * np.eye(N)
DISTANCES = np.linalg.norm(X[:, None] - X, axis=2)


def stored(name, **keys):
    return {"file": "in.h5", "path": name, **keys}


def kernel(name, points="x", **keys):
    return {"kernel": name, "points": f"in.h5:/{points}", **keys}


def multiply(a, b, **keys):
    return "multiply", {"a": a, "b": b, **keys}


def solve(a, b, **keys):
    return "solve", {"a": a, "b": b, **keys}


def run(user, arrays, *, status=0, ranks=1, resources=None, **jobs):
    """What each job says: its error and its warnings. NAME writes NAME.h5."""
    user.save("in.h5", x=X, y=Y, a=A, eye=np.eye(N), ones=np.ones(N), **arrays)
    user.write_jobs(
        *({kind: {**keys, "output": f"{name}.h5"}} for name, (kind, keys) in jobs.items()),
        **(resources or {}),
    )
    launch = [LAUNCH, ranks] if ranks > 1 else []
    user.run(*launch, LADLE, "run", "jobs.yaml", "--report", "report.json", status=status)
    report = json.loads((user.folder / "report.json").read_text().replace(str(user.folder), ""))
    return {
        job["name"]: " ".join([job["error"] or "", *job["warnings"]]).strip()
        for job in report["jobs"]
    }


def assert_close(got, want, tolerance=1e-13):
    assert got.shape == want.shape
    assert np.abs(got - want).max() <= tolerance * np.abs(want).max()


@pytest.mark.parametrize("ranks, memory", [(1, "64MiB"), (2, "256KiB")])
def test_times_in_nanoseconds_keep_their_distances(user, ranks, memory):
    ticks, targets = np.random.default_rng(1).integers(0, 10**4, (2, 6000))
    start, weights = 1_700_000_000 * 10**9, np.cos(ticks)
    np.save(user.folder / "dates.npy", (start + ticks).astype("M8[ns]"))
    targets = targets[:40] // 256 * 256  # which doubles hold
    arrays = {
        "weights": weights,
        "floats": (start + targets).astype("f8"),
        "unsigned": np.uint64(2**64 - 10**4) + ticks.astype("u8"),
        "unsigned_targets": np.uint64(2**64 - 10**4) + targets.astype("u8"),
        "pairs": np.c_[-start - ticks, ticks],
        "pair_targets": np.c_[-start - targets, targets],
        "small": ticks / 7,
        "small_targets": targets / 7,
    }
    dates = kernel("linear", "floats", to="dates.npy")
    small = kernel("linear", "small_targets", to="in.h5:/small")
    cases = {
        "dates": (dates, 1),
        "unsigned": (kernel("linear", "unsigned_targets", to="in.h5:/unsigned"), 1),
        "pairs": (kernel("linear", "pair_targets", to="in.h5:/pairs"), np.sqrt(2)),
        "unrelated": ({"sum": [small, dates]}, 8 / 7),
    }
    jobs = {name: multiply(a, stored("weights")) for name, (a, _) in cases.items()}
    run(
        user,
        arrays,
        ranks=ranks,
        resources={"device_memory": memory, "host_memory": memory},
        **jobs,
    )
    for name, (_, factor) in cases.items():
        want = -factor * np.abs(targets[:, None] - ticks) @ weights
        assert_close(user.read(f"{name}.h5", "c"), want, 1e-11)


def test_underflow_is_never_silent(user):
    faint = {
        "array": stored("a", scale=1e-50),
        "diagonal": {"diagonal": "in.h5:/y", "scale": 1e-50},
        "decaying": kernel("matern12", scale=1e-50),
        "growing": kernel("cubic", length=1e17),
    }
    large, small, single = (
        stored("a", scale=1e30),
        stored("a", scale=1e-30),
        {"precision": "single"},
    )
    jobs = {
        "single_c": multiply(small, stored("eye", scale=1e-30), **single),
        "double_c": multiply(stored("a", scale=1e-200), stored("y", scale=1e-200)),
        "mirrored_c": multiply(small, stored("a", scale=1e-47, transpose=True), **single),
        "mirrored_b": multiply(large, stored("a", scale=1e-50, transpose=True), **single),
        "subnormal_a": solve(kernel("matern12", scale=1e-42), stored("y", scale=1e-21), **single),
        "nested": multiply({"sum": [stored("a", scale=1e-200)], "scale": 1e-200}, stored("y")),
    }
    for name, matrix in faint.items():
        jobs[f"{name}_as_a"] = multiply(matrix, large, **single)
        jobs[f"{name}_as_b"] = multiply(large, matrix, **single)
        jobs[f"{name}_as_rhs"] = solve(small, matrix, **single)
    said = run(user, {}, status=1, **jobs)
    assert [name for name in jobs if "underflow" not in said[name]] == []


def test_tails_zeros_and_wide_scales_are_no_underflow(user):
    narrow = kernel("gaussian", length=0.01)
    said = run(
        user,
        {"zeros": np.zeros(N)},
        tails=multiply(narrow, stored("a"), precision="single"),
        fit=solve(narrow, narrow, shift=1, precision="single"),
        zeros=multiply(stored("a"), stored("zeros"), precision="single"),
        wide=multiply(stored("a", scale=1e160), stored("a", scale=1e-160, transpose=True)),
    )
    assert not any(said.values()), said
    assert_close(user.read("wide.h5", "c"), A @ A.T)


def test_lines_of_zero_blocks_take_their_size_from_their_use(user):
    saddle = {"blocks": [[kernel("cubic"), stored("ones")], [stored("ones", transpose=True), 0]]}
    smoothed = {"sum": [saddle, {"blocks": [[{"diagonal": "in.h5:/y"}, 0], [0, 0]]}]}
    rhs = {"blocks": [[stored("y")], [0]]}
    said = run(
        user,
        {},
        status=1,
        first=solve(smoothed, rhs, want=["factors"]),
        later=solve(None, rhs, factors="first.h5"),
        turned=solve(smoothed, {"blocks": [[stored("y", transpose=True), 0]], "transpose": True}),
        long=solve(stored("a"), {"blocks": [[stored("y")], [stored("y")], [0]]}),
    )
    matrix = np.block([[DISTANCES**3 + np.diag(Y), np.ones((N, 1))], [np.ones(N), 0]])
    for name in ("first", "later", "turned"):
        assert_close(
            user.read(f"{name}.h5", "x")[:, 0], np.linalg.solve(matrix, np.r_[Y, 0]), 1e-10
        )
    assert "40 rows" in said["long"] and "only 20" in said["long"]


def test_a_diagonal_of_a_row_or_of_a_scaled_vector(user):
    vector = Y + 1j * X[:, 0]
    run(
        user,
        {"row": vector[None]},
        row=multiply({"diagonal": "in.h5:/row"}, stored("a")),
        scaled=multiply(
            {"diagonal": stored("row", scale=2, conjugate=True), "scale": 3}, stored("a")
        ),
    )
    assert_close(user.read("row.h5", "c"), vector[:, None] * A)
    assert_close(user.read("scaled.h5", "c"), 6 * vector.conj()[:, None] * A)


def test_a_grid_of_many_blocks(user):
    signs = np.random.default_rng(2).integers(-1, 2, (9, 40))
    signs[0], signs[:, 0] = 1, 1
    blocks = [[stored("x", scale=int(sign)) if sign else 0 for sign in row] for row in signs]
    b = np.random.default_rng(3).random((80, 30))
    run(user, {"b": b}, out=multiply({"blocks": blocks}, stored("b")))
    assert_close(user.read("out.h5", "c"), np.kron(signs, X) @ b)


def test_an_error_names_the_part_that_holds_nan(user):
    a = {"sum": [kernel("gaussian"), {"blocks": [[stored("holed")]]}]}
    arrays = {"holed": np.where(A == A[3, 5], np.nan, A)}
    said = run(user, arrays, status=1, fit=solve(a, stored("y")), product=multiply(a, stored("a")))
    for error in said.values():
        assert "in.h5:/holed" in error and "row 4, column 6" in error


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_matlabs_row_vectors_are_vectors_where_a_row_would_not_fit(user, version):
    line = np.linspace(0, 5, N)
    rows = {"y": Y, "line": line, "short": line[:3] + 0.1, "point": X[3]}
    if version == "5":
        scipy.io.savemat(user.folder / "in.mat", rows)
    else:
        with h5py.File(user.folder / "in.mat", "w", userblock_size=512) as file:
            file.update({name: row[:, None] for name, row in rows.items()})
        with open(user.folder / "in.mat", "r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file")
    y, x, roots = "in.mat:/y", np.linalg.solve(A, Y), np.sqrt(Y)
    on_line = {"kernel": "matern12", "points": "in.mat:/line"}
    cases = {
        "plain": (solve(stored("a"), y, want=["factors"]), x),
        "saved": (("solve", {"factors": "plain.h5", "b": y}), x),
        "scaled": (solve(stored("a"), {"sum": [{"file": y, "scale": 2}, y]}), 3 * x),
        "turned": (solve(stored("a"), {"file": y, "transpose": True}), x[:, None]),
        "shifted": (solve(stored("a"), y, shift=y), np.linalg.solve(A + np.diag(Y), Y)),
        "weighted": (
            solve(stored("x"), y, weights=y),
            np.linalg.lstsq(roots[:, None] * X, roots * Y, rcond=None)[0],
        ),
        "one_equation": (solve(y, y), np.outer(Y, Y) / (Y @ Y)),
        "line": (solve(on_line, y), np.linalg.solve(np.exp(-abs(line[:, None] - line)), Y)),
        "product": (multiply(stored("a"), y), A @ Y),
        "inner": (multiply(y, y), np.array([Y @ Y])),
        "outer": (multiply(stored("y"), y), np.outer(Y, Y)),
        "lines": (
            multiply(on_line | {"points": "in.mat:/short", "to": "in.mat:/line"}, y),
            np.exp(-abs(rows["short"][:, None] - line)) @ Y,
        ),
        "one_point": (
            multiply(on_line | {"points": "in.mat:/point", "to": "in.h5:/x"}, y),
            np.exp(-DISTANCES[3:4]) @ Y,
        ),
    }
    jobs = {name: job for name, (job, _) in cases.items()}
    said = run(user, {}, status=1, short=solve(stored("a"), "in.mat:/short"), **jobs)
    assert "has the shape (1, 3)" in said["short"]
    for name, ((kind, _), want) in cases.items():
        assert_close(user.read(f"{name}.h5", "x" if kind == "solve" else "c"), want, 1e-12)


def test_rows_of_zeros_do_not_make_up_for_a_row_vector(user):
    scipy.io.savemat(user.folder / "in.mat", {"y": Y[:-1]})
    y = {"file": "in.mat:/y", "transpose": True}
    blocks = {"lying": "in.mat:/y", "column": y, "row": y | {"select": 0}}
    jobs = {name: solve(stored("a"), {"blocks": [[one], [0]]}) for name, one in blocks.items()}
    assert "is a row vector" in run(user, {}, status=1, **jobs)["lying"]
    assert_close(user.read("column.h5", "x")[:, 0], np.linalg.solve(A, np.r_[Y[:-1], 0]))
    assert user.read("row.h5", "x").shape == (N, N - 1)


def test_points_in_different_units_are_refused(user):
    days = np.arange(N).astype("M8[D]")
    np.savez(user.folder / "t.npz", days=days, seconds=days.astype("M8[s]"))
    with h5py.File(user.folder / "units.h5", "w") as file:
        file.update(m=Y, km=Y / 1000, packed=2 * Y)
        file["km"].attrs["units"] = "km"
        file["m"].attrs["units"] = "m"
        file["packed"].attrs.update(units="m", scale_factor=0.5)
        file.create_dataset("cm", data=Y).attrs["Unit"] = "cm"
        file.create_dataset("hours", data=Y).attrs["units"] = "hours since 1970-01-01"
    tables = {"day": "t,x\n2024-01-01,1", "noon": "t,x\n2024-01-01 12:00:00,1", "yx": "y,x\n1,2"}
    for name, text in (tables | {"xy": "x,y\n1,2"}).items():
        (user.folder / f"{name}.csv").write_text(text + "\n")

    def across(points, to):
        return "multiply", {"a": {"kernel": "linear", "points": points, "to": to}, "b": "xy.csv"}

    def between(file, points, to):
        a = {"kernel": "linear", "points": f"{file}:/{points}", "to": f"{file}:/{to}"}
        return multiply(a, stored("y"))

    said = run(
        user,
        {},
        status=1,
        dates=between("t.npz", "days", "seconds"),
        lengths=between("units.h5", "m", "km"),
        packed=between("units.h5", "m", "packed"),
        spelled=between("units.h5", "m", "cm"),
        epoch=across("t.npz:/days", "units.h5:/hours"),
        tables=across("day.csv", "noon.csv"),
        turned=across("xy.csv", "yx.csv"),
    )
    assert all("need one unit" in said[name] for name in ("spelled", "epoch", "tables"))
    assert "in one order" in said["turned"]
    assert "datetime64[D]" in said["dates"] and "datetime64[s]" in said["dates"]
    assert "need one unit" in said["lengths"]
    assert_close(user.read("packed.h5", "c"), -abs(Y[:, None] - Y) @ Y)


@pytest.mark.parametrize("noise", [0.01, {"diagonal": 0.01}])
def test_a_number_in_a_sum_is_not_taken_for_a_file(user, noise):
    user.write_jobs({"solve": {"a": {"sum": [kernel("gaussian"), noise]}, "output": "fit.h5"}})
    assert "give it as `shift`" in user.run(LADLE, "run", "jobs.yaml", status=2)
