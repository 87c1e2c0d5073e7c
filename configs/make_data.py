"""Writes small, made-up inputs for the example job files into data/, beside this script."""

from pathlib import Path

import h5py
import numpy as np

DATA = Path(__file__).resolve().parent / "data"
rng = np.random.default_rng(1)


def snapshot(files: int = 4, gas: int = 10_000, dark: int = 40_000) -> None:
    """As Gadget and Arepo write one: each file has some of the particles, in no order."""
    shares = {
        0: np.array_split(dark + rng.permutation(gas), files),
        1: np.array_split(rng.permutation(dark), files),
    }
    for number in range(files):
        with h5py.File(DATA / f"snap_099.{number}.hdf5", "w") as file:
            here = [len(shares[kind][number]) if kind in shares else 0 for kind in range(6)]
            file.create_group("Header").attrs.update(
                BoxSize=75.0,
                Time=1.0,
                Redshift=0.0,
                Omega0=0.3,
                OmegaLambda=0.7,
                HubbleParam=0.7,
                MassTable=np.zeros(6),
                NumFilesPerSnapshot=np.int32(files),
                NumPart_ThisFile=np.array(here, "i4"),
                NumPart_Total=np.array([gas, dark, 0, 0, 0, 0], "u4"),
            )
            for kind, ids in shares.items():
                group, count = file.create_group(f"PartType{kind}"), here[kind]
                group["ParticleIDs"] = ids[number].astype("u8")
                group["Coordinates"] = rng.uniform(0, 75, (count, 3))
                group["Velocities"] = rng.normal(0, 200, (count, 3)).astype("f4")
                group["Masses"] = rng.uniform(1, 2, count).astype("f4")
            file["PartType0/SmoothingLength"] = np.full(here[0], 5, "f4")


def earlier_snapshot() -> None:
    """Nine in ten of the dark particles, a little way off."""
    names = sorted(DATA.glob("snap_099.*.hdf5"))
    ids, places = (
        np.concatenate([h5py.File(name)[f"PartType1/{column}"] for name in names])
        for column in ("ParticleIDs", "Coordinates")
    )
    some = rng.permutation(len(ids))[: len(ids) * 9 // 10]
    with h5py.File(DATA / "snap_098.hdf5", "w") as file:
        file["PartType1/ParticleIDs"] = ids[some]
        file["PartType1/Coordinates"] = (places[some] + rng.normal(0, 1, (len(some), 3))) % 75


def members(dark: int = 40_000, halos: int = 200) -> None:
    """The half of the dark particles that a halo finder has found bound."""
    with h5py.File(DATA / "members.h5", "w") as file:
        file["Members/ID"] = rng.permutation(dark)[: dark // 2]
        file["Members/Halo"] = rng.integers(0, halos, dark // 2, dtype="i4")
        file["Members/Energy"] = -rng.exponential(1, dark // 2)


def pulsed_events(count: int = 50_000, pulses: int = 500) -> None:
    """As NeXus holds them."""
    with h5py.File(DATA / "run.nxs", "w") as file:
        group = file.create_group("entry/events")
        group["event_id"] = rng.integers(0, 1024, count, dtype="u4")
        group["event_time_offset"] = rng.uniform(0, 100_000, count).astype("f4")
        group["event_time_zero"] = np.arange(pulses) / 10
        group["event_index"] = np.sort(np.append(0, rng.integers(0, count, pulses - 1))).astype(
            "u8"
        )


def events(count: int = 100_000) -> None:
    with h5py.File(DATA / "events.h5", "w") as file:
        file["events/pixel"] = rng.integers(0, 1024, count, dtype="u4")
        file["events/time"] = rng.exponential(20_000, count).astype("f4")
        file["events/charge"] = rng.poisson(12, count).astype("u2")


def gaussian_process(n: int = 600) -> None:
    """A squared-exponential kernel, of which only the lower half is filled in."""
    points = rng.uniform(0, 10, n)
    with h5py.File(DATA / "kernel.h5", "w") as file:
        file["K"] = np.tril(np.exp(-0.5 * np.subtract.outer(points, points) ** 2))
    np.save(DATA / "y.npy", np.sin(points) + rng.normal(0, 0.1, n))


def survey(n: int = 300, targets: int = 100) -> None:
    """Noisy values at scattered places, and other places to predict them at."""
    places, noise = rng.random((n, 2)), rng.uniform(0.01, 0.05, n)
    with h5py.File(DATA / "survey.h5", "w") as file:
        file["places"], file["noise"], file["ones"] = places, noise, np.ones(n)
        file["values"] = np.sin(5 * places[:, 0]) * places[:, 1] + rng.normal(0, np.sqrt(noise))
        file["targets"], file["target_ones"] = rng.random((targets, 2)), np.ones(targets)


def boundary_elements(n: int = 400, wavenumber: float = 2.0) -> None:
    """Sound scattered by a soft unit sphere, with one element about each of n even points."""
    height = (2 * np.arange(n) + 1) / n - 1
    around = np.sqrt(1 - height**2) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(n))
    points = np.column_stack([around.real, around.imag, height])
    distance = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(n)
    matrix = np.exp(1j * wavenumber * distance) / (n * distance)
    np.fill_diagonal(matrix, 1 / np.sqrt(n) + 1j * wavenumber / n)
    with h5py.File(DATA / "sphere.h5", "w") as file:
        file["Z"] = matrix
        for name, angles in (("first", [0.0]), ("sweep", np.linspace(0, np.pi, 36))):
            directions = np.stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])
            file[name] = -np.exp(1j * wavenumber * points @ directions)


def measurements(count: int = 20_000, n: int = 12) -> None:
    """Measurements of uneven quality, of which a few have failed."""
    features, error = rng.normal(size=(count, n)), rng.uniform(0.1, 2, count)
    response = features @ rng.normal(size=n) + rng.normal(0, error)
    response[::97] = np.nan
    with h5py.File(DATA / "measurements.h5", "w") as file:
        file.create_group("measured").update(features=features, response=response, error=error)
        file["new_features"] = rng.normal(size=(100, n))


def cells(count: int = 20_000, n: int = 6) -> None:
    with h5py.File(DATA / "cells.h5", "w") as file:
        file["jacobians"] = np.eye(n) + 0.1 * rng.normal(size=(count, n, n))
        file["residuals"] = rng.normal(size=(count, n))


if __name__ == "__main__":
    DATA.mkdir(exist_ok=True)
    for make in (
        snapshot,
        earlier_snapshot,
        members,
        pulsed_events,
        events,
        gaussian_process,
        boundary_elements,
        measurements,
        cells,
        survey,
    ):
        make()
