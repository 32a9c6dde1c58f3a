// RUN: iron-opt %s | iron-opt | FileCheck %s
// RUN: iron-opt %s --mlir-print-op-generic | iron-opt | FileCheck %s

// CHECK-LABEL: @accesses
iron.kernel @accesses(inout "x" %x: !iron.tensor<?x?xf16> ["M", "N"], scalar "i" %i: i32,
                      scalar "j" %j: i32, scalar "p" %p: f16) {
  // CHECK: %[[TILE:.*]] = iron.load %x[%i, %j] : !iron.tensor<?x?xf16> -> tensor<8x4xf16>
  %tile = iron.load %x[%i, %j] : !iron.tensor<?x?xf16> -> tensor<8x4xf16>
  // CHECK: %[[ONE:.*]] = iron.load %x[%j, %i] pad %p : !iron.tensor<?x?xf16> -> f16
  %one = iron.load %x[%j, %i] pad %p : !iron.tensor<?x?xf16> -> f16
  // CHECK: iron.store %[[TILE]], %x[%i, %j] : tensor<8x4xf16> -> !iron.tensor<?x?xf16>
  iron.store %tile, %x[%i, %j] : tensor<8x4xf16> -> !iron.tensor<?x?xf16>
  // CHECK: iron.store %[[ONE]], %x[%j, %i] : f16 -> !iron.tensor<?x?xf16>
  iron.store %one, %x[%j, %i] : f16 -> !iron.tensor<?x?xf16>
}

// CHECK-LABEL: @shapes
iron.kernel @shapes(scalar "v" %v: i32) {
  // CHECK: %[[ACC:.*]] = iron.splat %v : tensor<4x4xi32>
  %acc = iron.splat %v : tensor<4x4xi32>
  // CHECK: %[[IOTA:.*]] = iron.iota : tensor<8xi32>
  %iota = iron.iota : tensor<8xi32>
  // CHECK: %[[ROW:.*]] = iron.expand_dims %[[IOTA]] at 0 : tensor<8xi32> -> tensor<1x8xi32>
  %row = iron.expand_dims %iota at 0 : tensor<8xi32> -> tensor<1x8xi32>
  // CHECK: %[[A:.*]] = iron.broadcast %[[ROW]] : tensor<1x8xi32> -> tensor<4x8xi32>
  %a = iron.broadcast %row : tensor<1x8xi32> -> tensor<4x8xi32>
  // CHECK: %[[B:.*]] = iron.transpose %[[A]] [1, 0] : tensor<4x8xi32> -> tensor<8x4xi32>
  %b = iron.transpose %a [1, 0] : tensor<4x8xi32> -> tensor<8x4xi32>
  // CHECK: iron.dot %[[A]], %[[B]], %[[ACC]] : tensor<4x8xi32>, tensor<8x4xi32> -> tensor<4x4xi32>
  %sum = iron.dot %a, %b, %acc : tensor<4x8xi32>, tensor<8x4xi32> -> tensor<4x4xi32>
}

!rows = tensor<8x8xf32, #iron.blocked<<lanes 8 by 1>, <>>>
!columns = tensor<8x8xf32, #iron.blocked<<>, <lanes 8 by 1>>>
!whole = !iron.stage<8x8xf32, [12, 1]>
!half = !iron.stage<4x8xf32, [12, 1]>

// CHECK-LABEL: @stages
iron.kernel @stages(scalar "v" %v: f32, scalar "round" %round: i32) {
  // CHECK: %[[T:.*]] = iron.splat
  %tile = iron.splat %v : !rows
  // CHECK: iron.convert_layout %[[T]] : tensor<8x8xf32, #blocked> -> tensor<8x8xf32, #blocked1>
  %other = iron.convert_layout %tile : !rows -> !columns
  // CHECK: %[[WHOLE:.*]] = iron.stage : !iron.stage<8x8xf32, [12, 1]>
  %whole = iron.stage : !whole
  // CHECK: %[[HALF:.*]] = iron.stage at 384 : !iron.stage<4x8xf32, [12, 1]>
  %half = iron.stage at 384 : !half
  // CHECK: iron.stage_write %[[T]], %[[WHOLE]] : tensor<{{.*}}> -> !iron.stage<8x8xf32, [12, 1]>
  iron.stage_write %tile, %whole : !rows -> !whole
  // CHECK: iron.stage_write %[[T]], %[[HALF]] window %round :
  iron.stage_write %tile, %half window %round : !rows -> !half
  // CHECK: %[[REST:.*]] = iron.stage_read %[[WHOLE]] : !iron.stage<{{.*}}> -> tensor<8x8xf32,
  %rest = iron.stage_read %whole : !whole -> !columns
  // CHECK: iron.stage_read %[[HALF]] window %round of %[[REST]] :
  %next = iron.stage_read %half window %round of %rest : !half -> !columns
  // CHECK: iron.dot %[[WHOLE]], %[[WHOLE]], %[[T]] : !iron.stage<{{.*}}>, !iron.stage<
  %sum = iron.dot %whole, %whole, %tile : !whole, !whole -> !rows
}
