"""The sizes that a kernel usually gets, for which the cost model keeps variants."""

from collections.abc import Mapping

from .advice import suggestion
from .axes import MAX_INDEX
from .dtypes import DType
from .errors import CompileError, shown
from .signature import Signature

type Typical = Mapping[str, tuple[int, int]]


def checked_typical(given: object, signature: Signature) -> Typical:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise CompileError(f'typical is a dict such as {{"M": (1, 16)}}, not {shown(given)}')
    scalars = (
        name
        for name, kind in signature.parameters.items()
        if isinstance(kind, DType) and kind.kind != "float"
    )
    known = [*signature.dims, *scalars]
    for name, ends in given.items():
        if not isinstance(name, str) or name not in known:
            raise CompileError(
                f"typical names {shown(name)}, which is not the name of a dimension or an "
                "integer scalar of the kernel",
                *suggestion(str(name), known),
            )
        is_pair = isinstance(ends, tuple | list) and [*map(type, ends)] == [int, int]
        if not is_pair or not 0 <= ends[0] <= ends[1] <= MAX_INDEX:
            raise CompileError(
                f"typical gives {name} as {shown(ends)}, where it needs the least and the most, "
                f"from 0 to {MAX_INDEX}"
            )
    return {name: (least, most) for name, (least, most) in given.items()}
