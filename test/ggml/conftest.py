import numpy as np
import pytest

import host


@pytest.fixture(scope="session")
def backend():
    return host.start("Iron0")


@pytest.fixture(scope="session")
def cpu():
    return host.start("CPU")


@pytest.fixture
def rng():
    host.said()
    return np.random.default_rng(0)
