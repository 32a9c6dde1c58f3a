// RUN: iron-opt %s --iron-specialize --iron-pipeline-loops | FileCheck %s

!x = !iron.tensor<?xf16>
!tile = tensor<64xf16>
!stage = !iron.stage<64xf16, [1]>

// Four iterations share an offset, so the tile is loaded only when that moves.
// CHECK-LABEL: @held
// CHECK: scf.for {{.*}} iter_args(%[[TILE:.*]] = %
// CHECK: %[[MOVES:.*]] = arith.cmpi ne
// CHECK: %[[NEXT:.*]] = scf.if %[[MOVES]]
// CHECK-NEXT: iron.load
// CHECK: } else {
// CHECK-NEXT: scf.yield %[[TILE]]
// CHECK: scf.yield %[[NEXT]]
iron.kernel @held(in "x" %x: !x ["N"], scalar "n" %n: i32)
    attributes {schedule = #iron.schedule<reuse_loads = true>} {
  %c0 = arith.constant 0 : i32
  %c5 = arith.constant 5 : i32
  %step = arith.constant 8 : i32
  %s = iron.stage : !stage
  scf.for %k = %c0 to %n step %step : i32 {
    %at = arith.shrsi %k, %c5 : i32
    %tile = iron.load %x[%at] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
    %read = iron.stage_read %s : !stage -> !tile
  }
}

// CHECK-LABEL: @moves_every_iteration
// CHECK: iter_args
// CHECK-NOT: scf.if
iron.kernel @moves_every_iteration(in "x" %x: !x ["N"], scalar "n" %n: i32)
    attributes {schedule = #iron.schedule<reuse_loads = true>} {
  %c0 = arith.constant 0 : i32
  %c5 = arith.constant 5 : i32
  %step = arith.constant 32 : i32
  %s = iron.stage : !stage
  scf.for %k = %c0 to %n step %step : i32 {
    %at = arith.shrsi %k, %c5 : i32
    %tile = iron.load %x[%at] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
    %read = iron.stage_read %s : !stage -> !tile
  }
}

// CHECK-LABEL: @not_chosen
// CHECK: iter_args
// CHECK-NOT: scf.if
iron.kernel @not_chosen(in "x" %x: !x ["N"], scalar "n" %n: i32) {
  %c0 = arith.constant 0 : i32
  %c5 = arith.constant 5 : i32
  %step = arith.constant 8 : i32
  %s = iron.stage : !stage
  scf.for %k = %c0 to %n step %step : i32 {
    %at = arith.shrsi %k, %c5 : i32
    %tile = iron.load %x[%at] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
    %read = iron.stage_read %s : !stage -> !tile
  }
}
