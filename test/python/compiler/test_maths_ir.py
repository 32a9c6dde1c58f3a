"""The maths ops that only textual IR can name, through iron-compile and iron-run."""

import math
import shutil

import numpy as np
import pytest

import maths_oracle
import processes
from iron import i8, i32, i64
from oracle import random

pytestmark = pytest.mark.skipif(not shutil.which("iron-compile"), reason="needs a build's tools")


def run_ops(folder, ops, element, x, y):
    """A row for each op, which is written as in "math.ctlz %x"."""
    tile, tensor = f"tensor<1x64x{element}>", f"!iron.tensor<?x?x{element}>"
    rows = "".join(
        f"""%row{row} = arith.constant {row} : i32
            %result{row} = {op} : {tile}
            iron.store %result{row}, %out[%row{row}, %start] : {tile} -> {tensor}
        """
        for row, op in enumerate(ops)
    )
    (folder / "ops.mlir").write_text(
        f"""iron.kernel @ops(in "a" %a: {tensor} ["1", "N"], in "b" %b: {tensor} ["1", "N"],
                             out "out" %out: {tensor} ["{len(ops)}", "N"]) {{
          %c0 = arith.constant 0 : i32
          %c64 = arith.constant 64 : i32
          %n = iron.dim "N"
          %groups = arith.ceildivsi %n, %c64 : i32
          iron.grid %groups
          %group = iron.program_id 0
          %start = arith.muli %group, %c64 : i32
          %x = iron.load %a[%c0, %start] : {tensor} -> {tile}
          %y = iron.load %b[%c0, %start] : {tensor} -> {tile}
          {rows}
        }}"""
    )
    np.save(folder / "a.npy", x[None])
    np.save(folder / "b.npy", y[None])
    for command in (
        "iron-compile ops.mlir -o ops.vkpack",
        "iron-run ops.vkpack ops a=a.npy b=b.npy out=out.npy",
    ):
        result = processes.run(*command.split(), cwd=folder)
        assert result.returncode == 0, result.stderr
    return np.load(folder / "out.npy")


def test_float_ops(rng, tmp_path):
    pairs = maths_oracle.SPECIAL_PAIRS, maths_oracle.finite_pairs(rng, 500)
    x, y = np.concatenate(pairs, axis=1)
    names = {
        "math.copysign": "copysign",
        "arith.maxnumf": "fmax",
        "arith.minnumf": "fmin",
        "arith.remf": "fmod",
    }
    ops = [*(f"{op} %x, %y" for op in names), "math.round %x"]
    *results, rounded = run_ops(tmp_path, ops, "f32", x, y)
    for name, result in zip(names.values(), results, strict=True):
        maths_oracle.assert_within_bound(name, result, x, y, bound="0")
    np.testing.assert_array_equal(rounded, np.copysign(np.floor(abs(x.astype(float)) + 0.5), x))


@pytest.mark.parametrize("dtype", [i8, i32, i64], ids=lambda dtype: dtype.name)
def test_integer_ops(dtype, rng, tmp_path):
    x, y = random(rng, (2, 512), dtype) >> rng.integers(0, dtype.bits, (2, 512), dtype.numpy)
    y[(y == 0) | (y == -1)] = 3
    span = 2**dtype.bits
    meanings = {
        "math.ctlz %x": lambda a, _: dtype.bits - (a % span).bit_length(),
        "math.ctpop %x": lambda a, _: (a % span).bit_count(),
        "arith.remsi %x, %y": lambda a, b: abs(a) % abs(b) * int(math.copysign(1, a)),
        "arith.floordivsi %x, %y": lambda a, b: a // b,
        "arith.ceildivsi %x, %y": lambda a, b: -(-a // b),
        "arith.ceildivui %x, %y": lambda a, b: -(-(a % span) // (b % span)),
    }
    results = run_ops(tmp_path, meanings, dtype.name, x, y)
    for (op, meaning), result in zip(meanings.items(), results, strict=True):
        expected = [value % span for value in map(meaning, x.tolist(), y.tolist())]
        assert [value % span for value in result.tolist()] == expected, op
