"""Arrays on a GPU. Any library's come in by DLPack. CuPy and PyTorch also make the results."""

import ctypes
import sys
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ._errors import Error

_ON_CUDA = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged
_LEGACY_DEFAULT_STREAM = 1
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}


class _DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Library(Protocol):
    """An array library on one GPU."""

    def dense(self, array: Any, any_order: bool) -> Any: ...
    def make(self, shape: list[int], dtype: np.dtype[Any], zeroed: bool) -> tuple[Any, int]: ...
    def idle_bytes(self) -> int: ...


@dataclass(frozen=True)
class _Torch:
    gpu: int

    def dense(self, array: Any, any_order: bool) -> Any:
        if any_order and array.ndim == 2 and array.T.is_contiguous():
            return array
        return array.contiguous()

    def make(self, shape: list[int], dtype: np.dtype[Any], zeroed: bool) -> tuple[Any, int]:
        torch = sys.modules["torch"]
        array = torch.empty(shape, dtype=getattr(torch, dtype.name), device=f"cuda:{self.gpu}")
        if zeroed:
            array.view(-1).view(torch.uint8).zero_()
            torch.cuda.current_stream(self.gpu).synchronize()
        return array, array.data_ptr()

    def idle_bytes(self) -> int:
        stats = sys.modules["torch"].cuda.memory_stats_as_nested_dict(self.gpu)
        if not stats:
            return 0
        reserved, active, split = (
            stats[f"{name}_bytes"]["all"]["current"]
            for name in ("reserved", "active", "inactive_split")
        )
        return int(reserved - active - split)


@dataclass(frozen=True)
class _CuPy:
    gpu: int

    def dense(self, array: Any, any_order: bool) -> Any:
        if array.flags.c_contiguous or (any_order and array.ndim == 2 and array.flags.f_contiguous):
            return array
        with array.device:
            return array.copy(order="C")

    def make(self, shape: list[int], dtype: np.dtype[Any], zeroed: bool) -> tuple[Any, int]:
        cupy = sys.modules["cupy"]
        with cupy.cuda.Device(self.gpu):
            array = cupy.zeros(shape, dtype) if zeroed else cupy.empty(shape, dtype)
            # Its pool may be ordered by the stream, as is the zeroing.
            cupy.cuda.get_current_stream().synchronize()
        return array, array.data.ptr

    def idle_bytes(self) -> int:
        cupy = sys.modules["cupy"]
        with cupy.cuda.Device(self.gpu):
            return int(cupy.get_default_memory_pool().free_bytes())


def _is_instance(array: Any, module: str, name: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


def plain_tensor(array: Any) -> Any:
    """PyTorch's flags that DLPack cannot carry are resolved. Other arrays stay as they are."""
    if _is_instance(array, "torch", "Tensor"):
        return array.detach().resolve_conj().resolve_neg()
    return array


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _ON_CUDA


class GpuArray:
    """A dense array, which lives as long as this does. The default stream waits for its values."""

    def __init__(self, array: Any, any_order: bool) -> None:
        self.gpu = int(array.__dlpack_device__()[1])
        self.library: Library | None = None
        if _is_instance(array, "torch", "Tensor"):
            self.library = _Torch(self.gpu)
        elif _is_instance(array, "cupy", "ndarray"):
            self.library = _CuPy(self.gpu)
        if self.library:
            array = self.library.dense(array, any_order)
        self._capsule = array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
        tensor = _DLTensor.from_address(_open_capsule(self._capsule, b"dltensor"))
        if tensor.code not in _KINDS or tensor.lanes != 1 or tensor.bits % 8:
            raise Error(f"Ladle cannot read arrays of {array.dtype}. Convert them to float32.")
        self.dtype = np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}")
        self.shape = tuple(tensor.shape[: tensor.ndim])
        self.address = tensor.data + tensor.byte_offset
        given = tensor.strides[: tensor.ndim] if tensor.strides else None
        self.strides = self._dense_strides(given)

    def _dense_strides(self, given: list[int] | None) -> tuple[int, ...]:
        axes = range(len(self.shape))
        for order in (reversed(axes), axes):
            strides, step = [0] * len(axes), 1
            for axis in order:
                strides[axis], step = step, step * self.shape[axis]
            if (
                given is None
                or step == 0
                or all(given[i] == strides[i] or self.shape[i] == 1 for i in axes)
            ):
                return tuple(stride * self.dtype.itemsize for stride in strides)
        raise Error("an array on the GPU has gaps. Make a contiguous copy of it.")
