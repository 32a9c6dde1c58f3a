// RUN: iron-compile %inputs/linear.mlir --target nvidia --target intel-xe2 --target floor -o %t
// RUN: python %inputs/show_manifest.py %t --rest | FileCheck %s --implicit-check-not=variant

// A target with device addresses gets its best tier for huge tensors, and the last one plain too.
// CHECK-LABEL: entry linear
// CHECK: variant coopmat nvidia
// CHECK: bindings: []
// CHECK: features: ["bufferDeviceAddress", {{.*}}"shaderInt64"
// CHECK: variant coopmat intel-xe2
// CHECK: variant plain intel-xe2

// Each fragment shape has a check, which needs nothing that the fragments do not.
// CHECK-LABEL: entry iron.fragment_check
// CHECK: variant coopmat any
// CHECK: features: ["cooperativeMatrix", "shaderFloat16", "subgroupBasic", "vulkanMemoryModel"]
// CHECK: fragments: [{"a": "f16", "b": "f16", "c": "f32", "k": 16, "m": 16, "n": 16}]
// CHECK: subgroup_size: 32
// CHECK: variant coopmat any
// CHECK: fragments: [{"a": "f16", "b": "f16", "c": "f32", "k": 16, "m": 8, "n": 16}]
// CHECK: subgroup_size: 16
