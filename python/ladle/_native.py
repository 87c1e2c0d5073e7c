"""The one function of binding.cpp, and the sessions that it keeps. ctypes releases the GIL."""

import ctypes
import functools
import json
import os
import signal
import threading
from typing import Any

from ._errors import Error
from ._memory import Memory
from ._progress import Listener

_ADDRESS = ctypes.POINTER(ctypes.c_void_p)
_ALLOCATE_RESULT = ctypes.CFUNCTYPE(None, ctypes.c_char_p, _ADDRESS)
_ALLOCATE_WORKSPACE = ctypes.CFUNCTYPE(None, ctypes.c_int64, _ADDRESS)
_FREE_WORKSPACE = ctypes.CFUNCTYPE(None)
_LISTEN = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p)


class _Callbacks(ctypes.Structure):
    _fields_ = [
        ("allocate_result", _ALLOCATE_RESULT),
        ("allocate_workspace", _ALLOCATE_WORKSPACE),
        ("free_workspace", _FREE_WORKSPACE),
        ("listen", _LISTEN),
    ]


class _Process:
    """What calls share. They take turns, since each may use all of the machine."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.alone = ctypes.c_void_p()
        self.memory = Memory()
        self.listener = Listener()


_process = _Process()
os.register_at_fork(after_in_child=_process.__init__)  # type: ignore[misc]


def _allocate_result(request: bytes, address: Any) -> None:
    address[0] = _process.memory.allocate_result(json.loads(request))


def _allocate_workspace(size: int, address: Any) -> None:
    address[0] = _process.memory.allocate_workspace(size)


_callbacks = _Callbacks(
    _ALLOCATE_RESULT(_allocate_result),
    _ALLOCATE_WORKSPACE(_allocate_workspace),
    _FREE_WORKSPACE(lambda: _process.memory.free_workspace()),
    _LISTEN(lambda level, text: _process.listener.hear(level, text.decode(errors="replace"))),
)


def _load() -> Any:
    try:
        library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libladle_python.so"))
    except OSError as error:
        raise ImportError(f"Ladle cannot start: {error}.{_advice(str(error))}") from None
    library.ladle_call.restype = ctypes.c_char_p
    library.ladle_call.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p]
    return library.ladle_call


def _advice(error: str) -> str:
    packages = {
        "libmpich": "mpich",
        "libmpi": "openmpi-bin",
        "libhdf5": "libhdf5-dev",
        "libopenblas": "libopenblas-openmp-dev",
        "liblapacke": "liblapacke-dev",
        "libhwy": "libhwy-dev",
        "libyaml-cpp": "libyaml-cpp-dev",
        "libfmt": "libfmt-dev",
        "libdeflate": "libdeflate-dev",
        "libxxhash": "libxxhash-dev",
        "libgomp": "libgomp1",
    }
    for library, package in packages.items():
        if error.startswith(library):
            return f" On Debian and Ubuntu, the package {package} has it."
    return " Build it on this system, with `pip install` in Ladle's top folder."


_ladle_call = _load()


@functools.cache
def _session_key() -> int:
    """MPI keeps a communicator's session under this key, and closes it with the communicator."""
    from mpi4py import MPI

    def close(comm: Any, key: int, session: ctypes.c_void_p) -> None:
        if not MPI.Is_finalized():
            _ladle_call(ctypes.byref(session), b'{"command": "close"}', ctypes.byref(_callbacks))

    return int(MPI.Comm.Create_keyval(delete_fn=close))


def _session_of(comm: Any) -> ctypes.c_void_p:
    if comm is None:
        return _process.alone
    session = comm.Get_attr(_session_key())
    if session is None:
        session = ctypes.c_void_p()
        comm.Set_attr(_session_key(), session)
    return session


def _handle_of(comm: Any) -> tuple[int, str] | None:
    if comm is None:
        return None
    from mpi4py import MPI

    return comm.py2f(), MPI.Get_library_version()


def call(
    request: dict[str, Any],
    memory: Memory | None = None,
    listener: Listener | None = None,
    comm: Any = None,
) -> dict[str, Any]:
    request["comm"] = _handle_of(comm)
    request["catches_interrupt"] = threading.current_thread() is threading.main_thread() and (
        callable(signal.getsignal(signal.SIGINT))
    )
    text = json.dumps(request).encode()
    with _process.lock:
        idle = _process.memory, _process.listener
        _process.memory, _process.listener = memory or idle[0], listener or idle[1]
        try:
            answer = _ladle_call(ctypes.byref(_session_of(comm)), text, ctypes.byref(_callbacks))
        finally:
            _process.memory, _process.listener = idle
    reply: dict[str, Any] = json.loads(answer)
    if reply.get("interrupted"):
        raise KeyboardInterrupt
    if "error" in reply:
        raise Error(reply["error"])
    return reply
