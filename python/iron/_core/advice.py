"""What to write in Iron for a name from NumPy, PyTorch or Triton."""

import difflib
from collections.abc import Iterable

_IN_IRON = {
    **{f"float{bits}": f"write iron.f{bits}" for bits in (16, 32)},
    **{f"int{bits}": f"write iron.i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"write iron.u{bits}" for bits in (8, 16, 32, 64)},
    "bfloat16": "write iron.bf16",
    "int1": "write iron.bool",
    **dict.fromkeys(("f64", "float64"), "the widest float is iron.f32"),
    "jit": "write @iron.kernel for a kernel, and @iron.func for a helper",
    "constexpr": "list the values: iron.Const[1, 2] for the caller to pick, or iron.Tune[64, 32]",
    "autotune": "list a parameter's candidates in its annotation: iron.Tune[128, 64]",
    "language": "the whole language is in iron itself, as in iron.load",
    "Tensor": "write iron.In[iron.f32, M, N], or Out or InOut",
    "num_programs": "the kernel sets its own grid, so use the extent that it gave iron.grid",
    "range": "write Python's range",
    "static_range": "a loop over a tuple is unrolled, as in for i in tuple(range(4))",
    "static_assert": "write Python's assert",
    "device_print": "IRON_INTERPRET=1 runs a kernel on NumPy, where print works",
    "make_block_ptr": "there are no pointers: write iron.load(tensor, offsets, shape)",
    "umulhi": "write iron.mul_hi",
    "argsort": "write iron.sort(x, axis)[1]",
    "trans": "write tile.T",
    "cast": "write tile.astype(dtype)",
    "matmul": "write iron.dot(a, b) or a @ b",
    "ones": "write iron.full(shape, 1.0)",
    "empty": "write iron.zeros(shape, dtype)",
    "zeros_like": "write iron.zeros(tile.shape, tile.dtype)",
    "array": "iron.constant([...]) makes a table of constants",
    "clip": "write iron.minimum(iron.maximum(x, low), high)",
    "mean": "divide iron.sum(x, axis) by the count",
    "stack": "write iron.concatenate((a[None], b[None]))",
    "broadcast_to": "operands broadcast by themselves, so write x + iron.zeros(shape, x.dtype)",
    "expand_dims": "add an axis by indexing with None, as in tile[:, None]",
    **{f"a{name}": f"write iron.arc{name}" for name in ("sin", "cos", "tan")},
    **{f"a{name}": f"write iron.arc{name}" for name in ("sinh", "cosh", "tanh")},
    "arctan2": "write iron.atan2",
    "newaxis": "write None",
    **{name: f"write math.{name}" for name in ("inf", "nan", "pi")},
    **dict.fromkeys(("syncthreads", "debug_barrier"), "write iron.barrier()"),
}

_ON_TILES = {
    **dict.fromkeys(("to", "type", "float", "half", "int"), "convert it with .astype(dtype)"),
    **dict.fromkeys(("item", "numpy", "tolist"), "its values exist only when the kernel runs"),
    "unsqueeze": "add an axis by indexing with None, as in tile[:, None]",
    "permute": "write .transpose",
    "mean": "divide .sum(axis) by the count",
    "copy": "a tile never changes, so it needs no copy",
    "dot": "write iron.dot(a, b) or a @ b",
}

_KEYWORDS = {
    "mask": "no mask is needed: outside a tensor, loads give pad and stores are dropped",
    "boundary_check": "every access is checked already",
    "other": "write pad=",
    "dim": "write axis=",
    "keepdim": "write keepdims=",
    "keep_dims": "write keepdims=",
    "out": "a tile never changes; assign the result to a variable",
    "out_dtype": "convert the result with .astype",
}


def suggestion(name: str, known: Iterable[str]) -> list[str]:
    """A note that offers the closest of the known names, if one is close."""
    public = [other for other in known if not other.startswith("_")]
    return [f"did you mean {close}?" for close in difflib.get_close_matches(name, public, 1, 0.7)]


def for_function(name: str) -> list[str]:
    return [_IN_IRON[name]] if name in _IN_IRON else []


def for_method(name: str) -> list[str]:
    return [_ON_TILES[name]] if name in _ON_TILES else []


def for_keywords(names: Iterable[str]) -> list[str]:
    return [_KEYWORDS[name] for name in names if name in _KEYWORDS]
