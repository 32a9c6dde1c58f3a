"""The interpreter gives the compiled kernel's results, and checks calls as the runtime does."""

import math
import sys

import ml_dtypes
import numpy as np
import pytest

import iron
import processes

M, N, K = iron.dims("M N K")
T = iron.dtype_var("T", iron.f16, iron.bf16, iron.f32)


def both(kernel, *arguments, **keywords):
    """The interpreter's result, which must be the device's too."""
    found = kernel._interpret(*arguments, **keywords)
    np.testing.assert_array_equal(found, kernel(*arguments, **keywords), strict=True)
    return found


@iron.kernel
def linear(
    x: iron.In[T, M, K], w: iron.In[T, N, K], y: iron.Out[iron.f32, M, N], B: iron.Tune[16, 8]
):
    i, j = iron.grid(iron.cdiv(M, B), iron.cdiv(N, B))
    acc = iron.zeros((B, B))
    for k in range(0, K, B):
        acc = iron.dot(iron.load(x, (i * B, k), (B, B)), iron.load(w, (j * B, k), (B, B)).T, acc)
    iron.store(y, (i * B, j * B), acc)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_a_ragged_matmul_sums_in_f32(rng, dtype):
    x, w = (rng.integers(0, 100, shape).astype(dtype) for shape in ((19, 40), (40, 33)))
    y = linear._interpret(x[::-1], w.T)
    np.testing.assert_array_equal(y, x[::-1].astype(np.float64) @ w.astype(np.float64))


def test_counters_and_carried_numbers_have_32_bits():
    @iron.kernel
    def kernel(y: iron.Out[iron.i32, 3]):
        product, total = 1, 16777216.0
        for i in range(3, 5):
            product *= 100_000
            total += 1
            y[i - 3] = i * 1_000_000_000 + product
        y[2] = total.astype(iron.i32)

    wrapped = np.array([3 * 10**9 + 10**5, 4 * 10**9 + 10**10, 2**24]).astype(np.int32)
    assert both(kernel).tolist() == wrapped.tolist()


@iron.func
def positive_or(value, default):
    if value > 0:
        return value
    return default


def test_a_number_takes_the_dtype_of_the_path_not_taken():
    @iron.kernel
    def kernel(a: iron.In[iron.u8, 1], b: iron.In[iron.i16, 1], y: iron.Out[iron.i32, 6]):
        for slot, x in enumerate((a, b)):
            chosen = 200
            if x[0] > 0:
                chosen = x[0]
            y[slot] = (chosen + 100).astype(iron.i32)
            y[slot + 2] = (positive_or(x[0], 200) * 200).astype(iron.i32)
            y[slot + 4] = ((x[0] or 255) + 1).astype(iron.i32)

    found = both(kernel, np.zeros(1, np.uint8), np.zeros(1, np.int16))
    assert found.tolist() == [44, 300, 40000 % 256, 40000 - 65536, 0, 256]


@pytest.mark.parametrize("dtype, large", [(np.float16, 2048), (ml_dtypes.bfloat16, 256)])
def test_each_operation_on_a_small_float_rounds(dtype, large):
    @iron.kernel
    def kernel(x: iron.In[T, 4], y: iron.Out[iron.f32, 2]):
        y[0] = (x[0] + x[1] + x[2]).astype(iron.f32)
        y[1] = iron.load(x, 0, 4).sum()

    assert both(kernel, np.array([large, 1, 1, 1], dtype)).tolist() == [large, large + 3]


def test_the_functions_that_numpy_lacks():
    @iron.kernel
    def kernel(x: iron.In[iron.f32, 5], y: iron.Out[iron.f32, 4, 5]):
        v = iron.load(x, 0, 5)
        results = iron.erf(v), iron.erf(iron.erfinv(v)), iron.sigmoid(v), iron.rsqrt(abs(v))
        for row, result in enumerate(results):
            iron.store(y[row], 0, result)

    x = np.array([-0.999, -0.3, 1e-20, 2e-5, 1], np.float32)
    wide = x.astype(np.float64)
    wanted = [list(map(math.erf, wide)), wide, 0.5 + np.tanh(wide / 2) / 2, abs(wide) ** -0.5]
    np.testing.assert_allclose(kernel._interpret(x), wanted, rtol=3e-7)


