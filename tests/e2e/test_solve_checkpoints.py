"""Solves that are killed, and run again."""

import os
import signal
import time

import numpy as np
import pytest
from user import LADLE, LAUNCH, ladle_processes_under

RUN = [LADLE, "run", "jobs.yaml", "--device-memory", "1MiB", "--host-memory", "1MiB"]


def kill_a_later_attempt_and_go_on(user, **keys):
    """Returns the second run's report."""
    keys |= {"a": "in.h5:/a", "b": "in.h5:/b", "block_size": 16, "output": "x.h5"}
    user.write_jobs({"ranks": 2, "grid": [2, 1], "solve": keys})
    process = user.start(LAUNCH, 2, *RUN)
    while process.poll() is None and len(list(user.folder.glob(".*/*.method"))) < 2:
        time.sleep(0.002)
    user.wait_for_checkpoint(process, ranks=2)
    os.kill(ladle_processes_under(process)[-1], signal.SIGKILL)
    process.communicate(timeout=60)

    user.run(LAUNCH, 2, *RUN)
    report = user.report_in("x.h5")
    assert report["grid"] == [2, 1] and report["resumed_chunks"] > 0
    assert user.files() == {"in.h5", "jobs.yaml", "x.h5"}
    return report


def test_a_killed_solve_on_a_grid_goes_on_with_the_method_that_it_had_come_to(user):
    rng = np.random.default_rng(3)
    a, b = rng.standard_normal((900, 900)), rng.random(900)
    user.save("in.h5", a=np.tril(a + a.T), b=b)
    assert kill_a_later_attempt_and_go_on(user, triangle="lower")["method"] == "lu"
    assert np.allclose(user.read("x.h5", "x"), np.linalg.solve(a + a.T, b))


def test_a_killed_solve_goes_on_in_the_precision_that_it_had_come_to(user):
    rng = np.random.default_rng(4)
    thin, b = rng.standard_normal((900, 5)), rng.random(900)
    a = thin @ thin.T + 1e-9 * np.eye(900)  # not definite in single
    user.save("in.h5", a=a, b=b)
    report = kill_a_later_attempt_and_go_on(user, method="cholesky", precision="mixed")
    x = user.read("x.h5", "x")
    assert report["precision"] == "double"
    assert abs(a @ x - b).max() < 1e-14 * abs(a).sum(axis=1).max() * abs(x).max()


@pytest.mark.parametrize(
    "ranks, shape, keys, stop",
    [
        (1, (30000, 60), {"ridge": 2.0}, signal.SIGKILL),
        (2, (30000, 60), {}, signal.SIGTERM),
        (1, (60, 3000), {"rank_tolerance": 1e-9}, signal.SIGKILL),
    ],
)
def test_a_stopped_regression_goes_on_from_its_triangle(user, ranks, shape, keys, stop):
    rng = np.random.default_rng(5)
    a, b = rng.standard_normal(shape), rng.standard_normal((shape[0], 2))
    user.save("in.h5", a=a, b=b)
    user.write_jobs(
        {
            "ranks": ranks,
            "solve": {"a": "in.h5:/a", "b": "in.h5:/b", "output": "x.h5", "block_size": 1, **keys},
        }
    )
    command = [LAUNCH, ranks, LADLE, "run", "jobs.yaml", "--device", "cpu", "--checkpoint-every", 0]
    command += ["--device-memory", "300KiB", "--host-memory", "8MiB"]
    process = user.start(*command)
    user.wait_for_checkpoint(process, ranks)
    os.kill(ladle_processes_under(process)[-1], stop)
    process.communicate(timeout=60)
    assert "x.h5" not in user.files()

    assert "warning" not in user.run(*command)
    report = user.report_in("x.h5")
    assert report["strategy"] == "rows streamed" and report["resumed_chunks"] > 0
    ridge = np.sqrt(keys["ridge"]) * np.eye(shape[1]) if "ridge" in keys else a[:0]
    x = np.linalg.lstsq(
        np.vstack([a, ridge]), np.vstack([b, np.zeros((len(ridge), 2))]), rcond=None
    )[0]
    assert np.allclose(user.read("x.h5", "x"), x, rtol=0, atol=1e-13)
    assert user.files() == {"in.h5", "jobs.yaml", "x.h5"}
