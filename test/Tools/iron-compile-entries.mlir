// RUN: iron-compile %s --target nvidia --target floor -o %t.vkpack
// RUN: python %inputs/show_manifest.py %t.vkpack | FileCheck %s --implicit-check-not=variant

// Each target gets the first candidate that fits it.
// CHECK-LABEL: entry tuned
// CHECK: variant plain nvidia
// CHECK: tuning: {"THREADS": 512}
// CHECK: variant plain floor
// CHECK: tuning: {"THREADS": 128}
iron.kernel @tuned() tuning {THREADS = 512} threads 512 {}
iron.kernel @tuned() tuning {THREADS = 128} threads 128 {}
iron.kernel @tuned() tuning {THREADS = 64} threads 64 {}

// Kernels of one name make one entry, whose consts list the values of all.
// CHECK-LABEL: entry modes
// CHECK-NEXT: parameter {"dtype": "bool", "kind": "scalar", "name": "flag"}
// CHECK-NEXT: parameter {"dtype": "f32", "kind": "tensor", "name": "y", "role": "out", "shape": []}
// CHECK-NEXT: parameter {"kind": "const", "name": "mode", "values": ["fast", true]}
// CHECK: variant plain nvidia
// CHECK: constants: {"mode": "fast"}
// CHECK: variant plain floor
// CHECK: variant plain nvidia
// CHECK: constants: {"mode": true}
// CHECK: variant plain floor
iron.kernel @modes(scalar "flag" %flag: i1, out "y" %y: !iron.tensor<f32> [])
    constants {mode = "fast"} {
  %value = arith.uitofp %flag : i1 to f32
  iron.store %value, %y[] : f32 -> !iron.tensor<f32>
}
iron.kernel @modes(scalar "flag" %flag: i1, out "y" %y: !iron.tensor<f32> [])
    constants {mode = true} {
  %value = arith.uitofp %flag : i1 to f32
  iron.store %value, %y[] : f32 -> !iron.tensor<f32>
}

// Targets that get the same code share a module, and each has its own estimate.
// CHECK-LABEL: entry shared
// CHECK: variant plain nvidia
// CHECK: family: "nvidia"
// CHECK: module: [[SHARED:.*]]
// CHECK: variant plain floor
// CHECK: family: "floor"
// CHECK: module: [[SHARED]]
iron.kernel @shared() {}
