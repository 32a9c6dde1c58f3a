// RUN: iron-opt %s --iron-specialize \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ANY
// RUN: iron-opt %s --iron-specialize=aligned \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ALIGNED

// EXAMPLE: --iron-specialize
// The parameters leave the signature, and the body says where each comes from.
// CHECK-LABEL: iron.kernel @parameters() {
// CHECK-DAG: %[[X:.*]] = iron.buffer "x" : !iron.array<?xf16, global>
// CHECK-DAG: %[[OFFSET:.*]] = iron.argument "offset(x)" : i32
// CHECK-DAG: %[[M:.*]] = iron.argument "M" : i32
// CHECK-DAG: %[[FOUR:.*]] = arith.constant 4 : i32
// CHECK-DAG: %[[S0:.*]] = iron.argument "stride(x, 0)" : i32
// CHECK-DAG: %[[S1:.*]] = iron.argument "stride(x, 1)" : i32
// CHECK: %[[VIEW:.*]] = iron.view %[[X]][%[[OFFSET]]] sizes{{ ?}}[%[[M]], %[[FOUR]]]
// CHECK-SAME: strides{{ ?}}[%[[S0]], %[[S1]]]
// CHECK: %[[WORD:.*]] = iron.argument "v" : f32
// CHECK: %[[V:.*]] = arith.truncf %[[WORD]] : f32 to f16
// CHECK: %[[FLAG:.*]] = iron.argument "flag" : i32
// CHECK: arith.trunci %[[FLAG]] {iron.scalar = "flag"} : i32 to i1
// CHECK: %[[DIM:.*]] = iron.argument "M" : i32
// CHECK-DAG: %[[BASE:.*]] = iron.argument "grid_base(1)" : i32
// CHECK-DAG: %[[ID:.*]] = iron.workgroup_id 1
// CHECK: %[[J:.*]] = arith.addi %[[ID]], %[[BASE]]
// CHECK: iron.store %[[V]], %[[VIEW]][%[[DIM]], %[[J]]]
iron.kernel @parameters(out "x" %x: !iron.tensor<?x?xf16> ["M", "4"], scalar "v" %v: f16,
                        scalar "flag" %flag: i1) {
  %m = iron.dim "M"
  %j = iron.program_id 1
  iron.store %v, %x[%m, %j] : f16 -> !iron.tensor<?x?xf16>
}

// Only x is assumed aligned: y is used outside the loop, and rows of 6 cannot be.
// CHECK-LABEL: @alignment()
// ANY-NOT: {{rules|multiple_of}}
// ALIGNED-SAME: rules = ["stride(x, 1) == 1", "(K + 8) % 8 == 0", "offset(x) % 8 == 0",
// ALIGNED-SAME: "stride(x, 0) % 8 == 0"]
// ALIGNED: iron.argument "offset(x)" multiple_of 8
// ALIGNED: %[[ONE:.*]] = arith.constant 1 : i32
// ALIGNED: iron.view {{.*}} strides{{ ?}}[%{{.*}}, %[[ONE]]]
// ALIGNED-NOT: multiple_of
iron.kernel @alignment(in "x" %x: !iron.tensor<?x?xf16> ["M", "K + 8"],
                       in "y" %y: !iron.tensor<?xf16> ["N"], in "z" %z: !iron.tensor<?xf16> ["6"],
                       scalar "n" %n: i32) {
  %once = iron.load %y[%n] : !iron.tensor<?xf16> -> tensor<64xf16>
  scf.for %k = %n to %n step %n : i32 {
    %a = iron.load %x[%n, %k] : !iron.tensor<?x?xf16> -> tensor<4x64xf16>
    %b = iron.load %z[%k] : !iron.tensor<?xf16> -> tensor<64xf16>
  }
}

// CHECK-LABEL: @long_scalar()
// CHECK: %[[LOW_WORD:.*]] = iron.argument "n" : i32
// CHECK: %[[LOW:.*]] = arith.extui %[[LOW_WORD]]
// CHECK: %[[HIGH_WORD:.*]] = iron.argument "n // 4294967296" : i32
// CHECK: %[[HIGH:.*]] = arith.extui %[[HIGH_WORD]]
// CHECK: %[[SHIFTED:.*]] = arith.shli %[[HIGH]], %c32
// CHECK: arith.ori %[[LOW]], %[[SHIFTED]] {iron.scalar = "n"} : i64
iron.kernel @long_scalar(scalar "n" %n: i64) {}

