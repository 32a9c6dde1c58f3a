// RUN: iron-opt %s --iron-expand-atomics | FileCheck %s --implicit-check-not=iron.atomic

!words = !iron.array<8xi32, shared>

// CHECK-LABEL: @native
// CHECK: iron.atomic add %i,
// CHECK-NEXT: iron.atomic exchange %i, {{.*}} expected %i
iron.kernel @native(scalar "i" %i: i32) {
  %s = iron.alloc at 0 : !words
  %0 = iron.atomic add %i, %s[%i] : i32 -> !words
  %1 = iron.atomic exchange %i, %s[%i] expected %i : i32 -> !words
}

// CHECK-LABEL: @product
// CHECK: iron.atomic or %c0
// CHECK: arith.muli %{{.*}}, %i
// CHECK: iron.atomic exchange
iron.kernel @product(scalar "i" %i: i32) {
  %s = iron.alloc at 0 : !words
  %0 = iron.atomic mul %i, %s[%i] : i32 -> !words
}

// EXAMPLE: --iron-expand-atomics
// The loop compares bits, so a NaN cannot keep it going.
// CHECK-LABEL: @float
// CHECK: %[[WORDS:.*]] = iron.buffer "y" aliases "x" : !iron.array<?xi32, global>
// CHECK: %[[FIRST:.*]] = iron.atomic or %c0{{.*}}, %[[WORDS]][%i]
// CHECK: %[[LAST:.*]] = scf.while (%[[ASSUMED:.*]] = %[[FIRST]])
// CHECK: %[[OLD:.*]] = arith.bitcast %[[ASSUMED]] : i32 to f32
// CHECK: arith.addf %[[OLD]], %v
// CHECK: %[[FOUND:.*]] = iron.atomic exchange %{{.*}}, %[[WORDS]][%i] expected %[[ASSUMED]]
// CHECK: %[[CHANGED:.*]] = arith.cmpi ne, %[[FOUND]], %[[ASSUMED]]
// CHECK: scf.condition(%[[CHANGED]]) %[[FOUND]]
// CHECK: %[[RESULT:.*]] = arith.bitcast %[[LAST]] : i32 to f32
// CHECK: arith.negf %[[RESULT]]
iron.kernel @float(scalar "i" %i: i32, scalar "v" %v: f32) {
  %y = iron.buffer "y" aliases "x" : !iron.array<?xf32, global>
  %old = iron.atomic add %v, %y[%i] : f32 -> !iron.array<?xf32, global>
  %use = arith.negf %old : f32
}

// Only the byte's own bits may change, and only if they are the expected ones.
// CHECK-LABEL: @byte
// CHECK: %[[WORDS:.*]] = iron.alloc at 16 : !iron.array<3xi32, shared>
// CHECK: %[[AT:.*]] = arith.shrui %i, %c2_
// CHECK: %[[PLACE:.*]] = arith.andi %i, %c3_
// CHECK: %[[SHIFT:.*]] = arith.muli %[[PLACE]], %c8_
// CHECK: iron.atomic or %c0{{.*}}, %[[WORDS]][%[[AT]]]
// CHECK: arith.shrui %[[ASSUMED:.*]], %[[SHIFT]]
// CHECK: %[[OLD:.*]] = arith.extui
// CHECK: %[[GIVEN:.*]] = arith.extui %v
// CHECK: %[[EXPECTED:.*]] = arith.extui %e
// CHECK: %[[SAME:.*]] = arith.cmpi eq, %[[OLD]], %[[EXPECTED]]
// CHECK: %[[NEW:.*]] = arith.select %[[SAME]], %[[GIVEN]], %[[OLD]]
// CHECK: %[[FLIPS:.*]] = arith.xori %[[OLD]], %[[NEW]]
// CHECK: %[[PLACED:.*]] = arith.shli %[[FLIPS]], %[[SHIFT]]
// CHECK: %[[WANTED:.*]] = arith.xori %[[PLACED]], %[[ASSUMED]]
// CHECK: iron.atomic exchange %[[WANTED]], %[[WORDS]][%[[AT]]] expected %[[ASSUMED]]
iron.kernel @byte(scalar "i" %i: i32, scalar "v" %v: i8, scalar "e" %e: i8) {
  %s = iron.alloc at 16 : !iron.array<9xi8, shared>
  %old = iron.atomic exchange %v, %s[%i] expected %e : i8 -> !iron.array<9xi8, shared>
}
