import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import iron
from iron._core.dtypes import BY_NAME

LAYOUTS = {
    "dense": lambda a: a,
    "fortran": np.asfortranarray,
    "permuted": lambda a: a.transpose(1, 2, 0),
    "gaps": lambda a: a[1:, ::2, 1::3],
    "reversed": lambda a: a[::-1, :, ::-1],
    "broadcast": lambda a: np.broadcast_to(a[:, :1], a.shape),
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "misaligned": lambda a: np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1),
    "empty": lambda a: a[:, :0],
    "no axes": lambda a: a[1, 2, 3, ...],
}


@pytest.mark.parametrize("dtype", BY_NAME.values(), ids=BY_NAME)
def test_every_dtype_keeps_its_bits(dtype, rng):
    top = 2 if dtype is iron.bool else 256
    host = rng.integers(0, top, (3, 7 * dtype.bits // 8), np.uint8).view(dtype.numpy)
    array = iron.asarray(host)
    assert (array.dtype, array.shape, array.ndim, array.size) == (dtype, (3, 7), 2, 21)
    assert array.numpy().dtype == host.dtype
    assert array.numpy().tobytes() == host.tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_host_layout_comes_back_equal(layout):
    host = LAYOUTS[layout](np.arange(105, dtype=np.int32).reshape(3, 5, 7))
    np.testing.assert_array_equal(iron.asarray(host).numpy(), host.astype(np.int32), strict=True)


@settings(deadline=None, derandomize=True, database=None, max_examples=200)
@given(st.data())
def test_views_of_views_agree_with_numpy(data):
    shape = data.draw(array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6))
    host = np.arange(np.prod(shape), dtype=np.int16).reshape(shape)
    array = iron.asarray(host)
    for _ in range(2):
        key = data.draw(basic_indices(host.shape, allow_newaxis=True))
        host, array = np.asarray(host[key]), array[key]
        np.testing.assert_array_equal(array.numpy(), host, strict=True)
        host, array = host.T, array.T
        np.testing.assert_array_equal(array.numpy(), host, strict=True)
        axes = data.draw(st.permutations(range(-host.ndim, 0)))
        host, array = host.transpose(axes), array.transpose(*axes)
        np.testing.assert_array_equal(array.numpy(), host, strict=True)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (2, "index 2 is outside axis 0, of size 2"),
        ((0, -4), "index -4 is outside axis 1, of size 3"),
        ((0, 0, 0), "3 indices are too many"),
        ((..., ...), "only one"),
        ([0, 1], "not list"),
        (True, "not bool"),
    ],
)
def test_wrong_indices_are_refused(key, message):
    with pytest.raises(IndexError, match=message):
        iron.asarray(np.zeros((2, 3), np.float32))[key]


def test_copies_share_nothing_with_the_device():
    host = np.ones(4, np.float32)
    array = iron.asarray(host)
    host[:] = 2
    array.numpy()[:] = 3
    assert np.asarray(array).tolist() == [1, 1, 1, 1]


def test_asarray_converts_when_asked():
    array = iron.asarray([[1.0, 257.0]], iron.bf16)
    assert array.dtype is iron.bf16
    assert array.numpy().astype(float).tolist() == [[1.0, 256.0]]
    assert iron.asarray(array) is array
    assert iron.asarray(array, iron.i32).numpy().tolist() == [[1, 256]]


def test_asarray_takes_dlpack_producers():
    host = np.arange(6, dtype=np.float16).reshape(2, 3).T

    class Producer:
        __dlpack__ = staticmethod(host.__dlpack__)
        __dlpack_device__ = staticmethod(host.__dlpack_device__)

    np.testing.assert_array_equal(iron.asarray(Producer()).numpy(), host, strict=True)


def test_unknown_dtypes_are_refused():
    with pytest.raises(iron.ArgumentError, match=r"float64.*astype\(numpy.float32\)"):
        iron.asarray(np.zeros(3))
    with pytest.raises(iron.ArgumentError, match="complex64"):
        iron.asarray(np.zeros(3, np.complex64))
    with pytest.raises(iron.ArgumentError, match=r"such as iron\.f32"):
        iron.asarray([1], np.float32)


