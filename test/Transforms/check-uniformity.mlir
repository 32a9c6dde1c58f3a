// RUN: iron-opt %s -split-input-file -verify-diagnostics --iron-check-uniformity | FileCheck %s

// CHECK-LABEL: @whole_workgroup
iron.kernel @whole_workgroup(in "x" %x: !iron.tensor<i32> [], scalar "n" %n: i32) threads 64 {
  %thread = iron.thread_id
  %group = iron.program_id 0
  %loaded = iron.load %x[] : !iron.tensor<i32> -> i32
  %total = iron.workgroup_reduce add %thread : i32
  scf.for %k = %group to %loaded step %total : i32 {
    scf.for %j = %thread to %k step %n : i32 {}
    iron.barrier
  }
}

// CHECK-LABEL: @whole_simd_groups
iron.kernel @whole_simd_groups(scalar "n" %n: i32) threads 64 {
  %thread = iron.thread_id
  %id = iron.simd_id
  %sum = iron.simd_reduce add %thread : i32
  %broadcast = iron.simd_shuffle %thread from %n : i32
  scf.for %k = %id to %sum step %broadcast : i32 {
    %running = iron.simd_scan add %thread : i32
  }
}

// -----

// EXAMPLE: --iron-check-uniformity
// Only the first `n` threads would reach this barrier.
iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %thread = iron.thread_id
  %some = arith.cmpi slt, %thread, %n : i32
  // expected-note @below {{this condition can differ between threads}}
  scf.if %some {
    // expected-error @below {{every thread of the workgroup must reach this barrier}}
    iron.barrier
  }
}

// -----

iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %id = iron.simd_id
  %some = arith.cmpi slt, %id, %n : i32
  // expected-note @below {{this condition can differ between threads}}
  scf.if %some {
    // expected-error @below {{every thread of the workgroup must reach this call}}
    %sum = iron.workgroup_reduce add %n : i32
  }
}

// -----

iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %lane = iron.simd_lane
  %some = arith.cmpi slt, %lane, %n : i32
  // expected-note @below {{this condition can differ between threads}}
  scf.if %some {
    // expected-error @below {{every thread of the SIMD group must reach this call}}
    %sum = iron.simd_reduce add %n : i32
  }
}

// -----

// A fixed width may need shared memory, and so the whole workgroup.
iron.kernel @k(scalar "n" %n: i32) threads 64 simd 32 {
  %id = iron.simd_id
  %some = arith.cmpi slt, %id, %n : i32
  // expected-note @below {{this condition can differ between threads}}
  scf.if %some {
    // expected-error @below {{every thread of the workgroup must reach this call}}
    %sum = iron.simd_reduce add %n : i32
  }
}

// -----

iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %thread = iron.thread_id
  %other = iron.simd_shuffle %thread xor from %n : i32
  %some = arith.cmpi slt, %other, %n : i32
  // expected-note @below {{this condition can differ between threads}}
  scf.if %some {
    // expected-error @below {{every thread of the SIMD group must reach this call}}
    %sum = iron.simd_scan add %n : i32
  }
}

// -----

// Scans and atomics give each thread its own answer, even from the same operands.
iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %running = iron.simd_scan add %n : i32
  %some = arith.cmpi slt, %running, %n : i32
  // expected-note @below {{this condition can differ between threads}}
  scf.if %some {
    // expected-error @below {{every thread of the workgroup must reach this barrier}}
    iron.barrier
  }
}

// -----

iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %counts = iron.alloc : !iron.array<2xi32, shared>
  %ticket = iron.atomic add %n, %counts[%n] : i32 -> !iron.array<2xi32, shared>
  %some = arith.cmpi slt, %ticket, %n : i32
  // expected-note @below {{this condition can differ between threads}}
  scf.if %some {
    // expected-error @below {{every thread of the workgroup must reach this barrier}}
    iron.barrier
  }
}

// -----

// What a divergent loop assigns is divergent.
iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %thread = iron.thread_id
  %count = scf.for %k = %thread to %n step %n iter_args(%sum = %n) -> i32 : i32 {
    %next = arith.addi %sum, %n : i32
    scf.yield %next : i32
  }
  %some = arith.cmpi slt, %count, %n : i32
  // expected-note @below {{this condition can differ between threads}}
  scf.if %some {
    // expected-error @below {{every thread of the workgroup must reach this barrier}}
    iron.barrier
  }
}

// -----

// So is a private array that it writes.
iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %thread = iron.thread_id
  %own = iron.alloc : !iron.array<2xi32, private>
  scf.for %k = %thread to %n step %n : i32 {
    iron.write %n, %own[%n] : i32 -> !iron.array<2xi32, private>
  }
  %read = iron.read %own[%n] : !iron.array<2xi32, private> -> i32
  %some = arith.cmpi slt, %read, %n : i32
  // expected-note @below {{this condition can differ between threads}}
  scf.if %some {
    // expected-error @below {{every thread of the workgroup must reach this barrier}}
    iron.barrier
  }
}

// -----

iron.kernel @k(scalar "n" %n: i32) threads 64 {
  %thread = iron.thread_id
  // expected-note @below {{this loop's trip count can differ between threads}}
  scf.for %k = %thread to %n step %n : i32 {
    // expected-error @below {{must reach this barrier, but it is under divergent control flow}}
    iron.barrier
  }
}

// -----

// Only the back edge makes the condition divergent.
iron.kernel @k(scalar "n" %n: i32) threads 64 {
  // expected-note @below {{this loop's trip count can differ between threads}}
  scf.while (%x = %n) : (i32) -> () {
    // expected-error @below {{every thread of the workgroup must reach this barrier}}
    iron.barrier
    %again = arith.cmpi sle, %x, %n : i32
    scf.condition(%again)
  } do {
    %thread = iron.thread_id
    scf.yield %thread : i32
  }
}
