"""`iron inspect`, on kernels and on bundles."""

import json
import sys
import zipfile

import numpy as np
import pytest

import iron
from iron._tools.cli import main
from iron._tools.cli.loading import load_kernels
from processes import run

SOURCE = """
import iron

M, N, K = iron.dims("M N K")
T = iron.dtype_var("T", iron.f16, iron.bf16, iron.f32)

@iron.kernel
def product(x: iron.In[T, M, K], w: iron.In[T, N, K], y: iron.Out[T, M, N], BK: iron.Const[16, 4]):
    i, j = iron.grid(iron.cdiv(M, 32), iron.cdiv(N, 32))
    acc = iron.zeros((32, 32), iron.f32)
    for k in range(0, K, BK):
        a = iron.load(x, (i * 32, k), (32, BK))  # [bold]:smile:[/red]
        b = iron.load(w, (j * 32, k), (32, BK))
        acc = iron.dot(a, b.T, acc)
    iron.store(y, (i * 32, j * 32), acc.astype(T))

@iron.kernel
def halve(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N], by: iron.f32):
    i = iron.grid(iron.cdiv(N, 256))
    iron.store(y, (i * 256,), iron.load(x, (i * 256,), (256,)) * by)

@iron.op
def twice(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N]):
    if N > 64:
        between = iron.scratch((N,), iron.f32)
        halve(x, between, 0.5)
        halve(between, y, 0.5)
    else:
        halve(x, y, 0.25)

iron.export(product)
iron.export(twice)
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("inspect") / "k.py"
    path.write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def bundle(source):
    narrow = source.with_name("narrow.py")
    narrow.write_text(SOURCE.replace("export(product)", "export(product, T=iron.f16, BK=16)"))
    path = source.with_suffix(".vkpack")
    assert main(["build", str(narrow), "-o", str(path), "--target=nvidia", "--target=floor"]) == 0
    return path


@pytest.fixture
def inspect(capsys):
    def inspect(*flags, status=0):
        assert main(["inspect", *map(str, flags)]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in flags else printed.out + printed.err

    return inspect


def remarks(report, kind):
    [step] = report["kernels"][0]["kernels"]
    return [(r["places"][0]["source"], r["text"]) for r in step["remarks"] if r["kind"] == kind]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--target=nvidia", "32x32x16 f16 runs on 16x16x16 fragments"),
        ("--target=nvidia --shape=BK=4", "its sizes are not multiples of 16x16x16 or"),
        ("--target=nvidia --shape=T=f32", "they would round f32 operands"),
        ("--target=nvidia --tier=plain", "f16 gets no fragments: this variant is of a lower tier"),
        ("--target=amd-rdna3 --shape=T=bf16", "the target has none for bf16 with f32 accumulators"),
        ("--target=floor", "the target has none;"),
    ],
)
def test_a_dot_says_whether_it_got_fragments(inspect, source, flags, expected):
    [(line, text)] = remarks(inspect(source, "-kproduct", "--json", *flags.split()), "dot")
    assert line == "acc = iron.dot(a, b.T, acc)"
    assert expected in text


def test_remarks_are_of_the_variant_that_the_shape_gets(inspect, source):
    aligned, ragged = (
        inspect(source, "-kproduct", "--json", "--target=nvidia", f"--shape=K={k}")
        for k in (64, 63)
    )
    assert remarks(aligned, "access")[0][1] == "loads x, 16 bytes at a time"
    assert remarks(ragged, "access")[0][1].endswith("if a test finds it dense, or else 2")
    assert "is 63" in ragged["kernels"][0]["explanation"]
    assert "leaves its fragments" in remarks(aligned, "layout")[0][1]


def test_remarks_agree_with_the_module(inspect, source):
    report = inspect(source, "-kproduct", "--json", "--target=nvidia", "--spirv")
    [step] = report["kernels"][0]["kernels"]
    assert "OpCooperativeMatrixMulAddKHR" in step["spirv"]
    assert step["spirv"].count("OpControlBarrier") == len(remarks(report, "barrier")) > 0
    ends = [int(t.split()[0]) + int(t.split()[3]) for _, t in remarks(report, "shared")]
    assert max(ends) == step["variant"]["requirements"]["limits"]["maxComputeSharedMemorySize"]


def test_a_device_gets_the_variant_that_a_call_launches(inspect, source):
    [report] = inspect(source, "-kproduct", "--json", "--shape=M=5,N=7,K=9")["kernels"]
    product = load_kernels(source)[0]
    x, w = (iron.asarray(np.ones((rows, 9), np.float16)) for rows in (5, 7))
    compiled, arguments = product._prepare(x, w)
    assert compiled.launch("product", arguments).variant.index == report["variant"]


def test_the_ir_after_passes(inspect, source):
    flags = "--after=input", "--after=stage", "--after=convert-iron-to-spirv"
    [report] = inspect(source, "-kproduct", "--json", "--target=floor", *flags)["kernels"]
    first, staged, last = (dump["text"] for dump in report["kernels"][0]["ir"])
    assert "iron.dot" in first and "iron.stage" not in first
    assert "iron.stage_write" in staged and "iron.barrier" not in staged
    assert last.startswith("spirv.module")


def test_an_op_shows_the_kernels_of_its_path(inspect, source):
    text = inspect(source, "-ktwice", "--target=floor", "--shape=N=65", "--verbose")
    assert "step 2" in text and "halve.1, variant" in text and "stores y" in text
    assert "step 2" not in inspect(source, "-ktwice", "--target=floor", "--shape=N=64")


def test_source_lines_stay_text(inspect, source):
    assert "# [bold]:smile:[/red]" in inspect(source, "-kproduct", "--target=floor", "-v")


def test_by_default_it_says_what_runs_and_why(inspect, source):
    text = inspect(source, "-kproduct", "--target=nvidia", "--shape=K=63")
    assert "chose coopmat" in text and "K is 63" in text and "runs on 16x16x16 fragments" in text
    assert "loads x" not in text and "cooperativeMatrix" not in text


def test_the_most_tuned_entry_fits_a_screen(inspect):
    text = inspect("-klinear", "--target=nvidia", "--shape=M=16,N=4096,K=4096")
    assert "step 1" in text and "fragments" in text
    assert sum(len(line) // 80 + 1 for line in text.splitlines()) <= 30


def test_many_entries_get_a_row_each(inspect, source):
    many = source.with_name("many.py")
    many.write_text(SOURCE + "iron.export(halve)\niron.export(halve, name='again')\n")
    rows = [line.split(None, 1) for line in inspect(many, "--target=floor").splitlines()[2:6]]
    assert {name: runs.strip() for name, runs in rows} == {
        "product": "product (plain)",
        "twice": "halve.1 (plain)",
        "halve": "halve (plain)",
        "again": "again (plain)",
    }


def test_a_bundle_lists_what_its_archive_holds(inspect, bundle):
    [report] = inspect(bundle, "--json", "--target=intel-xe2")["bundles"]
    assert report["bytes"] == bundle.stat().st_size
    entries = {entry["name"]: entry for entry in report["entries"]}
    assert entries["halve.1"]["private"] and "choice" not in entries["halve.1"]
    with zipfile.ZipFile(bundle) as archive:
        for variant in entries["product"]["variants"]:
            assert variant["module_bytes"] == len(archive.read(variant["module"]))
    choice = entries["product"]["choice"]
    assert choice["kernels"][0]["variant"]["tier"] == "subgroup"
    assert "needs 16x16x16 f16 fragments; the device lists 8x16x16" in choice["explanation"]


def test_a_bundle_zipped_with_its_folder(inspect, bundle, tmp_path):
    again = tmp_path / "again.zip"
    with zipfile.ZipFile(bundle) as old, zipfile.ZipFile(again, "w") as new:
        for name in old.namelist():
            new.writestr(f"folder/{name}", old.read(name))
    assert "OpEntryPoint" in inspect(again, "--target=floor", "--spirv")


def test_a_bundle_says_what_it_was_not_built_for(inspect, bundle):
    assert "the bundle has only" in inspect(bundle, "--target=floor", "--shape=T=f32")


def test_no_driver_is_needed(bundle):
    command = sys.executable, "-m", "iron", "inspect", bundle
    chosen = run(*command, "--target=nvidia", VK_DRIVER_FILES="none.json")
    assert chosen.returncode == 0 and "chose coopmat" in chosen.stdout
    listed = run(*command, VK_DRIVER_FILES="none.json")
    assert listed.returncode == 0 and "coopmat" in listed.stdout and "--target" in listed.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("{source} -ktwice --after=stag", "there is no pass 'stag'"),
        ("{source} --shape=Q=1", "--shape sets Q"),
        ("{source} --target=vulkan", "name one"),
        ("{source} {bundle}", "not both"),
        ("{bundle} --after=stage", "a bundle holds no IR"),
        ("{bundle} --shape=K=-1", "K must be a size"),
        ("{bundle} --target=nvidea", "nvidea"),
        ("{bundle} -knothing", "no entry matches"),
        ("missing.vkpack", "there is no file"),
    ],
)
def test_wrong_calls(inspect, source, bundle, flags, message):
    assert message in inspect(*flags.format(source=source, bundle=bundle).split(), status=2)


def test_a_damaged_bundle(inspect, bundle, tmp_path):
    (cut := tmp_path / "cut.vkpack").write_bytes(bundle.read_bytes()[:500])
    assert "cut.vkpack" in inspect(cut, status=1)
