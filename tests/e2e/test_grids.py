"""The `grid` key, the transports, and what the report says of them."""

import itertools
import json
import os
import signal

import numpy as np
from user import LADLE, LAUNCH, ladle_processes_under

RUN = [LADLE, "run", "jobs.yaml", "--device", "cpu"]
SOLVE = {"a": "in.h5:/a", "b": "in.h5:/b", "output": "x.h5"}


def save_system(user, n):
    rng = np.random.default_rng(3)
    a, b = rng.random((n, n)), rng.random(n)
    user.save("in.h5", a=a, b=b)
    return a, b


def test_the_report_has_the_grid_the_transport_and_the_bytes(user):
    a, b = save_system(user, 600)
    user.write_jobs({"grid": [1, 2], "solve": {**SOLVE, "block_size": 20}}, transport="mpi")
    user.run(LAUNCH, 2, *RUN, "--report", "report.json")
    entry = json.loads((user.folder / "report.json").read_text())["jobs"][0]
    assert np.allclose(user.read("x.h5", "x"), np.linalg.solve(a, b))
    assert (entry["grid"], entry["transport"], entry["ranks"]) == ([1, 2], "mpi", [0, 1])
    # L crosses once. The solves' few columns hop from rank to rank.
    assert 0.5 < entry["bytes_sent"] / a.nbytes < 2


def test_a_grid_goes_on_after_one_rank_is_killed(user):
    checkpoints = ["--checkpoint-every", "0"]
    a, b = save_system(user, 900)
    user.write_jobs({"grid": [2, 2], "solve": {**SOLVE, "block_size": 16}})
    process = user.start(LAUNCH, 4, *RUN, *checkpoints)
    user.wait_for_checkpoint(process, ranks=4)
    os.kill(ladle_processes_under(process)[-1], signal.SIGKILL)
    output = process.communicate(timeout=60)[0]
    assert process.returncode != 0 and "x.h5" not in user.files(), output

    user.run(LAUNCH, 4, *RUN, *checkpoints)
    assert np.allclose(user.read("x.h5", "x"), np.linalg.solve(a, b))
    assert user.files() == {"in.h5", "jobs.yaml", "x.h5"}


def test_settings_that_cannot_work_say_why(user):
    save_system(user, 4)
    user.write_jobs({"solve": SOLVE})
    assert "use the CPU" in user.run(*RUN, "--transport", "nccl", status=1)
    assert "auto, nccl or mpi" in user.run(*RUN, "--transport", "ucx", status=2)
    assert "number of seconds" in user.run(*RUN, "--checkpoint-every", "soon", status=2)
    for keys, words in [({"grid": [2, 2], "ranks": 3}, "has 4 ranks"), ({"grid": [4]}, "[2, 4]")]:
        user.write_jobs({**keys, "solve": SOLVE})
        assert words in user.run(*RUN, status=2)
    assert user.files() == {"in.h5", "jobs.yaml"}


def test_the_half_that_does_not_count_never_reaches_a_grid(user):
    """The device mirrors each diagonal block, which must be over before its panel is used."""
    rng = np.random.default_rng(6)
    root, b = rng.standard_normal((96, 96)), rng.standard_normal((96, 70))
    a = root @ root.T + 96 * np.eye(96)
    user.save("in.h5", a=np.where(np.tri(96), a, np.nan), b=b)
    jobs = [
        {
            "grid": grid,
            "strategy": strategy,
            "solve": {
                **SOLVE,
                "triangle": "lower",
                "method": method,
                "precision": precision,
                "block_size": 8,
                "output": f"{i}.h5",
            },
        }
        for i, (grid, strategy, method, precision) in enumerate(
            itertools.product(
                [[2, 2], [4, 1]], ["in core", "panels on host"], ["ldlt", "lu"], ["double", "mixed"]
            )
        )
    ]
    user.write_jobs(*jobs)
    assert "warning" not in user.run(LAUNCH, 4, *RUN)
    for i in range(len(jobs)):
        assert np.allclose(user.read(f"{i}.h5", "x"), np.linalg.solve(a, b))
