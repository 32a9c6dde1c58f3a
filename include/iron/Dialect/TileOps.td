// The tile level: what a workgroup does as one.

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
    ```mlir
    %rows = iron.broadcast %bias : tensor<1x128xf32> -> tensor<64x128xf32>
    ```

    The rank stays the same; `iron.expand_dims` adds axes.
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

def Iron_SqueezeOp : Iron_RearrangeOp<"squeeze"> {
  let summary = "drops an axis of size 1";
  let description = [{
    ```mlir
    %bias = iron.squeeze %row at 0 : tensor<1x128xf32> -> tensor<128xf32>
    ```
  }];
  let arguments = (ins Iron_Tile:$source, ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let assemblyFormat = "$source `at` $axis attr-dict `:` type($source) `->` type($result)";
}

def Iron_TransposeOp : Iron_RearrangeOp<"transpose"> {
  let summary = "reorders a tile's axes";
  let description = [{
    ```mlir
    %t = iron.transpose %b [1, 0] : tensor<128x64xf16> -> tensor<64x128xf16>
    ```

    Axis `i` of the result is axis `permutation[i]` of the source. No element changes thread.
  }];
  let arguments = (ins Iron_Tile:$source, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$source $permutation attr-dict `:` type($source) `->` type($result)";
}

def Iron_ReshapeOp : Iron_RearrangeOp<"reshape"> {
  let summary = "the same elements, in row-major order, in another shape";
  let description = [{
    ```mlir
    %pairs = iron.reshape %row : tensor<128xf32> -> tensor<64x2xf32>
    ```
  }];
}

def Iron_SliceOp : Iron_RearrangeOp<"slice"> {
  let summary = "part of a tile";
  let description = [{
    ```mlir
    %odd = iron.slice %t from [0, 1] by [1, 2] : tensor<8x64xf32> -> tensor<8x32xf32>
    ```

    Element `i` of an axis is the source's `starts + i * steps`. A step may be negative.
  }];
  let arguments = (ins Iron_Tile:$source, DenseI64ArrayAttr:$starts, DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $source `from` $starts `by` $steps attr-dict `:` type($source) `->` type($result)
  }];
}

def Iron_ConcatOp : Iron_Op<"concat", [Pure, SameOperandsAndResultElementType]> {
  let summary = "joins tiles along an axis";
  let description = [{
    ```mlir
    %t = iron.concat %a, %b along 0 : tensor<3x8xf32>, tensor<5x8xf32> -> tensor<8x8xf32>
    ```
  }];
  let arguments = (ins Variadic<Iron_Tile>:$parts, ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let results = (outs Iron_Tile:$result);
  let assemblyFormat = "$parts `along` $axis attr-dict `:` type($parts) `->` type($result)";
  let hasVerifier = 1;
}

def Iron_TakeOp : Iron_Op<"take", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "the elements of a tile that indices name";
  let description = [{
    ```mlir
    %e = iron.take %t[%i, %j] : tensor<8x64xf32>[i32, i32] -> f32
    ```

    There is one index for each axis of the source: all tiles of the result's shape, or all scalars
    for a scalar result. Elements outside the source read as zero. Once staged, the source is in
    shared memory.
  }];
  let arguments = (ins AnyTypeOf<[Iron_Tile, Iron_StageType]>:$source,
                       Variadic<Iron_Index>:$indices);
  let results = (outs Iron_TileOrScalar:$result);
  let assemblyFormat = [{
    $source `[` $indices `]` attr-dict `:` type($source) `[` type($indices) `]` `->` type($result)
  }];
  let hasVerifier = 1;
}

def Iron_LookupOp : Iron_Op<"lookup", [Pure, Elementwise]> {
  let summary = "reads a constant table, elementwise";
  let description = [{
    ```mlir
    %v = iron.lookup %codes in dense<[0.0, 0.5, 1.0]> : tensor<3xf32> : tensor<64xi32> -> tensor<64xf32>
    ```

    The table has one axis. An index outside it gives zero.
  }];
  let arguments = (ins Iron_Index:$index, ElementsAttr:$table);
  let results = (outs Iron_TileOrScalar:$result);
  let assemblyFormat = "$index `in` $table attr-dict `:` type($index) `->` type($result)";
  let hasVerifier = 1;
}

// An op that combines a tile's elements along one axis.
class Iron_AxisOp<string mnemonic> : Iron_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let arguments = (ins Iron_Combine:$kind, Iron_Tile:$source,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let results = (outs Iron_TileOrScalar:$result);
  let assemblyFormat = "$kind $source `along` $axis attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Iron_ReduceOp : Iron_AxisOp<"reduce"> {
  let summary = "combines a tile's elements along an axis, which it drops";
  let description = [{
    ```mlir
    %peaks = iron.reduce max %t along 1 : tensor<8x64xf32> -> tensor<8xf32>
    ```

    Elements are `f32`, `i32` or `i64`, and combine in no fixed order. One axis gives a scalar.
  }];
}

def Iron_PartialReduceOp : Iron_AxisOp<"partial_reduce"> {
  let summary = "reduces as far as threads can without shared memory";
  let description = [{
    ```mlir
    %parts = iron.partial_reduce add %t along 1 : tensor<1x4096xf32, #a> -> tensor<1x8xf32, #b>
    ```

    The axis keeps one element for each subgroup that holds part of it, or without subgroups for
    each thread.
  }];
}

def Iron_ScanOp : Iron_AxisOp<"scan"> {
  let summary = "the running results of a reduction";
  let description = [{
    ```mlir
    %running = iron.scan add %t along 0 : tensor<64xf32> -> tensor<64xf32>
    ```

    The scan is inclusive: `[1, 2, 3]` gives `[1, 3, 6]`. The element types are those of `iron.reduce`.
  }];
}

class Iron_MathOp<string mnemonic>
    : Iron_Op<mnemonic, [Pure, Elementwise, SameOperandsAndResultType]> {
  let arguments = (ins FloatLike:$operand);
  let results = (outs FloatLike:$result);
  let assemblyFormat = "$operand attr-dict `:` type($result)";
}

def Iron_ErfInvOp : Iron_MathOp<"erfinv"> {
  let summary = "the inverse of the error function, elementwise";
  let description = [{ It is infinite at ±1, and NaN beyond. }];
}

def Iron_SigmoidOp : Iron_MathOp<"sigmoid"> {
  let summary = "1 / (1 + exp(-x)), elementwise";
  let description = [{ Nothing overflows on the way, for any x. }];
}

def Iron_MulHighOp : Iron_Op<"mul_high", [Pure, Elementwise, SameOperandsAndResultType]> {
  let summary = "the high 32 bits of a product of `i32`, elementwise";
  let description = [{
    ```mlir
    %high = iron.mul_high signed %a, %b : tensor<64xi32>
    ```

    Without `signed`, the operands are unsigned. It needs no 64-bit integers of the target.
  }];
  let arguments = (ins Iron_Index:$lhs, Iron_Index:$rhs, UnitAttr:$is_signed);
  let results = (outs Iron_Index:$result);
  let assemblyFormat = "(`signed` $is_signed^)? $lhs `,` $rhs attr-dict `:` type($result)";
}

def Iron_DotOp : Iron_Op<"dot", [
    AllTypesMatch<["acc", "result"]>, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "a matrix product, added to `acc`";
  let description = [{
    ```mlir
    %next = iron.dot %a, %b, %acc : tensor<128x64xf16>, tensor<64x128xf16> -> tensor<128x128xf32>
    ```

    The operands share one type. `f16`, `bf16` and `f32` accumulate in `f32`; signed `i8` and `i32`
    in `i32`, which wraps. Operands are narrowed only as the kernel's `narrowing` allows, and the order
    of the sum is not fixed. The length of the summed axis, here 64, is the dot's *depth*.

    Once staged, the operands are in shared memory, or the left one in fragments, and either may have
    the accumulator's type. The compiler may then sum just a part of the depth: `part [16, 32]` is from
    16 to before 32.
  }];
  let arguments = (ins AnyTypeOf<[Iron_Tile, Iron_StageType]>:$lhs,
                       AnyTypeOf<[Iron_Tile, Iron_StageType]>:$rhs, Iron_Tile:$acc,
                       OptionalAttr<DenseI64ArrayAttr>:$part);
  let results = (outs Iron_Tile:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $acc (`part` $part^)? attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Where `part` starts and ends, or else the whole depth does.
    std::pair<int64_t, int64_t> getSummedRange();
    /// The length of the summed axis.
    int64_t getDepth();
    ::mlir::Type getOperandElementType();
  }];
}
