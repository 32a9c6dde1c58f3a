"""Dimensions with values, related shapes, batches, optional tensors, scalars and consts."""

import numpy as np
import pytest

import iron
import lanes
from iron._core.dtypes import BY_NAME
from iron._jit.compile import compile_bundle
from iron._runtime.launch import Bundle
from linking import every_instance

M, N, R, pad, stride = iron.dims("M N R pad stride")
D = iron.dim("D", values=(8, 24))
T = iron.dtype_var("T", iron.f16, iron.f32)


def built(kernel):
    """All its settings in one bundle, as a caller in C would have them."""
    return Bundle(compile_bundle(every_instance([kernel._definition]), ["floor"]))


@iron.kernel
def doubled_rows(x: iron.In[iron.f32, iron.batch(M), D], y: iron.Out[iron.f32, iron.batch(M), D]):
    row = iron.grid(M)
    iron.store(y, (row, 0), iron.load(x, (row, 0), (1, D)) * 2 + iron.arange(x.shape[1]))


@lanes.spread("shape", [((8,),), ((5, 24),), ((2, 3, 8),), ((2, 1, 3, 24),), ((2, 0, 8),)])
def test_a_listed_dimension_sizes_tiles_and_batch_takes_any_rank(lane, shape, rng):
    x = rng.integers(-9, 9, shape).astype(np.float32)
    expected = 2 * x + np.arange(shape[-1], dtype=np.float32)
    np.testing.assert_array_equal(doubled_rows(x), expected, strict=True)
    launch = built(doubled_rows).launch("doubled_rows", {"x": x})
    np.testing.assert_array_equal(launch.outputs["y"], expected, strict=True)


def test_an_unlisted_size_is_refused():
    with pytest.raises(iron.ArgumentError, match="D in x is 9, but D is one of 8, 24"):
        doubled_rows(np.zeros((3, 9), np.float32))
    with pytest.raises(iron.ArgumentError, match="D is 8 in x and 24 in y"):
        doubled_rows(np.zeros((3, 8), np.float32), np.zeros((3, 24), np.float32))
    with pytest.raises(iron.ArgumentError, match=r"x must have shape \[batch\(M\), D\]"):
        doubled_rows(np.zeros((), np.float32))


STEPS = (N + 2 * pad - R) // stride + 1


@iron.kernel
def correlate(
    x: iron.In[iron.f32, N],
    w: iron.In[iron.f32, R],
    y: iron.Out[iron.f32, STEPS],
    pad: iron.i32,
    stride: iron.Const[1, 3],
):
    i = iron.grid(y.shape[0])
    total = 0.0
    for r in range(R):
        total += x[i * stride - pad + r] * w[r]
    iron.store(y, i, total + STEPS)


@lanes.spread("pad, stride", [(0, 1), (2, 3), (5, 1), (1, 3)])
def test_an_axis_may_be_an_expression(lane, pad, stride, rng):
    x, w = (rng.integers(-9, 9, size).astype(np.float32) for size in (20, 4))
    expected = np.correlate(np.pad(x, pad), w)[::stride]
    np.testing.assert_array_equal(correlate(x, w, pad=pad, stride=stride), expected + len(expected))
    with pytest.raises(iron.ArgumentError, match=r"must be \(N \+ 2 \* pad - R\) // stride \+ 1 ="):
        correlate(x, w, np.zeros(99, np.float32), pad, stride)


@pytest.mark.parametrize(
    "text",
    [
        "M - (N - 3)",
        "M // (N * 2) * 3",
        "M * (N // 2) % (M % 4 + 1)",
        "-(M + N) // -3 - -2",
        "cdiv(M, N + 1) * min(M, 5) - max(7, N)",
    ],
)
def test_an_axis_is_spelt_with_its_meaning(text):
    functions = {"cdiv": iron.cdiv, "min": iron.minimum, "max": iron.maximum}
    spelt = str(eval(text, functions, {"M": M, "N": N}))
    for m, n in ((23, 5), (40, 9)):
        values = {"cdiv": iron.cdiv, "M": m, "N": n}
        assert eval(spelt, values) == eval(text, values)


def test_annotations_as_text_can_name_parameters():
    @iron.kernel
    def count(y: "iron.Out[iron.i32, iron.cdiv(n, 2)]", n: iron.u8):  # noqa: F821
        iron.store(y, 0, iron.arange(8))

    assert count(n=7).tolist() == [0, 1, 2, 3]


def test_names_need_not_be_ascii():
    長さ, µ = iron.dims("長さ µ")  # Python reads the micro sign as a Greek mu.

    @iron.kernel
    def größe(é: iron.In[iron.i32, 長さ], ý: iron.Out[iron.i32, 長さ + µ], µ: iron.i32):
        iron.store(ý, 0, iron.load(é, 0, 8, pad=µ))

    assert größe(np.arange(2, dtype=np.int32), µ=3).tolist() == [0, 1, 3, 3, 3]


B = iron.dtype_var("B", iron.f32, iron.i8)


@iron.kernel
def shift(
    x: iron.In[T, N],
    y: iron.Out[T, N],
    bias: iron.In[B, N] | None = None,
    old: iron.Out[T, N] | None = None,
):
    tile = iron.load(x, 0, 8)
    if old is not None:
        iron.store(old, 0, tile)
    iron.store(y, 0, tile if bias is None else (tile + iron.load(bias, 0, 8)).astype(T))


