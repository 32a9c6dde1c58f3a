"""A call sees the present value of all that its kernel captured, and ordinary calls stay quick."""

import array
import collections
import dataclasses
import enum
import functools
import math
import os  # noqa: F401 (the forms use it)
import types

import numpy as np
import pytest

import iron
from iron._ir import instance
from iron._ir.program import Program
from iron._language.captured.frozen import is_frozen
from iron.quant import Format, Parts, Plane

N, K = iron.dims("N K")
GAIN = 2


class State:
    """Holds one number in many ways."""

    shared = 2

    def __init__(self):
        self.array, self.list, self.dict = np.float32([0]), [0], {}
        self.set, self.bytes, self.typed = set(), bytearray(1), array.array("f", [0])
        self.counts, self.queue = collections.Counter(), collections.deque([0])
        self.slots = dataclasses.make_dataclass("Slots", ["gain"], slots=True)(0)
        self.module = types.ModuleType("lazy")
        self.module.__getattr__ = lambda name: self.number
        self.nested, self.sized = ({"a": [self.list]},), []
        self.proxy, self.bound = types.MappingProxyType(self.dict), self.method
        self.partial = functools.partial(sum, self.list)

    def put(self, number, patch):
        self.number = self.slots.gain = self.dict["gain"] = self.counts["gain"] = number
        self.array[0] = self.list[0] = self.bytes[0] = self.typed[0] = self.queue[0] = number
        self.sized[:] = [1] * number
        self.set.clear()
        self.set.add(number)
        patch.setattr(State, "shared", number)
        patch.setenv("IRON_TEST_GAIN", str(number))
        patch.setitem(globals(), "GAIN", number)

    def method(self):
        return self.number

    computed = property(method)
    __float__ = lambda self: float(self.number)  # noqa: E731
    __index__ = method

    def __getattr__(self, name):
        if name != "missing":
            raise AttributeError(name)
        return self.number

    def __bool__(self):
        return self.number == 3

    def __mul__(self, tile):
        return tile * self.number


state = State()


def plain():
    return GAIN


def fresh_object():
    return types.SimpleNamespace(gain=GAIN)


def with_default(table=state.array):
    return iron.constant(table)[0]


def maybe_refuse():
    iron.require(GAIN == 2, "the gain is not 2")


FORMS = [
    "float(state.array[0])",
    "state.array.sum()",
    "(state.array * 1)[0]",
    "iron.constant(state.array)[0]",
    "iron.constant(state.list)[0]",
    "iron.constant(state.nested[0]['a'])[0, 0]",
    "iron.constant(state.typed)[0]",
    "iron.full(state.list, 1).sum()",
    "sum(state.list)",
    "max(*state.list, 0)",
    "tuple(enumerate(state.list))[0][1]",
    "len(state.sized)",
    "state.dict.get('gain')",
    "sum(state.dict.values())",
    "state.proxy['gain']",
    "state.counts['gain']",
    "state.queue[0]",
    "state.bytes[0]",
    "max(state.set)",
    "2 + (3 in state.set)",
    "2 + (state.list == list((3,)))",
    "state.slots.gain",
    "state.computed",
    "state.missing",
    "state.module.gain",
    "State.shared",
    "vars(state)['number']",
    "state.bound()",
    "state.partial()",
    "float(state)",
    "(0, 1, 2, 3)[state]",
    "3 if state else 2",
    "state * iron.full((), 1)",
    "int(f'{state.list}'[1])",
    "int(os.environ['IRON_TEST_GAIN'])",
    "int(os.getenv('IRON_TEST_GAIN'))",
    "plain()",
    "fresh_object().gain",
    "iron.func(with_default)()",
    "sum(map(int, state.list))",
]


@pytest.fixture
def traces(monkeypatch):
    """Grows by one each time that a kernel is traced."""
    calls, original = [], instance.trace
    monkeypatch.setattr(instance, "trace", lambda *a: calls.append(a) or original(*a))
    return calls


def test_every_form_follows(monkeypatch, tmp_path):
    zero = iron.asarray(np.zeros(1, np.float32))
    for number, form in enumerate(FORMS):
        text = (
            "@iron.kernel\n"
            "def fill(x: iron.In[iron.f32, 1], y: iron.Out[iron.f32, 1]):\n"
            f"    y[0] = x[0] + ({form})\n"
        )
        (path := tmp_path / f"form{number}.py").write_text(text)
        exec(compile(text, path, "exec"), globals(), made := {})
        bundles = []
        for gain in (2, 2, 3, 2):
            state.put(gain, monkeypatch)
            assert made["fill"](zero).numpy()[0] == gain, form
            bundles.append(made["fill"]._prepare(zero)[0])
        assert bundles[0] is bundles[1], form


