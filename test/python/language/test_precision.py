"""`precision="fast"`, against NumPy in f64."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import iron
import processes
from iron._ir.program import Program
from iron._runtime.device import current_device
from iron._runtime.launch import Bundle, last_variant
from iron._tools.cli import main
from iron._tools.tuner.file import read_tables
from lanes import COOPMAT, COOPMAT2, FLOOR, SUBGROUP, Lane, on, spread
from manifest_schema import violations
from oracle import assert_close, random, summing_error
from programs import link_main

pytestmark = pytest.mark.usefixtures("untuned")

M, N, K = iron.dims("M N K")
T = iron.dtype_var("T", iron.f16, iron.bf16, iron.f32)
HALF_ROUNDING = 2.0**-11


@iron.cases(lambda x, w: x @ w.T, tests=[{"M": 20, "N": 17, "K": 200, "precision": "fast"}])
@iron.kernel
def product(
    x: iron.In[T, M, K], w: iron.In[T, N, K], y: iron.Out[iron.f32, M, N], B: iron.Tune[32, 16]
):
    i, j = iron.grid(iron.cdiv(M, B), iron.cdiv(N, 16))
    acc = iron.zeros((B, 16))
    for k in range(0, K, 16):
        a = iron.load(x, (i * B, k), (B, 16))
        acc = iron.dot(a, iron.load(w, (j * 16, k), (16, 16)).T, acc)
    iron.store(y, (i * B, j * 16), acc)


@iron.op
def by_halves(x: iron.In[T, M, K], w: iron.In[T, N, K], y: iron.Out[iron.f32, M, N]):
    product(x[: M // 2], w, y[: M // 2])
    product(x[M // 2 :], w, y[M // 2 :], precision="exact")


def wide(*arrays):
    return [array.astype(np.float64) for array in arrays]


def operands(rng, dtype=iron.f16, m=20, n=17, k=48):
    return random(rng, (m, k), dtype), random(rng, (n, k), dtype)


def listed_fragments():
    return {(f["a"], f["c"]) for f in json.loads(current_device().info.target_json)["fragments"]}


def need_half_sums():
    if ("f16", "f16") not in listed_fragments():
        pytest.skip("the device has no fragments with f16 sums")


def run_fast(kernel, *arguments):
    """The result, and the operand and sum types of the fragments of the variant that ran."""
    result = kernel(*arguments, precision="fast")
    bundle, _ = kernel._prepare(*arguments, precision="fast")
    [entry] = (entry for entry in bundle.manifest["entries"] if entry["name"] == kernel._name)
    needs = entry["variants"][last_variant().index]["requirements"]
    return result, {(f["a"], f["c"]) for f in needs.get("fragments", ())}


def assert_exact(y, x, w):
    x, w = wide(x, w)
    assert_close(y, x @ w.T, summing_error(x, w.T))


def assert_half_sums(y, x, w):
    x, w = wide(x, w)
    np.testing.assert_array_equal(y, y.astype(np.float16))
    # Each term rounds a sum that grows as the root of their count.
    assert_close(y, x @ w.T, 3 * HALF_ROUNDING * x.shape[1])


@spread(
    "m, n, k",
    [(37, 19, 77), (5, 3, 8192), (32, 32, 64)],
    [COOPMAT, COOPMAT2, Lane("coopmat", unrolled=True)],
)
def test_f16_is_summed_in_f16(lane, m, n, k, rng):
    need_half_sums()
    x, w = operands(rng, iron.f16, m, n, k)
    y, fragments = run_fast(product, x, w)
    assert fragments == {("f16", "f16")}
    assert_half_sums(y, x, w)


@on(COOPMAT)
def test_a_longer_sum_or_an_exact_call_stays_in_f32(lane, rng):
    x, w = operands(rng, iron.f16, 5, 3, 8193)
    y, fragments = run_fast(product, x, w)
    assert fragments == {("f16", "f32")}
    assert_exact(y, x, w)
    x, w = operands(rng)
    assert_exact(product(x, w, precision="exact"), x, w)


@on(COOPMAT)
def test_a_split_sum_counts_as_its_whole_length(lane, rng):
    need_half_sums()
    for k, is_narrowed in (1024, True), (8200, False):
        x, w = operands(rng, iron.f16, 6, 9, k)
        y = iron.ops.linear(x, w, out_dtype=iron.f32, precision="fast")
        assert "add_parts" in last_variant().explanation
        error = abs(y - x.astype(np.float64) @ w.T).max()
        assert 5e-3 < error < 1 if is_narrowed else error < 2e-3


@spread("dtype", [(iron.f32,), (iron.f16,)], [SUBGROUP, FLOOR])
def test_without_fragments_nothing_is_lost(lane, dtype, rng):
    x, w = operands(rng, dtype)
    y, fragments = run_fast(product, x, w)
    assert not fragments
    assert_exact(y, x, w)


def scaled_rows(rng, dtype, depth, powers):
    rows = rng.standard_normal((len(powers), depth)) * 2.0 ** np.array(powers)[:, None]
    return rows.astype(dtype.numpy)


def fragments_for(dtype):
    return {(dtype.name, "f32")} & listed_fragments() or {("f16", "f32")}


@spread("dtype", [(iron.bf16,), (iron.f32,)], [COOPMAT, COOPMAT2])
def test_rows_of_any_size_go_on_f16_fragments(lane, dtype, rng):
    extreme, mild = np.linspace(-90, 100, 39).round(), np.linspace(-15, 15, 19).round()
    for left, right in (extreme, mild), (mild, extreme), ([100] * 3, [-90]), ([-90], [100] * 3):
        x, w = scaled_rows(rng, dtype, 45, left), scaled_rows(rng, dtype, 45, right)
        x[1:2] = 0
        y, fragments = run_fast(product, x, w)
        assert fragments == fragments_for(dtype)
        x, w = wide(x, w)
        # f16 holds all of a bf16's bits.
        rounding = 2 * HALF_ROUNDING * (abs(x) @ abs(w.T)) * (dtype is iron.f32)
        assert_close(y, x @ w.T, summing_error(x, w.T) + rounding)


@on(COOPMAT)
def test_infinity_and_nan_spoil_only_their_own_rows(lane, rng):
    x, w = operands(rng, iron.bf16)
    x[3, 5], x[4, 40] = np.inf, np.nan
    y, _ = run_fast(product, x, w)
    np.testing.assert_array_equal(y[3], np.inf * w[:, 5].astype(np.float32))
    assert np.isnan(y[4]).all()
    assert_exact(np.delete(y, [3, 4], 0), np.delete(x, [3, 4], 0), w)


@iron.kernel
def chained(
    q: iron.In[iron.bf16, M, 16],
    k: iron.In[iron.bf16, N, 16],
    v: iron.In[iron.bf16, N, 16],
    y: iron.Out[iron.f32, M, 16],
):
    first = iron.grid(iron.cdiv(M, 32)) * 32
    queries, acc = iron.load(q, (first, 0), (32, 16)), iron.zeros((32, 16))
    for n in range(0, N, 16):
        scores = queries @ iron.load(k, (n, 0), (16, 16)).T
        acc = iron.dot(scores.astype(iron.bf16), iron.load(v, (n, 0), (16, 16)), acc)
    iron.store(y, (first, 0), acc)


@on(COOPMAT, COOPMAT2)
def test_a_dot_of_a_dot_is_scaled_again(lane, rng):
    q = scaled_rows(rng, iron.bf16, 16, np.linspace(-90, 100, 39).round())
    k, v = operands(rng, iron.bf16, 27, 27, 16)
    y, fragments = run_fast(chained, q, k, v)
    assert fragments == fragments_for(iron.bf16)
    q, k, v = wide(q, k, v)
    assert_close(y, q @ k.T @ v, 2.0**-8 * (abs(q @ k.T) @ abs(v)))


@on(COOPMAT)
def test_an_op_passes_it_to_steps_that_name_none(lane, rng):
    need_half_sums()
    x, w = operands(rng)
    y = by_halves(x, w, precision="fast")
    assert_half_sums(y[:10], x[:10], w)
    assert_exact(y[10:], x[10:], w)
    assert_exact(by_halves(x, w), x, w)


@on(COOPMAT)
def test_repeated_calls_keep_the_precisions_apart(lane, rng):
    need_half_sums()
    x, w = operands(rng)
    on_device = iron.asarray(x), iron.asarray(w)
    for precision in ("fast", "exact", None) * 2:
        check = assert_half_sums if precision == "fast" else assert_exact
        check(product(*on_device, precision=precision).numpy(), x, w)


def test_the_interpreter_takes_it_and_stays_exact(rng, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    x, w = operands(rng)
    for function in product, by_halves:
        assert_exact(function(x, w, precision="fast"), x, w)
        with pytest.raises(iron.ArgumentError, match="must be one of 'exact', 'fast'"):
            function(x, w, precision="quick")


def test_other_values_and_other_uses_of_the_name_are_refused(rng):
    for value in "Fast", 1, np.zeros(2):
        with pytest.raises(iron.ArgumentError, match="must be one of 'exact', 'fast'"):
            product(*operands(rng), precision=value)
    with pytest.raises(iron.CompileError, match="quick"):
        iron.export(product, precision="quick")
    with pytest.raises(iron.CompileError, match="the name precision is reserved"):

        @iron.kernel
        def own(y: iron.Out[iron.f32, N], precision: iron.i32):
            pass


SOURCE = f"""
import sys
sys.path[:0] = {[str(Path(__file__).parent), str(Path(processes.__file__).parent)]!r}
import iron
from test_precision import by_halves, product

