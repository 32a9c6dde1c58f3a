"""Finds the tables that serve a kernel."""

import functools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ..._core.annotations import DTypeVar, Out, Setting, setting_of
from ..._core.definition import Definition
from ..._core.dtypes import BY_NAME
from ..._core.errors import ArgumentError
from ..._core.precision import PRECISION, without_precision
from ..._core.printable import printable
from ..._core.signature import Settings, Signature
from ..._runtime.device import TIERS
from . import misses
from .families import Member, members
from .file import read_tables
from .layers import layered
from .table import LIBRARY, Config, FormatTraits, Table, factors, shape_names, spelt, traits_of

_LIBRARY_FILE = "library.tuning.json"
SHIPPED = Path(__file__).parents[2] / "ops" / _LIBRARY_FILE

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
        self._named = os.environ.get("IRON_TUNING") if named is None else named
        self._warn = functools.cache(lambda text: warn(printable(text)))
        self.fresh: list[Table] = []
        """Tables that come before any file's."""
        self._asked: set[str] = set()
        self._families: set[str] = set()
        self._is_accounted_for = may_be_unused
        """Whether the named file has served, or the user has been told why not."""
        if self._named and not os.path.isfile(self._named):
            raise ArgumentError(misses.of_file(self._named))

    def tables(
        self, kernel: Definition, constants: Settings, targets: Sequence[str]
    ) -> list[tuple[Member, Table]]:
        """In the order to try them."""
        if kernel.tuned_as and not self._named_tables():
            self.check_used()
        if not kernel.tuned_as or not any(tables for _, tables in self._files(kernel)):
            return []
        found = [member for target in targets for member in members(target)]
        self._asked.add(table_name(kernel))
        self._families.update(member.family for member in found)
        if not self._is_accounted_for and (tables := self._named_tables()):
            self._report(misses.of_kernels(tables, _defined) or misses.of_families(tables, found))
        return [(m, table) for m in found for table in self._layered(kernel, constants, m)]

    def check_used(self) -> None:
        """Warns if the named file has served nothing, once it is too late for it to."""
        tables = self._named_tables()
        if self._named and not self._is_accounted_for:
            self._report(misses.of_build(tables, self._asked, self._families))

    def _report(self, miss: str | None) -> None:
        if miss:
            self._warn(f"the tuning file {self._named} {miss}")
            self._is_accounted_for = True

    def _account_for(self, path: Path | None) -> None:
        self._is_accounted_for |= self._named is not None and path == Path(self._named)

    def _named_tables(self) -> Sequence[Table]:
        return self._tables_in(Path(self._named)) if self._named else []

    def _layered(self, kernel: Definition, constants: Settings, member: Member) -> list[Table]:
        """Fast settings get their own tables, and then the exact ones."""
        ways = [constants, *[without_precision(constants)] * (PRECISION in constants)]
        name, files = table_name(kernel), []
        for path, tables in self._files(kernel):
            own = []
            for table in (t for t in tables if t.kernel == name and t.family == member.family):
                if fault := mismatch(table, kernel.signature):
                    self._warn(
                        f"{path}: ignoring the {table.family} table of {name}, since {fault}; "
                        "run iron tune again"
                    )
                    self._account_for(path)
                else:
                    own.append(table)
            if found := [t for way in ways for t in _nearest(own, kernel.signature, way, member)]:
                self._account_for(path)
                files.append(found)
        return layered(files, spelt(constants), member)

    def paths_for(self, sources: Iterable[Path]) -> list[Path]:
        """The files that could serve the library and the kernels of `sources`, present or not."""
        if self._named == "":
            return []
        named = [Path(self._named)] if self._named else []
        return [*named, *map(_beside, sources), _library_home(), SHIPPED]

    def _files(self, kernel: Definition) -> Iterator[tuple[Path | None, Sequence[Table]]]:
        yield None, self.fresh
        if self._named == "":
            return
        named = [Path(self._named)] if self._named else []
        paths = *named, home_of(kernel), *[SHIPPED] * _is_library(kernel)
        for place, path in enumerate(paths):
            if os.path.realpath(path) not in map(os.path.realpath, paths[:place]):
                yield path, self._tables_in(path)

    def _tables_in(self, path: Path) -> Sequence[Table]:
        try:
            return _current(path)
        except ArgumentError as error:
            self._warn(f"{error}; ignoring it")
            self._account_for(path)
            return []


def note_defined(kernel: Definition) -> None:
    _defined.add(table_name(kernel))


