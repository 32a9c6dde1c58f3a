"""Puts a bundle's modules in packs, where each is deflated against the one before it.

Modules of one kernel differ little between formats and targets, so this saves about nine tenths.
"""

import itertools
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from .packing import Contents

_RECORD = struct.Struct("<32sII")
_PACK_BYTES = 1 << 20
"""The runtime inflates a whole pack to get one module."""
_COMPARED_AT_ONCE = 2048
_SKETCH_BITS = 14


class Packed(NamedTuple):
    module_bytes: int
    code: bytes


def with_packs(contents: Contents) -> Contents:
    """Uses up `contents`."""
    from .. import _compiler

    variants = [[v for v in e["variants"] if "module" in v] for e in contents.manifest["entries"]]
    codes = {path: _compiler.encode_module(binary) for path, binary in contents.modules.items()}
    packs, moved = [bytearray()], dict[str, str]()
    for own in variants:
        paths = dict.fromkeys(each["module"] for each in own if each["module"] not in moved)
        for batch in itertools.batched(paths, _COMPARED_AT_ONCE):
            for path in (batch[place] for place in _by_likeness([codes[p] for p in batch])):
                if len(packs[-1]) > _PACK_BYTES:
                    packs.append(bytearray())
                name, code = PurePosixPath(path).stem, codes[path]
                packs[-1] += _RECORD.pack(name.encode(), len(contents.modules[path]), len(code))
                packs[-1] += code
                moved[path] = f"packs/{len(packs) - 1}/{name}.spv"
    for variant in itertools.chain(*variants):
        # Tuned variants may share one dict.
        variant["module"] = moved.get(variant["module"], variant["module"])
    checksums = {new: zlib.crc32(contents.modules[old]) for old, new in moved.items()}
    files = {f"packs/{number}.bin": bytes(data) for number, data in enumerate(packs) if data}
    return Contents(contents.manifest | {"checksums": checksums}, files)


def pack_of(path: str) -> str | None:
    """The file that holds a module, unless it has one of its own."""
    return f"{path.rpartition('/')[0]}.bin" if path.startswith("packs/") else None


def read_pack(file: str, data: bytes) -> dict[str, Packed]:
    """By the modules' paths."""
    found, at = {}, 0
    while at + _RECORD.size <= len(data):
        name, size, length = _RECORD.unpack_from(data, at)
        at += _RECORD.size + length
        path = f"{file.removesuffix('.bin')}/{name.decode(errors='replace')}.spv"
        found[path] = Packed(size, data[at - length : at])
    return found


def _by_likeness(codes: Sequence[bytes]) -> Iterator[int]:
    """Goes from each to the one that has most of its runs of eight bytes."""
    sketches = np.zeros((len(codes), 1 << _SKETCH_BITS), np.float32)
    for sketch, code in zip(sketches, codes, strict=True):
        runs = np.ndarray(len(code) - 7, "<u8", code, strides=(1,))
        sketch[runs * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _SKETCH_BITS)] = 1
    # These sums are of whole numbers, so they are exact, and the order is the same everywhere.
    shared, sizes = sketches @ sketches.T, sketches.sum(axis=1)
    likeness, place = shared / (sizes[:, None] + sizes - shared), 0
    for _ in codes:
        yield place
        likeness[:, place] = -1
        place = int(likeness[place].argmax())
