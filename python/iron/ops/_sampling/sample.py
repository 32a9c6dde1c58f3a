"""Drawing a token from each row of logits.

Each token gets Gumbel noise of its own, and the greatest sum wins. So each chunk of a row can find
its winner alone, and the result does not depend on how the row was cut or ordered.
"""

import math

from ... import _api as iron
from ..._core.axes import MAX_INDEX
from ..._jit.adapting import adapted_op
from ..._jit.host_indices import ANY_I32, Indices
from .._common import T, Tensor, Tile, defaults
from .._rows.sharing import read, width_for
from . import references
from .arguments import cuts_the_tail, sample_arguments
from .ranking import CHUNK
from .sorting import topk

M, N, S = iron.dims("M N S")

_WIDTHS = (128, CHUNK)
_COLDEST, _HOTTEST = 1e-30, 1e30


@iron.func
def _log_odds(logits: Tile, peak: Tile, temperature: Tile) -> Tile:
    """Against the peak, which may be infinite."""
    scale = 1 / iron.minimum(iron.fmax(temperature, _COLDEST), _HOTTEST)
    return iron.where(logits == peak, 0, (logits - peak) * scale)


@iron.func
def _gumbel(seed: Tile, counter: tuple[Tile | int, ...], word: Tile) -> Tile:
    """The large values, which decide a draw among many tokens, use all 32 bits of the word."""
    a, b, c, d = iron.philox(seed, counter)
    bits = iron.where(word < 2, iron.where(word == 0, a, b), iron.where(word == 2, c, d))
    uniform = (bits.astype(iron.f32) + 0.5) * 2.0**-32
    return -iron.log(-iron.log1p(-iron.minimum(uniform, 1 - 2.0**-24)))


@iron.kernel
def chunk_masses(x: iron.In[T, M, N], temperature: iron.f32, out: iron.Out[iron.f32, M, S]) -> None:
    """Each chunk's sum of odds, for rows that are sorted."""
    part, row = iron.grid(S, M)
    logits = read(x[row], (part * CHUNK,), (CHUNK,))
    odds = iron.exp(_log_odds(logits, x[row, 0].astype(iron.f32), temperature))
    out[row, part] = iron.where(iron.arange(CHUNK) < N - part * CHUNK, odds, 0).sum()


@iron.func
def _in_nucleus(odds: Tile, masses: Tensor | None, row: Tile, part: Tile, top_p: Tile) -> Tile:
    """Whether the tokens before each, in a sorted row, have less than `top_p` of its mass."""
    before = odds.cumsum() - odds
    if masses is None:
        return before < top_p * odds.sum()
    block = 128
    earlier, every = iron.zeros(block), iron.zeros(block)
    for start in range(0, S, block):
        some = iron.load(masses[row], start, block)
        earlier += iron.where(start + iron.arange(block) < part, some, 0)
        every += some
    return earlier.sum() + before < top_p * every.sum()


@iron.kernel
def draw_chunks(
    x: iron.In[T, M, N],
    tokens: iron.In[iron.i32, M, N] | None,
    masses: iron.In[iron.f32, M, S] | None,
    top_p: iron.f32,
    seed: iron.u32,
    temperature: iron.f32,
    positions: iron.In[iron.i32, M] | None,
    width: iron.Const[*_WIDTHS],
    winners: iron.Out[T, M, S] | None,
    out: iron.Out[iron.i32, M, S],
) -> None:
    """Each chunk's winning logit and token. With `tokens` and a `top_p` under 1, x is sorted."""
    part, row = iron.grid(S, M)
    start, places = part * width, iron.arange(width)
    logits, competes = read(x[row], (start,), (width,)), places < N - start
    # Four tokens in a row take the words of one counter.
    fours, word = start // 4 + iron.arange(width // 4)[:, None], iron.arange(4)
    if tokens is not None:
        ids = iron.load(tokens[row], start, width)
        fours, word = ids >> 2, ids & 3
        if top_p < 1:
            odds = iron.exp(_log_odds(logits, x[row, 0].astype(iron.f32), temperature))
            in_nucleus = _in_nucleus(iron.where(competes, odds, 0), masses, row, part, top_p)
            competes &= in_nucleus | (start + places == 0)
    logits = iron.where(competes, logits, -math.inf)
    scores = _log_odds(logits, iron.nanmax(logits), temperature)
    if temperature > 0:
        position = 0 if positions is None else positions[row]
        scores += _gumbel(seed, (fours, row, position), word).reshape(width)
    best = iron.where(competes, scores, -math.inf).argmax()
    out[row, part] = start + best if tokens is None else tokens[row, start + best]
    if winners is not None:
        winners[row, part] = iron.where(places == best, logits, -math.inf).max().astype(T)


@iron.cases(
    references.sample,
    tests=[
        {"M": 19, "N": 77, "seed": 1, "top_k": 9, "top_p": 0.8, "positions": True},
        {"M": 3, "N": 4500, "seed": 2, "temperature": 0.7, "nucleus": False},
    ],
    benchmarks=[
        {"T": iron.f32, "M": 1, "N": 128256, "seed": 0} | cut
        for cut in ({"top_k": 40, "top_p": 0.95}, {"top_p": 0.95}, {"nucleus": False})
    ],
)
@defaults(temperature=1.0, top_k=0, top_p=1.0)
@adapted_op(
    sample_arguments,
    flags={"nucleus": ("top_p", cuts_the_tail)},
    positions=Indices(lambda _: ANY_I32),
)
def sample(
    logits: iron.In[T, M, N],
    seed: iron.u32,
    temperature: iron.f32,
    top_k: iron.i32,
    top_p: iron.f32,
    positions: iron.In[iron.i32, M] | None,
    nucleus: iron.Const[True, False],
    out: iron.Out[iron.i32, M],
) -> None:
    """A token for each row, from `softmax(logits / temperature)` after top-k and then top-p."""
    iron.require(N > 0, "sample needs rows of at least one logit")
    iron.require(top_k >= 0, "top_k cannot be negative; 0 keeps every token")
    x, tokens, masses, count = logits, None, None, N
    if 0 < top_k < N:
        count = top_k
    if nucleus or 0 < top_k < N:
        x, tokens = iron.scratch((M, count), T), iron.scratch((M, count), iron.i32)
        topk(logits, count, True, x, tokens)
    if nucleus and count > CHUNK:
        masses = iron.scratch((M, iron.cdiv(count, CHUNK)), iron.f32)
        chunk_masses(x, temperature, masses)
    chance, share, most = (seed, temperature, positions), top_p if nucleus else 1.0, MAX_INDEX
    while most > CHUNK and count > CHUNK:
        count, most = iron.cdiv(count, CHUNK), iron.cdiv(most, CHUNK)
        winners = iron.scratch((M, count), T), iron.scratch((M, count), iron.i32)
        draw_chunks(x, tokens, masses, share, *chance, CHUNK, *winners)
        (x, tokens), masses, share = winners, None, 1.0
    draw_chunks(x, tokens, None, share, *chance, width_for(count, _WIDTHS), None, out[:, None])
