"""Reading the blocks of a GGUF type."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .. import _api as iron
from .._core.formats import Format
from .._core.planes import Plane
from .._language.parts import Parts
from .._language.restoring import Restore
from .._language.values import Tensor, Tile
from ._codes import K, N, bits_at, field, source

type Fields = dict[str, Tile]


@dataclass(frozen=True)
class Block:
    """The bytes of the block that each weight is in."""

    byte: Callable[[Tile | int], Tile]

    def __getitem__(self, at: Tile | int) -> Tile:
        return self.byte(at)

    def u16(self, at: Tile | int) -> Tile:
        return self[at] | self[at + 1] << 8

    def u32(self, at: Tile | int) -> Tile:
        return self.u16(at) | self.u16(at + 2) << 16

    def striped(self, at: int, i: Tile, width: int, stripe: int = 1) -> Tile:
        """A run of `stripe` bytes holds that many weights in its lowest field, and so upwards."""
        fields = 8 // width
        byte = self[at + i // (stripe * fields) * stripe + i % stripe]
        return field(byte, width, i // stripe % fields)

    def five_bits(self, at: int, i: Tile) -> Tile:
        return self.striped(at + 4, i, 4, 16) | self.striped(at, i, 1) << 4


@dataclass(frozen=True)
class BlockRepack:
    """A type's `repack`."""

    weights: int
    size: int
    read: Callable[[Block, Tile], Fields]
    """The fields of a block's `i`th weight."""
    restore: Restore | None
    """Without it, `read` only moves or flips bits, with operators that NumPy can run too."""

    def __call__(self, n: Tile, k: Tile, blocks: Tensor) -> Fields:
        start = k // self.weights * self.size
        return self.read(Block(lambda at: bits_at(blocks, n, start + at)), k % self.weights)


def block_format(
    name: str,
    weights: int,
    size: int,
    planes: Mapping[str, Plane],
    read: Callable[[Block, Tile], Fields],
    decode: Callable[..., Parts],
    restore: Restore | None = None,
) -> Format:
    sources = {"blocks": source(iron.u8, N, K // weights * size)}
    return Format(name, weights, planes, decode, sources, BlockRepack(weights, size, read, restore))
