// DEFINE: %{compile} = sh -c 'iron-compile "$@" 2>&1; echo "status $?"' --
// RUN: rm -rf %t && mkdir -p %t/out

// RUN: %{compile} %inputs/linear.mlir -o %t/first.vkpack | FileCheck %s --check-prefix=BUILT
// BUILT-NOT: {{.}}
// BUILT: status 0

// The same source gives the same bytes, wherever it lies.
// RUN: cp %inputs/linear.mlir %t/moved.mlir
// RUN: iron-compile %t/moved.mlir -o %t/second.vkpack
// RUN: cmp %t/first.vkpack %t/second.vkpack

// RUN: %{compile} %s -o %t/out/k.vkpack | FileCheck %s --check-prefix=FAILED
// FAILED: iron-compile-status.mlir:[[@LINE+4]]:8: error: 'iron.dim' op "N" is not an axis
// FAILED-NEXT: %n = iron.dim
// FAILED: status 1
iron.kernel @wrong() {
  %n = iron.dim "N"
}

// RUN: %{compile} %inputs/linear.mlir --target floor -o %t/out/missing/k.vkpack \
// RUN:   | FileCheck %s --check-prefix=UNWRITABLE
// UNWRITABLE: iron-compile: error: {{.*}}missing/k.vkpack
// UNWRITABLE: status 2

// RUN: %{compile} %t/moved.mlir -o %t/out/../moved.mlir | FileCheck %s --check-prefix=OVERWRITE
// RUN: cmp %inputs/linear.mlir %t/moved.mlir
// OVERWRITE: iron-compile: error: the output would overwrite the input {{.*}}moved.mlir
// OVERWRITE: status 2

// RUN: %{compile} %inputs/linear.mlir --target native -o %t/out/k.vkpack \
// RUN:   | FileCheck %s --check-prefix=NATIVE
// NATIVE: iron-compile: error: {{.*}}iron build --target native
// NATIVE: status 2

// RUN: %{compile} %inputs/linear.mlir | FileCheck %s --check-prefix=NO-OUTPUT
// NO-OUTPUT: -o option: must be specified
// NO-OUTPUT: status 2

// RUN: %{compile} %t/absent.mlir -o %t/out/k.vkpack | FileCheck %s --check-prefix=NO-INPUT
// NO-INPUT: iron-compile: error: {{.*}}absent.mlir
// NO-INPUT: status 2

// RUN: %{compile} %inputs/linear.mlir --target voodoo -o %t/out/k.vkpack \
// RUN:   | FileCheck %s --check-prefix=NO-TARGET
// NO-TARGET: iron-compile: error: "voodoo" is neither a built-in profile ({{.*}}floor
// NO-TARGET: status 2

// No failure left a file, and none harms an earlier bundle.
// RUN: ls -A %t/out | count 0
// RUN: not iron-compile %s -o %t/second.vkpack
// RUN: cmp %t/first.vkpack %t/second.vkpack
