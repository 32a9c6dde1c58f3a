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
