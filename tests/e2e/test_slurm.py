"""configs/slurm.sbatch, against stand-ins for Slurm's commands."""

import os
import signal

import numpy as np
import pytest
from user import LADLE, ROOT, ladle_processes_under

SCRIPT = ["bash", ROOT / "configs/slurm.sbatch", "jobs.yaml"]
STAND_INS = {
    "srun": 'echo $$ > step; while [[ $1 == --* ]]; do shift; done; exec "$@"',
    "scancel": 'kill -s "${1#--signal=}" "$(cat step)"',
    "scontrol": 'echo "$@" > asked',
}


@pytest.fixture
def keys(user):
    for name, script in STAND_INS.items():
        (user.folder / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (user.folder / name).chmod(0o755)
    path = f"{user.folder}:{os.environ['PATH']}"
    user.env |= {"PATH": path, "SLURM_JOB_ID": "42", "LADLE": str(LADLE)}
    keys = np.random.default_rng(3).random(6_000_000)
    user.save("in.h5", keys=keys)
    job = {"sort": {"input": "in.h5:/keys", "output": "out.h5"}}
    user.write_jobs(job, device_memory="1MiB", host_memory="1MiB")
    return keys


def test_a_job_that_runs_out_of_time_is_requeued_and_goes_on(user, keys):
    process = user.start(*SCRIPT)
    user.wait_for_checkpoint(process, ranks=1)
    process.send_signal(signal.SIGUSR1)
    assert process.wait(60) == 75
    assert (user.folder / "asked").read_text() == "requeue 42\n"

    (user.folder / "asked").unlink()
    user.run(*SCRIPT)
    assert np.array_equal(user.read("out.h5", "keys"), np.sort(keys))
    assert user.report_in("out.h5")["resumed_chunks"] > 0
    assert "asked" not in user.files()


def test_a_cancelled_job_is_not_requeued(user, keys):
    process = user.start(*SCRIPT)
    user.wait_for_checkpoint(process, ranks=1)
    os.kill(ladle_processes_under(process)[0], signal.SIGTERM)
    assert process.wait(60) == 75
    assert "asked" not in user.files()
