// RUN: iron-opt %s --iron-assign-layouts --mlir-print-local-scope | FileCheck %s

#plain = #iron.target<shared_bytes = 16384, max_threads = 128>
#coopmat = #iron.target<shared_bytes = 49152, max_threads = 1024, subgroup_size = 32,
                        fragments = [<16, 8, 8, f16 -> f32>, <16, 16, 16, f16 -> f32>]>
!matrix = !iron.tensor<?x?xf32>
!halves = tensor<64x64xf16>
!acc = tensor<64x64xf32>

// CHECK-LABEL: @own_threads
// CHECK-SAME: workgroup_size = 48
iron.kernel @own_threads() threads 48 attributes {target = #plain} {}

// CHECK-LABEL: @chosen_threads
// CHECK-SAME: workgroup_size = 512
iron.kernel @chosen_threads() attributes {target = #coopmat, schedule = #iron.schedule<threads = 512>} {}

// Threads are capped by the target, and each moves 16 bytes beside its neighbour's.
// CHECK-LABEL: @elementwise
// CHECK-SAME: workgroup_size = 128
// CHECK: iron.load {{.*}} -> [[TILE:tensor<64x64xf32, #iron.blocked<<lanes 8 by 16>, <vector 4, lanes 16 by 1>>>]]
// CHECK-NEXT: math.exp %{{.*}} : [[TILE]]
// CHECK-NEXT: iron.store {{.*}} : [[TILE]]
iron.kernel @elementwise(inout "x" %x: !matrix ["M", "N"], scalar "i" %i: i32)
    attributes {target = #plain} {
  %a = iron.load %x[%i, %i] : !matrix -> !acc
  %b = math.exp %a : !acc
  iron.store %b, %x[%i, %i] : !acc -> !matrix
}

// A transpose swaps the layout's axes, which then no longer suit a store.
// CHECK-LABEL: @transposed
// CHECK: iron.load {{.*}} #iron.blocked<[[ROWS:<[^>]*>]], [[COLUMNS:<[^>]*>]]>>
// CHECK: %[[T:.*]] = iron.transpose {{.*}} -> tensor<64x64xf32, #iron.blocked<[[COLUMNS]], [[ROWS]]>>
// CHECK: %[[C:.*]] = iron.convert_layout %[[T]] {{.*}} -> {{.*}} #iron.blocked<[[ROWS]], [[COLUMNS]]>>
// CHECK: iron.store %[[C]]
iron.kernel @transposed(inout "x" %x: !matrix ["M", "N"], scalar "i" %i: i32)
    attributes {target = #plain} {
  %a = iron.load %x[%i, %i] : !matrix -> !acc
  %t = iron.transpose %a [1, 0] : !acc -> !acc
  iron.store %t, %x[%i, %i] : !acc -> !matrix
}

// The larger tile chooses, and the row is loaded as it will be needed.
// CHECK-LABEL: @largest_first
// CHECK: iron.load {{.*}} -> tensor<1x64xf32, [[LAYOUT:#iron.blocked<<lanes 8 by 16>, .*>]]>
// CHECK: iron.load {{.*}} -> tensor<64x64xf32, [[LAYOUT]]>
// CHECK-NOT: iron.convert_layout
iron.kernel @largest_first(inout "x" %x: !matrix ["M", "N"], scalar "i" %i: i32)
    attributes {target = #plain} {
  %row = iron.load %x[%i, %i] : !matrix -> tensor<1x64xf32>
  %a = iron.load %x[%i, %i] : !matrix -> !acc
  %rows = iron.broadcast %row : tensor<1x64xf32> -> !acc
  %b = arith.addf %a, %rows : !acc
  iron.store %b, %x[%i, %i] : !acc -> !matrix
}

// CHECK-LABEL: @coordinates_are_recomputed
// CHECK-COUNT-2: iron.iota
// CHECK-NOT: iron.convert_layout
iron.kernel @coordinates_are_recomputed(out "y" %y: !iron.tensor<?x?xi32> ["M", "N"],
                                        scalar "i" %i: i32) attributes {target = #plain} {
  %iota = iron.iota : tensor<64xi32>
  %row = iron.expand_dims %iota at 0 : tensor<64xi32> -> tensor<1x64xi32>
  %column = iron.expand_dims %iota at 1 : tensor<64xi32> -> tensor<64x1xi32>
  %rows = iron.broadcast %row : tensor<1x64xi32> -> tensor<64x64xi32>
  %columns = iron.broadcast %column : tensor<64x1xi32> -> tensor<64x64xi32>
  %sum = arith.addi %rows, %columns : tensor<64x64xi32>
  iron.store %sum, %y[%i, %i] : tensor<64x64xi32> -> !iron.tensor<?x?xi32>
}

// EXAMPLE: --iron-assign-layouts
// The dot takes the largest fragments. They cover the loop and its scaling, but not the epilogue.
// CHECK-LABEL: @fragments
// CHECK: iron.splat %w : [[ACCUMULATOR:tensor<64x64xf32, #iron.fragments<<16, 16, 16, f16 -> f32>, subgroups 2 by 2>>]]
// CHECK: %[[LOOP:.*]] = scf.for {{.*}} -> ([[ACCUMULATOR]])
// CHECK-NEXT: arith.mulf {{.*}} : [[ACCUMULATOR]]
// CHECK-NEXT: iron.dot {{.*}} -> [[ACCUMULATOR]]
// CHECK-NEXT: scf.yield
// CHECK: %[[BLOCKED:.*]] = iron.convert_layout %[[LOOP]] : [[ACCUMULATOR]] -> {{.*}} #iron.blocked
// CHECK: math.exp %[[BLOCKED]]
iron.kernel @fragments(out "y" %y: !matrix ["M", "N"], scalar "i" %i: i32, scalar "v" %v: f16,
                       scalar "w" %w: f32) attributes {target = #coopmat} {
  %a = iron.splat %v : !halves
  %scale = iron.splat %w : !acc
  %sum = scf.for %k = %i to %i step %i iter_args(%acc = %scale) -> !acc : i32 {
    %scaled = arith.mulf %acc, %scale : !acc
    %next = iron.dot %a, %a, %scaled : !halves, !halves -> !acc
    scf.yield %next : !acc
  }
  %result = math.exp %sum : !acc
  iron.store %result, %y[%i, %i] : !acc -> !matrix
}

// The scores lead to a second dot, so the subgroups get whole rows of them, and the reduction runs
// mostly within threads: two share each row.
// CHECK-LABEL: @chained_dots
// CHECK-SAME: share_load_registers = true, separate_buffers = true
// CHECK: iron.dot {{.*}} subgroups 4 by 1>>
// CHECK: iron.reduce max {{.*}} : tensor<64x64xf32, #iron.blocked<<lanes 16 by 1, groups 4 by 32>, <vector 8, lanes 2 by 16>>>
iron.kernel @chained_dots(scalar "v" %v: f16, scalar "w" %w: f32) attributes {target = #coopmat} {
  %a = iron.splat %v : !halves
  %c = iron.splat %w : !acc
  %scores = iron.dot %a, %a, %c : !halves, !halves -> !acc
  %peaks = iron.reduce max %scores along 1 : !acc -> tensor<64xf32>
  %weights = arith.truncf %scores : !acc to !halves
  %out = iron.dot %weights, %a, %c : !halves, !halves -> !acc
}

// Its accumulators alone would take eight subgroups, but it has only four rows of fragments.
// CHECK-LABEL: @threads_for_whole_rows
// CHECK-SAME: workgroup_size = 128
// CHECK-COUNT-2: iron.dot {{.*}} subgroups 4 by 1>>
iron.kernel @threads_for_whole_rows(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #coopmat} {
  %a = iron.splat %v : !halves
  %c = iron.splat %w : !acc
  %scores = iron.dot %a, %a, %c : !halves, !halves -> !acc
  %weights = arith.truncf %scores : !acc to !halves
  %values = iron.splat %v : tensor<64x128xf16>
  %sums = iron.splat %w : tensor<64x128xf32>
  %out = iron.dot %weights, %values, %sums : !halves, tensor<64x128xf16> -> tensor<64x128xf32>
}

// Without fragments, both dots give the same four rows to the same eight lanes.
// CHECK-LABEL: @blocked_chain
// CHECK: iron.dot {{.*}} -> tensor<64x64xf32, #iron.blocked<[[ROWS:<vector 4, lanes 2 by 1, groups 8 by 16>]], <vector 4, lanes 8 by 2>>>
// CHECK: iron.dot {{.*}} -> tensor<64x16xf32, #iron.blocked<[[ROWS]], <vector 2, lanes 8 by 2>>>
iron.kernel @blocked_chain(scalar "w" %w: f32) attributes {target = #coopmat} {
  %a = iron.splat %w : !acc
  %scores = iron.dot %a, %a, %a : !acc, !acc -> !acc
  %b = iron.splat %w : tensor<64x16xf32>
  %out = iron.dot %scores, %b, %b : !acc, tensor<64x16xf32> -> tensor<64x16xf32>
}

// A third dot of the same shape is no part of the chain, and is laid out as if it stood alone.
// CHECK-LABEL: @equal_shapes_are_no_chain
// CHECK-COUNT-2: iron.dot {{.*}} subgroups 4 by 1>>
// CHECK: iron.dot {{.*}} subgroups 2 by 2>>
// CHECK: iron.reduce max {{.*}} : tensor<64x64xf32, #iron.blocked<<lanes 8 by 16>, <vector 4, lanes 16 by 1>>>
iron.kernel @equal_shapes_are_no_chain(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #coopmat} {
  %a = iron.splat %v : !halves
  %c = iron.splat %w : !acc
  %scores = iron.dot %a, %a, %c : !halves, !halves -> !acc
  %weights = arith.truncf %scores : !acc to !halves
  %out = iron.dot %weights, %a, %c : !halves, !halves -> !acc
  %other = iron.dot %a, %a, %c : !halves, !halves -> !acc
  %peaks = iron.reduce max %other along 1 : !acc -> tensor<64xf32>
}

// CHECK-LABEL: @only_listed_shapes_that_divide
// CHECK: iron.dot {{.*}} -> tensor<64x64xf32, #iron.fragments<<16, 8, 8, f16 -> f32>
// CHECK: iron.dot {{.*}} -> tensor<64x64xf32, #iron.blocked<
// CHECK: iron.dot {{.*}} -> tensor<64x64xf32, #iron.blocked<
iron.kernel @only_listed_shapes_that_divide(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #coopmat} {
  %c = iron.splat %w : !acc
  %a8 = iron.splat %v : tensor<64x8xf16>
  %b8 = iron.splat %v : tensor<8x64xf16>
  %0 = iron.dot %a8, %b8, %c : tensor<64x8xf16>, tensor<8x64xf16> -> !acc
  %a4 = iron.splat %v : tensor<64x4xf16>
  %b4 = iron.splat %v : tensor<4x64xf16>
  %1 = iron.dot %a4, %b4, %c : tensor<64x4xf16>, tensor<4x64xf16> -> !acc
  %2 = iron.dot %c, %c, %c : !acc, !acc -> !acc
}

// The dot chooses before the load of its accumulator does.
// CHECK-LABEL: @dot_first
// CHECK: iron.load {{.*}} -> [[ACCUMULATOR:tensor<64x64xf32, .*>]]
// CHECK-NEXT: iron.dot {{.*}} -> [[ACCUMULATOR]]
// CHECK-NEXT: iron.store {{.*}} : [[ACCUMULATOR]]
iron.kernel @dot_first(inout "y" %y: !matrix ["M", "N"], scalar "i" %i: i32, scalar "v" %v: f16)
    attributes {target = #plain} {
  %a = iron.splat %v : !halves
  %acc = iron.load %y[%i, %i] : !matrix -> !acc
  %sum = iron.dot %a, %a, %acc : !halves, !halves -> !acc
  iron.store %sum, %y[%i, %i] : !acc -> !matrix
}

// CHECK-LABEL: @short_vectors
// CHECK: iron.iota : tensor<256xi32, #iron.blocked<<vector 256>>>
iron.kernel @short_vectors() threads 48 attributes {target = #plain} {
  %tile = iron.iota : tensor<256xi32>
}

// A reduction drops its axis from the layout, and leaves the others as they lie.
// CHECK-LABEL: @reduction
// CHECK-NOT: iron.convert_layout
// CHECK: iron.reduce {{.*}} -> tensor<64xf32, #iron.blocked<<lanes 8 by 16>>>
// CHECK-NEXT: iron.expand_dims {{.*}} -> tensor<64x1xf32, #iron.blocked<<lanes 8 by 16>,
// CHECK-NOT: iron.convert_layout
iron.kernel @reduction(inout "x" %x: !matrix ["M", "N"], scalar "i" %i: i32)
    attributes {target = #plain} {
  %a = iron.load %x[%i, %i] : !matrix -> !acc
  %peaks = iron.reduce max %a along 1 : !acc -> tensor<64xf32>
  %column = iron.expand_dims %peaks at 1 : tensor<64xf32> -> tensor<64x1xf32>
  %spread = iron.broadcast %column : tensor<64x1xf32> -> !acc
  %b = arith.subf %a, %spread : !acc
  iron.store %b, %x[%i, %i] : !acc -> !matrix
}

// CHECK-LABEL: @fragments_are_not_reduced
// CHECK: %[[SUM:.*]] = iron.dot {{.*}} #iron.fragments
// CHECK-NEXT: %[[BLOCKED:.*]] = iron.convert_layout %[[SUM]] {{.*}} -> {{.*}} #iron.blocked
// CHECK-NEXT: iron.reduce add %[[BLOCKED]]
iron.kernel @fragments_are_not_reduced(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #coopmat} {
  %a = iron.splat %v : !halves
  %c = iron.splat %w : !acc
  %sum = iron.dot %a, %a, %c : !halves, !halves -> !acc
  %totals = iron.reduce add %sum along 0 : !acc -> tensor<64xf32>
}

!indices = tensor<64x64xi32>

// Indices lie with the elements that they name.
// CHECK-LABEL: @indexed
// CHECK: iron.transpose {{.*}} -> tensor<64x64xi32, [[LAYOUT:#iron.blocked<<vector 4, .*>>]]>
// CHECK-NEXT: iron.gather {{.*}} -> tensor<64x64xf32, [[LAYOUT]]>
// CHECK-NEXT: iron.scatter {{.*}} : tensor<64x64xf32, [[LAYOUT]]> -> {{.*}}[tensor<64x64xi32, [[LAYOUT]]>]
iron.kernel @indexed(in "at" %at: !iron.tensor<?x?xi32> ["M", "N"],
                     inout "x" %x: !iron.tensor<?xf32> ["L"], scalar "i" %i: i32)
    attributes {target = #plain} {
  %loaded = iron.load %at[%i, %i] : !iron.tensor<?x?xi32> -> !indices
  %t = iron.transpose %loaded [1, 0] : !indices -> !indices
  %v = iron.gather %x[%t] : !iron.tensor<?xf32>[!indices] -> !acc
  iron.scatter %v, %x[%t] : !acc -> !iron.tensor<?xf32>[!indices]
}
