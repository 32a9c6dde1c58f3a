"""Tensors that no binding can hold, which kernels reach by device address."""

import json
import sys

import numpy as np
import pytest

import iron
import processes
from iron._runtime.array import empty
from iron._runtime.device import Device, current_device

M, N = iron.dims("M N")


@iron.kernel
def copy(x: iron.In[iron.i8, M, N], y: iron.Out[iron.i8, M, N]):
    row = iron.grid(iron.cdiv(M, 64)) * 64
    iron.store(y, (row, 0), iron.load(x, (row, 0), (64, 4)))


@iron.kernel
def double(x: iron.InOut[iron.f32, N]):
    start = iron.grid(iron.cdiv(N, 4096)) * 4096
    iron.store(x, start, iron.load(x, start, 4096) * 2)


@pytest.fixture
def device():
    with Device(profile="") as opened:
        if "bufferDeviceAddress" not in json.loads(opened.info.target_json)["features"]:
            pytest.skip("the device has no bufferDeviceAddress")
        yield opened


def test_one_element_past_the_least_binding_range(device):
    values = np.arange(2**25 + 1, dtype=np.float32)
    x = iron.asarray(values)
    double(x)
    assert np.array_equal(x.numpy(), 2 * values)


def test_offsets_do_not_wrap(device, rng):
    shape = (32769, 65536)
    limit = json.loads(device.info.target_json)["limits"]["maxMemoryAllocationSize"]
    if limit < shape[0] * shape[1]:
        with pytest.raises(iron.Error, match=f"maxMemoryAllocationSize is {limit}"):
            empty(shape, iron.i8, device)
        return
    values = rng.integers(-128, 128, (shape[0], 4), np.int8)
    y = empty(shape, iron.i8, device)[:, :4]
    copy(iron.asarray(values), y)
    for row in (0, 32767, 32768):
        assert np.array_equal(y[row].numpy(), values[row])


def test_a_device_without_addresses_names_its_limit():
    with Device(profile="floor"):
        x = empty((2**25 + 1,), iron.f32, current_device())
        with pytest.raises(iron.Error, match="maxStorageBufferRange of 134217728"):
            double(x)


def test_the_large_tensor_script(device):
    script = processes.ROOT / "utils" / "check_large_tensor.py"
    result = processes.run(sys.executable, script, "--mib", "129", IRON_PROFILE=None)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("135,266,304 bytes equal NumPy's")
