// RUN: iron-opt %s -split-input-file -verify-diagnostics --iron-gate-types | FileCheck %s

#floor = #iron.target<shared_bytes = 16384, max_threads = 128>
#rich = #iron.target<shared_bytes = 16384, max_threads = 128, features = [
  "shaderFloat16", "shaderRoundingModeRTEFloat16", "shaderDenormPreserveFloat16",
  "storageBuffer16BitAccess", "shaderIntegerDotProduct"]>
#flushing = #iron.target<shared_bytes = 16384, max_threads = 128,
                         features = ["shaderFloat16", "shaderRoundingModeRTEFloat16"]>
!halves = !iron.array<?xf16, global>
!floats = !iron.array<?xf32, global>
!words = !iron.array<?xi32, global>

// EXAMPLE: --iron-gate-types
// The target has no 16-bit storage, so the read picks half of a word, and the write is two atomics.
// CHECK-LABEL: @narrow_on_the_floor
// CHECK: %[[X:.*]] = iron.buffer "x" : !iron.array<?xi32, global>
// CHECK: %[[WORD:.*]] = iron.read %[[X]]{{.*}} -> i32
// CHECK: %[[SHIFTED:.*]] = arith.shrui %[[WORD]]
// CHECK: %[[HALF:.*]] = arith.andi %[[SHIFTED]], %c65535
// CHECK: iron.atomic and %{{.*}}, %[[X]][%[[AT:.*]]]
// CHECK: %[[PLACED:.*]] = arith.shli %[[HALF]]
// CHECK: iron.atomic or %[[PLACED]], %[[X]][%[[AT]]]
// CHECK-NOT: iron.write
iron.kernel @narrow_on_the_floor() attributes {target = #floor} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !halves
  %v = iron.read %x[%i] : !halves -> f16
  iron.write %v, %x[%i] : f16 -> !halves
}

// CHECK-LABEL: @narrow_with_storage
// CHECK: iron.read {{.*}} : !iron.array<?xi16, global> -> i16
// CHECK: iron.write {{.*}} : i16 -> !iron.array<?xi16, global>
// CHECK-NOT: iron.atomic
iron.kernel @narrow_with_storage() attributes {target = #rich} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !halves
  %v = iron.read %x[%i] : !halves -> f16
  iron.write %v, %x[%i] : f16 -> !halves
}

// Storage features are for buffers, so shared memory still needs atomics.
// CHECK-LABEL: @narrow_in_shared_memory
// CHECK: iron.alloc at 16 : !iron.array<32xi32, shared>
// CHECK: %[[ONE:.*]] = arith.constant 15360 : i32
// CHECK: iron.atomic and
// CHECK: arith.shli %[[ONE]]
// CHECK: iron.atomic or
iron.kernel @narrow_in_shared_memory() attributes {target = #rich} {
  %i = iron.thread_id
  %s = iron.alloc at 16 : !iron.array<63xf16, shared>
  %one = arith.constant 1.0 : f16
  iron.write %one, %s[%i] : f16 -> !iron.array<63xf16, shared>
}

// CHECK-LABEL: @vectors_stay_packed
// CHECK: %[[WORDS:.*]] = iron.read {{.*}} -> vector<4xi32>
// CHECK-NEXT: iron.write %[[WORDS]], {{.*}} : vector<4xi32> ->
iron.kernel @vectors_stay_packed() attributes {target = #floor} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !halves
  %v = iron.read %x[%i] : !halves -> vector<8xf16>
  iron.write %v, %x[%i] : vector<8xf16> -> !halves
}

// CHECK-LABEL: @private_arrays
// CHECK: iron.alloc : !iron.array<4xi32, private>
// CHECK: iron.alloc : !iron.array<16xi32, private>
iron.kernel @private_arrays() attributes {target = #floor} {
  %i = iron.thread_id
  %packed = iron.alloc : !iron.array<16xi8, private>
  %unpacked = iron.alloc : !iron.array<16xi8, private>
  %v = iron.read %packed[%i] : !iron.array<16xi8, private> -> vector<4xi8>
  %e = vector.extract %v[1] : i8 from vector<4xi8>
  iron.write %e, %unpacked[%i] : i8 -> !iron.array<16xi8, private>
}

