"""One bundle, built for `vulkan` with no driver, gives right answers on each driver at hand.

Set IRON_TEST_SWIFTSHADER to the path of vk_swiftshader_icd.json to add that driver.
"""

import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import processes
from iron._runtime.device import current_device
from iron._runtime.launch import Bundle

SOURCE = """
import iron

M, N, K = iron.dims("M N K")
T = iron.dtype_var("T", iron.f16, iron.bf16, iron.f32)

@iron.func
def product(x, w, i, j, dtype):
    acc = iron.zeros((32, 32), dtype)
    for k in range(0, K, 32):
        a, b = iron.load(x, (i * 32, k), (32, 32)), iron.load(w, (j * 32, k), (32, 32))
        acc = iron.dot(a, b.T, acc)
    return acc

@iron.kernel
def linear(x: iron.In[T, M, K], w: iron.In[T, N, K], y: iron.Out[T, M, N]):
    i, j = iron.grid(iron.cdiv(M, 32), iron.cdiv(N, 32))
    iron.store(y, (i * 32, j * 32), product(x, w, i, j, iron.f32).astype(T))

@iron.kernel
def linear8(x: iron.In[iron.i8, M, K], w: iron.In[iron.i8, N, K], y: iron.Out[iron.i32, M, N]):
    i, j = iron.grid(iron.cdiv(M, 32), iron.cdiv(N, 32))
    iron.store(y, (i * 32, j * 32), product(x, w, i, j, iron.i32))

@iron.kernel
def softmax(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M, N]):
    i = iron.grid(M)
    row = iron.load(x, (i, 0), (1, 128), pad=float("-inf"))
    weights = iron.exp(row - iron.max(row, axis=1, keepdims=True))
    iron.store(y, (i, 0), weights / iron.sum(weights, axis=1, keepdims=True))
"""


@pytest.fixture(scope="module")
def bundle_path(tmp_path_factory):
    source = tmp_path_factory.mktemp("portable") / "kernels.py"
    source.write_text(SOURCE)
    output = source.with_suffix(".vkpack")
    result = processes.run("iron", "build", source, "-o", output, VK_DRIVER_FILES="/none.json")
    assert (result.returncode, result.stderr) == (0, "")
    return output


def check_every_entry(path):
    """Returns the device's name, and the tiers that ran by entry and dtype."""
    bundle, rng, tiers = Bundle(path), np.random.default_rng(0), {}

    def run(entry, **arguments):
        launch = bundle.launch(entry, arguments)
        assert "check" not in launch.variant.explanation
        tiers.setdefault(f"{entry} {arguments['x'].dtype}", set()).add(launch.variant.tier)
        return launch.outputs["y"].astype(np.float64)

    for m, n, k in [(32, 64, 64), (33, 13, 37)]:
        for dtype in (np.float16, ml_dtypes.bfloat16, np.float32):
            x, w = (rng.standard_normal(shape).astype(dtype) for shape in [(m, k), (n, k)])
            expected = x.astype(np.float64) @ w.astype(np.float64).T
            step = float(ml_dtypes.finfo(dtype).eps)
            np.testing.assert_allclose(run("linear", x=x, w=w), expected, rtol=step, atol=1e-4)
        x, w = (rng.integers(-128, 128, shape, np.int8) for shape in [(m, k), (n, k)])
        np.testing.assert_array_equal(run("linear8", x=x, w=w), x.astype(int) @ w.astype(int).T)
        x = rng.standard_normal((m, k), np.float32)
        weights = np.exp(x.astype(np.float64))
        np.testing.assert_allclose(run("softmax", x=x), weights / weights.sum(1)[:, None], 1e-5)
    return current_device().info.name, tiers


def test_on_this_device(bundle_path, tmp_path):
    name, tiers = processes.call(check_every_entry, bundle_path, IRON_CACHE_DIR=tmp_path)
    if "llvmpipe" in name:
        assert (tiers["linear float16"], tiers["softmax float32"]) == ({"plain"}, {"subgroup"})


def test_lavapipe_has_its_fragments_as_a_target_of_its_own(bundle_path, tmp_path):
    source, output = bundle_path.with_suffix(".py"), tmp_path / "k.vkpack"
    assert processes.run("iron", "build", source, "-o", output, "--target=lavapipe").returncode == 0
    name, tiers = processes.call(check_every_entry, output, IRON_CACHE_DIR=tmp_path)
    if "llvmpipe" in name:
        assert tiers["linear float16"] == tiers["linear8 int8"] == {"coopmat"}
        stored = [path.read_bytes() for path in (tmp_path / "drivers").iterdir()]
        assert sum(b"\ncheck of 8x8x8" in data for data in stored) == 2


def test_the_variants_for_drivers_with_no_rounding_control(bundle_path):
    _, tiers = processes.call(check_every_entry, bundle_path, IRON_PROFILE="apple")
    assert "coopmat" not in set().union(*tiers.values())


@pytest.mark.skipif("IRON_TEST_SWIFTSHADER" not in os.environ, reason="SwiftShader is not named")
def test_on_swiftshader(bundle_path):
    driver = Path(os.environ["IRON_TEST_SWIFTSHADER"]).resolve(strict=True)
    name, tiers = processes.call(
        check_every_entry, bundle_path, VK_DRIVER_FILES=driver, VK_ADD_DRIVER_FILES=None
    )
    assert "SwiftShader" in name
    assert tiers["linear float16"] == {"plain"}, "it has no 16-bit storage"
