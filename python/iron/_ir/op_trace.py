"""Traces an op, at one setting of its constants and tuning, to one `iron.op`."""

from .._core.definition import Definition
from .._core.dtypes import DType
from .._core.errors import CompileError
from .._core.signature import Options, Settings
from .._frontend.ops import walk_op
from .._frontend.steps import Step
from .callees import Callees
from .entries import entry_attributes, new_body
from .op_writer import OpWriter
from .operations import Block, Operation

_MAX_PATHS = 256


def trace_op(
    op: Definition, constants: Settings, deferred: Options, tuning: Settings, callees: Callees
) -> tuple[Operation, list[Step]]:
    """Also gives the calls that it makes, on any path."""
    span = op.source.span(op.source.definition)
    body, parameters = new_body(op, constants)
    scalars = {n: each for n, each in op.signature.parameters.items() if isinstance(each, DType)}
    writer = OpWriter(
        body, parameters, scalars, lambda step: callees.definition_of(step, constants).name
    )
    try:
        for _ in range(_MAX_PATHS):
            walk_op(op, {**constants, **tuning}, deferred, writer)
            if not writer.next_path():
                attributes = entry_attributes(op, constants, deferred, tuning)
                return Block().append((span,), "iron.op", [], [], attributes, [body]), writer.steps
        raise CompileError(
            f"{op.own_name} has more than {_MAX_PATHS} paths through its branches",
            "branches that follow one another multiply; move some into ops of their own",
        )
    except CompileError as error:
        raise error._at(span) from None
    except RecursionError:
        raise CompileError("this op nests deeper than Python's stack allows")._at(span) from None
