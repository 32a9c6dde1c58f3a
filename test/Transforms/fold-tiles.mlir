// RUN: iron-opt %s -split-input-file -verify-diagnostics --iron-fold-tiles | FileCheck %s

!floats = tensor<8x8xf32>
!integers = tensor<8x8xi32>

// CHECK-LABEL: @constant
// CHECK: %[[VALUE:.*]] = arith.constant 2.5{{.*}} : f32
// CHECK: iron.splat %[[VALUE]] : tensor<8x8xf32>
// CHECK-NOT: dense
iron.kernel @constant() {
  %tile = arith.constant dense<2.5> : !floats
}

// EXAMPLE: --iron-fold-tiles
// The dot moves down to where its new accumulator exists.
// CHECK-LABEL: @sum_into_dot
// CHECK: %[[ACC:.*]] = iron.splat %w
// CHECK: %[[DOT:.*]] = iron.dot %{{.*}}, %{{.*}}, %[[ACC]] :
// CHECK-NEXT: arith.negf %[[DOT]]
iron.kernel @sum_into_dot(scalar "v" %v: f32, scalar "w" %w: f32) {
  %zeros = arith.constant dense<0.0> : !floats
  %a = iron.splat %v : !floats
  %dot = iron.dot %a, %a, %zeros : !floats, !floats -> !floats
  %acc = iron.splat %w : !floats
  %sum = arith.addf %acc, %dot : !floats
  %use = arith.negf %sum : !floats
}

// CHECK-LABEL: @integers_on_the_left
// CHECK: %[[A:.*]] = iron.splat %v
// CHECK: iron.dot %[[A]], %[[A]], %[[A]] :
// CHECK-NOT: arith.addi
iron.kernel @integers_on_the_left(scalar "v" %v: i32) {
  %zeros = arith.constant dense<0> : !integers
  %a = iron.splat %v : !integers
  %dot = iron.dot %a, %a, %zeros : !integers, !integers -> !integers
  %sum = arith.addi %dot, %a : !integers
}

// CHECK-LABEL: @left_alone
iron.kernel @left_alone(scalar "v" %v: f32, scalar "n" %n: i32) {
  %zeros = arith.constant dense<0.0> : !floats
  %a = iron.splat %v : !floats
  // CHECK: %[[NONZERO:.*]] = iron.dot
  // CHECK-NEXT: arith.addf %[[NONZERO]]
  %nonzero = iron.dot %a, %a, %a : !floats, !floats -> !floats
  %0 = arith.addf %nonzero, %a : !floats
  // CHECK: %[[TWICE:.*]] = iron.dot
  // CHECK-NEXT: arith.addf %[[TWICE]], %[[TWICE]]
  %twice = iron.dot %a, %a, %zeros : !floats, !floats -> !floats
  %1 = arith.addf %twice, %twice : !floats
  // CHECK: %[[OUTSIDE:.*]] = iron.dot
  // CHECK-NEXT: scf.for
  // CHECK-NEXT: arith.addf %[[OUTSIDE]]
  %outside = iron.dot %a, %a, %zeros : !floats, !floats -> !floats
  scf.for %i = %n to %n step %n : i32 {
    %2 = arith.addf %outside, %a : !floats
  }
}

// CHECK-LABEL: @old_values
iron.kernel @old_values(inout "y" %y: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  // CHECK-NEXT: %[[USED:.*]] = iron.update add
  %used = iron.update add %i, %y[%i] : i32 -> !iron.tensor<?xi32>[i32] -> i32
  // CHECK-NEXT: {{^ *}}iron.update max %[[USED]]
  %unused = iron.update max %used, %y[%i] : i32 -> !iron.tensor<?xi32>[i32] -> i32
}

// -----

iron.kernel @table() {
  // expected-error @below {{a constant tile must hold one value throughout}}
  %tile = arith.constant dense<[1, 2]> : tensor<2xi32>
}
