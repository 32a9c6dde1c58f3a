// RUN: iron-opt %s --iron-distribute | FileCheck %s

#layout = #iron.blocked<<vector 2, lanes 64 by 1>>
!codes = tensor<128xi32, #layout>
!tile = tensor<128xf16, #layout>
!buffer = !iron.array<?xf16, global>
!view = !iron.tensor<?xf16>
#floor = #iron.target<shared_bytes = 16384, max_threads = 128>

// With no f16 arithmetic, two codes still go in the mantissas of 1024, and come out in f32.
// CHECK-LABEL: @codes_on_the_floor
// CHECK: %[[LOW:.*]] = iron.unpack_half %[[WORD:.*]][0]
// CHECK: %[[BASE:.*]] = arith.constant 1.024000e+03 : f32
// CHECK: %[[CODE:.*]] = arith.subf %[[LOW]], %[[BASE]]
// CHECK: arith.truncf %[[CODE]] {iron.lossless}
// CHECK: iron.unpack_half %[[WORD]][1]
iron.kernel @codes_on_the_floor() attributes {target = #floor, workgroup_size = 64} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c15 = arith.constant 15 : i32
  %n = iron.argument "N" multiple_of 8 : i32
  %xs = iron.buffer "x" : !buffer
  %x = iron.view %xs[%c0] sizes [%n] strides [%c1] : !buffer -> !view
  %places = iron.iota : !codes
  %mask = iron.splat %c15 : !codes
  %codes = arith.andi %places, %mask : !codes
  %halves = arith.uitofp %codes : !codes to !tile
  iron.store %halves, %x[%c0] : !tile -> !view
}
