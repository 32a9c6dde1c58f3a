"""A row through `iron.ops`."""

import iron
from iron._core.annotations import Out
from iron._runtime.timing import Timing, measure
from iron._tools.testing.arguments import poisoned

from .problem import Problem
from .timing import SUBMISSIONS

_ENTRIES = {"gemm": "linear", "gemv": "linear", "experts": "expert_linear"}


class IronRun:
    """Making one uploads and compiles."""

    def __init__(self, problem: Problem) -> None:
        self._problem, row = problem, problem.row
        entry = getattr(iron.ops, _ENTRIES.get(row.kind, row.kind))
        tensors = entry._definition.signature.tensors
        inputs = [self._on_device(index) for index in range(len(problem.inputs))]
        self._output = iron.asarray(poisoned(problem.shape, problem.dtype))
        keywords: dict[str, object] = {
            next(name for name, kind in tensors.items() if isinstance(kind, Out)): self._output
        }
        if row.kind == "attention":
            keywords["causal"] = row.causal
        if row.kind == "conv2d":
            keywords |= row.convolution_keywords
        self._name = entry._name
        self._bundle, self._arguments = entry._prepare(*inputs, **keywords)
        weights = list(tensors)[1]
        self._rotation = [{weights: self._on_device(1)} for _ in range(1, problem.copies)]
        self._bundle.launch(self._name, self._arguments)

    def _on_device(self, index: int) -> object:
        row, host = self._problem.row, self._problem.inputs[index]
        if row.is_quantised and index == 1:
            return iron.quant.from_gguf(host, row.dtype.upper(), self._problem.weight_shape)
        return iron.asarray(host)

    def time(self, warm_up: float) -> Timing:
        timing = measure(
            self._bundle,
            self._name,
            self._arguments,
            warm_up=warm_up,
            submissions=SUBMISSIONS,
            rotation=self._rotation,
        )
        self._problem.check(self._output.numpy(), self._problem.tolerance)
        return timing
