"""Arithmetic on dimensions gives the right value, or the call is refused."""

import numpy as np
import pytest

import iron
from iron._ir.program import Program

M, N = iron.dims("M N")
LARGEST = 2**31 - 1


def of_shape(*shape):
    """A device array that takes four bytes."""
    one = iron.asarray(np.ones(1, np.float32))
    return one._view(shape, (0,) * len(shape), 0)


def kernel_of(body, folder, dtype="i64"):
    text = (
        "@iron.kernel\n"
        f"def compute(x: iron.In[iron.f32, M, N], s: iron.i32, y: iron.InOut[iron.{dtype}, 1]):\n"
        f"    {body}\n"
    )
    (path := folder / "kernel.py").write_text(text)
    exec(compile(text, path, "exec"), globals(), made := {})
    return made["compute"]


def run(kernel, m, n, s=0):
    y = iron.asarray(np.zeros(1, np.int64))
    kernel(of_shape(m, n), s, y)
    return int(y.numpy()[0])


@pytest.mark.parametrize(
    ("formula", "fits", "too_large"),
    [
        ("M * N", (46341, 46340, 0), (65536, 32768, 0)),
        ("M + N", (LARGEST - 1, 1, 0), (LARGEST, 1, 0)),
        ("-M - N", (LARGEST, 1, 0), (LARGEST, 2, 0)),
        ("M * s", (2, 1, -(2**30)), (2, 1, 2**30)),
        ("M * N // 4", (2**15, 2**15, 0), (2**16, 2**16, 0)),
        ("M * N % 7", (2**15, 2**15, 0), (2**16, 2**16, 0)),
        ("(M + 255) // 256", (LARGEST - 255, 1, 0), (LARGEST - 254, 1, 0)),
        ("(M + 63 & -64) * N", (1, 2**25 - 1, 0), (1, 2**25, 0)),
        ("M << 4", (2**27 - 1, 1, 0), (2**27, 1, 0)),
        ("M << s", (3, 1, 29), (3, 1, 30)),
        ("1 << N", (1, 30, 0), (1, 40, 0)),
        ("M * N >> s", (2**15, 2**15, 3), (2**16, 2**16, 3)),
        ("M**5", (73, 1, 0), (74, 1, 0)),
        ("3**N", (1, 19, 0), (1, 20, 0)),
        ("max(M, 2) * abs(s)", (1, 1, 1 - 2**30), (1, 1, -(2**30))),
        ("M // s * N", (2**20, 2**20, -512), (2**20, 2**20, 512)),
        ("((N - 1 | 63) + 1) * M", (2**15, 2**15, 0), (2**15, 2**16 - 1, 0)),
        ("(s & N - 1) * M", (2**15, 2**15, LARGEST), (2**16, 2**16, LARGEST)),
        ("M * N > 5", (3, 2, 0), (2**16, 2**16, 0)),
        ("M * N if s else 1", (2**16, 2**16, 0), (2**16, 2**16, 1)),
        ("M * N - M * (N - 1)", (2**15, 2**15, 0), None),
        ("M * N - s * N", (2**20, 2**20, 2**20 - 1), (2**20, 2**20, 0)),
    ],
)
def test_a_formula_is_right_or_refused(formula, fits, too_large, tmp_path):
    kernel = kernel_of(f"y[0] = ({formula}).astype(iron.i64)", tmp_path)
    assert run(kernel, *fits) == eval(formula, dict(zip(("M", "N", "s"), fits, strict=True)))
    if too_large:
        with pytest.raises(iron.ArgumentError, match="overflows the i32"):
            run(kernel, *too_large)


