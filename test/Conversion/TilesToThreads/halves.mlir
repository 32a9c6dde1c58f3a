// RUN: iron-opt %s --iron-distribute | FileCheck %s

#layout = #iron.blocked<<vector 8, lanes 64 by 1>>
!tile = tensor<512xf16, #layout>
!buffer = !iron.array<?xf16, global>
!view = !iron.tensor<?xf16>
#floor = #iron.target<shared_bytes = 16384, max_threads = 128>

// Where f16 is rounded in integers, a run of eight has its product once, in a loop.
// CHECK-LABEL: @in_a_loop
// CHECK: %[[FACTOR:.*]] = arith.constant 3.000000e+00 : f16
// CHECK: %[[ELEMENT:[0-9]+]] = iron.read %{{[0-9]+}}[%arg{{[0-9]+}}] : !iron.array<8xf16, private> -> f16
// CHECK-NEXT: arith.mulf %[[ELEMENT]], %[[FACTOR]] : f16
// CHECK-NEXT: iron.write
// CHECK-NEXT: } {iron.unroll}
// CHECK-NOT: arith.mulf
iron.kernel @in_a_loop() attributes {target = #floor, workgroup_size = 64} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = iron.argument "N" multiple_of 8 : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%c0] sizes [%n] strides [%c1] : !buffer -> !view
  %three = arith.constant 3.0 : f16
  %factor = iron.splat %three : !tile
  %tile = iron.load %x[%c0] : !view -> !tile
  %product = arith.mulf %tile, %factor : !tile
  iron.store %product, %x[%c0] : !tile -> !view
}
