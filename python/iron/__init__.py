"""Iron compiles a GPU kernel, written once in Python, for every Vulkan device."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._core import advice as _advice
from ._core.annotations import Const, In, InOut, Out, Tune, dtype_var
from ._core.axes import batch, dim, dims
from ._core.dtypes import DType, bf16, bool, f16, f32, i8, i16, i32, i64, u8, u16, u32, u64
from ._core.errors import ArgumentError, BundleError, CompileError, DeviceError, Error
from ._core.function import func
from ._jit.cases import cases
from ._jit.export import export
from ._jit.kernel import kernel
from ._language.arrays import private_alloc, threadgroup_alloc
from ._language.atomics import (
    atomic_add,
    atomic_and,
    atomic_compare_exchange,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_xor,
)
from ._language.dot import dot
from ._language.grid import grid, program_id
from ._language.launch import cost, may_alias, require
from ._language.maths import (
    abs,
    arccos,
    arccosh,
    arcsin,
    arcsinh,
    arctan,
    arctanh,
    atan2,
    cdiv,
    ceil,
    cos,
    cosh,
    erf,
    erfinv,
    exp,
    exp2,
    expm1,
    floor,
    fma,
    fmax,
    isinf,
    isnan,
    log,
    log1p,
    log2,
    log10,
    maximum,
    minimum,
    pow,
    round,
    rsqrt,
    sigmoid,
    sign,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
    trunc,
    where,
)
from ._language.memory import gather, load, scatter, store
from ._language.rearrange import concatenate, reshape, transpose
from ._language.reductions import all, any, argmax, argmin, cumsum, max, min, nanmax, prod, sum
from ._language.shapes import arange, full, zeros
from ._language.tables import constant
from ._language.threads import (
    barrier,
    lsize,
    packed_dot,
    reduce_max,
    reduce_min,
    reduce_prod,
    reduce_sum,
    simd_broadcast,
    simd_id,
    simd_lane,
    simd_max,
    simd_min,
    simd_scan,
    simd_shuffle_xor,
    simd_size,
    simd_sum,
    thread_grid,
    tid,
)
from ._op.op import op
from ._op.scratch import scratch
from ._runtime.array import Array, asarray

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "Array",
    "BundleError",
    "CompileError",
    "Const",
    "DType",
    "DeviceError",
    "Error",
    "In",
    "InOut",
    "Out",
    "Tune",
    "abs",
    "all",
    "any",
    "arange",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctanh",
    "argmax",
    "argmin",
    "asarray",
    "atan2",
    "atomic_add",
    "atomic_and",
    "atomic_compare_exchange",
    "atomic_exchange",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_xor",
    "barrier",
    "batch",
    "bf16",
    "bool",
    "cases",
    "cdiv",
    "ceil",
    "concatenate",
    "constant",
    "cos",
    "cosh",
    "cost",
    "cumsum",
    "dim",
    "dims",
    "dot",
    "dtype_var",
    "erf",
    "erfinv",
    "exp",
    "exp2",
    "expm1",
    "export",
    "f16",
    "f32",
    "floor",
    "fma",
    "fmax",
    "full",
    "func",
    "gather",
    "grid",
    "i8",
    "i16",
    "i32",
    "i64",
    "isinf",
    "isnan",
    "kernel",
    "load",
    "log",
    "log1p",
    "log2",
    "log10",
    "lsize",
    "max",
    "maximum",
    "may_alias",
    "min",
    "minimum",
    "nanmax",
    "op",
    "packed_dot",
    "pow",
    "private_alloc",
    "prod",
    "program_id",
    "reduce_max",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "require",
    "reshape",
    "round",
    "rsqrt",
    "scatter",
    "scratch",
    "sigmoid",
    "sign",
    "simd_broadcast",
    "simd_id",
    "simd_lane",
    "simd_max",
    "simd_min",
    "simd_scan",
    "simd_shuffle_xor",
    "simd_size",
    "simd_sum",
    "sin",
    "sinh",
    "sqrt",
    "store",
    "sum",
    "tan",
    "tanh",
    "thread_grid",
    "threadgroup_alloc",
    "tid",
    "transpose",
    "trunc",
    "u8",
    "u16",
    "u32",
    "u64",
    "where",
    "zeros",
]

if _TYPE_CHECKING:  # A type checker would take any name to exist.
    from . import ops as ops
    from . import quant as quant
else:

    def __getattr__(name: str) -> object:
        if name in ("ops", "quant"):  # Reading the library's signatures would slow every import.
            return _import_module(f"iron.{name}")
        advice = "".join(f"; {note}" for note in _advice.for_function(name))
        raise AttributeError(f"module 'iron' has no attribute {name!r}{advice}")
