"""Compiled kernels are kept on disk and in memory, and are never stale."""

import sys
import types
from concurrent.futures import ThreadPoolExecutor

import pytest

import iron
import processes
from linking import Compiles

SCRIPT = """\
import iron

@iron.kernel
def count(y: iron.Out[iron.i32, 4]):
    iron.store(y, 0, iron.arange(4) * 3)

print(count().tolist(), count._prepare()[0]._linker.handle.compile_count())
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("IRON_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kernels"


@pytest.fixture
def compiles(folder, monkeypatch):
    return Compiles(monkeypatch)


def make(value):
    """A new kernel each time, so that only the disk can remember it."""

    @iron.kernel
    def constant(y: iron.Out[iron.f32]):
        iron.store(y, (), value())

    return constant


def test_another_process_compiles_nothing(folder, tmp_path):
    (script := tmp_path / "k.py").write_text(SCRIPT)

    def run(_=None):
        result = processes.run(sys.executable, script)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    with ThreadPoolExecutor(3) as pool:
        assert all(output.startswith("[0, 3, 6, 9]") for output in pool.map(run, range(3)))
    assert len(list(folder.iterdir())) == 1
    script.write_text("# A comment changes nothing.\n" + SCRIPT)
    assert run() == "[0, 3, 6, 9] 0"
    script.write_text(SCRIPT.replace("* 3", "* 2"))
    assert run() == "[0, 2, 4, 6] 1"


def test_the_key_covers_whatever_python_computes(compiles, tmp_path):
    setting = tmp_path / "setting"
    for text, count in (("1", 1), ("2", 2), ("1", 2)):
        setting.write_text(text)
        assert make(lambda: float(setting.read_text()))() == float(text)
        assert compiles.count == count


def test_the_key_covers_the_target_and_the_compiler(compiles, open_device, folder):
    make(float)()
    with open_device(profile="floor"):
        make(float)()
    assert compiles.count == 2
    for file in folder.iterdir():
        file.write_bytes(file.read_bytes().replace(b"compiler ", b"compiler 1", 1))
    make(float)()
    assert compiles.count == 3


def test_the_key_covers_later_tuning_values(compiles, open_device):
    def product(scale):
        @iron.kernel
        def k(x: iron.In[iron.f32, 8, 8], y: iron.Out[iron.f32, 8, 8], B: iron.Tune[512, 8]):
            a = iron.load(x, (0, 0), (B, B))
            iron.store(y, (0, 0), a @ a * (scale if B == 8 else 1))

        with open_device(profile="floor"):
            return k(iron.asarray([[1.0] * 8] * 8, iron.f32)).numpy()[0, 0]

    assert [product(2), product(2), product(3)] == [16, 16, 24]
    assert compiles.count == 2


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + b"?" + data[100:]],
    ids=["empty", "cut", "changed"],
)
def test_a_damaged_file_is_rebuilt(damage, folder, compiles):
    make(lambda: 5)()
    (file,) = folder.iterdir()
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    assert make(lambda: 5)() == 5
    assert (compiles.count, file.read_bytes()) == (2, whole)


@pytest.mark.parametrize("name", ["a file", ""])
def test_kernels_run_without_a_usable_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a file").write_text("mine")
    monkeypatch.setenv("IRON_CACHE_DIR", name)
    assert make(lambda: 7)() == 7
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_default_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("IRON_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    make(float)()
    assert len(list(tmp_path.glob("iron/kernels/*"))) == 1


GLOBAL = 1


def test_a_call_sees_names_that_were_bound_again(compiles, monkeypatch):
    module, table, closed = types.ModuleType("settings"), {"key": 1}, 1
    module.attribute = 1

    class Config:
        inherited = 1

    config = Config()

    @iron.func
    def helper():
        return GLOBAL

    @iron.kernel
    def k(y: iron.Out[iron.i32]):
        iron.store(y, (), helper() * closed * module.attribute * table["key"] * config.inherited)

    assert k() == 1
    monkeypatch.setitem(globals(), "GLOBAL", 2)
    assert k() == 2
    closed = 3
    assert k() == 6
    module.attribute = 5
    assert k() == 30
    table["key"] = 7
    assert k() == 210
    config.inherited = 11
    assert k() == 2310

    @iron.func
    def helper():  # noqa: F811
        return 0

    assert k() == 0
    assert k._prepare()[0] is k._prepare()[0]
    assert compiles.count == 7


def test_a_call_sees_changed_items_whatever_their_keys():
    table, items = {iron.i32: 1, (0, 1): 1}, [0, 1]

    @iron.kernel
    def k(y: iron.Out[iron.i32]):
        iron.store(y, (), table[y.dtype] * table[0, 1] * items[1:][0])

    assert k() == 1
    table[iron.i32] = 2
    assert k() == 2
    table[0, 1] = 3
    assert k() == 6
    items[1] = 5
    assert k() == 30
