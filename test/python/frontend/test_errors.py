"""An author's slips: each gets a message, at the right place. These tests need no device."""

import runpy
import textwrap

import pytest

import iron
from iron._jit.compile import compile_bundle
from linking import every_instance

HEADER = """\
import math
import numpy as np
import iron
M, N, Unused = iron.dims("M N Unused")
def undecorated(x):
    return x
@iron.func
def forever(x):
    return forever(x)
@iron.func
def doubling(n):
    return n and doubling(n - 1) + doubling(n - 1)
"""
KERNEL = """\
@iron.kernel
def k(x: iron.In[iron.f16, M, N], y: iron.Out[iron.f16, M, N], n: iron.i32):
    t = iron.load(x, (0, 0), (64, 32))
"""


@pytest.fixture
def error_of(tmp_path):
    def compile_source(source):
        path = tmp_path / "k.py"
        path.write_text(HEADER + source, encoding="utf-8")
        with pytest.raises(iron.CompileError) as caught:
            kernel = runpy.run_path(str(path))["k"]
            compile_bundle(every_instance([kernel._definition]), ["floor"])
        return str(caught.value).replace(str(path), "k.py")

    return compile_source


def underlined(error):
    _, line, carets, *_ = error.splitlines()
    return line[carets.index("^") : len(carets)]


