// RUN: iron-compile %s --target floor -o %t.vkpack
// RUN: python %inputs/show_manifest.py %t.vkpack | FileCheck %s

// The tensors settle D and the presence of the bias, so neither is a const of the entry.
// CHECK-LABEL: entry declared
// CHECK-NEXT: parameter {{.*}} "name": "x", "role": "in", "shape": ["batch(M)", "D"]}
// CHECK-NEXT: parameter {{.*}} "name": "y", "role": "out"
// CHECK-NEXT: parameter {{.*}} "name": "bias", "optional": true,
// CHECK-NEXT: variant plain floor
// CHECK: checks: [{"condition": "(M > 64)", "message": "too few \"rows\""}]
// CHECK: constants: {"D": 64, "bias": false}
// CHECK: cost: {"bytes": "64", "flops": "M"}
// CHECK: may_alias: {{\[\["x", "y"\]\]}}
!rows = !iron.tensor<?x?xf32>
iron.kernel @declared(in "x" %x: !rows ["batch(M)", "D"], out "y" %y: !rows ["batch(M)", "D"],
                      in "bias" %bias: !iron.tensor<?xf32> ["D"]) constants {D = 64, bias = false} {
  %m = iron.dim "M"
  %d = iron.dim "D"
  %enough = arith.cmpi sgt, %m, %d : i32
  iron.require %enough, "too few \"rows\""
  iron.cost flops %m bytes %d
  iron.may_alias "x", "y"
}