def test_threads_meet_at_barriers_and_collectives(rng):
    @iron.kernel(threads=24, simd=8)
    def kernel(x: iron.In[iron.i32, M, 24], y: iron.Out[iron.i32, M, 4, 24]):
        row, t = iron.grid(M), iron.tid()
        shared = iron.threadgroup_alloc(24, iron.i32)
        shared[t] = x[row, t]
        iron.barrier()
        y[row, 0, t] = shared[23 - t]
        y[row, 1, t] = iron.reduce_max(x[row, t])
        y[row, 2, t] = iron.simd_scan(x[row, t])
        y[row, 3, t] = iron.simd_shuffle_xor(x[row, t], 1)

    x = rng.integers(-99, 99, (3, 24), np.int32)
    scans = x.reshape(3, 3, 8).cumsum(2).reshape(3, 24)
    wanted = x[:, ::-1], x.max(1, keepdims=True) + 0 * x, scans, x[:, np.arange(24) ^ 1]
    np.testing.assert_array_equal(both(kernel, x), np.stack(wanted, 1))


def test_a_thread_grid_with_atomics(rng):
    @iron.kernel(threads=16)
    def kernel(x: iron.In[iron.i32, M, N], counts: iron.InOut[iron.i32, 4]):
        i, j = iron.thread_grid(M, N)
        iron.atomic_add(counts, x[i, j], 1)

    x, counts = rng.integers(0, 5, (5, 7), np.int32), np.zeros(4, np.int32)
    kernel._interpret(x, counts)
    np.testing.assert_array_equal(counts, np.bincount(x.ravel())[:4])


@iron.kernel
def shifted(
    x: iron.In[iron.f32, iron.batch(M), K],
    z: iron.In[iron.f32, iron.batch(M), K],
    bias: iron.In[iron.f32, K // 2] | None,
    y: iron.Out[iron.f32, iron.batch(M), K // 2],
    step: iron.i32,
):
    row = iron.grid(M)
    iron.require(step > 0 and K % 2 == 0, "the step must be positive, and K even")
    tile = iron.load(x[row, ::2], 0, 8) + iron.load(z[row, 1::2], 0, 8) * step.astype(iron.f32)
    if bias is not None:
        tile += iron.load(bias, 0, 8)
    iron.store(y[row], 0, tile)


@pytest.mark.parametrize(
    "first, second", [((), ()), ((2, 3), (2, 3)), ((2, 1, 3), (4, 1)), ((3, 0), (1,))], ids=str
)
def test_batches_broadcast_and_optional_tensors_may_be_absent(rng, first, second):
    x, z, bias = (rng.integers(0, 9, s).astype("f4") for s in ((*first, 6), (*second, 6), 3))
    wanted = x[..., ::2] + 2 * z[..., 1::2]
    np.testing.assert_array_equal(both(shifted, x, z, step=2), wanted)
    np.testing.assert_array_equal(both(shifted, x, z, bias, step=2), wanted + bias)


def floats(*shape):
    return np.zeros(shape, np.float32)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"z": floats(2, 8)}, "K is 6 in x and 8 in z"),
        ({"z": floats(3, 6)}, "the batch axes do not broadcast: [2] in x, [3] in z"),
        ({"z": floats()}, "z must have shape [batch(M), K], but has shape []"),
        ({"z": np.zeros((2, 6), np.int32)}, "z must be f32, but is i32"),
        ({"bias": floats(4)}, "axis 0 of bias must be K // 2 = 3, but is 4"),
        ({"y": floats(1, 3)}, "the output y must have the batch axes [2], but has [1]"),
        ({"y": np.broadcast_to(floats(3), (2, 3))}, "y is an output, but it is a broadcast view"),
        ({"step": 0}, "the step must be positive, and K even"),
        ({"x": floats(0, 5), "z": floats(5)}, "the step must be positive, and K even"),
        ({"step": 2**31}, "step is 2147483648, which does not fit i32"),
        ({"step": 1.5}, "step is a scalar of dtype i32, but got 1.5"),
        ({"step": floats(1)}, "step must be a value, but got a tensor"),
    ],
)
def test_a_wrong_call_is_refused_in_the_runtimes_words(changes, message):
    arguments = {"x": floats(2, 6), "z": floats(2, 6), "step": 1} | changes
    for call in (shifted, shifted._interpret):
        with pytest.raises(iron.ArgumentError) as caught:
            call(**arguments)
        assert message in str(caught.value)


@iron.kernel
def double(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N], in_place: iron.Const[False, True]):
    if in_place:
        iron.may_alias(x, y)
    iron.store(y, 0, iron.load(x, 0, 8) * 2)


@pytest.mark.parametrize("make", [np.array, iron.asarray])
def test_only_a_declared_alias_is_allowed(make):
    x = make(np.arange(6, dtype=np.float32))
    double._interpret(x, x, True)
    double._interpret(x[::2], x[1::2])
    for arguments in ((x, x), (x[1:], x[:-1], True)):
        with pytest.raises(iron.ArgumentError, match="overlaps x"):
            double._interpret(*arguments)
    assert np.asarray(x).tolist() == [0, 0, 4, 8, 8, 16]


