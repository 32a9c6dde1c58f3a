"""Batch axes, aliases, optional tensors, checks and scalars, on a bundle made by glslang."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import iron
import processes
from iron._core.dtypes import BY_NAME
from iron._runtime.launch import Bundle, Cost

# y = x + z by rows, and total, if it is there, counts the rows.
ADD = """
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer X { int x[]; };
layout(binding = 1) buffer Z { int z[]; };
layout(binding = 2) buffer Y { int y[]; };
layout(binding = 3) buffer Total { int total[]; };
struct Place { int at, row, column; };
layout(push_constant) uniform Arguments { int m, k, counts; Place px, pz, py; };
int index(Place p, int j) { return p.at + int(gl_WorkGroupID.x) * p.row + j * p.column; }
void main() {
  for (int j = 0; j < k; ++j)
    y[index(py, j)] = x[index(px, j)] + z[index(pz, j)];
  if (counts != 0 && gl_WorkGroupID.x == 0)
    total[0] += m;
}
"""

ECHO = """
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Y { uvec2 y; };
layout(push_constant) uniform Arguments { uvec2 words; };
void main() { y = words; }
"""

VARIANT = {"tier": "plain", "requirements": {}, "workgroup_size": [1, 1, 1]}


def tensor(name, role, dtype="i32", shape=("batch(M)", "K"), **more):
    return {"name": name, "kind": "tensor", "role": role, "dtype": dtype, "shape": shape, **more}


def add_entry():
    places = [
        word for t in "xzy" for word in (f"offset({t})", f"stride({t}, 0)", f"stride({t}, 1)")
    ]
    total = tensor("total", "inout", shape=["1"], optional=True)
    unused = tensor("unused", "out", optional=True)
    variants = [
        {
            **VARIANT,
            "constants": {"total": counts},
            "grid": ["M"],
            "bindings": ["x", "z", "y", "total"],
            "arguments": ["M", "K", str(counts), *places],
            "module": "modules/add.spv",
            "checks": [{"condition": "K != 13", "message": "rows must be lucky"}],
            "may_alias": [["x", "y"]],
            "cost": {"flops": "M * K", "bytes": "12 * M * K"},
        }
        for counts in (False, True)
    ]
    parameters = [tensor("x", "in"), tensor("z", "in"), tensor("y", "out"), total, unused]
    return {"name": "add", "parameters": parameters, "variants": variants}


def echo_entry(dtype):
    words = ["n", "0" if dtype.kind == "float" else "n // 4294967296"]
    scalar = {"name": "n", "kind": "scalar", "dtype": dtype.name}
    variant = {"grid": [], "bindings": ["y"], "arguments": words, "module": "modules/echo.spv"}
    return {
        "name": dtype.name,
        "parameters": [tensor("y", "out", "u64", []), scalar],
        "variants": [{**VARIANT, **variant}],
    }


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("glsl")
    entries = [add_entry(), *map(echo_entry, BY_NAME.values())]
    with zipfile.ZipFile(folder / "k.vkpack", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format_version": 1, "entries": entries}))
        for name, source in (("add", ADD), ("echo", ECHO)):
            (folder / "k.comp").write_text(source)
            result = processes.run("glslang", "-V", "k.comp", "-o", name, cwd=folder)
            assert result.returncode == 0, result.stdout
            archive.write(folder / name, f"modules/{name}.spv")
    return folder / "k.vkpack"


@pytest.fixture(scope="module")
def bundle(path):
    return Bundle(path)


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape)


@settings(deadline=None, derandomize=True, database=None, max_examples=150)
@given(st.data())
def test_batch_axes_of_any_strides_agree_with_numpy(bundle, data):
    def view(shape):
        steps = [data.draw(st.sampled_from([1, 1, 1, -1, 2])) for _ in shape]
        host = ramp(*(n * abs(step) for n, step in zip(shape, steps, strict=True)))
        key = tuple(slice(None, None, step) for step in steps)
        return host[key], iron.asarray(host)[key]

    shapes = data.draw(
        mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=4)
    )
    (x, device_x), (z, device_z) = (view((*shape, 3)) for shape in shapes.input_shapes)
    total = np.zeros(1, np.int32)
    launch = bundle.launch("add", {"x": device_x, "z": device_z, "total": total})
    np.testing.assert_array_equal(launch.outputs["y"].numpy(), x + z, strict=True)
    assert total[0] == (x + z).size // 3
    assert launch.variant.cost == Cost((x + z).size, 12 * (x + z).size)


def test_optional_tensors_are_neither_needed_nor_made(bundle):
    launch = bundle.launch("add", {"x": ramp(2, 3), "z": ramp(3), "total": None})
    assert (list(launch.outputs), launch.variant.index) == (["y"], 0)


def test_a_false_check_gives_its_message(bundle):
    with pytest.raises(iron.ArgumentError, match=r"add: rows must be lucky \(K is 13\)"):
        bundle.launch("add", {"x": ramp(13), "z": ramp(13)})


@pytest.mark.parametrize("place", [np.copy, iron.asarray], ids=["host", "device"])
def test_a_declared_pair_works_in_place(bundle, place):
    whole, expected = place(ramp(4, 6)), ramp(4, 6)
    bundle.launch("add", {"x": whole[::-1, ::2], "z": ramp(3), "y": whole[::-1, ::2]})
    expected[:, ::2] += ramp(3)
    np.testing.assert_array_equal(np.asarray(whole), expected)


@pytest.mark.parametrize("place", [np.copy, iron.asarray], ids=["host", "device"])
def test_every_other_overlap_is_refused(bundle, place):
    a, other = place(ramp(4, 4)), ramp(4, 4)
    for x, z, y in ((other, a, a), (a, a, a), (a.T, other, a), (a[1:], other[1:], a[:-1])):
        with pytest.raises(iron.ArgumentError, match=r"y .*overlaps [xz]"):
            bundle.launch("add", {"x": x, "z": z, "y": y})
    np.testing.assert_array_equal(np.asarray(a), other)


def echo(bundle, dtype, value):
    return int(bundle.launch(dtype.name, {"n": value}).outputs["y"])


@pytest.mark.parametrize("dtype", [t for t in BY_NAME.values() if t.kind != "float"], ids=str)
def test_integer_scalars_cover_their_range(bundle, dtype):
    limits = (
        (0, 1) if dtype is iron.bool else (np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max)
    )
    for value, beyond in zip(limits, (-1, 1), strict=True):
        assert echo(bundle, dtype, dtype.numpy.type(value)) == value % 2**64
        with pytest.raises(iron.ArgumentError, match=r"\bn .*does not fit"):
            echo(bundle, dtype, value + beyond)


@pytest.mark.parametrize("dtype", [iron.f32, iron.f16, iron.bf16], ids=str)
def test_float_scalars_are_rounded_to_their_dtype(bundle, dtype):
    values = [0.1, -0.0, 257.0, 2049.0, 65519.9, 65520.0, 3e-8, 1e-40, -1e300, np.inf, 2**63 + 1]
    if dtype is iron.f16:
        values.append(1 + 2**-11 + 2**-40)  # By way of f32, this would be a tie.
    for value in values:
        with np.errstate(over="ignore"):
            expected = np.float64(value).astype(dtype.numpy).astype(np.float32)
        if np.isinf(expected) and np.isfinite(float(value)):
            with pytest.raises(iron.ArgumentError, match=f"n is .*does not fit {dtype.name}"):
                echo(bundle, dtype, value)
        else:
            assert echo(bundle, dtype, value) == expected.view(np.uint32), value


def test_iron_run_takes_the_same_calls(path, tmp_path):
    np.save(tmp_path / "x.npy", ramp(2, 1, 3))
    np.save(tmp_path / "z.npy", ramp(4, 3))
    for call in ("add x=x.npy z=z.npy y=y.npy", f"u64 n={2**64 - 2} y=n.npy"):
        result = processes.run("iron-run", path, *call.split(), cwd=tmp_path)
        assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), ramp(2, 1, 3) + ramp(4, 3))
    assert np.load(tmp_path / "n.npy") == 2**64 - 2
