"""`iron tune` on a device, and what calls and builds make of tuning files."""

import dataclasses
import json
import re
import runpy
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import iron
import processes
from iron._compiler import family_of
from iron._core.definition import Definition
from iron._runtime.device import current_device
from iron._runtime.launch import Bundle, last_variant
from iron._tools.cli import main
from iron._tools.tuner import problems, stopwatch
from iron._tools.tuner.file import read_tables, text_of
from iron._tools.tuner.steps import Steps
from linking import Compiles

VERSION_1 = processes.DATA / "format_v1.tuning.json"

SOURCE = """
import iron
import processes

M, N, K = iron.dims("M N K")
T = iron.dtype_var("T", iron.f16, iron.bf16, iron.f32)

@iron.kernel
def product(x: iron.In[T, M, K], w: iron.In[T, N, K], y: iron.Out[iron.f32, M, N],
            negate: iron.Const[False, True], B: iron.Tune[16, 8, 32]):
    i, j = iron.grid(iron.cdiv(M, B), iron.cdiv(N, 8))
    acc = iron.zeros((B, 8))
    for k in range(0, K, 8):
        acc += iron.load(x, (i * B, k), (B, 8)) @ iron.load(w, (j * 8, k), (8, 8)).T
    iron.store(y, (i * B, j * 8), -acc if negate else acc)

@iron.op
def by_halves(x: iron.In[T, M, K], w: iron.In[T, N, K], y: iron.Out[iron.f32, M, N],
              HALVES: iron.Tune[False, True]):
    if HALVES:
        iron.require(M % 2 == 0, "M must be even")
        product(x[: M // 2], w, y[: M // 2])
        product(x[M // 2 :], w, y[M // 2 :])
    else:
        product(x, w, y)

@iron.cases(lambda x: 2 * x, tests=[{"N": 100}], benchmarks=[{"N": 256}])
@iron.kernel
def double(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N], B: iron.Tune[64, 32, 16, 8, 4]):
    if B == 16:
        iron.zeros(3) + iron.zeros(4)
    start = iron.grid(N // B if B == 32 else iron.cdiv(N, B)) * B
    if B != 4 or start < 128:
        iron.store(y, start, iron.load(x, start, B) * 2)

iron.export(by_halves, T=iron.f16)
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    if family_of(current_device().info.target_json)[0] != "lavapipe":
        pytest.skip("the tables are lavapipe's")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (path := tmp_path / "k.py").write_text(SOURCE)
    return path


@pytest.fixture
def tuned(source):
    (path := source.with_suffix(".tuning.json")).write_text(VERSION_1.read_text())
    return path


def load(source, name):
    return runpy.run_path(str(source))[name]


def run(function, rows, dtype=np.float16, depth=16):
    """Checks a product, and returns the variant that made it."""
    rng = np.random.default_rng(0)
    x, w = (rng.standard_normal((n, depth)).astype(dtype) for n in (rows, 16))
    exact = x.astype(np.float64) @ w.astype(np.float64).T
    np.testing.assert_allclose(function(x, w), exact, atol=1e-4)
    return last_variant()


def tune(capsys, *arguments):
    assert main(["tune", "--json", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)["results"]


def test_a_version_1_file_steers_calls_by_shape(source, tuned):
    product = load(source, "product")
    found = [run(product, rows) for rows in (16, 17, 63)]
    assert [(v.tuning["B"], v.tier) for v in found] == [
        (8, "plain"),
        (32, "coopmat"),
        (16, "coopmat"),
    ]
    assert run(product, 16, depth=13).tuning == {"B": 16}
    tuned.write_text(text_of(tables := read_tables(tuned)))
    assert read_tables(tuned) == tables[::-1]


def test_a_table_serves_dtypes_of_its_width_where_its_variants_fit(source, tuned, open_device):
    product = load(source, "product")
    assert run(product, 16, ml_dtypes.bfloat16).tuning == {"B": 8}
    assert run(product, 17, ml_dtypes.bfloat16).tuning == {"B": 16}
    assert run(product, 16, np.float32).tuning == {"B": 16}
    with open_device(tier="plain"):
        assert [run(product, rows).tuning["B"] for rows in (16, 17)] == [8, 16]


def test_a_lower_tiers_table_leaves_higher_tiers_alone(source, tuned, open_device):
    tuned.write_text(tuned.read_text().replace('"coopmat2"', '"plain"'))
    assert run(load(source, "product"), 16).tier == "coopmat"
    with open_device(tier="plain"):
        assert run(load(source, "product"), 16).tuning == {"B": 8}


def test_an_ops_table_applies_only_where_its_checks_hold(source, tuned):
    op = load(source, "by_halves")
    assert [run(op, rows).tuning["HALVES"] for rows in (8, 32, 33)] == [False, True, False]
    assert run(op, 32).tier == "plain"


def test_an_ops_fast_table_serves_only_fast_calls(source, tuned):
    tuned.write_text(tuned.read_text().replace('"f16"}', '"f16", "precision": "fast"}'))
    bundle_path = source.with_suffix(".vkpack")
    flags = "--target=lavapipe", "--precision=fast"
    assert main(["build", str(source), "-o", str(bundle_path), *flags]) == 0
    ones = np.ones((32, 16), np.float16)
    for precision in "fast", "exact":
        arguments = {"x": ones, "w": ones, "precision": precision}
        launch = Bundle(bundle_path).launch("by_halves", arguments)
        np.testing.assert_array_equal(launch.outputs["y"], 16)
        assert launch.variant.tuning["HALVES"] == (precision == "fast")


def test_tuned_variants_come_from_the_disk_cache(source, tuned, monkeypatch):
    run(load(source, "product"), 16)
    compiles = Compiles(monkeypatch)
    assert (run(load(source, "product"), 16).tuning, compiles.count) == ({"B": 8}, 0)


@pytest.mark.parametrize(("family", "tier"), [("lavapipe", "plain"), ("nvidia", "coopmat")])
def test_a_bundles_tuned_variants_serve_only_their_vendor(source, tuned, family, tier):
    named = tuned.rename(tuned.with_name("other.json"))
    named.write_text(named.read_text().replace("lavapipe", family))
    output = source.with_suffix(".vkpack")
    targets = [f"--target={name}" for name in dict.fromkeys([family, "lavapipe"])]
    assert main(["build", str(source), "-o", str(output), f"--tuning={named}", *targets]) == 0
    bundle = Bundle(output)
    assert [{"size": "M", "min": 9}] in bundle.manifest["entries"][0]["variants"][0]["shapes"]
    variant = run(lambda x, w: bundle.launch("by_halves", {"x": x, "w": w}).outputs["y"], 16)
    assert (variant.tuning["HALVES"], variant.tier) == (family == "lavapipe", tier)


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ('"B": 32', '"B": 48', "B no longer lists 48"),
        ('"B": 32', '"A": 32', "A is no longer a Tune"),
        ('"M * N"', '"M * Z"', "Z is no longer a dimension"),
        ('"tuning_version": 1', '"tuning_version": 3', "its version is 3"),
        ("[null, 16]", "[16]", "is not a box"),
        ('"shapes"', '"choises": {}, "shapes"', '"choises" is not one of tuning, choices'),
        ('"us"', '"tolerence": 8, "us"', '"tolerence" is not one of shape, us'),
        ('"threads": 32', '"thread": 32', '"thread" is not one of threads, subgroup_rows'),
        ('"threads": 32', f'"threads": {2**70}', '"threads" in "choices" cannot be'),
        ('"M": 16,', f'"M": {2**40},', "a size that no tensor can have"),
        ("]\n}", "", "cannot read the tuning file"),
    ],
)
def test_a_stale_or_damaged_file_is_a_warning(source, tuned, old, new, warning):
    tuned.write_text(tuned.read_text().replace(old, new))
    with pytest.warns(UserWarning, match=warning):
        assert run(load(source, "product"), 16).tuning == {"B": 16}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_reads_as_an_editor_saves_it(source, tuned, encoding):
    text = "\ufeff" * (encoding == "utf-16-be") + tuned.read_text()
    expected = read_tables(tuned)
    tuned.write_text(text, encoding, newline="\r\n")
    assert read_tables(tuned) == expected != []


def test_the_variable_names_a_file_or_turns_tuning_off(source, tuned, monkeypatch):
    monkeypatch.setenv("IRON_TUNING", "")
    assert run(load(source, "product"), 16).tuning == {"B": 16}
    monkeypatch.setenv("IRON_TUNING", str(tuned.with_name("other.json")))
    with pytest.raises(iron.ArgumentError, match="there is no tuning file"):
        run(load(source, "product"), 16)
    tuned.rename(tuned.with_name("other.json"))
    assert run(load(source, "product"), 16).tuning == {"B": 8}


def test_a_tuning_of_the_library_takes_over_only_what_it_timed(source, capsys, monkeypatch):
    source.write_text(SOURCE + "iron.export(product)")
    monkeypatch.setattr(Definition, "is_in_library", True)
    flags = source, "-k", "product", "--choices=", "--budget=0", "--shape"
    [own] = tune(capsys, *flags, "M=8,N=16,K=16,T=f16")

    [table] = read_tables(path := Path(own["file"]))
    assert [row.shape["M"] for row in table.measured] == [8]
    path.write_text(re.sub(r'"B": \d+', '"B": 8', path.read_text()))
    product = load(source, "product")
    assert [run(product, rows).tuning["B"] for rows in (7, 8, 9, 64)] == [16, 8, 16, 16]
    assert run(product, 8, depth=32).tuning["B"] == 16


@pytest.mark.parametrize(
    ("name", "fault"), [("narrow", "this export lacks"), ("by_halves", "written by hand")]
)
def test_a_run_does_not_drop_a_tables_shapes_unasked(source, tuned, capsys, name, fault):
    source.write_text(SOURCE + "iron.export(product, name='narrow', B=16)")
    assert main(["tune", str(source), "-k", name, "--shape=M=8,N=16,K=16"]) == 2
    assert fault in capsys.readouterr().err
    assert tuned.read_text() == VERSION_1.read_text()


def test_a_table_for_new_constants_takes_on_the_shapes_of_a_near_one(source, tuned, capsys):
    source.write_text(SOURCE + "iron.export(product)")
    tune(capsys, source, "-k", "product", "--budget=0", "--shape=M=8,N=16,K=16,T=bf16")
    tables = {t.constants["T"]: t for t in read_tables(tuned) if t.kernel == "product"}
    assert [row.shape["M"] for row in tables["f16"].measured] == [16, 32]
    assert [row.shape["M"] for row in tables["bf16"].measured] == [8, 16, 32]


@pytest.mark.parametrize(
    "edits",
    [{'"negate": false': '"negate": false, "old": 1'}, {', "negate": false': "", '"B"': '"A"'}],
    ids=["lost a const", "gained a const, and is stale"],
)
@pytest.mark.filterwarnings("ignore:.*no longer a Tune")
def test_a_table_from_before_the_constants_changed_is_replaced(source, tuned, capsys, edits):
    source.write_text(SOURCE + "iron.export(product)")
    for old, new in edits.items():
        tuned.write_text(tuned.read_text().replace(old, new))
    tune(capsys, source, "-k", "product", "--budget=0", "--shape=M=8,N=16,K=16")
    assert [t.constants for t in read_tables(tuned)] == [
        {"T": "f16"},
        {"T": "f16", "negate": False},
    ]


def test_a_ragged_shape_gets_a_variant_that_says_so(source, capsys):
    source.write_text(SOURCE + "iron.export(product)")
    assert main(["tune", str(source), "-k", "product", "--budget=0", "--shape=M=9,N=7,K=13"]) == 0
    assert "B=16, any alignment" in capsys.readouterr().out


def test_wrong_and_broken_candidates_are_reported_and_a_run_resumes(source, capsys):
    source.write_text(SOURCE + "iron.export(double)")
    arguments = source, "-k", "double", "--choices=", "--exhaustive"
    [result] = tune(capsys, *arguments)
    rejected = {each["tuning"]["B"]: each for each in result["rejected"]}
    assert {b: each["kind"] for b, each in rejected.items()} == {
        32: "wrong",
        16: "failed",
        4: "wrong",
    }
    assert "the reference gives" in rejected[32]["reason"]
    assert "the default gives" in rejected[4]["reason"]
    assert result["valid_candidates"] == 2
    np.testing.assert_array_equal(load(source, "double")(np.ones(7, np.float32)), 2)
    assert last_variant().tuning == result["variants"][0]["tuning"]

    [again] = tune(capsys, *arguments, "--resume", "--budget=0", "--shape=N=256:512")
    assert (again["resumed_timings"], len(again["rejected"])) == (2, 3)
    tune(capsys, *arguments, "--shape=N=300", "--tolerance=7")
    [table] = read_tables(source.with_suffix(".tuning.json"))
    assert [row.shape["N"] for row in table.measured] == [256, 300, 512]
    assert [row.tolerance for row in table.measured] == [0.03, 0.07, 0.03]


def test_a_step_reads_the_indices_that_earlier_steps_wrote():
    chosen = np.arange(48, dtype=np.int32).reshape(24, 2) % 4
    x, w, out = (np.ones(shape, np.float16) for shape in [(24, 1, 32), (4, 8, 32), (24, 2, 8)])
    given = {"x": x, "w": w, "experts": chosen, "out": out}
    arrays = {name: iron.asarray(value) for name, value in given.items()}
    problem = problems.Problem(iron.ops.expert_linear, problems.Memory(current_device()), arrays)
    *_, product = Steps(problem, {"UNSORTED": 1}).problems()
    order = np.argsort(chosen, axis=None, kind="stable")
    np.testing.assert_array_equal(product.arrays["order"].numpy(), order)


def test_no_limit_on_registers_shuts_out_the_models_choice(source, capsys, monkeypatch):
    def ranked(trials):
        return [dataclasses.replace(trials.default, tuning=(("B", 4096),))]

    source.write_text(SOURCE.replace("64, 32, 16, 8, 4", "64, 4096") + "iron.export(double)")
    monkeypatch.setattr("iron._tools.tuner.trials._MAX_REGISTERS", 4)
    monkeypatch.setattr("iron._tools.tuner.trials.KernelTrials.ranked_by_model", ranked)
    [kernel] = tune(capsys, source, "-k", "double", "--choices=")
    assert kernel["valid_candidates"] == 2


def test_an_op_is_tuned_after_its_kernels_at_the_shapes_that_they_get(source, capsys, monkeypatch):
    # As on a GPU, the weights move through a pool and the clock is kept up.
    monkeypatch.setitem(problems._POOL_BYTES, "cpu", 1 << 20)
    monkeypatch.setattr(stopwatch, "_STEADY_CLOCKS", ())
    monkeypatch.setattr("iron._tools.tuner.tuner._WORTH_TUNING", 1e9)
    kernel, op = tune(capsys, source, "--shape=M=32,N=16,K=16", "--choices=")
    assert (kernel["kernel"], op["kernel"]) == ("product", "by_halves")
    assert sorted(row["shape"]["M"] for row in kernel["shapes"]) == [16, 32]
    assert kernel["valid_candidates"] == 3
    assert run(load(source, "by_halves"), 32).tuning == op["variants"][0]["tuning"]

    # Now that its kernel is tuned, only the tunings near the fastest count.
    monkeypatch.setattr("iron._tools.tuner.tuner._WORTH_RETUNING", 1.0)
    kernel, _ = tune(capsys, source, "--shape=M=32,N=16,K=16", "--choices=", "--budget=0")
    assert len(kernel["shapes"]) == 1


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--shape=Z=1", "has nothing named Z"),
        ("--shape=M=1:", "is not a list of settings"),
        ("--shape=M=0,N=8,K=8", "nothing to tune"),
        ("--budget=nan", "--budget must be"),
        ("--tolerance=1e9", "--tolerance must be under 100"),
        ("--choices=speed", "there is no choice speed"),
        ("--replace", "there are no benchmarks"),
    ],
)
def test_a_wrong_call_names_its_fault(source, capsys, flag, message):
    assert main(["tune", str(source), flag]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("text", [b"{", b'"\xff"', b"[" * 100_000], ids=["cut", "binary", "deep"])
def test_a_file_that_cannot_be_read_is_not_overwritten(source, tuned, capsys, text):
    tuned.write_bytes(text)
    assert main(["tune", str(source), "--shape=M=8,N=8,K=8"]) == 2
    assert "cannot read the tuning file" in capsys.readouterr().err
    assert tuned.read_bytes() == text


def test_inspect_shows_the_remarks_of_a_tuned_variant(source, tuned, capsys):
    assert main(["inspect", str(source), "--json", "--shape=M=64,N=8,K=8"]) == 0
    steps = json.loads(capsys.readouterr().out)["kernels"][0]["kernels"]
    for step in steps:
        assert "vendor_id" in step["variant"]["requirements"]
        assert "dot" in {remark["kind"] for remark in step["remarks"]}
    assert steps
    assert main(["inspect", str(source), "--shape=M=64,N=8,K=8"]) == 0
    assert ", tuned" in capsys.readouterr().out


def test_a_cpu_refuses_a_shape_that_would_outlast_any_budget(source, capsys, monkeypatch):
    monkeypatch.setattr("iron._tools.bench.row._MAX_CPU_SECONDS", 0)
    assert main(["tune", str(source), "--shape=M=1024,N=1024,K=1024"]) == 1
    assert "give a smaller --shape" in capsys.readouterr().err
