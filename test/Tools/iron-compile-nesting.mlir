// The deepest nest compiles, which it would not if a pass took time exponential in the depth.
// RUN: python %inputs/nest_loops.py 128 > %t.deepest.mlir
// RUN: iron-compile %t.deepest.mlir --target floor -o %t.vkpack

// RUN: python %inputs/nest_loops.py 129 > %t.too-deep.mlir
// RUN: not iron-compile %t.too-deep.mlir --target floor -o %t.vkpack 2>&1 | FileCheck %s
// CHECK: too-deep.mlir:131:1: error: loops and branches nest past the limit of 128
