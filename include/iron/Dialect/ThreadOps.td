// The thread level: what each thread does for itself.

class Iron_ThreadPlaceOp<string mnemonic> : Iron_Op<mnemonic, [Pure]> {
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Iron_ThreadIdOp : Iron_ThreadPlaceOp<"thread_id"> {
  let summary = "this thread's number in its workgroup";
  let description = [{
    Where the target has a subgroup size, the threads of a subgroup have consecutive numbers, in
    lane order.
  }];
}

def Iron_SubgroupIdOp : Iron_ThreadPlaceOp<"subgroup_id"> {
  let summary = "this subgroup's number in its workgroup";
  let description = [{ It needs a target with a subgroup size. }];
}

def Iron_BarrierOp : Iron_Op<"barrier"> {
  let summary = "waits for the whole workgroup";
  let description = [{
    ```mlir
    iron.barrier global
    ```

    What any thread wrote to shared memory before it, all can read after it. With `global`, the same
    holds for tensors.
  }];
  let arguments = (ins UnitAttr:$global);
  let assemblyFormat = "(`global` $global^)? attr-dict";
}

def Iron_AllocOp : Iron_Op<"alloc"> {
  let summary = "makes a private or shared array";
  let description = [{
    ```mlir
    %acc = iron.alloc : !iron.array<64xf32, private>
    %tile = iron.alloc at 0 : !iron.array<9216xf16, shared>
    ```

    Its contents start undefined. A shared array starts at a byte offset in the workgroup's arena,
    unless it is `apart`: then it is of words, which are read and written singly.
  }];
  let arguments = (ins OptionalAttr<I64Attr>:$offset, UnitAttr:$apart);
  let results = (outs Res<Iron_ArrayType, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    (`at` $offset^)? (`apart` $apart^)? attr-dict `:` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Iron_ReadOp : Iron_Op<"read"> {
  let summary = "reads an element, or a vector of them, from an array";
  let description = [{
    ```mlir
    %v = iron.read %x[%i] : !iron.array<?xf16, global> -> vector<8xf16>
    ```

    This reads elements `8 * i` to `8 * i + 7`. The index counts values of the result's type, so a
    vector is aligned by construction. A vector is a power of two elements, and 16 bytes at most.
    Nothing checks the bounds.
  }];
  let arguments = (ins Arg<Iron_ArrayType, "", [MemRead]>:$array, I32:$index);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $array `[` $index `]` attr-dict `:` qualified(type($array)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Iron_WriteOp : Iron_Op<"write"> {
  let summary = "writes an element, or a vector of them, to an array";
  let description = [{
    ```mlir
    iron.write %v, %tile[%i] : vector<8xf16> -> !iron.array<9216xf16, shared>
    ```

    It is indexed as `iron.read` is, and changes no neighbouring byte, however small the value.
  }];
  let arguments = (ins AnyType:$value, Arg<Iron_ArrayType, "", [MemWrite]>:$array, I32:$index);
  let assemblyFormat = [{
    $value `,` $array `[` $index `]` attr-dict `:` type($value) `->` qualified(type($array))
  }];
  let hasVerifier = 1;
}

def Iron_AtomicOp : Iron_Op<"atomic", [
    AllTypesMatch<["value", "result"]>,
    OptionalTypesMatchWith<"expected has the value's type", "value", "expected", "$_self">]> {
  let summary = "combines a value into an element of a shared or global array, indivisibly";
  let description = [{
    ```mlir
    %old = iron.atomic add %one, %counts[%i] : i32 -> !iron.array<256xi32, shared>
    ```

    It returns the old value. With `expected`, an `exchange` happens only if the old value has those
    bits. Elements are at most 32 bits.
  }];
  let arguments = (ins Iron_Combine:$kind, Iron_Scalar:$value,
                       Arg<Iron_ArrayType, "", [MemRead, MemWrite]>:$array, I32:$index,
                       Optional<Iron_Scalar>:$expected);
  let results = (outs Iron_Scalar:$result);
  let assemblyFormat = [{
    $kind $value `,` $array `[` $index `]` (`expected` $expected^)? attr-dict
    `:` type($value) `->` qualified(type($array))
  }];
  let hasVerifier = 1;
}

def Iron_ShuffleOp : Iron_Op<"shuffle", [AllTypesMatch<["value", "result"]>]> {
  let summary = "the value that another lane of the subgroup passes";
  let description = [{
    ```mlir
    %other = iron.shuffle %v xor from %mask : f32
    ```

    That lane is `lane`, or with `xor` this one's number with those bits flipped. It needs a target
    with a subgroup size, and the whole subgroup must reach it.
  }];
  let arguments = (ins Iron_Scalar:$value, I32:$lane, UnitAttr:$is_xor);
  let results = (outs Iron_Scalar:$result);
  let assemblyFormat = "$value (`xor` $is_xor^)? `from` $lane attr-dict `:` type($value)";
}

def Iron_PackedDotOp : Iron_Op<"packed_dot", [Pure, Elementwise, SameOperandsAndResultType]> {
  let summary = "the dot product of two words of four signed bytes, added to `acc`, elementwise";
  let description = [{
    ```mlir
    %sum = iron.packed_dot %a, %b, %acc
    %sums = iron.packed_dot %left, %right, %zeros : tensor<64xi32>
    ```
  }];
  let arguments = (ins Iron_Index:$lhs, Iron_Index:$rhs, Iron_Index:$acc);
  let results = (outs Iron_Index:$result);
  let assemblyFormat = "$lhs `,` $rhs `,` $acc attr-dict `` custom<TileType>(type($result))";
}

def Iron_UnpackHalfOp : Iron_Op<"unpack_half", [Pure]> {
  let summary = "the low (0) or high f16 of a word, as f32";
  let description = [{
    ```mlir
    %high = iron.unpack_half %word[1]
    ```

    It needs no feature. A denormal may give zero, and every other number is exact.
  }];
  let arguments = (ins I32:$word, ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$position);
  let results = (outs F32:$result);
  let assemblyFormat = "$word `[` $position `]` attr-dict";
}

def Iron_RoutineOp : Iron_Op<"routine", [IsolatedFromAbove, RecursiveMemoryEffects,
                                         RecursivelySpeculatable]> {
  let summary = "code that a module holds once, however often it runs";
  let description = [{
    ```mlir
    %fourth = iron.routine %x : f32 -> f32 {
    ^bb0(%y: f32):
      %square = arith.mulf %y, %y : f32
      %result = arith.mulf %square, %square : f32
      iron.result %result : f32
    }
    ```

    Routines with equal bodies become calls of one function, which the driver inlines. A body has no
    memory effects, control flow or tables.
  }];
  let arguments = (ins Iron_Scalar:$operand);
  let results = (outs Iron_Scalar:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$operand attr-dict `:` type($operand) `->` type($result) $body";
  let hasRegionVerifier = 1;
}

def Iron_ResultOp : Iron_Op<"result", [Pure, Terminator, HasParent<"RoutineOp">]> {
  let summary = "ends a routine, and gives its result";
  let description = [{
    ```mlir
    iron.result %square : f32
    ```
  }];
  let arguments = (ins Iron_Scalar:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Iron_FragmentLoadOp : Iron_Op<"fragment_load"> {
  let summary = "loads a fragment from a shared array";
  let description = [{
    ```mlir
    %b = iron.fragment_load %tile[%i] stride 9 unit 16 column_major
        : !iron.array<9216xf16, shared> -> !iron.fragment<16x16xf16, rhs>
    ```

    `index` and `stride` count runs of `unit` bytes, which is 16, or the length of a row (with
    `column_major`, a column) if that is less. Every lane must pass the same values. A stride of 0
    repeats one row or column.
  }];
  let arguments = (ins Arg<Iron_ArrayType, "", [MemRead]>:$array, I32:$index, I64Attr:$stride,
                       I64Attr:$unit, UnitAttr:$column_major);
  let results = (outs Iron_FragmentType:$result);
  let assemblyFormat = [{
    $array `[` $index `]` `stride` $stride `unit` $unit (`column_major` $column_major^)? attr-dict
    `:` qualified(type($array)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Iron_FragmentStoreOp : Iron_Op<"fragment_store"> {
  let summary = "stores a fragment to a shared array";
  let description = [{
    ```mlir
    iron.fragment_store %sum, %tile[%i] stride 33 unit 16
        : !iron.fragment<16x16xf32, acc> -> !iron.array<4224xf32, shared>
    ```

    It is addressed as `iron.fragment_load` is.
  }];
  let arguments = (ins Iron_FragmentType:$value, Arg<Iron_ArrayType, "", [MemWrite]>:$array,
                       I32:$index, I64Attr:$stride, I64Attr:$unit, UnitAttr:$column_major);
  let assemblyFormat = [{
    $value `,` $array `[` $index `]` `stride` $stride `unit` $unit (`column_major` $column_major^)?
    attr-dict `:` qualified(type($value)) `->` qualified(type($array))
  }];
  let hasVerifier = 1;
}

def Iron_FragmentSplatOp : Iron_Op<"fragment_splat", [
    Pure, TypesMatchWith<"the value has the element type", "result", "value",
                         "::llvm::cast<::iron::FragmentType>($_self).getElementType()">]> {
  let summary = "a fragment with one value everywhere";
  let description = [{
    ```mlir
    %zeros = iron.fragment_splat %zero : !iron.fragment<16x16xf32, acc>
    ```
  }];
  let arguments = (ins AnyTypeOf<[I32, F32, F16]>:$value);
  let results = (outs Iron_FragmentType:$result);
  let assemblyFormat = "$value attr-dict `:` qualified(type($result))";
}

def Iron_FragmentLengthOp : Iron_Op<"fragment_length", [Pure]> {
  let summary = "how many of a fragment's elements each lane holds";
  let description = [{
    ```mlir
    %count = iron.fragment_length !iron.fragment<16x16xf32, acc>
    ```
  }];
  let arguments = (ins TypeAttrOf<Iron_FragmentType>:$fragment);
  let results = (outs I32:$result);
  let assemblyFormat = "$fragment attr-dict";
}

def Iron_FragmentGetOp : Iron_Op<"fragment_get"> {
  let summary = "reads one of this lane's elements of a fragment in a private array";
  let description = [{
    ```mlir
    %v = iron.fragment_get %acc[%i][%e] : !iron.array<4x!iron.fragment<16x16xf32, acc>, private> -> f32
    ```

    Which element that is, only the driver knows, but it is the same for all fragments of one type.
  }];
  let arguments = (ins Arg<Iron_ArrayType, "", [MemRead]>:$array, I32:$index, I32:$element);
  let results = (outs AnyTypeOf<[I32, F32]>:$result);
  let assemblyFormat = [{
    $array `[` $index `]` `` `[` $element `]` attr-dict `:` qualified(type($array)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Iron_FragmentSetOp : Iron_Op<"fragment_set"> {
  let summary = "writes the element that iron.fragment_get reads";
  let description = [{
    ```mlir
    iron.fragment_set %v, %acc[%i][%e] : f32 -> !iron.array<4x!iron.fragment<16x16xf32, acc>, private>
    ```
  }];
  let arguments = (ins AnyTypeOf<[I32, F32]>:$value, Arg<Iron_ArrayType, "", [MemWrite]>:$array,
                       I32:$index, I32:$element);
  let assemblyFormat = [{
    $value `,` $array `[` $index `]` `` `[` $element `]` attr-dict
    `:` type($value) `->` qualified(type($array))
  }];
  let hasVerifier = 1;
}

def Iron_FragmentPlacesOp : Iron_Op<"fragment_places", [Pure]> {
  let summary = "a fragment whose elements are their own rows, or columns";
  let description = [{
    ```mlir
    %columns = iron.fragment_places along 1 : !iron.fragment<16x16xf32, acc>
    ```

    They are integers, in the elements' bits. It needs `cooperativeMatrixPerElementOperations`.
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$axis);
  let results = (outs Iron_FragmentType:$result);
  let assemblyFormat = "`along` $axis attr-dict `:` qualified(type($result))";
}

def Iron_FragmentReduceOp : Iron_Op<"fragment_reduce", [Pure, SameOperandsAndResultType]> {
  let summary = "combines an f32 fragment along an axis, and repeats the result along it";
  let description = [{
    ```mlir
    %peaks = iron.fragment_reduce max %scores along 1 : !iron.fragment<16x16xf32, acc>
    ```

    It needs `cooperativeMatrixReductions`.
  }];
  let arguments = (ins Iron_Combine:$kind, Iron_FragmentType:$source,
                       ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$axis);
  let results = (outs Iron_FragmentType:$result);
  let assemblyFormat = "$kind $source `along` $axis attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Iron_FragmentConvertOp : Iron_Op<"fragment_convert", [Pure]> {
  let summary = "the same matrix in another float type";
  let description = [{
    ```mlir
    %p = iron.fragment_convert %s : !iron.fragment<16x16xf32, acc> -> !iron.fragment<16x16xf16, lhs>
    ```

    A change of use as well needs `cooperativeMatrixConversions`.
  }];
  let arguments = (ins Iron_FragmentType:$source);
  let results = (outs Iron_FragmentType:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source)) `->` qualified(type($result))";
}

def Iron_FragmentDotOp : Iron_Op<"fragment_dot", [Pure, AllTypesMatch<["acc", "result"]>]> {
  let summary = "a product of two fragments, added to `acc`";
  let description = [{
    ```mlir
    %sum = iron.fragment_dot %a, %b, %acc : !iron.fragment<16x16xf16, lhs>,
        !iron.fragment<16x16xf16, rhs> -> !iron.fragment<16x16xf32, acc>
    ```

    Integers are signed.
  }];
  let arguments = (ins Iron_FragmentType:$lhs, Iron_FragmentType:$rhs, Iron_FragmentType:$acc);
  let results = (outs Iron_FragmentType:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $acc attr-dict
    `:` qualified(type($lhs)) `,` qualified(type($rhs)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}
