"""The calls that an op makes for one of its own."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._core.annotations import In
from ..._core.dtypes import i32, i64, u32, u64
from ..._core.precision import precision_in
from ..._core.signature import Settings
from ..._frontend.steps import Step
from ..._interpreter.op_builder import CallPath
from ..._language.host.views import View
from ..._runtime.array import Array, upload
from .problems import Problem


class Steps:
    """Each callee gets the views that it would, but over random values.

    Scratch that may hold indices decides what work is done, so the steps that write it are run.
    """

    def __init__(self, problem: Problem, tuning: Settings) -> None:
        self._problem = problem
        op, strides = problem.kernel._definition, {}
        for name, array in problem.arrays.items():
            rank = len(op.signature.tensors[name].shape)
            axes = [(1, 0), *zip(array.shape, array._strides, strict=True)][-rank:] if rank else []
            strides[name] = [s if n > 1 else axis == rank - 1 for axis, (n, s) in enumerate(axes)]
        values = problem.arguments | problem.dims
        self._path = CallPath(op, {**problem.constants, **tuning}, values, strides)

    def scratch_bytes(self) -> int:
        tensors: Any = self._path.scratch.values()
        return sum(math.prod(each.shape) * each.dtype.numpy.itemsize for each in tensors)

    def problems(self) -> list[Problem]:
        tensors: Any = self._path.scratch
        indices = {
            name: upload(np.zeros(each.shape, each.dtype.numpy), self._problem.memory.device)
            for name, each in tensors.items()
            if each.dtype in (i32, u32, i64, u64)
        }
        return [self._problem_of(step, indices) for step in self._path.steps]

    def _problem_of(self, step: Step, indices: Mapping[str, Array]) -> Problem:
        signature, memory = step.callee._definition.signature, self._problem.memory
        arguments: dict[str, Any] = {**precision_in(self._problem.constants), **step.arguments}
        slots, written = itertools.count(), {}
        for place, name in enumerate(step.arguments):
            if not isinstance(arguments[name], View):
                continue
            view = arguments[name]
            layout = list(view.shape), list(view._strides)
            if not isinstance(signature.tensors[name], In):
                arguments[name] = memory.output(view.dtype, *layout, next(slots))
                if view._name in indices:
                    written[name] = indices[view._name]._view(*layout, view._offset)
            elif view._name in indices:
                arguments[name] = indices[view._name]._view(*layout, view._offset)
            elif view._role == "in":
                source = self._problem.arrays[view._name]
                arguments[name] = source._view(*layout, source._offset + view._offset)
            else:
                arguments[name] = memory.random(view.dtype, *layout, place)
        callee: Any = step.callee
        if written:
            callee._call_unadapted(arguments | written)
        return Problem(callee, memory, arguments)
