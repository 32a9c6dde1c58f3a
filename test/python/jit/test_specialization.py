"""Settings that change no type are specialisation constants, so one module serves each value."""

import itertools
import math

import numpy as np
import pytest

import iron
import lanes
from iron._ir.program import with_program
from iron._jit.compile import Linker
from iron._jit.tuning import Tunings
from iron._runtime.device import current_device
from iron._runtime.launch import Bundle
from iron.ops._products.linear import linear_strips

M, N, K = iron.dims("M N K")
Row = iron.In[iron.f32, N]
MODES = (1, 2, 5)


def built(entry):
    """A bundle of every setting, for the current device."""

    def link(program):
        program.add_export(entry._definition)
        linker = Linker(program.take_new, [current_device().info.target_json], Tunings(""))
        linker.compile_all()
        return Bundle(linker.bundle())

    return with_program(link)


def run(bundle, name, **arguments):
    """The outputs, and the manifest's account of the variant that made them."""
    launch = bundle.launch(name, {key: v for key, v in arguments.items() if v is not None})
    entry = next(entry for entry in bundle.manifest["entries"] if entry["name"] == name)
    return launch.outputs, entry["variants"][launch.variant.index]


@iron.func
def twice(x):
    return x + x


@iron.func
def negated(x):
    return -x


BY_MODE = {1: twice, 2: negated, 5: twice}


@iron.func
def branches(x, bias, flag, mode):
    if bias is not None:
        x += iron.load(bias, 0, 64)
    if mode == 1:
        x = x * x
    elif mode in (2, 3) and not flag:
        x = -x
    return x


@iron.func
def returns_early(x, bias, flag, mode):
    if bias is None or flag:
        return x * mode
    return x - iron.load(bias, 0, 64)


@iron.func
def picks_a_helper(x, bias, flag, mode):
    return BY_MODE[mode](x) if flag else x


@iron.func
def keeps_a_view_or_none(x, bias, flag, mode):
    rest = None if bias is None else bias[1:]
    return x if rest is None else x + iron.load(rest, 0, 64)


@iron.func
def works_in_python(x, bias, flag, mode):
    """In f32 the sum would be 2**24, and the factor 0."""
    large = 2.0**24 if flag else 2.0**25
    return x * ((large + 1) - large) * math.factorial(mode)