# The code that the carets must underline is between « and ».
SLIPS = [
    ("s = «iron.dot(t, t)»", "inner sizes are 32 and 64; to multiply by the transpose"),
    ("s = «t @ iron.zeros(32)»", "cannot multiply a 64x32 tile by a 32-element tile"),
    ("s = «iron.dot(t, t.T, iron.zeros((64, 64), iron.f16))»", "but acc is a 64x64 f16 tile"),
    ("s = «t + t.T»", "cannot broadcast a 64x32 tile with a 32x64 tile"),
    ("s = «x + 1»", "read a tile of it first: iron.load(x,"),
    ("s = «x.sum»()", "read a tile of it first"),
    ("«y[0:64, 0:32]» = t", "iron.store(y, offsets, tile)"),
    ("«t[0]» += 1", "a tile cannot be changed in place"),
    ("s = «t[:, :, :]»", "3 indices are too many"),
    ("«t.astype(iron.f32)»", "assign the result to a variable"),
    ("«iron.store(x, (0, 0), t)»", "cannot store to x, which is declared iron.In"),
    ("s = «iron.load(y, (0, 0), (8, 8))»", "declare it iron.InOut"),
    ("«iron.store(y, (0, 0), t @ t.T)»", "y holds f16, but the value to store is a 64x64 f32 tile"),
    ("«iron.store(t, (0, 0), y)»", "takes a tensor parameter first"),
    ("s = «iron.load(x, 0, (8, 8))»", "x has 2 axes, but the number of offsets is 1"),
    ("s = «iron.load(x, (0, 0), 8)»", "x has 2 axes, but the tile's shape is (8,)"),
    ("s = «iron.load(x, (n / 2, 0), (8, 8))»", "divide integers with // or iron.cdiv"),
    ("s = «iron.load(x, (iron.arange(8), 0), (8, 8))»", "an offset must be one integer"),
    ("s = «iron.load(x, (0, 0), (8, 8), mask=t)»", "it takes (tensor, offsets, shape, pad, dtype)"),
    ("s = «iron.zeros((M, 8))»", "a tile's size must be known at compile time"),
    ("s = «iron.zeros((0, 8))»", "must be at least 1"),
    ("s = «iron.zeros((2048, 2048))»", "at most 1048576 elements"),
    ("s = «iron.zeros(8, np.float32)»", "such as iron.f32, but found numpy.float32"),
    ("s = «iron.arange(n, n + 8)»", "start + iron.arange(length)"),
    ("s = «t.astype(iron.i8) + 200»", "200 does not fit in i8"),
    ("s = «n + 2**31»", "2147483648 does not fit in i32"),
    ("s = «n // 0»", "division by zero"),
    ("s = «1 / 0»", "ZeroDivisionError"),
    ("s = «iron.cdiv(t, 2)»", "iron.cdiv cannot be applied to f16 values"),
    ("s = t > «0 & t» < 1", "binds tighter than a comparison"),
    ("s = «n**-1»", "an integer cannot be raised to a negative power"),
    ("s = «np.exp(t)»", "write iron.exp"),
    ("s = «math.sqrt(n)»", "write iron.sqrt"),
    ("s = «float(n)»", "convert it with .astype(iron.f32)"),
    ("s = «max(t, 0)»", "iron.maximum compares"),
    ("s = «undecorated(t)»", "decorate undecorated with @iron.func"),
    ("s = «k(x, y, n)»", "a kernel cannot call the kernel k"),
    ("«print(t)»", "a kernel cannot print"),
    ("«print(f'{n}', np.asarray(t))»", "a kernel cannot print"),
    ("«iron.barrier»", "write iron.barrier()"),
    ("s = «x[0, -1]»", "negative indices do not count from the end of the tensor x"),
    ("s = «x[-2]»", "write the size of the axis minus 2"),
    ("«y[-1, 0]» = 1", "negative indices do not count from the end of the tensor y"),
    ("s = «iron.asin»(t)", "write iron.arcsin"),
    ("s = «np.arctan2(t, t)»", "write iron.atan2"),
    ("s = «iron.zeroes»(8)", "did you mean zeros?"),
    ("é = «undecorate»(t)", "did you mean undecorated?"),
    ("s = «late»\nlate = 1", "late is read before it is assigned"),
    ("s = «Unused»", "the dimension Unused is not an axis"),
    ("s = «[t for _ in range(2)]»", "not part of the kernel language"),
    ("i = «iron.program_id(0)»", "callers pass no grid"),
    ("«i, j = iron.grid(M)»", "cannot unpack a run-time i32 scalar into 2 names"),
    ("i = iron.grid(M)\nj = «iron.grid(N)»", "declared its grid already"),
    ("if n:\n    i = «iron.grid(M)»", "inside a loop or a run-time branch"),
    ("if «t > 0»:\n    pass", "choose element by element with iron.where"),
    ("if n:\n    s = 1\nt = «s»", "s is assigned in only one branch"),
    ("if n:\n    t = t.T\ns = «t»", "t is a 32x64 f16 tile in one branch, but a 64x32 f16 tile"),
    ("if n:\n    return\ni = «iron.grid(M)»", "inside a loop or a run-time branch"),
    ("«return t»", "a kernel cannot return a value"),
    (
        "«for i in range(n):»\n    t = t * n",
        "before the loop, but a 64x32 f32 tile after an iteration",
    ),
    ("for i in range(n):\n    s = t\nt = «s»", "s gets its value inside a loop"),
    ("for i in range(n):\n    t = i\ns = «t»", "but a run-time i32 scalar after an iteration"),
    ("s = (1,)\nfor i in range(n):\n    s = «s» + s", "so a loop cannot change it"),
    ("for i in «range(0, n, 0)»:\n    pass", "the step of a range cannot be 0"),
    ("for row in «t»:\n    pass", "cannot loop over a 64x32 f16 tile"),
    ("i = 0\n«while i < n:»\n    t = t + 1", "this loop never ends"),
    ("«while True:»\n    n += 1", "this loop never ends"),
    ("«while n:»\n    n = n / 2", "i32 scalar before the loop, but a run-time f32 scalar after"),
    ("while n:\n    s = n = n - 1\nt = «s»", "s gets its value inside a loop"),
    ("«while n:»\n    break\nelse:\n    pass", "cannot have an else"),
    ("«assert t.shape[0] == 8, 'too tall'»", "assertion failed: too tall"),
    ("s = iron.load(«x + iron.arange(8)», mask=n > 0)", "there are no pointers"),
    ("«iron.store(y, (0, 0), t, mask=t > 0)»", "no mask is needed"),
    ("s = «iron.load(x, (0, 0), (8, 8), other=1)»", "write pad="),
    ("i = «tl».program_id(0)", "Iron's functions are in iron"),
    ("s = «iron.num_programs»(0)", "the kernel sets its own grid"),
    ("s = iron.zeros(8, «iron.float32»)", "write iron.f32"),
    ("s = «t.to»(iron.f32)", "convert it with .astype"),
    ("s = «t.exp»()", "write iron.exp"),
    ("s = «iron.sum(t, dim=0)»", "write axis="),
    ("s = «np.sum(t)»", "write iron.sum"),
    ("s = «np.zeros_like(t)»", "write iron.zeros(tile.shape, tile.dtype)"),
    ("s = «t + np.ones(32)»", "a kernel reaches arrays only through its parameters"),
    ("s = «len(x)»", "write .shape[0]"),
    ("s = «t > 0 and t < 1»", "combine masks with &, | and ~"),
    ("s = «0 < t < 1»", "combine masks with &, | and ~"),
    ("s = t if «t > 0» else -t", "choose element by element with iron.where"),
    ("s = «(1, 2)[n]»", "iron.constant makes a table"),
    ("s = []\n«s.append»(t)", "a list in a kernel is a tuple"),
    ("s = 0.0\ns = «s.astype»(iron.f16)", "makes a scalar of a Python number"),
    ("s = «lambda v: v»", "define it outside, with @iron.func"),
    ("f = None\ns = «f(t)»", "if helper is not None"),
    ("for i, j in «enumerate(range(n))»:\n    pass", "can only be looped over"),
    ("if n < 0:\n    «raise ValueError»", "iron.require"),
    ("«global total»", "cannot assign to variables outside it"),
    ("«assert t.ndim == 1, f'{t.ndim:02} axes of {t.dtype!r}'»", "failed: 02 axes of iron.f16"),
    ("«assert n > 0»", "must be known at compile time"),
]


