"""Emits what a kernel says of its launch, which the host works out."""

from collections.abc import Container, Sequence

from .._core import dtypes
from .._core.annotations import Choice, setting_of
from .._core.dtypes import i32
from .._core.errors import CompileError
from .._language.values import Tensor, Tile
from . import mlir_text
from .operations import Value
from .writer import IRWriter


class LaunchOps(IRWriter):
    optional_tensors: Container[str] = ()

    def dimension(self, name: str) -> Tile:
        if name not in self._dims:
            raise CompileError(
                f"the dimension {name} is not an axis of any of this kernel's tensors",
                "a call gives a dimension its size through the shape of a tensor that it passes",
            )
        # There is one tile for each, so that views can tell when two sizes are equal.
        if (size := self._dims[name]) is None:
            (value,) = self._outer_op("iron.dim", [], ["i32"], name=mlir_text.string(name))
            size = self._dims[name] = Tile(value, i32)
        return size

    def stride(self, tensor: Tensor, axis: int) -> Tile:
        (value,) = self._outer_op("iron.stride", [tensor._handle], ["i32"], axis=str(axis))
        return Tile(value, i32)

    def setting_in(self, name: str, values: Sequence[Choice]) -> Tile:
        attributes = {"name": mlir_text.string(name)}
        if is_tensor := name in self.optional_tensors:
            test = self._tile("iron.present", [], dtypes.bool, (), **attributes)
        else:
            attributes["values"] = mlir_text.setting_list(map(setting_of, values))
            test = self._tile("iron.setting_in", [], dtypes.bool, (), **attributes)
        self.setting_tests[self._block.operations[-1]] = name
        return ~test if is_tensor and not values[0] else test

    def grid(self, extents: Sequence[Tile]) -> None:
        self._op("iron.grid", extents)

    def program_id(self, axis: int) -> Tile:
        return self._tile("iron.program_id", [], i32, (), axis=str(axis))

    def require(self, condition: Tile, message: str) -> None:
        self._outer_op("iron.require", self._hoisted(condition), message=mlir_text.string(message))

    def cost(self, flops: Tile, bytes: Tile) -> None:
        self._outer_op("iron.cost", self._hoisted(flops, bytes))

    def may_alias(self, first: Tensor, second: Tensor) -> None:
        names = {"first": mlir_text.string(first._name), "second": mlir_text.string(second._name)}
        self._outer_op("iron.may_alias", [], **names)

    def _hoisted(self, *scalars: Tile) -> list[Value]:
        """The scalars, worked out again outside every loop and branch."""
        copies: dict[Value, Value] = {}

        def hoist(value: Value) -> Value:
            if value not in self._nested:
                return value
            if value not in copies:
                if (recipe := self._recipes.get(value)) is None:
                    raise CompileError(
                        "the host cannot work this out before the launch",
                        "it may depend only on dimensions, integer scalars and constants",
                    )
                operands = [hoist(operand) for operand in recipe.operands]
                made = self._outer_op(recipe.op, operands, [recipe.type], **recipe.attributes)
                copies[value] = made[0]
            return copies[value]

        return [hoist(scalar._handle) for scalar in scalars]
