"""Every test runs under the validation layer, and so does every process that one starts."""

import functools
import os

import numpy as np
import pytest

from iron._runtime.device import Device

# IRON_VALIDATE=0 is for a machine that has no layer.
os.environ.setdefault("IRON_VALIDATE", "1")
# lavapipe's subgroup width otherwise follows the processor.
os.environ.setdefault("LP_NATIVE_VECTOR_WIDTH", "256")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["IRON_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def open_device():
    """`with open_device(tier="plain", profile="floor"):` runs calls there. Each is opened once."""
    return functools.cache(Device)


@pytest.fixture
def untuned(monkeypatch):
    """For tests that name the library's kernels, which a tuning file could change."""
    monkeypatch.setenv("IRON_TUNING", "")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
