"""Has the host refuse each call for which a kernel's arithmetic on dimensions would wrap.

Sums and products may wrap on the way, so a value is checked where something else uses it. Few need
a check: most can be shown to fit for every call, or are used only by the host, which has 64 bits.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from ..._core.axes import MAX_INDEX
from ..._core.dtypes import BY_NAME, i32
from ..._core.errors import CompileError
from ..._language.symbolic import Settles
from ..._language.values import Tile
from ..builder import IRBuilder
from ..operations import Block, Operation, Value
from . import intervals
from .intervals import ONE, ZERO, Interval, exactly, point
from .liveness import used_on_device
from .orders import Orders
from .relations import Relations
from .terms import Atom, Term, greater, named
from .widening import shortened, widened

type _Conditions = tuple[Term, ...]
"""Of the branches round an op. Each is 1 for a call that takes its branch, and otherwise 0."""
type _Rule = Callable[..., Interval | None]

_MAX_WEIGHT = 750
"""Of a check, which the compiler must be able to write out."""
_MAX_SUM_WEIGHT = 250
_WEIGHT_OF_A_CONDITION = 20
_MAX_EXACT_WEIGHT = 600
"""Of all of a kernel's checks. Each variant has their text, and each new shape works them out."""
_MAX_SHOWN = 60
_UNNAMED = "a size or an offset"
_MAX_OFFSET = 2**32 - 2**21
"""An offset that wraps is negative, and so still outside its tensor, if a whole tile from it is."""
_HASH_FACTOR = 2**16
"""A place times an odd constant past this is meant to wrap."""

_REARRANGING = ("splat", "broadcast", "expand_dims", "transpose", "reshape", "slice")
_EXACT_IN_LOW_BITS: dict[str, _Rule] = {
    "arith.addi": intervals.add,
    "arith.subi": intervals.subtract,
    "arith.muli": intervals.multiply,
    "arith.shli": intervals.shift_left,
    "math.ipowi": intervals.power,
    "arith.andi": intervals.bitwise_and,
    "arith.ori": intervals.bitwise_or,
    "arith.xori": intervals.bitwise_xor,
    **dict.fromkeys((f"iron.{name}" for name in _REARRANGING), lambda same: same),
}
"""Their results are right if they fit, even if their operands do not."""
_RULES: dict[str, _Rule] = {
    **_EXACT_IN_LOW_BITS,
    "arith.floordivsi": intervals.divide,
    "arith.ceildivsi": functools.partial(intervals.divide, up=True),
    "arith.shrsi": intervals.shift_right,
    "arith.minsi": intervals.least,
    "arith.maxsi": intervals.most,
    "math.absi": intervals.absolute,
    "remainder": intervals.remainder,
    "left_shift": intervals.shift_left,
    "right_shift": intervals.shift_right,
}
_LOGIC: dict[str, Callable[[Term, Term], Term]] = {
    "arith.andi": operator.mul,
    "arith.ori": lambda a, b: ZERO.is_below(a + b),
    "arith.xori": Term.differs,
}
_PREDICATES: Sequence[Callable[[Term, Term], Term]] = (
    lambda a, b: ONE - a.differs(b),
    Term.differs,
    Term.is_below,
    lambda a, b: ONE - b.is_below(a),
    lambda a, b: b.is_below(a),
    lambda a, b: ONE - a.is_below(b),
)
"""In the order of arith's signed ones."""
_NEVER_GROWING = ("arith.floordivsi", "arith.ceildivsi", "arith.minsi", "arith.maxsi")
"""Their results fit if their operands do."""
_NEVER_OVERFLOWING = ("iron.grid", "iron.dim", "arith.constant", *_NEVER_GROWING)
_FIRST_INDEX = {
    "iron.load": 1,
    "iron.gather": 1,
    "iron.store": 2,
    "iron.scatter": 2,
    "iron.update": 2,
}


@dataclass(frozen=True)
class _Check:
    reach: Term
    limit: int
    conditions: _Conditions
    subject: str

    def covers(self, other: "_Check") -> bool:
        is_wider = self.conditions == other.conditions[: len(self.conditions)]
        return is_wider and (other.reach - self.reach).most <= other.limit - self.limit


