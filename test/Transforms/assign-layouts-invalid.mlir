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
  // expected-error @below {{in a kernel with 'threads', a tile has at most 256 elements}}
  %tile = iron.iota : tensor<257xi32>
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() attributes {target = #target} {
  // expected-error @below {{this tile has a layout already}}
  %tile = iron.iota : tensor<64xi32, #iron.blocked<<lanes 64 by 1>>>
}

// -----

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
// expected-error @below {{the kernel uses 64-bit integers, and the target lacks shaderInt64}}
iron.kernel @k() attributes {target = #target} {
  %tile = iron.iota : tensor<64xi32>
  %long = arith.extsi %tile : tensor<64xi32> to tensor<64xi64>
}
