"""The dimensions along which the runtime may cut a kernel's call in pieces."""

from collections.abc import Mapping

from .advice import suggestion
from .annotations import In, TensorAnnotation, may_be_quantised
from .axes import Axis, Batch, Dim
from .dtypes import i32
from .errors import CompileError, shown
from .signature import Signature

type Divisible = Mapping[str, str | None]
"""For each, the scalar to which a piece's start is added, if the kernel needs to know that."""


def checked_divisible(given: object, signature: Signature) -> Divisible:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise CompileError(
            f'divisible is a dict such as {{"N": None, "E": "first"}}, not {shown(given)}'
        )
    for name, origin in given.items():
        if not isinstance(name, str) or name not in signature.dims:
            raise CompileError(
                f"divisible names {shown(name)}, which is not a dimension of the kernel",
                *suggestion(str(name), signature.dims),
            )
        if origin is not None and (
            not isinstance(origin, str) or signature.parameters.get(origin) is not i32
        ):
            raise CompileError(
                f"divisible gives {name} {shown(origin)}, where it needs None or the name of an "
                "i32 parameter"
            )
        if origin is not None and [*given.values()].count(origin) > 1:
            raise CompileError(f"divisible gives {origin} the start of more than one dimension")
        for holder, tensor in signature.tensors.items():
            if obstacle := _obstacle(signature.dims[name], tensor, origin):
                raise CompileError(f"{name} cannot be divisible, since {holder} {obstacle}")
    return dict(given)


def _obstacle(dim: Dim, tensor: TensorAnnotation, origin: str | None) -> str | None:
    count = sum(axis == dim for axis in tensor.shape)
    mentions = sum(
        axis._dim == dim if isinstance(axis, Batch) else dim in axis._dims()
        for axis in tensor.shape
        if isinstance(axis, Axis | Batch)
    )
    if mentions > min(count, 1):
        return "has it twice, in a formula, or as iron.batch"
    if count and dim.values:
        return "may have only its listed sizes"
    if may_be_quantised(tensor.dtype) and tensor.shape[-1] == dim:
        return "may be quantised along it"
    if not count and not isinstance(tensor, In) and origin is None:
        return "is written and lacks it, and no scalar tells the pieces apart"
    return None
