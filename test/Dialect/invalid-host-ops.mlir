// RUN: iron-opt %s --split-input-file --verify-diagnostics

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{cannot be in an iron.op}}
  iron.barrier
}

// -----

iron.op @o(scalar "a" %a: f32) {
  // expected-error @below {{gives 'f32', but an iron.op computes in i64 and i1}}
  %0 = arith.addf %a, %a : f32
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{counts in i32 in a kernel, and in i64 in an iron.op}}
  %n = iron.dim "N"
}

// -----

iron.kernel @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{counts in i32 in a kernel}}
  %n = iron.dim i64 "N"
}

// -----

iron.op @o(scalar "a" %a: i32 as "u32") {
  // expected-error @below {{would change the value; use extui}}
  %0 = arith.extsi %a : i32 to i64
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  %n = iron.dim i64 "N"
  // expected-error @below {{must be signed}}
  %0 = arith.cmpi ult, %n, %n : i64
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  %n = iron.dim i64 "N"
  // expected-error @below {{takes i1 in an iron.op}}
  %0 = arith.andi %n, %n : i64
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  %s = iron.stride i64 %x, 0 : !iron.tensor<?xf32>
  // expected-error @below {{depends on a stride}}
  %0 = iron.subview i64 %x[%s] sizes [%s] strides [%s] : !iron.tensor<?xf32> -> !iron.tensor<?xf32>
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "c" %c: i1) {
  %n = iron.dim i64 "N"
  %s = iron.stride i64 %x, 0 : !iron.tensor<?xf32>
  %0 = scf.if %c -> i64 {
    scf.yield %n : i64
  } else {
    scf.yield %s : i64
  }
  // expected-error @below {{depends on a stride}}
  %1 = iron.scratch [%0] : !iron.tensor<?xf32>
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  %n = iron.dim i64 "N"
  %0 = iron.scratch [%n] : !iron.tensor<?xf32>
  // expected-error @below {{needs a parameter in an iron.op}}
  %1 = iron.stride i64 %0, 0 : !iron.tensor<?xf32>
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{needs a size for each axis}}
  %0 = iron.scratch [] : !iron.tensor<?xf32>
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  %n = iron.dim i64 "N"
  // expected-error @below {{'u8' is not a dtype that 'f32' can hold}}
  %0 = iron.scratch [%n] as "u8" : !iron.tensor<?xf32>
}

// -----

iron.op @o(scalar "n" %n: i64) {
  // expected-error @below {{gives a tensor of more than 8 axes}}
  %0 = iron.scratch [%n, %n, %n, %n, %n, %n, %n, %n, %n] : !iron.tensor<?x?x?x?x?x?x?x?x?xf32>
}

// -----

iron.kernel @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{must be in an iron.op}}
  iron.call @k()
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{as scalar "x"}}
  iron.call @k(scalar "x" %x: !iron.tensor<?xf32>)
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{passes "x" twice}}
  iron.call @k(in "x" %x: !iron.tensor<?xf32>) constants {x = 1}
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{"by" must be a string, a finite float}}
  iron.call @k() constants {by = 0x7FF0000000000000 : f64}
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{which is not a const among the op's specializations}}
  iron.call @k() forwards {act = "act"}
}

// -----

iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"], out "y" %y: !iron.tensor<?xf32> ["N"], scalar "c" %c: i1) {
  scf.if %c {
    // expected-error @below {{expects parent op}}
    iron.may_alias "x", "y"
  }
}

// -----

// expected-error @below {{specialization "act" lists a value twice}}
iron.op @o() specializations {act = ["relu", "relu"]} {
}

// -----

// expected-error @below {{specialization "N" is a dtype variable or a dimension}}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) specializations {N = [1, 2]} {
}
