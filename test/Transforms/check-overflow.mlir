// RUN: iron-opt %s --split-input-file --verify-diagnostics --iron-check-input \
// RUN:   --iron-check-overflow --iron-specialize --iron-describe-launch \
// RUN: | FileCheck %s --implicit-check-not=checks --implicit-check-not=iron.unsigned \
// RUN:   --implicit-check-not=unrealized

!x = !iron.tensor<?x?xi32>

// EXAMPLE: --iron-check-overflow
// CHECK-LABEL: @count
// CHECK-SAME: checks = ["((M * N) <= 2147483647)", "M * N overflows the i32 that the kernel computes it in"]
iron.kernel @count(out "x" %x: !x ["M", "N"]) {
  %m = iron.dim "M"
  %n = iron.dim "N"
  %c0 = arith.constant 0 : i32
  %count = arith.muli %m, %n : i32
  iron.store %count, %x[%c0, %c0] : i32 -> !x
}

// The host works the grid out in 64 bits, and a place is below its extent.
// CHECK-LABEL: @only_for_the_host
iron.kernel @only_for_the_host(out "x" %x: !x ["M", "N"]) {
  %m = iron.dim "M"
  %n = iron.dim "N"
  %count = arith.muli %m, %n : i32
  iron.grid %count, %n
  %i = iron.program_id 0
  iron.store %n, %x[%i, %i] : i32 -> !x
}

// CHECK-LABEL: @swizzled
// CHECK-SAME: checks = ["((M * N) <= 2147483647)", "M * N overflows
iron.kernel @swizzled(out "x" %x: !x ["M", "N"]) attributes {schedule = #iron.schedule<workgroup_swizzle = 4>} {
  %m = iron.dim "M"
  %n = iron.dim "N"
  %count = arith.muli %m, %n : i32
  iron.grid %count, %n
  %i = iron.program_id 0
  iron.store %n, %x[%i, %i] : i32 -> !x
}

// Calls that skip the branch pass.
// CHECK-LABEL: @in_a_branch
// CHECK-SAME: checks = ["(((M + N) <= 2147483647) or (wanted == 0))", "M + N overflows
iron.kernel @in_a_branch(out "x" %x: !x ["M", "N"], scalar "wanted" %wanted: i1 as "bool") {
  %c0 = arith.constant 0 : i32
  scf.if %wanted {
    %m = iron.dim "M"
    %n = iron.dim "N"
    %sum = arith.addi %m, %n : i32
    iron.store %sum, %x[%c0, %c0] : i32 -> !x
  }
}

// CHECK-LABEL: @carried
// CHECK-SAME: checks = [{{.*}}"((N * M) <= 2147483647)", "a size or an offset overflows
iron.kernel @carried(out "x" %x: !x ["M", "N"]) {
  %m = iron.dim "M"
  %n = iron.dim "N"
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %total = scf.for %i = %c0 to %m step %c1 iter_args(%before = %c0) -> i32 : i32 {
    %after = arith.addi %before, %n : i32
    scf.yield %after : i32
  }
  iron.store %total, %x[%c0, %c0] : i32 -> !x
}

// `i - i // 4 * 4` is at most 3, whatever `i` is.
// CHECK-LABEL: @cancels
// CHECK-SAME: checks = ["((min(3, {{.*}}) * N) <= 2147483647)"
iron.kernel @cancels(out "x" %x: !x ["M", "N"]) {
  %m = iron.dim "M"
  %n = iron.dim "N"
  %c4 = arith.constant 4 : i32
  iron.grid %m
  %i = iron.program_id 0
  %group = arith.floordivsi %i, %c4 : i32
  %first = arith.muli %group, %c4 : i32
  %within = arith.subi %i, %first : i32
  %offset = arith.muli %within, %n : i32
  iron.store %offset, %x[%i, %i] : i32 -> !x
}

// CHECK-LABEL: @unsigned
// CHECK-SAME: checks = ["((M * N) <= 4294967295)", "M * N overflows
iron.kernel @unsigned(out "x" %x: !x ["M", "N"] as "u32") {
  %m = iron.dim "M"
  %n = iron.dim "N"
  %c0 = arith.constant 0 : i32
  %count = arith.muli %m, %n : i32
  iron.store %count, %x[%c0, %c0] {iron.unsigned = array<i32: 0>} : i32 -> !x
}

// Without the note, a value from memory would have no bounds, and so no check.
// CHECK-LABEL: @noted
// CHECK-SAME: checks = ["((N * 7) <= 2147483647)"
iron.kernel @noted(inout "x" %x: !x ["M", "N"]) {
  %n = iron.dim "N"
  %c0 = arith.constant 0 : i32
  %i = iron.load %x[%c0, %c0] : !x -> i32
  builtin.unrealized_conversion_cast %i : i32 to i32 {iron.range = [0, 8, 1]}
  %offset = arith.muli %i, %n : i32
  iron.store %offset, %x[%c0, %c0] : i32 -> !x
}

// -----

iron.kernel @note_lacks_an_operand(scalar "s" %s: i32) {
  // expected-error @+1 {{is not an op that Iron compiles}}
  builtin.unrealized_conversion_cast %s : i32 to i32 {iron.range = [0, unit, 1]}
}

// -----

iron.kernel @no_bound(out "x" %x: !iron.tensor<?xi32> ["N"], scalar "s" %s: i32) {
  %n = iron.dim "N"
  // expected-error @+2 {{this power of a dimension may overflow i32, and the host cannot check it}}
  // expected-note @+1 {{convert the base}}
  %power = math.ipowi %n, %s : i32
  iron.store %power, %x[%s] : i32 -> !iron.tensor<?xi32>
}

// -----

// expected-error @+1 {{a check for overflow depends on 'mode', so each of its values needs a kernel of its own}}
iron.kernel @needs_a_setting(out "x" %x: !iron.tensor<?xi32> ["N"], scalar "s" %s: i32)
    specializations {mode = ["plain", "squared"]} {
  %n = iron.dim "N"
  %squares = iron.setting_in "mode" ["squared"]
  scf.if %squares {
    %square = arith.muli %n, %n : i32
    iron.store %square, %x[%s] : i32 -> !iron.tensor<?xi32>
  }
}

// -----

// expected-error @+1 {{a check for overflow depends on 'mode'}}
iron.kernel @speculated(out "x" %x: !iron.tensor<?xi32> ["N"], scalar "s" %s: i32)
    specializations {mode = ["plain", "squared"]} {
  %n = iron.dim "N"
  %square = arith.muli %n, %n {iron.speculated = "mode"} : i32
  %half = arith.floordivsi %square, %s {iron.speculated = "mode"} : i32
  iron.store %half, %x[%s] : i32 -> !iron.tensor<?xi32>
}
