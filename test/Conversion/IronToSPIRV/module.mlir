// RUN: iron-opt %s -split-input-file --convert-iron-to-spirv | FileCheck %s

#floor = #iron.target<shared_bytes = 16384, max_threads = 128>
!words = !iron.array<?xi32, global>

// EXAMPLE: --convert-iron-to-spirv
// Each thread writes the launch argument N to its own element of y.
// CHECK-LABEL: spirv.module
// CHECK-SAME: arguments = ["N"], bindings = ["y"]
// CHECK: spirv.Store "StorageBuffer"
iron.kernel @fill() attributes {target = #floor, workgroup_size = 64} {
  %y = iron.buffer "y" : !words
  %n = iron.argument "N" : i32
  %thread = iron.thread_id
  iron.write %n, %y[%thread] : i32 -> !words
}

// Each width of access is a variable on the buffer's binding, and arguments are not repeated.
// CHECK-LABEL: spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []>
// CHECK-SAME: iron.launch = {arguments = ["eps", "N"], bindings = ["y", "x"],
// CHECK-SAME: grid = ["cdiv(N, 4)"], rules = ["N % 4 == 0"]}
// CHECK-DAG: @arguments : !spirv.ptr<!spirv.struct<(i32 [0], i32 [4])>, PushConstant>
// CHECK-DAG: @buffer1_by16 bind(0, 1) {non_writable, restrict}
// CHECK-DAG: @buffer0_by16 bind(0, 0) {aliased}
// CHECK-DAG: @buffer0_by4 bind(0, 0) {aliased}
// CHECK-DAG: built_in("LocalInvocationIndex")
// CHECK-DAG: built_in("WorkgroupId")
// CHECK: spirv.func @main
// CHECK: spirv.Bitcast %{{.*}} : i32 to f32
// CHECK: spirv.CompositeExtract %{{.*}}[2 : i32] : vector<3xi32>
// CHECK: spirv.EntryPoint "GLCompute" @main, @LocalInvocationIndex, @WorkgroupId
// CHECK: spirv.ExecutionMode @main "LocalSize", 64, 1, 1
// CHECK-NOT: {{spirv.ExecutionMode|iron.kernel}}
iron.kernel @abi() attributes {target = #floor, workgroup_size = 64,
                               launch = {grid = ["cdiv(N, 4)"], rules = ["N % 4 == 0"]}} {
  %y = iron.buffer "y" : !words
  %x = iron.buffer "x" : !words
  %eps = iron.argument "eps" : f32
  %n = iron.argument "N" : i32
  %again = iron.argument "N" : i32
  %thread = iron.thread_id
  %group = iron.workgroup_id 2
  %v = iron.read %x[%thread] : !words -> vector<4xi32>
  iron.write %v, %y[%thread] : vector<4xi32> -> !words
  iron.write %n, %y[%group] : i32 -> !words
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128, subgroup_size = 32,
                       features = ["shaderRoundingModeRTEFloat32", "shaderRoundingModeRTEFloat16"]>

// Threads are numbered by subgroup. Float modes are asked for only at widths that are used.
// CHECK-LABEL: spirv.module
// CHECK-SAME: [Shader, GroupNonUniform, RoundingModeRTE], [SPV_KHR_float_controls]
// CHECK-DAG: built_in("SubgroupId")
// CHECK-DAG: built_in("SubgroupLocalInvocationId")
// CHECK: %[[FIRST:.*]] = spirv.IMul %{{.*}}, %cst32
// CHECK: spirv.IAdd %[[FIRST]]
// CHECK: spirv.ExecutionMode @main "RoundingModeRTE", 32
// CHECK-NOT: spirv.ExecutionMode
iron.kernel @subgroups() attributes {target = #target, workgroup_size = 64} {
  %thread = iron.thread_id
  %float = arith.sitofp %thread : i32 to f32
}

// CHECK-LABEL: spirv.module
// CHECK-SAME: [Shader, GroupNonUniform], []
// CHECK-NOT: RoundingModeRTE
iron.kernel @no_floats() attributes {target = #target, workgroup_size = 64} {
  %thread = iron.thread_id
}
