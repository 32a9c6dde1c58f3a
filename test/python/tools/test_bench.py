import contextlib
import io
import json
from xml.etree import ElementTree

import pytest

import processes
from iron._tools import cli

FILE = """
import iron
(N,) = iron.dims("N")

@iron.cases(lambda x, total: total + x, benchmarks=[dict(N=50_000, tag="<&[/b]")])
@iron.kernel
def accumulate(
    x: iron.In[iron.f32, N], total: iron.InOut[iron.f32, N], tag: iron.Const["", "<&[/b]"]
):
    iron.cost(flops=N, bytes=12 * N)
    at = iron.grid(iron.cdiv(N, 1024)) * 1024
    iron.store(total, at, iron.load(total, at, 1024) + iron.load(x, at, 1024))

@iron.cases(lambda x: x + 1, benchmarks=[dict(N=8)])
@iron.kernel
def wrong(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N]):
    iron.store(y, 8 * iron.grid(1), iron.load(x, 0, 8))
"""


def bench(*arguments):
    flags = ["--warm-up", "0", "--rotate", "1", "--device", "llvmpipe"]
    with contextlib.redirect_stdout(io.StringIO()) as text:
        return cli.main(["bench", *map(str, arguments), *flags]), text.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("bench")
    (path / "k.py").write_text(FILE)
    outputs = "--save", path / "base.json", "--plot", path / "roof.svg"
    assert bench(path / "k.py", "-k", "accumulate", *outputs)[0] == 0
    return path


def test_the_figures_agree_with_the_cost(folder):
    report = json.loads((folder / "base.json").read_text())
    (row,), ceilings = report["results"], report["ceilings"]
    assert row["gigabytes_per_second"] == pytest.approx(600 / row["microseconds"])
    assert row["teraflops"] == pytest.approx(0.05 / row["microseconds"])
    assert (row["bound"], row["copies"]) == ("memory", 5)
    share = row["gigabytes_per_second"] / ceilings["gigabytes_per_second"]
    assert row["roofline_share"] == pytest.approx(share)


def test_the_plot_keeps_text_as_text(folder):
    svg = ElementTree.parse(folder / "roof.svg")
    assert len(svg.findall("{*}circle")) == len(svg.findall("{*}polyline")) == 1
    assert any("accumulate tag=<&[/b],N=50000" in text.text for text in svg.findall("{*}text"))


def test_a_product_is_bound_by_the_units_that_it_uses():
    example = processes.ROOT / "examples" / "01_matmul.py"
    status, text = bench(example, "--shape", "M=256,N=256,K=256", "--json")
    (row,) = json.loads(text)["results"]
    assert (status, row["tier"], row["bound"], row["copies"]) == (0, "coopmat", "f16 fragments", 1)


def test_a_cpu_refuses_a_case_that_would_take_minutes():
    status, text = bench(processes.ROOT / "examples" / "01_matmul.py", "--shape", "N=8192")
    assert status == 1
    assert "give a smaller --shape" in text


@pytest.mark.parametrize(("factor", "status"), [(1000, 0), (0.001, 1)])
def test_a_regression_fails_and_keeps_the_baseline(folder, tmp_path, factor, status):
    report, path = json.loads((folder / "base.json").read_text()), tmp_path / "base.json"
    report["results"][0]["microseconds"] *= factor
    path.write_text(before := json.dumps(report))
    found, text = bench(folder / "k.py", "-k", "accumulate", "--compare", path, "--save", path)
    assert found == status
    assert "tag=<&[/b]" in text
    assert ("SLOWER" in text) == (path.read_text() == before) == bool(status)


def test_a_wrong_result_gets_no_time(folder):
    status, text = bench(folder / "k.py", "-k", "wrong", "--json")
    (row,) = json.loads(text)["results"]
    assert status == 1
    assert "8 of 8 elements are wrong" in row["failure"]
    assert "microseconds" not in row


@pytest.mark.parametrize(
    ("flag", "file", "content", "message"),
    [
        ("--compare", "none.json", None, "cannot read"),
        ("--compare", "cut.json", '{"format_', "is not a baseline"),
        ("--compare", "new.json", '{"format_version": 2}', "format_version is 2"),
        ("--compare", "other.json", '{"format_version":1,"device":"","results":[]}', "has none"),
        ("--save", "k.py", None, "would overwrite the source"),
        ("--plot", "missing/roof.svg", None, "there is no folder"),
    ],
)
def test_a_bad_file_is_refused_before_the_work(folder, capsys, flag, file, content, message):
    if content:
        (folder / file).write_text(content)
    assert bench(folder / "k.py", flag, folder / file) == (2, "")
    assert message in capsys.readouterr().err
