// RUN: iron-opt %s --iron-expand-math | FileCheck %s --implicit-check-not=math.tanh \
// RUN:   --implicit-check-not=math.erf --implicit-check-not='arith.{{maximumf|minimumf|remf}}' \
// RUN:   --implicit-check-not='arith.{{remsi|floordivsi|ceildivsi}}'

// The expansion is exact, and the author's arithmetic beside it is not.
// CHECK-LABEL: @tanh
// CHECK: arith.addf %x, %x : f32
// CHECK: math.exp2
// CHECK: arith.divf {{.*}} {iron.exact}
// CHECK: arith.select
// CHECK: arith.subf %{{.*}}, %x : f32
iron.kernel @tanh(scalar "x" %x: f32) {
  %before = arith.addf %x, %x : f32
  %y = math.tanh %before : f32
  %after = arith.subf %y, %x : f32
}

// CHECK-LABEL: @erf
// CHECK: math.fma
// CHECK: math.exp2
// CHECK: arith.subf {{.*}} {iron.exact}
iron.kernel @erf(scalar "x" %x: f32) {
  %y = math.erf %x : f32
}

// EXAMPLE: --iron-expand-math
// Vulkan's own minimum and maximum may drop a NaN.
// Here a NaN on either side wins.
// CHECK-LABEL: @extremes
// CHECK-DAG: %[[LESS:.*]] = arith.cmpf olt, %x, %y
// CHECK-DAG: %[[NAN:.*]] = arith.cmpf une, %y, %y
// CHECK: %[[EITHER:.*]] = arith.ori %[[LESS]], %[[NAN]]
// CHECK: arith.select %[[EITHER]], %y, %x
// CHECK: arith.cmpf ogt, %x, %y
// CHECK: arith.select %{{.*}}, %y, %x
iron.kernel @extremes(scalar "x" %x: f32, scalar "y" %y: f32) {
  %0 = arith.maximumf %x, %y : f32
  %1 = arith.minimumf %x, %y : f32
}

// NaN is told by its bits, which a driver cannot assume away.
// CHECK-LABEL: @isnan
// CHECK: arith.bitcast %x
// CHECK: arith.cmpi sgt, %{{.*}}, %c2139095040
iron.kernel @isnan(scalar "x" %x: f32) {
  %0 = math.isnan %x : f32
}

// CHECK-LABEL: @sigmoid
// CHECK-NOT: scf.if
// CHECK: math.exp2
// CHECK-NOT: scf.if
// CHECK: arith.divf
iron.kernel @sigmoid(scalar "x" %x: f32) {
  %0 = iron.sigmoid %x : f32
}

// Only large angles pay for the long reduction, whose steps are exact too.
// CHECK-LABEL: @sin
// CHECK: math.roundeven
// CHECK: scf.if
// CHECK: arith.muli
// CHECK: math.fma {{.*}} {iron.exact}
// CHECK: } else {
// CHECK-NEXT: scf.yield
iron.kernel @sin(scalar "x" %x: f32) {
  %0 = math.sin %x : f32
}

// CHECK-LABEL: @float_remainder
// CHECK: scf.for
// CHECK: arith.remui
iron.kernel @float_remainder(scalar "x" %x: f32, scalar "y" %y: f32) {
  %0 = arith.remf %x, %y : f32
}

// CHECK-LABEL: @long_integers
// CHECK-COUNT-3: arith.divsi {{.*}} : i64
// CHECK-COUNT-2: math.ctpop %{{.*}} : i32
iron.kernel @long_integers(scalar "a" %a: i64, scalar "b" %b: i64) {
  %0 = arith.remsi %a, %b : i64
  %1 = arith.floordivsi %a, %b : i64
  %2 = arith.ceildivsi %a, %b : i64
  %3 = math.ctpop %a : i64
}

// CHECK-LABEL: @remainder
// CHECK: %[[A:.*]] = arith.muli %a
// CHECK: %[[B:.*]] = arith.select %{{.*}}, %c1{{.*}}, %b
// CHECK: %[[Q:.*]] = arith.divsi %[[A]], %[[B]]
// CHECK: %[[P:.*]] = arith.muli %[[Q]], %[[B]]
// CHECK: arith.subi %[[A]], %[[P]]
iron.kernel @remainder(scalar "a" %a: i32, scalar "b" %b: i32) {
  %0 = arith.remsi %a, %b : i32
}

// CHECK-LABEL: @rounded_quotients
// CHECK: %[[Q:.*]] = arith.divsi
// CHECK: %[[DOWN:.*]] = arith.subi %[[Q]], %c1
// CHECK: arith.select %{{.*}}, %[[DOWN]], %[[Q]]
// CHECK: %[[Q:.*]] = arith.divsi
// CHECK: %[[UP:.*]] = arith.addi %[[Q]], %c1
// CHECK: arith.select %{{.*}}, %[[UP]], %[[Q]]
iron.kernel @rounded_quotients(scalar "a" %a: i32, scalar "b" %b: i32) {
  %0 = arith.floordivsi %a, %b : i32
  %1 = arith.ceildivsi %a, %b : i32
}

// CHECK-LABEL: @power_of_two
// CHECK-NOT: arith.divsi
// CHECK: arith.shrsi %a, %c3
// CHECK-NOT: arith.divsi
iron.kernel @power_of_two(scalar "a" %a: i32) {
  %c8 = arith.constant 8 : i32
  %0 = arith.floordivsi %a, %c8 : i32
}

// CHECK-LABEL: @native
// CHECK-NEXT: math.exp %x : f32
// CHECK-NEXT: math.sqrt %x : f32
iron.kernel @native(scalar "x" %x: f32) {
  %0 = math.exp %x : f32
  %1 = math.sqrt %x : f32
}
