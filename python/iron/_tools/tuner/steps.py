"""The calls that an op makes for one of its own."""

import itertools
import math
from collections.abc import Sequence

from ..._core.annotations import In
from ..._core.precision import precision_in
from ..._op.paths import Path
from ..._op.sizes import Int, Size, evaluate
from ..._op.steps import FloatScalar, Step
from ..._op.views import View
from ..._runtime.array import Array
from .problems import Problem


class Steps:
    """Each callee gets the views that it would, but over memory that no other step has filled."""

    def __init__(self, problem: Problem, paths: Sequence[Path]) -> None:
        self._problem = problem
        self._names = problem.arguments | problem.dims
        self._strides = {}
        for name, array in problem.arrays.items():
            rank = len(problem.kernel._definition.signature.tensors[name].shape)
            axes = [(1, 0), *zip(array.shape, array._strides, strict=True)][-rank:] if rank else []
            for axis, (size, stride) in enumerate(axes):
                self._strides[f"stride({name}, {axis})"] = stride if size > 1 else axis == rank - 1
        self._path = next(path for path in paths if all(map(self._evaluate, path.rules)))

    def scratch_bytes(self) -> int:
        return sum(
            math.prod(map(self._evaluate, view.shape)) * view.dtype.numpy.itemsize
            for view in self._path.scratch
        )

    def problems(self) -> list[Problem]:
        return [self._problem_of(step) for step in self._path.steps]

    def _problem_of(self, step: Step) -> Problem:
        signature, memory = step.callee._definition.signature, self._problem.memory
        arguments: dict[str, object] = {**precision_in(self._problem.constants)}
        slots = itertools.count()
        for place, (name, value) in enumerate(step.arguments.items()):
            if isinstance(value, View):
                shape, strides = ([*map(self._evaluate, n)] for n in (value.shape, value._strides))
                source: Array | None = self._problem.arrays.get(value._source)
                if not isinstance(signature.tensors[name], In):
                    arguments[name] = memory.output(value.dtype, shape, strides, next(slots))
                elif source is not None and value._role == "in":
                    offset = source._offset + self._evaluate(value._offset)
                    arguments[name] = source._view(shape, strides, offset)
                else:
                    arguments[name] = memory.random(value.dtype, shape, strides, place)
            elif isinstance(value, FloatScalar):
                arguments[name] = self._names[value._name]
            elif isinstance(value, Size):
                is_flag = isinstance(signature.consts.get(name, [0])[0], bool)
                arguments[name] = (bool if is_flag else int)(self._evaluate(value))
            else:
                arguments[name] = value
        return Problem(step.callee, memory, arguments)

    def _evaluate(self, size: Int) -> int:
        text = str(size)
        for stride, value in self._strides.items():
            text = text.replace(stride, f"({value:d})")
        return evaluate(Size(text), self._names)
