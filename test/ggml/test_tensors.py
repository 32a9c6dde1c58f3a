"""A tensor holds the bytes that were put in it, though its rows are repacked."""

import gguf
import numpy as np
import pytest

from host import Context, Type, ggml, read, write

KINDS = [Type.F16, Type.Q4_0, Type.Q8_0, Type.Q8_1]
"""The bundle has no format for the last."""


def allocated(backend, kind, count=1):
    context = Context()
    tensors = [context.empty(kind, 7, 96) for _ in range(count)]
    context.allocate(backend)
    return context, *tensors


@pytest.mark.parametrize("kind", KINDS)
def test_pieces_of_any_size_are_written_and_read(backend, rng, kind):
    _, tensor, neighbour = allocated(backend, kind, 2)
    expected, other = rng.integers(0, 256, (2, ggml.nbytes(tensor)), np.uint8)
    write(neighbour, other)
    write(tensor, expected)
    for turn in range(24):
        start, stop = sorted(map(int, rng.integers(0, expected.size + 1, 2)))
        if turn % 4:
            expected[start:stop] = rng.integers(0, 256, stop - start)
            write(tensor, expected[start:stop], start)
        else:
            assert (read(tensor, offset=start, size=stop - start) == expected[start:stop]).all()
            expected[start:stop] = turn
            ggml.backend_tensor_memset(tensor, turn, start, stop - start)
    assert (read(tensor) == expected).all()
    assert (read(neighbour) == other).all()


@pytest.mark.parametrize("kind", KINDS)
def test_clearing_and_copying(backend, rng, kind):
    context, first, second = allocated(backend, kind, 2)
    data = rng.integers(0, 256, ggml.nbytes(first), np.uint8)
    write(first, data)
    ggml.backend_tensor_copy(first, second)
    assert (read(second) == data).all()
    for value in (0, 0xA7):
        write(first, data)
        ggml.backend_buffer_clear(context.buffer, value)
        assert (read(first) == value).all() and (read(second) == value).all()


def test_a_view_that_cuts_quantised_rows(backend, rng):
    """As a cache's heads do."""
    values, context = rng.standard_normal((6, 128)), Context()
    table = context.tensor(values, Type.Q8_0)
    head = context.view_2d(table, 64, 5, 4 * 34, 5 * 34)
    decoded = context.cpy(head, context.empty(Type.F32, 5, 64))
    context.allocate(backend)
    assert ggml.backend_graph_compute(backend, context.graph(decoded)) == 0
    blocks = context.values[0][1]
    assert (read(head, size=68) == blocks[1, 34:102]).all()
    exact = gguf.dequantize(blocks, Type.Q8_0)[1:, 32:96]
    assert (read(decoded, np.float32) == exact.ravel()).all()


@pytest.mark.parametrize("turned", [64, 32])
def test_heads_of_a_quantised_cache_are_written(backend, rng, turned):
    """As llama.cpp does when it shifts a context."""
    values, context = np.float32(rng.standard_normal((5, 2, turned))), Context()
    cache = context.tensor(rng.standard_normal((6, 128)), Type.Q8_0)
    heads = context.view_3d(cache, turned, 2, 5, 2 * 34, 4 * 34, 0)
    written = context.cpy(context.tensor(values), heads)
    assert ggml.backend_supports_op(backend, written)
    context.allocate(backend)
    assert ggml.backend_graph_compute(backend, context.graph(written)) == 0
    expected = context.values[0][1].reshape(6, 2, -1)
    expected[:5, :, : turned // 32 * 34] = gguf.quantize(values, Type.Q8_0)
    assert (read(cache) == expected.ravel()).all()
