"""Statements that make, rearrange, reduce, multiply and store tiles."""

import math

from . import arithmetic
from .arithmetic import index, like, loaded, partner
from .writer import FLOATS, INPUT_BOUND, Value, limit, wide


def any_shape(w):
    if w.suits_fragments and w.chance(0.7):
        return dot_size(w), dot_size(w)
    while True:
        sizes = (1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 24, 32, 33, 64, 100, 256)
        shape = tuple(w.pick(*sizes) for _ in range(w.pick(1, 2, 2, 2, 3)))
        if w.largest // 64 <= math.prod(shape) <= w.largest:
            return shape


def tile(w, rank=1):
    """A value with at least that many axes."""
    while not (value := w.recent(lambda value: len(value.shape) >= rank)):
        load(w)
    return value


def load(w):
    value = loaded(w, any_shape(w), w.any_dtype())
    w.let(value.text, value.dtype, value.shape, value.bound)


def scalar(w):
    value = loaded(w, ()) if w.chance(0.7) else Value("s", "f32", (), 3)
    w.let(value.text, value.dtype, (), value.bound)


def positions(w, shape, axis):
    """The index of each element on one axis."""
    key = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
    return f"iron.arange({shape[axis]})[{key}]"


def iota(w):
    shape = any_shape(w)
    text = " + ".join(f"{positions(w, shape, a)} * {w.pick(1, 2, -1)}" for a in range(len(shape)))
    w.let(f"{text} + {index(w)}", "i32", shape, 2 * sum(shape) + 5)


def transpose(w):
    a = tile(w, 2)
    order = w.rng.sample(range(len(a.shape)), len(a.shape)) if len(a.shape) > 2 else (1, 0)
    w.let(f"{a}.transpose{tuple(order)}", a.dtype, [a.shape[axis] for axis in order], a.bound)


