"""The benchmarks of tables, beside DuckDB, which writes plain Parquet as Ladle writes plain HDF5.

Inputs are made, and both sides' results checked, with CuPy where there is a GPU.
"""

import importlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from bench import Bench, Row, Rows, mapped, read_once

Columns = dict[str, Any]  # arrays of NumPy or of CuPy


def arrays(bench: Bench) -> Any:
    return importlib.import_module("cupy" if bench.device == "cuda" else "numpy")


def shuffled(bench: Bench, rows: int, seed: int) -> Any:
    return arrays(bench).random.default_rng(seed).random(rows).argsort()


def uniform(bench: Bench, rows: int, names: str, seed: int) -> Columns:
    random = arrays(bench).random.default_rng(seed)
    return {name: random.random(rows) for name in names}


def ordered(table: Columns, by: str) -> Columns:
    order = table[by].argsort()
    return {name: column[order] for name, column in table.items()}


def export(columns: dict[str, np.ndarray], path: Path, options: str) -> None:
    import duckdb
    import pyarrow

    batches = pyarrow.Table.from_batches(pyarrow.table(columns).to_batches(1 << 20))
    with duckdb.connect(config={"preserve_insertion_order": False}) as database:
        database.register("source", batches)
        database.execute(f"COPY source TO '{path}' {options}")


def on_host(bench: Bench, table: Columns) -> dict[str, np.ndarray]:
    return {name: it.get() if bench.device == "cuda" else it for name, it in table.items()}


def write(bench: Bench, name: str, table: Columns, *, parquet: bool = True) -> None:
    """As NAME.h5, and as NAME.parquet without compression."""
    columns = on_host(bench, table)
    with h5py.File(bench.folder / f"{name}.h5", "w") as file:
        file.update(columns)
    read_once(bench.folder / f"{name}.h5")
    if parquet:
        export(columns, bench.folder / f"{name}.parquet", "(COMPRESSION uncompressed)")
        read_once(bench.folder / f"{name}.parquet")


def remove(bench: Bench, *names: str) -> None:
    for name in names:
        for path in bench.folder.glob(f"{name}.*"):
            path.unlink()


def load(bench: Bench, path: Path, name: str) -> Any:
    xp = arrays(bench)
    if path.suffix == ".parquet":
        from pyarrow import parquet

        column = parquet.read_table(path, columns=[name])[name]
        return xp.concatenate([xp.asarray(chunk.to_numpy()) for chunk in column.chunks])
    with h5py.File(path) as file:
        if file[name].chunks:
            return xp.asarray(file[name][()])
    return xp.asarray(mapped(path, name))


def require(bench: Bench, path: Path, wanted: Columns, by: str = "", error: float = 0) -> None:
    """With `by`, the file may hold the rows in any order."""
    found = {name: load(bench, path, name) for name in wanted}
    for name, column in (ordered(found, by) if by else found).items():
        if len(column) != len(wanted[name]) or not bool(
            (abs(column - wanted[name]) <= error * abs(wanted[name])).all()
        ):
            raise SystemExit(f"{name} is wrong in {path}")
    path.unlink()


def duckdb_seconds(
    bench: Bench, query: str, memory: int, wanted: Columns, by: str = "", error: float = 0
) -> float:
    script, memory = bench.folder / "query.sql", max(memory, 1 << 28)  # the least that it works in
    script.write_text(
        f"SET memory_limit = '{memory}B'; SET temp_directory = '{bench.folder}/duckdb';"
        f"SET file_search_path = '{bench.folder}';"
        f"SET preserve_insertion_order = {'ORDER BY' in query};"
        f"COPY ({query}) TO '{bench.folder}/peer.h5' (FORMAT parquet, COMPRESSION uncompressed);"
    )
    run = bench.peer("sql", script)
    require(bench, run.output.rename(bench.folder / "peer.parquet"), wanted, by, error)
    return run.seconds


def budgets(each: int) -> list[str]:
    """DuckDB gets the two together."""
    return ["--device-memory", str(each), "--host-memory", str(each)]


def expression(bench: Bench) -> Rows:
    yield from bench.rows_of(bench.program("ladle_bench_expression"))


