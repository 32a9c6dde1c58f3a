// RUN: iron-opt %s -split-input-file -verify-diagnostics --iron-assign-layouts

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
// expected-error @below {{the kernel has 256 threads, and the target allows 128}}
iron.kernel @k() threads 256 attributes {target = #target} {}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128, subgroup_size = 32>
// expected-error @below {{48 threads do not fill subgroups of 32}}
iron.kernel @k() threads 48 attributes {target = #target} {}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() threads 64 attributes {target = #target} {
  // expected-error @below {{a kernel with 'threads' cannot use tiles}}
  %tile = iron.iota : tensor<64xi32>
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() attributes {target = #target} {
  // expected-error @below {{this tile has a layout already}}
  %tile = iron.iota : tensor<64xi32, #iron.blocked<<lanes 64 by 1>>>
}
