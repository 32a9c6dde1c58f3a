// RUN: iron-opt %s | iron-opt | FileCheck %s
// RUN: iron-opt %s --mlir-print-op-generic | iron-opt | FileCheck %s

!x = !iron.tensor<?x?xf16>
!indices = tensor<8xi32>

// CHECK-LABEL: @indexed
iron.kernel @indexed(inout "x" %x: !x ["M", "N"], scalar "n" %n: i32, scalar "p" %p: f16) {
  // CHECK: %[[I:.*]] = iron.iota
  %i = iron.iota : !indices
  // CHECK: %[[J:.*]] = iron.splat
  %j = iron.splat %n : !indices
  // CHECK: %[[V:.*]] = iron.gather %x[%[[I]], %[[J]]]
  // CHECK-SAME: : !iron.tensor<?x?xf16>[tensor<8xi32>, tensor<8xi32>] -> tensor<8xf16>
  %v = iron.gather %x[%i, %j] : !x[!indices, !indices] -> tensor<8xf16>
  // CHECK: iron.gather %x[%[[J]], %[[I]]] pad %p :
  %padded = iron.gather %x[%j, %i] pad %p : !x[!indices, !indices] -> tensor<8xf16>
  // CHECK: iron.scatter %[[V]], %x[%[[I]], %[[J]]]
  // CHECK-SAME: : tensor<8xf16> -> !iron.tensor<?x?xf16>[tensor<8xi32>, tensor<8xi32>]
  iron.scatter %v, %x[%i, %j] : tensor<8xf16> -> !x[!indices, !indices]
  // CHECK: iron.update add %[[V]], %x[%[[I]], %[[J]]]
  // CHECK-SAME: : tensor<8xf16> -> !iron.tensor<?x?xf16>[tensor<8xi32>, tensor<8xi32>]{{$}}
  iron.update add %v, %x[%i, %j] : tensor<8xf16> -> !x[!indices, !indices]
}

// CHECK-LABEL: @old_value
iron.kernel @old_value(inout "y" %y: !iron.tensor<?xi8> ["N"], scalar "i" %i: i32,
                       scalar "v" %v: i8, scalar "e" %e: i8) threads 64 {
  // CHECK: = iron.update exchange %v, %y[%i] expected %e : i8 : i8 -> !iron.tensor<?xi8>[i32] -> i8
  %old = iron.update exchange %v, %y[%i] expected %e : i8 : i8 -> !iron.tensor<?xi8>[i32] -> i8
}
