// RUN: iron-opt %s --iron-specialize --iron-pipeline-loops | FileCheck %s

!x = !iron.tensor<?xf16>
!tile = tensor<64xf16>
!stage = !iron.stage<64xf16, [1]>

// EXAMPLE: --iron-pipeline-loops
// The first tile is loaded before the loop. Each iteration then stages the tile that it was handed,
// and loads the next before it starts to read the stage.
// CHECK-LABEL: @simplest
// CHECK: %[[FIRST:.*]] = iron.load
// CHECK-NEXT: scf.for {{.*}} iter_args(%[[TILE:.*]] = %[[FIRST]])
// CHECK-NEXT: iron.stage_write %[[TILE]]
// CHECK: %[[NEXT:.*]] = iron.load
// CHECK-NEXT: iron.stage_read
// CHECK-NEXT: scf.yield %[[NEXT]]
iron.kernel @simplest() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %step = arith.constant 64 : i32
  %n = iron.argument "N" : i32
  %buffer = iron.buffer "x" : !iron.array<?xf16, global>
  %x = iron.view %buffer[%zero] sizes [%n] strides [%one] : !iron.array<?xf16, global> -> !x
  %s = iron.stage : !stage
  scf.for %k = %zero to %n step %step : i32 {
    %tile = iron.load %x[%k] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
    %read = iron.stage_read %s : !stage -> !tile
  }
}

// CHECK-LABEL: @depth_one
// CHECK: %[[FIRST:.*]] = iron.argument "first"
// CHECK: %[[STEP:.*]] = iron.argument "step"
// CHECK: %[[AT:.*]] = arith.muli %[[FIRST]], %[[FIRST]]
// CHECK: %[[AHEAD:.*]] = iron.load %{{.*}}[%[[AT]]]
// CHECK: scf.for %[[K:.*]] = %[[FIRST]] {{.*}} iter_args(%[[TILE:.*]] = %[[AHEAD]])
// CHECK-NOT: iron.load
// CHECK: %[[WORK:.*]] = arith.negf %[[TILE]]
// CHECK: iron.stage_write %[[WORK]]
// CHECK: %[[K1:.*]] = arith.addi %[[STEP]], %[[K]]
// CHECK: %[[AT1:.*]] = arith.muli %[[K1]], %[[K1]]
// CHECK: %[[NEXT:.*]] = iron.load %{{.*}}[%[[AT1]]]
// CHECK: iron.stage_read
// CHECK: scf.yield %[[NEXT]]
iron.kernel @depth_one(in "x" %x: !x ["N"], scalar "first" %first: i32,
                            scalar "end" %end: i32, scalar "step" %step: i32) {
  scf.for %k = %first to %end step %step : i32 {
    %at = arith.muli %k, %k : i32
    %tile = iron.load %x[%at] : !x -> !tile
    %work = arith.negf %tile : !tile
    %s = iron.stage : !stage
    iron.stage_write %work, %s : !tile -> !stage
    %read = iron.stage_read %s : !stage -> !tile
  }
}

// Each load follows the other's write, and only the first is an iteration early.
// CHECK-LABEL: @shared_registers
// CHECK: %[[FIRST:.*]] = iron.load %[[X:.*]][
// CHECK-NEXT: scf.for %[[K:.*]] = {{.*}} iter_args(%[[TILE:[^ ]*]] = %[[FIRST]]) ->
// CHECK-NOT: iron.load
// CHECK: iron.stage_write %[[TILE]]
// CHECK-NEXT: %[[SECOND:.*]] = iron.load %{{.*}}[%[[K]]]
// CHECK-NEXT: iron.stage_read
// CHECK-NEXT: iron.stage_write %[[SECOND]]
// CHECK: %[[NEXT:.*]] = iron.load %[[X]][
// CHECK-NEXT: iron.stage_read
// CHECK-NEXT: scf.yield %[[NEXT]] :
iron.kernel @shared_registers(in "x" %x: !x ["N"], in "y" %y: !x ["N"], scalar "n" %n: i32)
    attributes {schedule = #iron.schedule<share_load_registers = true>} {
  %s = iron.stage : !stage
  %t = iron.stage : !stage
  scf.for %k = %n to %n step %n : i32 {
    %a = iron.load %x[%k] : !x -> !tile
    iron.stage_write %a, %s : !tile -> !stage
    %0 = iron.stage_read %s : !stage -> !tile
    %b = iron.load %y[%k] : !x -> !tile
    iron.stage_write %b, %t : !tile -> !stage
    %1 = iron.stage_read %t : !stage -> !tile
  }
}

