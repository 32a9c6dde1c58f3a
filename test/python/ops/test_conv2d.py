"""iron.ops.conv2d, against a sum over taps in f64."""

import numpy as np
import pytest

import iron
from iron.ops import conv2d
from lanes import COOPMAT, FLOOR, PLAIN, SUBGROUP, spread
from library import BF16, F16, F32, assert_close, normal, steps

TILES, STRIPS = (["channels_last", "taps_first", f"conv2d_{kind}"] for kind in ("tiles", "strips"))
DIRECT = ["conv2d_direct"]


def exact(x, w, bias, stride=1, padding=0, dilation=1, groups=1):
    (sh, sw), (ph, pw), (dh, dw) = (np.broadcast_to(v, 2) for v in (stride, padding, dilation))
    x = np.pad(x.astype(float), [(0, 0), (0, 0), (ph, ph), (pw, pw)])
    outputs, each, height, width = w.shape
    rows = np.arange(0, x.shape[2] - dh * (height - 1), sh)[:, None]
    columns = np.arange(0, x.shape[3] - dw * (width - 1), sw)
    y = np.zeros((len(x), outputs, len(rows), len(columns)))
    for o, c, r, s in np.ndindex(w.shape):
        plane = x[:, o // (outputs // groups) * each + c]
        y[:, o] += float(w[o, c, r, s]) * plane[:, rows + r * dh, columns + s * dw]
    return y + bias.astype(float)[:, None, None]


@spread(
    "dtype, image, taps, options, kernels",
    [
        (F16, (2, 41, 11, 19), (35, 41, 3, 3), {"padding": 1}, TILES),
        (F32, (1, 10, 20, 9), (12, 5, 2, 3), {"stride": (3, 2), "padding": (4, 1)}, STRIPS),
        (BF16, (1, 8, 9, 70), (17, 8, 1, 1), {}, TILES),
        (F16, (1, 6, 13, 13), (18, 6, 3, 3), {"dilation": (2, 3), "stride": 2}, TILES),
        (F16, (1, 16, 18, 35), (3, 16, 3, 3), {"padding": 1}, STRIPS),
        (BF16, (2, 5, 9, 9), (5, 1, 3, 5), {"stride": 2, "dilation": 2, "padding": 3}, DIRECT),
        (F32, (1, 3, 7, 8), (3, 3, 2, 2), {"stride": [1, 3]}, DIRECT),
    ],
    lanes=(COOPMAT, FLOOR, SUBGROUP, PLAIN),
)
def test_conv2d_agrees_with_a_sum_over_taps(lane, dtype, image, taps, options, kernels, rng):
    x, w, bias = normal(rng, dtype, *image), normal(rng, dtype, *taps), normal(rng, dtype, taps[0])
    options = options | {"groups": image[1] // taps[1]}
    assert_close(conv2d(x, w, bias, **options), exact(x, w, bias, **options), dtype)
    assert steps() == kernels
    lane.assert_ran(iron.asarray(x).dtype if kernels != DIRECT else None)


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
