// RUN: iron-opt %s --iron-order-workgroups | FileCheck %s

!y = !iron.tensor<?x?xi32>

// EXAMPLE: --iron-order-workgroups
// Workgroups take their turns down a group of 8 rows, column by column.
// CHECK-LABEL: @swizzled
// CHECK: %[[SECOND:.*]] = iron.program_id 1
// CHECK: %[[BEFORE:.*]] = arith.muli %[[SECOND]], %[[ROWS:[a-z0-9_]+]]
// CHECK: %[[FIRST:.*]] = iron.program_id 0
// CHECK: %[[TURN:.*]] = arith.addi %[[BEFORE]], %[[FIRST]]
// CHECK: %[[AREA:.*]] = arith.muli %[[COLUMNS:[a-z0-9_]+]], %c8_
// CHECK: %[[GROUP:.*]] = arith.divui %[[TURN]], %[[AREA]]
// CHECK: %[[TOP:.*]] = arith.muli %[[GROUP]], %c8_
// CHECK: %[[LEFT:.*]] = arith.subi %[[ROWS]], %[[TOP]]
// CHECK: %[[HEIGHT:.*]] = arith.minsi %[[LEFT]], %c8_
// CHECK: %[[DONE:.*]] = arith.muli %[[TOP]], %[[COLUMNS]]
// CHECK: %[[WITHIN:.*]] = arith.subi %[[TURN]], %[[DONE]]
// CHECK: %[[DOWN:.*]] = arith.remui %[[WITHIN]], %[[HEIGHT]]
// CHECK: %[[I:.*]] = arith.addi %[[TOP]], %[[DOWN]]
// CHECK: %[[J:.*]] = arith.divui %[[WITHIN]], %[[HEIGHT]]
// CHECK: iron.grid %[[ROWS]], %[[COLUMNS]],
// CHECK-NEXT: %[[K:.*]] = iron.program_id 2
// CHECK-NEXT: iron.store %[[K]], %{{.*}}[%[[I]], %[[J]]]
iron.kernel @swizzled(out "y" %y: !y ["M", "N"]) attributes {schedule = #iron.schedule<workgroup_swizzle = 8>} {
  %m = iron.dim "M"
  %n = iron.dim "N"
  iron.grid %m, %n, %n
  %i = iron.program_id 0
  %j = iron.program_id 1
  %k = iron.program_id 2
  iron.store %k, %y[%i, %j] : i32 -> !y
}

// The loop grows along axis 0, so that axis counts down, for 16 places of the other at a time.
// CHECK-LABEL: @longest_first
// CHECK: arith.minsi %{{.*}}, %c16_
// CHECK: %[[TURN:.*]] = arith.divui
// CHECK: %[[I:.*]] = arith.subi %{{.*}}, %[[TURN]]
// CHECK: scf.for %{{.*}} to %[[I]] step
iron.kernel @longest_first(out "y" %y: !y ["M", "N"], scalar "v" %v: f32) {
  %m = iron.dim "M"
  %n = iron.dim "N"
  iron.grid %m, %n
  %i = iron.program_id 0
  %one = arith.constant 1 : i32
  %a = iron.splat %v : tensor<8x8xf32>
  scf.for %k = %one to %i step %one : i32 {
    %d = iron.dot %a, %a, %a : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  }
}

// CHECK-LABEL: @not_chosen
// CHECK-NOT: arith.
iron.kernel @not_chosen(out "y" %y: !y ["M", "N"]) {
  %m = iron.dim "M"
  iron.grid %m, %m
  %i = iron.program_id 0
  iron.store %i, %y[%i, %i] : i32 -> !y
}

// CHECK-LABEL: @one_axis
// CHECK-NOT: arith.
iron.kernel @one_axis(out "y" %y: !y ["M", "N"]) attributes {schedule = #iron.schedule<workgroup_swizzle = 8>} {
  %m = iron.dim "M"
  iron.grid %m
  %i = iron.program_id 0
  iron.store %i, %y[%i, %i] : i32 -> !y
}
