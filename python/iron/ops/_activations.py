"""Activations, on f32 tiles."""

import math

from .. import _api as iron
from ._common import Tile


@iron.func
def relu(x: Tile) -> Tile:
    return iron.maximum(x, 0.0)


@iron.func
def gelu(x: Tile) -> Tile:
    return 0.5 * x * (1 + iron.erf(x * math.sqrt(0.5)))


@iron.func
def gelu_tanh(x: Tile) -> Tile:
    # 0.5 * (1 + tanh(z)) is sigmoid(2 * z), which loses nothing to cancellation.
    return x * iron.sigmoid(x * (1 + 0.044715 * x * x) * math.sqrt(8 / math.pi))


@iron.func
def silu(x: Tile) -> Tile:
    return x * iron.sigmoid(x)


@iron.func
def sigmoid(x: Tile) -> Tile:
    return iron.sigmoid(x)


@iron.func
def tanh(x: Tile) -> Tile:
    return iron.tanh(x)


Activation = iron.Const[None, relu, gelu, gelu_tanh, silu, sigmoid, tanh]
