"""ggml's functions of each element, for `iron.ops.map`."""

import math
from typing import Any

import iron

type Tile = Any


@iron.func
def absolute(x: Tile) -> Tile:
    return abs(x)


@iron.func
def sign(x: Tile) -> Tile:
    return step(x) - step(-x)


@iron.func
def negative(x: Tile) -> Tile:
    return -x


@iron.func
def step(x: Tile) -> Tile:
    return iron.where(x > 0, 1.0, 0.0)


@iron.func
def square(x: Tile) -> Tile:
    return x * x


@iron.func
def round_away(x: Tile) -> Tile:
    whole = iron.trunc(x)
    return iron.where(abs(x - whole) >= 0.5, whole + iron.sign(x), whole)


def _named(name: str, function: Any) -> Any:
    """A bundle knows a helper by its name."""

    def apply(x: Tile) -> Tile:
        return function(x)

    apply.__name__ = name
    return iron.func(apply)


_MATHS = "sqrt log sin cos exp expm1 tanh sigmoid floor ceil trunc"


@iron.func
def relu(x: Tile) -> Tile:
    return iron.maximum(x, 0.0)


@iron.func
def elu(x: Tile) -> Tile:
    return iron.where(x > 0, x, iron.expm1(x))


@iron.func
def silu(x: Tile) -> Tile:
    return x * iron.sigmoid(x)


@iron.func
def gelu(x: Tile) -> Tile:
    return 0.5 * x * (1 + iron.erf(x * math.sqrt(0.5)))


@iron.func
def gelu_tanh(x: Tile) -> Tile:
    return x * iron.sigmoid(x * (1 + 0.044715 * x * x) * math.sqrt(8 / math.pi))


@iron.func
def gelu_quick(x: Tile) -> Tile:
    return x * iron.sigmoid(1.702 * x)


@iron.func
def hardsigmoid(x: Tile) -> Tile:
    return clamp((x + 3) * (1 / 6), 0.0, 1.0)


@iron.func
def hardswish(x: Tile) -> Tile:
    return x * hardsigmoid(x)


@iron.func
def softplus(x: Tile) -> Tile:
    return relu(x) + iron.log1p(iron.exp(-abs(x)))


@iron.func
def filled(x: Tile, value: Tile) -> Tile:
    return iron.full(x.shape, value)


@iron.func
def leaky_relu(x: Tile, slope: Tile) -> Tile:
    return iron.where(x > 0, x, x * slope)


@iron.func
def affine(x: Tile, scale: Tile, bias: Tile) -> Tile:
    return x * scale + bias


@iron.func
def clamp(x: Tile, low: Tile, high: Tile) -> Tile:
    return iron.maximum(iron.minimum(x, high), low)


@iron.func
def xielu(x: Tile, below: Tile, above: Tile, slope: Tile, eps: Tile) -> Tile:
    curve = iron.where(x > 0, above * x * x, below * (iron.expm1(iron.minimum(x, eps)) - x))
    return curve + slope * x


@iron.func
def plus(a: Tile, b: Tile) -> Tile:
    return a + b


@iron.func
def minus(a: Tile, b: Tile) -> Tile:
    return a - b


@iron.func
def times(a: Tile, b: Tile) -> Tile:
    return a * b


@iron.func
def over(a: Tile, b: Tile) -> Tile:
    return a / b


def _gated(name: str, activation: Any) -> Any:
    def apply(gate: Tile, up: Tile) -> Tile:
        return activation(gate) * up

    apply.__name__ = name
    return iron.func(apply)


_GATES = {
    "reglu": relu,
    "swiglu": silu,
    "geglu": gelu,
    "geglu_tanh": gelu_tanh,
    "geglu_quick": gelu_quick,
}


@iron.func
def kept(x: Tile, is_kept: Tile, otherwise: Tile) -> Tile:
    return iron.where(is_kept != 0, x, otherwise)


@iron.func
def over_root(x: Tile, squares: Tile, least: Tile) -> Tile:
    return x / iron.maximum(iron.sqrt(squares), least)


@iron.func
def over_clamped(a: Tile, b: Tile, low: Tile, high: Tile) -> Tile:
    return a / clamp(b, low, high)


@iron.func
def clamped_swiglu(gate: Tile, up: Tile, limit: Tile, sharpness: Tile, shift: Tile) -> Tile:
    gate = iron.minimum(gate, limit)
    return gate * iron.sigmoid(sharpness * gate) * (clamp(up, -limit, limit) + shift)


@iron.func
def masked(x: Tile, mask: Tile, slope: Tile, scale: Tile) -> Tile:
    return x * scale + mask * slope


@iron.func
def cosine_at(position: Tile, rate: Tile, divisor: Tile, size: Tile) -> Tile:
    return iron.cos(position * (rate / divisor)) * size


@iron.func
def sine_at(position: Tile, rate: Tile, divisor: Tile, size: Tile) -> Tile:
    return iron.sin(position * (rate / divisor)) * size


BY_OPERANDS = {
    (1, 0): [
        *(absolute, sign, negative, step, square, round_away),
        *(_named(name, getattr(iron, name)) for name in _MATHS.split()),
        *(relu, elu, silu, gelu, gelu_tanh, gelu_quick, hardsigmoid, hardswish, softplus),
    ],
    (1, 1): [filled, leaky_relu],
    (1, 2): [affine, clamp],
    (1, 4): [xielu],
    (2, 0): [plus, minus, times, over, *(_gated(*each) for each in _GATES.items())],
    (2, 1): [kept, over_root],
    (2, 2): [over_clamped],
    (2, 3): [clamped_swiglu],
    (3, 1): [masked, cosine_at, sine_at],
}
"""By how many tensors and scalars they take."""
