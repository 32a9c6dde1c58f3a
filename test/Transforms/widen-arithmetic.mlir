// RUN: iron-opt %s --iron-widen-arithmetic | FileCheck %s

// EXAMPLE: --iron-widen-arithmetic
// Each op rounds, as it would in the small type.
// CHECK-LABEL: @floats
// CHECK: %[[A:.*]] = arith.extf %a : f16 to f32
// CHECK: %[[B:.*]] = arith.extf %b : f16 to f32
// CHECK: %[[SUM:.*]] = arith.addf %[[A]], %[[B]] : f32
// CHECK: %[[ROUNDED:.*]] = arith.truncf %[[SUM]] : f32 to f16
// CHECK: %[[AGAIN:.*]] = arith.extf %[[ROUNDED]]
// CHECK: math.exp %[[AGAIN]] : f32
// CHECK: arith.truncf
iron.kernel @floats(scalar "a" %a: f16, scalar "b" %b: f16) {
  %sum = arith.addf %a, %b : f16
  %exp = math.exp %sum : f16
}

// CHECK-LABEL: @signedness
iron.kernel @signedness(scalar "a" %a: i8, scalar "b" %b: i8) {
  // CHECK-COUNT-2: arith.extsi
  // CHECK-NEXT: arith.divsi {{.*}} : i32
  // CHECK-NEXT: arith.trunci {{.*}} : i32 to i8
  %0 = arith.divsi %a, %b : i8
  // CHECK-COUNT-2: arith.extui
  // CHECK-NEXT: arith.shrui {{.*}} : i32
  %1 = arith.shrui %a, %b : i8
  // CHECK-COUNT-2: arith.extsi
  // CHECK-NEXT: arith.cmpi slt, {{.*}} : i32
  // CHECK-NOT: arith.trunci
  %2 = arith.cmpi slt, %a, %b : i8
  // CHECK-COUNT-2: arith.extui
  // CHECK-NEXT: arith.cmpi ult, {{.*}} : i32
  %3 = arith.cmpi ult, %a, %b : i8
  // CHECK-NEXT: arith.extsi
  // CHECK-NEXT: arith.sitofp {{.*}} : i32 to f32
  // CHECK-NEXT: arith.truncf {{.*}} : f32 to bf16
  %4 = arith.sitofp %a : i8 to bf16
}

// CHECK-LABEL: @left_alone
// CHECK-NEXT: arith.select %c, %a, %a : f16
// CHECK-NEXT: arith.bitcast %a : f16 to i16
// CHECK-NEXT: arith.andi %c, %c : i1
// CHECK-NEXT: arith.mulf %w, %w : f32
// CHECK-NEXT: }
iron.kernel @left_alone(scalar "a" %a: f16, scalar "c" %c: i1, scalar "w" %w: f32) {
  %0 = arith.select %c, %a, %a : f16
  %1 = arith.bitcast %a : f16 to i16
  %2 = arith.andi %c, %c : i1
  %3 = arith.mulf %w, %w : f32
}

// The integer is first made one that f32 holds, so that only the last step rounds.
// CHECK-LABEL: @one_rounding
// CHECK: math.absi %a
// CHECK: %[[STICKY:.*]] = arith.ori %a
// CHECK: %[[SHORT:.*]] = arith.andi %[[STICKY]]
// CHECK: %[[WIDE:.*]] = arith.sitofp %[[SHORT]] : i32 to f32
// CHECK: arith.truncf %[[WIDE]] : f32 to bf16
iron.kernel @one_rounding(scalar "a" %a: i32) {
  %0 = arith.sitofp %a : i32 to bf16
}
