"""A wrong op gets an error that shows its line."""

import runpy

import numpy as np
import pytest

import iron

_FILE = """\
import iron
from ops import M, N, add_rows, affine, total, whole

@iron.op
def wrong(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M, N], n: iron.i32, by: iron.f32):
    {body}
    affine(x, y, by)
"""


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a = x[0, 0]", "cannot read or write the elements of x"),
        ("y[0] = 1", "cannot read or write the elements of y"),
        ("a = x * 2", "cannot read or write the elements of x"),
        ("if x: pass", "cannot read or write the elements of x"),
        ("for row in x: pass", "cannot read or write the elements of x"),
        ("x.sum()", "a tensor in an op has no attribute sum"),
        ("iron.load(x, (0, 0), (4, 4))", "an op cannot use iron.load"),
        ("iron.grid(M)", "an op cannot use iron.grid"),
        ("a = by * 2", "an op can only pass the float scalar by on"),
        ("if by: pass", "cannot branch on the float scalar by"),
        ("a = M / 2", "an op cannot do this to M"),
        ("a = float(n)", "float cannot take a value that each call gives"),
        ("a = (1, 2)[n]", "n is not known at compile time"),
        ("a = M // 0", "division by zero"),
        ("for i in range(M): pass", "bounds of a loop in an op must be known"),
        ("while n > 0: n -= 1", "at most 32 branches"),
        ("while True: pass", "steps to unroll"),
        ("assert M > 1", "an assertion must be known at compile time"),
        ("return x", "an op cannot return a value"),
        ("import math", "an op cannot import"),
        ("print(M)", "an op cannot print"),
        ("affine(y, x, by)", "affine writes its y, but x is an iron.In"),
        ("affine(x, factor=by)", "affine is missing y"),
        ("affine(x, y)", "affine is missing factor"),
        ("affine(x, y, by, activation='tanh')", "must be one of 'none', 'relu'"),
        ("affine(x, y, by, scale=2)", "affine has no parameter scale"),
        ("affine(x[0], y, by)", "x of affine must have shape [M, N], but has shape [N]"),
        ("affine(1, y, by)", "x of affine must be a tensor of this op"),
        ("affine(x, iron.scratch((M, N), iron.f16), by)", "must be f32, but is f16"),
        ("whole(x, iron.scratch((N, N), iron.f16), y)", "w is f16, but whole needs T to be f32"),
        ("affine(iron.scratch((M, N), iron.f32), y, by)", "nothing has written a scratch tensor"),
        ("iron.scratch((M, -1), iron.f32)", "a size must be from 0"),
        ("iron.scratch(M, float)", "expected a dtype"),
        ("iron.scratch((M, 2), iron.f32)[:, 2]", "index 2 is outside axis 1"),
        ("iron.scratch(6, iron.f32).reshape(4, 2)", "the number of elements would change"),
        ("a = x[-1]", "negative indices do not count from the end"),
        ("a = x[:-1]", "negative bounds do not count from the end"),
        ("for i in range(4097): affine(x, y, by)", "at most 4096 calls"),
        ("for i in range(10): n = n * n", "at most 1000 terms, 60 deep"),
        ("for i in range(60): n = n - 1", "at most 1000 terms, 60 deep"),
        ("affine(x, iron.scratch((2**30,) * 5, iron.f32)[1, 1, 1], by)", "a 64-bit integer"),
        ("wrong(x, y, n, by)", "an op cannot call itself"),
    ],
)
def test_the_error_shows_the_line(tmp_path, body, message):
    text = failure(tmp_path, body)
    assert text.startswith(f"{tmp_path / 'wrong.py'}:6:")
    assert message in text.splitlines()[0]
    assert text.splitlines()[1].strip() == body


@pytest.mark.parametrize("interpret", ["0", "1"])
def test_an_unwritten_output_names_a_path_that_the_call_does_not_take(
    tmp_path, monkeypatch, interpret
):
    monkeypatch.setenv("IRON_INTERPRET", interpret)
    text = failure(tmp_path, "if M > 4 and n: return")
    assert "wrong.py:5:39: error: wrong never writes its output y" in text
    assert "on the path where M > 4 and n != 0" in text


def test_branches_in_a_row_reach_the_limit_on_paths(tmp_path):
    text = failure(tmp_path, "for i in range(9): by = 2.0 if n % (i + 2) else by")
    assert "wrong.py:5:" in text
    assert "wrong has more than 256 paths" in text


def test_an_error_in_a_callee_shows_the_calls_that_led_there():
    @iron.kernel
    def broken(y: iron.Out[iron.f32, 4]):
        iron.store(y, 0, iron.zeros((4, 4)))

    @iron.op
    def inner(y: iron.Out[iron.f32, 4]):
        broken(y)

    @iron.op
    def outer(y: iron.Out[iron.f32, 4]):
        inner(y)

    with pytest.raises(iron.CompileError) as raised:
        outer()
    shown = [line.strip() for line in str(raised.value).splitlines() if line.endswith(")")]
    assert shown[-3:] == ["iron.store(y, 0, iron.zeros((4, 4)))", "broken(y)", "inner(y)"]


def test_scratch_is_only_for_ops():
    with pytest.raises(iron.CompileError, match=r"only an @iron\.op can make a scratch tensor"):
        iron.scratch(4, iron.f32)

    @iron.kernel
    def greedy(y: iron.Out[iron.f32, 4]):
        iron.scratch(4, iron.f32)

    with pytest.raises(iron.CompileError, match=r"only an @iron\.op can make a scratch tensor"):
        greedy()


def failure(folder, body):
    (folder / "wrong.py").write_text(_FILE.format(body=body))
    wrong = runpy.run_path(str(folder / "wrong.py"))["wrong"]
    with pytest.raises(iron.CompileError) as raised:
        wrong(np.zeros((2, 2), np.float32), n=1, by=1.0)
    return str(raised.value)
