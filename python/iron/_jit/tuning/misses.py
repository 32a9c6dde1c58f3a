"""Says why a tuning file that the user named serves nothing, and what comes near."""

import difflib
import glob
import os
from collections.abc import Collection, Iterable, Sequence

from ..._core.advice import suggestion
from .families import Member
from .table import LIBRARY, Table

_MOST_LISTED = 8


def of_file(name: str) -> str:
    beside = glob.glob(os.path.join(glob.escape(os.path.dirname(name)), "*.json"))
    return "; ".join([f"there is no tuning file {name}", *suggestion(name, beside)])


def of_kernels(tables: Sequence[Table], defined: Collection[str]) -> str | None:
    """A name that no kernel has is a slip if it is near one that has no table, or if all are so."""
    names = {table.kernel for table in tables}
    unknown = names.difference(defined)
    if not any(name.startswith(f"{LIBRARY}.") for name in defined):  # It may be imported later.
        unknown = {name for name in unknown if not name.startswith(f"{LIBRARY}.")}
    near = _near(unknown, {*defined} - names)
    if unknown != names and not near:
        return None
    return "; ".join([f"has tables for {_listed(unknown)}, which no kernel is named", *near])


def of_families(tables: Sequence[Table], members: Sequence[Member]) -> str | None:
    wanted, found = {member.family for member in members}, {table.family for table in tables}
    if not wanted or wanted & found:
        return None
    return "; ".join(
        [f"has no table for {_listed(wanted)}, only for {_listed(found)}", *_near(found, wanted)]
    )


def of_build(tables: Sequence[Table], kernels: Collection[str], families: Collection[str]) -> str:
    if not tables:
        return "has no tables"
    if not (own := [table for table in tables if table.kernel in kernels]):
        names = {table.kernel for table in tables}
        return f"has tables for {_listed(names)}, but this build has {_listed(kernels)}"
    if not (own_family := [table for table in own if table.family in families]):
        return f"has tables for {_listed({t.family for t in own})}, and no target is of that family"
    described = {
        f"{t.kernel}({', '.join(f'{name}={value}' for name, value in t.constants.items())})"
        for t in own_family
    }
    return f"has no table that suits this build's constants; it has {_listed(described)}"


def _near(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """The library's prefix is left out of the comparison, since it is easily forgotten."""
    stems = {name.removeprefix(f"{LIBRARY}."): name for name in sorted(known, reverse=True)}
    return [
        f"for {name}, did you mean {stems[close]}?"
        for name in sorted(names)
        for close in difflib.get_close_matches(name.removeprefix(f"{LIBRARY}."), stems, 1, 0.7)
    ][:_MOST_LISTED]


def _listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
    return ", ".join(sorted(names)[:_MOST_LISTED]) + more
