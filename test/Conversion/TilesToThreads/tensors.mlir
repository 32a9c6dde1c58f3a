// RUN: iron-opt %s --iron-distribute | FileCheck %s --implicit-check-not='{{[ :]}}tensor<'

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
#layout = #iron.blocked<<vector 4, lanes 64 by 1>>
!tile = tensor<512xf32, #layout>
!buffer = !iron.array<?xf32, global>
!view = !iron.tensor<?xf32>

// Single elements are always aligned, so the test is between the unchecked interior and the edge.
// CHECK-LABEL: @single_elements
// CHECK: %[[SHARE:.*]] = iron.alloc : !iron.array<8xf32, private>
// CHECK: %[[LAST_START:.*]] = arith.subi %{{.*}}, %c512
// CHECK: arith.cmpi {{.*}}%[[LAST_START]]
// CHECK: scf.if
// CHECK: scf.for
// CHECK-NOT: scf.if
// CHECK: iron.read {{.*}} global> -> f32
// CHECK: iron.write %{{.*}}, %[[SHARE]]
// CHECK: } {iron.unroll}
// CHECK: } else {
// CHECK: arith.cmpi ult
// CHECK: scf.if
// CHECK-NEXT: iron.read {{.*}} global> -> f32
iron.kernel @single_elements() attributes {target = #target, workgroup_size = 64} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = iron.argument "N" multiple_of 4 : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%c0] sizes [%n] strides [%c1] : !buffer -> !view
  %tile = iron.load %x[%c0] : !view -> tensor<512xf32, #iron.blocked<<lanes 64 by 1>>>
}

// With alignment unknown, it is between vectors and single elements, and both check their bounds.
// CHECK-LABEL: @unaligned_store
// CHECK: scf.if
// CHECK: arith.cmpi ult
// CHECK: scf.if
// CHECK: iron.write {{.*}} : vector<4xf32> -> !iron.array<?xf32, global>
// CHECK: } else {
// CHECK: arith.cmpi ult
// CHECK: scf.if
// CHECK-NEXT: iron.write {{.*}} : f32 -> !iron.array<?xf32, global>
iron.kernel @unaligned_store() attributes {target = #target, workgroup_size = 64} {
  %n = iron.argument "N" : i32
  %v = iron.argument "v" : f32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  %tile = iron.splat %v : !tile
  iron.store %tile, %x[%n] : !tile -> !view
}

// Every thread reads a scalar, and thread 0 alone writes it.
// CHECK-LABEL: @scalars
// CHECK: %[[PAD:.*]] = iron.argument "pad"
// CHECK: %[[V:.*]] = scf.if
// CHECK-NEXT: iron.read
// CHECK: } else {
// CHECK-NEXT: scf.yield %[[PAD]]
// CHECK: %[[THREAD:.*]] = iron.thread_id
// CHECK: %[[FIRST:.*]] = arith.cmpi eq, %[[THREAD]], %c0
// CHECK: %[[WRITES:.*]] = arith.andi %{{.*}}, %[[FIRST]]
// CHECK: scf.if %[[WRITES]]
// CHECK-NEXT: iron.write %[[V]]
iron.kernel @scalars() attributes {target = #target, workgroup_size = 64} {
  %n = iron.argument "N" : i32
  %i = iron.argument "i" : i32
  %pad = iron.argument "pad" : f32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  %v = iron.load %x[%i] pad %pad : !view -> f32
  iron.store %v, %x[%i] : f32 -> !view
}

// CHECK-LABEL: @scalars_at_the_thread_level
// CHECK-NOT: iron.thread_id
// CHECK: iron.write
iron.kernel @scalars_at_the_thread_level() threads 64
    attributes {target = #target, workgroup_size = 64} {
  %n = iron.argument "N" : i32
  %i = iron.argument "i" : i32
  %v = iron.argument "v" : f32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  iron.store %v, %x[%i] : f32 -> !view
}