// An array keeps its vectors only if all its accesses are alike.
// CHECK-LABEL: @private_vectors
// CHECK: %[[WORDS:.*]] = iron.read {{.*}} !iron.array<8xi32, private> -> vector<4xi32>
// CHECK-NEXT: iron.write %[[WORDS]]
// CHECK-COUNT-3: iron.read {{.*}} !iron.array<8xf32, private> -> f32
iron.kernel @private_vectors() attributes {target = #floor} {
  %i = iron.thread_id
  %alike = iron.alloc : !iron.array<16xf16, private>
  %mixed = iron.alloc : !iron.array<8xf32, private>
  %v = iron.read %alike[%i] : !iron.array<16xf16, private> -> vector<8xf16>
  iron.write %v, %alike[%i] : vector<8xf16> -> !iron.array<16xf16, private>
  %pair = iron.read %mixed[%i] : !iron.array<8xf32, private> -> vector<2xf32>
  %one = iron.read %mixed[%i] : !iron.array<8xf32, private> -> f32
  iron.write %pair, %mixed[%i] : vector<2xf32> -> !iron.array<8xf32, private>
  iron.write %one, %mixed[%i] : f32 -> !iron.array<8xf32, private>
}

// CHECK-LABEL: @native_halves
// CHECK: arith.truncf %{{.*}} {iron.exact} : f32 to f16
// CHECK: arith.extf %{{.*}} {iron.exact} : f16 to f32
iron.kernel @native_halves() attributes {target = #rich} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !floats
  %v = iron.argument "v" : f32
  %half = arith.truncf %v : f32 to f16
  %back = arith.extf %half : f16 to f32
  iron.write %back, %x[%i] : f32 -> !floats
}

// A device that may flush denormals converts normal numbers, and the rest are worked out.
// CHECK-LABEL: @mended_halves
// CHECK: iron.routine {{.*}} : i32 -> f32
// CHECK: %[[WIDE:.*]] = iron.unpack_half
// CHECK: arith.maxui
// CHECK: iron.routine {{.*}} : f32 -> i32
// CHECK: math.roundeven
// CHECK: arith.truncf %{{.*}} {iron.exact} : f32 to f16
// CHECK: arith.select
iron.kernel @mended_halves() attributes {target = #flushing} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !halves
  %v = iron.read %x[%i] : !halves -> f16
  %wide = arith.extf %v : f16 to f32
  %sum = arith.addf %wide, %wide : f32
  %half = arith.truncf %sum : f32 to f16
  iron.write %half, %x[%i] : f16 -> !halves
}

// CHECK-LABEL: @rounded_in_any_mode
// CHECK-NOT: f16
// CHECK: math.roundeven
// CHECK-NOT: f16
// CHECK: iron.atomic
iron.kernel @rounded_in_any_mode() attributes {target = #floor} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !halves
  %v = iron.argument "v" : f32
  %half = arith.truncf %v : f32 to f16
  iron.write %half, %x[%i] : f16 -> !halves
}

// A half that is widened at once never becomes bits.
// CHECK-LABEL: @round_trips
// CHECK: %[[V:.*]] = iron.argument "v"
// CHECK-NEXT: %[[ROUNDED:.*]] = iron.routine %[[V]] : f32 -> f32
// CHECK-NOT: iron.routine
// CHECK: arith.addf %[[ROUNDED]], %[[V]]
iron.kernel @round_trips() attributes {target = #flushing} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !floats
  %v = iron.argument "v" : f32
  %half = arith.truncf %v : f32 to f16
  %rounded = arith.extf %half : f16 to f32
  %whole = arith.truncf %v {iron.lossless} : f32 to f16
  %same = arith.extf %whole : f16 to f32
  %sum = arith.addf %rounded, %same : f32
  iron.write %sum, %x[%i] : f32 -> !floats
}

