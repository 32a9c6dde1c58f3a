// The tile level: what a workgroup does as one.

def Iron_LoadOp : Iron_Op<"load", [
    AttrSizedOperandSegments,
    OptionalTypesMatchWith<"pad has the element type", "result", "pad",
                           "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "reads a tile, or one element, of a tensor";
  let description = [{
    The offsets count elements, and may be negative or past the end. Elements outside the tensor
    read as `pad`, or zero without it, and their memory is not touched. A tile has the tensor's rank.

    ```mlir
    %a = iron.load %x[%i, %k] : !iron.tensor<?x?xf16> -> tensor<128x64xf16>
    %e = iron.load %x[%i, %k] pad %one : !iron.tensor<?x?xf16> -> f16
    ```
  }];
  let arguments = (ins Arg<Iron_ViewType, "", [MemRead]>:$tensor, Variadic<I32>:$offsets,
                       Optional<Iron_Scalar>:$pad);
  let results = (outs Iron_TileOrScalar:$result);
  let assemblyFormat = [{
    $tensor `[` $offsets `]` (`pad` $pad^)? attr-dict
    `:` qualified(type($tensor)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Iron_StoreOp : Iron_Op<"store"> {
  let summary = "writes a tile, or one element, of a tensor";
  let description = [{
    Elements that fall outside the tensor are dropped.

    ```mlir
    iron.store %tile, %y[%i, %j] : tensor<128x128xf16> -> !iron.tensor<?x?xf16>
    ```
  }];
  let arguments = (ins Iron_TileOrScalar:$value, Arg<Iron_ViewType, "", [MemWrite]>:$tensor,
                       Variadic<I32>:$offsets);
  let assemblyFormat = [{
    $value `,` $tensor `[` $offsets `]` attr-dict `:` type($value) `->` qualified(type($tensor))
  }];
  let hasVerifier = 1;
}

def Iron_SplatOp : Iron_Op<"splat", [
    Pure, TypesMatchWith<"the value has the element type", "result", "value",
                         "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "a tile with one value everywhere";
  let description = [{
    ```mlir
    %zeros = iron.splat %zero : tensor<128x128xf32>
    ```
  }];
  let arguments = (ins Iron_Scalar:$value);
  let results = (outs Iron_Tile:$result);
  let assemblyFormat = "$value attr-dict `:` type($result)";
}

def Iron_IotaOp : Iron_Op<"iota", [Pure]> {
  let summary = "the tile 0, 1, 2 and so on";
  let description = [{
    ```mlir
    %columns = iron.iota : tensor<128xi32>
    ```
  }];
  let results = (outs Iron_Tile:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

// An op that moves a tile's elements without changing them.
class Iron_RearrangeOp<string mnemonic>
    : Iron_Op<mnemonic, [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let arguments = (ins Iron_Tile:$source);
  let results = (outs Iron_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Iron_BroadcastOp : Iron_RearrangeOp<"broadcast"> {
  let summary = "repeats a tile along its axes of size 1";
  let description = [{
    The rank stays the same; `iron.expand_dims` adds axes.

    ```mlir
    %rows = iron.broadcast %bias : tensor<1x128xf32> -> tensor<64x128xf32>
    ```
  }];
}

def Iron_ExpandDimsOp : Iron_RearrangeOp<"expand_dims"> {
  let summary = "adds an axis of size 1";
  let description = [{
    ```mlir
    %row = iron.expand_dims %bias at 0 : tensor<128xf32> -> tensor<1x128xf32>
    ```
  }];
  let arguments = (ins Iron_Tile:$source, ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let assemblyFormat = "$source `at` $axis attr-dict `:` type($source) `->` type($result)";
}

def Iron_TransposeOp : Iron_RearrangeOp<"transpose"> {
  let summary = "reorders a tile's axes";
  let description = [{
    Axis `i` of the result is axis `permutation[i]` of the source. No element changes thread.

    ```mlir
    %t = iron.transpose %b [1, 0] : tensor<128x64xf16> -> tensor<64x128xf16>
    ```
  }];
  let arguments = (ins Iron_Tile:$source, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$source $permutation attr-dict `:` type($source) `->` type($result)";
}

def Iron_DotOp : Iron_Op<"dot", [
    AllTypesMatch<["acc", "result"]>, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "a matrix product, added to `acc`";
  let description = [{
    The operands share one type. `f16`, `bf16` and `f32` sum in `f32`; signed `i8` and `i32` sum in
    `i32`, which wraps. Operands are never narrowed, and the order of the sum is not fixed.

    Once staged, the operands are in shared memory.

    ```mlir
    %sum = iron.dot %a, %b, %acc : tensor<128x64xf16>, tensor<64x128xf16> -> tensor<128x128xf32>
    ```
  }];
  let arguments = (ins AnyTypeOf<[Iron_Tile, Iron_StageType]>:$lhs,
                       AnyTypeOf<[Iron_Tile, Iron_StageType]>:$rhs, Iron_Tile:$acc);
  let results = (outs Iron_Tile:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $acc attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The length of the summed axis.
    int64_t getDepth();
    ::mlir::Type getOperandElementType();
  }];
}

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
    It lives until its last use. Planning gives it a byte offset in the workgroup's one arena.

    ```mlir
    %s = iron.stage at 18432 : !iron.stage<128x64xf16, [72, 1]>
    ```
  }];
  let arguments = (ins OptionalAttr<I64Attr>:$offset);
  let results = (outs Res<Iron_StageType, "", [MemAlloc]>:$result);
  let assemblyFormat = "(`at` $offset^)? attr-dict `:` qualified(type($result))";
}

def Iron_StageWriteOp : Iron_Op<"stage_write"> {
  let summary = "writes a tile, or a window of it, to shared memory";
  let description = [{
    A stage smaller than the tile cuts it into windows, which `window` numbers in row-major order.

    ```mlir
    iron.stage_write %tile, %s window %round : tensor<128x64xf32, #a> -> !iron.stage<32x64xf32, [68, 1]>
    ```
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
    With `window`, the result is `rest` with that window replaced.

    ```mlir
    %t = iron.stage_read %s window %round of %rest
        : !iron.stage<32x64xf32, [68, 1]> -> tensor<128x64xf32, #b>
    ```
  }];
  let arguments = (ins Arg<Iron_StageType, "", [MemRead]>:$stage, Optional<I32>:$window,
                       Optional<Iron_Tile>:$rest);
  let results = (outs Iron_Tile:$result);
  let assemblyFormat = [{
    $stage (`window` $window^ `of` $rest)? attr-dict `:` qualified(type($stage)) `->` type($result)
  }];
  let hasVerifier = 1;
}
