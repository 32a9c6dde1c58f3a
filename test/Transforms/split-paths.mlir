// RUN: iron-opt %s --iron-split-paths | FileCheck %s

// EXAMPLE: --iron-split-paths
// The second branch depends only on what the first yields, so there are two paths and not four.
// CHECK-LABEL: iron.op @in_parts
// CHECK:       %[[LONG:.*]] = arith.cmpi sgt
// CHECK:       %[[SHORT:.*]] = arith.xori %[[LONG]], %true
// CHECK:       %[[PASSES:.*]] = arith.ori %[[SHORT]], %even
// CHECK:       iron.require %[[PASSES]], "a long row must be even"
// CHECK:       iron.path [%[[LONG]]] {
// CHECK-NEXT:    iron.call @split(scalar "parts" %c4_i64
// CHECK-NEXT:    iron.call @finish()
// CHECK-NEXT:  }
// CHECK:       iron.path [%[[SHORT]]] {
// CHECK-NEXT:    iron.call @finish()
// CHECK-NEXT:  }
// CHECK-NEXT:  }
iron.op @in_parts(scalar "n" %n: i64, scalar "even" %even: i1) {
  %one = arith.constant 1 : i64
  %four = arith.constant 4 : i64
  %is_long = arith.cmpi sgt, %n, %four : i64
  %parts = scf.if %is_long -> i64 {
    iron.require %even, "a long row must be even"
    scf.yield %four : i64
  } else {
    scf.yield %one : i64
  }
  %is_split = arith.cmpi sgt, %parts, %one : i64
  scf.if %is_split {
    iron.call @split(scalar "parts" %parts: i64)
  }
  iron.call @finish()
}

// CHECK-LABEL: iron.op @opposites
// CHECK:       iron.path
// CHECK-NEXT:    iron.call @less()
// CHECK-NEXT:  }
// CHECK-NEXT:  iron.path
// CHECK-NEXT:    iron.call @not_less()
// CHECK-NEXT:  }
// CHECK-NEXT:  }
iron.op @opposites(scalar "a" %a: i64, scalar "b" %b: i64) {
  %less = arith.cmpi slt, %a, %b : i64
  scf.if %less {
    iron.call @less()
  }
  %not_less = arith.cmpi sge, %a, %b : i64
  scf.if %not_less {
    iron.call @not_less()
  }
}

// CHECK-LABEL: iron.op @independent
// CHECK-COUNT-4: iron.path [%{{.*}}, %{{.*}}] {
// CHECK-NOT:   iron.path
iron.op @independent(scalar "a" %a: i1, scalar "b" %b: i1) {
  scf.if %a {
    iron.call @first()
  }
  scf.if %b {
    iron.call @second()
  }
}

// CHECK-LABEL: iron.op @never
// CHECK:       iron.require %false, "no call will do"
// CHECK-NEXT:  iron.path [] refused {
// CHECK-NEXT:  }
iron.op @never() {
  iron.call @first()
  %never = arith.constant false
  iron.require %never, "no call will do"
  iron.call @second()
}
