"""Tells the linker where tuning files are, and how they know a kernel."""

import functools
import glob
import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

from .. import _compiler
from .._core.advice import suggestion
from .._core.annotations import DTypeVar, Out, Setting, setting_of
from .._core.definition import Definition
from .._core.errors import ArgumentError
from .._core.formats import Format
from .._core.printable import printable
from .._core.signature import Settings, Signature
from .._ir import mlir_text

_LIBRARY_FILE = "library.tuning.json"

_defined: set[str] = set()
"""The names that the program's kernels and ops have in tuning files."""


class Tunings:
    """The files to look in. `named` is as `IRON_TUNING`, which it overrides."""

    def __init__(
        self,
        named: str | None = None,
        warn: Callable[[str], object] = warnings.warn,
        *,
        may_be_unused: bool = False,
    ) -> None:
        """Unless it `may_be_unused`, a named file that matches nothing gets a warning."""
        self._named = named = os.environ.get("IRON_TUNING") if named is None else named
        self._may_be_unused = may_be_unused
        self.warn = functools.cache(lambda text: warn(printable(os.fsdecode(text))))
        self.fresh = ""
        """The text of a tuning file that comes before all others."""
        if named and not os.path.isfile(named):
            beside = glob.glob(os.path.join(glob.escape(os.path.dirname(named)), "*.json"))
            notes = suggestion(named, beside)
            raise ArgumentError("; ".join([f"there is no tuning file {named}", *notes]))

    def options(self) -> _compiler.TuningOptions:
        named = None if self._named is None else os.fsencode(self._named)
        known = set(_defined) if named else set()
        return _compiler.TuningOptions(named, self.fresh, self._may_be_unused, known)

    def paths_for(self, sources: Iterable[Path]) -> list[Path]:
        """The files that could serve the library and the kernels of `sources`, present or not."""
        if self._named == "":
            return []
        named = [Path(self._named)] if self._named else []
        return [*named, *map(_beside, sources), _library_home()]


def note_defined(kernel: Definition) -> None:
    _defined.add(table_name(kernel))


def table_name(kernel: Definition) -> str:
    return "iron.ops." * kernel.is_in_library + (kernel.tuned_as or kernel.name)


def home_of(kernel: Definition) -> Path:
    """The file that its tables go to."""
    return _library_home() if kernel.is_in_library else _beside(kernel.source.file)


def subject_of(kernel: Definition, constants: Settings) -> str:
    """The attribute `iron.tuned_as`."""
    signature = kernel.signature
    files = filter(os.path.exists, [home_of(kernel)])
    inputs = {
        var.name: signature.leader_of((var._dense_as or var).name)
        for tensor in signature.tensors.values()
        if isinstance(var := tensor.dtype, DTypeVar)
        and not (tensor.optional or isinstance(tensor, Out))
    }
    listed = {name: signature.options[name][0] for name, d in signature.dims.items() if d.values}
    listed |= {n: constants[signature.leader_of(n)] for n in listed if signature.leader_of(n) != n}
    tunes = {name: map(setting_of, values) for name, values in signature.tunes.items()}
    formats = {name: mlir_text.settings(each) for name, each in traits_of(constants).items()}
    fields = {
        "name": mlir_text.string(table_name(kernel)),
        "files": mlir_text.array(mlir_text.string(bytes(file.absolute())) for file in files),
        "settings": mlir_text.settings(spelt(constants)),
        "tunes": mlir_text.setting_lists(tunes),
        "sizes": mlir_text.array(map(mlir_text.string, shape_names(signature))),
        "inputs": mlir_text.settings(inputs),
        "listed": mlir_text.settings(spelt(listed)),
        "formats": mlir_text.dictionary(formats),
    }
    if kernel.is_in_library:  # Its kernels serve every shape, and a table has seen few.
        fields["keeps_defaults"] = "unit"
    return mlir_text.dictionary({n: text for n, text in fields.items() if text not in ("[]", "{}")})


def spelt(settings: Settings) -> dict[str, Setting]:
    return {name: setting_of(value) for name, value in settings.items()}


def traits_of(settings: Settings) -> dict[str, dict[str, float]]:
    """For each constant that is a format, what makes others want the same tuning."""
    return {
        name: {"bits_per_weight": float(value.bits_per_weight), "slices": len(value._slices)}
        for name, value in settings.items()
        if isinstance(value, Format)
    }


def shape_names(signature: Signature) -> list[str]:
    """The dimensions that every call gives at run time."""
    bound = {name for t in signature.tensors.values() if not t.optional for name in t._binds()}
    return [name for name, dim in signature.dims.items() if name in bound and not dim.values]


def _library_home() -> Path:
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(base, "iron", _LIBRARY_FILE)


def _beside(source: str | Path) -> Path:
    return Path(os.path.splitext(source)[0] + ".tuning.json")