def test_a_slip_is_the_compilers_error_even_on_a_path_not_taken():
    @iron.kernel
    def kernel(y: iron.Out[iron.f32, N]):
        if N < 0:
            y[0] = iron.zeros(3).sum() + iron.zeros(2) + iron.zeros(3)

    with pytest.raises(iron.CompileError, match="cannot broadcast"):
        kernel._interpret(floats(1))


SCRIPT = """\
import numpy as np
import iron

(N,) = iron.dims("N")


@iron.func
def squared(tile):
    result = tile * tile
    return result


@iron.kernel{options}
def kernel(x: iron.In[iron.i32, N], y: iron.Out[iron.i32, N]):
    i = iron.grid(iron.cdiv(N, 3))
    tile = iron.load(x, i * 3, 3)
    if i == 1{which}:
        {statement}
    tile = squared(tile)
    {wait}
    iron.store(y, i * 3, tile)


print("result", kernel(iron.asarray(np.arange(5, dtype=np.int32))).numpy())
"""


def interpret(tmp_path, statement, commands="", **fields):
    """Runs the script where no driver can be found."""
    fields = {"options": "", "which": "", "wait": "pass", **fields}
    (tmp_path / "script.py").write_text(SCRIPT.format(statement=statement, **fields))
    launcher = (
        "import io, runpy, sys; sys.stdin = io.StringIO(sys.argv[1]); runpy.run_path('script.py')"
    )
    result = processes.run(
        *(sys.executable, "-c", launcher, commands),
        cwd=tmp_path,
        IRON_INTERPRET=1,
        VK_DRIVER_FILES=tmp_path / "none.json",
        VK_ICD_FILENAMES=tmp_path / "none.json",
        PYTHONBREAKPOINT=None,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith("result [ 0  1  4  9 16]\n")
    return result.stdout


def test_print_shows_values_with_no_driver(tmp_path):
    output = interpret(tmp_path, 'print(f"{i:02} of {N}:", tile, np.asarray(tile).mean() > 2, x)')
    assert output.startswith("01 of 5: [3 4 0] True [0 1 2 3 4]\n")


@pytest.mark.parametrize(
    "fields",
    [{}, {"options": "(threads=4)", "which": " and iron.tid() == 2", "wait": "iron.barrier()"}],
)
def test_pdb_steps_through_the_authors_lines(tmp_path, fields):
    commands = (
        "p tile\np tile.sum() + i\nstep\nnext\nnext\np result\nnext\nnext\nnext\np tile\ncontinue\n"
    )
    output = interpret(tmp_path, "breakpoint()", commands, **fields)
    lines = [line.removeprefix("-> ") for line in output.splitlines() if line.startswith("-> ")]
    assert lines == [
        "tile = squared(tile)",
        "def squared(tile):",
        "result = tile * tile",
        "return result",
        "return result",
        fields.get("wait", "pass"),
        "iron.store(y, i * 3, tile)",
    ]
    assert "i32([3, 4, 0])" in output and "i32(8)" in output
    assert output.count("(Pdb) i32([ 9, 16,  0])") == 2


def test_a_tensor_past_32_bits_is_refused_before_it_is_copied():
    with pytest.raises(iron.ArgumentError, match="x has more than 2147483647 elements"):
        double._interpret(np.broadcast_to(np.float32(0), 2**31))


def test_the_interpreters_arrays_cannot_reach_a_device(monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    y = double(iron.asarray(floats(2) + 1))
    assert y.numpy().tolist() == [2, 2]
    monkeypatch.delenv("IRON_INTERPRET")
    with pytest.raises(iron.ArgumentError, match="x was made under IRON_INTERPRET=1"):
        double(y)


def test_the_setting_must_be_0_or_1(monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "yes")
    with pytest.raises(iron.ArgumentError, match="IRON_INTERPRET must be 0 or 1"):
        double(floats(2))


@pytest.mark.parametrize(
    "name",
    "exp exp2 expm1 log log2 log10 log1p sqrt pow abs sign floor ceil round trunc sin cos tan "  # noqa: SIM905
    "arcsin arccos arctan atan2 sinh cosh tanh arcsinh arccosh arctanh isnan isinf".split(),
)
def test_each_function_is_numpys_of_that_name(name):
    function, count = getattr(iron, name), 2 if name in ("pow", "atan2") else 1

    @iron.kernel
    def kernel(x: iron.In[iron.f32, 6], y: iron.Out[iron.f32, 6]):
        v = iron.load(x, 0, 6)
        iron.store(y, 0, function(*(v, v[::-1])[:count]).astype(iron.f32))

    x = np.array([-1.5, -0.25, 0.5, 2.5, np.inf, np.nan], np.float32)
    with np.errstate(all="ignore"):
        wanted = getattr(np, name)(*np.float64([x, x[::-1]])[:count])
    np.testing.assert_allclose(kernel._interpret(x), wanted, rtol=1e-7)