// CHECK-LABEL: @batch_and_fixed_axes()
// CHECK: %[[M:.*]] = iron.argument "M" : i32
// CHECK: iron.view {{.*}} sizes[%[[M]], %c64_i32]
// CHECK: %[[D:.*]] = arith.constant 64 : i32
// CHECK: iron.grid %[[D]]
iron.kernel @batch_and_fixed_axes(in "x" %x: !iron.tensor<?x?xf32> ["batch(M)", "D"])
    constants {D = 64} {
  %d = iron.dim "D"
  iron.grid %d
}

// CHECK-LABEL: @aliases()
// CHECK-SAME: may_alias = ["x", "y"]
// CHECK: iron.buffer "x" aliases "x" :
// CHECK: iron.buffer "y" aliases "x" :
// CHECK: iron.buffer "z" :
// CHECK-NOT: iron.may_alias
iron.kernel @aliases(in "x" %x: !iron.tensor<f32> [], out "y" %y: !iron.tensor<f32> [],
                     in "z" %z: !iron.tensor<f32> []) {
  iron.may_alias "x", "y"
  %v = iron.load %x[] : !iron.tensor<f32> -> f32
}

!matrix = !iron.tensor<?x?xf32>
!line = !iron.tensor<?xf32>

// A subview along the rows passes its need of alignment to its source.
// CHECK-LABEL: @row()
// ANY-NOT: rules
// ALIGNED-SAME: rules = ["stride(x, 1) == 1", "N % 4 == 0", "offset(x) % 4 == 0",
// CHECK: iron.view %[[X:.*]][%[[OFFSET:.*]]] sizes[{{.*}}] strides[%{{.*}}, %[[STRIDE:.*]]]
// CHECK: %[[N:.*]] = iron.argument "n"
// CHECK: %[[START:.*]] = arith.addi %[[OFFSET]], %[[N]]
// CHECK: %[[ROW:.*]] = iron.view %[[X]][%[[START]]] sizes[%[[N]]] strides[%[[STRIDE]]]
// CHECK: iron.load %[[ROW]]
iron.kernel @row(in "x" %x: !matrix ["M", "N"], scalar "n" %n: i32) {
  %stride = iron.stride %x, 1 : !matrix
  %row = iron.subview %x[%n] sizes [%n] strides [%stride] : !matrix -> !line
  scf.for %k = %n to %n step %n : i32 {
    %tile = iron.load %row[%k] : !line -> tensor<64xf32>
  }
}

// CHECK-LABEL: @column() {
iron.kernel @column(in "x" %x: !matrix ["M", "N"], scalar "n" %n: i32) {
  %stride = iron.stride %x, 0 : !matrix
  %column = iron.subview %x[%n] sizes [%n] strides [%stride] : !matrix -> !line
  scf.for %k = %n to %n step %n : i32 {
    %tile = iron.load %column[%k] : !line -> tensor<64xf32>
  }
}

// A gather of rows counts as a load, and any other does not.
// CHECK-LABEL: @gathers()
// ALIGNED-SAME: rules = ["stride(x, 0) == 1", "N % 8 == 0", "offset(x) % 8 == 0"]
iron.kernel @gathers(in "x" %x: !iron.tensor<?xf16> ["N"], in "y" %y: !iron.tensor<?xf16> ["M"],
                     scalar "n" %n: i32) {
  %row = iron.iota : tensor<64xi32>
  %evens = arith.addi %row, %row : tensor<64xi32>
  scf.for %k = %n to %n step %n : i32 {
    %a = iron.gather %x[%row] : !iron.tensor<?xf16>[tensor<64xi32>] -> tensor<64xf16>
    %b = iron.gather %y[%evens] : !iron.tensor<?xf16>[tensor<64xi32>] -> tensor<64xf16>
  }
}