@pytest.mark.parametrize("interpret", ["0", "1"])
def test_ops_their_callees_and_passed_helpers_follow(interpret, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", interpret)
    inner, outer, passed, sizes = [2], {"by": 5.0}, np.int32([7]), [1]

    @iron.func
    def helper(x):
        return x * int(passed[0])

    @iron.kernel
    def scale(x: iron.In[iron.f32, N], by: iron.f32, f: iron.Const[None], y: iron.Out[iron.f32, N]):
        y[0] = f(x[0] * by * sum(inner))

    @iron.op
    def entry(x: iron.In[iron.f32, N], f: iron.Const[None], y: iron.Out[iron.f32, N]):
        scale(x, outer.get("by") if N in sizes else 0.0, f, y)

    one = iron.asarray(np.ones(1, np.float32))
    assert entry(one, helper).numpy() == 70
    inner.append(1)
    assert entry(one, helper).numpy() == 105
    outer.update(by=1.0)
    assert entry(one, helper).numpy() == 21
    passed.fill(1)
    assert entry(one, helper).numpy() == 3
    sizes.clear()
    assert entry(one, helper).numpy() == 0


def test_a_function_that_adds_to_the_kernel_follows(monkeypatch):
    @iron.kernel
    def fill(y: iron.Out[iron.f32, 1]):
        maybe_refuse()
        y[0] = 1.0

    assert fill() == 1
    monkeypatch.setitem(globals(), "GAIN", 3)
    with pytest.raises(iron.ArgumentError, match="the gain is not 2"):
        fill()


def test_a_change_that_breaks_the_kernel_is_reported_until_it_is_mended():
    settings = {"gain": 2.0}

    @iron.kernel
    def fill(y: iron.Out[iron.f32, 1]):
        y[0] = settings["gain"]

    assert fill() == 2
    settings.clear()
    for _ in range(2):
        with pytest.raises(iron.CompileError, match="KeyError"):
            fill()
    settings["gain"] = -0.0
    assert np.signbit(fill())
    settings["gain"] = 0.0
    assert not np.signbit(fill())


@pytest.mark.parametrize("is_watchable", [True, False])
def test_a_formats_functions_follow(is_watchable, traces, monkeypatch):
    levels, added = np.float32([0, 1, 2, 3]), [0]
    state.put(1, monkeypatch)

    def scale():
        return state.number

    def repack(n, k, codes):
        return {"codes": codes[n, k] + sum(added)}

    gain = scale if is_watchable else state.method

    def decode(codes):
        return Parts(iron.constant(levels)[codes], iron.full((1, 1), gain(), iron.f32))

    format = Format(
        "own", 64, {"codes": Plane(2)}, decode, {"codes": iron.In[iron.u8, N, K]}, repack
    )

    @iron.kernel
    def first(w: iron.In[format, N, K], y: iron.Out[iron.f32, 1]):
        y[0] = iron.gather(w, (iron.zeros((1, 1), iron.i32), 0)).sum()

    def upload():
        return iron.quant.from_sources(format, (1, 64), codes=np.ones((1, 64), np.uint8))

    w = upload()
    assert first(w).numpy() == 1
    traces.clear()
    assert first(w).numpy() == 1
    assert len(traces) == (not is_watchable)
    levels *= 5
    assert first(w).numpy() == 5
    state.put(2, monkeypatch)
    assert first(w).numpy() == 10
    added.append(2)
    assert first(upload()).numpy() == 30


def test_a_captured_iterator_is_refused():
    gains = map(float, "12")

    @iron.kernel
    def captured(y: iron.Out[iron.f32, 1]):
        y[0] = sum(gains)

    @iron.kernel
    def own(y: iron.Out[iron.f32, 1]):
        made = map(float, "12")
        y[0] = sum(made)

    with pytest.raises(iron.CompileError, match="cannot capture an iterator"):
        captured()
    assert own() == own() == 3


def test_an_unchanged_kernel_is_not_compiled_again(monkeypatch):
    @iron.kernel
    def fill(y: iron.Out[iron.f32, 1]):
        y[0] = float(fresh_object().gain)

    assert fill() == 2
    monkeypatch.setattr("iron._jit.growing.Linker", None)
    assert fill() == 2


BLOCK, SHAPE, TABLE, WEIGHTS = 8, (2, 4), iron.constant([1.0, 2.0]), [1.0, 2.0]
Mode = enum.IntEnum("Mode", "ONE TWO")
config = types.SimpleNamespace(size=N, gain=2.0)


@iron.func
def doubled(x, by=2):
    return x * by


def test_an_ordinary_kernel_checks_only_names():
    @iron.kernel
    def usual(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N]):
        i = iron.grid(iron.cdiv(N, BLOCK)) * min(BLOCK, math.prod(SHAPE))
        tile = doubled(iron.load(x, i, BLOCK)) * math.sqrt(GAIN) * np.float32(0.5)
        for place, size in enumerate(SHAPE):
            tile += TABLE[place] * size.bit_length() * len(f"{x.dtype.name}")
        iron.store(y, i, tile.astype(x.dtype))

    traced = instance.Instance(usual._definition, {})
    traced.candidate(0)
    assert traced.reads.guards.are_complete and not traced.reads.guards.repeats


def test_common_objects_need_no_second_trace(traces):
    @iron.kernel
    def fill(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, 1]):
        table = iron.constant(np.arange(4.0) * plain())
        y[0] = x[config.size - 1] * Mode.TWO * config.gain * iron.constant(WEIGHTS)[1] * table[1]

    for _ in range(3):
        assert fill(np.ones(2, np.float32)) == 16
    assert len(traces) == 1


@pytest.mark.parametrize("name", iron.ops.__all__)
def test_the_library_checks_little_but_names(name):
    entry = getattr(iron.ops, name)._definition
    signature = entry.signature
    formats = [iron.quant.get_format(each) for each in ("q4_k", "dq8ca_q4gsw")]
    ways = list(signature.settings())
    ways = ways[:1] + ways[-1:]
    for var in signature.open_to_formats:
        options = {name: values[-1:] for name, values in signature.options.items()}
        ways += signature.narrowed(options | {var: formats}).settings()
    for constants in ways:
        (traced := Program()).add(entry, [constants])
        while new := traced.take_new():
            for each in new:
                each.candidate(0)
        guards = traced.reads.guards
        assert guards.hold()
        assert len(guards.repeats) <= 3, guards.repeats.values()  # Those of a format's planes.


def test_the_built_in_formats_need_no_guards():
    for format in map(iron.quant.get_format, iron.quant.format_names()):
        assert is_frozen((format.decode, format.repack)), format
