// RUN: iron-opt %s | iron-opt --mlir-print-local-scope | FileCheck %s
// RUN: iron-opt %s | FileCheck %s --check-prefix=ALIAS

// CHECK: test.tensors = [!iron.tensor<f32>, !iron.tensor<?xi8>, !iron.tensor<?x?xbf16>]
module attributes {
  test.tensors = [!iron.tensor<f32>, !iron.tensor<?xi8>, !iron.tensor<?x?xbf16>]} {}

// CHECK: test.stages = [!iron.stage<128x64xf16, [72, 1]>, !iron.stage<8xi1, [1]>]
module attributes {test.stages = [!iron.stage<128x64xf16, [72, 1]>, !iron.stage<8xi1, [1]>]} {}

// CHECK: [!iron.array<64xf32, private>, !iron.array<8xi16, shared>, !iron.array<?xf16, global>,
// CHECK-SAME: !iron.array<2x!iron.fragment<8x16xi32, acc>, private>]
module attributes {test.arrays = [
  !iron.array<64xf32, private>, !iron.array<8xi16, shared>, !iron.array<?xf16, global>,
  !iron.array<2x!iron.fragment<8x16xi32, acc>, private>]} {}

// CHECK: test.fragments = [!iron.fragment<8x32xi8, lhs>, !iron.fragment<16x8xbf16, rhs>]
module attributes {
  test.fragments = [!iron.fragment<8x32xi8, lhs>, !iron.fragment<16x8xbf16, rhs>]} {}

// CHECK: test.parameter = #iron.parameter<inout, "x", ["M", "4"], "T">
module attributes {test.parameter = #iron.parameter<inout, "x", ["M", "4"], "T">} {}

// CHECK: test.shape = #iron.fragment_shape<8, 16, 32, i8 -> i32>
module attributes {test.shape = #iron.fragment_shape<8, 16, 32, i8 -> i32>} {}

// CHECK: #iron.target<shared_bytes = 16384, max_threads = 128>
// ALIAS-DAG: #target{{[0-9]*}} = #iron.target<shared_bytes = 16384,
module attributes {test.target = #iron.target<shared_bytes = 16384, max_threads = 128>} {}

// Options print in one order, however they were written.
// CHECK: #iron.target<shared_bytes = 49152, max_threads = 1024, subgroup_size = 32,
// CHECK-SAME: features = ["shaderFloat16", "shaderInt8"],
// CHECK-SAME: fragments = [<16, 16, 16, f16 -> f32>, <16, 8, 32, i8 -> i32>]>
module attributes {test.target = #iron.target<shared_bytes = 49152, max_threads = 1024,
  fragments = [<16, 16, 16, f16 -> f32>, <16, 8, 32, i8 -> i32>],
  features = ["shaderFloat16", "shaderInt8"], subgroup_size = 32>} {}

// Parts that are 1 are left out.
// CHECK: [#iron.axis<vector 8, lanes 4 by 2, groups 2 by 32>, #iron.axis<>]
module attributes {test.axes = [#iron.axis<vector 8, lanes 4 by 2, groups 2 by 32>,
                                #iron.axis<vector 1, lanes 1 by 1>]} {}

// CHECK: #iron.blocked<<lanes 4 by 8, groups 8 by 32>, <>, <vector 8, lanes 8 by 1>>
// ALIAS-DAG: #blocked = #iron.blocked<
module attributes {
  test.layout = #iron.blocked<<lanes 4 by 8, groups 8 by 32>, <>, <vector 8, lanes 8 by 1>>} {}

// CHECK: #iron.fragments<<16, 16, 16, f16 -> f32>, subgroups 4 by 2>
// ALIAS-DAG: #fragments = #iron.fragments<
module attributes {test.layout = #iron.fragments<<16, 16, 16, f16 -> f32>, subgroups 4 by 2>} {}
