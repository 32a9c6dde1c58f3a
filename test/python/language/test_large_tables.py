"""Constant tables up to the limit, which kernels read from a buffer."""

import hashlib
import re

import numpy as np
import pytest

import iron
from bundles import pack, unpack
from iron._compiler import Compression
from iron._jit.compile import Linker, compile_bundle, in_one_batch
from iron._jit.tuning import Tunings
from iron._runtime.device import current_device
from iron._runtime.launch import Bundle
from lanes import spread
from linking import every_instance

N = iron.dim("N")


def table_of(rng, shape, dtype):
    return rng.integers(0, 2 if dtype is iron.bool else 2**62, shape).astype(dtype.numpy)


@spread(
    "shape, dtype, threads",
    [
        ((65536,), iron.i64, None),
        ((50, 100), iron.f32, None),
        ((16, 64, 64), iron.u8, 16),
        ((256, 256), iron.i32, None),
        ((4096,), iron.bool, 16),
        ((300,), iron.bf16, None),
    ],
)
def test_scalars_and_tiles_index_it(lane, shape, dtype, threads, rng):
    values = table_of(rng, shape, dtype)
    table, rank = iron.constant(values, dtype), len(shape)

    @iron.kernel(threads=threads)
    def look_up(at: iron.In[iron.i32, rank, N], y: iron.Out[dtype, 2, N]):
        tiles, scalars, i = (), (), iron.grid(N)
        for axis in tuple(range(rank)):
            tiles += (iron.load(at[axis], 0, 32),)
            scalars += (at[axis, i],)
        if i == 0:
            iron.store(y[0], 0, table[tiles])
        y[1, i] = table[scalars]

    at = np.stack([[0, size - 1, size, -1, *rng.integers(0, size, 28)] for size in shape])
    expected = values[tuple(at % np.array(shape)[:, None])]
    expected[2:4] = 0
    assert np.array_equal(look_up(at.astype(np.int32)), [expected, expected])


@spread("size, dtype", [(16, iron.f32), (256, iron.i64), (100, iron.f16), (3, iron.bool)])
def test_a_loop_reads_small_ones_from_shared_memory(lane, size, dtype, rng):
    values = table_of(rng, size, dtype) if dtype is not iron.f16 else np.arange(size, dtype="f2")
    table = iron.constant(values, dtype)

    @iron.kernel
    def look_up(at: iron.In[iron.i32, N], y: iron.Out[dtype, N]):
        if iron.grid(2) == 1:
            return
        for first in range(0, N, 64):
            iron.store(y, first, table[iron.load(at, first, 64)])

    at = rng.integers(-1, size + 1, 300).astype(np.int32)
    assert np.array_equal(look_up(at), np.append(values, values.dtype.type(0))[at])
    bundle = unpack(compile_bundle(every_instance([look_up._definition]), ["amd-rdna2"]))
    for variant in bundle.manifest["entries"][0]["variants"]:
        assert variant["requirements"]["limits"]["maxComputeSharedMemorySize"] > 4 * size


def test_several_tables_beside_arguments_past_the_push_constants(rng):
    values = [table_of(rng, size, iron.i32) for size in (1000, 7, 5000)]
    first, small, last = map(iron.constant, values)
    Many = iron.In[iron.i32, *iron.dims("A B C D E F G H")]

    @iron.kernel
    def mix(a: Many, b: Many, c: Many, y: iron.Out[iron.i32, 1]):
        at = (iron.grid(1),) * 8
        i = a[at] + b[at] + c[at]
        y[0] = first[i] ^ small[i] ^ last[i] ^ last[4999] ^ first[999]

    two = np.full((1,) * 8, 2, np.int32)
    expected = values[0][6] ^ values[1][6] ^ values[2][6] ^ values[2][-1] ^ values[0][-1]
    assert mix(two, two, two) == expected
    variants = mix._prepare(two, two, two)[0].manifest["entries"][0]["variants"]
    assert len(variants[0]["arguments"]) > 32


def test_it_travels_in_a_pack_and_damage_is_refused(rng):
    values = table_of(rng, 2000, iron.i32)
    table = iron.constant(values)

    @iron.kernel
    def pick(i: iron.i32, y: iron.Out[iron.i32, 1]):
        y[0] = table[i]

    def launch(data):
        return Bundle(data).launch("pick", {"i": 1999}).outputs["y"]

    instances = in_one_batch(every_instance([pick._definition]))
    linker = Linker(instances, [current_device().info.target_json], Tunings(""))
    linker.compile_all()
    assert launch(linker.bundle(Compression.PACKS)) == values[-1]

    damaged = unpack(linker.bundle())
    for variant in damaged.manifest["entries"][0]["variants"]:
        code = re.sub(rb"iron.table:.", b"iron.table:?", damaged.modules.pop(variant["module"]))
        variant["module"] = f"modules/{hashlib.sha256(code).hexdigest()[:32]}.spv"
        damaged.modules[variant["module"]] = code
    with pytest.raises(iron.BundleError, match="not whole words"):
        launch(pack(damaged))


def test_the_limit():
    with pytest.raises(iron.CompileError, match="1 to 65536 elements"):
        iron.constant(np.zeros(65537, np.float32))


@pytest.mark.parametrize(("value", "dtype"), [(7e4, iron.f16), (1e39, None), (70000, iron.f16)])
def test_a_finite_value_does_not_become_infinite(value, dtype):
    iron.constant([np.inf, np.nan, 1e-60], dtype)
    with pytest.raises(iron.CompileError, match="does not fit in f"):
        iron.constant([1, value], dtype)
