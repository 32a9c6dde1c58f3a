"""All the instances that one bundle needs: its entries, and what their ops call."""

import dataclasses
from collections.abc import Iterable

from .._core.definition import Definition
from .._core.format_names import FormatNames
from .._core.signature import Settings
from .._core.span import Place
from .._language.captured.reads import Reads
from .callees import Callees
from .instance import Instance


class Program:
    def __init__(self) -> None:
        self.reads = Reads()
        self.formats = FormatNames()
        self._callees = Callees()
        self._new: list[Instance] = []

    def add(
        self, entry: Definition, settings: Iterable[Settings], callers: tuple[Place, ...] = ()
    ) -> None:
        for each in settings:
            self.formats.add(entry.signature.formats(each))
            self._new.append(
                Instance(entry, each, reads=self.reads, callees=self._callees, callers=callers)
            )

    def add_export(self, entry: Definition) -> None:
        """At every setting, but for the tensors that are there only on request."""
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
