// RUN: iron-opt %s --iron-narrow-dots --mlir-print-local-scope | FileCheck %s

#halves = #iron.target<shared_bytes = 49152, max_threads = 256, subgroup_size = 32,
                       fragments = [<16, 16, 16, f16 -> f32>, <16, 16, 16, f16 -> f16>]>
!operand = tensor<32x32xf16>
!acc = tensor<32x32xf32>

// EXAMPLE: --iron-narrow-dots
// The loop accumulates from zero, and its first value is added in f32.
// CHECK-LABEL: @half_accumulator
// CHECK-SAME: rules = ["K <= 8192"]
// CHECK-SAME: #iron.narrowing<accumulator>
// CHECK: %[[START:.*]] = iron.splat %s
// CHECK: %[[LOOP:.*]] = scf.for {{.*}} -> (tensor<32x32xf16>)
// CHECK-NEXT: iron.dot {{.*}} -> tensor<32x32xf16>
// CHECK: %[[WIDE:.*]] = arith.extf %[[LOOP]]
// CHECK-NEXT: arith.addf %[[WIDE]], %[[START]]
iron.kernel @half_accumulator(scalar "h" %h: f16, scalar "s" %s: f32)
    attributes {target = #halves, narrowing = #iron.narrowing<accumulator>} {
  %depth = iron.argument "K" : i32
  %first = arith.constant 0 : i32
  %step = arith.constant 32 : i32
  %a = iron.splat %h : !operand
  %start = iron.splat %s : !acc
  %sum = scf.for %k = %first to %depth step %step iter_args(%acc = %start) -> !acc : i32 {
    %next = iron.dot %a, %a, %acc : !operand, !operand -> !acc
    scf.yield %next : !acc
  }
}

// A loop that does more than add to its accumulator keeps it in f32.
// CHECK-LABEL: @rescaled_accumulator
// CHECK-NOT: #iron.narrowing<accumulator>
// CHECK: iron.dot {{.*}} -> tensor<32x32xf32>
iron.kernel @rescaled_accumulator(scalar "h" %h: f16, scalar "s" %s: f32)
    attributes {target = #halves, narrowing = #iron.narrowing<accumulator>} {
  %depth = iron.argument "K" : i32
  %first = arith.constant 0 : i32
  %step = arith.constant 32 : i32
  %a = iron.splat %h : !operand
  %start = iron.splat %s : !acc
  %sum = scf.for %k = %first to %depth step %step iter_args(%acc = %start) -> !acc : i32 {
    %faded = arith.mulf %acc, %start : !acc
    %next = iron.dot %a, %a, %faded : !operand, !operand -> !acc
    scf.yield %next : !acc
  }
}

// CHECK-LABEL: @scaled_operands
// CHECK-SAME: #iron.narrowing<operands>
// CHECK: iron.reduce max {{.*}} along 1
// CHECK: %[[LEFT:.*]] = arith.truncf
// CHECK: iron.reduce max {{.*}} along 0
// CHECK: %[[RIGHT:.*]] = arith.truncf
// CHECK: %[[PRODUCT:.*]] = iron.dot %[[LEFT]], %[[RIGHT]], {{.*}} tensor<32x32xf16> -> tensor<32x32xf32>
// CHECK: %[[BY_ROWS:.*]] = arith.mulf %[[PRODUCT]], {{.*}}exact
// CHECK: %[[BY_BOTH:.*]] = arith.mulf %[[BY_ROWS]]
// CHECK-NEXT: arith.addf %[[BY_BOTH]]
iron.kernel @scaled_operands(scalar "s" %s: f32)
    attributes {target = #halves, narrowing = #iron.narrowing<accumulator>} {
  %a = iron.splat %s : !acc
  %product = iron.dot %a, %a, %a : !acc, !acc -> !acc
}

// CHECK-LABEL: @not_asked
// CHECK-NOT: arith.truncf
iron.kernel @not_asked(scalar "s" %s: f32) attributes {target = #halves} {
  %a = iron.splat %s : !acc
  %product = iron.dot %a, %a, %a : !acc, !acc -> !acc
}