@pytest.mark.parametrize(("code", "message"), SLIPS, ids=[code for code, _ in SLIPS])
def test_slip_in_a_body(code, message, error_of):
    error = error_of(KERNEL + textwrap.indent(code.replace("«", "").replace("»", ""), "    "))
    assert message in error
    assert underlined(error) == code[code.index("«") + 1 : code.index("»")]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("x", "x needs an annotation"),
        ("x: iron.In", "x needs an annotation"),
        ("x: float", "the scalar x needs a dtype, such as iron.f32"),
        ("x: iron.f32 = 1.0", "x cannot have a default"),
        ("*x", "cannot take *args"),
        ("x: 'iron.In[iron.f32, Q]'", "cannot evaluate the annotation of x: name 'Q'"),
        ("x: iron.In[iron.f32, M], M: iron.f32", "the parameter M is not an integer"),
        ("x: iron.In[iron.f32, iron.batch(M)], M: iron.i32", "M names both a dimension and a"),
        ("x: iron.In[iron.f32, 2 * M]", "no call can give M a value"),
        ("x: iron.In[iron.f32, N, N * M], M: iron.Tune[2]", "which is a Tune"),
        ("x: iron.In[iron.f32, 4 - M], M: iron.Const[5]", "the axis 4 - M is -1"),
        ("x: iron.In[iron.f32, 4 // M], M: iron.Const[0]", "4 // M divides by zero"),
        ("x: iron.In[iron.f32, N, N / 2]", "an axis cannot use /"),
        ("x: iron.In[iron.f32, N, N * 0.5]", "dimensions and 32-bit integers, not 0.5"),
        ("x: iron.In[iron.f32, sum([N] * 99)]", "an axis has at most 50 terms"),
        ("x: iron.In[iron.f32, N, iron.batch(M)]", "only a tensor's first axis"),
        ("x: iron.In[iron.f32, ..., N]", "write iron.batch(M)"),
        ("x: iron.In[iron.f32, 'N']", 'needs a name: N = iron.dim("N")'),
        ("x: iron.In[iron.f32, (M, N)]", "list the axes after the dtype"),
        ("x: iron.In[np.float32, N]", "but found numpy.float32"),
        ("x: iron.In[iron.f32, N, iron.dim('N', (4,))]", "two dimensions named N"),
        ("x: iron.In[iron.f32, iron.dim('D', 64)]", "as in (64, 128), not 64"),
        ("x: iron.In[iron.f32, N] | iron.In[iron.f16, N]", "use iron.dtype_var"),
        ("x: np.ndarray", "x needs an annotation"),
        ("x: iron.dtype_var('T', iron.f16)", "needs one dtype"),
        ("x: iron.Const", "x must list its values"),
        ("x: iron.Const[int]", "list the values themselves"),
        ("x: iron.Const[undecorated]", "make it a helper with @iron.func"),
        ("x: iron.Const[forever, iron.func(forever.__wrapped__)]", "helpers are named forever"),
        ("x: iron.In[M, N]", "expected a dtype, such as iron.f32, but found M"),
        ("x: iron.In[iron.f32, iron.dims('Q')]", "iron.dims returns a tuple"),
        ("x: iron.In[iron.f32, -1]", "an axis is a dimension"),
        ("x: iron.Const[1, 'one']", "values of one type"),
        ("x: iron.Const[math.inf]", "finite floats"),
        ("x: iron.Tune[*range(99)], y: iron.Tune[*range(99)]", "the limit is 1024"),
    ],
)
def test_slip_in_a_signature(parameters, message, error_of):
    error = error_of(f"@iron.kernel\ndef k({parameters}):\n    pass\n")
    assert message in error
    assert error.startswith("k.py:14:")
    assert underlined(error) in parameters