def reshape(w):
    a, shape = tile(w), []
    for _ in range(w.pick(0, 1, 1, 2)):
        rest = a.size // math.prod(shape)
        shape.append(w.pick(*(size for size in range(1, rest + 1) if rest % size == 0)))
    shape = (*shape, a.size // math.prod(shape))
    w.let(f"{a}.reshape({shape})", a.dtype, shape, a.bound)


def part(w):
    a, key, shape = tile(w), [], []
    for size in a.shape:
        start, step = w.rng.randrange(size), w.pick(1, 1, 2, 3, -1)
        half = max(size // 2, 1)
        text, length = w.pick(
            (":", size),
            (f":{half}", half),
            (f"{size - half}:", half),
            (f"{start}::{step}", len(range(size)[start::step])),
            (str(w.pick(start, index(w))), None),
        )
        key.append(text)
        shape += [length] if length else []
    w.let(f"{a}[{', '.join(key)}]", a.dtype, shape, a.bound)


def concatenate(w):
    a = tile(w)
    axis = w.rng.randrange(len(a.shape))
    parts = [a]
    for _ in range(w.pick(1, 1, 2)):
        size = w.pick(a.shape[axis], a.shape[axis], 1, 3)
        parts.append(like(w, (*a.shape[:axis], size, *a.shape[axis + 1 :]), a.dtype))
    shape = (*a.shape[:axis], sum(p.shape[axis] for p in parts), *a.shape[axis + 1 :])
    if math.prod(shape) <= 2 * w.largest:
        text = f"iron.concatenate(({', '.join(map(str, parts))}), {axis})"
        w.let(text, a.dtype, shape, max(p.bound for p in parts))


def broadcast(w):
    """Adds an axis, and stretches it against another operand."""
    a = w.recent(lambda value: len(value.shape) < 3 and value.size <= w.largest // 2)
    if not a:
        return
    axis = w.rng.randint(0, len(a.shape))
    key = ", ".join([":"] * axis + ["None"])
    size = w.pick(*(size for size in (2, 3, 8, 16, 33) if size * a.size <= w.largest))
    shape = (*a.shape[:axis], size, *a.shape[axis:])
    b = like(w, shape, a.dtype)
    w.let(f"iron.maximum({a}[{key}], {b})", a.dtype, shape, max(a.bound, b.bound))


def summable(w, value, count):
    """A value of which that many add up exactly."""
    return w.tamed(value, FLOATS["f32"] // count) if value.dtype in FLOATS else value


def reduce(w):
    a = tile(w)
    function = w.pick("sum", "sum", "max", "min", "argmax", "argmin", "prod", "any", "all")
    axis, keeps = w.pick(None, *range(len(a.shape)), *range(len(a.shape))), w.chance(0.5)
    axes = range(len(a.shape)) if axis is None else [axis]
    count = math.prod(a.shape[each] for each in axes)
    shape = [1 if i in axes else size for i, size in enumerate(a.shape) if keeps or i not in axes]
    dtype, bound = a.dtype, a.bound
    if function == "sum":
        a = summable(w, a, count)
        dtype, bound = wide(a.dtype), a.bound * count
    elif function == "prod" and a.dtype in FLOATS:
        a, dtype, bound = f"iron.where({a} < 0, -1.0, 1.0)", "f32", 1
    elif function == "prod":
        a, dtype, bound = a if a.dtype == "bool" else f"({a} | 1)", wide(a.dtype), math.inf
    elif function.startswith("a"):
        dtype, bound = ("i32", count) if function.startswith("arg") else ("bool", 1)
    w.let(f"iron.{function}({a}, {axis}, keepdims={keeps})", dtype, shape, bound)


def scan(w):
    a = tile(w)
    axis = w.rng.randrange(len(a.shape))
    a = summable(w, a, a.shape[axis])
    w.let(f"iron.cumsum({a}, {axis})", wide(a.dtype), a.shape, a.bound * a.shape[axis])


def gather(w):
    a, tensor = w.converted(tile(w), "i32", 20), w.input(w.pick(1, 2))
    others = [w.pick(index(w), positions(w, a.shape, len(a.shape) - 1)) for _ in tensor.shape[1:]]
    indices = ", ".join(map(str, [a, *others]))
    w.let(f"iron.gather({tensor}, ({indices},), pad=1)", tensor.dtype, a.shape, INPUT_BOUND)


def take(w):
    a, length = tile(w), w.pick(2, 5, 8)
    if a.size // a.shape[-1] * length <= w.largest:
        key = like(w, (length,), "i32", max(a.shape[-1], 3))
        w.let(f"{a}[..., {key}]", a.dtype, (*a.shape[:-1], length), a.bound)


def dot_size(w):
    return w.pick(16, 16, 32) if w.suits_fragments else w.pick(16, 16, 32, 8, 24, 48, 5, 17, 1)


def product(w, shape=None):
    """The operands of a dot, as text, and the dtype, shape and bound of their product."""
    dtype = w.pick(*["f16"] * (16 if w.suits_fragments else 1), "bf16", "f32", "i8", "i32")

    def operand(shape):
        if w.chance(0.3):
            flipped = like(w, shape[::-1], dtype, 7)
            return Value(f"{flipped}.T", dtype, shape, flipped.bound)
        return like(w, shape, dtype, 7)

    def suits(value):
        rows = shape[0] if shape else value.shape and value.shape[0]
        return len(value.shape) == 2 and max(value.shape) <= 48 and value.shape[0] == rows

    earlier = w.recent(suits) if w.chance(0.6) else None
    rows = shape[0] if shape else dot_size(w)
    a = w.converted(earlier, dtype, 7) if earlier else operand((rows, dot_size(w)))
    shape = shape or (a.shape[0], dot_size(w))
    b = operand((a.shape[1], shape[1]))
    return Value(f"{a}, {b}", wide(dtype), shape, a.bound * b.bound * a.shape[1])


def dot(w):
    p = product(w)
    if w.chance(0.3):
        acc = like(w, p.shape, p.dtype, 1000)
        p = Value(f"{p}, {acc}", p.dtype, p.shape, p.bound + acc.bound)
    result = w.let(f"iron.dot({p})", p.dtype, p.shape, p.bound)
    if w.chance(0.5):
        w.used.add(result.text)
        other = partner(w, result, 7)
        w.let(f"{result} {w.pick('+', '*')} {other}", p.dtype, p.shape, p.bound * 7 + 7)


def store(w, value=None):
    value = value or w.recent()
    tensor, offsets = w.output("Out", value.dtype, value.shape)
    value, extra = w.converted(value, tensor.dtype), len(offsets) - len(value.shape)
    if not value.shape:
        w.emit(f"{tensor}[{', '.join(offsets)}] = {value}")
    elif w.chance(0.15):
        places = (
            f"{start} + {positions(w, value.shape, a)}" for a, start in enumerate(offsets[extra:])
        )
        flipped = f"{value}[::-1]" if w.chance(0.5) else value
        w.emit(f"iron.scatter({tensor}, ({', '.join([*offsets[:extra], *places])},), {flipped})")
    elif extra and w.chance(0.5):
        view = f"{tensor}[{', '.join(offsets[:extra])}]"
        w.emit(f"iron.store({view}, ({', '.join(offsets[extra:])},), {value})")
    else:
        key = f"[{', '.join(['None'] * extra)}]" if extra else ""
        w.emit(f"iron.store({tensor}, ({', '.join(offsets)},), {value}{key})")


def in_place(w):
    """Changes a tile of a tensor, and may read it back in another layout."""
    a = w.recent(lambda value: len(value.shape) == 2)
    if not a:
        return
    tensor, offsets = w.output("InOut", a.dtype, a.shape)
    place = f"{tensor}, ({', '.join(offsets)})"
    dtype, bound = tensor.dtype, min(limit(tensor.dtype), 100)
    if dtype not in ("bool", "i64", "u64") and w.chance(0.3):
        rows = f"{offsets[0]} + {positions(w, a.shape, 0)} // 2"
        function = w.pick("max", "min", *([] if dtype in FLOATS else ["add", "xor"]))
        value = w.converted(a, dtype, bound)
        w.emit(f"iron.atomic_{function}({tensor}, ({rows}, {positions(w, a.shape, 1)}), {value})")
        return
    old = w.let(f"iron.load({place}, {a.shape})", dtype, a.shape, bound)
    turned = f"{old}{w.pick('', '[::-1]', '[:, ::-1]')}"
    w.emit(f"iron.store({place}, iron.maximum({turned}, {w.converted(a, dtype, bound)}))")
    if w.chance(0.5):
        text = f"iron.load({tensor}.T, ({', '.join(offsets[::-1])}), {a.shape[::-1]})"
        w.let(text, dtype, a.shape[::-1], bound)


REARRANGING = {transpose: 2, reshape: 2, part: 2, concatenate: 1.5, broadcast: 1.5, take: 0.5}
STATEMENTS = {
    **arithmetic.STATEMENTS,
    **REARRANGING,
    load: 1,
    scalar: 0.5,
    iota: 0.7,
    reduce: 4,
    scan: 1.5,
    gather: 1,
    store: 1,
    in_place: 1.5,
}
