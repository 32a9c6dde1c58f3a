// RUN: iron-opt %s --iron-distribute | FileCheck %s --implicit-check-not='tensor<'

#target = #iron.target<shared_bytes = 16384, max_threads = 128, subgroup_size = 32>
#line = #iron.blocked<<lanes 64 by 1>>
!tile = tensor<256xf32, #line>
!stage = !iron.stage<256xf32, [1]>

// EXAMPLE: --iron-distribute
// Each of 64 threads has four of the 256 elements.
// Elementwise work runs in its consumer's loop, with no array of its own.
// CHECK-LABEL: @fused
// CHECK-NOT: private
// CHECK: iron.alloc at 0 : !iron.array<256xf32, shared>
// CHECK-NOT: private
// CHECK: scf.for %{{.*}} to %c4
// CHECK: %[[FLOAT:.*]] = arith.sitofp %{{.*}} : i32 to f32
// CHECK: %[[EXP:.*]] = math.exp %[[FLOAT]] : f32
// CHECK: iron.write %[[EXP]], {{.*}} shared>
// CHECK: } {iron.unroll}
iron.kernel @fused() attributes {target = #target, workgroup_size = 64} {
  %iota = iron.iota : tensor<256xi32, #line>
  %float = arith.sitofp %iota : tensor<256xi32, #line> to !tile
  %exp = math.exp %float : !tile
  %s = iron.stage at 0 : !stage
  iron.stage_write %exp, %s : !tile -> !stage
}

// CHECK-LABEL: @computed_once_for_two_uses
// CHECK: math.exp
// CHECK-NOT: math.exp
iron.kernel @computed_once_for_two_uses() attributes {target = #target, workgroup_size = 64} {
  %s = iron.stage at 0 : !stage
  %tile = iron.stage_read %s : !stage -> !tile
  %exp = math.exp %tile : !tile
  %square = arith.mulf %exp, %exp : !tile
  iron.stage_write %square, %s : !tile -> !stage
}

// Threads 48 and up hold copies, and do not write them.
// CHECK-LABEL: @copies
// CHECK: arith.cmpi ult, %{{.*}}, %c48
// CHECK-NOT: iron.write
// CHECK: scf.if
// CHECK: iron.write
iron.kernel @copies() attributes {target = #target, workgroup_size = 64} {
  %iota = iron.iota : tensor<48xi32, #line>
  %s = iron.stage at 0 : !iron.stage<48xi32, [1]>
  iron.stage_write %iota, %s : tensor<48xi32, #line> -> !iron.stage<48xi32, [1]>
}

!one = tensor<64xi32, #line>

// Both carried tiles are read before either is overwritten.
// CHECK-LABEL: @swap
// CHECK: %[[A:.*]] = iron.alloc : !iron.array<1xi32, private>
// CHECK: %[[B:.*]] = iron.alloc : !iron.array<1xi32, private>
// CHECK: scf.for
// CHECK-NOT: {{iter_args|iron.write}}
// CHECK: iron.read %[[B]]
// CHECK-NOT: iron.write %{{.*}}, %[[A]][
// CHECK: iron.read %[[A]]
// CHECK: iron.write %{{.*}}, %[[A]][
// CHECK: iron.write %{{.*}}, %[[B]][
iron.kernel @swap() attributes {target = #target, workgroup_size = 64} {
  %n = iron.argument "n" : i32
  %iota = iron.iota : !one
  %same = iron.splat %n : !one
  %last:2 = scf.for %k = %n to %n step %n iter_args(%a = %iota, %b = %same) -> (!one, !one) : i32 {
    scf.yield %b, %a : !one, !one
  }
}

#square = #iron.blocked<<lanes 8 by 8>, <lanes 8 by 1>>
!floats = !iron.stage<32x32xf32, [36, 1]>
!bytes = !iron.stage<32x32xi8, [48, 1]>

// CHECK-LABEL: @float_dot
// CHECK: %[[ACCUMULATOR:.*]] = iron.alloc : !iron.array<16xf32, private>
// CHECK: iron.read {{.*}} shared> -> vector<4xf32>
// CHECK: iron.read %[[ACCUMULATOR]]
// CHECK-COUNT-4: math.fma
// CHECK: iron.write %{{.*}}, %[[ACCUMULATOR]]
iron.kernel @float_dot() attributes {target = #target, workgroup_size = 64} {
  %v = iron.argument "v" : f32
  %s = iron.stage at 0 : !floats
  %acc = iron.splat %v : tensor<32x32xf32, #square>
  %sum = iron.dot %s, %s, %acc : !floats, !floats -> tensor<32x32xf32, #square>
}

// CHECK-LABEL: @byte_dot
// CHECK: iron.read {{.*}} shared> -> vector<16xi8>
// CHECK-COUNT-4: iron.packed_dot
iron.kernel @byte_dot() attributes {target = #target, workgroup_size = 64} {
  %v = iron.argument "v" : i32
  %s = iron.stage at 0 : !bytes
  %acc = iron.splat %v : tensor<32x32xi32, #square>
  %sum = iron.dot %s, %s, %acc : !bytes, !bytes -> tensor<32x32xi32, #square>
}

!acc = tensor<32x32xf32, #iron.fragments<<16, 16, 16, f16 -> f32>, subgroups 2 by 1>>
!lhs = !iron.stage<32x16xf16, [24, 1]>
!rhs = !iron.stage<16x32xf16, [1, 24]>

// CHECK-LABEL: @fragment_dot
// CHECK: iron.fragment_splat
// CHECK: iron.alloc : !iron.array<2x!iron.fragment<16x16xf32, acc>, private>
// CHECK: iron.subgroup_id
// CHECK: iron.fragment_load {{.*}} stride 3 unit 16 : {{.*}} !iron.fragment<16x16xf16, lhs>
// CHECK: iron.fragment_load {{.*}} stride 3 unit 16 column_major : {{.*}}, rhs>
// CHECK: iron.fragment_dot
// CHECK: iron.fragment_length
// CHECK: %[[SUM:.*]] = iron.fragment_get
// CHECK: %[[SCALED:.*]] = arith.mulf %[[SUM]]
// CHECK: iron.fragment_set %[[SCALED]]
// CHECK: iron.fragment_store {{.*}} stride 9 unit 16 :
iron.kernel @fragment_dot() attributes {target = #target, workgroup_size = 64} {
  %v = iron.argument "v" : f32
  %a = iron.stage at 0 : !lhs
  %b = iron.stage at 1536 : !rhs
  %out = iron.stage at 3072 : !floats
  %acc = iron.splat %v : !acc
  %sum = iron.dot %a, %b, %acc : !lhs, !rhs -> !acc
  %scaled = arith.mulf %sum, %acc : !acc
  iron.stage_write %scaled, %out : !acc -> !floats
}
