// RUN: iron-opt %s --iron-split-paths --split-input-file --verify-diagnostics

// expected-error @below {{o has more than 256 paths}}
iron.op @o(scalar "a" %a: i1, scalar "b" %b: i1, scalar "c" %c: i1,
           scalar "d" %d: i1, scalar "e" %e: i1, scalar "f" %f: i1,
           scalar "g" %g: i1, scalar "h" %h: i1, scalar "i" %i: i1) {
  scf.if %a {}
  scf.if %b {}
  scf.if %c {}
  scf.if %d {}
  scf.if %e {}
  scf.if %f {}
  scf.if %g {}
  scf.if %h {}
  scf.if %i {}
}

// -----

iron.op @o(scalar "n" %0: i64) {
  %1 = arith.muli %0, %0 : i64
  %2 = arith.muli %1, %1 : i64
  %3 = arith.muli %2, %2 : i64
  %4 = arith.muli %3, %3 : i64
  %5 = arith.muli %4, %4 : i64
  %6 = arith.muli %5, %5 : i64
  %7 = arith.muli %6, %6 : i64
  %8 = arith.muli %7, %7 : i64
  %9 = arith.muli %8, %8 : i64
  // expected-error @below {{an expression in an op has at most 1024 terms}}
  %c = arith.cmpi slt, %9, %8 : i64
  scf.if %c {}
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{belongs to the compiler}}
  iron.path [] {
    iron.call @k()
  }
}
