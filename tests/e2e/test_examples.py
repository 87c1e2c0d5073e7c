"""Every job file in configs/ runs, and gives what its comments promise."""

import json
import shutil
import sys

import h5py
import jsonschema
import numpy as np
import pytest
import yaml
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from user import LADLE, LAUNCH, ROOT

EXAMPLES = sorted(path.stem for path in (ROOT / "configs").glob("*.yaml"))


def check_quickstart(user):
    keys = user.read("results/keys.h5", "keys")
    order = user.read("results/sorted.h5", "ladle/permutation")
    assert np.array_equal(order, np.argsort(keys, kind="stable"))
    a, b = (user.read("results/system.h5", name) for name in "ab")
    assert np.allclose(a @ user.read("results/solved.h5", "x"), b)


def snapshot_column(user, path):
    return np.concatenate([user.read(f"data/snap_099.{number}.hdf5", path) for number in range(4)])


def check_snapshot(user):
    with h5py.File(user.folder / "results/by_id.h5") as file:
        for table in ("PartType0", "PartType1"):
            order = np.argsort(snapshot_column(user, f"{table}/ParticleIDs"))
            places = snapshot_column(user, f"{table}/Coordinates")
            assert np.array_equal(file[f"{table}/Coordinates"], places[order])
        header = file["Header"].attrs
        assert header["BoxSize"] == 75 and header["NumFilesPerSnapshot"] == 1
        assert list(header["NumPart_ThisFile"]) == list(header["NumPart_Total"])
        assert header["NumPart_ThisFile"].dtype == "i4"


def check_halo_catalogue(user):
    ids, halo, energy = (
        user.read("data/members.h5", f"Members/{name}") for name in ("ID", "Halo", "Energy")
    )
    rows = np.argsort(snapshot_column(user, "PartType1/ParticleIDs"))[ids]
    mass, place = (
        snapshot_column(user, f"PartType1/{name}")[rows] for name in ("Masses", "Coordinates")
    )
    with h5py.File(user.folder / "results/halos.h5") as file:
        assert np.array_equal(file["Halos/count"], np.bincount(halo))
        for number in (0, 77, 199):
            own = halo == number
            assert np.allclose(file["Halos/Centre"][number], np.average(place[own], 0, mass[own]))
            assert file["Halos/ParticleIDs_first"][number] == ids[own][energy[own].argmin()]


def check_events(user):
    pixel, time, charge = (
        user.read("data/events.h5", f"events/{name}") for name in ("pixel", "time", "charge")
    )
    with h5py.File(user.folder / "results/by_pixel.h5") as file:
        assert np.array_equal(file["time"], time[np.lexsort([time, pixel])])
        assert np.array_equal(np.diff(file["ladle/groups/offsets"]), np.bincount(pixel))
        assert np.array_equal(file["ladle/groups/sum/charge"], np.bincount(pixel, charge))


def check_matched_particles(user):
    def places(*files):
        columns = ("ParticleIDs", "Coordinates")
        parts = [[user.read(file, f"PartType1/{name}") for name in columns] for file in files]
        return {number: at for ids, ats in parts for number, at in zip(ids, ats, strict=True)}

    now = places(*(f"data/snap_099.{number}.hdf5" for number in range(4)))
    shifts = {number: now[number] - at for number, at in places("data/snap_098.hdf5").items()}
    shifts = {number: shift - 75 * np.round(shift / 75) for number, shift in shifts.items()}
    with h5py.File(user.folder / "results/moved.h5") as file:
        ids = file["ParticleIDs"][()]
        assert set(ids) == {number for number in shifts if np.linalg.norm(shifts[number]) > 2}
        assert np.allclose(file["Shift"], [shifts[number] for number in ids])
        assert np.linalg.norm(np.diff(file["Coordinates"], axis=0), axis=1).max() < 25


def check_pulse_times(user):
    pixel, offset, zero, starts = (
        user.read("data/run.nxs", f"entry/events/event_{name}")
        for name in ("id", "time_offset", "time_zero", "index")
    )
    pulse = np.searchsorted(starts.astype(int), np.arange(len(pixel)), "right") - 1
    seconds = zero[pulse] + 1e-6 * offset.astype(float)
    order = np.lexsort([seconds, pixel])
    assert np.array_equal(user.read("results/timed.h5", "seconds"), seconds[order])
    assert np.array_equal(user.read("results/timed.h5", "pulse"), pulse[order])


