"""What kernels trace to. These tests need no device."""

import itertools
import linecache
import re
import runpy

import numpy as np
import pytest

import iron
from iron._core.dtypes import BY_NAME
from iron._jit.compile import emit_ir
from linking import every_instance

(N,) = iron.dims("N")
DTYPES = [dtype for dtype in BY_NAME.values() if dtype.bits < 64]


def ir_of(kernel):
    return emit_ir(every_instance([kernel._definition]))


def dtype_of(helper, *dtypes):
    """The dtype of what `helper` makes of tiles of these dtypes."""
    found = []

    @iron.kernel
    def probe():
        found.append(helper(iron.zeros(4, dtypes[0]), iron.zeros(4, dtypes[-1])).dtype)

    ir_of(probe)
    return found[0]


@iron.func
def add(a, b):
    return a + b


def test_promotion_is_numpys_without_64_bit_types():
    for first, second in itertools.product(DTYPES, repeat=2):
        try:
            expected = np.result_type(first.numpy, second.numpy)
        except TypeError:  # NumPy leaves most of bf16's pairs undefined.
            expected = (np.zeros(1, first.numpy) + np.zeros(1, second.numpy)).dtype
        if expected == np.int64:
            with pytest.raises(iron.CompileError, match="no 32-bit integer holds both"):
                dtype_of(add, first, second)
        else:
            expected = np.float32 if expected == np.float64 else expected
            assert dtype_of(add, first, second).numpy == expected, (first, second)


@pytest.mark.parametrize(
    ("dtype", "number", "expected"),
    [
        (iron.f16, 0.5, iron.f16),
        (iron.bf16, 3, iron.bf16),
        (iron.u8, 255, iron.u8),
        (iron.i8, True, iron.i8),
        (iron.i8, 0.5, iron.f32),
        (iron.bool, 1, iron.i32),
        (iron.f16, np.sqrt(2.0), iron.f16),
        (iron.f16, np.float32(2), iron.f32),
    ],
)
def test_python_numbers_are_weak(dtype, number, expected):
    @iron.func
    def scale(a, _):
        return number * a

    assert dtype_of(scale, dtype) is expected


def test_every_setting_and_candidate_is_traced_in_order():
    T = iron.dtype_var("T", iron.u8, iron.f16)

    @iron.kernel
    def k(x: iron.In[T, N], A: iron.Tune[2, 1], on: iron.Const[True, False], B: iron.Tune[8, 4]):
        pass

    found = re.findall(r'{T = "(\w+)", on = (\w+)} tuning {A = (\d).*?, B = (\d)', ir_of(k))
    assert found == list(itertools.product(["u8", "f16"], ["true", "false"], "21", "84"))


def test_parameters_keep_what_signless_types_lose():
    @iron.kernel
    def k(
        a: iron.In[iron.u16, N, 4], b: iron.Out[iron.bool, N], c: iron.InOut[iron.i8], d: iron.u32
    ):
        pass

    assert (
        'in "a" %a: !iron.tensor<?x?xi16> ["N", "4"] as "u16", '
        'out "b" %b: !iron.tensor<?xi8> ["N"] as "bool", '
        'inout "c" %c: !iron.tensor<i8> [], scalar "d" %d: i32 as "u32"'
    ) in ir_of(k)


def test_a_constant_condition_leaves_only_its_branch():
    @iron.kernel
    def k(x: iron.InOut[iron.f32, N], mode: iron.Const["exp", "tanh"]):  # noqa: F821
        tile = iron.load(x, 0, 8)
        if mode == "exp":
            iron.store(x, 0, iron.exp(tile))
            return
        iron.store(x, 0, iron.tanh(tile))

    _, first, second = ir_of(k).split("iron.kernel")
    assert re.findall(r"math\.\w+|scf\.\w+", first) == ["math.exp"]
    assert re.findall(r"math\.\w+|scf\.\w+", second) == ["math.tanh"]


def test_the_schedule_and_tuning_can_be_overridden():
    @iron.kernel
    def k(A: iron.Tune[2, 1], B: iron.Tune[8]):
        pass

    text = ir_of(k._override({"threads": 64}, A=7))
    assert text.count("iron.kernel") == 1
    assert (
        "tuning {A = 7 : i64, B = 8 : i64} attributes {schedule = #iron.schedule<threads = 64>}"
        in text
    )
    assert ir_of(k).count("iron.kernel") == 2


def test_an_authors_text_stays_text():
    @iron.kernel
    def k(note: iron.Const['"} \\ é']):  # noqa: F722
        pass

    assert r'constants {note = "\22} \\ \C3\A9"}' in ir_of(k)


SOURCE = """\
from __future__ import annotations
import iron

def make(size):
    (N,) = iron.dims("N")
    @iron.kernel
    def größe(é: iron.InOut[iron.f32, N]):
        '''A docstring
that ignores the indentation.'''
        iron.store(é, 0, iron.load(é, 0, size) + 1)
    return größe
kernel = make(24)
"""


@pytest.mark.parametrize(
    "data",
    [
        SOURCE.encode(),
        SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
        SOURCE.replace("    ", "\t").encode(),
        ("# coding: latin-1\n" + SOURCE).encode("latin-1"),
    ],
    ids=["plain", "crlf-bom", "tabs", "latin-1"],
)
def test_source_in_any_style(data, tmp_path):
    path = tmp_path / 'naïve "kernel".py'
    path.write_bytes(data)
    kernel = runpy.run_path(str(path))["kernel"]
    path.write_text("# The file may change once the kernel is defined.\n")
    assert "tensor<24xf32>" in ir_of(kernel)


def test_source_from_a_notebook_cell(monkeypatch):
    names = {}
    exec(compile(SOURCE, "<cell>", "exec"), names)
    with pytest.raises(iron.CompileError, match="cannot read the source of größe from <cell>"):
        ir_of(names["kernel"])

    # This is how IPython keeps its cells.
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, SOURCE.splitlines(True), "<cell>"))
    exec(compile(SOURCE, "<cell>", "exec"), names)
    assert "tensor<24xf32>" in ir_of(names["kernel"])