def refuse_overflow(builder: IRBuilder, body: Block, scalars: Mapping[str, Tile]) -> None:
    """Adds the checks to a finished kernel."""
    used, swizzled = (used_on_device(body, reads_grid=reads) for reads in (False, True))
    checks, for_grid = _checks_of(builder, body, scalars, used), []
    # A schedule that reorders workgroups has the device work out the grid too.
    others = [op for op in swizzled - used if isinstance(op, Operation)]
    is_flat = all(len(op.operands) < 2 for op in others if op.name == "iron.grid")
    if not is_flat and any(op.name not in _NEVER_OVERFLOWING for op in others):
        try:
            for_grid = _checks_of(builder, body, scalars, swizzled)
        except CompileError:
            never = builder.constant(False, BY_NAME["bool"])
            builder.require_if_swizzled(never, "the host cannot check the grid's size")

    builder.op_count = 0  # The limit is on the author's operations.
    for check in checks:
        builder.require(*_requirement(check))
    for check in for_grid:
        if not any(known.covers(check) for known in checks):
            builder.require_if_swizzled(*_requirement(check))


def _checks_of(
    builder: IRBuilder, body: Block, scalars: Mapping[str, Tile], used: set[Operation | Value]
) -> list[_Check]:
    search = _Search(builder, body, used)
    for name, scalar in scalars.items():
        if scalar.dtype.kind == "bool":
            search.known[scalar._handle] = point(named(name, scalar, 0, 1))
        elif scalar.dtype.kind != "float" and (scalar.dtype is i32 or scalar.dtype.bits < 32):
            limits = np.iinfo(scalar.dtype.numpy)
            term = named(name, scalar, int(limits.min), int(limits.max))
            search.known[scalar._handle] = point(term)
    search.visit(body, ())

    checks = search.checks
    if sum(check.reach.weight for check in checks) > _MAX_EXACT_WEIGHT:
        short = (replace(each, reach=shortened(each.reach), subject=_UNNAMED) for each in checks)
        checks = functools.reduce(_with_check, short, [])
    return checks


def _requirement(check: _Check) -> tuple[Tile, str]:
    holds = (check.reach - check.reach.constant).emit() <= check.limit - check.reach.constant
    weight = check.reach.weight
    for condition in check.conditions:
        if (weight := weight + condition.weight + _WEIGHT_OF_A_CONDITION) <= _MAX_WEIGHT:
            holds |= condition.emit() == 0
    return holds, f"{check.subject} overflows the i32 that the kernel computes it in"


