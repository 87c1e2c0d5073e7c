"""Batches from files as people save them."""

import h5py
import numpy as np
from user import LADLE, LAUNCH


def test_layouts_types_and_compression_give_the_same_answer(user):
    rng = np.random.default_rng(4)
    a, b = rng.integers(-999, 999, (5000, 7, 7)), rng.normal(size=(5000, 7, 2))
    np.save(user.folder / "a.npy", np.asfortranarray(a.astype(">f4")))
    np.save(user.folder / "b.npy", np.asfortranarray(b))
    with h5py.File(user.folder / "in.h5", "w") as file:
        file.create_dataset("a", data=a.astype("i2"), chunks=(900, 4, 4), compression="gzip")
        file.create_dataset("b", data=b, chunks=True, compression="gzip")
    user.write_jobs(
        {"solve": {"a": "a.npy", "b": "b.npy", "output": "fortran.h5"}},
        {"ranks": 2, "solve": {"a": "in.h5:/a", "b": "in.h5:/b", "output": "gzip.h5"}},
        device_memory="1MiB",
        host_memory="1MiB",
    )
    user.run(LAUNCH, 2, LADLE, "run", "jobs.yaml")
    assert np.array_equal(user.read("fortran.h5", "x"), user.read("gzip.h5", "x"))
    assert np.allclose(user.read("gzip.h5", "x"), np.linalg.solve(a, b))


def test_a_shift_for_each_row_in_single_precision(user):
    rng = np.random.default_rng(5)
    a, b, shift = rng.normal(size=(3, 131, 131)), rng.normal(size=131), rng.uniform(30, 60, 131)
    with h5py.File(user.folder / "in.h5", "w") as file:
        file.update({"a": a, "b": b, "shift": shift * (1 + 1j)})
    keys = {name: f"in.h5:/{name}" for name in ("a", "b", "shift")}
    user.write_jobs({"solve": {**keys, "precision": "single", "output": "out.h5"}})
    user.run(LADLE, "run", "jobs.yaml")
    want = [np.linalg.solve(one + np.diag(shift * (1 + 1j)), b) for one in a]
    assert np.allclose(user.read("out.h5", "x"), want, rtol=0, atol=1e-6)