def join(bench: Bench) -> Rows:
    rows = bench.size(1 << 27)
    theirs = {"id": shuffled(bench, rows, 1) * 1009, **uniform(bench, rows, "xyz", 2)}
    write(bench, "ours", {"id": shuffled(bench, rows, 3) * 1009})
    write(bench, "theirs", theirs)
    wanted, data = ordered(theirs, "id"), 40 * rows
    job = {"input": "ours.h5:/", "join": {"input": "theirs.h5:/", "by": "id"}, "by": []}
    query = "FROM 'ours.parquet' JOIN 'theirs.parquet' USING (id)"
    for name, budget in (("ample memory", 4 * data), ("budgets of 1/8", data // 8)):
        run = bench.ladle("sort", job, *budgets(budget))
        require(bench, run.output, wanted, "id")
        peer = duckdb_seconds(bench, query, 2 * budget, wanted, "id")
        yield Row(f"Match {rows} rows by ID, {name}", "DuckDB", run.seconds, peer)
    remove(bench, "ours", "theirs")


def where(bench: Bench) -> Rows:
    rows = bench.size(1 << 28)
    table = uniform(bench, rows, "xyz", 4)
    write(bench, "rows", table, parquet=False)
    kept = table["x"] + table["y"] + table["z"] < 0.3915
    run = bench.ladle("sort", {"input": "rows.h5:/", "where": "x + y + z < 0.3915", "by": "x"})
    require(bench, run.output, ordered({name: it[kept] for name, it in table.items()}, "x"))
    read = bench.peer("read", bench.folder / "rows.h5")
    case = f"Keep 1% of {rows} rows, and sort them"
    yield Row(case, "a threaded read", run.seconds, read.seconds)
    yield Row(f"{case}, less the start of CUDA", "a threaded read", run.job_seconds, read.seconds)
    remove(bench, "rows")


def groups(bench: Bench) -> Rows:
    xp, rows, count = arrays(bench), bench.size(1 << 28), bench.size(10**6)
    table = uniform(bench, rows, "kxy", 5)
    keys = table["k"] = (table["k"] * count).astype("int64")
    write(bench, "rows", table)
    wanted = {
        "k": xp.arange(count),
        "x_sum": xp.bincount(keys, table["x"]),
        "y_mean": xp.bincount(keys, table["y"]) / xp.bincount(keys),
    }
    results, budget = {"sum": "x", "mean": "y", "output": "/", "rows": False}, 96 * rows
    job = {"input": "rows.h5:/", "by": "k", "groups": results}
    run = bench.ladle("sort", job, *budgets(budget))
    require(bench, run.output, wanted, error=1e-12)
    query = "SELECT k, sum(x) AS x_sum, avg(y) AS y_mean FROM 'rows.parquet' GROUP BY k"
    peer = duckdb_seconds(bench, query, 2 * budget, wanted, "k", 1e-12)
    yield Row(f"Sums and means of {rows} rows in {count} groups", "DuckDB", run.seconds, peer)
    remove(bench, "rows")


def keyed_table(bench: Bench, rows: int, payload: str) -> Columns:
    """The keys are distinct, so that there is one answer, and they use all their bits."""
    keys = (shuffled(bench, rows, 6) * 0x1E3779B97F4A7C15) & ((1 << 62) - 1)
    return {"id": keys, **uniform(bench, rows, payload, 7)}


def evict(path: Path) -> None:
    """From the page cache."""
    with path.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def wide_table(bench: Bench) -> Rows:
    rows = bench.size((7 << 29) // 40)
    table = keyed_table(bench, rows, "wxyz")
    write(bench, "rows", table)
    wanted, budget = ordered(table, "id"), 160 * rows
    peer = duckdb_seconds(bench, "FROM 'rows.parquet' ORDER BY id", 2 * budget, wanted)
    job = {"input": "rows.h5:/", "by": "id"}
    totals = {"ladle/groups/keys/id": wanted["id"], "ladle/groups/sum/x": wanted["x"]}
    for case, keys, results in (
        (f"{40 * rows / 2**30:.1f} GiB table of 5 columns", {}, {}),
        ("The same, with a group for each row", {"groups": {"sum": "x"}}, totals),
        ("The same table, from Parquet", {"input": "rows.parquet"}, {}),
    ):
        run = bench.ladle("sort", job | keys, *budgets(budget))
        require(bench, run.output, wanted | results)
        yield Row(case, "DuckDB's plain sort", run.seconds, peer)
    evict(bench.folder / "rows.h5")
    cold = replace(bench, repeats=1).ladle("sort", job, *budgets(budget))
    require(bench, cold.output, wanted)
    predicted = cold.entry["predicted_seconds"]
    yield Row("The same table, not in the page cache", "its plan", cold.job_seconds, predicted)
    remove(bench, "rows")


def csv(bench: Bench) -> Rows:
    table, source = keyed_table(bench, bench.size(26_000_000), "x"), bench.folder / "rows.csv"
    export(on_host(bench, table), source, "")
    wanted, size = ordered(table, "id"), source.stat().st_size
    run = bench.ladle("sort", {"input": source.name, "by": "id"})
    require(bench, run.output, wanted)
    peer = duckdb_seconds(bench, "FROM 'rows.csv' ORDER BY id", 16 * size, wanted)
    yield Row(f"{size / 1e9:.0f} GB of CSV", "DuckDB", run.seconds, peer)
    remove(bench, "rows")


def table_scaling(bench: Bench) -> Rows:
    """Ten times the rows, under the same budgets, should take at most 13 times as long."""
    most, budgets_mib = {
        "cuda": (1 << 27, (32768, 640, 64)),
        "cpu": (20_000_000, (4096, 96, 8)),
    }[bench.device]  # ample, and about 1/8 and 1/100 of the larger join's data
    rows = bench.size(most) // 10
    jobs: dict[str, dict[str, Any]] = {
        "Join": {"join": {"input": "theirs.h5:/", "by": "id"}, "by": []},
        "Group": {"by": "id", "groups": True},
    }
    seconds: dict[tuple[str, int], list[float]] = {}
    for count in (rows, 10 * rows):
        theirs = keyed_table(bench, count, "xyz")
        write(bench, "theirs", theirs, parquet=False)
        write(bench, "ours", {"id": theirs["id"][shuffled(bench, count, 8)]}, parquet=False)
        wanted = ordered(theirs, "id")
        for name, job in jobs.items():
            for mib in budgets_mib:
                run = bench.ladle("sort", {"input": "ours.h5:/", **job}, *budgets(mib << 20))
                if name == "Join":
                    require(bench, run.output, wanted, "id")
                else:
                    require(bench, run.output, {"ladle/groups/keys/id": wanted["id"]})
                seconds.setdefault((name, mib), []).append(run.job_seconds)
    for (name, mib), (small, large) in seconds.items():
        case = f"{name} {10 * rows} rows, budgets of {mib} MiB"
        yield Row(case, "Ten times a tenth of them", large, 10 * small)
    remove(bench, "ours", "theirs")


SUITES = {
    "cuda": [expression, wide_table, join, where, groups, csv, table_scaling],
    "cpu": [table_scaling],
}
