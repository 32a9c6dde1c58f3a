// RUN: iron-opt %s --iron-simplify | FileCheck %s --check-prefix=SIMPLE
// RUN: iron-opt %s --iron-simplify=aligned | FileCheck %s --check-prefix=ALIGNED
// RUN: iron-opt %s --iron-simplify=aligned | iron-opt --iron-plan -o %t.planned
// RUN: FileCheck %s --check-prefix=PLANNED < %t.planned
// RUN: iron-opt %t.planned --iron-lower -o %t.lowered
// RUN: FileCheck %s --check-prefix=LOWERED < %t.lowered

// The stages hand on nothing but IR, so one run gives what three do.
// RUN: iron-opt %s --iron-compile=aligned | diff - %t.lowered

// SIMPLE: iron.kernel @linear() attributes {launch = {cost = [
// SIMPLE-SAME: "2 * M * K + 2 * 64 * K + 4 * M * 64"], grid = ["cdiv(M, 64)"]}, target =
// SIMPLE-NOT: dense<
// SIMPLE: scf.for {{.*}} iter_args(%[[ACC:.*]] = %
// SIMPLE: %[[SUM:.*]] = iron.dot %{{.*}}, %{{.*}}, %[[ACC]] :
// SIMPLE-NEXT: scf.yield %[[SUM]]

// ALIGNED: rules = ["stride(x, 1) == 1", "stride(w, 1) == 1", "K % 8 == 0",

// The epilogue reuses the operands' bytes.
// PLANNED: iron.kernel @linear() {{.*}} shared_bytes = 17408 : i64, {{.*}} workgroup_size = 128
// PLANNED-COUNT-2: iron.load
// PLANNED: scf.for
// PLANNED-COUNT-2: iron.stage_write
// PLANNED-COUNT-2: iron.load
// PLANNED: iron.dot {{.*}} : !iron.stage<{{.*}}>, !iron.stage<{{.*}}> -> tensor<64x64xf32, #fragments>
// PLANNED: iron.stage at 0 : !iron.stage<64x64xf32,
// PLANNED: iron.store

// LOWERED: spirv.module Logical Vulkan {{.*}} bindings = ["x", "w", "y"]
// LOWERED: spirv.ControlBarrier
// LOWERED: spirv.Store "Workgroup"
// LOWERED: spirv.ControlBarrier
// LOWERED: spirv.KHR.CooperativeMatrixMulAdd
// LOWERED: spirv.ControlBarrier
// LOWERED: spirv.KHR.CooperativeMatrixStore
// LOWERED: spirv.ControlBarrier
// LOWERED: spirv.Load "Workgroup"
// LOWERED: spirv.GL.Exp
// LOWERED: spirv.Store "StorageBuffer"
// LOWERED-NOT: iron.kernel

#target = #iron.target<shared_bytes = 49152, max_threads = 1024, subgroup_size = 32,
                       features = ["shaderFloat16"], fragments = [<16, 16, 16, f16 -> f32>]>
!halves = !iron.tensor<?x?xf16>
!sums = tensor<64x64xf32>

iron.kernel @linear(in "x" %x: !halves ["M", "K"], in "w" %w: !halves ["64", "K"],
                    out "y" %y: !iron.tensor<?x?xf32> ["M", "64"]) attributes {target = #target} {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %c64 = arith.constant 64 : i32
  %zeros = arith.constant dense<0.0> : !sums
  %m = iron.dim "M"
  %depth = iron.dim "K"
  %rows = arith.ceildivsi %m, %c64 : i32
  iron.grid %rows
  %i = iron.program_id 0
  %row = arith.muli %i, %c64 : i32
  %sum = scf.for %k = %c0 to %depth step %c16 iter_args(%acc = %zeros) -> !sums : i32 {
    %a = iron.load %x[%row, %k] : !halves -> tensor<64x16xf16>
    %b = iron.load %w[%c0, %k] : !halves -> tensor<64x16xf16>
    %bt = iron.transpose %b [1, 0] : tensor<64x16xf16> -> tensor<16x64xf16>
    %product = iron.dot %a, %bt, %zeros : tensor<64x16xf16>, tensor<16x64xf16> -> !sums
    %next = arith.addf %acc, %product : !sums
    scf.yield %next : !sums
  }
  %result = math.tanh %sum : !sums
  iron.store %result, %y[%row, %c0] : !sums -> !iron.tensor<?x?xf32>
}
