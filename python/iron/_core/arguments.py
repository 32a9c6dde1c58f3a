"""What a call from Python and a call in an op both do with their arguments."""

from collections.abc import Mapping, Sequence

from .annotations import Choice, Const, find_choice, setting_of
from .errors import ArgumentError, shown
from .precision import PRECISION
from .signature import Signature


def name_arguments(
    kernel: str, signature: Signature, args: Sequence[object], kwargs: Mapping[str, object]
) -> dict[str, object]:
    accepted = signature.accepted
    if len(args) > len(accepted):
        raise wrong_call(kernel, signature, f"got {len(args)} arguments")
    given = dict(zip(accepted, args, strict=False))
    for name, value in kwargs.items():
        if name in signature.tunes:
            raise wrong_call(
                kernel, signature, f"got {name}, which is a Tune and the compiler's to pick"
            )
        if name not in accepted and name != PRECISION:
            raise wrong_call(kernel, signature, f"has no parameter {name}")
        if name in given:
            raise wrong_call(kernel, signature, f"got {name} twice")
        given[name] = value
    for flag, scalar in signature.flagged.items():
        if given.get(scalar) is not None:
            given.setdefault(flag, True)
    return given


def choose(name: str, value: object, const: Const, listed: Sequence[Choice]) -> Choice:
    """The value of a const that an argument stands for."""
    try:
        return find_choice(value, listed, any_helper=const._lists_helpers)
    except LookupError:
        names = ", ".join(repr(setting_of(option)) for option in listed)
        others = ", another @iron.func or None" if const._lists_helpers else ""
        raise ArgumentError(
            f"{name} is {shown(value)}, but must be one of {names}{others}"
        ) from None


def wrong_call(kernel: str, signature: Signature, problem: str) -> ArgumentError:
    return ArgumentError(f"{kernel} {problem}; it takes ({', '.join(signature.accepted)})")
