// RUN: iron-opt %s -split-input-file -verify-diagnostics

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "i" %i: i32) {
  // expected-error @below {{needs 1 offsets, but has 2}}
  %t = iron.load %x[%i, %i] : !iron.tensor<?xf32> -> tensor<4xf32>
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "i" %i: i32) {
  // expected-error @below {{moves 'f16', but the tensor holds 'f32'}}
  %t = iron.load %x[%i] : !iron.tensor<?xf32> -> tensor<4xf16>
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "i" %i: i32) {
  // expected-error @below {{needs a tile of the tensor's rank, 1}}
  %t = iron.load %x[%i] : !iron.tensor<?xf32> -> tensor<4x4xf32>
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "i" %i: i32) {
  %a = arith.constant dense<0.0> : tensor<4xf32>
  // expected-error @below {{writes to a tensor that is declared 'in'}}
  iron.store %a, %x[%i] : tensor<4xf32> -> !iron.tensor<?xf32>
}

// -----

iron.kernel @k(out "x" %x: !iron.tensor<?xf32> ["N"], scalar "i" %i: i32) {
  // expected-error @below {{moves 'i32', but the tensor holds 'f32'}}
  iron.store %i, %x[%i] : i32 -> !iron.tensor<?xf32>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{must be tile of static shape}}
  %t = iron.splat %i : tensor<?xi32>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{must be tile of static shape}}
  %t = iron.splat %i : tensor<1024x1025xi32>
}

// -----

iron.kernel @k() {
  // expected-error @below {{gives one axis of i32}}
  %t = iron.iota : tensor<4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{can only stretch axes of size 1}}
  %b = iron.broadcast %a : tensor<2x4xf32> -> tensor<4x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{has no axis 3}}
  %b = iron.expand_dims %a at 3 : tensor<2x4xf32> -> tensor<2x4x1xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{must give the shape [2, 1, 4]}}
  %b = iron.expand_dims %a at 1 : tensor<2x4xf32> -> tensor<2x4x1xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{needs a permutation of the source's axes}}
  %b = iron.transpose %a [1, 1] : tensor<2x4xf32> -> tensor<4x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{must give the shape [4, 2]}}
  %b = iron.transpose %a [1, 0] : tensor<2x4xf32> -> tensor<2x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{cannot change the shape}}
  %b = iron.convert_layout %a : tensor<2x4xf32> -> tensor<4x2xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<4xf32>
  %b = arith.constant dense<0.0> : tensor<4x4xf32>
  %c = arith.constant dense<0.0> : tensor<4xf32>
  // expected-error @below {{multiplies tiles of two axes}}
  %d = iron.dot %a, %b, %c : tensor<4xf32>, tensor<4x4xf32> -> tensor<4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  %b = arith.constant dense<0.0> : tensor<8x2xf32>
  %c = arith.constant dense<0.0> : tensor<2x2xf32>
  // expected-error @below {{has inner sizes 4 and 8}}
  %d = iron.dot %a, %b, %c : tensor<2x4xf32>, tensor<8x2xf32> -> tensor<2x2xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  %b = arith.constant dense<0.0> : tensor<4x8xf32>
  %c = arith.constant dense<0.0> : tensor<8x2xf32>
  // expected-error @below {{must give a 2x8 tile}}
  %d = iron.dot %a, %b, %c : tensor<2x4xf32>, tensor<4x8xf32> -> tensor<8x2xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<4x4xf16>
  %b = arith.constant dense<0.0> : tensor<4x4xbf16>
  %c = arith.constant dense<0.0> : tensor<4x4xf32>
  // expected-error @below {{needs operands of one type}}
  %d = iron.dot %a, %b, %c : tensor<4x4xf16>, tensor<4x4xbf16> -> tensor<4x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<4x4xf16>
  %b = arith.constant dense<0.0> : tensor<4x4xf16>
  %c = arith.constant dense<0.0> : tensor<4x4xf16>
  // expected-error @below {{accumulates floats in f32, and i8 or i32 in i32}}
  %d = iron.dot %a, %b, %c : tensor<4x4xf16>, tensor<4x4xf16> -> tensor<4x4xf16>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0> : tensor<4x4xi16>
  %b = arith.constant dense<0> : tensor<4x4xi16>
  %c = arith.constant dense<0> : tensor<4x4xi32>
  // expected-error @below {{accumulates floats in f32, and i8 or i32 in i32}}
  %d = iron.dot %a, %b, %c : tensor<4x4xi16>, tensor<4x4xi16> -> tensor<4x4xi32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<8xf32>
  %s = iron.stage : !iron.stage<8xf16, [1]>
  // expected-error @below {{needs a stage of the tile's element type}}
  iron.stage_write %a, %s : tensor<8xf32> -> !iron.stage<8xf16, [1]>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<8xf32>
  %s = iron.stage : !iron.stage<4xf32, [1]>
  // expected-error @below {{needs a stage of the tile's shape, or a window}}
  iron.stage_write %a, %s : tensor<8xf32> -> !iron.stage<4xf32, [1]>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = arith.constant dense<0.0> : tensor<8xf32>
  %s = iron.stage : !iron.stage<9xf32, [1]>
  // expected-error @below {{needs a stage that is no larger than the tile on any axis}}
  iron.stage_write %a, %s window %i : tensor<8xf32> -> !iron.stage<9xf32, [1]>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %s = iron.stage : !iron.stage<4xf32, [1]>
  // expected-error @below {{takes a window and the rest of the tile together}}
  %t = "iron.stage_read"(%s, %i) <{operandSegmentSizes = array<i32: 1, 1, 0>}>
      : (!iron.stage<4xf32, [1]>, i32) -> tensor<8xf32>
}