iron.export(product, T=iron.f16, precision=["exact", "fast"])
iron.export(product, name="careful", T=iron.f16, precision="exact")
iron.export(by_halves, T=iron.f16)
"""

PROGRAM = r"""
#include <stdio.h>
#include "k.h"
#define CHECK(call) if ((call) != IRON_OK) return puts(iron_last_error()), 1

int main(void) {
  const char *precisions[] = {NULL, "exact", "fast", "quick"};
  uint16_t halves[2] = {0x5400, 0x3800}; /* 64 and 0.5 */
  int64_t row[2] = {1, 2}, one[2] = {1, 1};
  k_tensor x = {NULL, "f16", 2, row, NULL, 0}, y = {NULL, NULL, 2, one, NULL, 0};
  iron_device *device;
  iron_bundle *bundle;
  float sum;
  int i;
  CHECK(iron_device_open(NULL, &device));
  CHECK(k_load(&bundle));
  CHECK(iron_buffer_create(device, sizeof halves, &x.buffer));
  CHECK(iron_buffer_create(device, sizeof sum, &y.buffer));
  CHECK(iron_buffer_upload(x.buffer, 0, halves, sizeof halves));
  CHECK(k_launch_careful(device, bundle, &x, &x, &y));
  for (i = 0; i < 4; ++i) {
    if (k_launch_product(device, bundle, &x, &x, &y, precisions[i]) != IRON_OK) {
      puts(iron_last_error());
      continue;
    }
    CHECK(iron_buffer_download(y.buffer, 0, &sum, sizeof sum));
    printf("%.2f\n", sum);
  }
  iron_buffer_release(x.buffer);
  iron_buffer_release(y.buffer);
  iron_bundle_release(bundle);
  iron_device_release(device);
  return 0;
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need_half_sums()
    path = tmp_path_factory.mktemp("precision")
    (path / "k.py").write_text(SOURCE)
    (path / "main.c").write_text(PROGRAM)
    flags = ["--target=native", "--precision=fast", "--header=k.h", "--embed"]
    result = processes.run(
        sys.executable, "-m", "iron", "build", "k.py", "-o", "k.vkpack", *flags, cwd=path
    )
    assert result.returncode == 0, result.stderr
    return path


def test_a_bundle_has_fast_variants_on_request(folder, rng):
    bundle, (x, w) = Bundle(folder / "k.vkpack"), operands(rng)
    assert violations(bundle.manifest) == []

    def launch(entry, **precision):
        return bundle.launch(entry, {"x": x, "w": w, **precision}).outputs["y"]

    for entry in "product", "by_halves":
        assert_exact(launch(entry), x, w)
        assert_half_sums(launch(entry, precision="fast")[:10], x[:10], w)
    assert_exact(launch("careful", precision="fast"), x, w)


def test_c_passes_it_or_leaves_it_out(folder):
    *sums, refusal = processes.run(link_main(folder)).stdout.splitlines()
    assert sums == ["4096.25", "4096.25", "4096.00"]
    assert 'precision must be "exact" or "fast", but is "quick"' in refusal


def test_a_case_may_ask_for_it(capsys):
    assert main(["test", __file__, "-k", "product", "--json"]) == 0
    assert "fast" in capsys.readouterr().out


@pytest.fixture
def tuning_file(tmp_path, monkeypatch):
    need_half_sums()
    path = tmp_path / "tuning.json"
    shape = "--shape=M=32,N=16,K=32,precision=fast"
    assert main(["tune", __file__, "-k", "product", shape, "--choices=", "-o", str(path)]) == 0
    monkeypatch.setenv("IRON_TUNING", str(path))
    return path


def test_a_fast_table_serves_only_fast_calls_and_an_exact_one_both(tuning_file, rng):
    assert [table.constants for table in read_tables(tuning_file)] == [
        {"T": "f16", "precision": "fast"}
    ]
    document = json.loads(tuning_file.read_text())
    [table] = document["tables"]
    table["variants"][0]["tuning"]["B"] = 16
    x, w = operands(rng, iron.f16, 32, 16, 32)
    for constants, exact_height in (table["constants"], 32), ({"T": "f16"}, 16):
        table["constants"] = constants
        tuning_file.write_text(json.dumps(document))
        kernel = runpy.run_path(__file__)["product"]
        assert_half_sums(kernel(x, w, precision="fast"), x, w)
        assert last_variant().tuning == {"B": 16}
        assert_exact(kernel(x, w), x, w)
        assert last_variant().tuning == {"B": exact_height}


@iron.kernel
def mark(y: iron.Out[iron.i32, N], value: iron.Const[1, 2]):
    y[0] = value


@iron.op
def marks_precision(y: iron.Out[iron.i32, N]):
    mark(y, 2 if iron.is_fast() else 1)


@iron.op
def passes_it_on(y: iron.Out[iron.i32, N]):
    marks_precision(y)


def test_an_op_that_is_always_fast_has_no_exact_steps():
    def marks_in(entry):
        program, found = Program(), []
        program.add_export(entry._definition)
        while instances := program.take_new():
            for instance in instances:
                instance.candidate(0)
                found += instance.deferred.get("value") or [instance.constants.get("value")]
        return {*found} - {None}

    always = iron.export(passes_it_on, precision="always_fast")
    assert marks_in(always) == {2}
    assert marks_in(iron.export(passes_it_on, precision="fast")) == {1, 2}
    for entry, value in (always, 2), (passes_it_on, 1):
        entry(y := np.zeros(1, np.int32))
        assert y[0] == value
    with pytest.raises(iron.CompileError, match="only an op can be always_fast"):
        iron.export(mark, precision="always_fast")
