// RUN: iron-opt %s --iron-distribute | FileCheck %s --implicit-check-not='{{[ :]}}tensor<'

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
#layout = #iron.blocked<<vector 4, lanes 64 by 1>>
!tile = tensor<512xf32, #layout>
!buffer = !iron.array<?xf32, global>
!view = !iron.tensor<?xf32>

// With alignment proven, the test is between the unchecked interior and the checked edge.
// CHECK-LABEL: @aligned_load
// CHECK: %[[SHARE:.*]] = iron.alloc : !iron.array<8xf32, private>
// CHECK: %[[LAST_START:.*]] = arith.subi %{{.*}}, %c512
// CHECK: arith.cmpi {{.*}}%[[LAST_START]]
// CHECK: scf.if
// CHECK: scf.for
// CHECK-NOT: scf.if
// CHECK: iron.read {{.*}} global> -> vector<4xf32>
// CHECK: iron.write %{{.*}}, %[[SHARE]]
// CHECK: } {iron.unroll}
// CHECK: } else {
// CHECK: arith.cmpi ult
// CHECK: scf.if
// CHECK-NEXT: iron.read {{.*}} global> -> vector<4xf32>
iron.kernel @aligned_load() attributes {target = #target, workgroup_size = 64, schedule = #iron.schedule<predicate_limit = 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = iron.argument "N" multiple_of 4 : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%c0] sizes [%n] strides [%c1] : !buffer -> !view
  %tile = iron.load %x[%c0] : !view -> !tile
}

// By default two accesses are both checked, which costs less than that test.
// CHECK-LABEL: @short_load
// CHECK-NOT: scf.if
// CHECK: scf.for
// CHECK: arith.cmpi ult
// CHECK: scf.if
// CHECK-NEXT: iron.read {{.*}} global> -> vector<4xf32>
// CHECK-NOT: iron.read
iron.kernel @short_load() attributes {target = #target, workgroup_size = 64} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = iron.argument "N" multiple_of 4 : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%c0] sizes [%n] strides [%c1] : !buffer -> !view
  %tile = iron.load %x[%c0] : !view -> !tile
}
