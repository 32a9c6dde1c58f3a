"""A row through ggml's Vulkan back end. It reads its settings once, so each path is a process."""

import contextlib
import ctypes
import multiprocessing
import os
import re
import signal
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import numpy as np

import iron
from iron._runtime.array import HostArray

from .blocks import FORMATS
from .ggml import F32_SUMS, TYPES, Ggml, InitParams, LogCallback, python_for
from .problem import EPSILON, PEER_TOLERANCE, Problem, causal_mask
from .rows import Row
from .timing import launch_count, median_seconds

PATH_SETTINGS = {
    "best": (),
    "KHR": ("GGML_VK_DISABLE_COOPMAT2",),
    "none": ("GGML_VK_DISABLE_COOPMAT2", "GGML_VK_DISABLE_COOPMAT"),
}
_CONTEXT_BYTES = 16 << 20
_GRAPH_NODES = 2048
_NAN_BYTE = 0xFF
MOST_SECONDS = 60
"""For one request. A driver that takes longer over a row should not hold up the others."""


class GgmlProcess:
    """One of ggml's paths. If it crashes or hangs, that row fails and a new process starts."""

    def __init__(self, folder: Path, path: str, device: str) -> None:
        self._settings = folder, path, device
        self._scratch = tempfile.TemporaryDirectory()
        self._python = python_for(folder, Path(self._scratch.name))
        self._start()

    def _start(self) -> None:
        multiprocessing.set_executable(self._python)
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._ending = "crashed"
        self._pid = self._pool.submit(os.getpid)
        self._opened = self._pool.submit(_open, *self._settings)

    def build(self) -> dict[str, str]:
        """What ggml says of its version, its matrix units and its use of bf16."""
        return self._result(self._opened)

    def start_preparing(self, row: Row, rotated_bytes: float) -> None:
        self._prepared = self._pool.submit(_prepare, row, rotated_bytes)

    def wait(self) -> None:
        """Until it has prepared, or failed to. `time` says which."""
        self._stop_if_late(self._prepared)

    def time(self, warm_up: float) -> float:
        """Wall-clock seconds a launch, for the row that was prepared."""
        self._result(self._prepared)
        return self._result(self._pool.submit(_time, warm_up))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._scratch.cleanup()

    def _stop_if_late(self, future: Future[Any]) -> None:
        if wait([future], MOST_SECONDS).not_done:
            self._ending = f"took over {MOST_SECONDS} s"
            os.kill(self._pid.result(), signal.SIGKILL)
            wait([future])

    def _result[R](self, future: Future[R]) -> R:
        self._stop_if_late(future)
        try:
            return future.result()
        except BrokenProcessPool:
            error = iron.Error(f"ggml {self._ending}")
            self._start()
            raise error from None


class _Backend:
    def __init__(self, folder: Path, device: str) -> None:
        self.api = api = Ggml(folder)
        self.log: list[bytes] = []
        self._callback = LogCallback(lambda level, text, data: self.log.append(text))
        api.log_set(self._callback, None)
        names = []
        for index in range(api.backend_vk_get_device_count()):
            name = ctypes.create_string_buffer(256)
            api.backend_vk_get_device_description(index, name, len(name))
            names.append(name.value.decode(errors="replace"))
        if device not in names:
            raise iron.Error(
                f"ggml does not list {device}, only {names}; see its GGML_VK_VISIBLE_DEVICES"
            )
        self.handle = api.backend_vk_init(names.index(device))


