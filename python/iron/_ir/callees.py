"""The private entries that a bundle's ops call."""

import dataclasses
from collections.abc import Iterable

from .._core.definition import Definition
from .._core.errors import CompileError
from .._core.function import Func
from .._core.precision import FAST, PRECISION, precision_in
from .._core.signature import Settings
from .._core.span import Place
from .._frontend.steps import Step

_MAX_NESTING = 16


@dataclasses.dataclass
class Wanted:
    """Settings of a private entry, which no instance serves yet."""

    definition: Definition
    callers: tuple[Place, ...]
    """The first call of it, and then those of the ops that led there."""
    settings: list[Settings]


class Callees:
    def __init__(self) -> None:
        self._definitions: dict[tuple[object, ...], Definition] = {}
        self._seen: set[tuple[object, ...]] = set()
        self._wanted: dict[str, Wanted] = {}

    def definition_of(self, step: Step, caller: Settings) -> Definition:
        """The private entry that serves a step of an op with the settings `caller`."""
        original = step.callee._definition
        consts = original.signature.consts
        # A manifest knows a helper only by its name, so one that a const does not list needs an
        # entry of its own.
        helpers = [
            (name, value)
            for name, value in step.arguments.items()
            if isinstance(value, Func) and value not in consts[name]
        ]
        is_always_fast = original.is_op and step.arguments.get(PRECISION) == FAST
        key = (step.callee, is_always_fast, *_precision(step, caller), *helpers)
        if key not in self._definitions:
            stems = [known.own_name for known in self._definitions.values()]
            name = f"{original.name}.{stems.count(original.name) + 1}"
            self._definitions[key] = dataclasses.replace(
                original,
                name=name,
                is_private=True,
                is_always_fast=original.is_always_fast or is_always_fast,
            )
        return self._definitions[key]

    def want(self, steps: Iterable[Step], caller: Settings, callers: tuple[Place, ...]) -> None:
        for step in steps:
            callee, precision = self.definition_of(step, caller), _precision(step, caller)
            # The compiler finds cycles, but Python can make new ops without end.
            if len(callers) == _MAX_NESTING:
                message = f"an op cannot call itself, or nest more than {_MAX_NESTING} deep"
                raise CompileError(message)._at(*step.place)
            for way in step.settings:
                if (key := (callee.name, *way.values())) not in self._seen:
                    self._seen.add(key)
                    new = Wanted(callee, (step.place, *callers), [])
                    self._wanted.setdefault(callee.name, new).settings.append({**way, **precision})

    def take(self) -> Wanted | None:
        """Ops come first, so that all that they want of a kernel is known when it is taken."""
        waiting = sorted(self._wanted.values(), key=lambda each: not each.definition.is_op)
        return self._wanted.pop(waiting[0].definition.name) if waiting else None


def _precision(step: Step, caller: Settings) -> Settings:
    """The runtime passes the caller's down, unless the step has its own."""
    return precision_in({**caller, **step.arguments})
