"""Kernels and calls at a device's limits."""

import io
import json
import math
import mmap
import re
import zipfile

import numpy as np
import pytest

import iron
import processes
from iron._ir.instance import Instance
from iron._jit.compile import compile_bundle
from iron._runtime.launch import Bundle

M, N = iron.dims("M N")


@iron.kernel(threads=64)
def tile_and_table(y: iron.Out[iron.i32, 64], size: iron.Const[8176, 8192]):
    group = iron.grid(1)
    tile, table = iron.threadgroup_alloc(size, iron.i32), iron.threadgroup_alloc(16, iron.i32)
    t = iron.tid()
    tile[size - 1 - t] = t
    if t < 16:
        table[t] = 100 * t
    iron.barrier()
    y[group + t] = tile[size - 64 + t] + table[t % 16]


def shared_bytes(module, folder):
    """By spirv-dis, for a module whose shared memory is all 32-bit."""
    (folder / "k.spv").write_bytes(module)
    text = processes.run("spirv-dis", folder / "k.spv").stdout
    names = re.findall(r"OpVariable %_ptr_Workgroup_(\w+) Workgroup", text)
    # A name such as _arr_v4uint_uint_2048 holds the type's extents.
    return sum(4 * math.prod(map(int, re.findall(r"\d+", name))) for name in names)


def test_shared_memory_is_counted_to_the_byte(open_device, tmp_path):
    with open_device(profile="amd-rdna3"):
        t = np.arange(64)
        np.testing.assert_array_equal(tile_and_table(size=8176), 63 - t + 100 * (t % 16))
        with pytest.raises(iron.CompileError, match=r"(?s)profile amd-rdna3.*32832 bytes.*32768"):
            tile_and_table(size=8192)

        # Built for a larger device, it is the runtime that must refuse.
        data = compile_bundle([Instance(tile_and_table._definition, {"size": 8192})], ["nvidia"])
        with pytest.raises(iron.DeviceError, match="SharedMemorySize 32832; the device has 32768"):
            Bundle(data).launch("tile_and_table", {})

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for variant in json.loads(archive.read("manifest.json"))["entries"][0]["variants"]:
            declared = variant["requirements"]["limits"]["maxComputeSharedMemorySize"]
            assert declared == shared_bytes(archive.read(variant["module"]), tmp_path) == 32832


@iron.kernel
def mark_last_row(y: iron.InOut[iron.i8, M, N]):
    j = iron.grid(iron.cdiv(N, 16))
    iron.store(y, (M - 1, j * 16), iron.zeros((1, 16), iron.i8) + 1)


def test_offsets_never_wrap():
    shape, strides = (32769, 16), (65536, 1)
    # Only the pages that are touched take memory; NumPy's own would be huge pages.
    host = np.ndarray(shape, np.int8, mmap.mmap(-1, shape[0] * strides[0]), 0, strides)
    mark_last_row(host)
    assert host[-1].all()
    assert not host[:-1].any()

    # A span past 32 bits is measured whole against its buffer.
    on_device = iron.asarray(host[0])._view(shape, strides, 0)
    with pytest.raises(iron.ArgumentError, match="covers bytes 0 to 2147483664"):
        mark_last_row(on_device)
