// A target that a kernel does not fit is a warning, so long as another fits.

// RUN: iron-compile %s --target floor --target nvidia -o %t.vkpack 2> %t.warnings
// RUN: FileCheck %s --check-prefix=WARNED --implicit-check-not='{{warning:|error:}}' < %t.warnings
// RUN: python %inputs/show_manifest.py %t.vkpack | FileCheck %s --implicit-check-not=variant

// CHECK: variant subgroup nvidia
// CHECK: features: ["shaderInt64", "subgroupBasic", "subgroupShuffle"]
// CHECK: subgroup_size: 32
// CHECK: variant plain nvidia
// CHECK: features: ["shaderInt64"]

// WARNED: :[[@LINE+2]]:1: warning: 'k' does not fit the target floor
// WARNED: note: on plain, the kernel uses 64-bit integers, and the target lacks shaderInt64
iron.kernel @k(in "x" %x: !iron.tensor<?xi64> ["64"], out "y" %y: !iron.tensor<i64> []) {
  %c0 = arith.constant 0 : i32
  %tile = iron.load %x[%c0] : !iron.tensor<?xi64> -> tensor<64xi64>
  %sum = iron.reduce add %tile along 0 : tensor<64xi64> -> i64
  iron.store %sum, %y[] : i64 -> !iron.tensor<i64>
}
