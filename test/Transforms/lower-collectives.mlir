// RUN: iron-opt %s --iron-lower-collectives \
// RUN:   | FileCheck %s --implicit-check-not='{{iron\.(barrier|shuffle|alloc|simd_|workgroup_)}}'

#plain = #iron.target<shared_bytes = 16384, max_threads = 256>
#shuffles = #iron.target<shared_bytes = 16384, max_threads = 256, subgroup_size = 4,
                         features = ["subgroupShuffle"]>

// CHECK-LABEL: @places
// CHECK: %[[SIZE:.*]] = arith.constant 4 :
// CHECK: %[[LANE:.*]] = arith.andi %{{.*}}, %c3_
// CHECK: %[[ID:.*]] = arith.shrui %{{.*}}, %c2_
// CHECK: iron.packed_dot %[[SIZE]], %[[LANE]], %[[ID]]
iron.kernel @places() threads 8 attributes {target = #shuffles} {
  %size = iron.simd_size
  %lane = iron.simd_lane
  %id = iron.simd_id
  %use = iron.packed_dot %size, %lane, %id
}

// CHECK-LABEL: @one_lane
// CHECK: arith.negf %v
iron.kernel @one_lane(scalar "v" %v: f32, scalar "n" %n: i32) threads 8
    attributes {target = #plain} {
  %sum = iron.simd_reduce add %v : f32
  %running = iron.simd_scan add %sum : f32
  %other = iron.simd_shuffle %running from %n : f32
  %use = arith.negf %other : f32
}

// EXAMPLE: --iron-lower-collectives
// Eight lanes are summed on a device whose subgroups have four. Two steps are shuffles, and the third
// crosses between subgroups through shared memory.
// CHECK-LABEL: @wider_than_a_subgroup
// CHECK: %[[CELLS:.*]] = iron.alloc : !iron.array<16xi32, shared>
// CHECK: %[[NEAR:.*]] = iron.shuffle %v xor from %c1_
// CHECK: %[[PAIR:.*]] = arith.addi %v, %[[NEAR]]
// CHECK: %[[FAR:.*]] = iron.shuffle %[[PAIR]] xor from %c2_
// CHECK: %[[FOUR:.*]] = arith.addi %[[PAIR]], %[[FAR]]
// CHECK: %[[PARTNER:.*]] = arith.xori %{{.*}}, %c4_
// CHECK: iron.write %[[FOUR]], %[[CELLS]]
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-NEXT: %[[OTHER:.*]] = iron.read %[[CELLS]][%[[PARTNER]]]
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-NEXT: arith.addi %[[FOUR]], %[[OTHER]]
iron.kernel @wider_than_a_subgroup(scalar "v" %v: i32) threads 16 simd 8
    attributes {target = #shuffles} {
  %sum = iron.simd_reduce add %v : i32
}

// The lane counts from the start of the SIMD group, modulo its width.
// CHECK-LABEL: @narrower_than_a_subgroup
// CHECK: %[[LANE:.*]] = arith.andi %n, %c1_
// CHECK: %[[FIRST:.*]] = arith.andi %{{.*}}, %c-2_
// CHECK: %[[THREAD:.*]] = arith.ori %[[FIRST]], %[[LANE]]
// CHECK: %[[SOURCE:.*]] = arith.andi %[[THREAD]], %c3_
// CHECK: iron.shuffle %v from %[[SOURCE]]
iron.kernel @narrower_than_a_subgroup(scalar "v" %v: f32, scalar "n" %n: i32) threads 8 simd 2
    attributes {target = #shuffles} {
  %other = iron.simd_shuffle %v from %n : f32
}

// CHECK-LABEL: @scan
// CHECK: %[[LANE:.*]] = arith.andi %{{.*}}, %c3_
// CHECK: %[[BEFORE:.*]] = iron.shuffle %v from
// CHECK: %[[SUM:.*]] = arith.addf %[[BEFORE]], %v
// CHECK: %[[EXISTS:.*]] = arith.cmpi sge, %[[LANE]], %c1_
// CHECK: %[[PAIR:.*]] = arith.select %[[EXISTS]], %[[SUM]], %v
// CHECK: iron.shuffle %[[PAIR]] from
// CHECK: arith.cmpi sge, %[[LANE]], %c2_
iron.kernel @scan(scalar "v" %v: f32) threads 8 attributes {target = #shuffles} {
  %running = iron.simd_scan add %v : f32
}

// CHECK-LABEL: @one_subgroup
// CHECK-COUNT-2: iron.shuffle
iron.kernel @one_subgroup(scalar "v" %v: f32) threads 4 attributes {target = #shuffles} {
  %total = iron.workgroup_reduce add %v : f32
}

// Each subgroup has a cell. The last barrier lets the next call overwrite them.
// CHECK-LABEL: @two_subgroups
// CHECK: iron.alloc : !iron.array<2xi64, shared>
// CHECK-COUNT-2: iron.shuffle
// CHECK: %[[FIRST:.*]] = arith.cmpi eq
// CHECK: scf.if %[[FIRST]]
// CHECK: iron.write
// CHECK-NEXT: }
// CHECK-NEXT: iron.barrier{{$}}
// CHECK-COUNT-2: iron.read
// CHECK-NEXT: arith.maxui
// CHECK-NEXT: iron.barrier{{$}}
iron.kernel @two_subgroups(scalar "v" %v: i64) threads 8 attributes {target = #shuffles} {
  %peak = iron.workgroup_reduce umax %v : i64
}

// Three threads fold the twenty cells, without reading past the last.
// CHECK-LABEL: @ragged_tree
// CHECK: iron.alloc : !iron.array<20xi32, shared>
// CHECK: iron.write
// CHECK: iron.barrier{{$}}
// CHECK: %[[FOLDS:.*]] = arith.cmpi ult, %{{.*}}, %c3_
// CHECK: scf.if %[[FOLDS]]
// CHECK: scf.for %{{.*}} to %c6_
// CHECK: %[[PRESENT:.*]] = arith.cmpi ult, %[[AT:.*]], %c20_
// CHECK-NEXT: scf.if %[[PRESENT]]
// CHECK-NEXT: iron.read %{{.*}}[%[[AT]]]
// CHECK: iron.write
// CHECK-NEXT: }
// CHECK-NEXT: iron.barrier{{$}}
// CHECK: scf.for %{{.*}} to %c2_
// CHECK: } {iron.unroll}
// CHECK-NEXT: iron.barrier{{$}}
iron.kernel @ragged_tree(scalar "v" %v: f32) threads 20 attributes {target = #plain} {
  %total = iron.workgroup_reduce add %v : f32
}