def check_gaussian_process(user):
    half, y = user.read("data/kernel.h5", "K"), np.load(user.folder / "data/y.npy")
    kernel = half + np.tril(half, -1).T + 0.01 * np.eye(len(y))
    with h5py.File(user.folder / "results/fit.h5") as file:
        assert np.allclose(file["logdet"], np.linalg.slogdet(kernel)[1])
        assert np.allclose(file["quadratic_form"], y @ np.linalg.solve(kernel, y))
        left_out = y[0] - kernel[0, 1:] @ np.linalg.solve(kernel[1:, 1:], y[1:])
        assert np.allclose(file["x"][0] / file["inverse_diagonal"][0], left_out)


def survey(user):
    return (user.read("data/survey.h5", name) for name in ("places", "values", "noise", "targets"))


def check_gaussian_process_from_points(user):
    places, values, noise, targets = survey(user)
    for length in (0.1, 0.3, 1.0):
        s = np.sqrt(3) * cdist(places, np.vstack([places, targets])) / length
        prior, cross = np.hsplit(2 * (1 + s) * np.exp(-s), [len(places)])
        prior += np.diag(noise)
        with h5py.File(user.folder / f"results/fit_{length}.h5") as file:
            terms = file["quadratic_form"][()] + file["logdet"][()]
        likelihood = -(terms + len(values) * np.log(2 * np.pi)) / 2
        assert np.allclose(likelihood, multivariate_normal(cov=prior).logpdf(values))
        gain = np.linalg.solve(prior, cross)
        assert np.allclose(user.read(f"results/means_{length}.h5", "c"), values @ gain)
        explained = user.read(f"results/variances_{length}.h5", "quadratic_form")
        assert np.allclose(explained, (cross * gain).sum(0))


def check_interpolation(user):
    places, values, _, targets = survey(user)
    spline = RBFInterpolator(places, values, kernel="thin_plate_spline", degree=1)
    assert np.allclose(user.read("results/interpolated.h5", "c")[:, 0], spline(targets))


def check_boundary_elements(user):
    matrix, waves = (user.read("data/sphere.h5", name) for name in ("Z", "sweep"))
    assert np.allclose(user.read("results/sweep.h5", "x"), np.linalg.solve(matrix, waves))


def check_ridge_regression(user):
    a, y, error = (
        user.read("data/measurements.h5", f"measured/{name}")
        for name in ("features", "response", "error")
    )
    a, y = ((a / error[:, None])[y == y], (y / error)[y == y])
    covariance = np.linalg.inv(a.T @ a + np.eye(a.shape[1]))
    x = covariance @ (a.T @ y)
    assert np.allclose(user.read("results/fit_1.h5", "covariance"), covariance, atol=1e-15)
    assert np.allclose(user.read("results/fit_1.h5", "residual_norm"), np.linalg.norm(y - a @ x))
    new = user.read("data/measurements.h5", "new_features")
    assert np.allclose(user.read("results/predicted.h5", "c"), new @ x)


def check_batch(user):
    a, b = (user.read("data/cells.h5", name) for name in ("jacobians", "residuals"))
    assert np.allclose(np.einsum("sij,sj->si", a, user.read("results/steps.h5", "x")), b)


@pytest.mark.parametrize("example", EXAMPLES)
def test_example(user, example):
    for file in (f"{example}.yaml", "make_data.py"):
        shutil.copy(ROOT / "configs" / file, user.folder)
    user.run(sys.executable, "make_data.py")
    assert "strategy" in user.run(LADLE, "plan", f"{example}.yaml")
    user.run(LAUNCH, 2, LADLE, "run", f"{example}.yaml")
    globals()[f"check_{example}"](user)
    assert "up_to_date" in user.run(LADLE, "run", f"{example}.yaml")


def test_the_schema_takes_the_examples_and_refuses_a_misspelt_key():
    schema = json.loads((ROOT / "configs/jobs.schema.json").read_text())
    for example in EXAMPLES:
        text = (ROOT / "configs" / f"{example}.yaml").read_text()
        jsonschema.validate(yaml.safe_load(text), schema)
        if all("for" in job for job in yaml.safe_load(text)["jobs"]):
            continue  # in a loop, any key may be a variable
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(text.replace("output:", "ouptut:")), schema)
