// RUN: rm -rf %t && split-file %s %t
// DEFINE: %{case} =
// DEFINE: %{fails} = not iron-compile %t/%{case}.mlir --target floor -o %t/k.vkpack 2>&1 \
// DEFINE:   | FileCheck %t/%{case}.mlir && test ! -e %t/k.vkpack

// REDEFINE: %{case} = empty
// RUN: %{fails}
// REDEFINE: %{case} = dtype
// RUN: %{fails}
// REDEFINE: %{case} = shape
// RUN: %{fails}
// REDEFINE: %{case} = constant
// RUN: %{fails}
// REDEFINE: %{case} = tuning
// RUN: %{fails}
// REDEFINE: %{case} = signatures
// RUN: %{fails}
// REDEFINE: %{case} = shared
// RUN: %{fails}
// REDEFINE: %{case} = registers
// RUN: %{fails}
// REDEFINE: %{case} = candidates
// RUN: %{fails}
// REDEFINE: %{case} = invalid-spirv
// RUN: %{fails}

//--- empty.mlir
// CHECK: error: there is no iron.kernel here
module {}

//--- dtype.mlir
// CHECK: error: parameter "x": 'bf16' is not a dtype that 'f16' can hold
iron.kernel @k(in "x" %x: !iron.tensor<?xf16> ["N"] as "T") constants {T = "bf16"} {}

//--- shape.mlir
// CHECK: error: parameter "x": {{.*}}N +
iron.kernel @k(in "x" %x: !iron.tensor<?xf16> ["N +"]) {}

//--- constant.mlir
// CHECK: error: "sizes" must be a string, number or boolean
iron.kernel @k() constants {sizes = [1, 2]} {}

//--- tuning.mlir
// CHECK: error: "BLOCK" must be a string, number or boolean
iron.kernel @k() tuning {BLOCK = f32} {}

//--- signatures.mlir
iron.kernel @k(scalar "a" %a: f32) constants {mode = 0} {}
// CHECK: :[[@LINE+1]]:1: error: an earlier kernel named 'k' has other parameters or constants
iron.kernel @k(scalar "a" %a: i32) constants {mode = 1} {}

//--- shared.mlir
// CHECK: error: 'k' does not fit the target floor{{$}}
// CHECK: note: on plain, the kernel needs 34816 bytes of shared memory, and the target has 16384
iron.kernel @k(inout "x" %x: !iron.tensor<?x?xf32> ["M", "N"], scalar "i" %i: i32) {
  %a = iron.load %x[%i, %i] : !iron.tensor<?x?xf32> -> tensor<64x64xf32>
  %b = iron.dot %a, %a, %a : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
  iron.store %b, %x[%i, %i] : tensor<64x64xf32> -> !iron.tensor<?x?xf32>
}

//--- registers.mlir
// CHECK: error: 'k' does not fit the target floor{{$}}
// CHECK: note: on plain, the kernel needs 8192 registers a thread, and the limit is 4096
iron.kernel @k(out "y" %y: !iron.tensor<?xi32> ["N"], scalar "i" %i: i32) {
  %tile = iron.iota : tensor<1048576xi32>
  iron.store %tile, %y[%i] : tensor<1048576xi32> -> !iron.tensor<?xi32>
}

//--- candidates.mlir
// CHECK: error: 'k' does not fit the target floor, even with its last tuning values
// CHECK: note: on plain, the kernel has 256 threads, and the target allows 128
iron.kernel @k() tuning {THREADS = 512} threads 512 {}
iron.kernel @k() tuning {THREADS = 256} threads 256 {}

//--- invalid-spirv.mlir
// No pass refuses f64, so the validator is the first to see that it is not declared.
// CHECK: error: Iron made invalid SPIR-V, which is a bug in Iron:
iron.kernel @k(scalar "i" %i: i32, out "y" %y: !iron.tensor<?xi32> ["N"]) threads 64 {
  %wide = arith.sitofp %i : i32 to f64
  %square = arith.mulf %wide, %wide : f64
  %back = arith.fptosi %square : f64 to i32
  iron.store %back, %y[%i] : i32 -> !iron.tensor<?xi32>
}
