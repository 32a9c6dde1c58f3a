// RUN: iron-opt %s -split-input-file -verify-diagnostics --convert-iron-to-spirv | FileCheck %s

#target = #iron.target<shared_bytes = 16384, max_threads = 128>

// CHECK-LABEL: spirv.module
// CHECK-SAME: DotProduct, DotProductInput4x8BitPacked], [SPV_KHR_integer_dot_product]
iron.kernel @instructions() attributes {target = #target, workgroup_size = 64} {
  %i = iron.thread_id
  // CHECK: spirv.ConvertUToF
  %x = arith.uitofp %i : i32 to f32
  // CHECK: spirv.FMul %{{[0-9]+}}, %{{[0-9]+}} : f32
  %loose = arith.mulf %x, %x : f32
  // CHECK: spirv.FMul {{.*}} {no_contraction}
  %exact = arith.mulf %x, %x {iron.exact} : f32
  // CHECK: spirv.GL.Fma
  %fma = math.fma %x, %x, %x : f32
  // CHECK: spirv.SLessThanEqual
  %signed = arith.cmpi sle, %i, %i : i32
  // CHECK: spirv.UGreaterThan %
  %unsigned = arith.cmpi ugt, %i, %i : i32
  // CHECK: spirv.FUnordNotEqual
  %differs = arith.cmpf une, %x, %x : f32
  // CHECK: spirv.BitwiseXor
  %bits = arith.xori %i, %i : i32
  // CHECK: spirv.LogicalNotEqual
  %truth = arith.xori %signed, %differs : i1
  // CHECK: %[[PAIR:.*]] = spirv.CompositeConstruct
  %pair = vector.from_elements %i, %bits : vector<2xi32>
  // CHECK: %[[SECOND:.*]] = spirv.CompositeExtract %[[PAIR]][1 : i32]
  %second = vector.extract %pair[1] : i32 from vector<2xi32>
  // CHECK: %[[PRODUCT:.*]] = spirv.SDot {{.*}} <PackedVectorFormat4x8Bit>
  // CHECK: spirv.IAdd %[[PRODUCT]], %[[SECOND]]
  %dot = iron.packed_dot %i, %bits, %second
  // CHECK: %[[HALVES:.*]] = spirv.UMulExtended
  // CHECK: spirv.CompositeExtract %[[HALVES]][1 : i32]
  %high = iron.mul_high %i, %bits : i32
  // CHECK: spirv.SMulExtended
  %signed_high = iron.mul_high signed %i, %bits : i32
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @unexpanded() attributes {target = #target, workgroup_size = 64} {
  %x = iron.argument "x" : f32
  // expected-error @below {{'math.erf' op has no SPIR-V form on this target}}
  %y = math.erf %x : f32
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @no_subgroups() attributes {target = #target, workgroup_size = 64} {
  // expected-error @below {{'iron.subgroup_id' op has no SPIR-V form on this target}}
  %id = iron.subgroup_id
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128, subgroup_size = 8>

// CHECK-LABEL: spirv.module
// CHECK-SAME: [Shader, GroupNonUniform, GroupNonUniformShuffle, Int64]
// CHECK: %[[WORDS:.*]] = spirv.Constant dense<[3, 5, 0]>
// CHECK: %[[TABLE:.*]] = spirv.Variable init(%[[WORDS]])
// CHECK-NOT: spirv.Variable
iron.kernel @lanes_and_tables() attributes {target = #target, workgroup_size = 64} {
  %i = iron.thread_id
  // CHECK: spirv.GroupNonUniformShuffle <Subgroup>
  %named = iron.shuffle %i from %i : i32
  // CHECK: spirv.GroupNonUniformShuffleXor <Subgroup>
  %flipped = iron.shuffle %i xor from %i : i32
  // CHECK: spirv.SConvert %{{.*}} : i32 to i64
  %long = arith.extsi %i : i32 to i64
  // CHECK-COUNT-2: spirv.AccessChain %[[TABLE]][
  %entry = iron.lookup %i in dense<[3, 5, 0]> : tensor<3xi32> : i32 -> i32
  %again = iron.lookup %entry in dense<[3, 5, 0]> : tensor<3xi32> : i32 -> i32
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() attributes {target = #target, workgroup_size = 64} {
  %i = iron.thread_id
  // expected-error @below {{'iron.shuffle' op has no SPIR-V form on this target}}
  %other = iron.shuffle %i from %i : i32
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() attributes {target = #target, workgroup_size = 64} {
  %i = iron.thread_id
  %y = iron.buffer "y" : !iron.array<?xi32, global>
  // expected-error @below {{'iron.atomic' op has no SPIR-V form on this target}}
  %old = iron.atomic mul %i, %y[%i] : i32 -> !iron.array<?xi32, global>
}
