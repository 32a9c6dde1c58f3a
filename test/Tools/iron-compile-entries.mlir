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
// CHECK-NEXT: parameter {"kind": "const", "name": "mode", "values": ["fast", true]}
// CHECK: variant plain nvidia
// CHECK: constants: {"mode": "fast"}
// CHECK: variant plain floor
// CHECK: variant plain nvidia
// CHECK: constants: {"mode": true}
// CHECK: variant plain floor
iron.kernel @modes(scalar "flag" %flag: i1) constants {mode = "fast"} {}
iron.kernel @modes(scalar "flag" %flag: i1) constants {mode = true} {}