def test_optional_tensors():
    x, bias = np.arange(6, dtype=np.float16), np.full(6, -2, np.int8)
    bundle = built(shift)

    def from_bundle(x, **others):
        return bundle.launch("shift", {"x": x, **others}).outputs["y"]

    for call in (shift, from_bundle):
        old = np.zeros_like(x)
        np.testing.assert_array_equal(call(x), x)
        np.testing.assert_array_equal([call(x, bias=None, old=old), old], [x, x])
        np.testing.assert_array_equal(call(x, bias=bias), x - 2)
    # An absent tensor's dtype makes no settings of its own.
    assert len(list(shift._definition.signature.settings())) == 2 * 3 * 2


SCALARS = {
    "f32": 0.1,
    "f16": 0.1,
    "bf16": 0.1,
    "i8": -128,
    "u8": 255,
    "i16": -32768,
    "u16": 65535,
    "i32": -(2**31),
    "u32": 2**32 - 1,
    "bool": True,
    "i64": -(2**62) - 5,
    "u64": 2**64 - 3,
}


@lanes.spread("name", [(name,) for name in SCALARS], (lanes.FLOOR, *[lanes.PLAIN] * 2))
def test_scalars_of_every_dtype(lane, name):
    dtype = BY_NAME[name]

    @iron.kernel
    def fill(y: iron.Out[dtype, 3], value: dtype):
        iron.store(y, 0, iron.full(3, value))

    expected = np.full(3, SCALARS[name], dtype.numpy)
    np.testing.assert_array_equal(fill(value=SCALARS[name]), expected, strict=True)
    lane.assert_ran()


@iron.func
def relu(x):
    return iron.maximum(x, 0)


@iron.func
def square(x):
    return x * x


@iron.kernel
def finish(
    x: iron.In[iron.f32, 4],
    y: iron.Out[iron.f32, 4],
    epilogue: iron.Const[relu, square],
    through: iron.Const[iron.f32, iron.i8],
):
    tile = iron.load(x, 0, 4).astype(through)
    if epilogue is not None:
        tile = epilogue(tile)
    iron.store(y, 0, tile.astype(iron.f32))


X = np.array([-2.5, -1, 0.5, 3], np.float32)


def test_helpers_and_dtypes_as_consts():
    assert finish(X).tolist() == [0, 0, 0.5, 3]
    assert finish(X, epilogue=square, through=iron.i8).tolist() == [4, 1, 0, 9]
    assert finish(X, epilogue="square", through="f32").tolist() == (X * X).tolist()
    launch = built(finish).launch("finish", {"x": X, "epilogue": "square", "through": "i8"})
    assert launch.outputs["y"].tolist() == [4, 1, 0, 9]
    with pytest.raises(iron.ArgumentError, match="'relu', 'square', another @iron.func or None"):
        finish(X, epilogue=lambda x: x)
    with pytest.raises(iron.ArgumentError, match="through is iron.f16, but must be one of"):
        finish(X, through=iron.f16)


def test_python_may_pass_an_unlisted_helper_or_none():
    def scaling(factor):
        @iron.func
        def relu(x):  # Named as a listed one is, which must not matter.
            return x * factor

        return relu

    for factor in (2, 3):
        np.testing.assert_array_equal(finish(X, epilogue=scaling(factor)), X * factor)
    np.testing.assert_array_equal(finish(X, epilogue=None), X)


def test_an_export_is_a_narrower_kernel():
    exported = iron.export(finish, name="squares", epilogue=[square, None], through=iron.i8)
    assert exported(X).tolist() == [4, 1, 0, 9]
    (entry,) = built(exported).manifest["entries"]
    consts = {p["name"]: p["values"] for p in entry["parameters"] if p["kind"] == "const"}
    assert (entry["name"], consts) == (
        "squares",
        {"epilogue": ["square", "none"], "through": ["i8"]},
    )
    with pytest.raises(iron.ArgumentError, match="x is f32, but T is one of f16"):
        iron.export(shift, T=[iron.f16])(X)
    with pytest.raises(iron.ArgumentError, match="this export needs bias"):
        iron.export(shift, bias=True)(X)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"T": [iron.bf16]}, "T cannot be iron.bf16\n.*\n.*\nnote: shift lists f16, f32"),
        ({"bais": False}, "did you mean bias"),
        ({"T": []}, "T lists no values"),
        ({"name": "two words"}, "cannot name an entry"),
    ],
)
def test_wrong_exports(values, message):
    with pytest.raises(iron.CompileError, match=message):
        iron.export(shift, **values)


@pytest.mark.parametrize("kernel", [doubled_rows, correlate, shift, finish], ids=repr)
def test_the_interpreter_reads_these_signatures(kernel):
    arguments = {
        doubled_rows: {"x": np.ones((2, 3, 8), np.float32)},
        correlate: {"x": X, "w": X[:2], "pad": 2, "stride": 3},
        shift: {"x": X},
        finish: {"x": X, "epilogue": square, "through": iron.i8},
    }[kernel]
    np.testing.assert_array_equal(kernel._interpret(**arguments), kernel(**arguments), strict=True)
