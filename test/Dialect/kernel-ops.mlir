// RUN: iron-opt %s | iron-opt | FileCheck %s
// RUN: iron-opt %s --mlir-print-op-generic | iron-opt | FileCheck %s

// CHECK-LABEL: iron.kernel @empty() {
iron.kernel @empty() {}

// Arguments print under their parameters' names.
// CHECK-LABEL: iron.kernel @signature(
// CHECK-SAME: in "x" %x: !iron.tensor<?x?xf16> ["M", "4"] as "T",
// CHECK-SAME: out "y" %y: !iron.tensor<?xf32> ["M"],
// CHECK-SAME: inout "total" %total: !iron.tensor<i32> [],
// CHECK-SAME: scalar "seed" %seed: i32 as "u32")
// CHECK-SAME: constants {T = "f16"} tuning {BLOCK = 64 : i64} threads 32 {
iron.kernel @signature(in "x" %0: !iron.tensor<?x?xf16> ["M", "4"] as "T",
                       out "y" %1: !iron.tensor<?xf32> ["M"],
                       inout "total" %2: !iron.tensor<i32> [], scalar "seed" %3: i32 as "u32")
    constants {T = "f16"} tuning {BLOCK = 64} threads 32 {
  // CHECK: %[[M:.*]] = iron.dim "M"
  %m = iron.dim "M"
  // CHECK: iron.grid %[[M]], %seed, %[[M]]
  iron.grid %m, %3, %m
  // CHECK: iron.program_id 2
  %i = iron.program_id 2
}

// CHECK-LABEL: iron.kernel @specialized() attributes {
// CHECK-SAME: launch = {grid = ["N"], rules = ["N % 4 == 0"]},
// CHECK-SAME: schedule = #iron.schedule<prefetch = none>,
// CHECK-SAME: shared_bytes = 16 : i64, target = #target, workgroup_size = 64 : i64}
iron.kernel @specialized() attributes {
    schedule = #iron.schedule<prefetch = none>, launch = {grid = ["N"], rules = ["N % 4 == 0"]}, shared_bytes = 16,
    target = #iron.target<shared_bytes = 16384, max_threads = 128>, workgroup_size = 64} {
  // CHECK: iron.workgroup_id 1
  %id = iron.workgroup_id 1
  // CHECK: iron.argument "eps" : f32
  %eps = iron.argument "eps" : f32
  // CHECK: %[[N:.*]] = iron.argument "N" multiple_of 4 : i32
  %n = iron.argument "N" multiple_of 4 : i32
  // CHECK: %[[S:.*]] = iron.argument "stride(x, 0)" : i32
  %stride = iron.argument "stride(x, 0)" : i32
  // CHECK: %[[X:.*]] = iron.buffer "x" : !iron.array<?xf16, global>
  %x = iron.buffer "x" : !iron.array<?xf16, global>
  // CHECK: iron.view %[[X]][%{{.*}}] sizes{{ ?}}[%[[N]]] strides{{ ?}}[%[[S]]]
  // CHECK-SAME: : !iron.array<?xf16, global> -> !iron.tensor<?xf16>
  %view = iron.view %x[%id] sizes [%n] strides [%stride]
      : !iron.array<?xf16, global> -> !iron.tensor<?xf16>
}

// CHECK-LABEL: iron.kernel @aliased() {
iron.kernel @aliased() {
  // CHECK: iron.buffer "y" aliases "x" : !iron.array<?xi64, global>
  %y = iron.buffer "y" aliases "x" : !iron.array<?xi64, global>
}

// CHECK-LABEL: iron.kernel @declarations(
// CHECK-SAME: ["batch(M)", "N"]
// CHECK-SAME: threads 64 simd 32 {
iron.kernel @declarations(in "x" %x: !iron.tensor<?x?xf16> ["batch(M)", "N"],
                          out "y" %y: !iron.tensor<?xf16> ["N"], scalar "ok" %ok: i1)
    threads 64 simd 32 {
  // CHECK: %[[M:.*]] = iron.dim "M"
  %m = iron.dim "M"
  // CHECK: %[[S:.*]] = iron.stride %x, 1 : !iron.tensor<?x?xf16>
  %s = iron.stride %x, 1 : !iron.tensor<?x?xf16>
  // CHECK: iron.subview %x[%[[S]]] sizes[%[[M]]] strides[%[[S]]]
  // CHECK-SAME: : !iron.tensor<?x?xf16> -> !iron.tensor<?xf16>
  %row = iron.subview %x[%s] sizes [%m] strides [%s] : !iron.tensor<?x?xf16> -> !iron.tensor<?xf16>
  // CHECK: iron.require %ok, "say \22yes\22"
  iron.require %ok, "say \"yes\""
  // CHECK: iron.cost flops %[[M]] bytes %[[S]]
  iron.cost flops %m bytes %s
  // CHECK: iron.may_alias "x", "y"
  iron.may_alias "x", "y"
}
