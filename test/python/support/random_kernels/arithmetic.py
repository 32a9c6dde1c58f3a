"""Elementwise statements, on tiles and scalars alike."""

import math

from .writer import FLOATS, INPUT_BOUND, Value, bits, limit


def broadcasts(first, second):
    return all(1 in (a, b) or a == b for a, b in zip(first[::-1], second[::-1], strict=False))


def joined(*shapes):
    rank = max(map(len, shapes))
    return tuple(map(max, zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)))


def index(w):
    """A small i32 scalar expression, which is sometimes negative."""
    scalar = w.recent(lambda value: not value.shape) if w.chance(0.5) else None
    if scalar:
        return w.converted(scalar, "i32", 5)
    return Value(w.pick("g", "n", "(g - 1)", "(n - g)"), "i32", (), 4)


def condition(w):
    first, second = index(w), w.pick(0, 1, 2, index(w))
    test = f"{first} {w.pick('<', '>', '==', '!=', '>=')} {second}"
    if w.chance(0.25):
        return f"{test} {w.pick('and', 'or', 'and not')} {index(w)} % 2 == {w.pick(0, 1)}"
    return test


def offset(w):
    return w.pick(0, 0, 0, 8, 1, -2, "g * 8", f"{index(w)} * {w.pick(1, 4, 8)}")


def loaded(w, shape, dtype=None):
    """An expression that reads a tile, or one element, from an input or a view of one."""
    tensor = w.input(len(shape) or w.pick(1, 2), dtype)
    if not shape:
        text = f"{tensor}[{', '.join(str(w.pick(0, 2, index(w))) for _ in tensor.shape)}]"
        return Value(text, tensor.dtype, (), INPUT_BOUND)
    if len(shape) < 3 and w.chance(0.15):
        tensor = w.input(len(shape) + 1, dtype)
        source = f"{tensor}[{w.pick('', ':, ')}{index(w)}]"
    else:
        source = tensor.name
    if w.chance(0.25):
        parts = (":", ":", "1:", "::2", "::-1", "n:", "g:n + 9", "2::n + 1", "20:n:-2")
        source += f"[{', '.join(w.pick(*parts) for _ in shape)}]"
    if w.chance(0.15):
        source += ".T"
    offsets = ", ".join(str(offset(w)) for _ in shape)
    pad = ", pad=1" if w.chance(0.25) else ""
    return Value(
        f"iron.load({source}, ({offsets},), {shape}{pad})", tensor.dtype, shape, INPUT_BOUND
    )


def like(w, shape, dtype, bound=math.inf):
    """An expression of exactly this type, from a visible value if there is one to suit."""
    value = w.recent(lambda value: value.shape == shape) if w.chance(0.7) else None
    return w.converted(value or loaded(w, shape, dtype), dtype, bound)


def partner(w, value, bound=math.inf):
    """A second operand that broadcasts to the first's shape."""

    def fits(other):
        shape = other.shape
        return (
            other != value
            and broadcasts(shape, value.shape)
            and joined(shape, value.shape) == value.shape
        )

    other = w.recent(fits) if w.chance(0.6) else None
    if not other:
        shape = tuple(w.pick(size, size, 1) for size in value.shape)[w.pick(0, 0, 1) :]
        other = loaded(w, shape, value.dtype)
    return w.converted(other, value.dtype, bound)


def number(w, accepts=lambda value: True):
    value = w.recent(accepts)
    return w.converted(value, w.pick("i32", "f32", "u8")) if value.dtype == "bool" else value


def binary(w):
    a, symbol = number(w), w.pick("+", "-", "*", "maximum", "minimum")
    room = limit(a.dtype) if a.dtype in FLOATS else math.inf
    room = math.isqrt(room) if symbol == "*" and room < math.inf else room / 2
    a = w.tamed(a, room)
    b = Value(str(w.pick(1, 2, 3)), a.dtype, (), 3) if w.chance(0.2) else partner(w, a, room)
    if w.chance(0.5):
        a, b = b, a
    if symbol.isalpha():
        text, bound = f"iron.{symbol}({a}, {b})", max(a.bound, b.bound)
    else:
        text, bound = f"{a} {symbol} {b}", a.bound * b.bound if symbol == "*" else a.bound + b.bound
    if symbol == "-" and a.dtype[0] == "u":
        bound = math.inf
    w.let(text, a.dtype, joined(a.shape, b.shape), bound)


