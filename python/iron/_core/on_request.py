"""Settings of the library that a call may give any value, but a bundle has only the usual ones of.

An export gets others by naming them. So widening an entry makes no existing bundle larger.
"""

from dataclasses import dataclass

from .annotations import DTypeVar
from .axes import Dim

type Usual = tuple[int | str, ...] | str
"""Some values, or the name of another setting, whose value it then has."""


@dataclass(frozen=True, kw_only=True, repr=False)
class SizeOnRequest(Dim):
    _usual: Usual


@dataclass(frozen=True, kw_only=True, repr=False)
class DTypeOnRequest(DTypeVar):
    _usual: Usual