class _Search:
    def __init__(self, builder: IRBuilder, body: Block, used: set[Operation | Value]) -> None:
        self.known: dict[Value, Interval] = {}
        self.checks: list[_Check] = []
        self._builder = builder
        self._used = used
        self._extents: Sequence[Interval | None] = ()
        self._fitting: set[Value] = set()
        self._orders = Orders(self.known)
        self._relations = Relations(body, self.known, builder.notes)

    def visit(self, block: Block, conditions: _Conditions) -> None:
        self._apply_notes(block.arguments)
        for op in block.operations:
            operands = [self.known.get(value) for value in op.operands]
            if op.name == "scf.if":
                self._branch(op, operands[0], conditions)
                continue
            if op.name == "scf.yield" and op not in self._used:
                continue
            is_hash = _is_hash(op, operands)
            result = None if is_hash else self._result(op, operands)
            is_kept = result is not None and self._keep(op.results[0], result)
            if not is_kept and op in self._used and _is_power_of_sizes(op, operands):
                raise CompileError(
                    "this power of a dimension may overflow i32, and the host cannot check it",
                    "convert the base with .astype(iron.i64), or to iron.u32 for it to wrap",
                )._at(*op.place)
            passes_on = is_kept and (op.name in _EXACT_IN_LOW_BITS or op.name == "arith.select")
            if op in self._used and not (passes_on or is_hash):
                self._check_operands(op, operands, conditions)
                if op.name in _NEVER_GROWING:
                    self._fitting.add(op.results[0])
            if op.name == "iron.grid":
                self._extents = operands
            elif op.name == "scf.for":
                self._bound_carried(op)
            for region in op.regions:
                self.visit(region, conditions)
            self._apply_notes(op.results)

    def _result(self, op: Operation, operands: Sequence[Interval | None]) -> Interval | None:
        if op.element not in ("i32", "i1"):
            return None
        match op.name, operands:
            case "arith.constant", _:
                return intervals.of_constant(op)
            case "iron.dim", _:
                name, size = self._builder.dimension_of(op.results[0])
                term = named(name, size, 0, MAX_INDEX)
                return Interval(term, term, is_size=True)
            case "iron.setting_in" | "iron.present", _:
                # The host cannot work it out, so a check that needs it is made for each value.
                needed = functools.partial(_settle, self._builder.setting_tests[op])
                return point(Term.of(Atom(str(op.attributes), 0, 1, 0, needed)))
            case "iron.iota", _:
                length = int(op.types[0].removeprefix("tensor<").partition("x")[0])
                return Interval(ZERO, Term(length - 1), varies=True)
            case "iron.thread_id", _:
                return Interval(ZERO, Term((self._builder.threads or 1) - 1), varies=True)
            case "iron.simd_lane" | "iron.simd_id" | "iron.simd_size", _:
                return Interval(ZERO, Term(self._builder.threads or 1), varies=True)
            case "iron.program_id", _:
                extent = [*self._extents, exactly(1), exactly(1)][int(op.attributes["axis"])]
                if extent is None:
                    return None
                last = extent.high.capped(MAX_INDEX) - 1
                return Interval(ZERO, last, is_place=extent.is_size, varies=True)
            case "arith.extui" | "arith.extsi", [Interval() as narrow]:
                is_cast_first = (op.name == "arith.extui" and not narrow.is_natural) or (
                    op.name == "arith.extsi" and narrow.high.most in (255, 65535)
                )
                return None if is_cast_first else narrow
            case _ if op in self._builder.unsigned_operands:
                return None
            case "arith.subi", [Interval(), Interval()]:
                return self._difference(*op.operands)
            case "arith.select", [condition, Interval() as a, Interval() as b]:
                return intervals.choose(condition, a, b)
            case "arith.cmpi", [Interval() as a, Interval() as b]:
                predicate = int(op.attributes["predicate"])
                self._orders.add_comparison(op.results[0], predicate, *op.operands)
                return intervals.compared(_PREDICATES[predicate], a, b)
            case name, [Interval() as a, Interval() as b] if op.element == "i1" and name in _LOGIC:
                self._orders.add_logic(op.results[0], name, *op.operands)
                return intervals.compared(_LOGIC[name], a, b)
        rule = _RULES.get(op.name)
        return rule(*operands) if rule and all(operands) else None

    def _apply_notes(self, values: Sequence[Value]) -> None:
        for value in values:
            if value not in self._builder.notes:
                continue
            function, given = self._builder.notes[value]
            parts = [exactly(v) if isinstance(v, int) else self.known.get(v._handle) for v in given]
            self.known.pop(value, None)
            if function == "range" and parts[0] and parts[1]:
                self._keep(value, intervals.counter(parts[0], parts[1], parts[2]))
            elif all(parts) and (result := _RULES[function](*parts)):
                self._keep(value, result)

    def _keep(self, value: Value, result: Interval) -> bool:
        low = _writable(result.low * -1)
        high = _writable(result.high)
        if low and high:
            self.known[value] = replace(result, low=low * -1, high=high)
        return value in self.known

    def _branch(self, op: Operation, holds: Interval | None, conditions: _Conditions) -> None:
        inner = [conditions, conditions]
        if holds and holds.exact:
            inner = [(*conditions, holds.exact), (*conditions, ONE - holds.exact)]
        given = []
        for arm, reached, is_taken in zip(op.regions, inner, (True, False), strict=True):
            narrowed = self._orders.narrowed_by(op.operands[0], is_taken)
            outside = {value: self.known[value] for value in narrowed}
            self.known |= narrowed
            self.visit(arm, reached)
            given.append([self.known.get(value) for value in arm.operations[-1].operands])
            self.known |= outside
        yielded = [arm.operations[-1].operands for arm in op.regions]
        for result, if_true, if_false in zip(op.results, *yielded, strict=True):
            self._orders.add_choice(result, op.operands[0], if_true, if_false)
        for result, a, b in zip(op.results, *given, strict=True):
            is_kept = a and b and self._keep(result, intervals.choose(holds, a, b))
            if result in self._used and not is_kept:
                for value, reached in zip((a, b), inner, strict=True):
                    if value and value.is_size:
                        self._check(value, MAX_INDEX, reached)

    def _bound_carried(self, loop: Operation) -> None:
        """Bounds the variables that each trip adds the same to, or multiplies by the same."""
        start, stop, step, *initial = loop.operands
        (body,) = loop.regions
        if not all(value in self.known for value in (start, stop, step)):
            return
        span = self._difference(stop, start)
        trips = greater(span.high, ZERO).divided(self.known[step].low, up=True)
        ends = zip(initial, body.arguments[1:], body.operations[-1].operands, strict=True)
        for (first, before, after), result in zip(ends, loop.results, strict=True):
            if not (given := self.known.get(first)):
                continue
            added = self._relations.increase(before, after)
            factor = self._relations.growth(before, after)
            if not any(part and part.is_size for part in (given, added, factor)):
                continue
            for value, most in ((before, greater(trips - 1, ZERO)), (result, trips)):
                count = Interval(ZERO, most, varies=True)
                if added:
                    self._keep(value, intervals.add(given, intervals.multiply(added, count)))
                elif factor and not trips.parts and (grown := intervals.power(factor, count)):
                    self._keep(value, intervals.multiply(given, grown))

    def _difference(self, a: Value, b: Value) -> Interval:
        plain = intervals.subtract(self.known[a], self.known[b])
        close = None if plain.exact else self._relations.difference(a, b)
        return replace(plain, low=close.low, high=close.high) if close else plain

    def _check_operands(
        self, op: Operation, operands: Sequence[Interval | None], conditions: _Conditions
    ) -> None:
        unsigned = self._builder.unsigned_operands.get(op, ())
        meets_a_size = op.name == "arith.cmpi" and any(v and v.is_size for v in operands)
        for place, value in enumerate(operands):
            if value is None or not (value.is_size or value.is_place):
                continue
            if op.operands[place] in self._fitting:
                continue
            is_unsigned = op.operands[place] in unsigned
            if place in _indices_of(op):
                self._check(value, _MAX_OFFSET, conditions)
            elif is_unsigned and (op.name == "arith.cmpi" or not value.varies):
                self._check(value, 2**32 - 1, conditions)
            elif not is_unsigned and (value.is_size or meets_a_size):
                self._check(value, MAX_INDEX, conditions)

    def _check(self, value: Interval, most: int, conditions: _Conditions) -> None:
        is_short = value.exact and len(str(value.exact)) <= _MAX_SHOWN
        subject = str(value.exact) if is_short else _UNNAMED
        for reach, limit in ((value.high, most), (value.low * -1, MAX_INDEX + 1)):
            if reach.most > limit:
                self.checks = _with_check(self.checks, _Check(reach, limit, conditions, subject))


