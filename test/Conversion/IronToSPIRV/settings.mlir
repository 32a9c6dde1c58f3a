// A setting's SpecId is its position, and the constant holds the index of its value.

// RUN: iron-opt %s --convert-iron-to-spirv | FileCheck %s

// CHECK-DAG: spirv.SpecConstant @[[ACTIVATION:.*]] spec_id(0) = 0 : i32
// CHECK-DAG: spirv.SpecConstant @[[BIAS:.*]] spec_id(1) = 0 : i32
// CHECK: %[[PRESENT:.*]] = spirv.mlir.referenceof @[[BIAS]]
// CHECK: spirv.IEqual %[[PRESENT]], %cst1_i32
// CHECK: %[[CHOSEN:.*]] = spirv.mlir.referenceof @[[ACTIVATION]]
// CHECK: %[[NONE:.*]] = spirv.IEqual %[[CHOSEN]], %cst0_i32
// CHECK: %[[GELU:.*]] = spirv.IEqual %[[CHOSEN]], %cst2_i32
// CHECK: spirv.LogicalOr %[[NONE]], %[[GELU]]

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() specializations {activation = ["none", "relu", "gelu"], bias = [false, true]}
    attributes {target = #target, workgroup_size = 64} {
  %has_bias = iron.present "bias"
  %either = iron.setting_in "activation" ["gelu", "none"]
}