class _Run:
    """Graphs of launches that share one output, so that they cannot overlap."""

    def __init__(self, backend: _Backend, problem: Problem) -> None:
        self._api, self._backend, self._problem = backend.api, backend.handle, problem
        with contextlib.ExitStack() as self._cleanup:
            self._context = self._api.init(InitParams(_CONTEXT_BYTES, None, True))
            self._cleanup.callback(self._api.free, self._context)
            self._turns = self._upload()
            node = self._node(self._turns[0])
            if not self._api.backend_supports_op(self._backend, node):
                raise iron.Error("ggml does not support this row on this device")
            size = self._api.nbytes(node)
            self._output = self._kept(self._api.backend_alloc_buffer(self._backend, size))
            self._submitter(problem.copies)()  # The driver compiles now.
            self._cleanup = self._cleanup.pop_all()

    def time(self, warm_up: float) -> float:
        with self._cleanup:
            count = launch_count(self._submitter(4)(), self._problem.copies)
            self._api.backend_buffer_clear(self._output, _NAN_BYTE)
            seconds = median_seconds(self._submitter(count), warm_up)
            result = np.empty(self._problem.shape, np.float32)
            self._api.backend_tensor_get(self._last, result.ctypes.data, 0, result.nbytes)
        if self._problem.row.kind == "attention":  # Its heads come inside its queries.
            result = result.reshape(1, -1, result.shape[1], result.shape[3]).swapaxes(1, 2)
        self._problem.check(result, PEER_TOLERANCE)
        return seconds

    def _kept(self, buffer: int | None) -> int:
        if buffer is None:
            raise iron.Error("ggml is out of device memory")
        self._cleanup.callback(self._api.backend_buffer_free, buffer)
        return buffer

    def _upload(self) -> list[list[int]]:
        """The inputs of each turn."""
        row, hosts = self._problem.row, list(self._problem.inputs)
        if row.kind != "gemm" or row.is_quantised:
            hosts[0] = hosts[0].astype(np.float32, copy=False)
        if row.causal:
            hosts.append(causal_mask(row, np.arange(row.sizes[0])))
        count = len(hosts)
        hosts += hosts[1:2] * (self._problem.copies - 1)
        tensors = [self._tensor(host) for host in hosts]
        self._kept(self._api.backend_alloc_ctx_tensors(self._context, self._backend))
        for tensor, host in zip(tensors, hosts, strict=True):
            self._api.backend_tensor_set(tensor, host.ctypes.data, 0, host.nbytes)
        return [
            tensors[:count],
            *([tensors[0], weights, *tensors[2:count]] for weights in tensors[count:]),
        ]

    def _tensor(self, host: HostArray) -> int:
        row = self._problem.row
        if host.dtype == np.uint8:
            kind, shape = FORMATS[row.dtype].ggml_type, self._problem.weight_shape
        else:
            kind, shape = TYPES[host.dtype.name], host.shape
        extents = (ctypes.c_int64 * len(shape))(*reversed(shape))
        return int(self._api.new_tensor(self._context, kind, len(shape), extents))

    def _node(self, inputs: list[int]) -> Any:
        api, context, row = self._api, self._context, self._problem.row
        match row.kind:
            case "gemm" | "gemv":
                return self._with_f32_sums(api.mul_mat(context, *reversed(inputs)))
            case "experts":
                x, w, chosen = inputs
                return self._with_f32_sums(api.mul_mat_id(context, w, x, chosen))
            case "attention":
                tensors, scale = inputs if row.causal else [*inputs, None], row.heads.size**-0.5
                return self._with_f32_sums(api.flash_attn_ext(context, *tensors, scale, 0, 0))
            case "conv2d":
                filter = row.filter
                convolve = api.conv_2d_dw_direct if filter.is_depthwise else api.conv_2d_direct
                geometry = filter.stride, filter.stride, filter.padding, filter.padding, 1, 1
                return convolve(context, *reversed(inputs), *geometry)
            case "rms_norm":
                return api.rms_norm(context, *inputs, EPSILON)
            case "layer_norm":
                return api.norm(context, *inputs, EPSILON)
        plain = {
            "softmax": api.soft_max,
            "swiglu": api.swiglu_split,
            "add": api.add,
            "cumsum": api.cumsum,
        }
        return plain[row.kind](context, *inputs)

    def _with_f32_sums(self, node: int) -> int:
        if not self._api.prec_set_acc(node, F32_SUMS):
            raise iron.Error("ggml cannot be held to f32 sums for this row")
        return node

    def _submitter(self, count: int) -> Callable[[], float]:
        api = self._api
        graph = api.new_graph_custom(self._context, _GRAPH_NODES, False)
        for index in range(count):
            self._last = self._node(self._turns[index % len(self._turns)])
            base = api.backend_buffer_get_base(self._output)
            api.backend_tensor_alloc(self._output, self._last, base)
            api.build_forward_expand(graph, self._last)

        def submit() -> float:
            start = time.perf_counter()
            if status := api.backend_graph_compute(self._backend, graph):
                raise iron.Error(f"ggml failed with status {status}")
            return (time.perf_counter() - start) / count

        return submit


# The rest runs in the process of one path.
_backend: _Backend
_run: _Run


def _open(folder: Path, path: str, device: str) -> dict[str, str]:
    global _backend
    for name in PATH_SETTINGS["none"]:
        os.environ.pop(name, None)
    os.environ.update(dict.fromkeys(PATH_SETTINGS[path], "1"))
    _backend = _Backend(folder, device)
    log = b"".join(_backend.log).decode(errors="replace")
    build = {"version": _backend.api.version().decode()}
    for name in ("matrix cores", "bf16"):
        found = re.search(rf"{re.escape(device)}.* {name}: (\S+)", log)
        build[name] = found[1] if found else "unknown"
    return build


def _prepare(row: Row, rotated_bytes: float) -> None:
    global _run
    _run = _Run(_backend, Problem(row, rotated_bytes))


def _time(warm_up: float) -> float:
    return _run.time(warm_up)
