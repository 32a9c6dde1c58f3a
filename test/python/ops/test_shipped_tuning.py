"""The tables that come with the library."""

import functools
import importlib
import itertools
import pkgutil

import numpy as np
import pytest

import iron
from iron._jit.kernel import Kernel
from iron._jit.tuning import SHIPPED, _defined, table_name
from iron._runtime.launch import last_variant
from iron._tools.tuner.file import read_tables
from iron._tools.tuner.lookup import mismatch
from iron.ops._splitting import BY_ROWS, BY_SHAPE
from library import F16, assert_close, normal


@functools.cache
def library_kernels():
    names = (each.name for each in pkgutil.walk_packages(iron.ops.__path__, "iron.ops."))
    values = (value for name in names for value in vars(importlib.import_module(name)).values())
    return {table_name(v._definition): v._definition for v in values if isinstance(v, Kernel)}


def test_no_table_would_be_taken_for_a_slip():
    assert {table.kernel for table in read_tables(SHIPPED)} <= _defined


def test_every_table_still_suits_its_kernel():
    tables = read_tables(SHIPPED)
    assert {"iron.ops.linear", "iron.ops.attention_tiles"} <= {table.kernel for table in tables}
    for table in tables:
        kernel = library_kernels()[table.kernel]
        signature = kernel.signature
        assert mismatch(table, kernel) is None
        # Or tuning it again would add a second table beside it.
        assert table.constants.keys() >= signature.options.keys() - {"precision"}, table.kernel


def test_one_row_goes_to_the_vector_kernels_at_any_width():
    tables = [table for table in read_tables(SHIPPED) if table.kernel == "iron.ops.linear"]
    for table, n, k in itertools.product(tables, (896, 2048, 8192, 128256), (896, 2048, 8192)):
        splits = dict(table.config_for({"M": 1, "N": n, "K": k}).tuning)["SPLITS"]
        assert splits in (BY_SHAPE, BY_ROWS), (table.constants, n, k)
    assert tables


def test_nvidias_variants_are_right_on_this_device_too(tmp_path, monkeypatch, rng):
    if "llvmpipe" not in iron._runtime.device.current_device().info.name:
        pytest.skip("the tables are relabelled for lavapipe")
    path = tmp_path / "tuning.json"
    path.write_text(SHIPPED.read_text().replace('"nvidia"', '"lavapipe"'))
    monkeypatch.setenv("IRON_TUNING", str(path))
    linear = iron.ops.linear._with(iron.ops.linear._definition)
    w = normal(rng, F16, 45, 1096)
    splits = set()
    for m in (1, 9, 70):
        x = normal(rng, F16, m, 1096)
        assert_close(linear(x, w), x.astype(np.float64) @ w.T, F16)
        splits.add(last_variant().tuning["SPLITS"])
    assert splits != {-1}, "every call got the default"
