// RUN: iron-opt %s -split-input-file -verify-diagnostics

// expected-error @below {{a parameter starts with in, out, inout or scalar}}
iron.kernel @k(input "x" %x: f32) {}

// -----

// expected-error @below {{parameter "x" must have a scalar type}}
iron.kernel @k(scalar "x" %x: f64) {}

// -----

// expected-error @below {{parameter "x" must be an !iron.tensor}}
iron.kernel @k(in "x" %x: f32 []) {}

// -----

// expected-error @below {{parameter "x" needs one string for each of its 2 axes}}
iron.kernel @k(in "x" %x: !iron.tensor<?x?xf32> ["N"]) {}

// -----

// expected-error @below {{parameter "x" needs one string for each of its 1 axes}}
iron.kernel @k(in "x" %x: !iron.tensor<?xf32> [4]) {}

// -----

// expected-error @below {{needs one parameter for each argument}}
"iron.kernel"() <{entry = "k", parameters = []}> ({
^body(%x: f32):
}) : () -> ()

// -----

// expected-error @below {{has two parameters named "x"}}
iron.kernel @k(scalar "x" %a: f32, scalar "x" %b: f32) {}

// -----

// expected-error @below {{declares its grid twice}}
iron.kernel @k(scalar "i" %i: i32) {
  iron.grid %i
  iron.grid %i
}

// -----

// expected-error @below {{attribute 'threads' failed to satisfy constraint}}
iron.kernel @k() threads 0 {}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{"M" is not an axis of any parameter}}
  %m = iron.dim "M"
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{takes one to three extents}}
  iron.grid %i, %i, %i, %i
}

// -----

iron.kernel @k() {
  // expected-error @below {{attribute 'axis' failed to satisfy constraint}}
  %i = iron.program_id 3
}

// -----

iron.kernel @k() {
  // expected-error @below {{must give a global array}}
  %x = iron.buffer "x" : !iron.array<4xf32, shared>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %x = iron.buffer "x" : !iron.array<?xf32, global>
  // expected-error @below {{needs a size and a stride for each axis}}
  %v = iron.view %x[%i] sizes [%i] strides [%i]
      : !iron.array<?xf32, global> -> !iron.tensor<?x?xf32>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %x = iron.buffer "x" : !iron.array<?xf32, global>
  // expected-error @below {{cannot change the element type}}
  %v = iron.view %x[%i] sizes [%i] strides [%i] : !iron.array<?xf32, global> -> !iron.tensor<?xi32>
}

// -----

// expected-error @below {{needs 'simd' to be a power of two that divides 'threads'}}
iron.kernel @k() simd 32 {}

// -----

// expected-error @below {{needs 'simd' to be a power of two that divides 'threads'}}
iron.kernel @k() threads 48 simd 24 {}

// -----

// expected-error @below {{needs 'simd' to be a power of two that divides 'threads'}}
iron.kernel @k() threads 48 simd 32 {}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{has no axis 1}}
  %s = iron.stride %x, 1 : !iron.tensor<?xf32>
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "i" %i: i32) {
  // expected-error @below {{needs a size and a stride for each axis}}
  %v = iron.subview %x[%i] sizes [%i] strides [%i] : !iron.tensor<?xf32> -> !iron.tensor<?x?xf32>
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "i" %i: i32) {
  // expected-error @below {{cannot change the element type}}
  %v = iron.subview %x[%i] sizes [%i] strides [%i] : !iron.tensor<?xf32> -> !iron.tensor<?xi32>
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "i" %i: i32) {
  // expected-error @below {{"i" is not a tensor parameter}}
  iron.may_alias "x", "i"
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  // expected-error @below {{"y" is not a tensor parameter}}
  iron.may_alias "y", "x"
}

// -----

iron.kernel @k(scalar "c" %c: i1) {
  scf.if %c {
    // expected-error @below {{expects parent op 'iron.kernel'}}
    iron.require %c, "only at the top"
  }
}
