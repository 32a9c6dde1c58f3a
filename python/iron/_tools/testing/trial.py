"""A case with its arguments made and its answer known, ready to run."""

from pathlib import Path

import numpy as np

from ..._core.cases import Case
from ..._jit.arguments import bind, constants_of
from ..._jit.kernel import Kernel
from ..._runtime.launch import Arguments, Bundle
from .arguments import make_arguments
from .check import Expected


class Trial:
    """`target` is what to compile for, or None for the device that it runs on."""

    def __init__(
        self, kernel: Kernel, case: Case, target: str | None = None, *, sampled: bool = False
    ) -> None:
        self.kernel = kernel
        self.arguments = make_arguments(kernel, case, np.random.default_rng(0))
        self.expected = Expected(kernel, case, self.arguments, sampled=sampled)
        self._target = None if target == "native" else target

    def prepare(self, on_device: Arguments) -> tuple[Bundle, Arguments]:
        """The bundle, and the arguments as the runtime takes them, with these tensors."""
        kernel, arguments = self.kernel, self.arguments | dict(on_device)
        if (target := self._target) is None:
            return kernel._prepare(**arguments)
        if Path(target).suffix and Path(target).is_file():
            # Bundles are kept by the target's text, and a report may change under its name.
            target = Path(target).read_text("utf-8-sig", "replace").strip()
        signature = kernel._definition.signature
        bound = bind(kernel._name, signature, (), arguments)
        constants = constants_of(signature, bound)
        bundle = kernel._bundle(constants, target)
        bundle.complete()  # A choice among several targets' variants needs them all.
        return bundle, signature.as_passed(bound, constants)
