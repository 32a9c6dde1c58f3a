// Elements pass between threads through a stage, which is a buffer in shared memory. The compiler
// adds these ops; authors do not.

def Iron_ConvertLayoutOp : Iron_RearrangeOp<"convert_layout"> {
  let summary = "deals the same tile to threads in another way";
  let description = [{
    ```mlir
    %b = iron.convert_layout %a : tensor<64x64xf32, #fragments> -> tensor<64x64xf32, #blocked>
    ```
  }];
}

def Iron_StageOp : Iron_Op<"stage"> {
  let summary = "reserves shared memory for a tile";
  let description = [{
    ```mlir
    %s = iron.stage at 18432 : !iron.stage<128x64xf16, [72, 1]>
    ```

    It lives until its last use. Planning gives it a byte offset in the workgroup's one arena. In a
    thread-level kernel each thread has its own, in private memory.
  }];
  let arguments = (ins OptionalAttr<I64Attr>:$offset);
  let results = (outs Res<Iron_StageType, "", [MemAlloc]>:$result);
  let assemblyFormat = "(`at` $offset^)? attr-dict `:` qualified(type($result))";
}

def Iron_StageWriteOp : Iron_Op<"stage_write"> {
  let summary = "writes a tile, or a window of it, to shared memory";
  let description = [{
    ```mlir
    iron.stage_write %tile, %s window %round : tensor<128x64xf32, #a> -> !iron.stage<32x64xf32, [68, 1]>
    ```

    This stage has room for 32 rows, so the tile passes through it in four windows, and window 1 is rows
    32 to 63. Windows are numbered in row-major order. The last on an axis may overhang the tile, and
    holds no defined values there.
  }];
  let arguments = (ins Iron_Tile:$tile, Arg<Iron_StageType, "", [MemWrite]>:$stage,
                       Optional<I32>:$window);
  let assemblyFormat = [{
    $tile `,` $stage (`window` $window^)? attr-dict `:` type($tile) `->` qualified(type($stage))
  }];
  let hasVerifier = 1;
}

def Iron_StageReadOp : Iron_Op<"stage_read", [
    AttrSizedOperandSegments,
    OptionalTypesMatchWith<"rest has the result's type", "result", "rest", "$_self">]> {
  let summary = "reads a tile, or a window of it, from shared memory";
  let description = [{
    ```mlir
    %t = iron.stage_read %s window %round of %rest
        : !iron.stage<32x64xf32, [68, 1]> -> tensor<128x64xf32, #b>
    ```

    With `window`, the result is `rest` with that window replaced.
  }];
  let arguments = (ins Arg<Iron_StageType, "", [MemRead]>:$stage, Optional<I32>:$window,
                       Optional<Iron_Tile>:$rest);
  let results = (outs Iron_Tile:$result);
  let assemblyFormat = [{
    $stage (`window` $window^ `of` $rest)? attr-dict `:` qualified(type($stage)) `->` type($result)
  }];
  let hasVerifier = 1;
}
