"""Which settings a kernel leaves to specialisation constants.

The passes plan a kernel once, for all values. So a setting stays one only if that plan is as good
as each value's own: its branches need no shared memory, loop or feature, and no dot follows them.
"""

from collections.abc import Iterable, Iterator, Mapping

from .._core.annotations import TensorAnnotation
from .._core.axes import Axis, may_divide_by_zero
from .._language.symbolic import Settles
from .operations import Block, Operation

_FLOOR_BINDINGS = 8
"""An absent tensor still takes one, and so may a table."""
_ELEMENTWISE = (
    "arith.",
    "math.",
    "iron.erfinv",
    "iron.exact",
    "iron.mod",
    "iron.mul_high",
    "iron.packed_dot",
    "iron.sigmoid",
)
_IN_REGISTERS = (
    *("iron.broadcast", "iron.expand_dims", "iron.iota", "iron.splat", "iron.thread_id"),
    *("iron.dim", "iron.gather", "iron.load", "iron.scatter", "iron.store", "iron.stride"),
    *("iron.present", "iron.setting_in", "iron.subview", "scf.if", "scf.yield"),
)


def check_tensors(tensors: Mapping[str, TensorAnnotation], deferred: Iterable[str]) -> None:
    axes = (axis for tensor in tensors.values() for axis in tensor.shape if isinstance(axis, Axis))
    in_axes = {dim.name for axis in axes for dim in axis._dims()}
    for name in deferred:
        if name in in_axes or (name in tensors and len(tensors) >= _FLOOR_BINDINGS):
            raise Settles(name)
        # The host works out an absent tensor's axes too.
        if name in tensors and any(map(may_divide_by_zero, tensors[name].shape)):
            raise Settles(name)


def suits_a_branch(op: Operation) -> bool:
    return (op.name in _IN_REGISTERS or op.name.startswith(_ELEMENTWISE)) and op.element != "i64"


def writes(arm: Block) -> bool:
    return any(op.name in ("iron.scatter", "iron.store") for op in _in_order(arm))


def check_dots(body: Block, tested: dict[Operation, str]) -> None:
    """`tested` has the setting that each test reads."""
    last = None
    for op in _in_order(body):
        last = tested.get(op, last)
        if last and op.name == "iron.dot":
            raise Settles(last)


def _in_order(block: Block, *, in_loop: bool = False) -> Iterator[Operation]:
    """The outermost loops come twice, since their starts follow their ends."""
    for op in block.operations:
        yield op
        is_loop = op.name in ("scf.for", "scf.while")
        for region in [*op.regions] * (2 if is_loop and not in_loop else 1):
            yield from _in_order(region, in_loop=in_loop or is_loop)
