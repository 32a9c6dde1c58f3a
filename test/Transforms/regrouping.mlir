// RUN: iron-opt %s --iron-expand-tiles --iron-assign-layouts --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not='{{iron\.(take|convert_layout)}}'

#plain = #iron.target<shared_bytes = 16384, max_threads = 128>
!line = !iron.tensor<?xf32>
!matrix = !iron.tensor<?x?xf32>

// A split parts the lanes between the two axes.
// CHECK-LABEL: @split
// CHECK: iron.reshape {{.*}} : tensor<1024xf32, #iron.blocked<<vector 4, lanes 128 by 1>>>
// CHECK-SAME: -> tensor<32x32xf32, #iron.blocked<<lanes 16 by 8>, <vector 4, lanes 8 by 1>>>
iron.kernel @split(in "x" %x: !line ["L"], out "y" %y: !matrix ["M", "N"], scalar "i" %i: i32)
    attributes {target = #plain} {
  %a = iron.load %x[%i] : !line -> tensor<1024xf32>
  %b = iron.reshape %a : tensor<1024xf32> -> tensor<32x32xf32>
  iron.store %b, %y[%i, %i] : tensor<32x32xf32> -> !matrix
}

// Other shapes are reached one split or merge at a time. The outer size need be no power of two.
// CHECK-LABEL: @in_steps
// CHECK: iron.reshape {{.*}} -> tensor<48x2x16xf32,
// CHECK-NEXT: iron.reshape {{.*}} -> tensor<96x16xf32,
iron.kernel @in_steps(inout "x" %x: !matrix ["M", "N"], scalar "i" %i: i32)
    attributes {target = #plain} {
  %a = iron.load %x[%i, %i] : !matrix -> tensor<48x32xf32>
  %b = iron.reshape %a : tensor<48x32xf32> -> tensor<96x16xf32>
  iron.store %b, %x[%i, %i] : tensor<96x16xf32> -> !matrix
}

// After a transpose, the merged axis's neighbours lie in far threads.
// CHECK-LABEL: @transposed
// CHECK: iron.transpose
// CHECK-NEXT: iron.convert_layout
// CHECK-NEXT: iron.reshape
iron.kernel @transposed(in "x" %x: !matrix ["M", "N"], out "y" %y: !line ["L"], scalar "i" %i: i32)
    attributes {target = #plain} {
  %a = iron.load %x[%i, %i] : !matrix -> tensor<32x32xf32>
  %t = iron.transpose %a [1, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
  %b = iron.reshape %t : tensor<32x32xf32> -> tensor<1024xf32>
  iron.store %b, %y[%i] : tensor<1024xf32> -> !line
}
