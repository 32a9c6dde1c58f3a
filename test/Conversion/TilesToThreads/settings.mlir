// RUN: iron-opt %s --iron-distribute | FileCheck %s

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
!tile = tensor<512xf32, #iron.blocked<<vector 4, lanes 64 by 1>>>
!buffer = !iron.array<?xf32, global>
!view = !iron.tensor<?xf32>

// All the sides of a choice are in one loop over the thread's 8 elements, each written once.
// CHECK-LABEL: @choice
// CHECK: scf.for %{{.*}} to %c8_i32
// CHECK-NEXT: %[[X:.*]] = iron.read {{.*}} private> -> f32
// CHECK-NEXT: %[[EXP:.*]] = math.exp %[[X]]
// CHECK-NEXT: %[[SQUARE:.*]] = arith.mulf %[[EXP]], %[[EXP]]
// CHECK-NEXT: %[[Y:.*]] = arith.select %{{.*}}, %[[SQUARE]], %[[X]]
// CHECK-NEXT: iron.write %[[Y]]
// CHECK-NOT: math.exp
iron.kernel @choice() specializations {flag = [false, true]}
    attributes {target = #target, workgroup_size = 64} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = iron.argument "N" multiple_of 4 : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%c0] sizes [%n] strides [%c1] : !buffer -> !view
  %tile = iron.load %x[%c0] : !view -> !tile
  %flag = iron.setting_in "flag" [true]
  %exp = math.exp %tile : !tile
  %square = arith.mulf %exp, %exp : !tile
  %y = arith.select %flag, %square, %tile : !tile
  iron.store %y, %x[%c0] : !tile -> !view
}

// An absent tensor is never read, though its size is another tensor's.
// CHECK-LABEL: @absent
// CHECK: %[[PRESENT:.*]] = iron.present "bias"
// CHECK: %[[INSIDE:.*]] = arith.andi %[[PRESENT]]
// CHECK: scf.if %[[INSIDE]]
// CHECK-NEXT: iron.read
iron.kernel @absent() specializations {bias = [true, false]}
    attributes {target = #target, workgroup_size = 64} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = iron.argument "N" : i32
  %biases = iron.buffer "bias" : !buffer
  %bias = iron.view %biases[%c0] sizes [%n] strides [%c1] : !buffer -> !view
  %first = iron.load %bias[%c0] : !view -> f32
  iron.store %first, %bias[%c1] : f32 -> !view
}
