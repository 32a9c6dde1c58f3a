// RUN: iron-opt %s --iron-stage | FileCheck %s

#target = #iron.target<shared_bytes = 49152, max_threads = 1024, subgroup_size = 32>
#rows = #iron.blocked<<lanes 8 by 8>, <vector 4, lanes 8 by 1>>
#columns = #iron.blocked<<vector 4, lanes 8 by 1>, <lanes 8 by 8>>
!a = tensor<32x32xf16, #rows>
!b = tensor<32x32xf16, #columns>
!acc = tensor<32x32xf32, #rows>
!fragments = tensor<32x32xf32, #iron.fragments<<16, 16, 16, f16 -> f32>, subgroups 2 by 1>>

// EXAMPLE: --iron-stage
// Each stage keeps its tile's order, with rows of an odd number of 16-byte units.
// CHECK-LABEL: @fragment_dot
// CHECK-NOT: arith.extf
// CHECK: %[[A:.*]] = iron.stage : !iron.stage<32x32xf16, [40, 1]>
// CHECK: iron.stage_write %{{.*}}, %[[A]]
// CHECK: %[[B:.*]] = iron.stage : !iron.stage<32x32xf16, [1, 40]>
// CHECK: iron.stage_write %{{.*}}, %[[B]]
// CHECK: iron.dot %[[A]], %[[B]],
iron.kernel @fragment_dot(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #target, workgroup_size = 64} {
  %a = iron.splat %v : !a
  %b = iron.transpose %a [1, 0] : !a -> !b
  %c = iron.splat %w : !fragments
  %d = iron.dot %a, %b, %c : !a, !b -> !fragments
}

// An operand is written where it is made, and not just before its dot.
// CHECK-LABEL: @separate_buffers
// CHECK: iron.stage_write
// CHECK: iron.transpose
// CHECK: iron.stage_write
// CHECK-NEXT: iron.splat
// CHECK-NEXT: iron.dot
iron.kernel @separate_buffers(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #target, workgroup_size = 64, schedule = #iron.schedule<separate_buffers = true>} {
  %a = iron.splat %v : !a
  %b = iron.transpose %a [1, 0] : !a -> !b
  %c = iron.splat %w : !fragments
  %d = iron.dot %a, %b, %c : !a, !b -> !fragments
}

// Operands are widened on their way in, and one that the loop leaves alone is written before it.
// A thread reads four columns at a time, so the right operand is transposed.
// CHECK-LABEL: @blocked_dot
// CHECK: %[[WIDE:.*]] = arith.extf
// CHECK: %[[A:.*]] = iron.stage : !iron.stage<32x32xf32, [36, 1]>
// CHECK: iron.stage_write %[[WIDE]], %[[A]]
// CHECK: scf.for
// CHECK: arith.extf
// CHECK: %[[B:.*]] = iron.stage : !iron.stage<32x32xf32, [32, 1]>
// CHECK: iron.dot %[[A]], %[[B]],
iron.kernel @blocked_dot(scalar "v" %v: f16, scalar "w" %w: f32, scalar "n" %n: i32)
    attributes {target = #target, workgroup_size = 64} {
  %a = iron.splat %v : !a
  %c = iron.splat %w : !acc
  scf.for %k = %n to %n step %n : i32 {
    %b = iron.splat %v : !b
    %d = iron.dot %a, %b, %c : !a, !b -> !acc
  }
}

// CHECK-LABEL: @widening_turned_off
// CHECK: iron.dot {{.*}} : !iron.stage<32x32xf16,
iron.kernel @widening_turned_off(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #target, workgroup_size = 64, schedule = #iron.schedule<widen_operands = false>} {
  %a = iron.splat %v : !a
  %c = iron.splat %w : !acc
  %d = iron.dot %a, %a, %c : !a, !a -> !acc
}

#halves = #iron.target<shared_bytes = 49152, max_threads = 1024, subgroup_size = 32, features = [
    "shaderFloat16", "shaderRoundingModeRTEFloat16", "shaderDenormPreserveFloat16"]>
!singles = tensor<32x32xf16, #iron.blocked<<lanes 8 by 8>, <lanes 8 by 1>>>

// A small tile stays narrow where the device converts cheaply, unless two threads would share a word.
// CHECK-LABEL: @small_tiles_stay_narrow
// CHECK: iron.dot {{.*}} : !iron.stage<32x32xf32, {{.*}}>, !iron.stage<32x32xf16,
iron.kernel @small_tiles_stay_narrow(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #halves, workgroup_size = 64} {
  %a = iron.splat %v : !singles
  %b = iron.splat %v : !a
  %c = iron.splat %w : !acc
  %d = iron.dot %a, %b, %c : !singles, !a -> !acc
}

!bytes = tensor<32x32xi8, #rows>

// CHECK-LABEL: @bytes_stay_packed
// CHECK: iron.dot {{.*}} : !iron.stage<32x32xi8, [48, 1]>
iron.kernel @bytes_stay_packed(scalar "v" %v: i8, scalar "w" %w: i32)
    attributes {target = #target, workgroup_size = 64} {
  %a = iron.splat %v : !bytes
  %c = iron.splat %w : tensor<32x32xi32, #rows>
  %d = iron.dot %a, %a, %c : !bytes, !bytes -> tensor<32x32xi32, #rows>
}

