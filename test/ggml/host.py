"""ggml's C API through ctypes, with the back end loaded. utils/check_ggml.py starts these tests."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import gguf
import numpy as np

ROOT = Path(os.environ["IRON_TEST_GGML"])
PLUGIN = Path(os.environ["GGML_BACKEND_PATH"])
Type = gguf.GGMLQuantizationType

os.environ["IRON_GGML_TRACE"] = "1"
_LIBRARY = ctypes.CDLL(str(next(ROOT.rglob("libggml.so.0"))), ctypes.RTLD_GLOBAL)
_RESULTS = {
    c_int: "backend_graph_compute backend_sched_graph_compute backend_sched_get_n_splits",
    c_bool: "backend_supports_op backend_sched_alloc_graph gallocr_alloc_graph",
    c_size_t: "nbytes",
}


class _Pointer(c_void_p):
    """ctypes would turn its base into an integer."""


class _Settings(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("memory", c_void_p), ("no_alloc", c_bool))


class _Api:
    """Each function without its `ggml_`."""

    def __getattr__(self, name):
        function = _LIBRARY[f"ggml_{name}"]
        kinds = [kind for kind, names in _RESULTS.items() if name in names.split()]
        function.restype = kinds[0] if kinds else _Pointer
        return lambda *arguments: function(*map(_as_c, arguments))


def _as_c(value):
    if isinstance(value, np.ndarray):
        return c_void_p(value.ctypes.data)
    if isinstance(value, float):
        return c_float(value)
    return c_int64(value) if isinstance(value, int) else value


ggml = _Api()
log = []
listen = ctypes.CFUNCTYPE(None, c_int, c_char_p, c_void_p)(lambda _, text, __: log.append(text))
ggml.log_set(listen, None)


def said():
    """All that ggml has logged since the last time."""
    text = b"".join(log).decode()
    log.clear()
    return text


def launches():
    return [line.split()[2] for line in said().splitlines() if line.startswith("ggml_iron: launch")]


def start(name):
    ggml.backend_load_all()
    backend = ggml.backend_init_by_name(name.encode(), None)
    assert backend, said()
    return backend


def read(tensor, dtype=np.uint8, offset=0, size=None):
    data = np.empty(ggml.nbytes(tensor) if size is None else size, np.uint8)
    ggml.backend_tensor_get(tensor, data, offset, data.size)
    return data.view(dtype)


def write(tensor, data, offset=0):
    ggml.backend_tensor_set(tensor, np.ascontiguousarray(data), offset, data.nbytes)


class Context:
    """Its attributes are ggml's functions that take a context first."""

    def __init__(self):
        self.handle = ggml.init(_Settings(1 << 22, None, True))
        self.values = []

    def __getattr__(self, name):
        return lambda *arguments: getattr(ggml, name)(self.handle, *arguments)

    def empty(self, kind, *shape):
        return self.new_tensor(kind, len(shape), np.array(shape[::-1], np.int64))

    def tensor(self, array, kind=Type.F32):
        """It gets its values from `allocate`."""
        is_float = array.dtype.kind == "f"
        data = gguf.quantize(np.float32(array), kind) if is_float else array
        self.values.append((self.empty(kind, *array.shape), data))
        return self.values[-1][0]

    def allocate(self, backend):
        self.buffer = self.backend_alloc_ctx_tensors(backend)
        for tensor, data in self.values:
            write(tensor, data)

    def graph(self, *results):
        graph = self.new_graph()
        for result in results:
            ggml.build_forward_expand(graph, result)
        return graph


class Scheduled:
    """A graph whose order and memory are planned, as llama.cpp has them planned."""

    def __init__(self, backend, cpu, graph):
        backends = np.array([*dict.fromkeys([backend.value, cpu.value])], np.uint64)
        self.handle = ggml.backend_sched_new(backends, None, backends.size, 2048, 0, 0)
        self.graph = graph
        assert ggml.backend_sched_alloc_graph(self.handle, graph)

    def run(self):
        assert ggml.backend_sched_graph_compute(self.handle, self.graph) == 0, said()
        assert ggml.backend_sched_get_n_splits(self.handle) == 1, said()
