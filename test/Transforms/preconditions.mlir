// A pass that is run too early says what is missing.

// RUN: split-file %s %t
// RUN: iron-opt %t/target.mlir -verify-diagnostics --iron-assign-layouts
// RUN: iron-opt %t/target.mlir -verify-diagnostics --iron-lower-collectives
// RUN: iron-opt %t/target.mlir -verify-diagnostics --iron-split-reductions
// RUN: iron-opt %t/target.mlir -verify-diagnostics --iron-stage
// RUN: iron-opt %t/target.mlir -verify-diagnostics --iron-plan-shared
// RUN: iron-opt %t/target.mlir -verify-diagnostics --iron-distribute
// RUN: iron-opt %t/target.mlir -verify-diagnostics --iron-gate-types
// RUN: iron-opt %t/target.mlir -verify-diagnostics --convert-iron-to-spirv
// RUN: iron-opt %t/layouts.mlir -split-input-file -verify-diagnostics --iron-split-reductions
// RUN: iron-opt %t/layouts.mlir -split-input-file -verify-diagnostics --iron-stage
// RUN: iron-opt %t/layouts.mlir -split-input-file -verify-diagnostics --iron-distribute
// RUN: iron-opt %t/layouts.mlir -split-input-file -verify-diagnostics --convert-iron-to-spirv
// RUN: iron-opt %t/plan.mlir -verify-diagnostics --iron-insert-barriers
// RUN: iron-opt %t/plan.mlir -verify-diagnostics --iron-distribute
// RUN: iron-opt %t/plan.mlir -verify-diagnostics --convert-iron-to-spirv
// RUN: iron-opt %t/parameters.mlir -verify-diagnostics --iron-distribute
// RUN: iron-opt %t/parameters.mlir -verify-diagnostics --iron-gate-types
// RUN: iron-opt %t/parameters.mlir -verify-diagnostics --convert-iron-to-spirv

//--- target.mlir
// expected-error @below {{needs a target}}
iron.kernel @k() {}

//--- layouts.mlir
// expected-error @below {{needs a workgroup size; run iron-assign-layouts first}}
iron.kernel @k() attributes {target = #iron.target<shared_bytes = 16384, max_threads = 128>} {}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() attributes {target = #target, workgroup_size = 64} {
  // expected-error @below {{gives a tile without a layout of its rank}}
  %tile = iron.iota : tensor<64xi32>
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() attributes {target = #target, workgroup_size = 64} {
  // expected-error @below {{gives a tile without a layout of its rank}}
  %tile = iron.iota : tensor<64xi32, #iron.blocked<<>, <>>>
}

//--- plan.mlir
#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() attributes {target = #target, workgroup_size = 64} {
  // expected-error @below {{has no offset; run iron-plan-shared first}}
  %stage = iron.stage : !iron.stage<64xf32, [1]>
}

//--- parameters.mlir
#target = #iron.target<shared_bytes = 16384, max_threads = 128>
// expected-error @below {{still has parameters; run iron-specialize first}}
iron.kernel @k(scalar "n" %n: i32) attributes {target = #target, workgroup_size = 64} {}
