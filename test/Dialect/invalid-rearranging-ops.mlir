// RUN: iron-opt %s -split-input-file -verify-diagnostics

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{has no axis of size 1 at 0}}
  %b = iron.squeeze %a at 0 : tensor<2x4xf32> -> tensor<4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{has no axis of size 1 at 2}}
  %b = iron.squeeze %a at 2 : tensor<2x4xf32> -> tensor<4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{needs a permutation of the source's axes}}
  %b = iron.transpose %a [0, 1000000] : tensor<2x4xf32> -> tensor<2x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{needs a permutation of the source's axes}}
  %b = iron.transpose %a [-1, 0] : tensor<2x4xf32> -> tensor<2x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{needs a permutation of the source's axes}}
  %b = iron.transpose %a [0, 1, 1] : tensor<2x4xf32> -> tensor<2x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{cannot change the number of elements}}
  %b = iron.reshape %a : tensor<2x4xf32> -> tensor<9xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{must be tile of static shape}}
  %b = iron.reshape %a : tensor<2x4xf32> -> tensor<4294967296x4294967296xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{needs a start and a step for each axis, and keeps the rank}}
  %b = iron.slice %a from [0] by [1] : tensor<2x4xf32> -> tensor<2x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{reaches outside the source}}
  %b = iron.slice %a from [0, 1] by [1, 1] : tensor<2x4xf32> -> tensor<2x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{reaches outside the source}}
  %b = iron.slice %a from [0, -1] by [1, 1] : tensor<2x4xf32> -> tensor<2x2xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{reaches outside the source}}
  %b = iron.slice %a from [0, 2] by [1, -1] : tensor<2x4xf32> -> tensor<2x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{reaches outside the source}}
  %b = iron.slice %a from [0, 0] by [1, 4611686018427387904] : tensor<2x4xf32> -> tensor<2x5xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{has no axis 2}}
  %b = iron.concat %a along 2 : tensor<2x4xf32> -> tensor<2x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{needs parts that match the result on every other axis}}
  %b = iron.concat %a, %a along 0 : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<4x5xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{must give the shape [4, 4]}}
  %b = iron.concat %a, %a along 0 : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<5x4xf32>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{cannot change the element type}}
  %b = iron.take %a[%i, %i] : tensor<2x4xf32>[i32, i32] -> i32
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{needs 2 indices, but has 1}}
  %b = iron.take %a[%i] : tensor<2x4xf32>[i32] -> f32
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{needs indices of the shape that it moves}}
  %b = iron.take %a[%i, %i] : tensor<2x4xf32>[i32, i32] -> tensor<4xf32>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{needs a dense table of one axis, with 1 to 65537 elements of the result's type}}
  %v = iron.lookup %i in dense<1> : tensor<2x2xi32> : i32 -> i32
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{needs a dense table of one axis, with 1 to 65537 elements of the result's type}}
  %v = iron.lookup %i in dense<> : tensor<0xi32> : i32 -> i32
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{needs a dense table of one axis, with 1 to 65537 elements of the result's type}}
  %v = iron.lookup %i in dense<1> : tensor<65538xi32> : i32 -> i32
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{needs a dense table of one axis, with 1 to 65537 elements of the result's type}}
  %v = iron.lookup %i in dense<1> : tensor<2xi8> : i32 -> i32
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{needs a dense table of one axis, with 1 to 65537 elements of the result's type}}
  %v = iron.lookup %i in sparse<0, 1> : tensor<2xi32> : i32 -> i32
}
