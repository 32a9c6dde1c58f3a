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

// CHECK-LABEL: @moves
iron.kernel @moves(scalar "n" %n: i32) {
  // CHECK: %[[T:.*]] = iron.splat
  %t = iron.splat %n : tensor<1x8xi32>
  // CHECK: %[[I:.*]] = iron.iota
  %i = iron.iota : tensor<4xi32>
  // CHECK: iron.squeeze %[[T]] at 0 : tensor<1x8xi32> -> tensor<8xi32>
  %0 = iron.squeeze %t at 0 : tensor<1x8xi32> -> tensor<8xi32>
  // CHECK: iron.reshape %[[T]] : tensor<1x8xi32> -> tensor<4x2xi32>
  %1 = iron.reshape %t : tensor<1x8xi32> -> tensor<4x2xi32>
  // CHECK: iron.slice %[[T]] from [0, 7] by [1, -2] : tensor<1x8xi32> -> tensor<1x4xi32>
  %2 = iron.slice %t from [0, 7] by [1, -2] : tensor<1x8xi32> -> tensor<1x4xi32>
  // CHECK: iron.concat %[[I]], %[[I]] along 0 : tensor<4xi32>, tensor<4xi32> -> tensor<8xi32>
  %3 = iron.concat %i, %i along 0 : tensor<4xi32>, tensor<4xi32> -> tensor<8xi32>
  // CHECK: iron.take %[[T]][%n, %n] : tensor<1x8xi32>[i32, i32] -> i32
  %4 = iron.take %t[%n, %n] : tensor<1x8xi32>[i32, i32] -> i32
  // CHECK: iron.take %[[I]][%[[T]]] : tensor<4xi32>[tensor<1x8xi32>] -> tensor<1x8xi32>
  %5 = iron.take %i[%t] : tensor<4xi32>[tensor<1x8xi32>] -> tensor<1x8xi32>
  // CHECK: iron.lookup %[[I]] in dense<[3, 5]> : tensor<2xi8> : tensor<4xi32> -> tensor<4xi8>
  %6 = iron.lookup %i in dense<[3, 5]> : tensor<2xi8> : tensor<4xi32> -> tensor<4xi8>
  // CHECK: iron.lookup %n in dense<[3, 5]> : tensor<2xi64> : i32 -> i64
  %7 = iron.lookup %n in dense<[3, 5]> : tensor<2xi64> : i32 -> i64
}

// CHECK-LABEL: @arithmetic
iron.kernel @arithmetic(scalar "v" %v: f32) {
  // CHECK: %[[T:.*]] = iron.splat
  %t = iron.splat %v : tensor<4x8xf32>
  // CHECK: %[[I:.*]] = iron.iota
  %i = iron.iota : tensor<4xi32>
  // CHECK: iron.reduce max %[[T]] along 1 : tensor<4x8xf32> -> tensor<4xf32>
  %0 = iron.reduce max %t along 1 : tensor<4x8xf32> -> tensor<4xf32>
  // CHECK: iron.reduce umin %[[I]] along 0 : tensor<4xi32> -> i32
  %1 = iron.reduce umin %i along 0 : tensor<4xi32> -> i32
  // CHECK: iron.partial_reduce add %[[T]] along 1 : tensor<4x8xf32> -> tensor<4x2xf32>
  %2 = iron.partial_reduce add %t along 1 : tensor<4x8xf32> -> tensor<4x2xf32>
  // CHECK: iron.scan mul %[[T]] along 0 : tensor<4x8xf32> -> tensor<4x8xf32>
  %3 = iron.scan mul %t along 0 : tensor<4x8xf32> -> tensor<4x8xf32>
  // CHECK: iron.erfinv %[[T]] : tensor<4x8xf32>
  %4 = iron.erfinv %t : tensor<4x8xf32>
  // CHECK: iron.sigmoid %v : f32
  %5 = iron.sigmoid %v : f32
  // CHECK: iron.mul_high signed %[[I]], %[[I]] : tensor<4xi32>
  %6 = iron.mul_high signed %i, %i : tensor<4xi32>
}