def integer(w):
    a = w.recent()
    if a.dtype in FLOATS or a.dtype == "bool":
        a = w.converted(a, w.pick(*(t for t in w.dtypes if t[0] in "iu")))
    b, symbol = partner(w, a), w.pick("&", "|", "^", "<<", ">>", "//", "%", "~")
    if symbol in ("//", "%"):
        b = w.pick(
            3, 8, f"(({b} & 3) + 2)", *([-3, f"(-2 - ({b} & 3))"] if a.dtype[0] == "i" else [])
        )
    elif symbol in ("<<", ">>"):
        b = w.pick(1, bits(a.dtype) - 1, f"({b} & 7)", b)
    w.let(f"~{a}" if symbol == "~" else f"{a} {symbol} {b}", a.dtype, a.shape, math.inf)


def unary(w):
    a = number(w)
    if a.dtype in FLOATS:
        rounding = f"iron.{w.pick('floor', 'ceil', 'round', 'trunc')}({a} * {w.pick(0.5, 0.25)})"
        text = w.pick(f"-{a}", f"abs({a})", f"iron.sign({a})", rounding, rounding)
        w.let(text, a.dtype, a.shape, a.bound)
    else:
        text = w.pick(f"-{a}", f"abs({a})", f"iron.sign({a})")
        w.let(text, a.dtype, a.shape, math.inf if a.dtype[0] == "u" else a.bound)


def select(w):
    a = w.recent()
    mask = f"{a} {w.pick('<', '<=', '>', '>=', '==', '!=')} {partner(w, a)}"
    if w.chance(0.3):
        if other := w.recent(lambda value: value.dtype == "bool" and value.shape == a.shape):
            mask = f"({mask}) {w.pick('&', '|', '^', '& ~')} {other}"
        w.let(mask, "bool", a.shape, 1)
    else:
        x = like(w, a.shape, w.any_dtype())
        y = partner(w, x)
        w.let(f"iron.where({mask}, {x}, {y})", x.dtype, a.shape, max(x.bound, y.bound))


def cast(w):
    a = w.recent()
    if a.dtype in ("f32", "i32") and a.bound < 100 and w.chance(0.4):
        # Large enough for the cast to round.
        a = Value(f"({a} * 331 + 1)", a.dtype, a.shape, a.bound * 331 + 1)
    value = w.converted(a, w.pick(*w.dtypes))
    w.let(value.text, value.dtype, value.shape, value.bound)


def view(w):
    a = number(w)

    def fits(dtype):
        if bits(dtype) == bits(a.dtype):
            return True
        return a.shape and a.size <= 256 and a.shape[-1] * bits(a.dtype) % bits(dtype) == 0

    dtype = w.pick(*(t for t in w.dtypes if t[0] in "iu" and fits(t)))
    shape = a.shape and (*a.shape[:-1], a.shape[-1] * bits(a.dtype) // bits(dtype))
    # The sign of a zero depends on the order of a sum.
    text = f"iron.where({a} == 0, 1, {a})" if a.dtype in FLOATS else a.text
    w.let(f"{text}.view(iron.{dtype})", dtype, shape, math.inf)


def table(w):
    a, dtype = w.converted(w.recent(), "i32", 7), w.pick(*w.dtypes[:-1])
    values = [w.rng.randrange(2 if dtype == "bool" else 9) for _ in range(w.pick(2, 5, 16))]
    w.let(f"iron.constant({values}, iron.{dtype})[{a}]", dtype, a.shape, 8)


def helper(w):
    a = w.tamed(number(w), 50)
    b = partner(w, a, 50)
    if b.shape == a.shape:
        w.let(f"choose({a}, {b}, {index(w)})", a.dtype, a.shape, a.bound + b.bound)


HELPERS = """
@iron.func
def choose(a, b, which):
    if which > 1:
        return a
    for _ in range(which):
        return b
    return a + b
"""

STATEMENTS = {binary: 5, integer: 2, unary: 1, select: 2, cast: 3, view: 1, table: 0.5, helper: 0.5}
"""Each with its weight."""
