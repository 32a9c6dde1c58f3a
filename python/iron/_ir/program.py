"""All the instances that one bundle needs: its entries, and what their ops call."""

import dataclasses
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from .._core.annotations import Choice, distinct
from .._core.definition import Definition
from .._core.errors import CompileError
from .._core.format_names import FormatNames
from .._core.signature import Settings
from .._core.span import Place
from .._language.captured.reads import Reads
from .._language.symbolic import Settles
from .callees import Callees
from .instance import Instance


class Program:
    def __init__(self, settled: Collection[tuple[str, str]] = ()) -> None:
        """`settled` pairs entries with settings that they must not defer."""
        self._settled = settled
        self.reads = Reads()
        self._formats = FormatNames()
        self._callees = Callees()
        self._new: list[Instance] = []

    def add(
        self, entry: Definition, settings: Iterable[Settings], callers: tuple[Place, ...] = ()
    ) -> None:
        """Settings share an instance if they differ only in what its trace never reads."""
        ways = list(settings)
        for way in ways:
            self._formats.add(entry.signature.formats(way))
        deferrable = {
            n for n in entry.signature.shapeless() if (entry.name, n) not in self._settled
        }
        self._new += self._instances(entry, ways, deferrable, callers)

    def add_export(self, entry: Definition) -> None:
        """At every setting, but for those that are there only on request."""
        signature = entry.signature.narrowed({})
        self.add(dataclasses.replace(entry, signature=signature), signature.settings())

    def take_new(self) -> list[Instance]:
        """Instances that it has not given before, in a fixed order; none if there are no more.

        Tracing an op's candidates adds their callees, so trace those that it gives and ask again.
        """
        if not self._new and (wanted := self._callees.take()):
            self.add(wanted.definition, wanted.settings, wanted.callers)
        new, self._new = self._new, []
        return new

    def _instances(
        self,
        entry: Definition,
        ways: Sequence[Settings],
        deferrable: Collection[str],
        callers: tuple[Place, ...],
    ) -> Iterator[Instance]:
        for group in _alike_but_for(deferrable, ways):
            values = {name: distinct([way[name] for way in group]) for name in group[0]}
            deferred = {name: each for name, each in values.items() if len(each) > 1}
            constants = {name: value for name, value in group[0].items() if name not in deferred}
            instance = Instance(
                entry,
                constants,
                deferred=deferred,
                reads=self.reads,
                callees=self._callees,
                callers=callers,
            )
            if needed := deferred and _cannot_defer(instance, len(group)):
                yield from self._instances(entry, group, deferred.keys() - needed, callers)
            else:
                yield instance


def with_program[T](build: Callable[[Program], T]) -> T:
    """Runs `build`, and again if a later candidate of a kernel needs a setting that it deferred.

    Tracing every candidate beforehand would take longer than compiling the few that are used.
    """
    settled: set[tuple[str, str]] = set()
    while True:
        try:
            return build(Program(settled))
        except Settles as needed:
            if (needed.entry, needed.name) in settled:
                raise
            settled.add((needed.entry, needed.name))


def _alike_but_for(names: Collection[str], ways: Iterable[Settings]) -> Iterable[list[Settings]]:
    groups: dict[tuple[tuple[str, Choice], ...], list[Settings]] = {}
    for way in ways:
        groups.setdefault(tuple(item for item in way.items() if item[0] not in names), []).append(
            way
        )
    return groups.values()


def _cannot_defer(instance: Instance, wanted_count: int) -> Collection[str]:
    """Settings that it defers, but whose values need an instance each."""
    if instance.kernel.is_op and wanted_count < math.prod(map(len, instance.deferred.values())):
        return [*instance.deferred][:1]  # Its callees may not compile for the other combinations.
    try:
        instance.trace_ahead(len(instance.tunings) if instance.kernel.is_op else 1)
    except Settles as unknown:
        return {unknown.name}
    except CompileError:  # It comes back when each setting is traced, and then names that one.
        return instance.deferred
    return ()