// A run may start with its own loads, straight after the run before.
// CHECK-LABEL: @shared_registers_back_to_back
// CHECK: scf.for %[[K:.*]] = {{.*}} iter_args(%[[TILE:[^ ]*]] = %{{[^ ,]*}}) ->
// CHECK: iron.stage_write %[[TILE]]
// CHECK-NEXT: %[[CODES:.*]] = iron.load %{{.*}}[%[[K]]]
// CHECK-NEXT: %[[SCALES:.*]] = iron.load %{{.*}}[%[[K]]]
// CHECK-NEXT: arith.mulf %[[CODES]], %[[SCALES]]
iron.kernel @shared_registers_back_to_back(in "x" %x: !x ["N"], in "y" %y: !x ["N"], in "z" %z: !x ["N"],
                                scalar "n" %n: i32) attributes {schedule = #iron.schedule<share_load_registers = true>} {
  %s = iron.stage : !stage
  %t = iron.stage : !stage
  scf.for %k = %n to %n step %n : i32 {
    %a = iron.load %x[%k] : !x -> !tile
    iron.stage_write %a, %s : !tile -> !stage
    %b = iron.load %y[%k] : !x -> !tile
    %c = iron.load %z[%k] : !x -> !tile
    %scaled = arith.mulf %b, %c : !tile
    iron.stage_write %scaled, %t : !tile -> !stage
    %0 = iron.stage_read %s : !stage -> !tile
    %1 = iron.stage_read %t : !stage -> !tile
  }
}

// CHECK-LABEL: @written_tensor
// CHECK-NOT: iron.load
// CHECK: scf.for
// CHECK-NEXT: iron.load
iron.kernel @written_tensor(inout "x" %x: !x ["N"], scalar "n" %n: i32) {
  %s = iron.stage : !stage
  scf.for %k = %n to %n step %n : i32 {
    %tile = iron.load %x[%k] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
    %read = iron.stage_read %s : !stage -> !tile
    iron.store %read, %x[%n] : !tile -> !x
  }
}

// CHECK-LABEL: @feeds_more_than_stages
// CHECK-NOT: iron.load
// CHECK: scf.for
// CHECK-NEXT: iron.load
iron.kernel @feeds_more_than_stages(in "x" %x: !x ["N"], out "y" %y: !x ["N"], scalar "n" %n: i32) {
  %s = iron.stage : !stage
  scf.for %k = %n to %n step %n : i32 {
    %tile = iron.load %x[%k] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
    iron.store %tile, %y[%k] : !tile -> !x
  }
}

// CHECK-LABEL: @carried_offset
// CHECK-NOT: iron.load
// CHECK: scf.for
// CHECK-NEXT: iron.load
iron.kernel @carried_offset(in "x" %x: !x ["N"], scalar "n" %n: i32) {
  %s = iron.stage : !stage
  %last = scf.for %k = %n to %n step %n iter_args(%at = %n) -> i32 : i32 {
    %tile = iron.load %x[%at] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
    scf.yield %k : i32
  }
}

// CHECK-LABEL: @turned_off
// CHECK-NOT: iron.load
// CHECK: scf.for
// CHECK-NEXT: iron.load
iron.kernel @turned_off(in "x" %x: !x ["N"], scalar "n" %n: i32)
    attributes {schedule = #iron.schedule<prefetch = none>} {
  %s = iron.stage : !stage
  scf.for %k = %n to %n step %n : i32 {
    %tile = iron.load %x[%k] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
  }
}

// CHECK-LABEL: @written_alias
// CHECK-NOT: iron.load
// CHECK: scf.for
// CHECK-NEXT: iron.load
iron.kernel @written_alias(in "x" %x: !x ["N"], out "y" %y: !x ["N"], scalar "n" %n: i32,
                           scalar "v" %v: f16) {
  %s = iron.stage : !stage
  scf.for %k = %n to %n step %n : i32 {
    %tile = iron.load %x[%k] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
  }
  iron.update add %v, %y[%n] : f16 -> !x[i32]
  iron.may_alias "x", "y"
}

// CHECK-LABEL: @thread_level
// CHECK-NOT: iron.load
// CHECK: scf.for
// CHECK-NEXT: iron.load
iron.kernel @thread_level(in "x" %x: !x ["N"], scalar "n" %n: i32) threads 64 {
  %s = iron.stage : !stage
  scf.for %k = %n to %n step %n : i32 {
    %tile = iron.load %x[%k] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
  }
}

