// RUN: iron-opt %s -split-input-file --convert-iron-to-spirv | FileCheck %s

#floor = #iron.target<shared_bytes = 16384, max_threads = 128>
!shared = !iron.array<64xi32, shared>

// The arena's unit is its widest access, and a word is a component of one.
// CHECK-LABEL: spirv.module Logical GLSL450
// CHECK: @arena : !spirv.ptr<!spirv.array<32 x vector<4xi32>>, Workgroup>
// CHECK: spirv.Variable : !spirv.ptr<!spirv.array<8 x f32>, Function>
iron.kernel @arena() attributes {target = #floor, workgroup_size = 64, shared_bytes = 512} {
  %i = iron.thread_id
  %own = iron.alloc : !iron.array<8xf32, private>
  %s = iron.alloc at 256 : !shared
  // CHECK: spirv.IAdd %{{.*}}, %cst16_
  // CHECK: spirv.Load "Workgroup" %{{.*}} : vector<4xi32>
  %v = iron.read %s[%i] : !shared -> vector<4xi32>
  // CHECK: spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>
  iron.barrier
  // Whole units of a constant are added after the shift, where a driver can fold them.
  // CHECK: %[[UNITS:.*]] = spirv.Constant 18 :
  // CHECK: %[[WORD:.*]] = spirv.IAdd %{{.*}}, %cst1_
  // CHECK: %[[UNIT:.*]] = spirv.ShiftRightArithmetic %[[WORD]], %cst2_
  // CHECK: spirv.IAdd %[[UNIT]], %[[UNITS]]
  // CHECK: spirv.BitwiseAnd %[[WORD]], %cst3_
  // CHECK: spirv.Store "Workgroup" %{{.*}} : i32
  %nine = arith.constant 9 : i32
  %further = arith.addi %i, %nine : i32
  iron.write %i, %s[%further] : i32 -> !shared
  // CHECK: spirv.AtomicAnd <Workgroup>
  %and = iron.atomic and %i, %s[%i] : i32 -> !shared
  // CHECK: spirv.AtomicOr <Device>
  %y = iron.buffer "y" : !iron.array<?xi32, global>
  %or = iron.atomic or %i, %y[%i] : i32 -> !iron.array<?xi32, global>
  // CHECK: spirv.ControlBarrier {{.*}} <AcquireRelease|UniformMemory|WorkgroupMemory>
  iron.barrier global
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128, subgroup_size = 8>
!shared = !iron.array<256xi32, shared>
!words = !iron.array<?xi32, global>
!lhs = !iron.fragment<8x8xi8, lhs>
!rhs = !iron.fragment<8x8xi8, rhs>
!acc = !iron.fragment<8x8xi32, acc>

// Fragments bring the Vulkan memory model, in which ordered accesses must say that they are.
// CHECK-LABEL: spirv.module Logical Vulkan
// CHECK-SAME: VulkanMemoryModel{{.*}}CooperativeMatrixKHR, Int8
// CHECK: @arena : !spirv.ptr<!spirv.array<128 x vector<2xi32>>, Workgroup>
iron.kernel @fragments() attributes {target = #target, workgroup_size = 8, shared_bytes = 1024} {
  %i = iron.subgroup_id
  %s = iron.alloc at 0 : !shared
  // CHECK: spirv.KHR.CooperativeMatrixLoad {{.*}} <RowMajor>, <NonPrivatePointer> {{.*}} MatrixA>
  %a = iron.fragment_load %s[%i] stride 2 unit 8 : !shared -> !lhs
  // CHECK: spirv.KHR.CooperativeMatrixLoad {{.*}} <ColumnMajor>, {{.*}} MatrixB>
  %b = iron.fragment_load %s[%i] stride 2 unit 8 column_major : !shared -> !rhs
  // CHECK: spirv.CompositeConstruct {{.*}} !spirv.coopmatrix<8x8xi32, Subgroup, MatrixAcc>
  %c = iron.fragment_splat %i : !acc
  // CHECK: spirv.KHR.CooperativeMatrixMulAdd {{.*}} <ASigned|BSigned|CSigned|ResultSigned>
  %d = iron.fragment_dot %a, %b, %c : !lhs, !rhs -> !acc
  // CHECK: spirv.KHR.CooperativeMatrixLength
  %length = iron.fragment_length !acc
  // A stride of 3 runs of 16 bytes is 6 of this arena's units.
  // CHECK: spirv.KHR.CooperativeMatrixStore {{.*}} %cst6_i32, <RowMajor>, <NonPrivatePointer>
  iron.fragment_store %d, %s[%i] stride 3 unit 16 : !acc -> !shared
  // CHECK: spirv.ControlBarrier {{.*}}UniformMemory|WorkgroupMemory|MakeAvailable|MakeVisible>
  iron.barrier global
  %x = iron.buffer "x" : !words
  %y = iron.buffer "y" : !words
  // CHECK: spirv.Load "StorageBuffer" %{{[0-9]+}} : i32
  %v = iron.read %x[%i] : !words -> i32
  // CHECK: spirv.Store "StorageBuffer" {{.*}} ["NonPrivatePointer"]
  iron.write %v, %y[%i] : i32 -> !words
  // CHECK: spirv.AtomicOr <QueueFamily>
  %old = iron.atomic or %v, %y[%i] : i32 -> !words
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
!words = !iron.array<?xi32, global>

// In the older memory model, a barrier orders only the buffers that are coherent.
// CHECK-LABEL: spirv.module Logical GLSL450
// CHECK: @buffer0_by4 {{.*}} stride=4> [0, NonWritable])>
// CHECK: @buffer1_by4 {{.*}} stride=4> [0, Coherent])>
iron.kernel @coherent() attributes {target = #target, workgroup_size = 64} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !words
  %y = iron.buffer "y" : !words
  %v = iron.read %x[%i] : !words -> i32
  iron.write %v, %y[%i] : i32 -> !words
  iron.barrier global
}

// CHECK-LABEL: spirv.module Logical GLSL450
// CHECK-NOT: Coherent
// CHECK: spirv.func
iron.kernel @no_global_barrier() attributes {target = #target, workgroup_size = 64} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !words
  %y = iron.buffer "y" : !words
  %v = iron.read %x[%i] : !words -> i32
  iron.write %v, %y[%i] : i32 -> !words
  iron.barrier
}

// An input that may be the output is neither read-only nor restricted.
// CHECK-LABEL: spirv.module Logical GLSL450
// CHECK: @buffer0_by4 bind(0, 0) {aliased} {{.*}} Coherent]
// CHECK: @buffer1_by4 bind(0, 1) {aliased} {{.*}} Coherent]
iron.kernel @aliases() attributes {target = #target, workgroup_size = 64} {
  %i = iron.thread_id
  %x = iron.buffer "x" aliases "x" : !words
  %y = iron.buffer "y" aliases "x" : !words
  %v = iron.read %x[%i] : !words -> i32
  iron.write %v, %y[%i] : i32 -> !words
  iron.barrier global
}

// CHECK-LABEL: spirv.module Logical GLSL450
iron.kernel @atomics() attributes {target = #target, workgroup_size = 64} {
  %i = iron.thread_id
  %y = iron.buffer "y" : !words
  // CHECK: spirv.AtomicIAdd <Device>
  %add = iron.atomic add %i, %y[%i] : i32 -> !words
  // CHECK: spirv.AtomicSMin <Device>
  %min = iron.atomic min %i, %y[%i] : i32 -> !words
  // CHECK: spirv.AtomicSMax <Device>
  %max = iron.atomic max %i, %y[%i] : i32 -> !words
  // CHECK: spirv.AtomicUMin <Device>
  %umin = iron.atomic umin %i, %y[%i] : i32 -> !words
  // CHECK: spirv.AtomicUMax <Device>
  %umax = iron.atomic umax %i, %y[%i] : i32 -> !words
  // CHECK: spirv.AtomicXor <Device>
  %xor = iron.atomic xor %i, %y[%i] : i32 -> !words
  // CHECK: spirv.AtomicExchange <Device>
  %exchange = iron.atomic exchange %i, %y[%i] : i32 -> !words
  %new = arith.constant 1 : i32
  %expected = arith.constant 2 : i32
  // CHECK: spirv.AtomicCompareExchange <Device> {{.*}}, %cst1_i32, %cst2_i32
  %old = iron.atomic exchange %new, %y[%i] expected %expected : i32 -> !words
}
