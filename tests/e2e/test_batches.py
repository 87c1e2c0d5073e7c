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
