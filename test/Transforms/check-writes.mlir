// RUN: iron-opt %s --iron-split-paths --iron-check-writes --split-input-file --verify-diagnostics

// EXAMPLE: --iron-split-paths --iron-check-writes
// A short call would leave `y` unwritten.
// expected-error @below {{o never writes its output y}}
// expected-note @below {{pass it to a kernel}}
// expected-note @below {{on the path where N <= limit}}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"], out "y" %y: !iron.tensor<?xf32> ["N"], scalar "limit" %limit: i64) {
  %n = iron.dim i64 "N"
  %long = arith.cmpi sgt, %n, %limit : i64
  scf.if %long {
    iron.call @copy(in "x" %x: !iron.tensor<?xf32>, out "y" %y: !iron.tensor<?xf32>)
  }
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"], out "y" %y: !iron.tensor<?xf32> ["N"]) {
  %n = iron.dim i64 "N"
  %t = iron.scratch [%n] : !iron.tensor<?xf32>
  // expected-error @below {{copy reads its x, but nothing has written a scratch tensor yet}}
  // expected-note @below {{fill it}}
  iron.call @copy(in "x" %t: !iron.tensor<?xf32>, out "y" %y: !iron.tensor<?xf32>)
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"], out "y" %y: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{copy reads its y, but nothing has written y yet}}
  // expected-note @below {{fill it}}
  iron.call @copy(in "x" %x: !iron.tensor<?xf32>, inout "y" %y: !iron.tensor<?xf32>)
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"], out "y" %y: !iron.tensor<?xf32> ["N"], scalar "c" %c: i1) {
  %t = scf.if %c -> !iron.tensor<?xf32> {
    scf.yield %y : !iron.tensor<?xf32>
  } else {
    scf.yield %x : !iron.tensor<?xf32>
  }
  // expected-error @below {{copy writes its y, but x is an iron.In}}
  // expected-note @below {{declare it}}
  // expected-note @below {{on the path where not c}}
  iron.call @copy(in "x" %x: !iron.tensor<?xf32>, out "y" %t: !iron.tensor<?xf32>)
}

// -----

// Neither a refused path nor one on which the output is absent need write it.
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"], out "y" %y: !iron.tensor<?xf32> ["N"], scalar "c" %c: i1)
    specializations {y = [true, false]} {
  %has_y = iron.present "y"
  %never = arith.constant false
  scf.if %has_y {
    scf.if %c {
      iron.require %never, "not this way"
    } else {
      iron.call @copy(in "x" %x: !iron.tensor<?xf32>, out "y" %y: !iron.tensor<?xf32>)
    }
  }
}