@pytest.mark.parametrize(
    "body",
    [
        "y[0] = (x.shape[0] * x.shape[1]).astype(iron.i64)",
        "y[0] = iron.cdiv(M * N, 256).astype(iron.i64)",
        "y[0] = (iron.grid(M) * N).astype(iron.i64)",
        "y[iron.grid(M) * N * 2] = 1",
        "y[iron.grid(M) * 2**17 + iron.arange(4)] = 1",
        "y[0] = x.reshape(-1, 2).shape[0].astype(iron.i64)",
        "y[0] = x.reshape(M * N)[1].astype(iron.i64)",
        "y[0] = (y[0].astype(iron.i32) + M * N).astype(iron.i64)",
        "for i in range(M * N): y[0] = 1",
        "for i in range(M): y[0] += i * N",
        "t = 0\n    for _ in range(M): t += N\n    y[0] = t.astype(iron.i64)",
        "t = 1\n    for _ in range(2): t *= N\n    y[0] = t.astype(iron.i64)",
        "y[iron.arange(3)] = (N ** iron.arange(3)).astype(iron.i64)",
        "t = M\n    for d in tuple(range(40)): t += N // (M + d)\n    y[t * N] = 1",
        "for i in reversed(range(M)): y[0] += i * N",
    ],
)
def test_every_use_is_covered(body, tmp_path):
    with pytest.raises(iron.ArgumentError, match=r"overflows the i32.*[MN] is 65536"):
        run(kernel_of(body, tmp_path), 65536, 65536)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y[0] = M.astype(iron.i64) * N", 2**32),
        ("y[0] = (M * (N - 1)).astype(iron.u32).astype(iron.i64)", 2**32 - 2**16),
        ("iron.cost(flops=M * N, bytes=M * N); y[0] = 5", 5),
        ("y[iron.grid(iron.cdiv(M * N, 2**30))] = 5", 5),
        ("y[iron.grid(M) % 4 * N] += 0; y[0] = 5", 5),
        ("y[0] = (s * 2**30 * 4 + 5).astype(iron.i64)", 5),
        ("y[0] = ((iron.grid(1) + N) * 747796405 >> 16).astype(iron.i64)", 30645),
    ],
)
def test_calls_that_are_right_still_run(body, expected, tmp_path):
    assert run(kernel_of(body, tmp_path), 65536, 65536, 1) == expected


@pytest.mark.parametrize(
    "formula",
    [
        "(i - i // M * M) * N",
        "(i - (i >> 2 << 2)) * N",
        "(i - i // (M * 2) * M * 2 - (i - i // (M * 2) * M * 2) // M * M) * N",
        "(min(i + 64, N) - i) * N",
        "(i - max(i - 3, 0)) * N",
        "(i & M - 1) * N",
        "i * N if i < M and s > 0 else 0",
        "0 if i >= M or s < 0 else i * N",
        "i * N if 0 < i <= M else 0",
        "i * N if i == 3 else 0",
    ],
)
def test_a_small_part_of_a_large_place_is_not_refused(formula, tmp_path):
    body = f"i = iron.grid(N)\n    if i % 1000 == 3: iron.atomic_add(y, 0, {formula})"
    kernel, y = kernel_of(body, tmp_path, "i32"), np.zeros(1, np.int32)
    kernel(of_shape(4, 50000), 1, y)
    assert y[0] == sum(eval(formula, dict(M=4, N=50000, s=1, i=i)) for i in range(3, 50000, 1000))