// Iterations run in pairs, so that the two tiles in flight keep their registers. An odd iteration comes last.
// CHECK-LABEL: @depth_two
// CHECK: %[[FIRST:.*]] = iron.load
// CHECK: %[[SECOND:.*]] = iron.load
// CHECK: %[[PAIRS:.*]]:2 = scf.for {{.*}} iter_args(%[[A:.*]] = %[[FIRST]], %[[B:.*]] = %[[SECOND]])
// CHECK: iron.stage_write %[[A]]
// CHECK: %[[THIRD:.*]] = iron.load
// CHECK: iron.stage_write %[[B]]
// CHECK: %[[FOURTH:.*]] = iron.load
// CHECK: scf.yield %[[THIRD]], %[[FOURTH]]
// CHECK: scf.for {{.*}} iter_args(%[[ODD:.*]] = %[[PAIRS]]#0, %{{.*}} = %[[PAIRS]]#1)
// CHECK: iron.stage_write %[[ODD]]
iron.kernel @depth_two(in "x" %x: !x ["N"], scalar "first" %first: i32,
                             scalar "end" %end: i32) attributes {schedule = #iron.schedule<pipeline_depth = 2>} {
  %step = arith.constant 64 : i32
  %s = iron.stage : !stage
  scf.for %k = %first to %end step %step : i32 {
    %tile = iron.load %x[%k] : !x -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
  }
}

!matrix = !iron.tensor<?x?xf16>
!operand = tensor<64x64xf16>
!square = !iron.stage<64x64xf16, [72, 1]>
!acc = tensor<64x64xf32, #iron.fragments<<16, 16, 16, f16 -> f32>, subgroups 2 by 1>>

// The dot is cut between its steps, and each load gets a gap of its own.
// CHECK-LABEL: @interleaved
// CHECK: scf.for
// CHECK-COUNT-2: iron.stage_write
// CHECK: iron.load
// CHECK-NEXT: %[[HEAD:.*]] = iron.dot {{.*}} part [0, 16]
// CHECK: iron.load
// CHECK-NEXT: iron.dot %{{.*}}, %{{.*}}, %[[HEAD]] part [16, 64]
iron.kernel @interleaved(in "x" %x: !matrix ["M", "N"], scalar "n" %n: i32, scalar "v" %v: f32)
    attributes {schedule = #iron.schedule<interleave_from = 0>} {
  %left = iron.stage : !square
  %right = iron.stage : !square
  %acc = iron.splat %v : !acc
  scf.for %k = %n to %n step %n : i32 {
    %a = iron.load %x[%n, %k] : !matrix -> !operand
    %b = iron.load %x[%k, %n] : !matrix -> !operand
    iron.stage_write %a, %left : !operand -> !square
    iron.stage_write %b, %right : !operand -> !square
    %sum = iron.dot %left, %right, %acc : !square, !square -> !acc
  }
}

// The read of the table moves with the gather that it indexes, and is not pipelined by itself.
// CHECK-LABEL: @paged
// CHECK: iron.load {{.*}} -> i32
// CHECK: %[[FIRST:.*]] = iron.gather
// CHECK-NEXT: scf.for {{.*}} iter_args(%[[TILE:.*]] = %[[FIRST]])
// CHECK-NOT: iron.load
// CHECK: iron.stage_write %[[TILE]]
// CHECK: iron.load {{.*}} -> i32
// CHECK: %[[NEXT:.*]] = iron.gather
// CHECK-NEXT: iron.stage_read
// CHECK-NEXT: scf.yield %[[NEXT]]
iron.kernel @paged(in "x" %x: !x ["N"], in "table" %table: !iron.tensor<?xi32> ["P"],
                   scalar "n" %n: i32) attributes {schedule = #iron.schedule<prefetch = all>} {
  %places = iron.iota : tensor<64xi32>
  %s = iron.stage : !stage
  scf.for %k = %n to %n step %n : i32 {
    %page = iron.load %table[%k] : !iron.tensor<?xi32> -> i32
    %start = iron.splat %page : tensor<64xi32>
    %row = arith.addi %start, %places : tensor<64xi32>
    %tile = iron.gather %x[%row] : !x[tensor<64xi32>] -> !tile
    iron.stage_write %tile, %s : !tile -> !stage
    %read = iron.stage_read %s : !stage -> !tile
  }
}
