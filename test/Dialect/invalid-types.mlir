// RUN: iron-opt %s -split-input-file -verify-diagnostics

// expected-error @below {{a tensor's sizes are run-time values; write '?'}}
!t = !iron.tensor<4xf32>

// -----

// expected-error @below {{a tensor cannot hold 'f64'}}
!t = !iron.tensor<?xf64>

// -----

// expected-error @below {{a tensor cannot hold 'i1'}}
!t = !iron.tensor<?xi1>

// -----

// expected-error @below {{a tensor cannot hold 'ui8'}}
!t = !iron.tensor<?xui8>

// -----

// expected-error @below {{a stage needs a scalar type and a stride an axis, one of them 1}}
!t = !iron.stage<4x4xf32, [1]>

// -----

// expected-error @below {{a stage needs a scalar type and a stride an axis, one of them 1}}
!t = !iron.stage<4x4xf32, [8, 2]>

// -----

// expected-error @below {{unknown keyword 'local'}}
!t = !iron.array<4xf32, local>

// -----

// expected-error @below {{an array has one axis}}
!t = !iron.array<4x4xf32, shared>

// -----

// expected-error @below {{a global array has length '?', and any other 1 to 1048576}}
!t = !iron.array<4xf32, global>

// -----

// expected-error @below {{a global array has length '?', and any other 1 to 1048576}}
!t = !iron.array<?xf32, private>

// -----

// expected-error @below {{a shared array cannot hold '!iron.fragment<8x8xf32, acc>'}}
!t = !iron.array<4x!iron.fragment<8x8xf32, acc>, shared>

// -----

// expected-error @below {{unknown keyword 'sum'}}
!t = !iron.fragment<8x8xf32, sum>

// -----

// expected-error @below {{a fragment has two axes}}
!t = !iron.fragment<8xf32, acc>

// -----

// expected-error @below {{a fragment needs positive sizes and a number type}}
!t = !iron.fragment<8x0xf32, acc>

// -----

// expected-error @below {{a fragment needs positive sizes and a number type}}
!t = !iron.fragment<8x8xi1, acc>

// -----

// expected-error @below {{a global array has length '?', and any other 1 to 1048576}}
!t = !iron.array<1048577xf32, shared>

// -----

// expected-error @below {{a stage needs a scalar type and a stride an axis, one of them 1}}
!t = !iron.stage<4x4xf32, [4611686018427387904, 1]>

// -----

// expected-error @below {{a stage needs a scalar type and a stride an axis, one of them 1}}
!t = !iron.stage<0x4xf32, [4, 1]>
