// RUN: iron-opt %s -split-input-file -verify-diagnostics --iron-plan-shared | FileCheck %s

#target = #iron.target<shared_bytes = 768, max_threads = 128>
!small = !iron.stage<64xf32, [1]>
!large = !iron.stage<128xf32, [1]>

// EXAMPLE: --iron-plan-shared
// The first stage is dead before the second is made, so both start at byte 0.
// CHECK-LABEL: @one_after_another
// CHECK-SAME: shared_bytes = 512
// CHECK-COUNT-2: iron.stage at 0 :
iron.kernel @one_after_another() attributes {target = #target} {
  %a = iron.stage : !small
  %0 = iron.stage_read %a : !small -> tensor<64xf32>
  %b = iron.stage : !large
  %1 = iron.stage_read %b : !large -> tensor<128xf32>
}

// The larger is placed first, and a plan may use the target's last byte.
// CHECK-LABEL: @together
// CHECK-SAME: shared_bytes = 768
// CHECK: iron.stage at 512 :
// CHECK: iron.stage at 0 :
iron.kernel @together() attributes {target = #target} {
  %a = iron.stage : !small
  %b = iron.stage : !large
  %0 = iron.stage_read %a : !small -> tensor<64xf32>
}

// The next iteration reads %a again.
// CHECK-LABEL: @alive_through_a_loop
// CHECK: iron.stage at 0 :
// CHECK: iron.stage at 256 :
iron.kernel @alive_through_a_loop(scalar "n" %n: i32) attributes {target = #target} {
  %a = iron.stage : !small
  scf.for %k = %n to %n step %n : i32 {
    %0 = iron.stage_read %a : !small -> tensor<64xf32>
    %b = iron.stage : !small
  }
}

// A loop's stages have room of their own.
// CHECK-LABEL: @separate_buffers
// CHECK-SAME: shared_bytes = 768
// CHECK: iron.stage at 512 :
// CHECK: iron.stage at 0 :
iron.kernel @separate_buffers(scalar "n" %n: i32) attributes {target = #target, schedule = #iron.schedule<separate_buffers = true>} {
  scf.for %k = %n to %n step %n : i32 {
    %a = iron.stage : !small
    %0 = iron.stage_read %a : !small -> tensor<64xf32>
    %b = iron.stage : !large
  }
}

// They would fit apart, but would crowd out other workgroups of so few threads.
// CHECK-LABEL: @too_much_for_each_thread
// CHECK-SAME: shared_bytes = 512
iron.kernel @too_much_for_each_thread(scalar "n" %n: i32) attributes {
    target = #target, workgroup_size = 2, schedule = #iron.schedule<separate_buffers = true>} {
  scf.for %k = %n to %n step %n : i32 {
    %a = iron.stage : !small
    %0 = iron.stage_read %a : !small -> tensor<64xf32>
    %b = iron.stage : !large
  }
}

// CHECK-LABEL: @no_room_to_be_apart
// CHECK-SAME: shared_bytes = 512
// CHECK-COUNT-2: iron.stage at 0 :
iron.kernel @no_room_to_be_apart(scalar "n" %n: i32)
    attributes {target = #target, schedule = #iron.schedule<separate_buffers = true>} {
  scf.for %k = %n to %n step %n : i32 {
    %a = iron.stage : !large
    %0 = iron.stage_read %a : !large -> tensor<128xf32>
    %b = iron.stage : !large
  }
}

// Arrays never share bytes, and start on multiples of 16.
// CHECK-LABEL: @arrays
// CHECK-SAME: shared_bytes = 48
// CHECK: iron.alloc at 0 : !iron.array<9xf16, shared>
// CHECK: iron.alloc at 32 : !iron.array<1xi8, shared>
// CHECK: iron.alloc : !iron.array<4096xf32, private>
iron.kernel @arrays() attributes {target = #target} {
  %a = iron.alloc : !iron.array<9xf16, shared>
  %b = iron.alloc : !iron.array<1xi8, shared>
  %c = iron.alloc : !iron.array<4096xf32, private>
}

// Each thread has its own stage.
// CHECK-LABEL: @thread_level
// CHECK-SAME: shared_bytes = 0
// CHECK: iron.stage :
iron.kernel @thread_level() threads 64 attributes {target = #target} {
  %a = iron.stage : !small
}

// -----

#target = #iron.target<shared_bytes = 768, max_threads = 128>
// expected-error @below {{the kernel needs 784 bytes of shared memory, and the target has 768}}
iron.kernel @too_large() attributes {target = #target} {
  %a = iron.stage : !iron.stage<193xf32, [1]>
}
