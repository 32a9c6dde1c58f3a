// RUN: iron-opt %s --iron-split-reductions --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=iron.partial_reduce

#plain = #iron.target<shared_bytes = 16384, max_threads = 256>
#shuffles = #iron.target<shared_bytes = 16384, max_threads = 256, subgroup_size = 32,
                         features = ["subgroupShuffle"]>
!line = tensor<1024xi32, #iron.blocked<<vector 4, lanes 256 by 1>>>

// CHECK-LABEL: @within_a_subgroup
// CHECK: %[[T:.*]] = iron.splat
// CHECK-NEXT: iron.reduce add %[[T]]
iron.kernel @within_a_subgroup(scalar "v" %v: i32)
    attributes {target = #shuffles, workgroup_size = 256} {
  %t = iron.splat %v : tensor<8x64xi32, #iron.blocked<<lanes 8 by 32>, <lanes 32 by 1>>>
  %sums = iron.reduce add %t along 1
      : tensor<8x64xi32, #iron.blocked<<lanes 8 by 32>, <lanes 32 by 1>>>
      -> tensor<8xi32, #iron.blocked<<lanes 8 by 32>>>
}

// EXAMPLE: --iron-split-reductions
// Each subgroup leaves one result, and every thread reads all eight.
// CHECK-LABEL: @across_subgroups
// CHECK: %[[PARTS:.*]] = iron.partial_reduce max {{.*}} -> tensor<8xi32, #iron.blocked<<lanes 8 by 32>>>
// CHECK-NEXT: %[[ALL:.*]] = iron.convert_layout %[[PARTS]] {{.*}} #iron.blocked<<vector 4>>>
// CHECK-NEXT: iron.reduce max %[[ALL]]
iron.kernel @across_subgroups() attributes {target = #shuffles, workgroup_size = 256} {
  %t = iron.iota : !line
  %peak = iron.reduce max %t along 0 : !line -> i32
}

// No thread reads more than sixteen results at a level.
// CHECK-LABEL: @without_shuffles
// CHECK: iron.partial_reduce add {{.*}} -> tensor<256xi32, #iron.blocked<<lanes 256 by 1>>>
// CHECK-NEXT: %[[SOME:.*]] = iron.convert_layout {{.*}} #iron.blocked<<vector 4, lanes 16 by 1>>>
// CHECK-NEXT: iron.partial_reduce add %[[SOME]] {{.*}} -> tensor<16xi32,
// CHECK-NEXT: %[[ALL:.*]] = iron.convert_layout {{.*}} #iron.blocked<<vector 4>>>
// CHECK-NEXT: iron.reduce add %[[ALL]]
iron.kernel @without_shuffles() attributes {target = #plain, workgroup_size = 256} {
  %t = iron.iota : !line
  %sum = iron.reduce add %t along 0 : !line -> i32
}

// Every thread holds the only element.
// CHECK-LABEL: @one_element
// CHECK: %[[T:.*]] = iron.splat
// CHECK-NEXT: iron.reduce min %[[T]]
iron.kernel @one_element(scalar "v" %v: i32) attributes {target = #plain, workgroup_size = 256} {
  %t = iron.splat %v : tensor<1xi32, #iron.blocked<<lanes 256 by 1>>>
  %least = iron.reduce min %t along 0 : tensor<1xi32, #iron.blocked<<lanes 256 by 1>>> -> i32
}

// Sixteen results go to a lane each, and then straight to the layout that their user wants.
// CHECK-LABEL: @dealt_to_lanes
// CHECK: %[[PARTS:.*]] = iron.partial_reduce add {{.*}} -> tensor<16x4xi32, #iron.blocked<<lanes 16 by 1>, <lanes 4 by 32>>>
// CHECK-NEXT: %[[OWN:.*]] = iron.convert_layout %[[PARTS]] {{.*}} #iron.blocked<<vector 2, lanes 8 by 1>, <>>>
// CHECK-NEXT: iron.reduce add %[[OWN]]
// CHECK-NOT: iron.convert_layout
!rows = tensor<16x128xi32, #iron.blocked<<>, <lanes 128 by 1>>>
iron.kernel @dealt_to_lanes(scalar "v" %v: i32)
    attributes {target = #shuffles, workgroup_size = 128} {
  %t = iron.splat %v : !rows
  %sums = iron.reduce add %t along 1 : !rows -> tensor<16xi32, #iron.blocked<<>>>
  %dealt = iron.convert_layout %sums
      : tensor<16xi32, #iron.blocked<<>>> -> tensor<16xi32, #iron.blocked<<vector 2, lanes 8 by 1>>>
}
