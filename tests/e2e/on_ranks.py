"""What each of three ranks runs for test_python.py."""

import ladle
import numpy as np
import pandas as pd
import pytest
from mpi4py import MPI

world = MPI.COMM_WORLD
rng = np.random.default_rng(world.rank)


def gathered(rows):
    return np.concatenate(world.allgather(rows))


def sorts_uneven_rows(**keys):
    key = rng.integers(0, 500, [30_000, 0, 7][world.rank])
    xyz = np.asfortranarray(rng.random((len(key), 3)))
    table = ladle.sort({"key": key, "xyz": xyz}, by="key", permutation=True, comm=world, **keys)
    order = np.argsort(gathered(key), kind="stable")
    assert len(table["xyz"]) == len(key)
    assert np.array_equal(gathered(table["xyz"]), gathered(xyz)[order])
    assert np.array_equal(gathered(table["ladle/permutation"]), order)


def joins_filters_and_groups():
    key = rng.integers(0, 90, 1000 * world.rank)
    ids = np.arange(world.rank, 90, 3)
    table = ladle.sort(
        {"key": key},
        join={"input": {"key": ids, "square": ids**2}, "by": "key"},
        where="key > 9",
        by="key",
        groups={"sum": "square", "output": "/groups"},
        comm=world,
    )
    kept = np.sort(gathered(key[key > 9]))
    assert np.array_equal(table["square"], np.array_split(kept, 3)[world.rank] ** 2)
    assert np.array_equal(gathered(table["groups/count"]), np.unique(kept, return_counts=True)[1])


def agrees_on_text():
    frame = pd.DataFrame({"name": [["bb", None], [], ["c", "a long one"]][world.rank]})
    names = ladle.sort(frame, by="name", comm=world).to_pandas().name
    assert sum(world.allgather(list(names)), []) == ["a long one", "bb", "c", None]


def agrees_on_categories():
    kinds = [["b", "d"], [], ["c", "a"]][world.rank]
    frame = pd.DataFrame({"kind": pd.Categorical(kinds)} if kinds else {"kind": []})
    got = ladle.sort(frame, by="kind", comm=world).to_pandas().kind
    assert sum(world.allgather(list(got)), []) == list(got.cat.categories) == list("abcd")


def joins_a_table_that_one_rank_holds():
    theirs = pd.DataFrame({"id": [0, 2], "kind": pd.Categorical([0, 5])})
    theirs = theirs if world.rank == 1 else pd.DataFrame(columns=theirs.columns)
    join = {"input": theirs, "by": "id", "missing": {}}
    got = ladle.sort({"id": [world.rank]}, join=join, by="id", comm=world).to_pandas().kind
    assert list(got.cat.codes) == [[0], [-1], [1]][world.rank]


def agrees_on_records():
    ids = np.array([-world.rank], "<i4" if world.rank else ">i4")
    records = np.rec.fromarrays([ids, ["x" * (1 + world.rank)]], names="id,name")
    got = ladle.sort(records, by="id", comm=world)["data"]
    assert got.tolist() == [(world.rank - 2, b"x" * (3 - world.rank))]


def gets_the_offsets_of_its_own_groups(**keys):
    key = np.arange(10 * world.rank, 10 * world.rank + 10) // 3
    groups = ladle.sort({"key": key}, by="key", groups=True, comm=world, **keys)
    assert np.array_equal(gathered(groups["ladle/groups/offsets"]), np.arange(0, 31, 3))
    frame = groups.to_pandas("ladle/groups")
    assert len(frame) >= 3 and list(frame["offsets"]) == list(3 * frame["keys/key"])


def stops_on_all():
    class Interrupted:
        def __array__(self, *_, **__):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt if world.rank == 1 else ladle.Error):
        ladle.sort(Interrupted() if world.rank == 1 else [1], comm=world)


def solves_for_all():
    same = np.random.default_rng(9)
    a, b = same.random((200, 200)), same.random((200, 2))
    fit = ladle.solve(a, b, want="inverse", comm=world)
    assert np.allclose(a @ fit["x"], b) and np.allclose(a @ fit["inverse"], np.eye(200))
    assert np.allclose(ladle.multiply(a, b, comm=world)["c"], a @ b)


def solves_with_arrays_where_they_lie(precision):
    same = np.random.default_rng(10)
    before = same.random((150, 150)) + 9 * np.eye(150)
    for order, columns, grid in [("C", 2, None), ("F", 2, [3, 1]), ("F", 40, [1, 3])]:
        a, b = before.copy(order), same.random((150, columns))
        fit = ladle.solve(a, b, precision=precision, block_size=16, ranks=3, grid=grid, comm=world)
        assert np.allclose(a @ fit["x"], b, rtol=0, atol=1e-12) and np.array_equal(a, before)


def fails_on_all():
    odd = world.rank == 1
    periods = pd.period_range("2020", periods=2, freq="M" if odd else "D")
    for message, call in {
        "not the same": lambda: ladle.solve(np.eye(3) * (1 + odd), np.ones(3), comm=world),
        "different jobs": lambda: ladle.sort([1], limit=1 + odd, comm=world),
        "on rank 1, a table": lambda: ladle.sort(object() if odd else [1], comm=world),
        "float64": lambda: ladle.sort([1.5] if odd else [1], comm=world),
        "same rows": lambda: ladle.sort({"a": [1], "b": [1] * (1 + odd)}, by="a", comm=world),
        "`jobs` is": lambda: ladle.run(3 if odd else [], comm=world),
        "`ranks` must": lambda: ladle.plan([], ranks=0 if odd else 2, comm=world),
        "not UTF-8": lambda: ladle.run("\udce9.yaml" if odd else [], comm=world),
        "period": lambda: ladle.sort({"when": periods}, comm=world),
    }.items():
        with pytest.raises(ladle.Error, match=message):
            call()


def takes_any_communicator():
    half = world.Split(world.rank % 2)
    sorted_here = ladle.sort([-world.rank], comm=half)["data"]
    half.Free()
    assert list(sorted_here) == [[-2], [-1], [0]][world.rank]


sorts_uneven_rows()
sorts_uneven_rows(device_memory="128KiB")
sorts_uneven_rows(output="sorted.h5")
joins_filters_and_groups()
agrees_on_text()
agrees_on_categories()
joins_a_table_that_one_rank_holds()
agrees_on_records()
gets_the_offsets_of_its_own_groups()
gets_the_offsets_of_its_own_groups(output="groups.h5")
stops_on_all()
solves_for_all()
solves_with_arrays_where_they_lie("double")
solves_with_arrays_where_they_lie("mixed")
fails_on_all()
takes_any_communicator()
print("all is well")
