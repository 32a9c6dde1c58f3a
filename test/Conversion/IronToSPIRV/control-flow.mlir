// RUN: iron-opt %s --convert-iron-to-spirv | FileCheck %s

#target = #iron.target<shared_bytes = 16384, max_threads = 128>

// The state is set before the loop, so a loop of no iterations gives its initial value.
// CHECK-LABEL: spirv.module
// CHECK: %[[STATE:.*]] = spirv.Variable : !spirv.ptr<f32, Function>
// CHECK: %[[INITIAL:.*]] = spirv.Constant 2.0
// CHECK: spirv.Store "Function" %[[STATE]], %[[INITIAL]]
// CHECK: spirv.mlir.loop {
// CHECK: spirv.SLessThan
// CHECK: %[[NEXT:.*]] = spirv.FMul
// CHECK: spirv.Store "Function" %[[STATE]], %[[NEXT]]
// CHECK: spirv.mlir.merge
// CHECK: %[[RESULT:.*]] = spirv.Load "Function" %[[STATE]]
// CHECK: spirv.FNegate %[[RESULT]]
// CHECK: spirv.mlir.loop control(Unroll)
iron.kernel @for() attributes {target = #target, workgroup_size = 64} {
  %n = iron.thread_id
  %two = arith.constant 2.0 : f32
  %power = scf.for %k = %n to %n step %n iter_args(%x = %two) -> f32 : i32 {
    %next = arith.mulf %x, %x : f32
    scf.yield %next : f32
  }
  %use = arith.negf %power : f32
  scf.for %k = %n to %n step %n : i32 {
  } {iron.unroll}
  // CHECK: spirv.mlir.loop control(DontUnroll)
  scf.for %k = %n to %n step %n : i32 {
  } {iron.unroll = false}
}

// CHECK-LABEL: spirv.module
// CHECK: %[[RESULT:.*]] = spirv.Variable
// CHECK: spirv.mlir.selection
// CHECK: spirv.BranchConditional %true, ^[[THEN:.*]], ^[[ELSE:.*]]
// CHECK: ^[[THEN]]:
// CHECK-NEXT: spirv.Store "Function" %[[RESULT]], %cst1_i32
// CHECK: ^[[ELSE]]:
// CHECK-NEXT: spirv.Store "Function" %[[RESULT]], %cst2_i32
// CHECK: spirv.mlir.merge
// CHECK: spirv.Load "Function" %[[RESULT]]
iron.kernel @if() attributes {target = #target, workgroup_size = 64} {
  %true = arith.constant true
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %result = scf.if %true -> i32 {
    scf.yield %c1 : i32
  } else {
    scf.yield %c2 : i32
  }
}

// CHECK-LABEL: spirv.module
// CHECK: spirv.mlir.loop
// CHECK: %[[X:.*]] = spirv.Load "Function" %[[BEFORE:.*]] :
// CHECK: %[[AGAIN:.*]] = spirv.ULessThan %[[X]]
// CHECK: spirv.Store "Function" %[[AFTER:.*]], %[[X]]
// CHECK: spirv.BranchConditional %[[AGAIN]]
// CHECK: %[[NEXT:.*]] = spirv.IAdd
// CHECK: spirv.Store "Function" %[[BEFORE]], %[[NEXT]]
// CHECK: spirv.mlir.merge
// CHECK: spirv.Load "Function" %[[AFTER]]
iron.kernel @while() attributes {target = #target, workgroup_size = 64} {
  %c1 = arith.constant 1 : i32
  %n = iron.thread_id
  %power = scf.while (%x = %c1) : (i32) -> i32 {
    %again = arith.cmpi ult, %x, %n : i32
    scf.condition(%again) %x : i32
  } do {
  ^body(%y: i32):
    %next = arith.addi %y, %y : i32
    scf.yield %next : i32
  }
}

// A step past the largest i32 ends the loop, where it would otherwise wrap round and go on.
// CHECK-LABEL: spirv.module
// CHECK: spirv.mlir.selection
// CHECK: spirv.mlir.loop
// CHECK: spirv.SLessThan %[[K:.*]], %[[END:.*]] :
// CHECK: %[[NEXT:.*]] = spirv.IAdd %[[K]], %cst2_i32
// CHECK-NEXT: %[[WRAPPED:.*]] = spirv.SLessThan %[[NEXT]], %[[K]]
// CHECK-NEXT: %[[SAFE:.*]] = spirv.Select %[[WRAPPED]], %[[END]], %[[NEXT]]
// CHECK-NEXT: spirv.Store "Function" %{{.*}}, %[[SAFE]]
iron.kernel @counter_may_overflow() attributes {target = #target, workgroup_size = 64} {
  %n = iron.thread_id
  %c2 = arith.constant 2 : i32
  scf.for %k = %n to %n step %c2 : i32 {}
}

// Only the last loop can overflow.
// CHECK-LABEL: spirv.module
// CHECK-NOT: spirv.Select %
// CHECK: spirv.mlir.merge
// CHECK-NOT: spirv.Select %
// CHECK: spirv.mlir.merge
// CHECK: spirv.Select %
iron.kernel @largest_ends() attributes {target = #target, workgroup_size = 64} {
  %n = iron.thread_id
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %safe = arith.constant 2147483646 : i32
  %largest = arith.constant 2147483647 : i32
  scf.for %k = %n to %n step %c1 : i32 {}
  scf.for %k = %n to %safe step %c2 : i32 {}
  scf.for %k = %n to %largest step %c2 : i32 {}
}
