"""NumPy views of DLPack producers. `numpy.from_dlpack` would refuse bf16."""

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import bf16
from .._core.errors import ArgumentError

_HOST_DEVICES = (1, 3, 11)  # The CPU, and host memory that CUDA or ROCm has pinned.
_NUMPY_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_BFLOAT = 4
_READ_ONLY, _IS_COPY = 1, 2


class _Tensor(ctypes.Structure):
    _fields_ = (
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
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_is_capsule_named = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Memory:
    """The base of a view. Its capsule is never marked as used, and so frees the tensor itself."""

    def __init__(self, capsule: object, tensor: _Tensor, read_only: bool) -> None:
        item = tensor.bits // 8
        self._capsule = capsule
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.data + tensor.byte_offset, read_only),
            "typestr": f"|V{item}",
            "shape": tuple(tensor.shape[: tensor.ndim]),
            "strides": tuple(item * stride for stride in tensor.strides[: tensor.ndim])
            if tensor.strides
            else None,
        }


def view_of(producer: Any, name: str) -> NDArray[Any]:
    """Shares the producer's memory, and is writable only where writes would reach it."""
    try:
        return _view_of(producer)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ArgumentError(f"{name} cannot be read as an array in host memory: {error}") from None


def note_write(producer: object) -> None:
    """Makes PyTorch refuse a backward pass that needs the values which a kernel overwrites."""
    torch = sys.modules.get("torch")
    if torch and isinstance(producer, torch.Tensor) and not producer.is_inference():
        torch.autograd.graph.increment_version(producer)


def _view_of(producer: Any) -> NDArray[Any]:
    # PyTorch exports no tensor that autograd tracks, and DLPack cannot carry its lazy negation.
    if getattr(producer, "requires_grad", False):
        producer = producer.detach()
    is_copy = hasattr(producer, "is_neg") and producer.is_neg()
    if is_copy:
        producer = producer.resolve_neg()
    try:
        capsule = producer.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = producer.__dlpack__()

    tensor, flags = _open(capsule)
    if tensor.device_type not in _HOST_DEVICES:
        raise BufferError("it is on another device; copy it to the CPU first")
    dtype = _dtype_of(tensor)
    if 0 in (shape := tensor.shape[: tensor.ndim]):
        return np.empty(shape, dtype)  # It may have no address.
    read_only = is_copy or bool(flags & (_READ_ONLY | _IS_COPY))
    return np.asarray(_Memory(capsule, tensor, read_only)).view(dtype)


def _open(capsule: object) -> tuple[_Tensor, int]:
    if _is_capsule_named(capsule, b"dltensor"):
        return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), 0
    if not _is_capsule_named(capsule, b"dltensor_versioned"):
        raise BufferError("its __dlpack__ gave no DLPack capsule")
    versioned = _VersionedTensor.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))
    if versioned.major != 1:
        raise BufferError(f"it is in version {versioned.major} of DLPack, not 1")
    return versioned.tensor, versioned.flags


def _dtype_of(tensor: _Tensor) -> np.dtype[Any]:
    if (tensor.code, tensor.bits, tensor.lanes) == (_BFLOAT, 16, 1):
        return bf16.numpy
    if tensor.code not in _NUMPY_KINDS or tensor.bits % 8 or tensor.lanes != 1:
        raise BufferError(f"Iron has no dtype for its {tensor.bits}-bit DLPack type {tensor.code}")
    return np.dtype(f"{_NUMPY_KINDS[tensor.code]}{tensor.bits // 8}")
