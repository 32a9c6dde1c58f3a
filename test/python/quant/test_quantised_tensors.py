"""A quantised format stands wherever a tensor's dtype does: in kernels, ops and arrays."""

import numpy as np
import pytest

import iron
import lanes
from iron._core.formats import Format
from iron._core.planes import Plane
from iron._runtime.array import upload
from iron._runtime.device import current_device
from iron._runtime.quantised_array import QuantizedArray

E, M, N, K = iron.dims("E M N K")
T = iron.dtype_var("T", iron.f16, iron.f32)
W = iron.dtype_var("W", T, formats=True)
ANY = iron.dtype_var("ANY", formats=True)


def nibbles(zero):
    """Each call gives another format of the same name and layout."""

    @iron.func
    def decode(codes, scale):
        return codes.astype(iron.i32) - zero, scale.view(iron.f32)

    return Format("nibbles", 32, {"codes": Plane(4), "scale": Plane(32, per=32)}, decode)


NIBBLES, NAMESAKE = nibbles(8), nibbles(3)


def weights(rng, shape, format=NIBBLES, zero=8):
    """The array and its values, laid out by hand."""
    *lead, length = shape
    codes = rng.integers(0, 16, shape, np.uint32)
    scales = rng.integers(1, 5, (*lead, length // 32)).astype(np.float32) / 4
    shifts = np.array([0, 16, 4, 20, 8, 24, 12, 28], np.uint32)
    packed = (codes.reshape(*lead, length // 8, 8) << shifts).sum(axis=-1, dtype=np.uint32)
    padding = np.zeros((*lead, -(length // 32) % 4), np.uint32)
    words = np.concatenate([packed, scales.view(np.uint32), padding], axis=-1)
    array = QuantizedArray._of_words(upload(words, current_device()), format, length)
    return array, (codes.astype(np.float64) - zero) * scales.repeat(32, axis=-1)


@iron.kernel
def product(x: iron.In[T, M, K], w: iron.In[W, N, K], y: iron.Out[iron.f32, M, N]):
    i, j = iron.grid(iron.cdiv(M, 4), iron.cdiv(N, 4))
    acc = iron.zeros((4, 4))
    for k in range(0, K, 32):
        b = iron.load(w, (j * 4, k), (4, 32), dtype=T)
        acc = iron.dot(iron.load(x, (i * 4, k), (4, 32)), b.T, acc)
    iron.store(y, (i * 4, j * 4), acc if isinstance(W, Format) and w.dtype is W else -acc)


@iron.kernel
def decoded(w: iron.In[ANY, iron.batch(N), K], y: iron.Out[iron.f32, iron.batch(N), K]):
    i, j = iron.grid(N, K // 32)
    iron.store(y[i], j * 32, iron.load(w[i], j * 32, 32))


@iron.kernel
def copied(w: iron.In[ANY, N, K], out: iron.Out[ANY, N, K]):
    i = iron.grid(N)
    for name in tuple(w.planes):
        for k in range(0, w.planes[name].shape[1], 8):
            iron.store(out.planes[name], (i, k), iron.load(w.planes[name], (i, k), (1, 8)))


@iron.op
def odd_rows(x: iron.In[T, M, K], w: iron.In[W, E, N, K], y: iron.Out[iron.f32, M, E * N // 2]):
    product(x, w.reshape(-1, K)[1::2], y)


def activations(rng, shape, dtype=np.float16):
    return rng.integers(-4, 5, shape).astype(dtype)


@lanes.on(lanes.SUBGROUP, lanes.FLOOR)
def test_a_dtype_variable_takes_a_format_or_the_dtype_that_it_follows(lane, rng):
    x, (w, values) = activations(rng, (5, 96)), weights(rng, (7, 96))
    np.testing.assert_array_equal(product(x, w).numpy(), x @ values.T)
    lane.assert_ran(iron.f16)
    np.testing.assert_array_equal(product(x, values.astype(np.float16)), -x @ values.T)
    with pytest.raises(iron.ArgumentError, match="T is f16 in x and f32 in w"):
        product(x, values.astype(np.float32))


@pytest.mark.parametrize("run", [decoded, decoded._interpret], ids=["compiled", "interpreted"])
def test_views_of_leading_axes_fold_into_a_batch(run, rng):
    w, values = weights(rng, (3, 5, 160))
    for key in (..., 1, (1, 2), np.s_[::-1, 1:4], np.s_[None, 2, ::2, :], np.s_[:, :0]):
        assert w[key].shape == values[key].shape
        np.testing.assert_array_equal(run(w[key]).numpy(), values[key])


@pytest.mark.parametrize("run", [odd_rows, odd_rows._interpret], ids=["compiled", "interpreted"])
def test_an_op_passes_views_on(run, rng):
    x, (w, values) = activations(rng, (3, 64)), weights(rng, (2, 5, 64))
    np.testing.assert_array_equal(run(x, w).numpy(), x @ values.reshape(10, 64)[1::2].T)


@pytest.mark.parametrize("run", [copied, copied._interpret], ids=["compiled", "interpreted"])
def test_an_output_is_made_and_written_through_its_planes(run, rng):
    w, values = weights(rng, (3, 96))
    for _ in range(2):
        out = run(w)
        assert (out.dtype, out.shape, out.nbytes) == (NIBBLES, (3, 96), 3 * (12 + 4) * 4)
        np.testing.assert_array_equal(decoded(out).numpy(), values)
    assert {name: plane.shape for name, plane in out.planes.items()} == {
        "codes": (3, 12),
        "scale": (3, 4),
    }
    with pytest.raises(iron.ArgumentError, match="the output out overlaps w"):
        run(w[:2], w[1:])


def test_repeated_calls_and_caches_tell_formats_of_one_name_apart(rng):
    kernel = decoded._override()
    pairs = [weights(rng, (2, 32)), weights(rng, (2, 32), NAMESAKE, zero=3)]
    for w, values in pairs * 2:
        np.testing.assert_array_equal(kernel(w).numpy(), values)
    assert len(kernel._shortcuts) == 2


def test_formats_of_one_name_never_meet(rng):
    @iron.kernel
    def fixed(w: iron.In[NIBBLES, N, K], other: iron.In[ANY, N, K]):
        pass

    w, other = weights(rng, (2, 32))[0], weights(rng, (2, 32), NAMESAKE)[0]
    with pytest.raises(iron.ArgumentError, match="must be nibbles, but is another format named"):
        fixed(other, w)
    with pytest.raises(iron.CompileError, match="two different formats are named nibbles"):
        fixed(w, other)
    with pytest.raises(iron.ArgumentError, match="nibbles in w and another format of that name"):
        copied(w, other)
    with pytest.raises(iron.ArgumentError, match="w is another format named nibbles"):
        iron.export(decoded, ANY=NIBBLES)(other)
    with pytest.raises(iron.CompileError, match="two of these formats are named nibbles"):
        iron.export(decoded, ANY=[NIBBLES, NAMESAKE])


def test_an_array_moves_to_another_device(rng, open_device):
    w, values = weights(rng, (4, 64))
    assert iron.asarray(w) is w
    with open_device(tier="plain", profile="floor"):
        np.testing.assert_array_equal(decoded(iron.asarray(w[1::2])).numpy(), values[1::2])


def test_an_array_keeps_its_last_axis(rng):
    w, _ = weights(rng, (4, 64))
    for key in ((0, 0), np.s_[:, :32], np.s_[..., None], np.s_[:, ::-1]):
        with pytest.raises(IndexError, match="a view must keep its last axis whole"):
            w[key]
    with pytest.raises(iron.ArgumentError, match="a view must keep its last axis whole"):
        w.T  # noqa: B018
    with pytest.raises(iron.ArgumentError, match="asarray does not quantise"):
        iron.asarray(np.zeros((1, 32), np.float32), NIBBLES)


@pytest.mark.parametrize("decorator", [iron.kernel, iron.op])
@pytest.mark.parametrize("way", ["slice", "index", "add", "transpose", "reshape"])
def test_a_view_keeps_its_last_axis(decorator, way, rng):
    @decorator
    def wrong(w: iron.In[ANY, N, K]):
        if way == "slice":
            w[:, :32]
        elif way == "index":
            w[:, 0]
        elif way == "add":
            w[..., None]
        elif way == "transpose":
            w.transpose()
        else:
            w.reshape(-1, 32)

    with pytest.raises(iron.CompileError, match="w is nibbles, so a view must keep its last axis"):
        wrong(weights(rng, (2, 64))[0])


@pytest.mark.parametrize("way", ["zeros", "astype", "scratch"])
def test_only_a_tensor_parameter_has_a_format(way, rng):
    @(iron.op if way == "scratch" else iron.kernel)
    def wrong(w: iron.In[ANY, N, K]):
        if way == "zeros":
            iron.zeros(4, w.dtype)
        elif way == "astype":
            iron.arange(4).astype(ANY)
        else:
            iron.scratch((N, K), ANY)

    with pytest.raises(iron.CompileError, match="nibbles is a quantised format, which only a"):
        wrong(weights(rng, (2, 64))[0])


def test_wrong_signatures():
    with pytest.raises(iron.CompileError, match="nibbles is a quantised format, which only a"):

        @iron.kernel
        def scalar(by: NIBBLES):
            pass

    with pytest.raises(iron.CompileError, match="W lists T, which no earlier tensor has"):

        @iron.kernel
        def early(w: iron.In[W, K], x: iron.In[T, K]):
            pass

    with pytest.raises(iron.CompileError, match="has rows of 48, but nibbles needs a multiple of"):
        iron.In[NIBBLES, N, 48]
    with pytest.raises(iron.CompileError, match="needs a last axis"):
        iron.In[W, iron.batch(N)]
    with pytest.raises(iron.CompileError, match="W must be the same as T"):
        iron.export(product, T=iron.f16, W=iron.f32)


@pytest.mark.parametrize("interpreted", [False, True])
def test_wrong_calls(interpreted, rng):
    @iron.kernel
    def like(x: iron.In[iron.f16, N, K], w: iron.Out[NIBBLES, N, K]):
        pass

    def run(kernel, *arguments):
        return (kernel._interpret if interpreted else kernel)(*arguments)

    w, _ = weights(rng, (2, 64))
    for kernel, arguments, message in [
        (like, [activations(rng, (2, 48))], "w has rows of 48, but nibbles needs a multiple of 32"),
        (like, [w], "x must be f16, but is nibbles"),
        (product, [w, w], "x is nibbles, but T is one of f16, f32"),
        (product, [activations(rng, (2, 96)), w], "K is 96 in x and 64 in w"),
        (decoded, [activations(rng, (2, 64))], "w is f16, but ANY is one of any quantised format"),
    ]:
        with pytest.raises(iron.ArgumentError, match=message):
            run(kernel, *arguments)