@pytest.mark.parametrize(
    ("data", "dtype", "message"),
    [
        ([[1.0, 2.0]], None, r"pass dtype=iron\.f32"),
        (None, iron.f32, "an array of None"),
        ([[1], [1, 2]], None, "this list: .*inhomogeneous"),
        ("abc", iron.f32, "this str: .*'abc'"),
        ([300], iron.i8, "this list: .*300"),
        ([{}], iron.f32, "this list: .*dict"),
    ],
)
def test_data_that_makes_no_array_is_refused(data, dtype, message):
    with pytest.raises(iron.ArgumentError, match=message):
        iron.asarray(data, dtype)


def test_comparisons_are_refused_rather_than_false():
    array = iron.asarray([1, 2], iron.i32)
    for compare in (lambda: array == array[:], lambda: array[0] != 1, lambda: 1 in array):
        with pytest.raises(TypeError, match=r"\.numpy\(\)"):
            compare()


@pytest.mark.parametrize(
    "key", [np.s_[:], np.s_[:, :2], np.s_[..., ::2], np.s_[::-1], np.s_[:, None, 1:2], np.s_[:0]]
)
def test_reshape_is_a_view_wherever_numpys_is(key):
    whole = np.arange(96, dtype=np.int32).reshape(4, 6, 4)
    host, view = whole[key], iron.asarray(whole)[key]
    for sizes in [(-1,), (4, -1), (-1, 2), (2, 2, -1, 2), (1, -1, 1, 4), (2, -1, 2, 1), (8, -1)]:
        expected = host.reshape(sizes)
        if host.size and not np.shares_memory(expected, host):
            with pytest.raises(iron.ArgumentError, match="without a copy"):
                view.reshape(*sizes)
        else:
            np.testing.assert_array_equal(view.reshape(*sizes).numpy(), expected, strict=True)


def test_reshape_takes_sizes_one_by_one_or_as_a_tuple():
    array = iron.asarray(np.arange(6, dtype=np.int32))
    assert array.reshape((2, 3)).shape == array.reshape(2, 3).shape == (2, 3)
    assert array[4:5].reshape().numpy() == 4


def test_reshape_keeps_the_size_and_a_quantised_row(rng):
    with pytest.raises(iron.ArgumentError, match=r"cannot reshape \(6,\) to \(4, -1\)"):
        iron.asarray(np.zeros(6, np.int32)).reshape(4, -1)
    w = iron.quant.quantize(rng.standard_normal((6, 64), np.float32), "q8_0")
    np.testing.assert_array_equal(w[2:].reshape(2, 2, 64)[1].numpy(), w.numpy()[4:])
    with pytest.raises(iron.ArgumentError, match="dequantize it first"):
        w.reshape(-1, 32)


