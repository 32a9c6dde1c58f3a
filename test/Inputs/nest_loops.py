"""Prints a kernel whose loops nest as deep as the argument says, around a load and a store."""

import sys

depth = int(sys.argv[1])
print('iron.kernel @k(inout "x" %x: !iron.tensor<i32> [], scalar "n" %n: i32) {')
print("%c0 = arith.constant 0 : i32")
for level in range(depth):
    print(f"scf.for %k{level} = %c0 to %n step %n : i32 {{")
print("%v = iron.load %x[] : !iron.tensor<i32> -> i32")
print("iron.store %v, %x[] : i32 -> !iron.tensor<i32>")
print("}" * (depth + 1))
