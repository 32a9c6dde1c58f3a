"""How users and bundles name quantised formats."""

from collections.abc import Iterable
from typing import Any

from . import library
from .axes import Dim
from .errors import CompileError
from .formats import Format


def as_format(value: object) -> Format | None:
    """The format that `value` is or names. Raises ArgumentError for a name that none has."""
    if isinstance(value, str):
        return library.get_format(value)
    return value if isinstance(value, Format) else None


class FormatNames:
    """The formats of one bundle, which knows each only by its name, in either letter case."""

    def __init__(self, formats: Iterable[Format] = ()) -> None:
        self._named: dict[str, Format] = {}
        self.add(formats)

    @property
    def formats(self) -> list[Format]:
        return list(self._named.values())

    def add(self, formats: Iterable[Format]) -> None:
        for format in formats:
            if self._named.setdefault(format.name.lower(), format) is not format:
                raise CompileError(
                    f"two different formats are named {format.name}",
                    "a bundle knows a format by its name, so rename one",
                )

    def described(self) -> list[dict[str, Any]]:
        """As a manifest lists them."""
        return [
            {
                "name": format.name,
                "block": format.block,
                "row_words": " + ".join(str(each.words(Dim("K"))) for each in format._slices),
            }
            for format in self.formats
        ]