def test_habits_from_triton_outside_a_kernel():
    for name, advice in (
        ("jit", "write @iron.kernel"),
        ("constexpr", "iron.Const"),
        ("float16", "write iron.f16"),
    ):
        with pytest.raises(AttributeError, match=advice):
            getattr(iron, name)

    @iron.kernel
    def k():
        pass

    with pytest.raises(iron.ArgumentError, match="k takes no grid: it declares its own"):
        k[(4,)]()


def test_an_error_shows_the_line_the_calls_and_the_setting(error_of):
    source = """\
@iron.func
def scores(q, k):
    return iron.dot(q, k)
@iron.kernel
def k(B: iron.Tune[128]):
    s = scores(iron.zeros((64, 32)), iron.zeros((64, B)))
"""
    assert (
        error_of(source)
        == """\
k.py:15:12: error: cannot multiply a 64x32 tile by a 64x128 tile
    return iron.dot(q, k)
           ^^^^^^^^^^^^^^
note: the inner sizes are 32 and 64; to multiply the transpose, add .T to the first operand
note: while compiling k with B=128
k.py:18:9: note: called from here
    s = scores(iron.zeros((64, 32)), iron.zeros((64, B)))
        ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^"""
    )


def test_a_barrier_after_a_thread_grid_names_its_line(error_of):
    source = """\
@iron.kernel(threads=4)
def k(y: iron.Out[iron.i32, N]):
    i = iron.thread_grid(N)
    iron.barrier()
    y[i] = i
"""
    assert "k.py:15:9: this condition can differ" in error_of(source)


def test_the_compilers_own_errors_point_at_the_line(error_of):
    source = """\
@iron.func
def spread(n):
    return iron.grid((n * 0.5).astype(iron.i32))
@iron.kernel
def k(y: iron.Out[iron.i32, N]):
    iron.store(y, spread(N), 1)
"""
    error = error_of(source)
    assert error.startswith("k.py:15:")
    assert "grid" in error.splitlines()[0]
    assert "k.py:18:19: note: called from here" in error


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("s = forever(t)", "calls nest more than 32 deep"),
        ("s = doubling(30)", "steps to unroll"),
        ("s = t" + " + t" * 900, "nests deeper"),
        ("for i in (0,) * 30_000: t = t + 1", "the limit of 50000 operations"),
        ("if n == 0: pass" + "\n    elif n == 1: pass" * 70, "nest more than 64 deep"),
        ("s = 10**10**10", "at most 4096 bits"),
        ("s = 1 << 10**12", "at most 4096 bits"),
        ("s = (t,) * 10**12", "at most 65536 items"),
        ("s = tuple(range(10**9))", "at most 65536 items"),
        ("s = iron.zeros((10**100, 10**100))", "at most 1048576 elements"),
    ],
    ids=lambda text: text[:24],
)
def test_absurd_kernels_are_refused(code, message, error_of):
    error = error_of(f"{KERNEL}    {code}\n")
    assert message in error
    assert len(error.splitlines()) < 15


def test_the_language_works_only_in_kernels():
    @iron.func
    def helper():
        pass

    with pytest.raises(iron.CompileError, match="only a kernel can call it"):
        helper()
    with pytest.raises(iron.CompileError, match="only inside a kernel"):
        iron.zeros(8)
    with pytest.raises(iron.CompileError, match="takes a function made by def"):
        iron.kernel(lambda: None)
    assert iron.cdiv(7, 2) == 4