def _settle(setting: str) -> NoReturn:
    raise Settles(setting)


def _writable(bound: Term) -> Term | None:
    """An upper bound that is at least as large. Long sums are cut short before products of them."""
    if bound.weight > _MAX_SUM_WEIGHT:
        bound = shortened(bound)
    if bound.weight > _MAX_WEIGHT or not bound.has_small_numbers:
        bound = widened(bound)
    if bound.weight > _MAX_WEIGHT:
        bound = widened(bound, max_quotient_weight=0)
    return bound if bound.weight <= _MAX_WEIGHT and bound.has_small_numbers else None


def _with_check(checks: list[_Check], new: _Check) -> list[_Check]:
    if any(old.covers(new) for old in checks):
        return checks
    return [*(old for old in checks if not new.covers(old)), new]


def _indices_of(op: Operation) -> range:
    """Which operands are offsets or indices. A pad, or an expected value, may follow them."""
    has_more = op.attributes.get("operandSegmentSizes", "").endswith(" 1>")
    return range(_FIRST_INDEX.get(op.name, len(op.operands)), len(op.operands) - has_more)


def _is_power_of_sizes(op: Operation, operands: Sequence[Interval | None]) -> bool:
    is_size = any(value and value.is_size for value in operands)
    return op.name == "math.ipowi" and is_size and all(operands)


def _is_hash(op: Operation, operands: Sequence[Interval | None]) -> bool:
    """Whether an op mixes the bits of what is not a whole size, and so is meant to wrap."""
    if any(value and value.is_size and not value.varies for value in operands):
        return False
    factors = (value.constant or 0 for value in operands if value and op.name == "arith.muli")
    mixes = op.name == "arith.xori" and op.element != "i1"
    return mixes or any(abs(factor) > _HASH_FACTOR and factor % 2 for factor in factors)
