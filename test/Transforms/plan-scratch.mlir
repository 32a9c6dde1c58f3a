// RUN: iron-opt %s --iron-split-paths --iron-plan-scratch | FileCheck %s

!row = !iron.tensor<?xf32>

// EXAMPLE: --iron-split-paths --iron-plan-scratch
// The first tensor is dead before the third is written. One that no call uses is gone.
// CHECK-LABEL: iron.op @chain
// CHECK:       iron.path
// CHECK-NEXT:    iron.scratch [%{{.*}}] live [0, 1]
// CHECK-NEXT:    iron.scratch [%{{.*}}] live [1, 2]
// CHECK-NEXT:    iron.scratch [%{{.*}}] live [2, 3]
// CHECK-NEXT:    iron.call
iron.op @chain(in "x" %x: !row ["N"], out "y" %y: !row ["N"]) {
  %n = iron.dim i64 "N"
  %first = iron.scratch [%n] : !row
  %second = iron.scratch [%n] : !row
  %third = iron.scratch [%n] : !row
  %unused = iron.scratch [%n] : !row
  iron.call @step(in "x" %x: !row, out "y" %first: !row)
  iron.call @step(in "x" %first: !row, out "y" %second: !row)
  iron.call @step(in "x" %second: !row, out "y" %third: !row)
  iron.call @step(in "x" %third: !row, out "y" %y: !row)
}

// Each path has ranges of its own, and the use of a view counts.
// CHECK-LABEL: iron.op @by_path
// CHECK:       iron.scratch [%{{.*}}] live [0, 2]
// CHECK:       iron.scratch [%{{.*}}] live [0, 1]
iron.op @by_path(out "y" %y: !row ["N"], scalar "c" %c: i1, scalar "i" %i: i64) {
  %n = iron.dim i64 "N"
  %whole = iron.scratch [%n] : !row
  iron.call @fill(out "y" %whole: !row)
  scf.if %c {
    iron.call @fill(out "y" %y: !row)
  }
  %part = iron.subview i64 %whole[%i] sizes [%i] strides [%i] : !row -> !row
  iron.call @step(in "x" %part: !row, out "y" %y: !row)
}
