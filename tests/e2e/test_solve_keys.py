"""Regressions, LDLT, mixed precision and saved factors, where their keys meet an extreme."""

import numpy as np
import pytest
from jobs import run_jobs
from user import LADLE, LAUNCH

SHAPES = {"tall": (60, 10), "square": (20, 20), "wide": (10, 60)}


def solve(user, name, **keys):
    """A job whose arrays are saved first."""
    for key, value in keys.items():
        if isinstance(value, np.ndarray):
            np.save(user.folder / f"{name}_{key}.npy", value)
            keys[key] = f"{name}_{key}.npy"
    return {"solve": keys}


def run_solves(user, cases, **options):
    jobs = {name: solve(user, name, **keys) for name, keys in cases.items()}
    return run_jobs(user, jobs, **options)


def system(shape):
    rng = np.random.default_rng(5)
    return rng.standard_normal(shape), rng.standard_normal(shape[0])


def assert_near(got, want, tolerance=1e-12):
    assert np.max(np.abs(got - want)) <= tolerance * np.max(np.abs(want))


@pytest.mark.parametrize("ranks", [1, 2])
def test_unknowns_that_the_ridge_decides_keep_their_digits(user, ranks):
    jobs, answers = [], {}
    for form, shape in SHAPES.items():
        a, b = system(shape)
        holed = a.copy()
        holed[2] = holed[:, 3] = 0
        for name, matrix, ridge, x in [
            (f"{form}_heavy", a, 1e30, a.T @ b / 1e30),
            (f"{form}_light", holed, 1e-30, np.linalg.lstsq(holed, b, rcond=1e-10)[0]),
        ]:
            job = solve(user, name, a=matrix, b=b, ridge=ridge, block_size=4, output=f"{name}.h5")
            jobs.append({"strategy": "in core", "ranks": ranks, **job})
            answers[name] = x, np.linalg.norm(b - matrix @ x)
    user.write_jobs(*jobs)
    user.run(*([LAUNCH, ranks] if ranks > 1 else []), LADLE, "run", "jobs.yaml")
    for name, (x, residual) in answers.items():
        assert_near(user.read(f"{name}.h5", "x"), x)
        assert_near(user.read(f"{name}.h5", "residual_norm"), residual)


def test_a_ridge_borders_a_described_matrix(user):
    rng = np.random.default_rng(6)
    many, few = rng.random(37), rng.random(11)
    user.save("points.h5", many=many, few=few)
    kernel = {"kernel": "matern12", "points": "points.h5:/many", "to": "points.h5:/few"}
    tall = np.exp(-np.abs(many[:, None] - few))
    matrices = {"plain": tall, "transposed": tall.T}
    cases = {
        name: dict(a=kernel, b=np.cos(np.arange(len(a))), system=name, ridge=0.3, block_size=4)
        for name, a in matrices.items()
    }
    run_solves(user, cases)
    for name, a in matrices.items():
        x = np.linalg.solve(a.T @ a + 0.3 * np.eye(a.shape[1]), a.T @ cases[name]["b"])
        assert_near(user.read(f"{name}.h5", "x"), x)


def test_a_ridge_does_not_move_the_place_of_an_error(user):
    cases = {}
    for form, shape in SHAPES.items():
        a, b = system(shape)
        cases[f"{form}_a"] = dict(a=a.copy(), b=b, ridge=1)
        cases[f"{form}_b"] = dict(a=a, b=b.copy(), ridge=1)
        cases[f"{form}_a"]["a"][5, 7] = cases[f"{form}_b"]["b"][5] = np.nan
    for name, error in run_solves(user, cases, failing=cases).items():
        assert f"row 6, column {8 if name.endswith('_a') else 1} " in error


def test_a_wide_system_with_a_ridge_of_zero_has_no_residual(user):
    a, b = system(SHAPES["wide"])
    run_solves(user, {"fit": dict(a=a, b=b, ridge=0)})
    assert_near(user.read("fit.h5", "x"), np.linalg.pinv(a) @ b)
    assert user.read("fit.h5", "residual_norm") < 1e-13


def test_weights_that_leave_the_range_are_named(user):
    cases = {}
    for form, shape in SHAPES.items():
        a, b = system(shape)
        w = np.ones(len(b))
        single = dict(a=a, b=b, precision="single")
        cases[f"{form}_under"] = dict(single, weights=w * 1e-100, rank_tolerance=1e-4)
        cases[f"{form}_over"] = dict(single, weights=w * 1e80)
        cases[f"{form}_double_under"] = dict(a=a * 1e-170, b=b * 1e-170, weights=w * 1e-300)
        cases[f"{form}_b_under"] = dict(single, b=(b * 1e-20).astype("f4"), weights=w * 1e-60)
    for name, error in run_solves(user, cases, failing=cases).items():
        assert name.rsplit("_", 1)[1] + "flows" in error
        assert "weights" in error or name.endswith("b_under")


