// RUN: iron-opt %s -split-input-file -verify-diagnostics

// expected-error @below {{a fragment shape needs positive sizes and scalar types}}
#a = #iron.fragment_shape<8, 0, 8, f16 -> f32>

// -----

// expected-error @below {{a fragment shape needs positive sizes and scalar types}}
#a = #iron.fragment_shape<8, 8, 8, f16 -> f64>

// -----

// expected-error @below {{a target's limits must be positive}}
#a = #iron.target<shared_bytes = 0, max_threads = 64>

// -----

// expected-error @below {{the subgroup size must be a power of two, up to max_threads}}
#a = #iron.target<shared_bytes = 1024, max_threads = 64, subgroup_size = 24>

// -----

// expected-error @below {{the subgroup size must be a power of two, up to max_threads}}
#a = #iron.target<shared_bytes = 1024, max_threads = 64, subgroup_size = 128>

// -----

// expected-error @below {{fragments need a subgroup size}}
#a = #iron.target<shared_bytes = 1024, max_threads = 64, fragments = [<8, 8, 8, f16 -> f32>]>

// -----

// expected-error @below {{each part of an axis layout must be a power of two}}
#a = #iron.axis<lanes 3 by 1>

// -----

// expected-error @below {{the grid of subgroups must have positive sizes}}
#a = #iron.fragments<<8, 8, 8, f16 -> f32>, subgroups 0 by 1>

// -----

// expected-error @below {{a target has no 'vendor'}}
#a = #iron.target<shared_bytes = 1024, max_threads = 64, vendor = 1>
