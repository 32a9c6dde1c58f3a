// What the threads of a thread-level kernel do together.
//
// With `threads 64 simd 16`, thread 37 is lane 5 of SIMD group 2. A SIMD group is a run of
// consecutive threads, which need not be as wide as the device's subgroups.

def Iron_SimdSizeOp : Iron_ThreadPlaceOp<"simd_size"> {
  let summary = "the width of a SIMD group";
  let description = [{ It is the kernel's `simd`, or else the target's subgroup size, or else 1. }];
}

def Iron_SimdLaneOp : Iron_ThreadPlaceOp<"simd_lane"> {
  let summary = "this thread's number in its SIMD group";
  let description = [{ The remainder of `iron.thread_id` by `iron.simd_size`. }];
}

def Iron_SimdIdOp : Iron_ThreadPlaceOp<"simd_id"> {
  let summary = "this SIMD group's number in its workgroup";
  let description = [{ The quotient of `iron.thread_id` by `iron.simd_size`. }];
}

class Iron_CollectiveOp<string mnemonic> : Iron_Op<mnemonic, [AllTypesMatch<["value", "result"]>]> {
  let arguments = (ins Iron_Combine:$kind, AnyTypeOf<[F32, I32, I64]>:$value);
  let results = (outs AnyTypeOf<[F32, I32, I64]>:$result);
  let assemblyFormat = "$kind $value attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Iron_WorkgroupReduceOp : Iron_CollectiveOp<"workgroup_reduce"> {
  let summary = "combines a value from every thread, and gives each the result";
  let description = [{
    ```mlir
    %total = iron.workgroup_reduce add %mine : f32
    ```

    The whole workgroup must reach it.
  }];
}

def Iron_SimdReduceOp : Iron_CollectiveOp<"simd_reduce"> {
  let summary = "combines a value from every lane of a SIMD group, and gives each the result";
  let description = [{
    ```mlir
    %peak = iron.simd_reduce max %mine : f32
    ```

    The whole SIMD group must reach it, and in a kernel with `simd` the whole workgroup.
  }];
}

def Iron_SimdScanOp : Iron_CollectiveOp<"simd_scan"> {
  let summary = "combines the values of this lane and those before it";
  let description = [{
    ```mlir
    %running = iron.simd_scan add %mine : i32
    ```

    It must be reached as `iron.simd_reduce` is.
  }];
}

def Iron_SimdShuffleOp : Iron_Op<"simd_shuffle", [AllTypesMatch<["value", "result"]>]> {
  let summary = "the value that another lane of the SIMD group passes";
  let description = [{
    ```mlir
    %first = iron.simd_shuffle %mine from %zero : f32
    ```

    That lane is `lane`, or with `xor` this one's number with those bits flipped, in either case
    modulo the width. It must be reached as `iron.simd_reduce` is.
  }];
  let arguments = (ins AnyTypeOf<[F32, I32, I64]>:$value, I32:$lane, UnitAttr:$is_xor);
  let results = (outs AnyTypeOf<[F32, I32, I64]>:$result);
  let assemblyFormat = "$value (`xor` $is_xor^)? `from` $lane attr-dict `:` type($value)";
}
