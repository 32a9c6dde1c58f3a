"""`iron build --header`, compiled and run as C and as C++."""

import sys

import pytest

import iron
import processes
from iron._runtime.launch import Bundle
from iron._tools.cli.header import c_header
from manifest_schema import violations
from programs import link_main

SOURCE = r"""
import iron

(N,) = iron.dims("N")

@iron.kernel
def größe(
    int: iron.In[iron.i32, N],
    device: iron.In[iron.i32, N] | None,
    NULL: iron.Out[iron.i32, N],
    errno: iron.i8,
    a_b: iron.f32,
    a__b: iron.u32,
    call: iron.Const["plain", '*/ ??/ "é" \\ /* %s {p}'],
    more: iron.Const[0, 10],
):
    start = iron.grid(iron.cdiv(N, 64)) * 64
    total = iron.load(int, start, 64) + errno.astype(iron.i32)
    total += a_b.astype(iron.i32) + a__b.astype(iron.i32)
    if device is not None:
        total += iron.load(device, start, 64)
    total += more
    iron.store(NULL, start, total if call == "plain" else -total)
"""

PROGRAM = r"""
#include <errno.h>
#include <stdio.h>
#include "2 my-kernels.h"
#include "2 my-kernels.h"
#define K(name) kernels_2_my_kernels_##name
#define CHECK(call) if ((call) != IRON_OK) return puts(iron_last_error()), 1

int main(void) {
  int32_t values[3] = {1, 2, 3};
  int64_t shape[1] = {3};
  iron_device *device;
  iron_bundle *bundle;
  iron_batch *batch;
  K(tensor) x = {NULL, NULL, 1, shape, NULL, 0}, y = x;
  CHECK(iron_device_open(NULL, &device));
  CHECK(K(load)(&bundle));
  CHECK(iron_buffer_create(device, sizeof values, &x.buffer));
  CHECK(iron_buffer_create(device, sizeof values, &y.buffer));
  CHECK(iron_buffer_upload(x.buffer, 0, values, sizeof values));

  CHECK(K(launch_gru00f6u00dfe)(device, bundle, &x, NULL, &y, -5, 100.0f, 1000, NULL, 0));
  CHECK(iron_buffer_download(y.buffer, 0, values, sizeof values));
  printf("%d %d %d\n", values[0], values[1], values[2]);

  CHECK(iron_batch_create(device, &batch));
  CHECK(K(add_gru00f6u00dfe)(batch, bundle, &x, &x, &y, 0, 0, 0,
                             "*/ ?\?/ \"\303\251\" \\ /* %s {p}", 10));
  CHECK(iron_batch_run(batch, NULL));
  CHECK(iron_buffer_download(y.buffer, 0, values, sizeof values));
  printf("%d %d %d\n", values[0], values[1], values[2]);

  iron_batch_release(batch);
  iron_buffer_release(x.buffer);
  iron_buffer_release(y.buffer);
  iron_bundle_release(bundle);
  iron_device_release(device);
  return 0;
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("header")
    (path / "k.py").write_text(SOURCE, encoding="utf-8")
    (path / "main.c").write_text(PROGRAM)
    flags = ["-o", "k.vkpack", "--target", "floor", "--header", "2 my-kernels.h", "--embed"]
    result = processes.run(sys.executable, "-m", "iron", "build", "k.py", *flags, cwd=path)
    assert result.returncode == 0, result.stderr
    assert violations(Bundle(path / "k.vkpack").manifest) == []
    return path


@pytest.mark.parametrize(
    ("compiler", "flags"), [("CC", ["-std=c99"]), ("CXX", ["-std=c++11", "-x", "c++"])]
)
def test_it_compiles_and_runs(compiler, flags, folder):
    strict = "-Wextra", "-Wpedantic", "-Wconversion"
    result = processes.run(link_main(folder, compiler, [*flags, *strict]))
    assert (result.returncode, result.stdout) == (0, "1096 1097 1098\n-12 -14 -16\n")


def test_private_entries_are_left_out_and_clashing_names_refused():
    first, second = ({"name": name, "parameters": []} for name in ("a_b", "a__b"))
    header = c_header("k", {"entries": [first, second | {"private": True}]})
    assert header.count("k_launch_") == 1
    assert "k_load" not in header
    with pytest.raises(iron.Error, match="a_b and a__b would both be a_b in C"):
        c_header("k", {"entries": [first, second]})
