"""The entry `repack.<format>`, which fills quantised rows from a format's sources."""

import dataclasses
import functools
import linecache
from types import FunctionType

from .. import _api as iron
from .._core.errors import ArgumentError
from .._core.formats import Format
from .._core.planes import PADDED_N, PADDINGS, TOTAL, Slice
from .._jit.kernel import Kernel
from .._language.repacking import Sources, all_slices, packed_words, source_weights
from .._language.values import Tensor, Tile
from ._codes import K, N

_ROWS, _WORDS = 8, 32
_PADDING_FAULT = f"{PADDED_N} must be N, or N rounded up to a multiple of 4 or of 8"


@functools.lru_cache(maxsize=1024)
def repack_entry(format: Format) -> Kernel:
    """The kernel `repack.<name>`, which takes the sources, the settings and then `w`."""
    if format.repack is None:
        raise ArgumentError(f"the format {format.name} has no repack function")
    # A kernel is compiled from its text, and its parameters are the format's to name.
    names = ", ".join([*format.sources, *format.settings])
    text = f"def repack({names}, w):\n    _fill(w, ({names},))\n"
    file = f"<repack of {names}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    scope: dict[str, FunctionType] = {}
    exec(compile(text, file, "exec"), {"_fill": _fill}, scope)
    weights = iron.Out.__class_getitem__((format, N, K))
    # Scalars, since a call that left out a const would get its first value.
    settings = dict.fromkeys(format.settings, iron.i32)
    scope["repack"].__annotations__ = {**format.sources, **settings, "w": weights}
    kernel = Kernel(scope["repack"], {})
    name = f"repack.{format.name}"
    return kernel._with(dataclasses.replace(kernel._definition, name=name, tuned_as=None))


@iron.func
def _fill(w: Tensor, sources: Sources) -> None:
    format, (rows, length) = w.dtype, w.shape
    for name, value in zip(format.settings, sources[len(format.sources) :], strict=True):
        allowed = format.settings[name]
        iron.require(_is_among(value, allowed), _must_be_among(name, allowed))
    if _is_padded(format):
        sizes: tuple[Tile | int, ...] = ()
        for padding in PADDINGS:
            sizes += (iron.cdiv(rows, padding) * padding,)
        iron.require(_is_among(PADDED_N, sizes), _PADDING_FAULT)
    slices = all_slices(w)
    longest = slices[0][1].shape[1]
    for _, words in slices[1:]:
        longest = max(longest, words.shape[1])
    i, j = iron.grid(iron.cdiv(rows, _ROWS), iron.cdiv(longest, _WORDS))
    n = i * _ROWS + iron.arange(_ROWS)[:, None]
    for each, words in slices:
        if j * _WORDS < words.shape[1]:
            tile = _words_of(format, each, sources, n, j * _WORDS + iron.arange(_WORDS), length)
            iron.store(words, (i * _ROWS, j * _WORDS), tile)


def _is_padded(format: Format) -> bool:
    return any(PADDED_N in source.shape for source in format.sources.values())


def _must_be_among(name: str, allowed: tuple[int, ...]) -> str:
    return f"{name} must be one of {', '.join(map(str, allowed))}"


@iron.func
def _is_among(value: Tile, allowed: tuple[Tile | int, ...]) -> Tile:
    found = value == allowed[0]
    for other in allowed[1:]:
        found = found or value == other
    return found


@iron.func
def _words_of(
    format: Format,
    each: Slice,
    sources: Sources,
    n: Tile,
    places: Tile,
    length: Tile,
) -> Tile:
    if each.plane == TOTAL:
        sums = iron.zeros((_ROWS, _WORDS))
        for first in range(0, length, _WORDS):
            k = first + iron.arange(_WORDS)[None, :]
            sums += iron.where(k < length, source_weights(format, sources, n, k), 0)
        return iron.where(places == 0, sums.sum(axis=1, keepdims=True).view(iron.u32), 0)
    words = iron.zeros((_ROWS, _WORDS), iron.u32)
    for field in range(each.fields_a_word):
        words |= packed_words(format, each, sources, n, places[None, :], field, length)
    return words