// CHECK-LABEL: @small_change
// CHECK: %[[TILE:.*]] = iron.splat
// CHECK-NEXT: %[[S:.*]] = iron.stage : !iron.stage<32x32xf16, [40, 1]>
// CHECK-NEXT: iron.stage_write %[[TILE]], %[[S]] :
// CHECK-NEXT: %[[MOVED:.*]] = iron.stage_read %[[S]] :
// CHECK-NEXT: arith.negf %[[MOVED]]
iron.kernel @small_change(scalar "v" %v: f16) attributes {target = #target, workgroup_size = 64} {
  %a = iron.splat %v : !a
  %b = iron.convert_layout %a : !a -> !b
  %c = arith.negf %b : !b
}

// CHECK-LABEL: @change_in_rounds
// CHECK: scf.for %[[ROUND:.*]] = %c0{{.*}} to %c4{{.*}} iter_args(%[[REST:.*]] = %
// CHECK-NEXT: iron.stage_write {{.*}} window %[[ROUND]] {{.*}} !iron.stage<32x128xf32, [132, 1]>
// CHECK-NEXT: iron.stage_read {{.*}} window %[[ROUND]] of %[[REST]]
// CHECK: } {iron.unroll}
iron.kernel @change_in_rounds(scalar "v" %v: f32)
    attributes {target = #target, workgroup_size = 64} {
  %a = iron.splat %v : tensor<128x128xf32, #rows>
  %b = iron.convert_layout %a : tensor<128x128xf32, #rows> -> tensor<128x128xf32, #columns>
}

!single = tensor<64xf16, #iron.blocked<<lanes 64 by 1>>>

// Otherwise two threads would write one word.
// CHECK-LABEL: @single_halves_take_a_word
// CHECK: arith.extui {{.*}} to tensor<64xi32,
// CHECK: iron.stage : !iron.stage<64xi32, [1]>
// CHECK: arith.trunci {{.*}} to tensor<64xi16,
// CHECK: arith.bitcast {{.*}} to tensor<64xf16,
iron.kernel @single_halves_take_a_word(scalar "v" %v: f16)
    attributes {target = #target, workgroup_size = 64} {
  %a = iron.splat %v : !single
  %b = iron.convert_layout %a : !single -> tensor<64xf16, #iron.blocked<<vector 2, lanes 32 by 1>>>
}

// CHECK-LABEL: @take
// CHECK: %[[WIDE:.*]] = arith.extui {{.*}} to tensor<64xi32,
// CHECK-NEXT: %[[S:.*]] = iron.stage : !iron.stage<64xi32, [1]>
// CHECK-NEXT: iron.stage_write %[[WIDE]], %[[S]] :
// CHECK-NEXT: %[[TAKEN:.*]] = iron.take %[[S]][%i] {{.*}} -> i32
// CHECK-NEXT: arith.trunci %[[TAKEN]] : i32 to i16
iron.kernel @take(scalar "v" %v: f16, scalar "i" %i: i32)
    attributes {target = #target, workgroup_size = 64} {
  %a = iron.splat %v : !single
  %e = iron.take %a[%i] : !single[i32] -> f16
}

!long = tensor<16384xi32, #iron.blocked<<vector 4, lanes 64 by 1>>>

// An index reads as zero from every window but its own.
// CHECK-LABEL: @take_in_rounds
// CHECK: %[[S:.*]] = iron.stage : !iron.stage<4096xi32, [1]>
// CHECK: scf.for %[[ROUND:.*]] = %c0{{.*}} to %c4{{.*}} iter_args(%[[SO_FAR:.*]] = %c0
// CHECK-NEXT: iron.stage_write %{{.*}}, %[[S]] window %[[ROUND]]
// CHECK: %[[START:.*]] = arith.muli %{{.*}}, %c4096
// CHECK: %[[AT:.*]] = arith.subi %i, %[[START]]
// CHECK: %[[TAKEN:.*]] = iron.take %[[S]][%[[AT]]]
// CHECK: %[[NEXT:.*]] = arith.ori %[[TAKEN]], %[[SO_FAR]]
// CHECK: scf.yield %[[NEXT]]
iron.kernel @take_in_rounds(scalar "i" %i: i32) attributes {target = #target, workgroup_size = 64} {
  %a = iron.iota : !long
  %e = iron.take %a[%i] : !long[i32] -> i32
}

!dealt = tensor<64xi32, #iron.blocked<<lanes 64 by 1>>>
!copied = tensor<8xi32, #iron.blocked<<lanes 8 by 1>>>
!view = !iron.tensor<?xi32>

// Old values go through a stage only to reach the threads that hold copies.
// CHECK-LABEL: @old_values
iron.kernel @old_values(inout "y" %y: !view ["N"], scalar "i" %i: i32)
    attributes {target = #target, workgroup_size = 64} {
  %many = iron.iota : !dealt
  %few = iron.iota : !copied
  // CHECK: iron.update add
  %own = iron.update add %many, %y[%many] : !dealt -> !view[!dealt] -> !dealt
  // CHECK-NEXT: %[[OLD:.*]] = iron.update max
  // CHECK-NEXT: iron.stage
  // CHECK-NEXT: iron.stage_write %[[OLD]]
  // CHECK-NEXT: %[[SHARED:.*]] = iron.stage_read
  // CHECK-NEXT: iron.store %[[SHARED]]
  %old = iron.update max %few, %y[%few] : !copied -> !view[!copied] -> !copied
  iron.store %old, %y[%i] : !copied -> !view
  // CHECK: iron.update min
  // CHECK: %[[TOLD:.*]] = iron.take
  // CHECK-NEXT: iron.store %[[TOLD]]
  %one = iron.update min %i, %y[%i] : i32 -> !view[i32] -> i32
  iron.store %one, %y[%i] : i32 -> !view
}