// CHECK-LABEL: @bfloats_by_integers
// CHECK-NOT: bf16
// CHECK: %[[ROUNDED:.*]] = arith.select
// CHECK: arith.shli %[[ROUNDED]], %c16
// CHECK-NOT: bf16
// CHECK: iron.write
iron.kernel @bfloats_by_integers() attributes {target = #rich} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !floats
  %v = iron.argument "v" : f32
  %half = arith.truncf %v : f32 to bf16
  %back = arith.extf %half : bf16 to f32
  iron.write %back, %x[%i] : f32 -> !floats
}

// CHECK-LABEL: @signed_bytes
// CHECK: %[[BYTE:.*]] = arith.andi %{{.*}}, %c255
// CHECK: %[[TOP:.*]] = arith.shli %[[BYTE]], %c24
// CHECK: arith.shrsi %[[TOP]], %c24
iron.kernel @signed_bytes() attributes {target = #floor} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !words
  %byte = arith.trunci %i : i32 to i8
  %wide = arith.extsi %byte : i8 to i32
  iron.write %wide, %x[%i] : i32 -> !words
}

// CHECK-LABEL: @packed_dot_kept
// CHECK: iron.packed_dot
iron.kernel @packed_dot_kept() attributes {target = #rich} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !words
  %sum = iron.packed_dot %i, %i, %i
  iron.write %sum, %x[%i] : i32 -> !words
}

// CHECK-LABEL: @packed_dot_spelt_out
// CHECK-COUNT-4: arith.muli
// CHECK-NOT: iron.packed_dot
iron.kernel @packed_dot_spelt_out() attributes {target = #floor} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !words
  %sum = iron.packed_dot %i, %i, %i
  iron.write %sum, %x[%i] : i32 -> !words
}

// An index outside the table is clamped to a zero at its end.
// CHECK-LABEL: @table_of_bytes
// CHECK: %[[AT:.*]] = arith.minui %{{.*}}, %c2_
// CHECK: iron.lookup %[[AT]] in dense<[255, 5, 0]> : tensor<3xi32> : i32 -> i32
iron.kernel @table_of_bytes() attributes {target = #floor} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !words
  %byte = iron.lookup %i in dense<[-1, 5]> : tensor<2xi8> : i32 -> i8
  %wide = arith.extui %byte : i8 to i32
  iron.write %wide, %x[%i] : i32 -> !words
}

// An i64 travels as two words, the low one first.
// CHECK-LABEL: @long_integers
// CHECK: iron.lookup {{.*}} dense<[3, 0]>
// CHECK: iron.lookup {{.*}} dense<[1, 0]>
// CHECK-COUNT-2: iron.shuffle {{.*}} xor from {{.*}} : i32
// CHECK: iron.write {{.*}} : vector<2xi32> -> !iron.array<?xi32, global>
iron.kernel @long_integers() attributes {target = #floor} {
  %i = iron.thread_id
  %x = iron.buffer "x" : !iron.array<?xi64, global>
  %long = iron.lookup %i in dense<4294967299> : tensor<1xi64> : i32 -> i64
  %other = iron.shuffle %long xor from %i : i64
  iron.write %other, %x[%i] : i64 -> !iron.array<?xi64, global>
}

// CHECK-LABEL: @booleans_in_memory
// CHECK: %[[WORD:.*]] = iron.read {{.*}} : !iron.array<8xi32, shared> -> i32
// CHECK: %[[TRUTH:.*]] = arith.cmpi ne, %[[WORD]], %c0
// CHECK: %[[BACK:.*]] = arith.select %[[TRUTH]], %c1_{{.*}}, %c0_
// CHECK: iron.write %[[BACK]]
iron.kernel @booleans_in_memory() attributes {target = #floor} {
  %i = iron.thread_id
  %s = iron.alloc at 0 : !iron.array<8xi1, shared>
  %v = iron.read %s[%i] : !iron.array<8xi1, shared> -> i1
  iron.write %v, %s[%i] : i1 -> !iron.array<8xi1, shared>
}

// -----

iron.kernel @k() attributes {target = #iron.target<shared_bytes = 16384, max_threads = 128>} {
  %i = iron.thread_id
  %v = vector.from_elements %i, %i : vector<2xi32>
  // expected-error @below {{a vector can only be read, written, built and taken apart}}
  %sum = arith.addi %v, %v : vector<2xi32>
}
