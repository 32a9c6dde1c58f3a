// RUN: iron-opt %s | iron-opt | FileCheck %s
// RUN: iron-opt %s --mlir-print-op-generic | iron-opt | FileCheck %s

// CHECK-LABEL: @threads
iron.kernel @threads(scalar "i" %i: i32) threads 64 {
  // CHECK: %[[T:.*]] = iron.thread_id
  %t = iron.thread_id
  // CHECK: %[[S:.*]] = iron.subgroup_id
  %s = iron.subgroup_id
  // CHECK: iron.barrier{{$}}
  iron.barrier
  // CHECK: iron.barrier global
  iron.barrier global
  // CHECK: %[[OWN:.*]] = iron.alloc : !iron.array<64xi32, private>
  %own = iron.alloc : !iron.array<64xi32, private>
  // CHECK: %[[ALL:.*]] = iron.alloc at 32 : !iron.array<64xi32, shared>
  %all = iron.alloc at 32 : !iron.array<64xi32, shared>
  // CHECK: %[[V:.*]] = iron.read %[[OWN]][%i] : !iron.array<64xi32, private> -> vector<4xi32>
  %v = iron.read %own[%i] : !iron.array<64xi32, private> -> vector<4xi32>
  // CHECK: iron.write %[[V]], %[[ALL]][%i] : vector<4xi32> -> !iron.array<64xi32, shared>
  iron.write %v, %all[%i] : vector<4xi32> -> !iron.array<64xi32, shared>
  // CHECK: iron.atomic and %[[T]], %[[ALL]][%i] : i32 -> !iron.array<64xi32, shared>
  %and = iron.atomic and %t, %all[%i] : i32 -> !iron.array<64xi32, shared>
  // CHECK: iron.atomic or %[[T]], %[[ALL]][%i] : i32 -> !iron.array<64xi32, shared>
  %or = iron.atomic or %t, %all[%i] : i32 -> !iron.array<64xi32, shared>
  // CHECK: iron.packed_dot %[[T]], %[[S]], %i
  %dot = iron.packed_dot %t, %s, %i
  // CHECK: iron.routine %i : i32 -> f32 {
  // CHECK: %[[HIGH:.*]] = iron.unpack_half %{{.*}}[1]
  // CHECK: iron.result %[[HIGH]] : f32
  %wide = iron.routine %i : i32 -> f32 {
  ^bb0(%word: i32):
    %high = iron.unpack_half %word[1]
    iron.result %high : f32
  }
}

!lhs = !iron.fragment<8x16xf16, lhs>
!rhs = !iron.fragment<16x16xf16, rhs>
!acc = !iron.fragment<8x16xf32, acc>
!halves = !iron.array<512xf16, shared>
!floats = !iron.array<512xf32, shared>

// CHECK-LABEL: @fragments
iron.kernel @fragments(scalar "i" %i: i32, scalar "v" %v: f32) threads 64 {
  %in = iron.alloc : !halves
  %out = iron.alloc : !floats
  // CHECK: %[[A:.*]] = iron.fragment_load %{{.*}}[%i] stride 3 unit 16
  // CHECK-SAME: : !iron.array<512xf16, shared> -> !iron.fragment<8x16xf16, lhs>
  %a = iron.fragment_load %in[%i] stride 3 unit 16 : !halves -> !lhs
  // CHECK: %[[B:.*]] = iron.fragment_load %{{.*}}[%i] stride 3 unit 16 column_major :
  %b = iron.fragment_load %in[%i] stride 3 unit 16 column_major : !halves -> !rhs
  // CHECK: %[[C:.*]] = iron.fragment_splat %v : !iron.fragment<8x16xf32, acc>
  %c = iron.fragment_splat %v : !acc
  // CHECK: %[[D:.*]] = iron.fragment_dot %[[A]], %[[B]], %[[C]] : !iron.fragment<8x16xf16, lhs>,
  // CHECK-SAME: !iron.fragment<16x16xf16, rhs> -> !iron.fragment<8x16xf32, acc>
  %d = iron.fragment_dot %a, %b, %c : !lhs, !rhs -> !acc
  // CHECK: iron.fragment_length !iron.fragment<8x16xf32, acc>
  %length = iron.fragment_length !acc
  %held = iron.alloc : !iron.array<2x!acc, private>
  // CHECK: %[[E:.*]] = iron.fragment_get %{{.*}}[%i][%i] : {{.*}} -> f32
  %element = iron.fragment_get %held[%i][%i] : !iron.array<2x!acc, private> -> f32
  // CHECK: iron.fragment_set %[[E]], %{{.*}}[%i][%i] : f32 ->
  iron.fragment_set %element, %held[%i][%i] : f32 -> !iron.array<2x!acc, private>
  // CHECK: iron.fragment_places along 1 : !iron.fragment<8x16xf32, acc>
  %columns = iron.fragment_places along 1 : !acc
  // CHECK: iron.fragment_reduce max %[[D]] along 1 : !iron.fragment<8x16xf32, acc>
  %peaks = iron.fragment_reduce max %d along 1 : !acc
  // CHECK: iron.fragment_convert %[[D]] : {{.*}} -> !iron.fragment<8x16xf16, lhs>
  %left = iron.fragment_convert %d : !acc -> !lhs
  // CHECK: iron.fragment_store %[[D]], %{{.*}}[%i] stride 5 unit 16 column_major
  // CHECK-SAME: : !iron.fragment<8x16xf32, acc> -> !iron.array<512xf32, shared>
  iron.fragment_store %d, %out[%i] stride 5 unit 16 column_major : !acc -> !floats
}

// CHECK-LABEL: @exchanges
iron.kernel @exchanges(scalar "n" %n: i32, scalar "v" %v: f16, scalar "e" %e: f16) threads 64 {
  // CHECK: %[[CELLS:.*]] = iron.alloc
  %cells = iron.alloc : !iron.array<8xf16, shared>
  // CHECK: iron.atomic exchange %v, %[[CELLS]][%n] expected %e : f16 -> !iron.array<8xf16, shared>
  %0 = iron.atomic exchange %v, %cells[%n] expected %e : f16 -> !iron.array<8xf16, shared>
  // CHECK: iron.shuffle %v from %n : f16
  %1 = iron.shuffle %v from %n : f16
  // CHECK: iron.shuffle %v xor from %n : f16
  %2 = iron.shuffle %v xor from %n : f16
}
