"""The few functions of ggml's C API that the table needs, through ctypes."""

import ctypes
import os
import shlex
import sys
from ctypes import c_bool, c_char_p, c_float, c_int, c_int64, c_size_t, c_uint8, c_void_p
from pathlib import Path
from typing import Any

import iron

TYPES = {"float32": 0, "float16": 1, "int32": 26, "bfloat16": 30}
F32_SUMS = 10

_LIBRARIES = ("ggml-base", "ggml-vulkan")


class InitParams(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


LogCallback = ctypes.CFUNCTYPE(None, c_int, c_char_p, c_void_p)

_P = c_void_p
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "init": (_P, InitParams),
    "free": (None, _P),
    "log_set": (None, LogCallback, _P),
    "new_tensor": (_P, _P, c_int, c_int, ctypes.POINTER(c_int64)),
    "nbytes": (c_size_t, _P),
    "mul_mat": (_P, _P, _P, _P),
    "mul_mat_id": (_P, _P, _P, _P, _P),
    "prec_set_acc": (c_bool, _P, c_int),
    "norm": (_P, _P, _P, c_float),
    "cumsum": (_P, _P, _P),
    "rms_norm": (_P, _P, _P, c_float),
    "soft_max": (_P, _P, _P),
    "swiglu_split": (_P, _P, _P, _P),
    "add": (_P, _P, _P, _P),
    "flash_attn_ext": (_P, *[_P] * 5, *[c_float] * 3),
    "conv_2d_direct": (_P, _P, _P, _P, *[c_int] * 6),
    "conv_2d_dw_direct": (_P, _P, _P, _P, *[c_int] * 6),
    "new_graph_custom": (_P, _P, c_size_t, c_bool),
    "build_forward_expand": (None, _P, _P),
    "backend_vk_get_device_count": (c_int,),
    "backend_vk_get_device_description": (None, c_int, c_char_p, c_size_t),
    "backend_vk_init": (_P, c_size_t),
    "backend_supports_op": (c_bool, _P, _P),
    "backend_alloc_ctx_tensors": (_P, _P, _P),
    "backend_alloc_buffer": (_P, _P, c_size_t),
    "backend_buffer_get_base": (_P, _P),
    "backend_buffer_clear": (None, _P, c_uint8),
    "backend_buffer_free": (None, _P),
    "backend_tensor_alloc": (c_int, _P, _P, _P),
    "backend_tensor_set": (None, _P, _P, c_size_t, c_size_t),
    "backend_tensor_get": (None, _P, _P, c_size_t, c_size_t),
    "backend_graph_compute": (c_int, _P, _P),
}


def find_libraries(folder: Path) -> list[Path]:
    found = []
    for name in _LIBRARIES:
        if not (paths := sorted(folder.rglob(f"lib{name}.so*"))):
            raise iron.ArgumentError(f"there is no lib{name}.so under {folder}")
        found.append(paths[0].resolve())
    return found


def launcher_for(folder: Path, *more: Path) -> list[str]:
    """What starts a program on the folder's own C library. It is empty if that has none."""
    if not (loaders := sorted(folder.rglob("x86_64-linux-gnu/ld-linux-x86-64.so.2"))):
        return []
    loader = loaders[0].resolve()
    search = [loader.parent, *more, os.environ.get("LD_LIBRARY_PATH")]
    return [str(loader), "--library-path", os.pathsep.join(map(str, filter(None, search)))]


def python_for(folder: Path, scratch: Path) -> str:
    """A Python that can load this ggml."""
    if not (launcher := launcher_for(folder)):
        return sys.executable
    script = scratch / "python"
    script.write_text(f'#!/bin/sh\nexec {shlex.join([*launcher, sys.executable])} "$@"\n')
    script.chmod(0o700)
    return str(script)


class Ggml:
    """Each function is an attribute, without its `ggml_`."""

    def __init__(self, folder: Path) -> None:
        try:
            ctypes.CDLL("libvulkan.so.1")  # Python finds its environment's, which ggml may not.
            *_, library = (ctypes.CDLL(str(path)) for path in find_libraries(folder))
            self._functions = {name: library[f"ggml_{name}"] for name in _SIGNATURES}
        except (OSError, AttributeError) as error:
            raise iron.Error(f"cannot load ggml: {error}") from None
        for name, (result, *arguments) in _SIGNATURES.items():
            self._functions[name].restype, self._functions[name].argtypes = result, arguments

    def __getattr__(self, name: str) -> Any:
        return self._functions[name]
