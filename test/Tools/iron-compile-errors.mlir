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
// REDEFINE: %{case} = candidate-signatures
// RUN: %{fails}
// REDEFINE: %{case} = stranger
// RUN: %{fails}
// REDEFINE: %{case} = buffers
// RUN: %{fails}
// REDEFINE: %{case} = private-array
// RUN: %{fails}
// REDEFINE: %{case} = long-integers
// RUN: %{fails}
// REDEFINE: %{case} = doubles
// RUN: %{fails}
// REDEFINE: %{case} = divergent
// RUN: %{fails}
// REDEFINE: %{case} = long-expression
// RUN: %{fails}
// REDEFINE: %{case} = name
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

//--- candidate-signatures.mlir
iron.kernel @k(scalar "a" %a: f32) tuning {THREADS = 512} threads 512 {}
// CHECK: :[[@LINE+1]]:1: error: tuning candidates must have the same parameters
iron.kernel @k(scalar "a" %a: i32) tuning {THREADS = 64} threads 64 {}

//--- stranger.mlir
iron.kernel @k() {}
// CHECK: :[[@LINE+1]]:1: error: 'builtin.module' op is not an iron.kernel
module {}

//--- buffers.mlir
// CHECK: error: 'k' does not fit the target floor{{$}}
// CHECK: note: on plain, the kernel needs maxPerStageDescriptorStorageBuffers to be 9,
// CHECK-SAME: and the target has 8
!t = !iron.tensor<i32>
iron.kernel @k(out "a" %a: !t [], out "b" %b: !t [], out "c" %c: !t [], out "d" %d: !t [],
               out "e" %e: !t [], out "f" %f: !t [], out "g" %g: !t [], out "h" %h: !t [],
               in "x" %x: !t []) {
  %v = iron.load %x[] : !t -> i32
  iron.store %v, %a[] : i32 -> !t
  iron.store %v, %b[] : i32 -> !t
  iron.store %v, %c[] : i32 -> !t
  iron.store %v, %d[] : i32 -> !t
  iron.store %v, %e[] : i32 -> !t
  iron.store %v, %f[] : i32 -> !t
  iron.store %v, %g[] : i32 -> !t
  iron.store %v, %h[] : i32 -> !t
}

//--- private-array.mlir
// CHECK: note: on plain, the kernel needs 4097 registers a thread, and the limit is 4096
iron.kernel @k(scalar "i" %i: i32) threads 64 {
  %own = iron.alloc : !iron.array<4097xi32, private>
  iron.write %i, %own[%i] : i32 -> !iron.array<4097xi32, private>
}

//--- long-integers.mlir
// CHECK: error: 'k' does not fit the target floor{{$}}
// CHECK: note: on plain, the kernel uses 64-bit integers, and the target lacks shaderInt64
iron.kernel @k(scalar "n" %n: i64, out "y" %y: !iron.tensor<i64> []) {
  iron.store %n, %y[] : i64 -> !iron.tensor<i64>
}

//--- doubles.mlir
iron.kernel @k(scalar "i" %i: i32) {
  // CHECK: :[[@LINE+1]]:11: error: 'arith.sitofp' op gives 'f64', which is not a type that Iron
  %wide = arith.sitofp %i : i32 to f64
}

//--- divergent.mlir
iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %thread = iron.thread_id
  %some = arith.cmpi slt, %thread, %n : i32
  scf.if %some {
    // CHECK: :[[@LINE+2]]:5: error: every thread of the workgroup must reach this barrier
    // CHECK: :[[@LINE-2]]:3: note: this condition can differ between threads
    iron.barrier
  }
}

//--- long-expression.mlir
// Spelt out, the extent would double in length at each step.
iron.kernel @k(scalar "n" %0: i32) {
  %1 = arith.muli %0, %0 : i32
  %2 = arith.muli %1, %1 : i32
  %3 = arith.muli %2, %2 : i32
  %4 = arith.muli %3, %3 : i32
  %5 = arith.muli %4, %4 : i32
  %6 = arith.muli %5, %5 : i32
  %7 = arith.muli %6, %6 : i32
  %8 = arith.muli %7, %7 : i32
  %9 = arith.muli %8, %8 : i32
  %10 = arith.muli %9, %9 : i32
  // CHECK: :[[@LINE+1]]:3: error: the host must work out the grid
  iron.grid %10
}

//--- name.mlir
// CHECK: :[[@LINE+1]]:1: error: bad expression "offset(a b)"
iron.kernel @k(out "a b" %y: !iron.tensor<i32> [], scalar "i" %i: i32) {
  iron.store %i, %y[] : i32 -> !iron.tensor<i32>
}
