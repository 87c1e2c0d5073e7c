"""Files that release 1.0 wrote. Later releases must open them, so they are never made again."""

import json
import shutil
from pathlib import Path

import numpy as np
from user import LADLE

STORED = Path(__file__).parent / "version_1"


def test_an_output_is_summarised_read_and_replaced(user):
    shutil.copy(STORED / "sorted.h5", user.folder)
    assert "done" in user.run(LADLE, "report", "sorted.h5")

    job = {"input": "sorted.h5:/t", "by": "mass", "output": "by_mass.h5"}
    user.write_jobs({"sort": job})
    user.run(LADLE, "run", "jobs.yaml")
    assert list(user.read("by_mass.h5", "key")) == [3, 1, 2, 1]

    # It is known for Ladle's own, so it needs no --overwrite.
    user.write_jobs({"generate": {"keys": 5, "output": "sorted.h5:/t"}})
    user.run(LADLE, "run", "jobs.yaml")
    assert user.read("sorted.h5", "t/keys").shape == (5,)


def test_saved_factors_solve(user):
    a = np.array([[1, 4, 2], [8, 2, 1], [2, 1, 5]])
    user.save("in.h5", b=a @ [1.0, 2, 3])
    job = {"factors": str(STORED / "factors.h5"), "b": "in.h5", "output": "out.h5"}
    user.write_jobs({"solve": job})
    user.run(LADLE, "run", "jobs.yaml")
    assert np.allclose(user.read("out.h5", "x"), [1, 2, 3], rtol=1e-14, atol=0)


def test_a_profile_is_used(user):
    def run_with(profile):
        flags = ["--device", "cpu", "--host-memory", "64MiB", "--device-memory", "64MiB"]
        user.run(LADLE, "run", "jobs.yaml", "--force", "--profile", profile, *flags)
        return json.loads((user.folder / profile).read_text())

    user.save("in.h5", key=[2, 1])
    user.write_jobs({"sort": {"input": "in.h5", "output": "out.h5"}})
    here = run_with("here.json")

    # A profile holds only for the machine and libraries that it names, so it is given these.
    stored = json.loads((STORED / "profile.json").read_text())
    stored.update({key: here[key] for key in ("hardware", "versions")})
    for name, part in here["parts"].items():
        stored["parts"].get(name, {}).update(threads=part["threads"])
    (user.folder / "stored.json").write_text(json.dumps(stored))
    after = run_with("stored.json")
    assert stored["format_version"] == 1
    assert after["machine"]["file_read"] == stored["machine"]["file_read"], "it was measured again"
