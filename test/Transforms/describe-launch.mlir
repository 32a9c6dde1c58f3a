// RUN: iron-opt %s -split-input-file -verify-diagnostics --iron-specialize --iron-describe-launch \
// RUN:   | FileCheck %s --implicit-check-not='{{iron\.(grid|require|cost)}}'

// EXAMPLE: --iron-specialize --iron-describe-launch
// The host, and not the device, divides N by 256.
// CHECK-LABEL: @simplest()
// CHECK-SAME: grid = ["cdiv(N, 256)"]
iron.kernel @simplest(in "x" %x: !iron.tensor<?xf32> ["N"]) {
  %size = arith.constant 256 : i32
  %n = iron.dim "N"
  %workgroups = arith.ceildivsi %n, %size : i32
  iron.grid %workgroups
}

// CHECK-LABEL: @grid()
// CHECK-SAME: grid = ["cdiv(N, 8)", "max((N - n), 8)", "min(((N * n) // 8), (n + 8))"]
iron.kernel @grid(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32) {
  %size = iron.dim "N"
  %c8 = arith.constant 8 : i32
  %first = arith.ceildivsi %size, %c8 : i32
  %difference = arith.subi %size, %n : i32
  %second = arith.maxsi %difference, %c8 : i32
  %product = arith.muli %size, %n : i32
  %quotient = arith.floordivsi %product, %c8 : i32
  %sum = arith.addi %n, %c8 : i32
  %third = arith.minsi %quotient, %sum : i32
  iron.grid %first, %second, %third
}

// Each check is a condition and then its message.
// CHECK-LABEL: @checks()
// CHECK-SAME: checks = ["(((N % 4294967296) % (n % 4294967296)) == 0)", "n must divide N",
// CHECK-SAME: "(((stride(x, 0) > 0) and flag) or (flag != 1))", "forwards"]
iron.kernel @checks(in "x" %x: !iron.tensor<?xf32> ["N"], scalar "n" %n: i32,
                    scalar "flag" %flag: i1) {
  %c0 = arith.constant 0 : i32
  %true = arith.constant true
  %size = iron.dim "N"
  %rest = arith.remui %size, %n : i32
  %divides = arith.cmpi eq, %rest, %c0 : i32
  iron.require %divides, "n must divide N"
  %stride = iron.stride %x, 0 : !iron.tensor<?xf32>
  %forwards = arith.cmpi sgt, %stride, %c0 : i32
  %both = arith.andi %forwards, %flag : i1
  %off = arith.xori %flag, %true : i1
  %either = arith.ori %both, %off : i1
  iron.require %either, "forwards"
}

// The host sees a scalar whole, whatever its width.
// CHECK-LABEL: @choices_and_casts()
// CHECK-SAME: grid = ["((flag and byte) + ((not flag) and long))"]
iron.kernel @choices_and_casts(scalar "flag" %flag: i1, scalar "byte" %byte: i8,
                               scalar "long" %long: i64) {
  %a = arith.extsi %byte : i8 to i32
  %b = arith.trunci %long : i64 to i32
  %extent = arith.select %flag, %a, %b : i32
  iron.grid %extent
}

// CHECK-LABEL: @stated_cost()
// CHECK-SAME: cost = ["(n * n)", "n"]
iron.kernel @stated_cost(scalar "n" %n: i32) {
  %square = arith.muli %n, %n : i32
  iron.cost flops %square bytes %n
}

// Casts are free, a reduction costs its operand, and a dot two for each product.
// CHECK-LABEL: @estimated_cost()
// CHECK-SAME: cost = ["M * (64 + cdiv(max(N - 0, 0), max(8, 1)) * 1024)", "2 * M * N"]
iron.kernel @estimated_cost(in "x" %x: !iron.tensor<?x?xf16> ["M", "N"]) {
  %c0 = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %m = iron.dim "M"
  %n = iron.dim "N"
  iron.grid %m
  %halves = iron.load %x[%c0, %c0] : !iron.tensor<?x?xf16> -> tensor<8x8xf16>
  %a = arith.extf %halves : tensor<8x8xf16> to tensor<8x8xf32>
  %sums = iron.reduce add %a along 1 : tensor<8x8xf32> -> tensor<8xf32>
  scf.for %k = %c0 to %n step %c8 : i32 {
    %d = iron.dot %a, %a, %a : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  }
}

// Each thread does the work, and an absent tensor moves nothing.
// CHECK-LABEL: @threads_and_absent_tensors()
// CHECK-SAME: cost = ["32 * 1", "4 * N"]
iron.kernel @threads_and_absent_tensors(in "x" %x: !iron.tensor<?xf32> ["N"],
                                        in "bias" %bias: !iron.tensor<?xf32> ["B"],
                                        scalar "v" %v: f32) constants {bias = false} threads 32 {
  %square = arith.mulf %v, %v : f32
}

// -----

iron.kernel @grid_from_data(in "x" %x: !iron.tensor<i32> []) {
  %count = iron.load %x[] : !iron.tensor<i32> -> i32
  // expected-error @below {{the host must work out the grid}}
  iron.grid %count
}

// -----

iron.kernel @grid_from_place() {
  %i = iron.program_id 0
  // expected-error @below {{the host must work out the grid}}
  iron.grid %i
}

// -----

iron.kernel @k(scalar "v" %v: f32) {
  %zero = arith.constant 0.0 : f32
  %positive = arith.cmpf ogt, %v, %zero : f32
  // expected-error @below {{the host must work out a requirement}}
  iron.require %positive, "v must be positive"
}

// -----

iron.kernel @k(scalar "n" %n: i32) {
  %bits = arith.andi %n, %n : i32
  // expected-error @below {{the host must work out the cost}}
  iron.cost flops %n bytes %bits
}
