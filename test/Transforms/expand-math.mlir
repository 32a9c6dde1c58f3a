// RUN: iron-opt %s --iron-expand-math | FileCheck %s --implicit-check-not=math.tanh \
// RUN:   --implicit-check-not=math.erf --implicit-check-not='arith.{{maximumf|minimumf}}' \
// RUN:   --implicit-check-not='arith.{{remsi|floordivsi|ceildivsi}}'

// The expansion is exact, and the author's arithmetic beside it is not.
// CHECK-LABEL: @tanh
// CHECK: arith.addf %x, %x : f32
// CHECK: math.exp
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
// CHECK: math.exp
// CHECK: arith.subf {{.*}} {iron.exact}
iron.kernel @erf(scalar "x" %x: f32) {
  %y = math.erf %x : f32
}

// A NaN on either side wins. It is told by its bits, which a driver cannot assume away.
// CHECK-LABEL: @extremes
// CHECK-DAG: %[[GREATER:.*]] = arith.cmpf ogt, %x, %y
// CHECK-DAG: %[[NAN:.*]] = arith.cmpi sgt, %{{.*}}, %c2139095040
// CHECK: %[[EITHER:.*]] = arith.ori %[[GREATER]], %[[NAN]]
// CHECK: arith.select %[[EITHER]], %x, %y
// CHECK: arith.cmpf olt, %x, %y
// CHECK: arith.select %{{.*}}, %x, %y
iron.kernel @extremes(scalar "x" %x: f32, scalar "y" %y: f32) {
  %0 = arith.maximumf %x, %y : f32
  %1 = arith.minimumf %x, %y : f32
}

// CHECK-LABEL: @remainder
// CHECK: %[[Q:.*]] = arith.divsi %a, %b
// CHECK: %[[P:.*]] = arith.muli %[[Q]], %b
// CHECK: arith.subi %a, %[[P]]
iron.kernel @remainder(scalar "a" %a: i32, scalar "b" %b: i32) {
  %0 = arith.remsi %a, %b : i32
}

// CHECK-LABEL: @rounded_quotients
// CHECK: %[[Q:.*]] = arith.divsi %a, %b
// CHECK: %[[DOWN:.*]] = arith.subi %[[Q]], %c1
// CHECK: arith.select %{{.*}}, %[[DOWN]], %[[Q]]
// CHECK: %[[Q:.*]] = arith.divsi %a, %b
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
