"""iron.ops.conv2d, against a sum over taps in f64."""

import sys
from unittest import mock

import numpy as np
import pytest

import iron
from iron._runtime.launch import BoundCall
from iron.ops import conv2d, to_channels_last
from lanes import COOPMAT, FLOOR, PLAIN, SUBGROUP, spread
from library import BF16, F16, F32, assert_close, normal, steps

COPIES, ADD = ["channels_last", "taps_first"], ["conv2d_add_parts"]
TILES, STRIPS, PATCHES = ["conv2d_tiles"], ["conv2d_strips"], ["conv2d_patches"]
DIRECT, DEPTHWISE = ["conv2d_direct"], ["conv2d_depthwise"]
GATHERED, WIDE = ["conv2d_gathered"], ["conv2d_gathered_wide"]
POINTWISE, SMALL = ["conv2d_pointwise"], ["conv2d_pointwise_small"]


def exact(x, w, bias, stride=1, padding=0, dilation=1, groups=1):
    (sh, sw), (ph, pw), (dh, dw) = (np.broadcast_to(v, 2) for v in (stride, padding, dilation))
    x = np.pad(x.astype(float), [(0, 0), (0, 0), (ph, ph), (pw, pw)])
    outputs, each, height, width = w.shape
    rows = np.arange(0, x.shape[2] - dh * (height - 1), sh)[:, None]
    columns = np.arange(0, x.shape[3] - dw * (width - 1), sw)
    y = np.zeros((len(x), outputs, len(rows), len(columns)))
    for o, r, s in np.ndindex(outputs, height, width):
        planes = x[:, o // (outputs // groups) * each :][:, :each, rows + r * dh, columns + s * dw]
        y[:, o] += np.einsum("bcpq,c->bpq", planes, w[o, :, r, s].astype(float))
    return y + bias.astype(float)[:, None, None]


def check_call(rng, dtype, image, taps, options, arrange=(iron.asarray, iron.asarray)):
    x, w, bias = normal(rng, dtype, *image), normal(rng, dtype, *taps), normal(rng, dtype, taps[0])
    options = options | {"groups": image[1] // taps[1]}
    result = conv2d(arrange[0](x), arrange[1](w), bias, **options)
    options.pop("out_channels_last", None)
    assert_close(result.numpy(), exact(x, w, bias, **options), dtype)
    return result


def last(array):
    return iron.asarray(array.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


def cropped(array):
    """A view none of whose axes can be merged."""
    return iron.asarray(np.pad(array, 1, constant_values=np.nan))[1:-1, 1:-1, 1:-1, 1:-1]


@spread(
    "dtype, image, taps, options, kernels",
    [
        (F16, (2, 41, 11, 19), (35, 41, 3, 3), {"padding": 1}, GATHERED),
        (F32, (1, 10, 20, 9), (12, 5, 2, 3), {"stride": (3, 2), "padding": (4, 1)}, GATHERED),
        (BF16, (2, 1030, 3, 11), (34, 515, 1, 1), {}, POINTWISE + ADD),
        (F16, (1, 3, 21, 19), (70, 3, 7, 7), {"dilation": (2, 1), "padding": 3}, GATHERED),
        (F16, (2, 70, 4, 10), (9, 70, 1, 1), {}, SMALL),
        (BF16, (2, 5, 9, 9), (5, 1, 3, 5), {"stride": 2, "dilation": 2, "padding": 3}, DEPTHWISE),
        (F32, (1, 3, 7, 8), (3, 3, 2, 2), {"stride": [1, 3]}, DIRECT),
        (F16, (1, 3, 11, 9), (6, 1, 7, 7), {"padding": 3}, DEPTHWISE),
        (F32, (1, 3, 11, 9), (3, 1, 5, 2), {"stride": 2}, DEPTHWISE),
    ],
    lanes=(COOPMAT, FLOOR, SUBGROUP, PLAIN),
)
def test_conv2d_agrees_with_a_sum_over_taps(lane, dtype, image, taps, options, kernels, rng):
    result = check_call(rng, dtype, image, taps, options)
    assert steps() == kernels
    lane.assert_ran(None if kernels in (DIRECT, DEPTHWISE) else result.dtype)


@spread(
    "taps, options, kernels",
    [
        ((67, 61, 3, 3), {"padding": 1}, COPIES + TILES + ADD),
        ((3, 17, 2, 3), {"dilation": 2, "stride": (1, 2)}, COPIES + STRIPS),
        ((130, 5, 3, 3), {"padding": 1}, WIDE),
    ],
    lanes=(COOPMAT, SUBGROUP, FLOOR),
)
def test_the_kernels_for_large_images(lane, taps, options, kernels, rng):
    module = sys.modules["iron.ops._layers.conv2d"]
    with mock.patch.multiple(module, _MANY_PRODUCTS=0, _ENOUGH_PIXELS=0):
        check_call(rng, F16, (2, taps[1], 16, 29), taps, options)
    assert steps() == kernels


@spread(
    "names, taps, kernels",
    [
        (("x", "weight", "out"), (70, 64, 3, 3), PATCHES + ADD),
        (("x",), (24, 19, 2, 3), ["taps_first", *PATCHES]),
        (("weight", "out"), (24, 3, 3, 5), GATHERED),
        (("x", "out"), (38, 1, 3, 3), DEPTHWISE),
    ],
    lanes=(COOPMAT, SUBGROUP, FLOOR),
)
def test_channels_last_tensors_are_not_copied(lane, names, taps, kernels, rng):
    arrange = [last if name in names else iron.asarray for name in ("x", "weight")]
    makes_last = "out" in names
    image = 2, taps[1] if taps[1] > 1 else 19, 7, 18
    options = {"padding": 1, "stride": (2, 1), "out_channels_last": makes_last}
    result = check_call(rng, F16, image, taps, options, arrange)
    assert steps() == kernels
    (result.transpose(0, 2, 3, 1) if makes_last else result).reshape(-1)  # Only if it is dense.


@pytest.mark.parametrize(
    ("image", "taps", "options", "kernels"),
    [
        ((1, 3, 224, 224), (64, 3, 7, 7), {"stride": 2, "padding": 3}, GATHERED),
        ((1, 256, 14, 14), (256, 256, 3, 3), {"padding": 1}, GATHERED + ADD),
        ((1, 1280, 16, 16), (1280, 1280, 3, 3), {"padding": 1}, WIDE + ADD),
        ((1, 50000, 3, 3), (8, 50000, 3, 3), {}, GATHERED + ADD),
        ((1, 512, 128, 128), (512, 512, 3, 3), {"padding": 1}, COPIES + TILES),
    ],
)
def test_real_layers_get_the_kernels_that_suit_them(image, taps, options, kernels):
    one = iron.asarray(np.zeros(1, F16))
    x, w = (one._view(shape, (0,) * 4, 0) for shape in (image, taps))
    bundle, arguments = conv2d._prepare(x, w, **options)
    assert steps(BoundCall(bundle, "conv2d", arguments).select()) == kernels


@pytest.mark.parametrize("taps", [(7, 70, 3, 3), (7, 9, 1, 1)])
def test_tensors_whose_axes_cannot_be_merged(taps, rng):
    x, w = normal(rng, F32, 2, taps[1], 5, 6), normal(rng, F32, *taps)
    wanted = exact(x, w, np.zeros(7))
    whole = iron.asarray(np.full(np.add(wanted.shape, 2), 5, F32))
    conv2d(cropped(x), cropped(w), out=whole[1:-1, 1:-1, 1:-1, 1:-1])
    assert_close(whole.numpy(), np.pad(wanted, 1, constant_values=5), F32)


def test_a_nan_reaches_only_the_results_whose_windows_hold_it(rng):
    x, w = normal(rng, F32, 1, 5, 9, 9), normal(rng, F32, 6, 5, 3, 3)
    x[0, 0, 4, 4] = np.nan
    for weight in (w, last(w), cropped(w)):
        result = conv2d(iron.asarray(x), weight).numpy()
        assert_close(result, exact(x, w, np.zeros(6)), F32)


def test_flags_change_only_the_speed(rng):
    x, w = normal(rng, F32, 1, 16, 5, 6), normal(rng, F32, 5, 16, 2, 2)
    flags = {f"{name}_channels_last": True for name in ("x", "weight", "out")}
    result = conv2d(x, w, **flags)
    assert steps() == STRIPS and result.strides[1] == 4
    assert_close(result, exact(x, w, np.zeros(5)), F32)
    with pytest.raises(iron.ArgumentError, match="larger than the padded image"):
        conv2d(x, w, dilation=9, **flags)


def test_to_channels_last(rng):
    w = normal(rng, F16, 3, 37, 2, 67)
    packed = to_channels_last(iron.asarray(w))
    stored = packed.transpose(0, 2, 3, 1).reshape(-1).numpy()
    np.testing.assert_array_equal(stored, w.transpose(0, 2, 3, 1).ravel())
    with pytest.raises(iron.ArgumentError, match="x must have shape"):
        to_channels_last(w[0])


def test_an_export_has_only_the_flags_that_it_names(rng):
    x, w = normal(rng, F32, 1, 16, 5, 6), normal(rng, F32, 5, 16, 2, 2)
    plain = iron.export(conv2d, T=iron.f32, bias=False)
    packed = iron.export(conv2d, T=iron.f32, bias=False, weight_channels_last=True)
    for entry, flags in (plain, []), (packed, ["weight_channels_last"]):
        assert_close(entry(last(x), last(w)).numpy(), exact(x, w, np.zeros(5)), F32)
        assert steps() == GATHERED
        bundle, _ = entry._prepare(x, w)
        assert [n for n in bundle.handle.parameter_kinds("conv2d") if "last" in n] == flags


@iron.op
def with_packing(
    x: iron.In[iron.f32, 1, 16, 5, 6],
    w: iron.In[iron.f32, 5, 16, 2, 2],
    out: iron.Out[iron.f32, 1, 5, 4, 5],
):
    pixels = iron.scratch((1, 5, 6, 16), iron.f32).transpose(0, 3, 1, 2)
    to_channels_last(x, pixels)
    conv2d(pixels, w, out=out, x_channels_last=True)


def test_an_op_may_pass_the_flags(rng):
    x, w = normal(rng, F32, 1, 16, 5, 6), normal(rng, F32, 5, 16, 2, 2)
    assert_close(with_packing(x, w), exact(x, w, np.zeros(5)), F32)


def test_arguments_come_in_pytorchs_order(rng):
    x, w = normal(rng, F32, 1, 2, 9, 9), normal(rng, F32, 2, 1, 3, 3)
    assert_close(conv2d(x, w, None, 2, 1, 3, 2), exact(x, w, np.zeros(2), 2, 1, 3, 2), F32)


@pytest.mark.parametrize(("taps", "dilation"), [((3, 5), 1), ((2, 4), (3, 2)), ((1, 4), (1,))])
def test_same_padding_puts_an_odd_pixel_at_the_end(taps, dilation, rng):
    x, w = normal(rng, F32, 2, 2, 6, 9), normal(rng, F32, 2, 2, *taps)
    totals = (np.array(taps) - 1) * dilation
    padded = np.pad(x, [(0, 0), (0, 0), *((n // 2, n - n // 2) for n in totals)])
    wanted = exact(padded, w, np.zeros(2), dilation=dilation)
    assert_close(conv2d(x, w, padding="same", dilation=dilation), wanted, F32)
    assert_close(conv2d(padded, weight=w, padding="valid", dilation=dilation), wanted, F32)
    out = iron.asarray(np.zeros_like(x[1]))
    conv2d(iron.asarray(x)[1], w, None, 1, "same", dilation, out=out)
    assert_close(out.numpy(), wanted[1], F32)


def test_an_image_may_have_three_axes_and_any_strides(rng):
    x, w = normal(rng, F32, 7, 18, 6), normal(rng, F32, 5, 3, 3, 6)
    image, weight = iron.asarray(x).transpose(2, 0, 1), iron.asarray(w).transpose(0, 3, 1, 2)
    wanted = exact(image.numpy()[None, :, ::-1, ::2], weight.numpy(), np.zeros(5))
    assert_close(conv2d(image[:, ::-1, ::2], weight).numpy(), wanted[0], F32)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stride": 0}, "at least 1"),
        ({"padding": (0, -1)}, "cannot be negative"),
        ({"stride": (1, 1, 1)}, "an integer or a pair"),
        ({"padding": "full"}, '"same", "valid" or integers'),
        ({"padding": "same", "stride": 2}, "needs a stride of 1"),
        ({"dilation": (1, 5), "stride": 3}, "larger than the padded image"),
        ({"stride": 2, "stride_h": 1}, "got both stride and stride_h"),
        ({"padding": "same", "stride": np.ones(2, np.int32)}, "stride_h must be a value"),
        ({"dilation": 9}, "larger than the padded image"),
        ({"groups": 2}, "groups times as many channels"),
    ],
)
def test_a_wrong_call_names_its_fault(options, message):
    with pytest.raises(iron.ArgumentError, match=message):
        conv2d(np.ones((1, 2, 9, 9), F32), np.ones((2, 2, 3, 3), F32), **options)
