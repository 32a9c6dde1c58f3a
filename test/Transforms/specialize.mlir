// RUN: iron-opt %s -split-input-file -verify-diagnostics --iron-specialize \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ANY
// RUN: iron-opt %s -split-input-file -verify-diagnostics --iron-specialize=aligned \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ALIGNED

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
// CHECK: arith.trunci %[[FLAG]] : i32 to i1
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

// CHECK-LABEL: @grid()
// CHECK-SAME: grid = ["cdiv(N, 8)", "max((N - n), 8)", "min(((N * n) // 8), (n + 8))"]
// CHECK-NOT: iron.grid
iron.kernel @grid(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32) {
  %size = iron.dim "N"
  %c8 = arith.constant 8 : i32
  %first = arith.ceildivsi %size, %c8 : i32
  %difference = arith.subi %size, %n : i32
  %second = arith.maxsi %difference, %c8 : i32
  %product = arith.muli %size, %n : i32
  %quotient = arith.floordivsi %product, %c8 : i32
  %sum = arith.addi %n, %c8 : i32
  %third = arith.minsi %quotient, %sum : i32
  iron.grid %first, %second, %third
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

// -----

iron.kernel @grid_from_data(in "x" %x: !iron.tensor<i32> []) {
  %count = iron.load %x[] : !iron.tensor<i32> -> i32
  // expected-error @below {{the host must work out the grid}}
  iron.grid %count
}

// -----

iron.kernel @grid_from_place() {
  %i = iron.program_id 0
  // expected-error @below {{the host must work out the grid}}
  iron.grid %i
}
