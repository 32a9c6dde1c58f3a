// Reading and writing tensors, a tile or an element at a time.

def Iron_LoadOp : Iron_Op<"load", [
    AttrSizedOperandSegments,
    OptionalTypesMatchWith<"pad has the element type", "result", "pad",
                           "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "reads a tile, or one element, of a tensor";
  let description = [{
    ```mlir
    %a = iron.load %x[%i, %k] : !iron.tensor<?x?xf16> -> tensor<128x64xf16>
    %e = iron.load %x[%i, %k] pad %one : !iron.tensor<?x?xf16> -> f16
    ```

    The offsets count elements, and may be negative or past the end. Elements outside the tensor
    read as `pad`, or zero without it, and their memory is not touched. A tile has the tensor's rank.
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
    ```mlir
    iron.store %tile, %y[%i, %j] : tensor<128x128xf16> -> !iron.tensor<?x?xf16>
    ```

    Elements that fall outside the tensor are dropped.
  }];
  let arguments = (ins Iron_TileOrScalar:$value, Arg<Iron_ViewType, "", [MemWrite]>:$tensor,
                       Variadic<I32>:$offsets);
  let assemblyFormat = [{
    $value `,` $tensor `[` $offsets `]` attr-dict `:` type($value) `->` qualified(type($tensor))
  }];
  let hasVerifier = 1;
}

def Iron_GatherOp : Iron_Op<"gather", [
    AttrSizedOperandSegments,
    OptionalTypesMatchWith<"pad has the element type", "result", "pad",
                           "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "reads the elements of a tensor that index tiles name";
  let description = [{
    ```mlir
    %rows = iron.gather %x[%i, %j] : !iron.tensor<?x?xf16>[tensor<8x64xi32>, tensor<8x64xi32>]
        -> tensor<8x64xf16>
    ```

    There is one index for each axis of the tensor, in the result's shape. Elements outside the
    tensor read as `pad`, or zero without it.
  }];
  let arguments = (ins Arg<Iron_ViewType, "", [MemRead]>:$tensor, Variadic<Iron_Index>:$indices,
                       Optional<Iron_Scalar>:$pad);
  let results = (outs Iron_Tile:$result);
  let assemblyFormat = [{
    $tensor `[` $indices `]` (`pad` $pad^)? attr-dict
    `:` qualified(type($tensor)) `[` type($indices) `]` `->` type($result)
  }];
  let hasVerifier = 1;
}

def Iron_ScatterOp : Iron_Op<"scatter"> {
  let summary = "writes a tile to the elements of a tensor that index tiles name";
  let description = [{
    ```mlir
    iron.scatter %v, %y[%i] : tensor<64xf32> -> !iron.tensor<?xf32>[tensor<64xi32>]
    ```

    Elements outside the tensor are dropped. No two may name the same place.
  }];
  let arguments = (ins Iron_Tile:$value, Arg<Iron_ViewType, "", [MemWrite]>:$tensor,
                       Variadic<Iron_Index>:$indices);
  let assemblyFormat = [{
    $value `,` $tensor `[` $indices `]` attr-dict
    `:` type($value) `->` qualified(type($tensor)) `[` type($indices) `]`
  }];
  let hasVerifier = 1;
}

def Iron_UpdateOp : Iron_Op<"update", [AttrSizedOperandSegments]> {
  let summary = "combines a tile, or one value, into elements of a tensor, each indivisibly";
  let description = [{
    ```mlir
    iron.update add %v, %y[%i] : tensor<64xf32> -> !iron.tensor<?xf32>[tensor<64xi32>]
    %old = iron.update exchange %v, %y[%i] expected %e : i32 : i32 -> !iron.tensor<?xi32>[i32] -> i32
    ```

    It is indexed as `iron.scatter` is, and any number of elements may name one place. With
    `expected`, an `exchange` happens only if the old value has those bits. Elements are at most
    32 bits.

    The result, which may be left out, is what each element found there, or zero outside the tensor.
    Elements that name one place take their turns in no fixed order.
  }];
  let arguments = (ins Iron_Combine:$kind, Iron_TileOrScalar:$value,
                       Arg<Iron_ViewType, "", [MemRead, MemWrite]>:$tensor,
                       Variadic<Iron_Index>:$indices, Optional<Iron_TileOrScalar>:$expected);
  let results = (outs Optional<Iron_TileOrScalar>:$old);
  let assemblyFormat = [{
    $kind $value `,` $tensor `[` $indices `]` (`expected` $expected^ `:` type($expected))? attr-dict
    `:` type($value) `->` qualified(type($tensor)) `[` type($indices) `]` (`->` type($old)^)?
  }];
  let hasVerifier = 1;
}
