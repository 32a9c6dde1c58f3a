// RUN: iron-compile %s --target nvidia -o %t.vkpack
// RUN: python %inputs/show_manifest.py %t.vkpack | FileCheck %s --check-prefix=MANIFEST
// RUN: python %inputs/first_module.py %t.vkpack | spirv-dis - \
// RUN:   | FileCheck %s --implicit-check-not='{{Linkage|OpFunctionCall}}'

// MANIFEST: variant coopmat2 nvidia
// MANIFEST: features: ["cooperativeMatrix", "cooperativeMatrixConversions",
// MANIFEST-SAME: "cooperativeMatrixPerElementOperations", "cooperativeMatrixReductions"
// MANIFEST: variant coopmat nvidia
// MANIFEST-NOT: {{Conversions|PerElement|Reductions}}

// The spirv dialect lacks these instructions, so they travel as calls until it is serialised.
// CHECK-DAG: OpCapability CooperativeMatrixReductionsNV
// CHECK-DAG: OpCapability CooperativeMatrixConversionsNV
// CHECK-DAG: OpCapability CooperativeMatrixPerElementOperationsNV
// CHECK: OpExtension "SPV_NV_cooperative_matrix2"
// CHECK-DAG: OpCooperativeMatrixPerElementOpNV
// CHECK-DAG: OpCooperativeMatrixReduceNV %{{.*}} Row %

!halves = tensor<64x16xf16>
!square = tensor<16x16xf16>
!sums = tensor<64x16xf32>

// The first dot's sums gain their column, lose their row's peak, and feed the second.
iron.kernel @chain(in "x" %x: !iron.tensor<?x?xf16> ["64", "16"],
                   out "y" %y: !iron.tensor<?x?xf32> ["64", "16"]) {
  %c0 = arith.constant 0 : i32
  %zeros = arith.constant dense<0.0> : !sums
  %a = iron.load %x[%c0, %c0] : !iron.tensor<?x?xf16> -> !halves
  %b = iron.load %x[%c0, %c0] : !iron.tensor<?x?xf16> -> !square
  %first = iron.dot %a, %b, %zeros : !halves, !square -> !sums
  %iota = iron.iota : tensor<16xi32>
  %row = iron.expand_dims %iota at 0 : tensor<16xi32> -> tensor<1x16xi32>
  %columns = iron.broadcast %row : tensor<1x16xi32> -> tensor<64x16xi32>
  %bias = arith.sitofp %columns : tensor<64x16xi32> to !sums
  %scores = arith.addf %first, %bias : !sums
  %peak = iron.reduce max %scores along 1 : !sums -> tensor<64xf32>
  %column = iron.expand_dims %peak at 1 : tensor<64xf32> -> tensor<64x1xf32>
  %peaks = iron.broadcast %column : tensor<64x1xf32> -> !sums
  %shifted = arith.subf %scores, %peaks : !sums
  %left = arith.truncf %shifted : !sums to !halves
  %second = iron.dot %left, %b, %zeros : !halves, !square -> !sums
  iron.store %second, %y[%c0, %c0] : !sums -> !iron.tensor<?x?xf32>
}
