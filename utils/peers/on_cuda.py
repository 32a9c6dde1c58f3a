"""A row through PyTorch on CUDA."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from iron._runtime.array import HostArray

from .problem import EPSILON, PEER_TOLERANCE, Problem
from .rows import Row
from .timing import launch_count, median_seconds


@functools.cache
def cuda_torch() -> Any:
    """PyTorch, with a context open, or None if it has no CUDA device."""
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        return None
    if not torch.cuda.is_available():
        return None
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    torch.backends.cudnn.benchmark = True
    torch.zeros(1, device="cuda")
    return torch


def can_run(row: Row) -> bool:
    """PyTorch has no GGUF formats, SwiGLU would be two kernels, and causal means no cache."""
    has_cache = row.causal and row.sizes[0] != row.sizes[1]
    return not row.is_quantised and row.kind != "swiglu" and not has_cache


def _function(row: Row) -> Callable[..., Any]:
    torch = cuda_torch()
    functional = torch.nn.functional
    functions: dict[str, Callable[..., Any]] = {
        "gemm": functional.linear,
        "gemv": functional.linear,
        "rms_norm": lambda x: functional.rms_norm(x, x.shape[-1:], eps=EPSILON),
        "layer_norm": lambda x: functional.layer_norm(x, x.shape[-1:], eps=EPSILON),
        "cumsum": lambda x: torch.cumsum(x, -1),
        "softmax": lambda x: torch.softmax(x, -1),
        "add": torch.add,
        "attention": functools.partial(
            functional.scaled_dot_product_attention, is_causal=row.causal, enable_gqa=True
        ),
        "conv2d": functools.partial(functional.conv2d, **row.convolution_keywords),
    }
    return functions[row.kind]


def _upload(host: HostArray) -> Any:
    """As bytes, since PyTorch does not know NumPy's bf16."""
    torch = cuda_torch()
    return torch.from_numpy(host.view(np.uint8)).cuda().view(getattr(torch, host.dtype.name))


def time_row(problem: Problem, warm_up: float) -> float:
    """Seconds a launch, between CUDA events."""
    torch, function = cuda_torch(), _function(problem.row)
    inputs = [_upload(host) for host in problem.inputs]
    turns = [inputs, *([inputs[0], inputs[1].clone()] for _ in range(1, problem.copies))]
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    result = function(*inputs)

    def submit(count: int) -> float:
        nonlocal result
        start.record()
        for index in range(count):
            result = function(*turns[index % len(turns)])
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / count

    count = launch_count(submit(4), problem.copies)
    seconds = median_seconds(lambda: submit(count), warm_up)
    data = result.contiguous().view(torch.uint8).cpu().numpy()
    problem.check(data.view(problem.dtype.numpy), PEER_TOLERANCE)
    return seconds
