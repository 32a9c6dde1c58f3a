"""An op in forms that the Python front end never writes, from `iron-compile` to its results."""

import numpy as np
import pytest

import iron
import ops
import processes
from iron._jit.compile import emit_ir
from iron._runtime.launch import Bundle
from linking import every_instance

# y = 3 * x[skip:] with a bias added, or -x[skip:] without one, by way of scratch if x is tall.
_OP = """
!matrix = !iron.tensor<?x?xf32>
!row = !iron.tensor<?xf32>
iron.op @tail(in "x" %x: !matrix ["M", "N"], out "y" %y: !matrix ["M - skip", "N"],
              in "bias" %bias: !row ["N"], scalar "skip" %narrow: i32)
    specializations {bias = [true, false]} {
  %m = iron.dim i64 "M"
  %n = iron.dim i64 "N"
  %skip = arith.extsi %narrow : i32 to i64
  %three = arith.constant 3 : i64
  %minus_one = arith.constant -1 : i64
  %is_tall = arith.cmpi sgt, %m, %three : i64
  %down = iron.stride i64 %x, 0 : !matrix
  %across = iron.stride i64 %x, 1 : !matrix
  %source, %pitch, %step = scf.if %is_tall -> (!matrix, i64, i64) {
    %copy = iron.scratch [%m, %n] : !matrix
    iron.call @affine(in "x" %x: !matrix, out "y" %copy: !matrix) constants {factor = 1.0}
    %one = arith.constant 1 : i64
    scf.yield %copy, %n, %one : !matrix, i64, i64
  } else {
    %is_inside = arith.cmpi sgt, %m, %skip : i64
    iron.require %is_inside, "a short x must keep a row"
    scf.yield %x, %down, %across : !matrix, i64, i64
  }
  %rows = arith.subi %m, %skip : i64
  %offset = arith.muli %skip, %pitch : i64
  %rest = iron.subview i64 %source[%offset] sizes [%rows, %n] strides [%pitch, %step]
      : !matrix -> !matrix
  %has_bias = iron.present "bias"
  %factor = arith.select %has_bias, %three, %minus_one : i64
  iron.call @affine(in "x" %rest: !matrix, out "y" %y: !matrix, in "bias" %bias: !row,
                    scalar "factor" %factor: i64)
}
"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("op")
    (folder / "tail.mlir").write_text(emit_ir(every_instance([ops.affine._definition])) + _OP)
    command = "iron-compile", "tail.mlir", "--target", "floor", "-o", "tail.vkpack"
    result = processes.run(*command, cwd=folder)
    assert result.returncode == 0, result.stderr
    return Bundle(folder / "tail.vkpack")


@pytest.mark.parametrize(("rows", "path"), [(6, 0), (3, 1)])
def test_a_branch_yields_a_tensor_and_its_strides(bundle, rng, rows, path):
    host, bias = (rng.standard_normal(shape).astype(np.float32) for shape in ((5, rows), 5))
    x = iron.asarray(host).T
    for given, wanted in ({"bias": bias}, 3 * host.T[2:] + bias), ({}, -host.T[2:]):
        launch = bundle.launch("tail", {"x": x, "skip": 2, **given})
        assert launch.variant.index == path
        np.testing.assert_allclose(launch.outputs["y"].numpy(), wanted, atol=1e-6)


def test_a_requirement_in_a_branch_holds_only_there(bundle):
    tall = bundle.launch("tail", {"x": np.ones((4, 2), np.float32), "skip": 4})
    assert tall.outputs["y"].shape == (0, 2)
    with pytest.raises(iron.ArgumentError, match="a short x must keep a row"):
        bundle.launch("tail", {"x": np.ones((2, 2), np.float32), "skip": 2})