@iron.func
def loops(x, bias, flag, mode):
    for _ in range(N // 25):
        if flag:
            x = x + 1
    return x


@iron.func
def sizes_a_tile(x, bias, flag, mode):
    return x + iron.full((mode,), 1.0, iron.f32).sum()


@iron.func
def reduces(x, bias, flag, mode):
    return x - x.max() if flag else x


@iron.func
def counts_iterations(x, bias, flag, mode):
    for _ in range(mode):
        x = x + 1
    return x


@iron.func
def changes_a_dtype(x, bias, flag, mode):
    return (x.astype(iron.f16) if flag else x).astype(iron.f32)


@iron.func
def requires(x, bias, flag, mode):
    if flag:
        iron.require(N % 2 == 0, "N must be even")
    return x


@iron.func
def joins_a_run_time_test(x, bias, flag, mode):
    if mode == 1 or (mode == 2 and N > 2):
        x += 1
    return x


@iron.func
def guards_a_run_time_test(x, bias, flag, mode):
    return x + 1 if flag and N > 2 else x


@iron.func
def changes_a_list(x, bias, flag, mode):
    factors = list(range(1, 2))
    if flag:
        factors.append(2)
    return x * math.prod(factors)


def added(x, bias):
    return x if bias is None else x + bias


EPILOGUES = {
    branches: (
        lambda x, b, f, m: (
            added(x, b) ** 2 if m == 1 else added(x, b) * (1 - 2 * (m == 2 and not f))
        ),
        None,
    ),
    returns_early: (lambda x, b, f, m: x * m if b is None or f else x - b, None),
    picks_a_helper: (lambda x, b, f, m: (-x if m == 2 else 2 * x) if f else x, None),
    keeps_a_view_or_none: (lambda x, b, f, m: x if b is None else x + np.append(b[1:], 0), None),
    works_in_python: (lambda x, b, f, m: x * math.factorial(m), None),
    loops: (lambda x, b, f, m: x + 2 * f, None),
    sizes_a_tile: (lambda x, b, f, m: x + m, "mode"),
    reduces: (lambda x, b, f, m: x - f * x.max(), "flag"),
    counts_iterations: (lambda x, b, f, m: x + m, "mode"),
    changes_a_dtype: (lambda x, b, f, m: x.astype(np.float16) if f else x, "flag"),
    requires: (lambda x, b, f, m: x, "flag"),
    joins_a_run_time_test: (lambda x, b, f, m: x + (m < 5), "mode"),
    guards_a_run_time_test: (lambda x, b, f, m: x + f, "flag"),
    changes_a_list: (lambda x, b, f, m: x * (1 + f), "flag"),
}
"""Each with its meaning in NumPy, and the setting that needs a module for each value, if any."""


def kernel_with(epilogue):
    @iron.kernel
    def k(
        x: Row,
        bias: Row | None,
        flag: iron.Const[False, True],
        mode: iron.Const[*MODES],
        y: iron.Out[iron.f32, N],
    ):
        iron.store(y, 0, epilogue(iron.load(x, 0, 64, pad=-9.0), bias, flag, mode))

    return k


@pytest.mark.parametrize("epilogue", EPILOGUES, ids=lambda helper: helper._name)
def test_each_setting_means_what_it_does_alone(epilogue, rng):
    expected, settled = EPILOGUES[epilogue]
    bundle, (x, b) = built(kernel_with(epilogue)), rng.standard_normal((2, 50), np.float32)
    for bias, flag, mode in itertools.product((b, None), (False, True), MODES):
        outputs, variant = run(bundle, "k", x=x, bias=bias, flag=flag, mode=mode)
        np.testing.assert_allclose(outputs["y"], expected(x, bias, flag, mode), 1e-6, 1e-6)
        assert set(variant.get("constants", ())) == {settled} - {None}
    assert len(bundle.manifest["entries"][0]["variants"]) <= 4 * len(MODES)


def test_a_requirement_binds_only_its_own_setting():
    bundle, x = built(kernel_with(requires)), np.ones(3, np.float32)
    np.testing.assert_array_equal(run(bundle, "k", x=x, flag=False)[0]["y"], x)
    with pytest.raises(iron.ArgumentError, match="N must be even"):
        run(bundle, "k", x=x, flag=True)


@iron.func
def adds_a_cube(x, bias, flag, mode):
    return x + (N * N * N).astype(iron.f32) if flag else x


@iron.func
def picks_a_cube_or_a_number(x, bias, flag, mode):
    return x * ((N * N * N).astype(iron.f32) if flag else 1.0)


@iron.func
def picks_sizes_or_data(x, bias, flag, mode):
    sizes = iron.minimum(iron.arange(64), N) if flag else x.astype(iron.i32) - 1
    return x + (sizes * N * N * 64).astype(iron.f32)


@pytest.mark.parametrize(
    "epilogue", [adds_a_cube, picks_a_cube_or_a_number, picks_sizes_or_data], ids=lambda f: f._name
)
def test_an_overflow_binds_only_its_own_setting(epilogue):
    bundle, x = built(kernel_with(epilogue)), np.ones(2000, np.float32)
    assert run(bundle, "k", x=x, flag=False)[0]["y"][0] == 1
    with pytest.raises(iron.ArgumentError, match="overflows"):
        run(bundle, "k", x=x, flag=True)


def test_an_absent_tensor_needs_no_shape():
    S = iron.dim("S")

    @iron.kernel
    def k(x: Row, S: iron.i32, scales: iron.In[iron.f32, N // S] | None, y: iron.Out[iron.f32, N]):
        tile = iron.load(x, 0, 64)
        iron.store(y, 0, tile if scales is None else tile * scales[iron.arange(64) // S])

    bundle, x = built(k), np.arange(4, dtype=np.float32)
    np.testing.assert_array_equal(run(bundle, "k", x=x, S=0)[0]["y"], x)
    np.testing.assert_array_equal(run(bundle, "k", x=x, S=2, scales=x[2:])[0]["y"], [0, 2, 6, 9])


def test_a_kernel_builds_if_each_of_its_settings_does():
    @iron.kernel(threads=32)
    def k(x: Row, own: iron.Const[False, True], y: iron.Out[iron.f32, N]):
        value = x[iron.tid()] if own else x[0]
        limit = x[1] if own else value
        if limit > 0:  # Every thread agrees, whichever the setting.
            iron.barrier()
        y[iron.tid()] = value

    bundle, x = built(k), np.array([3, 4], np.float32)
    for own, expected in (False, [3, 3]), (True, [3, 4]):
        np.testing.assert_array_equal(run(bundle, "k", x=x, own=own)[0]["y"], expected)


def test_an_error_names_the_setting_that_causes_it():
    @iron.func
    def forgets_none(x, bias, flag, mode):
        return x + iron.load(bias, 0, 64)

    with pytest.raises(iron.CompileError, match="while compiling k with bias=False"):
        built(kernel_with(forgets_none))


def test_an_optional_output_is_written_only_if_it_is_there(rng):
    @iron.kernel
    def copies(x: Row, y: iron.Out[iron.f32, N], z: iron.Out[iron.f32, N] | None):
        tile = iron.load(x, 0, 64)
        iron.store(y, 0, tile)
        if z is not None:
            iron.store(z, 0, -tile)

    bundle, x, z = built(copies), rng.standard_normal(50, np.float32), np.zeros(50, np.float32)
    (outputs, without), (_, with_z) = run(bundle, "copies", x=x), run(bundle, "copies", x=x, z=z)
    np.testing.assert_array_equal([outputs["y"], z], [x, -x])
    assert without["module"] == with_z["module"]


def test_a_setting_that_comes_before_a_dot_has_modules_of_its_own(rng):
    Square, Flag = iron.In[iron.f32, 16, 16], iron.Const[False, True]

    @iron.kernel
    def square(x: Square, before: Flag, after: Flag, y: iron.Out[iron.f32, 16, 16]):
        a = iron.load(x, (0, 0), (16, 16))
        product = iron.dot(-a if before else a, a)
        iron.store(y, (0, 0), product + 1 if after else product)

    bundle, x = built(square), rng.integers(-4, 4, (16, 16)).astype(np.float32)
    for before, after in itertools.product((False, True), repeat=2):
        outputs, variant = run(bundle, "square", x=x, before=before, after=after)
        np.testing.assert_array_equal(outputs["y"], (-x if before else x) @ x + after)
        assert variant["constants"] == {"before": before}


def _sigmoid(x):
    return 1 / (1 + np.exp(-x))


ACTIVATIONS = {
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "silu": lambda x: x * _sigmoid(x),
    "sigmoid": _sigmoid,
    "tanh": np.tanh,
}


@lanes.on(lanes.COOPMAT, lanes.FLOOR)
def test_one_module_serves_every_epilogue_of_linear(lane, rng):
    kernel = linear_strips
    narrowed = iron.export(kernel, T=iron.f16, W=iron.f16, O=iron.f16, BM=16, BN=16, BK=32)
    x, w, b = (rng.standard_normal(s).astype(np.float16) / 3 for s in [(19, 40), (21, 40), (21,)])
    bundle, product, modules = built(narrowed), x.astype(float) @ w.astype(float).T, set()
    for bias, (name, function) in itertools.product((b, None), ACTIVATIONS.items()):
        out = np.zeros((1, 19, 21), np.float16)
        _, variant = run(bundle, "linear_strips", x=x, w=w, bias=bias, activation=name, out=out)
        np.testing.assert_allclose(out[0], function(added(product, bias)), 1e-3, 1e-3)
        assert variant["tier"] == lane.tier
        modules.add(variant["module"])
    assert len(modules) == 1
