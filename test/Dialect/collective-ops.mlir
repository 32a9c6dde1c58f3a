// RUN: iron-opt %s | iron-opt | FileCheck %s
// RUN: iron-opt %s --mlir-print-op-generic | iron-opt | FileCheck %s

// CHECK-LABEL: @collectives
iron.kernel @collectives(scalar "n" %n: i32, scalar "v" %v: f32, scalar "w" %w: i64) threads 64 {
  // CHECK: iron.simd_size
  %0 = iron.simd_size
  // CHECK: iron.simd_lane
  %1 = iron.simd_lane
  // CHECK: iron.simd_id
  %2 = iron.simd_id
  // CHECK: iron.workgroup_reduce add %v : f32
  %3 = iron.workgroup_reduce add %v : f32
  // CHECK: iron.simd_reduce umax %w : i64
  %4 = iron.simd_reduce umax %w : i64
  // CHECK: iron.simd_scan xor %n : i32
  %5 = iron.simd_scan xor %n : i32
  // CHECK: iron.simd_shuffle %v from %n : f32
  %6 = iron.simd_shuffle %v from %n : f32
  // CHECK: iron.simd_shuffle %w xor from %n : i64
  %7 = iron.simd_shuffle %w xor from %n : i64
}
