// RUN: iron-opt %s --iron-distribute \
// RUN:   | FileCheck %s --implicit-check-not='{{tensor<|iron.shuffle}}'

#target = #iron.target<shared_bytes = 16384, max_threads = 128, subgroup_size = 8,
                       features = ["subgroupShuffle"]>
!ragged = tensor<6xi32, #iron.blocked<<lanes 4 by 2>>>

// Places that wrap round count as the identity. Only the axis's own lane bits are crossed.
// CHECK-LABEL: @ragged
// CHECK: %[[LOWEST:.*]] = arith.constant -2147483648
// CHECK: scf.for
// CHECK: %[[WITHIN:.*]] = arith.cmpi ult, %{{.*}}, %c6
// CHECK: %[[TERM:.*]] = arith.select %[[WITHIN]], %{{.*}}, %[[LOWEST]]
// CHECK: arith.maxsi %{{.*}}, %[[TERM]]
// CHECK: %[[NEAR:.*]] = iron.shuffle %[[OWN:.*]] xor from %c2_
// CHECK: %[[PAIR:.*]] = arith.maxsi %[[OWN]], %[[NEAR]]
// CHECK: iron.shuffle %[[PAIR]] xor from %c4_
iron.kernel @ragged() attributes {target = #target, workgroup_size = 64} {
  %t = iron.iota : !ragged
  %peak = iron.reduce max %t along 0 : !ragged -> i32
}

!line = tensor<64xi32, #iron.blocked<<lanes 64 by 1>>>
!parts = tensor<8xi32, #iron.blocked<<lanes 8 by 8>>>

// The first lane of each subgroup writes its result.
// CHECK-LABEL: @partial
// CHECK: iron.shuffle {{.*}} xor from %c1_
// CHECK: iron.shuffle {{.*}} xor from %c2_
// CHECK: iron.shuffle {{.*}} xor from %c4_
// CHECK: %[[LANE:.*]] = arith.andi %{{.*}}, %c7_
// CHECK: %[[FIRST:.*]] = arith.cmpi eq, %[[LANE]], %c0
// CHECK: scf.if %[[FIRST]]
// CHECK: iron.write {{.*}} shared>
iron.kernel @partial() attributes {target = #target, workgroup_size = 64} {
  %t = iron.iota : !line
  %parts = iron.partial_reduce add %t along 0 : !line -> !parts
  %s = iron.stage at 0 : !iron.stage<8xi32, [1]>
  iron.stage_write %parts, %s : !parts -> !iron.stage<8xi32, [1]>
}

!own = tensor<4xf32, #iron.blocked<<vector 4>>>

// CHECK-LABEL: @pairwise
// CHECK: %[[FRONT:.*]] = arith.mulf
// CHECK-NEXT: %[[BACK:.*]] = arith.mulf
// CHECK-NEXT: arith.mulf %[[FRONT]], %[[BACK]]
iron.kernel @pairwise() attributes {target = #target, workgroup_size = 64} {
  %v = iron.argument "v" : f32
  %t = iron.splat %v : !own
  %product = iron.reduce mul %t along 0 : !own -> f32
}
