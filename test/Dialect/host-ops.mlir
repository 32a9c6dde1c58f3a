// RUN: iron-opt %s | iron-opt | FileCheck %s
// RUN: iron-opt %s --mlir-print-op-generic | iron-opt | FileCheck %s

// CHECK-LABEL: iron.op private @layer.1(in "x" %x: !iron.tensor<?x?xf16> ["batch(M)", "K"] as "T",
// CHECK-SAME: constants {T = "f16"} specializations {act = ["none", "relu"], bias = [true, false]}
// CHECK-SAME: tuning {SPLITS = 4 : i64} attributes {writes_all} {
iron.op private @layer.1(in "x" %x: !iron.tensor<?x?xf16> ["batch(M)", "K"] as "T",
                         in "bias" %bias: !iron.tensor<?xf16> ["K"] as "T",
                         scalar "skip" %skip: i32 as "u32")
    constants {T = "f16"} specializations {act = ["none", "relu"], bias = [true, false]}
    tuning {SPLITS = 4} attributes {writes_all} {
  // CHECK: %[[K:.*]] = iron.dim i64 "K"
  // CHECK: %[[STRIDE:.*]] = iron.stride i64 %x, 1 : !iron.tensor<?x?xf16>
  // CHECK: %[[START:.*]] = iron.mod %{{.*}}, %[[K]]
  %k = iron.dim i64 "K"
  %stride = iron.stride i64 %x, 1 : !iron.tensor<?x?xf16>
  %wide = arith.extui %skip : i32 to i64
  %start = iron.mod %wide, %k
  // CHECK: %[[ROW:.*]] = iron.subview i64 %x[%[[START]]] sizes[%[[K]]] strides[%[[STRIDE]]]
  %row = iron.subview i64 %x[%start] sizes [%k] strides [%stride]
      : !iron.tensor<?x?xf16> -> !iron.tensor<?xf16>
  // CHECK: %[[CODES:.*]] = iron.scratch [%[[K]]] as "u8" : !iron.tensor<?xi8>
  %codes = iron.scratch [%k] as "u8" : !iron.tensor<?xi8>
  %has_bias = iron.present "bias"
  scf.if %has_bias {
    iron.require %has_bias, "a requirement may be in a branch"
  }
  // CHECK: iron.call @encode.1(in "x" %[[ROW]]: !iron.tensor<?xf16>, out "y" %[[CODES]]: !iron.tensor<?xi8>, scalar "n" %skip: i32)
  // CHECK-SAME: constants {by = 2.000000e+00 : f64} forwards {activation = "act"}
  iron.call @encode.1(in "x" %row: !iron.tensor<?xf16>, out "y" %codes: !iron.tensor<?xi8>,
                      scalar "n" %skip: i32) constants {by = 2.0} forwards {activation = "act"}
}
