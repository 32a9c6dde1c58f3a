// RUN: iron-opt %s --iron-share-tables | FileCheck %s

// EXAMPLE: --iron-share-tables
// The threads copy the table before anything else.
// CHECK-LABEL: @in_a_loop
// CHECK: %[[COPY:.*]] = iron.alloc apart : !iron.array<3xi32, shared>
// CHECK: scf.if
// CHECK-NEXT: iron.lookup
// CHECK-NEXT: iron.write {{.*}}, %[[COPY]]
// CHECK: iron.barrier
// CHECK: scf.for %[[I:.*]] = %
// CHECK-NEXT: iron.read %[[COPY]][%[[I]]]
iron.kernel @in_a_loop() attributes {shared_bytes = 8, workgroup_size = 64,
    target = #iron.target<shared_bytes = 32, max_threads = 64>} {
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %3 = arith.constant 3 : i32
  scf.for %i = %0 to %3 step %1 : i32 {
    %word = iron.lookup %i in dense<[5, 7, 0]> : tensor<3xi32> : i32 -> i32
  }
}

// CHECK-LABEL: @no_room
// CHECK-NOT: iron.{{alloc|barrier}}
// CHECK: iron.lookup
iron.kernel @no_room() attributes {shared_bytes = 20, workgroup_size = 64,
    target = #iron.target<shared_bytes = 32, max_threads = 64>} {
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %3 = arith.constant 3 : i32
  scf.for %i = %0 to %3 step %1 : i32 {
    %word = iron.lookup %i in dense<[5, 7, 0]> : tensor<3xi32> : i32 -> i32
  }
}

// CHECK-LABEL: @read_once
// CHECK-NOT: iron.{{alloc|barrier}}
// CHECK: iron.lookup
iron.kernel @read_once() attributes {shared_bytes = 0, workgroup_size = 64,
    target = #iron.target<shared_bytes = 32, max_threads = 64>} {
  %i = iron.thread_id
  %word = iron.lookup %i in dense<[5, 7, 0]> : tensor<3xi32> : i32 -> i32
}
