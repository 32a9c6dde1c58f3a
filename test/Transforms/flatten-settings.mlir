// RUN: iron-opt %s --iron-flatten-settings | FileCheck %s

!row = !iron.tensor<?xf32>

// EXAMPLE: --iron-flatten-settings
// CHECK-LABEL: @epilogue
// CHECK-NOT: scf.if
// CHECK: %[[BIAS:.*]] = iron.load %bias
// CHECK: %[[SUM:.*]] = arith.addf %[[X:.*]], %[[BIAS]]
// CHECK: %[[Y:.*]] = arith.select %{{.*}}, %[[SUM]], %[[X]]
// CHECK: iron.store %[[Y]]
iron.kernel @epilogue(inout "x" %x: !iron.tensor<?xf32> ["N"], in "bias" %bias: !iron.tensor<?xf32> ["N"])
    specializations {bias = [true, false]} {
  %c0 = arith.constant 0 : i32
  %tile = iron.load %x[%c0] : !iron.tensor<?xf32> -> tensor<64xf32>
  %has_bias = iron.present "bias"
  %y = scf.if %has_bias -> tensor<64xf32> {
    %b = iron.load %bias[%c0] : !iron.tensor<?xf32> -> tensor<64xf32>
    %sum = arith.addf %tile, %b : tensor<64xf32>
    scf.yield %sum : tensor<64xf32>
  } else {
    scf.yield %tile : tensor<64xf32>
  }
  iron.store %y, %x[%c0] : tensor<64xf32> -> !iron.tensor<?xf32>
}

// CHECK-LABEL: @several_settings
// CHECK: %[[BOTH:.*]] = arith.andi
// CHECK-NEXT: %[[NEGATED:.*]] = arith.negf %v
// CHECK-NEXT: arith.select %[[BOTH]], %[[NEGATED]], %v
iron.kernel @several_settings(scalar "v" %v: f32) specializations {a = [1, 2], b = [1, 2]} {
  %true = arith.constant true
  %a = iron.setting_in "a" [1]
  %b = iron.setting_in "b" [2]
  %not_b = arith.xori %b, %true : i1
  %both = arith.andi %a, %not_b : i1
  %y = scf.if %both -> f32 {
    %negated = arith.negf %v : f32
    scf.yield %negated : f32
  } else {
    scf.yield %v : f32
  }
}

// CHECK-LABEL: @a_store_keeps_its_branch
// CHECK: scf.if
// CHECK-NEXT: iron.store
iron.kernel @a_store_keeps_its_branch(out "y" %y: !row ["N"], scalar "v" %v: f32)
    specializations {y = [true, false]} {
  %c0 = arith.constant 0 : i32
  %has_y = iron.present "y"
  scf.if %has_y {
    iron.store %v, %y[%c0] : f32 -> !row
  }
}

// CHECK-LABEL: @the_driver_cannot_fold_it
// CHECK: scf.if
// CHECK-NEXT: arith.negf
iron.kernel @the_driver_cannot_fold_it(scalar "v" %v: f32) specializations {a = [1, 2]} {
  %a = iron.setting_in "a" [1]
  %is_number = arith.cmpf ord, %v, %v : f32
  %both = arith.andi %a, %is_number : i1
  %y = scf.if %both -> f32 {
    %negated = arith.negf %v : f32
    scf.yield %negated : f32
  } else {
    scf.yield %v : f32
  }
}
