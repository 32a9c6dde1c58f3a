"""Which of a traced kernel's ops the device runs. The rest are unused, or only for the host."""

from ..operations import Block, Operation, Value

_FOR_THE_HOST = ("iron.grid", "iron.require", "iron.cost")
_PURE = ("arith.", "math.", "iron.splat", "iron.broadcast", "iron.expand_dims", "iron.dim")


def used_on_device(body: Block, *, reads_grid: bool) -> set[Operation | Value]:
    """The ops but for a branch's yields, and all the values that they use."""
    used: set[Operation | Value] = set()

    def mark(ops: list[Operation]) -> bool:
        runs_any = False
        for op in reversed(ops):
            runs = not used.isdisjoint(op.results)
            if op.name == "scf.if":
                for arm in op.regions:
                    *inner, end = arm.operations
                    used.update(
                        v for v, r in zip(end.operands, op.results, strict=True) if r in used
                    )
                    runs |= mark(inner)
            elif op.name in _FOR_THE_HOST:
                runs = reads_grid and op.name == "iron.grid"
            elif not op.name.startswith(_PURE):
                runs = True
                for region in op.regions:
                    mark(region.operations)
            if runs:
                used.update((op, *op.operands))
            runs_any |= runs
        return runs_any

    mark(body.operations)
    return used
