// RUN: iron-opt %s -split-input-file -verify-diagnostics --iron-check-input | FileCheck %s

// CHECK-LABEL: @accepted
// CHECK: iron.workgroup_reduce
iron.kernel @accepted(scalar "i" %i: i32) threads 64 {
  %own = iron.alloc : !iron.array<8xi32, private>
  %pair = iron.read %own[%i] : !iron.array<8xi32, private> -> vector<2xi32>
  %second = vector.extract %pair[1] : i32 from vector<2xi32>
  %tile = iron.splat %second : tensor<4xi32>
  %sum = iron.workgroup_reduce add %second : i32
}

// -----

// EXAMPLE: --iron-check-input
// An author writes `iron.dim`. Launch arguments are what the compiler makes of that.
iron.kernel @k() {
  // expected-error @below {{belongs to the compiler, and cannot be in its input}}
  %n = iron.argument "N" : i32
}

// -----

iron.kernel @k() {
  // expected-error @below {{belongs to the compiler, and cannot be in its input}}
  %s = iron.stage : !iron.stage<4xf32, [1]>
}

// -----

iron.kernel @k(scalar "i" %i: i32) threads 64 {
  // expected-error @below {{belongs to the compiler, and cannot be in its input}}
  %v = iron.shuffle %i from %i : i32
}

// -----

iron.kernel @k() {
  // expected-error @below {{is not an op that Iron compiles}}
  scf.execute_region {
    scf.yield
  }
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{is not an op that Iron compiles}}
  %v = vector.broadcast %i : i32 to vector<2xi32>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  %v = vector.from_elements %i, %i : vector<2xi32>
  // expected-error @below {{is not an op that Iron compiles}}
  %e = vector.extract %v[-1] : i32 from vector<2xi32>
}

// -----

iron.kernel @k() {
  // expected-error @below {{only a kernel with 'threads' can do this}}
  %t = iron.thread_id
}

// -----

iron.kernel @k() {
  // expected-error @below {{only a kernel with 'threads' can do this}}
  %a = iron.alloc : !iron.array<8xi32, shared>
}

// -----

iron.kernel @k(scalar "i" %i: i32) {
  // expected-error @below {{only a kernel with 'threads' can do this}}
  %sum = iron.simd_reduce add %i : i32
}

// -----

iron.kernel @k(scalar "c" %c: i1) {
  scf.if %c {
    // expected-error @below {{only a kernel with 'threads' can do this}}
    iron.barrier
  }
}

// -----

iron.kernel @k(scalar "n" %n: i64) {
  // expected-error @below {{must count in i32}}
  scf.for %k = %n to %n step %n : i64 {}
}

// -----

iron.kernel @k() {
  // expected-error @below {{gives 'index', which is not a type that Iron compiles}}
  %v = arith.constant 0 : index
}

// -----

iron.kernel @k() {
  // expected-error @below {{gives 'i4', which is not a type that Iron compiles}}
  %v = arith.constant 0 : i4
}

// -----

iron.kernel @k() {
  // expected-error @below {{gives 'tensor<i32>', which is not a type that Iron compiles}}
  %v = arith.constant dense<0> : tensor<i32>
}

// -----

iron.kernel @k() {
  // expected-error @below {{gives 'tensor<0xi32>', which is not a type that Iron compiles}}
  %v = arith.constant dense<0> : tensor<0xi32>
}

// -----

iron.kernel @k() {
  // expected-error @below {{gives 'vector<8xi32>', which is not a type that Iron compiles}}
  %v = arith.constant dense<0> : vector<8xi32>
}

// -----

iron.kernel @k() {
  // expected-error @below {{gives 'vector<2x2xi32>', which is not a type that Iron compiles}}
  %v = arith.constant dense<0> : vector<2x2xi32>
}

// -----

iron.kernel @k(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "c" %c: i1) {
  // expected-error @below {{a tensor or an array cannot pass through a loop or a choice}}
  %either = arith.select %c, %x, %x : !iron.tensor<?xf32>
}

// -----

iron.kernel @k(scalar "c" %c: i1) threads 64 {
  %a = iron.alloc : !iron.array<8xi32, private>
  // expected-error @below {{a tensor or an array cannot pass through a loop or a choice}}
  scf.while (%b = %a) : (!iron.array<8xi32, private>) -> () {
    scf.condition(%c)
  } do {
    scf.yield %a : !iron.array<8xi32, private>
  }
}

// -----

iron.kernel @k(scalar "x" %x: f32) {
  %even = arith.truncf %x to_nearest_even : f32 to f16
  // expected-error @below {{can round only to nearest even}}
  %cut = arith.truncf %x toward_zero : f32 to f16
}
