// RUN: iron-opt %s --iron-stage --iron-plan-shared --iron-insert-barriers --iron-remarks \
// RUN:   --verify-diagnostics -o /dev/null

#target = #iron.target<shared_bytes = 49152, max_threads = 1024, subgroup_size = 32,
                       fragments = [<16, 16, 16, f16 -> f32>]>
#rows = #iron.blocked<<lanes 8 by 8>, <vector 4, lanes 8 by 1>>
#columns = #iron.blocked<<vector 4, lanes 8 by 1>, <lanes 8 by 8>>
!acc = tensor<32x32xf32, #rows>
!fragments = tensor<32x32xf32, #iron.fragments<<16, 16, 16, f16 -> f32>, subgroups 2 by 1>>

// EXAMPLE: --iron-stage --iron-plan-shared --iron-insert-barriers --iron-remarks
// A planned dot on fragments, whose result leaves them.
iron.kernel @fragments(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #target, workgroup_size = 64} {
  %a = iron.splat %v : tensor<32x32xf16, #rows>
  %c = iron.splat %w : !fragments
  // expected-remark @+4 {{shared: 2560 bytes at 0 for 32x32 f16}}
  // expected-remark @+3 {{shared: 2560 bytes at 2560 for 32x32 f16}}
  // expected-remark @+2 {{barrier: for shared memory}}
  // expected-remark @+1 {{dot: 32x32x32 f16 runs on 16x16x16 fragments with f32 accumulators, over 2x1 subgroups}}
  %d = iron.dot %a, %a, %c : tensor<32x32xf16, #rows>, tensor<32x32xf16, #rows> -> !fragments
  // expected-remark @+3 {{shared: 4608 bytes at 0 for 32x32 f32}}
  // expected-remark @+2 {{barrier: for shared memory}}
  // expected-remark @+1 {{layout: 32x32 f32 leaves its fragments through shared memory}}
  %e = iron.convert_layout %d : !fragments -> !acc
}

iron.kernel @too_shallow(scalar "v" %v: f16, scalar "w" %w: f32)
    attributes {target = #target, workgroup_size = 64} {
  %a = iron.splat %v : tensor<32x8xf16, #columns>
  %b = iron.splat %v : tensor<8x32xf16, #rows>
  %c = iron.splat %w : !acc
  // expected-remark @+4 {{shared: 1024 bytes at 0 for 32x8 f32}}
  // expected-remark @+3 {{shared: 1024 bytes at 1024 for 8x32 f32}}
  // expected-remark @+2 {{barrier: }}
  // expected-remark @+1 {{dot: 32x32x8 f16 gets no fragments: its sizes are not multiples of 16x16x16; a thread has 4x4 accumulators}}
  %d = iron.dot %a, %b, %c : tensor<32x8xf16, #columns>, tensor<8x32xf16, #rows> -> !acc
}
