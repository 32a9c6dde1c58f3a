// RUN: iron-opt %s --iron-simplify --iron-plan --iron-distribute --cse | FileCheck %s
// RUN: iron-opt %s --iron-compile | FileCheck %s --check-prefix=SPIRV

#target = #iron.target<shared_bytes = 16384, max_threads = 128>

// The product with a stride is made again in 64 bits. The index is only extended.
// CHECK: %[[STRIDE:.*]] = iron.argument "stride(x, 0)"
// CHECK: %[[NEXT:.*]] = arith.addi %{{.*}}, %c1_i32
// CHECK-DAG: %[[WIDE_STRIDE:.*]] = arith.extsi %[[STRIDE]] : i32 to i64
// CHECK-DAG: %[[WIDE_NEXT:.*]] = arith.extsi %[[NEXT]] : i32 to i64
// CHECK: arith.muli %[[WIDE_NEXT]], %[[WIDE_STRIDE]] : i64
// CHECK: %[[BUFFER:.*]] = iron.buffer "x" at
// CHECK: iron.write %{{.*}}, %[[BUFFER]]

// SPIRV: spirv.module PhysicalStorageBuffer64
// SPIRV-SAME: "address(x)", "address(x) // 4294967296"
// SPIRV-SAME: bindings = []
// SPIRV: spirv.ConvertUToPtr
// SPIRV: spirv.Store "PhysicalStorageBuffer" {{.*}} ["Aligned", 4]
iron.kernel @row(out "x" %x: !iron.tensor<?x?xi32> ["M", "N"], scalar "i" %i: i32)
    attributes {target = #target, by_address = true} {
  %one = arith.constant 1 : i32
  %next = arith.addi %i, %one : i32
  %stride = iron.stride %x, 0 : !iron.tensor<?x?xi32>
  %offset = arith.muli %next, %stride : i32
  %row = iron.subview %x[%offset] sizes [%i] strides [%one]
      : !iron.tensor<?x?xi32> -> !iron.tensor<?xi32>
  iron.store %i, %row[%one] : i32 -> !iron.tensor<?xi32>
}
