// RUN: iron-opt %s -split-input-file -verify-diagnostics

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{has no axis 2}}
  %b = iron.reduce add %a along 2 : tensor<2x4xf32> -> tensor<2xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{must give the shape [2]}}
  %b = iron.reduce add %a along 1 : tensor<2x4xf32> -> f32
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{must give the shape [2, 2]}}
  %b = iron.partial_reduce add %a along 1 : tensor<2x4xf32> -> tensor<1x2xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{must give the shape [2, 4]}}
  %b = iron.scan add %a along 1 : tensor<2x4xf32> -> tensor<2xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{cannot combine floats by umax}}
  %b = iron.reduce umax %a along 1 : tensor<2x4xf32> -> tensor<2xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<2x4xf32>
  // expected-error @below {{reduces f32, i32 or i64, and not by exchange}}
  %b = iron.scan exchange %a along 1 : tensor<2x4xf32> -> tensor<2x4xf32>
}

// -----

iron.kernel @k() {
  %a = arith.constant dense<0.0> : tensor<4xf16>
  // expected-error @below {{reduces f32, i32 or i64, and not by exchange}}
  %b = iron.reduce add %a along 0 : tensor<4xf16> -> f16
}

// -----

iron.kernel @k(scalar "v" %v: f32) threads 64 {
  // expected-error @below {{reduces f32, i32 or i64, and not by exchange}}
  %b = iron.workgroup_reduce exchange %v : f32
}

// -----

iron.kernel @k(scalar "v" %v: f32) threads 64 {
  // expected-error @below {{cannot combine floats by and}}
  %b = iron.simd_reduce and %v : f32
}

// -----

iron.kernel @k(scalar "v" %v: f32) threads 64 {
  // expected-error @below {{cannot combine floats by or}}
  %b = iron.simd_scan or %v : f32
}
