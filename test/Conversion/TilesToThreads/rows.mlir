// RUN: iron-opt %s --iron-distribute | FileCheck %s

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
#layout = #iron.blocked<<lanes 8 by 8>, <vector 8, lanes 8 by 1>>
!tile = tensor<32x64xf16, #layout>
!indices = tensor<32x64xi32, #layout>
!buffer = !iron.array<?xf16, global>
!view = !iron.tensor<?x?xf16>
!stage = !iron.stage<32x64xf16, [72, 1]>

// The tile goes round the loop as it was read, and is shifted on its way to the stage.
// CHECK-LABEL: @skewed
// CHECK: iron.read {{.*}} global> -> vector<8xf16>
// CHECK-NEXT: iron.read {{.*}} global> -> vector<4xf16>
// CHECK: iron.read {{.*}} global> -> f16
// CHECK: scf.for %{{.*}} step %c64
// CHECK-COUNT-15: arith.select
// CHECK: iron.write {{.*}} : vector<8xf16> -> !iron.array<2304xf16, shared>
// In the interior nothing is checked.
// CHECK: scf.if
// CHECK-NOT: scf.if
// CHECK: iron.read {{.*}} global> -> vector<8xf16>
// CHECK-NEXT: iron.read {{.*}} global> -> vector<4xf16>
// CHECK-NOT: arith.select
// CHECK: } else {
iron.kernel @skewed() attributes {target = #target, workgroup_size = 64} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %n = iron.argument "N" : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%c0] sizes [%n, %n] strides [%n, %c1] : !buffer -> !view
  %s = iron.stage at 0 : !stage
  %first = iron.load %x[%c0, %c0] : !view -> !tile
  %last = scf.for %k = %c0 to %n step %c64 iter_args(%tile = %first) -> !tile : i32 {
    iron.stage_write %tile, %s : !tile -> !stage
    %ahead = arith.addi %k, %c64 : i32
    %next = iron.load %x[%c0, %ahead] : !view -> !tile
    scf.yield %next : !tile
  }
}

// CHECK-LABEL: @gathered_and_scattered
// CHECK-NOT: global> -> f16
// CHECK: iron.read {{.*}} global> -> vector<8xf16>
// CHECK-NOT: global> -> f16
// CHECK: iron.write {{.*}} : vector<8xf16> -> !iron.array<?xf16, global>
// Down a column, elements go one at a time.
// CHECK-COUNT-8: iron.read {{.*}} global> -> f16
iron.kernel @gathered_and_scattered() attributes {target = #target, workgroup_size = 64} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = iron.argument "N" multiple_of 8 : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%c0] sizes [%n, %n] strides [%n, %c1] : !buffer -> !view
  %down = iron.iota : tensor<32xi32, #iron.blocked<<lanes 8 by 8>>>
  %column = iron.expand_dims %down at 1 : tensor<32xi32, #iron.blocked<<lanes 8 by 8>>>
      -> tensor<32x1xi32, #layout>
  %is = iron.broadcast %column : tensor<32x1xi32, #layout> -> !indices
  %squares = arith.muli %is, %is : !indices
  %along = iron.iota : tensor<64xi32, #iron.blocked<<vector 8, lanes 8 by 1>>>
  %row = iron.expand_dims %along at 0 : tensor<64xi32, #iron.blocked<<vector 8, lanes 8 by 1>>>
      -> tensor<1x64xi32, #layout>
  %js = iron.broadcast %row : tensor<1x64xi32, #layout> -> !indices
  %rows = iron.gather %x[%squares, %js] : !view[!indices, !indices] -> !tile
  iron.scatter %rows, %x[%is, %js] : !tile -> !view[!indices, !indices]
  %columns = iron.gather %x[%js, %is] : !view[!indices, !indices] -> !tile
}
