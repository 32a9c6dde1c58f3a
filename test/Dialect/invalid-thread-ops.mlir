// RUN: iron-opt %s -split-input-file -verify-diagnostics

iron.kernel @k() {
  // expected-error @below {{cannot make a global array}}
  %a = iron.alloc : !iron.array<?xf32, global>
}

// -----

iron.kernel @k() {
  // expected-error @below {{takes an offset only for a shared array, in multiples of 16}}
  %a = iron.alloc at 0 : !iron.array<4xf32, private>
}

// -----

iron.kernel @k() {
  // expected-error @below {{takes an offset only for a shared array, in multiples of 16}}
  %a = iron.alloc at 8 : !iron.array<4xf32, shared>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<8xf32, private>
  // expected-error @below {{moves 'f16', but the array holds 'f32'}}
  %v = iron.read %a[%i] : !iron.array<8xf32, private> -> f16
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<8xf32, private>
  // expected-error @below {{moves 'i32', but the array holds 'f32'}}
  iron.write %i, %a[%i] : i32 -> !iron.array<8xf32, private>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<8xf32, private>
  // expected-error @below {{moves a power of two elements, and at most 16 bytes}}
  %v = iron.read %a[%i] : !iron.array<8xf32, private> -> vector<3xf32>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<8xf32, private>
  // expected-error @below {{moves a power of two elements, and at most 16 bytes}}
  %v = iron.read %a[%i] : !iron.array<8xf32, private> -> vector<8xf32>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<8xi32, private>
  // expected-error @below {{needs a shared or global array}}
  %v = iron.atomic or %i, %a[%i] : i32 -> !iron.array<8xi32, private>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<8xf32, shared>
  // expected-error @below {{moves 'i32', but the array holds 'f32'}}
  %v = iron.atomic or %i, %a[%i] : i32 -> !iron.array<8xf32, shared>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<64xf16, private>
  // expected-error @below {{needs a shared array}}
  %f = iron.fragment_load %a[%i] stride 1 unit 16
      : !iron.array<64xf16, private> -> !iron.fragment<8x8xf16, lhs>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<64xi8, shared>
  // expected-error @below {{must have unit 8}}
  %f = iron.fragment_load %a[%i] stride 1 unit 16
      : !iron.array<64xi8, shared> -> !iron.fragment<8x8xi8, lhs>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<64xi32, shared>
  %f = iron.fragment_splat %i : !iron.fragment<8x8xi32, acc>
  // expected-error @below {{must have unit 16}}
  iron.fragment_store %f, %a[%i] stride 2 unit 4
      : !iron.fragment<8x8xi32, acc> -> !iron.array<64xi32, shared>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.fragment_splat %i : !iron.fragment<8x8xi32, rhs>
  %b = iron.fragment_splat %i : !iron.fragment<8x8xi32, lhs>
  %c = iron.fragment_splat %i : !iron.fragment<8x8xi32, acc>
  // expected-error @below {{takes an lhs, an rhs and an acc fragment, in that order}}
  %d = iron.fragment_dot %a, %b, %c
      : !iron.fragment<8x8xi32, rhs>, !iron.fragment<8x8xi32, lhs> -> !iron.fragment<8x8xi32, acc>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.fragment_splat %i : !iron.fragment<8x16xi32, lhs>
  %b = iron.fragment_splat %i : !iron.fragment<8x8xi32, rhs>
  %c = iron.fragment_splat %i : !iron.fragment<8x8xi32, acc>
  // expected-error @below {{has fragments whose sizes do not agree}}
  %d = iron.fragment_dot %a, %b, %c
      : !iron.fragment<8x16xi32, lhs>, !iron.fragment<8x8xi32, rhs> -> !iron.fragment<8x8xi32, acc>
}

// -----

iron.kernel @k(scalar "i" %i: i32, scalar "c" %c: i1) {
  %a = iron.alloc : !iron.array<8xi1, shared>
  // expected-error @below {{works on elements of 8 to 32 bits}}
  %v = iron.atomic or %c, %a[%i] : i1 -> !iron.array<8xi1, shared>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %a = iron.alloc : !iron.array<8xi32, shared>
  // expected-error @below {{takes an expected element only for an exchange}}
  %v = iron.atomic add %i, %a[%i] expected %i : i32 -> !iron.array<8xi32, shared>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{needs a body that takes its operand's type and gives its result's}}
  %v = iron.routine %i : i32 -> f32 {
  ^bb0(%word: i32):
    iron.result %word : i32
  }
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %v = iron.routine %i : i32 -> i32 {
  ^bb0(%word: i32):
    // expected-error @below {{cannot be in a routine}}
    iron.barrier
    iron.result %word : i32
  }
}