def test_weights_may_underflow_beside_larger_ones(user):
    a, b = system((200, 5))
    weights = np.exp(-np.linspace(0, 25, 200) ** 2)
    warnings = run_solves(user, {"fit": dict(a=a, b=b, weights=weights, precision="single")})
    roots = np.sqrt(weights)
    x = np.linalg.lstsq(a * roots[:, None], b * roots, rcond=None)[0]
    assert_near(user.read("fit.h5", "x"), x, 1e-5)
    assert warnings == {"fit": []}


def test_a_wide_truncated_system_takes_any_solution_that_is_in_range(user):
    a, b = system(SHAPES["wide"])
    a[-1] = a[0]
    x = np.linalg.lstsq(a, b, rcond=1e-10)[0]
    scales = {"large": (1e-60, 1e200), "small": (1e60, 1e-200)}
    run_solves(
        user,
        {name: dict(a=a * s, b=b * t, rank_tolerance=1e-10) for name, (s, t) in scales.items()},
    )
    for name, (s, t) in scales.items():
        assert_near(user.read(f"{name}.h5", "x"), x * (t / s))
        assert_near(user.read(f"{name}.h5", "residual_norm"), np.linalg.norm(b - a @ x) * t)


def test_saved_ldlt_factors_know_that_a_description_was_hermitian(user):
    rng = np.random.default_rng(7)
    half, b = rng.standard_normal((20, 20)) + 1j * rng.standard_normal((20, 20)), rng.random(20)
    np.save(user.folder / "half.npy", half)
    a = half + half.conj().T
    described = {"sum": ["half.npy", {"file": "half.npy", "transpose": True, "conjugate": True}]}
    cases = {
        "first": dict(a=described, b=b, method="ldlt", want=["factors"]),
        "alone": dict(factors="first.h5", b=b, want=["inertia"]),
        "stored": dict(factors="first.h5", a=a, b=b),
    }
    user.write_jobs(*(solve(user, name, output=f"{name}.h5", **cases[name]) for name in cases))
    user.run(LADLE, "plan", "jobs.yaml")  # before the factors exist

    assert run_solves(user, cases)["stored"] == []
    negative = np.sum(np.linalg.eigvalsh(a) < 0)
    for name in cases:
        assert_near(user.read(f"{name}.h5", "x"), np.linalg.solve(a, b))
        assert list(user.read(f"{name}.h5", "inertia")) == [20 - negative, negative, 0]


def test_factors_of_a_real_matrix_never_mirror_a_complex_one(user):
    a, b = np.array([[4.0, 1], [1, 3]]), np.array([1, 1j])
    other, shift = a * (1 + 0.02j), {"real": 0, "imag": 0.5}
    saves = {"half": {"triangle": "lower"}, "moved": {"triangle": "lower", "shift": shift}}
    cases = {
        name: {"a": a, "b": b, "want": ["factors"], **keys}
        for name, keys in (saves | {"whole": {}}).items()
    }
    cases |= {f"from_{name}": {"a": other, "b": b, "factors": f"{name}.h5"} for name in cases}
    said = run_solves(user, cases, failing=["from_half", "from_moved"])
    assert all("factors of a real matrix" in said[f"from_{name}"] for name in saves)
    assert_near(user.read("from_whole.h5", "x"), np.linalg.solve(other, b))


def test_ldlt_takes_panels_of_one_column_on_several_process_rows(user):
    a, b = system((7, 7))
    a = a + a.T + np.diag(20 * (-1.0) ** np.arange(7))
    job = solve(user, "fit", a=a, b=b, method="ldlt", block_size=1, output="fit.h5")
    user.write_jobs({"grid": [2, 1], **job})
    user.run(LAUNCH, 2, LADLE, "run", "jobs.yaml")
    assert_near(user.read("fit.h5", "x"), np.linalg.solve(a, b))
    assert_near(user.read("fit.h5", "logdet"), np.linalg.slogdet(a)[1])


def test_ldlt_gives_no_inverse_from_raised_pivots(user):
    keys = dict(a=np.eye(12)[::-1].copy(), method="ldlt", block_size=2)
    cases = {
        "new": dict(keys, want=["inverse"]),
        "first": dict(keys, want=["factors"]),
        "saved": dict(factors="first.h5", want=["inverse_diagonal"]),
        "singular": dict(a=np.ones((4, 4)), b=np.arange(4.0), method="ldlt"),
    }
    said = run_solves(user, cases, failing=["new", "saved", "singular"])
    assert "cannot pivot" in said["new"] and "cannot pivot" in said["saved"]
    assert "rank_tolerance" in said["singular"]


