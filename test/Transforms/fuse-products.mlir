// RUN: iron-opt %s --iron-fuse-products | FileCheck %s

// EXAMPLE: --iron-fuse-products
// Each product has one user, which adds or subtracts it.
// CHECK-LABEL: @fused
// CHECK: %[[A:.*]] = iron.argument "a"
// CHECK: %[[B:.*]] = iron.argument "b"
// CHECK-NEXT: %[[SUM:.*]] = math.fma %[[A]], %[[B]], %[[A]]
// CHECK-NEXT: %[[MINUS_A:.*]] = arith.negf %[[A]]
// CHECK-NEXT: %[[LESS:.*]] = math.fma %[[MINUS_A]], %[[B]], %[[SUM]] {iron.exact}
// CHECK-NEXT: %[[MINUS_LESS:.*]] = arith.negf %[[LESS]]
// CHECK-NEXT: math.fma %[[A]], %[[B]], %[[MINUS_LESS]] {iron.exact}
iron.kernel @fused() {
  %a = iron.argument "a" : f32
  %b = iron.argument "b" : f32
  %p = arith.mulf %a, %b : f32
  %sum = arith.addf %p, %a : f32
  %q = arith.mulf %a, %b : f32
  %less = arith.subf %sum, %q : f32
  %r = arith.mulf %a, %b : f32
  %rest = arith.subf %r, %less : f32
}

// CHECK-LABEL: @packed
// CHECK: %[[FIRST:.*]] = iron.packed_dot %[[A:.*]], %[[A]], %[[A]]
// CHECK-NEXT: iron.packed_dot %[[A]], %[[A]], %[[FIRST]]
// CHECK-NOT: arith.addi
iron.kernel @packed() {
  %a = iron.argument "a" : i32
  %zero = arith.constant 0 : i32
  %first = iron.packed_dot %a, %a, %a
  %second = iron.packed_dot %a, %a, %zero
  %sum = arith.addi %first, %second : i32
}

// CHECK-LABEL: @apart
// CHECK-NOT: math.fma
// CHECK: arith.subf {{.*}} {iron.exact}
// CHECK-NOT: math.fma
iron.kernel @apart() {
  %a = iron.argument "a" : f32
  %exact = arith.mulf %a, %a {iron.exact} : f32
  %0 = arith.addf %exact, %a : f32

  %p = arith.mulf %a, %a : f32
  %1 = arith.addf %p, %a {iron.exact} : f32

  %shared = arith.mulf %a, %a : f32
  %2 = arith.addf %shared, %a : f32
  %3 = arith.subf %shared, %a : f32

  %half = arith.truncf %a : f32 to f16
  %narrow = arith.mulf %half, %half : f16
  %4 = arith.addf %narrow, %half : f16

  %invariant = arith.mulf %a, %a : f32
  %n = iron.argument "n" : i32
  scf.for %k = %n to %n step %n : i32 {
    %5 = arith.addf %invariant, %a : f32
  }
}