def table_name(kernel: Definition) -> str:
    return f"{LIBRARY}." * _is_library(kernel) + (kernel.tuned_as or kernel.name)


def home_of(kernel: Definition) -> Path:
    """The file that its tables go to."""
    return _library_home() if _is_library(kernel) else _beside(kernel.source.file)


def _library_home() -> Path:
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(base, "iron", _LIBRARY_FILE)


def _beside(source: str | Path) -> Path:
    return Path(os.path.splitext(source)[0] + ".tuning.json")


def tuning_of(kernel: Definition, config: Config) -> Settings | None:
    """Its values as the kernel sees them. None if the kernel, as exported, lacks one."""
    wanted = dict(config.tuning)
    tuning = {
        name: value
        for name, listed in kernel.tunes.items()
        for value in listed
        if setting_of(value) == wanted.get(name)
    }
    return tuning if tuning.keys() == kernel.tunes.keys() == wanted.keys() else None


def mismatch(table: Table, signature: Signature) -> str | None:
    """How the kernel has changed since it was tuned."""
    dims = shape_names(signature)
    for tuned in table.variants:
        tuning = dict(tuned.config.tuning)
        for name in sorted(tuning.keys() ^ signature.tunes.keys()):
            return f"{name} is no longer a Tune" if name in tuning else f"the Tune {name} is new"
        for name, value in tuning.items():
            if value not in map(setting_of, signature.tunes[name]):
                return f"{name} no longer lists {value}"
        for name in (name for box in tuned.boxes for q in box for name in factors(q)):
            if name not in dims:
                return f"{name} is no longer a dimension"
    return None


def supersedes(new: Table, old: Table, signature: Signature) -> bool:
    """Whether `old` is for the same calls, even if the kernel has since gained or lost a constant.

    If it stayed, it would hide `new` or be warned of for ever.
    """
    if any(getattr(new, n) != getattr(old, n) for n in ("kernel", "family", "tier", "is_fast")):
        return False
    if any(old.constants.get(name, value) != value for name, value in new.constants.items()):
        return False
    return old.constants.keys() >= new.constants.keys() or mismatch(old, signature) is not None


def _nearest(
    tables: Iterable[Table], signature: Signature, constants: Settings, member: Member
) -> list[Table]:
    """One for each tier that has any, highest first."""
    wanted, traits = spelt(constants), traits_of(constants)

    def distance(table: Table) -> tuple[bool, float, int]:
        shared = traits.keys() & table.formats.keys()
        apart = sum(traits[each].distance(table.formats[each]) for each in shared)
        return not table.is_for(wanted), apart, len(wanted.items() - table.constants.items())

    nearest: dict[str, Table] = {}
    for table in sorted(tables, key=distance):
        if _is_near(signature, wanted, traits, table):
            nearest.setdefault(table.tier, table)
    # A higher tier's table is second best, where the device's own tier has one.
    tiers = TIERS[: TIERS.index(member.tier) + 1] if member.tier in nearest else TIERS
    return [nearest[tier] for tier in tiers[::-1] if tier in nearest]


def _is_near(
    signature: Signature, wanted: dict[str, Setting], traits: dict[str, FormatTraits], table: Table
) -> bool:
    def width(name: Setting | None) -> object:
        return BY_NAME[name].bits if isinstance(name, str) and name in BY_NAME else name

    inputs = {
        tensor.dtype.name
        for tensor in signature.tensors.values()
        if isinstance(tensor.dtype, DTypeVar) and not (tensor.optional or isinstance(tensor, Out))
    }
    if traits.keys() != table.formats.keys():
        return False
    dense = inputs - traits.keys()
    if any(width(wanted[name]) != width(_tuned_dtype(signature, table, name)) for name in dense):
        return False
    if table.is_fast != (PRECISION in wanted):
        return False
    exact = wanted.keys() & signature.dims.keys()
    return all(wanted[n] == table.constants.get(n, signature.options[n][0]) for n in exact)


def _tuned_dtype(signature: Signature, table: Table, name: str) -> Setting | None:
    """A table may be from before the kernel took formats."""
    _dense_as = signature.dtype_vars[name]._dense_as
    return table.constants.get(name, table.constants.get(_dense_as.name) if _dense_as else None)


def _is_library(kernel: Definition) -> bool:
    return f"{kernel.source.function.__module__}.".startswith(f"{LIBRARY}.")


def _current(path: Path) -> list[Table]:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return []
    return _read(path, status.st_ino, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=64)
def _read(path: Path, *_identity: int) -> list[Table]:
    return read_tables(path)
