// RUN: iron-opt %s --iron-expand-tiles \
// RUN:   | FileCheck %s --implicit-check-not='{{iron\.(reshape|slice|concat|scan|take)}}'

// CHECK-LABEL: @unit_axes_move_nothing
// CHECK: %[[T:.*]] = iron.splat
// CHECK-NEXT: %[[LINE:.*]] = iron.squeeze %[[T]] at 0
// CHECK-NEXT: %[[COLUMN:.*]] = iron.expand_dims %[[LINE]] at 1
// CHECK-NEXT: arith.negf %[[COLUMN]]
iron.kernel @unit_axes_move_nothing(scalar "v" %v: f32) {
  %t = iron.splat %v : tensor<1x8xf32>
  %column = iron.reshape %t : tensor<1x8xf32> -> tensor<8x1xf32>
  %use = arith.negf %column : tensor<8x1xf32>
}

// Element [i, j] is number 2i + j, which was at [number / 3 % 4, number % 3].
// CHECK-LABEL: @reshape
// CHECK: %[[T:.*]] = iron.splat %v
// CHECK: %[[I:.*]] = iron.broadcast {{.*}} tensor<6x1xi32> ->
// CHECK: %[[J:.*]] = iron.broadcast {{.*}} tensor<1x2xi32> ->
// CHECK: %[[TWO:.*]] = iron.splat %c2_
// CHECK: %[[START:.*]] = arith.muli %[[I]], %[[TWO]]
// CHECK: %[[NUMBER:.*]] = arith.addi %[[START]], %[[J]]
// CHECK: %[[THREE:.*]] = iron.splat %c3_
// CHECK: %[[ROWS:.*]] = arith.divui %[[NUMBER]], %[[THREE]]
// CHECK: %[[FOUR:.*]] = iron.splat %c4_
// CHECK: %[[ROW:.*]] = arith.remui %[[ROWS]], %[[FOUR]]
// CHECK: %[[WIDTH:.*]] = iron.splat %c3_
// CHECK: %[[COLUMN:.*]] = arith.remui %{{.*}}, %[[WIDTH]]
// CHECK: iron.take %[[T]][%[[ROW]], %[[COLUMN]]] {{.*}} -> tensor<6x2xf32>
iron.kernel @reshape(scalar "v" %v: f32) {
  %t = iron.splat %v : tensor<4x3xf32>
  %pairs = iron.reshape %t : tensor<4x3xf32> -> tensor<6x2xf32>
}

// EXAMPLE: --iron-expand-tiles
// A slice becomes a tile of the indices that it reads.
// CHECK-LABEL: @slice
// CHECK: %[[T:.*]] = iron.splat %v
// CHECK: %[[I:.*]] = iron.iota : tensor<4xi32>
// CHECK: %[[STEP:.*]] = iron.splat %c-2_
// CHECK: %[[SCALED:.*]] = arith.muli %[[I]], %[[STEP]]
// CHECK: %[[START:.*]] = iron.splat %c7_
// CHECK: %[[AT:.*]] = arith.addi %[[SCALED]], %[[START]]
// CHECK: iron.take %[[T]][%[[AT]]]
iron.kernel @slice(scalar "v" %v: f32) {
  %t = iron.splat %v : tensor<8xf32>
  %odd = iron.slice %t from [7] by [-2] : tensor<8xf32> -> tensor<4xf32>
}

// CHECK-LABEL: @concat
// CHECK: %[[A:.*]] = iron.splat %v : tensor<3xf32>
// CHECK: %[[B:.*]] = iron.splat %v : tensor<5xf32>
// CHECK: %[[I:.*]] = iron.iota : tensor<8xi32>
// CHECK: %[[FRONT:.*]] = iron.take %[[A]]
// CHECK: %[[START:.*]] = iron.splat %c3_
// CHECK: %[[AT:.*]] = arith.subi %[[I]], %[[START]]
// CHECK: %[[BACK:.*]] = iron.take %[[B]][%[[AT]]]
// CHECK: %[[SEAM:.*]] = iron.splat %c3_
// CHECK: %[[PAST:.*]] = arith.cmpi sge, %[[I]], %[[SEAM]]
// CHECK: arith.select %[[PAST]], %[[BACK]], %[[FRONT]]
iron.kernel @concat(scalar "v" %v: f32) {
  %a = iron.splat %v : tensor<3xf32>
  %b = iron.splat %v : tensor<5xf32>
  %both = iron.concat %a, %b along 0 : tensor<3xf32>, tensor<5xf32> -> tensor<8xf32>
}

// Nine elements take four rounds. One with none before it keeps its value.
// CHECK-LABEL: @scan
// CHECK: %[[T:.*]] = iron.splat %v
// CHECK: scf.for %[[ROUND:.*]] = %c0{{.*}} to %c4{{.*}} iter_args(%[[RUNNING:.*]] = %[[T]])
// CHECK: arith.shli %c1_{{.*}}, %[[ROUND]]
// CHECK: %[[AT:.*]] = arith.subi
// CHECK: %[[EARLIER:.*]] = iron.take %[[RUNNING]][%[[AT]]]
// CHECK: %[[PRODUCT:.*]] = arith.mulf %[[EARLIER]], %[[RUNNING]]
// CHECK: %[[EXISTS:.*]] = arith.cmpi sge, %[[AT]]
// CHECK: %[[NEXT:.*]] = arith.select %[[EXISTS]], %[[PRODUCT]], %[[RUNNING]]
// CHECK: scf.yield %[[NEXT]]
iron.kernel @scan(scalar "v" %v: f32) {
  %t = iron.splat %v : tensor<9xf32>
  %products = iron.scan mul %t along 0 : tensor<9xf32> -> tensor<9xf32>
}

// CHECK-LABEL: @scan_of_one
// CHECK: %[[T:.*]] = iron.splat %v
// CHECK: arith.negf %[[T]]
iron.kernel @scan_of_one(scalar "v" %v: f32) {
  %t = iron.splat %v : tensor<1xf32>
  %sums = iron.scan add %t along 0 : tensor<1xf32> -> tensor<1xf32>
  %use = arith.negf %sums : tensor<1xf32>
}