def test_a_flat_index_splits_into_many_axes():
    @iron.kernel
    def permute(x: iron.In[iron.f32, M, N], a: iron.i32, b: iron.i32, y: iron.InOut[iron.i32, 1]):
        i = iron.grid(iron.cdiv(M * N * a * b, 256)) * 256 + iron.arange(256)
        y[((i % b * a + i // b % a) * N + i // b // a % N) * M + i // b // a // N % M] = 1

    permute(of_shape(32, 32), 32, 32, y := np.zeros(1, np.int32))
    assert y[0] == 1


def test_a_size_with_no_bound_does_not_compile(tmp_path):
    with pytest.raises(iron.CompileError, match="the host cannot check it"):
        run(kernel_of("y[0] = (M**s).astype(iron.i64)", tmp_path), 2, 2, 2)
    assert run(kernel_of("y[0] = M.astype(iron.i64) ** s", tmp_path), 2, 2, 40) == 2**40


@pytest.mark.parametrize("interpret", ["0", "1"])
def test_a_size_with_no_bound_shows_its_line(interpret, tmp_path, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", interpret)
    kernel = kernel_of("y[0] = (M**s).astype(iron.i64)", tmp_path)
    with pytest.raises(iron.CompileError, match=r"(?s)kernel.py:3:13: error: .*note: convert"):
        kernel(np.ones((2, 2), np.float32), 2, np.zeros(1, np.int64))


def test_a_setting_that_a_check_reads_is_not_deferred():
    @iron.kernel
    def power(x: iron.In[iron.f32, N], y: iron.Out[iron.i32, 1], squares: iron.Const[False, True]):
        if squares:
            y[0] = N * N
        else:
            y[0] = N

    program = Program()
    program.add_export(power._definition)
    assert [each.constants for each in program.take_new()] == [{"squares": s} for s in (0, 1)]


def test_a_branch_bounds_a_place():
    @iron.kernel
    def first_rows(x: iron.In[iron.f32, M, N], s: iron.i32, y: iron.InOut[iron.i64, 1]):
        row = iron.grid(M)
        if row < s:
            y[0] = (row * N).astype(iron.i64) * 0 + 5

    assert run(first_rows, 64, 2**30, 2) == 5
    with pytest.raises(iron.ArgumentError, match="overflows"):
        run(first_rows, 64, 2**30, 3)


def test_a_long_unrolled_sum_is_checked():
    @iron.kernel
    def total(x: iron.In[iron.f32, M, N], s: iron.i32, y: iron.InOut[iron.i64, 1]):
        offset = 0
        for _ in tuple(range(300)):
            offset += N
        y[0] = offset.astype(iron.i64)

    assert run(total, 1, LARGEST // 300) == LARGEST // 300 * 300
    with pytest.raises(iron.ArgumentError, match=r"300 \* N overflows"):
        run(total, 1, LARGEST // 300 + 1)


@pytest.mark.parametrize("grid", [iron.grid, iron.thread_grid])
def test_a_wide_extent_is_not_cut_short(grid):
    @iron.kernel(threads=1)
    def fill(count: iron.i64, y: iron.InOut[iron.i32, N]):
        y[grid(count)] = 1

    fill(2, y := np.zeros(3, np.int32))
    assert y.tolist() == [1, 1, 0]
    with pytest.raises(iron.Error, match=str(LARGEST)):
        fill(2**32 + 2, y)


def test_an_axis_past_i32_is_refused():
    @iron.kernel
    def flat(x: iron.In[iron.f32, M, N], z: iron.In[iron.f32, M * N], y: iron.Out[iron.f32, 1]):
        y[0] = z[1]

    with pytest.raises(iron.Error, match=str(LARGEST)):
        flat(of_shape(65536, 65536), of_shape(2**32))


def test_a_thread_grid_is_checked():
    @iron.kernel(threads=64)
    def offsets(x: iron.In[iron.f32, M, N], s: iron.i32, y: iron.InOut[iron.i64, 1]):
        row, _ = iron.thread_grid(M, 2)
        y[row * N] = 5

    assert run(offsets, 3, 2**30) == 5
    with pytest.raises(iron.ArgumentError, match="overflows"):
        run(offsets, 5, 2**30)


@pytest.mark.parametrize("interpret", ["0", "1"])
def test_ops_and_the_interpreter_refuse_alike(interpret, monkeypatch):
    @iron.kernel
    def power(x: iron.In[iron.f32, N], n: iron.i32, y: iron.Out[iron.i32, 1]):
        y[0] = N * n

    @iron.op
    def outer(x: iron.In[iron.f32, N], n: iron.i32, y: iron.Out[iron.i32, 1]):
        power(x, N * n, y)

    monkeypatch.setenv("IRON_INTERPRET", interpret)
    x = np.zeros(4, np.float32)
    assert outer(x, 2**26) == 2**30
    with pytest.raises(iron.ArgumentError, match=r"N \* n overflows"):
        outer(x, 2**27)
    with pytest.raises(iron.ArgumentError, match="does not fit i32"):
        outer(x, 2**29)


def test_an_ordinary_kernel_has_no_checks():
    @iron.kernel
    def copy(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M, N]):
        i, j = iron.grid(M, iron.cdiv(N, 64))
        columns = j * 64 + iron.arange(64)
        iron.store(y[i], j * 64, iron.where(columns < N, x[i, columns], 0))

    bundle, _ = copy._prepare(np.zeros((1, 1), np.float32))
    assert not any(variant.get("checks") for variant in bundle.manifest["entries"][0]["variants"])


@pytest.mark.parametrize("length", [2, 5])
def test_attention_takes_the_widest_window(length, rng, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    q = rng.standard_normal((1, 1, length, 32)).astype(np.float32)
    assert np.array_equal(iron.ops.attention(q, q, q, window=LARGEST), iron.ops.attention(q, q, q))
