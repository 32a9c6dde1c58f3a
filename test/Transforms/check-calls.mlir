// RUN: iron-opt %s --iron-check-calls --split-input-file --verify-diagnostics

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) specializations {own = ["relu", "none"]} {
  iron.call @k.1(in "x" %x: !iron.tensor<?xf32>) constants {n = 1, precision = "fast"} forwards {act = "own"}
}

// -----

// EXAMPLE: --iron-check-calls
// The module has no such callee.
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{no kernel or op is named 'gone'}}
  iron.call @gone()
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{k has no tensor named z}}
  iron.call @k.1(in "z" %x: !iron.tensor<?xf32>)
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{k takes x as 'in', not as 'out'}}
  iron.call @k.1(out "x" %x: !iron.tensor<?xf32>)
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<f32> []) {
  // expected-error @below {{k takes x with the shape ["N"], but gets 0 axes}}
  iron.call @k.1(in "x" %x: !iron.tensor<f32>)
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf16> ["N"]) {
  // expected-error @below {{k has no instance for this call, where x is f16}}
  iron.call @k.1(in "x" %x: !iron.tensor<?xf16>)
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{where bias is true}}
  iron.call @k.1(in "x" %x: !iron.tensor<?xf32>, in "bias" %x: !iron.tensor<?xf32>)
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{k is missing n}}
  iron.call @k.1(in "x" %x: !iron.tensor<?xf32>)
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{k takes n as an integer, but gets a float}}
  iron.call @k.1(in "x" %x: !iron.tensor<?xf32>) constants {n = 1.5}
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{k has no const named order}}
  iron.call @k.1(in "x" %x: !iron.tensor<?xf32>) constants {order = 1}
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  %n = iron.dim i64 "N"
  // expected-error @below {{k has no scalar, or const of integers, named act}}
  iron.call @k.1(scalar "act" %n: i64)
}

// -----

iron.kernel @k.1(in "x" %x: !iron.tensor<?xf32> ["N"] as "T", in "bias" %bias: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32)
    constants {T = "f32", bias = false} specializations {act = ["none", "relu"]} {
}
iron.op @o(in "x" %x: !iron.tensor<?xf32> ["N"]) specializations {own = ["relu", "gelu"]} {
  // expected-error @below {{where act is "gelu"}}
  iron.call @k.1(in "x" %x: !iron.tensor<?xf32>) constants {n = 1} forwards {act = "own"}
}

// -----

iron.op @a() {
  iron.call @b()
}
iron.op @b() {
  // expected-error @below {{an op cannot call itself, or nest more than 16 deep}}
  iron.call @a()
}