def test_mixed_precision_gives_the_right_sign_or_a_warning(user):
    rng = np.random.default_rng(8)
    cases, signs = {}, {}
    for index, least in enumerate([1e-3, *np.geomspace(1e-8, 1e-9, 12)]):
        u, v = (np.linalg.qr(rng.standard_normal((40, 40)))[0] for _ in range(2))
        a = u * np.r_[np.ones(39), least] @ v
        cases[f"job{index}"] = dict(a=a, precision="mixed")
        signs[f"job{index}"] = np.linalg.slogdet(a)[0]
    warnings = run_solves(user, cases)
    assert warnings["job0"] == []
    for name, sign in signs.items():
        assert user.read(f"{name}.h5", "sign") == sign or "`sign`" in " ".join(warnings[name])


@pytest.mark.parametrize("ranks", [1, 2])
def test_least_squares_where_a_times_b_overflows(user, ranks):
    a, b = system((40, 6))
    b = np.column_stack([b, 1e-200 * b])
    want = np.linalg.lstsq(a, b, rcond=None)[0] * 1e220
    job = solve(user, "big", a=1e60 * a, b=1e280 * b)["solve"]
    jobs = [{"solve": {**job, "rank_tolerance": 1e-8}}]
    jobs += [
        {"strategy": one, "solve": job} for one in ("in core", "rows in core", "rows streamed")
    ]
    jobs = [
        {**one, "ranks": ranks, "solve": {**one["solve"], "output": f"{i}.h5"}}
        for i, one in enumerate(jobs)
    ]
    user.write_jobs(*jobs)
    assert "warning" not in user.run(LAUNCH, ranks, LADLE, "run", "jobs.yaml")
    for i in range(len(jobs)):
        assert np.allclose(user.read(f"{i}.h5", "x"), want, rtol=1e-10, atol=0)


def test_a_solution_that_overflows_still_fails(user):
    a, b = system((40, 6))
    keys = {"a": 1e-60 * a, "b": 1e280 * b}
    cases = {
        "rows": keys,
        "panels": {**keys, "want": ["factors"]},
        "svd": {**keys, "rank_tolerance": 1e-8},
    }
    assert all(
        "`x` overflows" in error for error in run_solves(user, cases, failing=cases).values()
    )


def test_cholesky_refuses_a_vector_of_complex_shifts(user):
    keys = {"shift": np.full(4, 1 + 1j), "method": "cholesky"}
    cases = {"one": {"a": np.eye(4), **keys}, "batch": {"a": np.eye(4)[None], **keys}}
    assert all(
        "a real `shift`" in error for error in run_solves(user, cases, failing=cases).values()
    )


def test_a_shift_that_is_subnormal_in_single_gets_a_warning_where_it_matters(user):
    zeros = np.zeros((5, 5), "f4")
    keys = {"a": zeros, "b": np.full(5, 1e-10), "shift": 1e-41, "precision": "single"}
    cases = {
        "number": keys,
        "vector": {**keys, "shift": np.full(5, 1e-41)},
        "imaginary": {**keys, "shift": {"real": 0, "imag": 1e-41}},
        "regression": {**keys, "rank_tolerance": 1e-3},
        "batch": {**keys, "a": zeros[None]},
        "harmless": {**keys, "a": np.eye(5, dtype="f4"), "shift": np.array([1e-41, 1, 1, 1, 1])},
    }
    warnings = run_solves(user, cases)
    assert warnings.pop("harmless") == []
    assert all("underflow" in " ".join(said) for said in warnings.values()), warnings


def test_a_column_of_zeros_under_a_ridge_outweighs_nothing(user):
    a, b = system((12, 12))
    a[3] = a[:, 3] = 0
    assert run_solves(user, {"x": {"a": a, "b": b, "ridge": 1e-20}}) == {"x": []}
    assert_near(user.read("x.h5", "x"), np.linalg.pinv(a) @ b)


def test_a_kernel_that_underflows_everywhere_asks_for_a_length(user):
    points, b = system((9, 2))
    for name, size in [("tiny", 1e-170), ("small", 1e-110), ("same", 0)]:
        np.save(user.folder / f"{name}.npy", size * points)
    np.save(user.folder / "b.npy", b)
    kernels = {
        "linear": {"kernel": "linear", "points": "tiny.npy"},
        "thin_plate": {"kernel": "thin_plate", "points": "tiny.npy"},
        "cubic": {"kernel": "cubic", "points": "small.npy"},
        "scaled": {"kernel": "linear", "points": "tiny.npy", "length": 1e-170},
        "equal": {"kernel": "linear", "points": "same.npy"},
    }
    failing = ["linear", "thin_plate", "cubic"]
    jobs = {name: {"multiply": {"a": a, "b": "b.npy"}} for name, a in kernels.items()}
    said = run_jobs(user, jobs, failing=failing)
    assert all("`length`" in said[name] for name in failing)
    assert_near(user.read("scaled.h5", "c"), -np.linalg.norm(points[:, None] - points, axis=2) @ b)
    assert not user.read("equal.h5", "c").any()