def test_transpose_takes_numpys_spellings(rng):
    array = iron.asarray(np.zeros((2, 3, 4), np.int32))
    assert array.transpose((1, 0, 2)).shape == array.transpose([1, 0, -1]).shape == (3, 2, 4)
    assert array.transpose(None).shape == np.transpose(array).shape == (4, 3, 2)
    for axes in [(0, 1), (0, 0, 1), (0, 1, 2.0), ((),), ("abc",)]:
        with pytest.raises(iron.ArgumentError, match="not an order of the array's 3 axes"):
            array.transpose(*axes)
    w = iron.quant.quantize(rng.standard_normal((2, 3, 32), np.float32), "q8_0")
    assert w.transpose((1, 0, 2)).shape == (3, 2, 32)
    for axes in [(), (None,), ((0, 2, 1),)]:
        with pytest.raises(iron.ArgumentError, match="dequantize it first"):
            w.transpose(*axes)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (np.array([0, 2**32 + 5]), iron.i32),
        (np.array([0, -1], np.int8), iron.u64),
        (np.array([0, 2**63], np.uint64), iron.i64),
        (np.array([0, 2.0**63]), iron.i64),
        (np.array([0, 2.0**31], np.float32), iron.i32),
        (np.array([0, 256], iron.bf16.numpy), iron.u8),
        (np.array([0, 1.5], np.float16), iron.i32),
        (np.array([0, np.nan]), iron.i32),
        (np.array([0, -np.inf], np.float16), iron.i64),
        (np.array([0, 65520]), iron.f16),
        (np.array([0, 1e5], iron.bf16.numpy), iron.f16),
        (np.array([0, np.finfo(np.float32).max], np.float32), iron.bf16),
        (np.array([0, -1e39]), iron.f32),
        (np.array([0, 2]), iron.bool),
        (np.array([0, 0.5]), iron.bool),
        (np.array([0, 1j]), iron.f32),
        (np.array([0, 10**400]), iron.f32),
        (np.array([0, 2**64]), iron.u64),
        (np.array([0, None]), iron.f32),
    ],
)
def test_a_value_that_does_not_fit_is_refused(values, dtype):
    for data in (values, values.tolist(), list(values)):
        with pytest.raises(iron.ArgumentError, match=rf"at \[1\] does not fit {dtype.name}"):
            iron.asarray(data, dtype)


@pytest.mark.parametrize(
    ("data", "dtype", "expected"),
    [
        ([2**53 + 1, 1.0], iron.i64, [2**53 + 1, 1]),
        ([2**64 - 1, 0], iron.u64, [2**64 - 1, 0]),
        (np.array([-(2.0**63), -0.0]), iron.i64, [-(2**63), 0]),
        (np.array([-128, 127]), iron.i8, [-128, 127]),
        (np.array([True, False]), iron.u64, [1, 0]),
        (np.array([1.0, 0.0]), iron.bool, [True, False]),
        (np.array([65519.9, 1e-30, -np.inf]), iron.f16, [65504, 0, -np.inf]),
        ([2**70, 3 + 0j], iron.f32, [2.0**70, 3]),
        (np.zeros(0), iron.i8, []),
    ],
)
def test_a_value_that_fits_is_kept_or_rounded(data, dtype, expected):
    assert iron.asarray(data, dtype).numpy().tolist() == expected


def test_large_arrays_are_converted_and_checked_throughout():
    host = np.arange(6 * 600_000).reshape(600_000, 3, 2).T
    np.testing.assert_array_equal(iron.asarray(host, iron.i32).numpy(), host)
    host[1, 2, 5] = -1
    with pytest.raises(iron.ArgumentError, match=r"-1 at \[1, 2, 5\] does not fit u32"):
        iron.asarray(host, iron.u32)


def test_other_sources_are_checked_too():
    with pytest.raises(iron.ArgumentError, match="300 at"):
        iron.asarray(iron.asarray([300], iron.i32), iron.u8)
    with pytest.raises(iron.ArgumentError, match="does not fit i64"):
        iron.asarray(np.array([5], "datetime64[ns]"), iron.i64)
    with pytest.raises(iron.ArgumentError, match="masked elements"):
        iron.asarray(np.ma.masked_equal(np.arange(3, dtype=np.int32), 1))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_has_memory_of_its_own(duplicate, rng):
    host = rng.standard_normal((4, 64), np.float32)
    weights = iron.quant.quantize(host, "q8_0")
    for view in (iron.asarray(host), iron.asarray(host)[::-1, 1::3].T, weights, weights[1::2]):
        before, twin = view.numpy(), duplicate(view)
        assert (type(twin), twin.dtype) == (type(view), view.dtype)
        np.testing.assert_array_equal(twin.numpy(), before, strict=True)
        twin._buffer.upload(0, np.zeros(128, np.uint8))
        np.testing.assert_array_equal(view.numpy(), before)


def test_pickling_is_refused():
    with pytest.raises(TypeError, match=r"pickle its \.numpy\(\) copy"):
        pickle.dumps(iron.asarray([1], iron.i32))
