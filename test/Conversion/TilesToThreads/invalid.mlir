// RUN: iron-opt %s -verify-diagnostics --iron-distribute

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
!tile = tensor<8x8xi32, #iron.blocked<<lanes 8 by 8>, <lanes 8 by 1>>>

iron.kernel @unstaged_dot() attributes {target = #target, workgroup_size = 64} {
  %v = iron.argument "v" : i32
  %a = iron.splat %v : !tile
  // expected-error @below {{must go through shared memory; run iron-stage first}}
  %b = iron.dot %a, %a, %a : !tile, !tile -> !tile
}

iron.kernel @unstaged_change() attributes {target = #target, workgroup_size = 64} {
  %v = iron.argument "v" : i32
  %a = iron.splat %v : tensor<64xi32, #iron.blocked<<lanes 64 by 1>>>
  // expected-error @below {{must go through shared memory; run iron-stage first}}
  %b = iron.convert_layout %a
      : tensor<64xi32, #iron.blocked<<lanes 64 by 1>>> -> tensor<64xi32, #iron.blocked<<vector 4>>>
}

iron.kernel @two_results() attributes {target = #target, workgroup_size = 64} {
  %v = iron.argument "v" : i32
  %a = iron.splat %v : !tile
  // expected-error @below {{is not an op that Iron can do on tiles}}
  %low, %high = arith.mului_extended %a, %a : !tile
}

iron.kernel @unstaged_take() attributes {target = #target, workgroup_size = 64} {
  %v = iron.argument "v" : i32
  %a = iron.splat %v : !tile
  // expected-error @below {{must go through shared memory; run iron-stage first}}
  %b = iron.take %a[%v, %v] : !tile[i32, i32] -> i32
}

iron.kernel @unsplit_reduction() attributes {target = #target, workgroup_size = 64} {
  %v = iron.argument "v" : i32
  %a = iron.splat %v : !tile
  // expected-error @below {{spans too many threads; run iron-split-reductions first}}
  %b = iron.reduce add %a along 1 : !tile -> tensor<8xi32, #iron.blocked<<lanes 8 by 8>>>
}
