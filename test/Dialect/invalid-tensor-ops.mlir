// RUN: iron-opt %s -split-input-file -verify-diagnostics

iron.kernel @k(in "x" %x: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  %t = iron.iota : tensor<4xi32>
  // expected-error @below {{needs 1 indices, but has 2}}
  %v = iron.gather %x[%t, %t] : !iron.tensor<?xi32>[tensor<4xi32>, tensor<4xi32>] -> tensor<4xi32>
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  %t = iron.iota : tensor<4xi32>
  // expected-error @below {{needs indices of the shape that it moves}}
  %v = iron.gather %x[%t] : !iron.tensor<?xi32>[tensor<4xi32>] -> tensor<8xi32>
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  %t = iron.iota : tensor<4xi32>
  // expected-error @below {{moves 'f32', but the tensor holds 'i32'}}
  %v = iron.gather %x[%t] : !iron.tensor<?xi32>[tensor<4xi32>] -> tensor<4xf32>
}

// -----

iron.kernel @k(out "y" %y: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  %t = iron.iota : tensor<4xi32>
  // expected-error @below {{needs indices of the shape that it moves}}
  iron.scatter %t, %y[%i] : tensor<4xi32> -> !iron.tensor<?xi32>[i32]
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  %t = iron.iota : tensor<4xi32>
  // expected-error @below {{writes to a tensor that is declared 'in'}}
  iron.scatter %t, %x[%t] : tensor<4xi32> -> !iron.tensor<?xi32>[tensor<4xi32>]
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  // expected-error @below {{writes to a tensor that is declared 'in'}}
  iron.update add %i, %x[%i] : i32 -> !iron.tensor<?xi32>[i32]
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  %part = iron.subview %x[%i] sizes [%i] strides [%i] : !iron.tensor<?xi32> -> !iron.tensor<?xi32>
  // expected-error @below {{writes to a tensor that is declared 'in'}}
  iron.store %i, %part[%i] : i32 -> !iron.tensor<?xi32>
}

// -----

iron.kernel @k(out "y" %y: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) threads 64 {
  %t = iron.iota : tensor<4xi32>
  // expected-error @below {{gives old values of the type of its new ones}}
  %old = iron.update add %t, %y[%t] : tensor<4xi32> -> !iron.tensor<?xi32>[tensor<4xi32>] -> i32
}

// -----

iron.kernel @k(out "y" %y: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  // expected-error @below {{takes an expected element only for an exchange}}
  iron.update add %i, %y[%i] expected %i : i32 : i32 -> !iron.tensor<?xi32>[i32]
}

// -----

iron.kernel @k(out "y" %y: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  %e = arith.constant 0.0 : f32
  // expected-error @below {{takes an expected element only for an exchange}}
  iron.update exchange %i, %y[%i] expected %e : f32 : i32 -> !iron.tensor<?xi32>[i32]
}

// -----

iron.kernel @k(out "y" %y: !iron.tensor<?xi64> ["N"], scalar "i" %i: i32, scalar "v" %v: i64) {
  // expected-error @below {{works on elements of 8 to 32 bits}}
  iron.update add %v, %y[%i] : i64 -> !iron.tensor<?xi64>[i32]
}

// -----

iron.kernel @k(out "y" %y: !iron.tensor<?xf32> ["N"], scalar "i" %i: i32, scalar "v" %v: f32) {
  // expected-error @below {{cannot combine floats by xor}}
  iron.update xor %v, %y[%i] : f32 -> !iron.tensor<?xf32>[i32]
}
