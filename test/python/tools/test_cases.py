import json
import runpy

import numpy as np
import pytest

import iron
import iron.testing
import processes
from iron._jit.case import label, parse_case
from iron._jit.cases import cases_of
from iron._runtime.launch import Bundle
from iron._tools import cli
from iron._tools.testing import lanes
from iron._tools.testing.arguments import make_arguments
from iron._tools.testing.check import Expected, WrongResult
from iron._tools.testing.trial import Trial

EXAMPLES = processes.ROOT / "examples"
linear = runpy.run_path(str(EXAMPLES / "01_matmul.py"))["linear"]
M, N = iron.dims("M N")
T = iron.dtype_var("T", iron.f16, iron.f32)


def pick_reference(x, index, bias, counts, scale):
    return x[..., index] * scale + (0 if bias is None else bias), counts + 1


@iron.cases(
    pick_reference,
    tests=[dict(M=(2, 3), N=5, scale=0.5), dict(T=iron.f32, M=2, N=1, scale=2, bias=True)],
    inputs=lambda rng, N: {"index": rng.integers(2 * N, size=N)},
)
@iron.kernel
def pick(
    x: iron.In[T, iron.batch(M), 2 * N],
    index: iron.In[iron.i32, N],
    bias: iron.In[T, N] | None,
    y: iron.Out[T, iron.batch(M), N],
    counts: iron.InOut[iron.i32, N],
    scale: iron.f32,
):
    i = iron.grid(M)
    row = iron.gather(x[i], iron.load(index, 0, 8)).astype(iron.f32) * scale
    if bias is not None:
        row += iron.load(bias, 0, 8).astype(iron.f32)
    iron.store(y[i], 0, row.astype(T))
    if i == 0:
        iron.store(counts, 0, iron.load(counts, 0, 8) + 1)


test_under_pytest = iron.testing.make_test(pick)

FILE = """
import iron
(N,) = iron.dims("N")

@iron.cases({reference}, tests=[dict(N=8), dict(N=9)], {options})
@iron.kernel({workgroup})
def twice(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N], tag: iron.Const["[/b]"]):
    start = iron.grid({count}) * 8
    iron.store(y, start, 2 * iron.load(x, start, 8))
"""


@pytest.fixture
def iron_test(tmp_path, capsys):
    def run(*flags, **parts):
        defaults = dict(reference="lambda x: 2 * x", count="iron.cdiv(N, 8)")
        path = tmp_path / f"k{len([*tmp_path.iterdir()])}.py"
        path.write_text(FILE.format(**dict(options="", workgroup="") | defaults | parts))
        status = cli.main(["test", str(path), "--tier", "plain", *flags])
        return status, "".join(capsys.readouterr())

    return run


def test_each_tier_shows_the_variant_that_ran(capsys):
    files = [str(path) for path in sorted(EXAMPLES.glob("0[12]*.py"))]
    flags = ["-k", "lin", "--shape", "M=9,N=8,K=8", "--device", "llvmpipe", "--json"]
    assert cli.main(["test", *files, *flags]) == 0
    (row,) = json.loads(capsys.readouterr().out)["results"]
    assert [*row["tiers"]] == ["floor", "plain", "subgroup", "coopmat", "coopmat2"]
    ran = [outcome["tier"] for outcome in row["tiers"].values()]
    assert ran == ["plain", "plain", "subgroup", "coopmat", "coopmat"]
    assert "floor" in row["tiers"]["floor"]["variant"]


def test_an_unwritten_element_fails_only_its_case(iron_test):
    status, text = iron_test(count="N // 8")
    assert status == 1
    assert "twice N=9 failed on floor:\ny[8] is nan (never written?)" in text
    assert "2 passed, 2 failed" in text


def test_an_author_sets_the_tolerance(iron_test):
    near = "lambda x: 2.001 * x"
    assert iron_test(reference=near)[0] == 1
    assert iron_test(reference=near, options="tolerance={iron.f32: 1e-3}")[0] == 0
    status, text = iron_test(reference=near, options="tolerance=lambda N: 1e-3 * (N == 8)")
    assert (status, "2 passed, 2 failed" in text) == (1, True)


