"""`return`, `break` and `continue` as variables, since the IR has no early exit.

Each kind of exit has a flag among the function's variables, and so passes through branches and
loops as they do. A flag is a Python bool wherever the walk knows it, and costs no IR there. The
kinds are kept apart so that a `continue` which differs between threads does not make the loop's own
condition, or a `return`, seem to differ too.
"""

from collections.abc import Iterable, Mapping

from .._language.values import Tile

type Variables = Mapping[str, object]

RETURNED, BROKE, CONTINUED = FLAGS = ("<returned>", "<broke>", "<continued>")
"""At most one holds at a time. The exit that goes furthest comes first."""
RESULT = "the result"
_REACHABLE = "<reachable>"

DEAD = object()
"""The value of a variable that nothing will read. It merges with any other."""


def at_entry() -> dict[str, object]:
    return {**dict.fromkeys(FLAGS, False), RESULT: DEAD, _REACHABLE: True}


def taking(flag: str, dead: Iterable[str]) -> dict[str, object]:
    """What an exit changes. `dead` names the variables that cannot be read where it leads."""
    return {**dict.fromkeys([*dead, _REACHABLE], DEAD), **{name: name == flag for name in FLAGS}}


def not_taking(flag: str) -> dict[str, object]:
    """What is known where an exit was not taken."""
    return {flag: False, RESULT: DEAD} if flag == RETURNED else {flag: False}


def arriving(flag: str, variables: Variables) -> dict[str, object]:
    """What changes at the place that a `break` or a `continue` leads to."""
    return {} if variables[flag] is False else {flag: False, _REACHABLE: True}


def has_left(variables: Variables) -> bool:
    """Whether every path to here has taken an exit."""
    return variables[_REACHABLE] is DEAD


def undecided(variables: Variables) -> tuple[str, Tile] | None:
    """The first flag that is known only at run time."""
    flags = ((flag, variables[flag]) for flag in FLAGS)
    return next(((flag, value) for flag, value in flags if isinstance(value, Tile)), None)
