// RUN: iron-opt %s --iron-insert-barriers | FileCheck %s --implicit-check-not=iron.barrier

!tile = tensor<64xi32>
!stage = !iron.stage<64xi32, [1]>
!buffer = !iron.array<?xi32, global>
!view = !iron.tensor<?xi32>

// EXAMPLE: --iron-insert-barriers
// Two reads in a row need no barrier. Every other pair does.
// CHECK-LABEL: @hazards
iron.kernel @hazards() {
  %t = iron.iota : !tile
  %s = iron.stage at 0 : !stage
  // CHECK: iron.stage_write
  iron.stage_write %t, %s : !tile -> !stage
  // CHECK-NEXT: iron.barrier{{$}}
  // CHECK-NEXT: iron.stage_read
  // CHECK-NEXT: iron.stage_read
  %0 = iron.stage_read %s : !stage -> !tile
  %1 = iron.stage_read %s : !stage -> !tile
  // CHECK-NEXT: iron.barrier{{$}}
  // CHECK-NEXT: iron.stage_write
  iron.stage_write %t, %s : !tile -> !stage
  // CHECK-NEXT: iron.barrier{{$}}
  // CHECK-NEXT: iron.stage_write
  iron.stage_write %t, %s : !tile -> !stage
}

// CHECK-LABEL: @bytes_not_names
iron.kernel @bytes_not_names() {
  %t = iron.iota : !tile
  %a = iron.stage at 0 : !stage
  %beside = iron.stage at 256 : !stage
  %overlapping = iron.stage at 496 : !stage
  // CHECK: iron.stage_write
  // CHECK-NEXT: iron.stage_write
  iron.stage_write %t, %a : !tile -> !stage
  iron.stage_write %t, %beside : !tile -> !stage
  // CHECK-NEXT: iron.barrier{{$}}
  // CHECK-NEXT: iron.stage_write
  iron.stage_write %t, %overlapping : !tile -> !stage
}

!square = tensor<8x8xi32>
!operand = !iron.stage<8x8xi32, [8, 1]>

// CHECK-LABEL: @back_edge
// CHECK: scf.for
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-NEXT: iron.stage_write
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-NEXT: iron.dot
iron.kernel @back_edge(scalar "n" %n: i32) {
  %t = iron.splat %n : !square
  %s = iron.stage at 0 : !operand
  scf.for %k = %n to %n step %n : i32 {
    iron.stage_write %t, %s : !square -> !operand
    %d = iron.dot %s, %s, %t : !operand, !operand -> !square
  }
}

// Only the first iteration's write meets the earlier read, so its barrier stays out of the loop.
// CHECK-LABEL: @before_a_loop
// CHECK: iron.stage_read
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-NEXT: scf.for
// CHECK-NEXT: iron.stage_write
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-NEXT: iron.stage_read
// CHECK-NEXT: iron.stage_write
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-NEXT: iron.stage_read
iron.kernel @before_a_loop(scalar "n" %n: i32) {
  %t = iron.iota : !tile
  %a = iron.stage at 0 : !stage
  %b = iron.stage at 256 : !stage
  %0 = iron.stage_read %a : !stage -> !tile
  scf.for %k = %n to %n step %n : i32 {
    iron.stage_write %t, %a : !tile -> !stage
    %1 = iron.stage_read %a : !stage -> !tile
    iron.stage_write %t, %b : !tile -> !stage
    %2 = iron.stage_read %b : !stage -> !tile
  }
}

// A barrier in a branch or a loop may never run, so it covers nothing after it.
// CHECK-LABEL: @may_be_skipped
// CHECK: scf.if
// CHECK-NEXT: iron.barrier
// CHECK: scf.for
// CHECK-NEXT: iron.barrier
// CHECK: }
// CHECK-NEXT: iron.barrier
// CHECK-NEXT: iron.stage_read
iron.kernel @may_be_skipped(scalar "c" %c: i1, scalar "n" %n: i32) {
  %t = iron.iota : !tile
  %s = iron.stage at 0 : !stage
  iron.stage_write %t, %s : !tile -> !stage
  scf.if %c {
    %0 = iron.stage_read %s : !stage -> !tile
  }
  scf.for %k = %n to %n step %n : i32 {
    %1 = iron.stage_read %s : !stage -> !tile
  }
  %2 = iron.stage_read %s : !stage -> !tile
}

// CHECK-LABEL: @tensors
iron.kernel @tensors(scalar "n" %n: i32) {
  %xs = iron.buffer "x" : !buffer
  %ys = iron.buffer "y" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  %y = iron.view %ys[%n] sizes [%n] strides [%n] : !buffer -> !view
  // CHECK: iron.load
  // CHECK-NEXT: iron.store
  %t = iron.load %x[%n] : !view -> !tile
  iron.store %t, %y[%n] : !tile -> !view
  // A barrier for shared memory alone does not order tensors.
  // CHECK-NEXT: iron.barrier{{$}}
  iron.barrier
  // CHECK-NEXT: iron.barrier global
  // CHECK-NEXT: iron.load
  %u = iron.load %y[%n] : !view -> !tile
}

