"""What a scientist would write without Ladle: `peers.py NAME INPUT OUTPUT`.

Each script imports only what it needs, since its whole process is timed, and syncs its output.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

Datasets = dict[str, Any]


def copy(source: str, target: str) -> None:
    """The floor for any sort: the file copied on all cores, with write-back started as it goes."""
    size, block = os.path.getsize(source), 8 << 20
    reader, writer = os.open(source, os.O_RDONLY), os.open(target, os.O_WRONLY | os.O_CREAT)
    os.posix_fallocate(writer, 0, size)
    sync_file_range = ctypes.CDLL(None).sync_file_range
    sync_file_range.argtypes = [ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint]
    start_write_back = 2

    def move(begin: int) -> None:
        offset, end = begin, min(begin + block, size)
        while offset < end:
            offset += os.copy_file_range(reader, writer, end - offset, offset, offset)
        sync_file_range(writer, begin, end - begin, start_write_back)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(move, range(0, size, block)))


def read(source: str, target: str) -> None:
    """The floor for any filter: the file read on all cores, and nothing kept."""
    size, block, threads = os.path.getsize(source), 2 << 20, len(os.sched_getaffinity(0))
    reader = os.open(source, os.O_RDONLY)

    def read_share(thread: int) -> None:
        buffer = bytearray(block)
        for offset in range(thread * block, size, threads * block):
            os.preadv(reader, [buffer], offset)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read_share, range(threads)))
    os.close(os.open(target, os.O_WRONLY | os.O_CREAT))


def sql(source: str, _target: str) -> None:
    """The source is a script, which names its own target."""
    import duckdb

    with open(source) as script:
        duckdb.execute(script.read())


def numpy_sort(data: Datasets) -> Datasets:
    order = data["keys"].argsort(kind="stable")
    return {name: column[order] for name, column in data.items()}


def scipy_solve(data: Datasets) -> Datasets:
    import scipy.linalg

    return {"x": scipy.linalg.solve(data["a"], data["b"], overwrite_a=True)}


SCRIPTS: dict[str, Callable[[Datasets], Datasets]] = {
    script.__name__: script for script in (numpy_sort, scipy_solve)
}


def through_h5py(script: Callable[[Datasets], Datasets], source: str, target: str) -> None:
    import h5py

    with h5py.File(source) as file:
        data = {name: item[()] for name, item in file.items() if isinstance(item, h5py.Dataset)}
    with h5py.File(target, "w") as file:
        file.update(script(data))


def main(name: str, source: str, target: str) -> None:
    on_files = {script.__name__: script for script in (copy, read, sql)}
    if name in on_files:
        on_files[name](source, target)
    else:
        through_h5py(SCRIPTS[name], source, target)
    os.fsync(os.open(target, os.O_RDONLY))


if __name__ == "__main__":
    main(*sys.argv[1:])
