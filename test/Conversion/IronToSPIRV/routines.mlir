// RUN: iron-opt %s --convert-iron-to-spirv | FileCheck %s --implicit-check-not=Float16

#target = #iron.target<shared_bytes = 16384, max_threads = 128>

// Equal bodies share a function.
// CHECK: spirv.func @routine0(%[[WORD:.*]]: i32) -> f32
// CHECK-NEXT: %[[BOTH:.*]] = spirv.GL.UnpackHalf2x16 %[[WORD]]
// CHECK-NEXT: %[[LOW:.*]] = spirv.CompositeExtract %[[BOTH]][0 : i32]
// CHECK-NEXT: spirv.ReturnValue %[[LOW]]
// CHECK: spirv.func @routine1
// CHECK: spirv.CompositeExtract %{{.*}}[1 : i32]
// CHECK: spirv.func @main
// CHECK: spirv.FunctionCall @routine0
// CHECK: spirv.FunctionCall @routine1
// CHECK: spirv.FunctionCall @routine0
iron.kernel @routines() attributes {target = #target, workgroup_size = 64} {
  %i = iron.thread_id
  %n = iron.argument "N" : i32
  %a = iron.routine %i : i32 -> f32 {
  ^bb0(%word: i32):
    %low = iron.unpack_half %word[0]
    iron.result %low : f32
  }
  %b = iron.routine %i : i32 -> f32 {
  ^bb0(%word: i32):
    %high = iron.unpack_half %word[1]
    iron.result %high : f32
  }
  %c = iron.routine %n : i32 -> f32 {
  ^bb0(%word: i32):
    %low = iron.unpack_half %word[0]
    iron.result %low : f32
  }
}