// CHECK-LABEL: @thread_level
iron.kernel @thread_level(scalar "n" %n: i32) threads 64 {
  %x = iron.buffer "x" : !buffer
  iron.write %n, %x[%n] : i32 -> !buffer
  %v = iron.read %x[%n] : !buffer -> i32
}

// CHECK-LABEL: @aliases
// CHECK: iron.load
// CHECK-NEXT: iron.barrier global
// CHECK-NEXT: iron.store
iron.kernel @aliases(scalar "n" %n: i32) {
  %xs = iron.buffer "x" aliases "x" : !buffer
  %ys = iron.buffer "y" aliases "x" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  %y = iron.view %ys[%n] sizes [%n] strides [%n] : !buffer -> !view
  %t = iron.load %x[%n] : !view -> !tile
  iron.store %t, %y[%n] : !tile -> !view
}

// CHECK-LABEL: @stores_that_move_on
iron.kernel @stores_that_move_on(scalar "n" %n: i32) {
  %ys = iron.buffer "y" : !buffer
  %y = iron.view %ys[%n] sizes [%n] strides [%n] : !buffer -> !view
  %t = iron.iota : !tile
  %c64 = arith.constant 64 : i32
  scf.for %k = %n to %n step %c64 : i32 {
    %at = arith.addi %n, %k : i32
    iron.store %t, %y[%at] : !tile -> !view
  }
}

// CHECK-LABEL: @stores_that_overlap
// CHECK: scf.for
// CHECK-NEXT: iron.barrier global
// CHECK-NEXT: iron.store
iron.kernel @stores_that_overlap(scalar "n" %n: i32) {
  %ys = iron.buffer "y" : !buffer
  %y = iron.view %ys[%n] sizes [%n] strides [%n] : !buffer -> !view
  %t = iron.iota : !tile
  %c63 = arith.constant 63 : i32
  scf.for %k = %n to %n step %c63 : i32 {
    iron.store %t, %y[%k] : !tile -> !view
  }
}

// The outer loop brings the store back to where it was.
// CHECK-LABEL: @stores_that_return
// CHECK-COUNT-2: scf.for
// CHECK-NEXT: iron.barrier global
// CHECK-NEXT: iron.store
iron.kernel @stores_that_return(scalar "n" %n: i32) {
  %ys = iron.buffer "y" : !buffer
  %y = iron.view %ys[%n] sizes [%n] strides [%n] : !buffer -> !view
  %t = iron.iota : !tile
  %c64 = arith.constant 64 : i32
  scf.for %j = %n to %n step %c64 : i32 {
    scf.for %k = %n to %n step %c64 : i32 {
      iron.store %t, %y[%k] : !tile -> !view
    }
  }
}

// Updates of one kind commute, except exchanges and those that give old values.
// CHECK-LABEL: @indexed
iron.kernel @indexed(scalar "n" %n: i32) {
  %ys = iron.buffer "y" : !buffer
  %y = iron.view %ys[%n] sizes [%n] strides [%n] : !buffer -> !view
  %t = iron.iota : !tile
  // CHECK: iron.update add
  // CHECK-NEXT: iron.update add
  iron.update add %t, %y[%t] : !tile -> !view[!tile]
  iron.update add %t, %y[%t] : !tile -> !view[!tile]
  // CHECK-NEXT: iron.barrier global
  // CHECK-NEXT: iron.update max
  iron.update max %t, %y[%t] : !tile -> !view[!tile]
  // CHECK-NEXT: iron.barrier global
  // CHECK-NEXT: = iron.update max
  %old = iron.update max %t, %y[%t] : !tile -> !view[!tile] -> !tile
  // CHECK-NEXT: iron.barrier global
  // CHECK-NEXT: iron.update exchange
  iron.update exchange %t, %y[%t] : !tile -> !view[!tile]
  // CHECK-NEXT: iron.barrier global
  // CHECK-NEXT: iron.update exchange
  iron.update exchange %t, %y[%t] : !tile -> !view[!tile]
  // CHECK-NEXT: iron.barrier global
  // CHECK-NEXT: iron.gather
  %u = iron.gather %y[%t] : !view[!tile] -> !tile
  // CHECK-NEXT: iron.barrier global
  // CHECK-NEXT: iron.scatter
  iron.scatter %t, %y[%t] : !tile -> !view[!tile]
}

// CHECK-LABEL: @take
// CHECK: iron.stage_write
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-NEXT: iron.take
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-NEXT: iron.stage_write
iron.kernel @take(scalar "n" %n: i32) {
  %t = iron.iota : !tile
  %s = iron.stage at 0 : !stage
  iron.stage_write %t, %s : !tile -> !stage
  %e = iron.take %s[%n] : !stage[i32] -> i32
  iron.stage_write %t, %s : !tile -> !stage
}
