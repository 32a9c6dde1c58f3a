// RUN: iron-opt %s --iron-skip-masks | FileCheck %s

!scores = tensor<8x8xf32>
!places = tensor<8x8xi32>

// EXAMPLE: --iron-skip-masks
// The mask keeps the keys before `%n`. It hides none unless the tile's last key reaches that.
// CHECK-LABEL: @last_keys
// CHECK: %[[SCORES:.*]] = iron.dot
// CHECK: %[[LAST:.*]] = arith.addi %{{.*}}, %c7_
// CHECK: arith.cmpi slt, %[[LAST]], %
// CHECK: %[[MASKED:.*]] = scf.if
// CHECK-NEXT: arith.select
// CHECK: else
// CHECK-NEXT: scf.yield %[[SCORES]]
// CHECK: iron.dot %[[MASKED]],
iron.kernel @last_keys(scalar "v" %v: f32, scalar "n" %n: i32) {
  %a = iron.splat %v : !scores
  %end = iron.splat %n : !places
  %line = iron.iota : tensor<8xi32>
  %row = iron.expand_dims %line at 0 : tensor<8xi32> -> tensor<1x8xi32>
  %columns = iron.broadcast %row : tensor<1x8xi32> -> !places
  scf.for %k = %n to %n step %n : i32 {
    %scores = iron.dot %a, %a, %a : !scores, !scores -> !scores
    %first = iron.splat %k : !places
    %keys = arith.addi %first, %columns : !places
    %is_seen = arith.cmpi slt, %keys, %end : !places
    %masked = arith.select %is_seen, %scores, %a : tensor<8x8xi1>, !scores
    %out = iron.dot %masked, %a, %a : !scores, !scores -> !scores
  }
}

// The corners say nothing of a product, nor of equality.
// CHECK-LABEL: @not_an_order_of_sums
// CHECK-NOT: scf.if
iron.kernel @not_an_order_of_sums(scalar "v" %v: f32, scalar "n" %n: i32) {
  %a = iron.splat %v : !scores
  %end = iron.splat %n : !places
  scf.for %k = %n to %n step %n : i32 {
    %scores = iron.dot %a, %a, %a : !scores, !scores -> !scores
    %square = arith.muli %end, %end : !places
    %is_less = arith.cmpi slt, %square, %end : !places
    %once = arith.select %is_less, %scores, %a : tensor<8x8xi1>, !scores
    %differs = arith.cmpi ne, %end, %end : !places
    %twice = arith.select %differs, %once, %a : tensor<8x8xi1>, !scores
    %out = iron.dot %twice, %a, %a : !scores, !scores -> !scores
  }
}
