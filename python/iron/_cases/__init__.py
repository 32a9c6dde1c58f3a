"""The cases that authors attach to kernels, and how they are made, run and checked."""

from .arguments import make_arguments
from .case import Case, completed, label, parse_case
from .declare import Cases, cases, cases_of, shaped

__all__ = [
    "Case",
    "Cases",
    "cases",
    "cases_of",
    "completed",
    "label",
    "make_arguments",
    "parse_case",
    "shaped",
]
