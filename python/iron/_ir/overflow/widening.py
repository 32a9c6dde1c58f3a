"""A short term that is never less than a long one: a polynomial in the inputs' magnitudes."""

import functools
import math
import operator
from collections import Counter
from fractions import Fraction

from .terms import Atom, Term, greater

type _Polynomial = Counter[tuple[Atom, ...]]
"""The factor of each product. No atom or factor is negative."""

_PAST_EVERY_LIMIT = 2**32
_SMALL_FACTOR, _SMALL_SIZE = 8, 2**20
_MAX_QUOTIENT_WEIGHT = 150


def widened(term: Term, max_quotient_weight: int = _MAX_QUOTIENT_WEIGHT) -> Term:
    """A quotient of two inputs stays whole if it is no longer than that."""
    total = Term(0)
    if term.most <= 0:
        return total
    for atoms, factor in _above(term, max_quotient_weight).items():
        product = functools.reduce(operator.mul, map(Term.of, atoms), Term(1))
        total += product * min(math.ceil(factor), _PAST_EVERY_LIMIT)
    return total


def shortened(term: Term) -> Term:
    """Widened only if that would still take a huge dimension or scalar to reach a limit."""
    wide = widened(term)
    is_sum = all(atom.symbol != "*" and factor <= _SMALL_FACTOR for atom, factor in wide.parts)
    return wide if is_sum and wide.constant <= _SMALL_SIZE and wide.weight < term.weight else term


def _above(term: Term, max_quotient_weight: int) -> _Polynomial:
    total = _constant(max(term.constant, 0))
    for atom, factor in term.parts:
        reach = _reach(atom, 1 if factor > 0 else -1, max_quotient_weight)
        total += _product(reach, _constant(abs(factor)))
    return total


def _reach(atom: Atom, sign: int, max_quotient_weight: int) -> _Polynomial:
    """At least `sign * atom`."""
    if (most := max(sign * atom.least, sign * atom.most)) <= 1:
        return _constant(max(most, 0))
    above = functools.partial(_above, max_quotient_weight=max_quotient_weight)
    match atom.symbol, atom.operands:
        case "*", (a, b):
            return _product(above(a) | above(a * -1), above(b) | above(b * -1))
        case "//" | "cdiv", (a, b) if (
            not b.parts or atom.least < 0 or atom.weight > max_quotient_weight
        ):
            return _product(above(a * sign), _constant(Fraction(1, b.least))) + _constant(1)
        case "%", (_, b):
            return above(b)
        case "min" | "max", ends if (atom.symbol == "min") == (sign > 0):
            return min((above(end * sign) for end in ends), key=_looseness)
        case "min" | "max" | "either", ends:
            return above(ends[0] * sign) | above(ends[1] * sign)
    own = Term.of(atom)
    ((magnitude, _),) = greater(own, own * -1).parts
    return Counter({(magnitude,): 1})


def _looseness(polynomial: _Polynomial) -> tuple[bool, int, int]:
    """A scalar that is compared with sizes may well be huge."""
    has_scalar = any(atom.operands for atoms in polynomial for atom in atoms)
    return has_scalar, max(map(len, polynomial), default=0), polynomial.total()


def _constant(number: Fraction | int) -> _Polynomial:
    return Counter({(): number})


def _product(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    total: _Polynomial = Counter()
    for first, factor in a.items():
        for second, other in b.items():
            total[tuple(sorted(first + second))] += factor * other
    return +total
