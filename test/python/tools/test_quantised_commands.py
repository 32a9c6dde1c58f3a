"""Quantised formats in cases, and in `iron test`, `bench` and `tune`."""

import dataclasses
import json
import runpy

import numpy as np
import pytest

import iron
from iron._compiler import family_of
from iron._runtime.device import current_device
from iron._runtime.launch import last_variant
from iron._tools.cli import main
from iron._tools.tuner import problems
from iron._tools.tuner.file import read_tables, text_of
from iron._tools.tuner.table import Config, Table, Tuned
from iron.quant._random import random_weights

SOURCE = """
import iron
from iron.quant._random import random_weights

M, N, K = iron.dims("M N K")
T = iron.dtype_var("T", iron.f16)
W = iron.dtype_var("W", T, formats=True)

@iron.kernel
def product(x: iron.In[T, M, K], w: iron.In[W, N, K], y: iron.Out[iron.f32, M, N],
            B: iron.Tune[8, 4, 2, 1]):
    i, j = iron.grid(M, iron.cdiv(N, B))
    sums = iron.zeros((B, 32))
    for k in range(0, K, 32):
        a = iron.load(x, (i, k), (1, 32), dtype=iron.f32)
        sums += a * iron.load(w, (j * B, k), (B, 32), dtype=iron.f32)
    iron.store(y, (i, j * B), sums.sum(axis=1)[None])

@iron.cases(
    lambda x, w: x @ w.T,
    tests=[{"M": 2, "N": 9, "K": 96, "W": "Q4_0"}],
    benchmarks=[{"M": 1, "N": 300, "K": 256}],
    independent=[N],
)
@iron.op
def project(x: iron.In[T, M, K], w: iron.In[W, N, K], y: iron.Out[iron.f32, M, N]):
    product(x, w, y)

@iron.cases(lambda w: w, tests=[{"N": 3, "K": 64, "W": "q8_0"}])
@iron.kernel
def overrun(x: iron.In[T, 1], w: iron.In[W, N, K], y: iron.Out[iron.f32, N, K]):
    iron.store(y, (0, 0), iron.load(w, (1, 0), (4, 64), dtype=iron.f32))
"""


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "k.py").write_text(SOURCE)
    return path


@pytest.fixture
def tables(source):
    if family_of(current_device().info.target_json)[0] != "lavapipe":
        pytest.skip("the tables are lavapipe's")
    return source.with_suffix(".tuning.json")


def command(capsys, *arguments, status=0):
    found = main([*map(str, arguments)])
    output = capsys.readouterr()
    assert found == status, output
    return output.out + output.err


def test_a_case_gets_random_weights_and_its_reference_their_values(source, capsys):
    command(capsys, "test", source, "-k", "project")
    text = command(capsys, "test", source, "-k", "overrun", "--tier", "plain", status=1)
    assert "but the reference gives" in text


@pytest.mark.parametrize(
    ("shape", "message"),
    [("W=q4_k,K=96", "w has rows of 96, but q4_k needs a multiple of 256"), ("W=q4_9", "q4_9")],
)
def test_a_wrong_case(source, capsys, shape, message):
    assert main(["test", str(source), "-k", "project", "--shape", shape]) != 0
    assert message in " ".join("".join(capsys.readouterr()).split())


def test_a_benchmark_counts_and_rotates_the_stored_bytes(source, capsys):
    flags = "--warm-up", 0, "--rotate", 1, "--json", "--shape", "W=Q8_0"
    (row,) = json.loads(command(capsys, "bench", source, "-k", "project", *flags))["results"]
    assert "W=q8_0" in row["case"]
    assert row["copies"] == -(-1_000_000 // (300 * (256 + 16) + 2 * 256))
    assert row["error_over_tolerance"] < 1


def test_tuning_records_the_format(source, tables, capsys):
    command(capsys, "tune", source, "-k", "project", "--shape", "W=q5_0", "--budget", 2)
    (table,) = (table for table in read_tables(tables) if table.kernel == "product")
    assert table.constants["W"] == "q5_0"
    assert table.formats == {"W": {"bits_per_weight": 5.5, "slices": 3}}


def test_the_cold_pool_moves_by_whole_rows(monkeypatch):
    monkeypatch.setitem(problems._POOL_BYTES, current_device().info.type, 1 << 20)
    memory, format = problems.Memory(current_device()), iron.quant.get_format("q4_0")
    words = format._row_words(96)
    w = memory.random(format, (700, 96), (words, 1), slot=1)
    rows = {row.tobytes() for row in w._words.numpy()}
    monkeypatch.setattr(iron.quant.QuantizedArray, "_tensor", lambda array: array)
    moved = [memory.moved(w) for _ in range(80)]
    assert 10 < len({each._offset for each in moved}) < 80
    assert all(row.tobytes() in rows for each in moved for row in each._words.numpy())


def test_a_table_serves_the_nearest_formats_and_no_dense_dtype(source, tables, rng):
    def table(name, rows, **formats):
        variants = [Tuned(Config((("B", rows),)), "subgroup", [{}])]
        constants = {"T": "f16", "W": name}
        return Table("product", "lavapipe", "coopmat2", constants, variants, formats=formats)

    def chosen(name):
        w = np.ones((4, 256), np.float16)
        if name != "f16":
            w, _ = random_weights(iron.quant.get_format(name), (4, 256), rng)
        runpy.run_path(str(source))["product"](np.ones((1, 256), np.float16), w)
        return last_variant().tuning["B"]

    narrow = table("theirs", 2, W={"bits_per_weight": 4.25, "slices": 2})
    wide = table("q8_0", 1, W={"bits_per_weight": 8.5, "slices": 2})
    tables.write_text(text_of([narrow, wide]))
    assert [chosen(name) for name in ("q4_0", "q6_k", "f16")] == [2, 1, 8]
    # It is from before the kernel took formats.
    tables.write_text(text_of([dataclasses.replace(table("f16", 4), constants={"T": "f16"})]))
    assert [chosen(name) for name in ("q4_0", "f16")] == [8, 4]
