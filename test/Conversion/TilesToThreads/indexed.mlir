// RUN: iron-opt %s --iron-distribute | FileCheck %s --implicit-check-not='{{[ :]}}tensor<'

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
!tile = tensor<48xi32, #iron.blocked<<lanes 64 by 1>>>
!buffer = !iron.array<?xi32, global>
!view = !iron.tensor<?xi32>

// The comparison is unsigned, so a negative index is outside too.
// CHECK-LABEL: @gather
// CHECK: %[[N:.*]] = iron.argument "N"
// CHECK: %[[PAD:.*]] = iron.argument "pad"
// CHECK: %[[BELOW:.*]] = arith.cmpi ult, %{{.*}}, %[[N]]
// CHECK: scf.if %[[BELOW]]
// CHECK-NEXT: iron.read {{.*}} global>
// CHECK: } else {
// CHECK-NEXT: scf.yield %[[PAD]]
iron.kernel @gather() attributes {target = #target, workgroup_size = 64} {
  %n = iron.argument "N" : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  %pad = iron.argument "pad" : i32
  %i = iron.iota : !tile
  %v = iron.gather %x[%i] pad %pad : !view[!tile] -> !tile
}

// Threads 48 and up hold copies, which must not count.
// CHECK-LABEL: @update
// CHECK: %[[N:.*]] = iron.argument "N"
// CHECK: %[[WITHIN:.*]] = arith.cmpi ult, %{{.*}}, %c48
// CHECK: %[[BELOW:.*]] = arith.cmpi ult, %{{.*}}, %[[N]]
// CHECK: %[[BOTH:.*]] = arith.andi %[[BELOW]], %[[WITHIN]]
// CHECK: scf.if %[[BOTH]]
// CHECK-NEXT: iron.atomic add {{.*}} global>
iron.kernel @update() attributes {target = #target, workgroup_size = 64} {
  %n = iron.argument "N" : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  %i = iron.iota : !tile
  iron.update add %i, %x[%i] : !tile -> !view[!tile]
}

// CHECK-LABEL: @scatter
// CHECK: %[[N:.*]] = iron.argument "N"
// CHECK: %[[WITHIN:.*]] = arith.cmpi ult, %{{.*}}, %c48
// CHECK: %[[BELOW:.*]] = arith.cmpi ult, %{{.*}}, %[[N]]
// CHECK: %[[BOTH:.*]] = arith.andi %[[BELOW]], %[[WITHIN]]
// CHECK: scf.if %[[BOTH]]
// CHECK-NEXT: iron.write {{.*}} global>
iron.kernel @scatter() attributes {target = #target, workgroup_size = 64} {
  %n = iron.argument "N" : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  %i = iron.iota : !tile
  iron.scatter %i, %x[%i] : !tile -> !view[!tile]
}

// CHECK-LABEL: @one_thread_updates_a_scalar
// CHECK: %[[THREAD:.*]] = iron.thread_id
// CHECK: %[[FIRST:.*]] = arith.cmpi eq, %[[THREAD]], %c0
// CHECK: %[[UPDATES:.*]] = arith.andi %{{.*}}, %[[FIRST]]
// CHECK: scf.if %[[UPDATES]]
// CHECK-NEXT: iron.atomic add
iron.kernel @one_thread_updates_a_scalar() attributes {target = #target, workgroup_size = 64} {
  %n = iron.argument "N" : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  %i = iron.argument "i" : i32
  iron.update add %n, %x[%i] : i32 -> !view[i32]
}

// CHECK-LABEL: @old_value
// CHECK-NOT: iron.thread_id
// CHECK: %[[OLD:.*]] = scf.if
// CHECK-NEXT: iron.atomic exchange {{.*}} expected
// CHECK: } else {
// CHECK-NEXT: scf.yield %c0
// CHECK: iron.write %[[OLD]]
iron.kernel @old_value() threads 64 attributes {target = #target, workgroup_size = 64} {
  %n = iron.argument "N" : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%n] sizes [%n] strides [%n] : !buffer -> !view
  %i = iron.argument "i" : i32
  %old = iron.update exchange %n, %x[%i] expected %i : i32 : i32 -> !view[i32] -> i32
  iron.write %old, %xs[%i] : i32 -> !buffer
}

// An index outside the stage reads element 0, and gives zero.
// CHECK-LABEL: @take
// CHECK: %[[I:.*]] = iron.argument "i"
// CHECK: %[[BELOW:.*]] = arith.cmpi ult, %[[I]], %c48
// CHECK: %[[AT:.*]] = arith.select %[[BELOW]], %[[I]], %c0
// CHECK: %[[READ:.*]] = iron.read %{{.*}}[%[[AT]]] : !iron.array<48xi32, shared>
// CHECK: arith.select %[[BELOW]], %[[READ]], %c0
iron.kernel @take() attributes {target = #target, workgroup_size = 64} {
  %i = iron.argument "i" : i32
  %xs = iron.buffer "x" : !buffer
  %s = iron.stage at 0 : !iron.stage<48xi32, [1]>
  %e = iron.take %s[%i] : !iron.stage<48xi32, [1]>[i32] -> i32
  iron.write %e, %xs[%i] : i32 -> !buffer
}

// Each thread writes the whole of a stage of its own.
// CHECK-LABEL: @private_stage
// CHECK: %[[S:.*]] = iron.alloc : !iron.array<4xi32, private>
// CHECK-NOT: scf.if
// CHECK: iron.write %{{.*}}, %[[S]][{{.*}} : vector<4xi32>
iron.kernel @private_stage() threads 64 attributes {target = #target, workgroup_size = 64} {
  %i = iron.iota : tensor<4xi32, #iron.blocked<<vector 16>>>
  %s = iron.stage : !iron.stage<4xi32, [1]>
  iron.stage_write %i, %s : tensor<4xi32, #iron.blocked<<vector 16>>> -> !iron.stage<4xi32, [1]>
}
