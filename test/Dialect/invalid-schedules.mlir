// RUN: iron-opt %s -split-input-file -verify-diagnostics

// expected-error @below {{unknown struct parameter name: thread}}
#a = #iron.schedule<thread = 64>

// -----

// expected-error @below {{expected a count from 0 to 65536}}
// expected-error @below {{parameter 'threads'}}
#a = #iron.schedule<threads = true>

// -----

// expected-error @below {{expected a count from 0 to 65536}}
// expected-error @below {{parameter 'workgroup_swizzle'}}
#a = #iron.schedule<workgroup_swizzle = -1>

// -----

// expected-error @below {{expected true or false}}
// expected-error @below {{parameter 'reuse_loads'}}
#a = #iron.schedule<reuse_loads = 1>

// -----

// expected-error @below {{some}}
// expected-error @below {{parameter 'prefetch'}}
#a = #iron.schedule<prefetch = some>

// -----

// expected-error @below {{threads, subgroup_rows and vector_width must be positive}}
#a = #iron.schedule<threads = 0>

// -----

// expected-error @below {{pipeline_depth must be 1 or 2}}
#a = #iron.schedule<pipeline_depth = 3>

// -----

// expected-error @below {{has no attribute "shedule"}}
iron.kernel @misspelt() attributes {shedule = #iron.schedule<threads = 64>} {}
