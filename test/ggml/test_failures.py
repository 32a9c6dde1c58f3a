"""Whatever goes wrong, ggml is told why, and gets no stale result."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import programs
from host import PLUGIN, Context, Scheduled, Type, ggml, read, said

HERE = Path(__file__).parent


def python(script, **settings):
    done = programs.run(sys.executable, "-c", script, PYTHONPATH=HERE, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def faulty_loader(folder, *flags):
    real = Path(sys.prefix, "lib", "libvulkan.so.1")
    command = ["clang", "-shared", "-fPIC", f"-I{sys.prefix}/include", f'-DREAL_LOADER="{real}"']
    command += [*flags, "-Wl,-soname,libvulkan.so.1", HERE / "faults.c", "-o", folder / "faults.so"]
    subprocess.run(command, check=True)
    return f"import ctypes; ctypes.CDLL({str(folder / 'faults.so')!r}, ctypes.RTLD_GLOBAL)\n"


LOAD = """
from host import PLUGIN, ggml, said
assert not ggml.backend_load(bytes(PLUGIN))
print(said())
"""


@pytest.mark.parametrize(("contents", "reason"), [(None, "cannot read"), (b"PK\3\4 cut", "cut")])
def test_a_missing_or_damaged_bundle(tmp_path, contents, reason):
    if contents:
        (tmp_path / "ggml-iron.vkpack").write_bytes(contents)
    message = python(LOAD, GGML_BACKEND_PATH=shutil.copy(PLUGIN, tmp_path))
    assert str(tmp_path / "ggml-iron.vkpack") in message and reason in message


def test_a_bundle_for_other_devices(tmp_path):
    source, bundle = tmp_path / "k.py", tmp_path / "ggml-iron.vkpack"
    export = "iron.export(iron.ops.scatter_rows, T=iron.f32, out_dtype=iron.f16, I=iron.i32)"
    source.write_text(f"import iron\n{export}")
    subprocess.run(["iron", "build", source, "-o", bundle, "--target", "nvidia"], check=True)
    script = "from host import *\nggml.backend_load_all()\n"
    script += "assert not ggml.backend_init_by_name(b'Iron0', None)\nprint(said())"
    message = python(script, GGML_BACKEND_PATH=shutil.copy(PLUGIN, tmp_path))
    assert "the bundle was not built for this device" in message and "needs shader" in message


def test_another_release_of_ggml(tmp_path):
    message = python(faulty_loader(tmp_path, "-DOTHER_RELEASE") + LOAD)
    assert "but this is ggml 9.1.0; build it again" in message


def test_a_device_that_is_not_there():
    assert "no such card" in python(LOAD, IRON_DEVICE="no such card")


LOSE = """
import os
import numpy as np
from host import Context, ggml, read, said, start
backend, context = start("Iron0"), Context()
y = context.sqr(context.tensor(np.full(40, 3.0)))
context.allocate(backend)
graph = context.graph(y)
for _ in range(RUNS):
    assert ggml.backend_graph_compute(backend, graph) == 0
    assert (read(y, np.float32) == 9).all()
os.environ["LOSE_DEVICE"] = "1"
for _ in range(2):
    assert ggml.backend_graph_compute(backend, graph) != 0
    assert np.isnan(read(y, np.float32)).all()
ggml.backend_buffer_free(context.buffer)
ggml.backend_free(backend)
print(said())
"""


@pytest.mark.parametrize("runs", [1, 3], ids=["launched", "replayed"])
def test_a_lost_device(tmp_path, runs):
    message = python(faulty_loader(tmp_path) + LOSE.replace("RUNS", str(runs)), IRON_VALIDATE=0)
    assert "Iron0: cannot compute a graph" in message and "the device was lost" in message


def test_too_little_memory_leaves_the_device_usable(backend, rng):
    assert not ggml.backend_alloc_buffer(backend, 1 << 45)
    assert "Iron0: cannot allocate a buffer" in said()
    context = Context()
    x = context.tensor(np.arange(5.0))
    context.allocate(backend)
    assert read(x, np.float32).tolist() == [0, 1, 2, 3, 4]


def test_a_node_that_was_declined_fails_its_graph_before_anything_runs(backend, rng):
    context = Context()
    x = context.tensor(np.ones((4, 4)))
    result = context.out_prod(context.scale_inplace(x, 2.0), context.empty(Type.F32, 4, 4))
    context.allocate(backend)
    assert not ggml.backend_supports_op(backend, result)
    assert ggml.backend_graph_compute(backend, context.graph(result)) != 0
    assert "cannot compute OUT_PROD" in said()
    assert (read(x, np.float32) == 1).all()


def test_a_cache_that_cannot_be_written_fails_its_graph(backend, cpu, rng):
    fixed, nodes = Context(), Context()
    cache, x = fixed.empty(Type.Q8_1, 4, 32), fixed.tensor(np.ones((1, 32)))
    rows = fixed.tensor(np.int64([2]), Type.I64)
    fixed.allocate(backend)
    scheduled = Scheduled(backend, cpu, nodes.graph(nodes.set_rows(cache, x, rows)))
    assert ggml.backend_sched_graph_compute(scheduled.handle, scheduled.graph) != 0
    assert "cannot compute SET_ROWS" in said()


@pytest.mark.parametrize("kind", [Type.F32, Type.F16])
def test_a_node_that_no_allocation_could_serve_is_declined(backend, rng, kind):
    """Lavapipe allocates up to 2 GiB, and f16 rows are widened in scratch."""
    context = Context()
    product = context.mul_mat(context.empty(Type.F16, 4, 64), context.empty(kind, 3 << 22, 64))
    assert not ggml.backend_supports_op(backend, product)
    assert re.search("larger than the device can allocate|maxStorageBufferRange", said())
