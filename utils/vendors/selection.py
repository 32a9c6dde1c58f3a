"""Builds an entry of the library, and asks the runtime which variants each GPU would run."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from iron import _ironrt, ops
from iron._core.annotations import option_of
from iron._core.cases import Case
from iron._core.signature import Settings
from iron._ir.program import Program, with_program
from iron._jit.case import completed, label
from iron._jit.compile import Linker
from iron._jit.kernel import Kernel
from iron._jit.tuning import Tunings
from iron._tools.inspect.calls import Json, filled, imagine_call
from iron._tools.inspect.reports import Archive

from .gpus import Gpu
from .mesa import Pipeline


@dataclass(frozen=True)
class Choice:
    """A kernel's variant, and the first call that a GPU runs it for."""

    gpu: Gpu
    entry: str
    call: str
    kernel: str
    variant: Json
    pipeline: Pipeline


def choices(
    entry: str, cases: Sequence[Case], targets: Sequence[str], devices: Mapping[Gpu, str]
) -> Iterator[Choice]:
    """Each pipeline comes once for a GPU. `devices` has their descriptions."""
    kernel: Kernel = getattr(ops, entry)
    by_constants = defaultdict(list)
    for case in cases:
        by_constants[tuple(_constants(kernel, case).items())].append(case)
    seen = set()
    for constants, alike in by_constants.items():
        archive = _built(kernel, dict(constants), targets)
        for case, (gpu, description) in itertools.product(alike, devices.items()):
            whole = filled(archive.entries[entry], completed(kernel, case))
            call = imagine_call(archive.bundle, archive.entries[entry], whole)
            for name, index, _ in call.select_for_profile(description.encode(), "").steps():
                variant = archive.variant(name, index)
                for indices in specializations(variant):
                    pipeline = Pipeline.of(variant, archive.module(variant), indices)
                    if (gpu, pipeline) not in seen:
                        seen.add((gpu, pipeline))
                        stem = name.partition(".")[0]
                        yield Choice(gpu, entry, label(case), stem, variant, pipeline)


def specializations(variant: Json) -> Iterator[tuple[int, ...]]:
    """Each setting of its module's constants that the variant serves."""
    fixed = variant.get("constants", {})
    return itertools.product(
        *(
            [i for i, value in enumerate(each["values"]) if fixed.get(each["name"], value) == value]
            for each in variant.get("specializations", ())
        )
    )


def _constants(kernel: Kernel, case: Case) -> Settings:
    signature, whole = kernel._definition.signature, completed(kernel, case)
    constants = {
        name: option_of(whole[name]) if name in signature.dtype_vars else whole[name]
        for name in signature.options
    }
    return {**constants, **signature.unbound(constants)}


def _built(kernel: Kernel, constants: Settings, targets: Sequence[str]) -> Archive:
    def link(program: Program) -> bytes:
        program.add(kernel._definition, [constants])
        linker = Linker(program.take_new, targets, Tunings())
        linker.compile_all()
        return linker.bundle()

    data = with_program(link)
    return Archive(_ironrt.Bundle.load_memory(data), data)