def test_a_kernel_too_large_for_the_floor_is_skipped_there(iron_test):
    status, text = iron_test("--shape", "N=8,tag=[/b]", workgroup="threads=256")
    assert status == 0
    assert "twice tag=[/b],N=8 skipped on floor" in text
    assert "1 passed, 0 failed, 1 skipped" in text


def test_a_target_is_compiled_for(iron_test):
    report = json.loads(iron_test("--target", "floor", "--shape", "N=3", "--json")[1])
    assert report["results"][0]["tiers"]["plain"]["variant"] == "plain (floor)"


@pytest.mark.parametrize(
    ("flags", "parts", "status", "message"),
    [
        (["-k", "thrice"], {}, 2, "no kernel matches 'thrice'; there are twice"),
        (["--shape", "Q=1"], {}, 2, "twice has nothing named Q"),
        (["--shape", "N=-1"], {}, 2, "N must be a size"),
        (["--shape", "N={[]}"], {}, 2, "N must be a size"),
        (["--shape", "4x4"], {}, 2, "not a list of settings"),
        (["--target", "nowhere"], {}, 2, "neither a built-in profile"),
        ([], dict(reference="lambda x: x[:1]"), 1, "gives y the shape (1,), not (8,)"),
        ([], dict(reference="lambda x: None"), 1, "the reference must return y"),
        ([], dict(reference="lambda x: x.oops"), 1, "<lambda> raised AttributeError at"),
        ([], dict(options="benchmarks=[dict(n=1)]"), 1, ".py:5:2: error: twice has nothing"),
        ([], dict(options="independent=8"), 1, ".py:5:2: error: twice has no dimension 8"),
        ([], dict(options="tolerance=-1"), 1, ".py:5:2: error: a tolerance is a number"),
    ],
)
def test_slips_are_named(iron_test, flags, parts, status, message):
    found, text = iron_test(*flags, **parts)
    assert message in text
    assert found == status


@pytest.mark.parametrize(
    ("tensor", "offset", "message"),
    [
        ("y", -1, "before the start of y"),
        ("y", 60, "past the end of y"),
        ("x", 0, "the input x was changed"),
    ],
)
def test_stray_writes_are_caught(monkeypatch, open_device, tensor, offset, message):
    launch = Bundle.launch

    def launch_and_stray(self, entry, arguments):
        launched, array = launch(self, entry, arguments), arguments[tensor]
        array._buffer.upload(array._offset * 2 + offset, np.full(1, 7, np.uint8))
        return launched

    monkeypatch.setattr(Bundle, "launch", launch_and_stray)
    with pytest.raises(WrongResult, match=message):
        lanes.run_test(Trial(pick, cases_of(pick).tests[0]), lanes.Lane("", open_device(), True))


def test_a_sampled_check_catches_narrow_sums_and_unwritten_elements(rng):
    case = dict(M=1000, N=40, K=1024)
    arguments = make_arguments(linear, case, rng)
    expected, x, w = Expected(linear, case, arguments, sampled=True), arguments["x"], arguments["w"]
    x, w = x.astype(np.float32), w.astype(np.float32)
    y = (x @ w.T).astype(np.float16)
    assert 0 < expected.check({"y": y}) <= 1

    parts = (x[:, k : k + 16] @ w[:, k : k + 16].T for k in range(0, 1024, 16))
    with pytest.raises(WrongResult):
        expected.check({"y": sum(part.astype(np.float16) for part in parts)})
    for row in range(500, 503):  # Not all of these are in the sample.
        holed = y.copy()
        holed[row, 37] = np.nan
        with pytest.raises(WrongResult, match=rf"y\[{row}, 37\] is nan"):
            expected.check({"y": holed})


def test_a_label_reads_back():
    case = dict(T=iron.bf16, M=(2, 8), bias=True, activation="gelu", eps=1e-6, N=7)
    assert parse_case(label(case)) == case


def test_an_export_keeps_the_cases_that_it_takes():
    assert [case["N"] for case in cases_of(iron.export(pick, T=iron.f16)).tests] == [5]


def test_a_wrong_dtype_is_named_though_another_follows_it():
    with pytest.raises(iron.ArgumentError, match=r"T is \[1\], but must be one of f16"):
        make_arguments(iron.ops.linear, parse_case("T=[1]"), np.random.default_rng(0))
