// A kernel, and how it reaches its call: dimensions, the grid, arguments and buffers.

def Iron_KernelOp : Iron_Op<"kernel", [
    IsolatedFromAbove, NoTerminator, SingleBlock, HasParent<"::mlir::ModuleOp">,
    Iron_EntryOpInterface,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let summary = "one instance of an entry";
  let description = [{
    ```mlir
    iron.kernel @scale(in "x" %x: !iron.tensor<?xf16> ["N"] as "T",
                       out "y" %y: !iron.tensor<?xf16> ["N"] as "T",
                       scalar "factor" %factor: f32)
        constants {T = "f16"} tuning {BLOCK = 1024} {
      ...
    }
    ```

    This is `scale` for calls whose dtype variable `T` is `f16`, as traced with a `BLOCK` of 1024. The
    body runs once for each workgroup of the grid that it declares.

    Kernels of one name make one entry of a bundle. Those that differ in `constants` serve different
    calls. Those that differ only in `tuning` are candidates, the likeliest first. Each target
    gets those that [the cost model](cost-model.md) picks.

    A constant may be named after a dtype variable, after a dimension, which it fixes, or after a
    tensor, which is then optional and present if it is `true`. The caller passes any other by name.
    A tensor's first axis may be `"batch(M)"`, which takes any number of leading axes as `M`.

    | Written with | The kernel |
    |---|---|
    | `specializations {bias = [true, false]}` | serves each listed value of a const, or of an optional tensor's presence |
    | `private` | can be called only by an `iron.op` |
    | `writes_all` | promises to write every element of its outputs, which then need no zeros |
    | `threads 64` | is at the thread level, where a tile is a short vector that each thread has for itself. Otherwise the compiler picks the count |
    | `simd 32` | has that width for its `iron.simd_*` ops, on every device |

    The other attributes belong to the compiler:

    | Attribute | Says |
    |---|---|
    | `formats` | how each quantised format that a constant names is stored |
    | `target`, `schedule` | what the passes may use, and how they should use it |
    | `narrowing` | how much precision the dots may give up |
    | `by_address` | that offsets are 64-bit, and tensors are reached by their device addresses |
    | `max_registers` | the most that a thread's tiles may take, past which the kernel does not fit |
    | `workgroup_size`, `shared_bytes` | what the passes settled on |
    | `launch` | what they found for the manifest: rules, grid, checks and cost |
  }];
  let arguments = !con(Iron_EntryArguments, (ins
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$threads,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$simd,
                       OptionalAttr<Iron_TargetAttr>:$target,
                       DefaultValuedOptionalAttr<Iron_ScheduleAttr, "{}">:$schedule,
                       DefaultValuedOptionalAttr<Iron_NarrowingAttr, "Narrowing::None">:$narrowing,
                       DefaultValuedOptionalAttr<BoolAttr, "false">:$by_address,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$max_registers,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$workgroup_size,
                       OptionalAttr<DictionaryAttr>:$launch,
                       OptionalAttr<I64Attr>:$shared_bytes));
  let regions = (region SizedRegion<1>:$bodyRegion);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ParameterAttr getParameter(unsigned index) {
      return ::llvm::cast<ParameterAttr>(getParameters()[index]);
    }
    /// Sets one list of strings in `launch`.
    void describeLaunch(::llvm::StringRef name, ::llvm::ArrayRef<std::string> strings);
  }];
}

// A kernel counts in i32. An `iron.op` counts in i64, which follows the name of these ops there.
def Iron_Count : AnyTypeOf<[I32, I64]>;

def Iron_DimOp : Iron_Op<"dim", [Pure]> {
  let summary = "the size of a named dimension";
  let description = [{
    ```mlir
    %m = iron.dim "M"        // In a kernel.
    %m = iron.dim i64 "M"    // In an iron.op.
    ```

    The name must be a whole axis of some parameter. In an `iron.op` it may also be `"precision"`,
    which is 1 in a fast call and otherwise 0.
  }];
  let arguments = (ins StrAttr:$name);
  let results = (outs Iron_Count:$result);
  let assemblyFormat = "`` custom<Width>(type($result)) $name attr-dict";
  let hasVerifier = 1;
}

def Iron_StrideOp : Iron_Op<"stride", [Pure]> {
  let summary = "the distance in elements between neighbours on an axis of a tensor";
  let description = [{
    ```mlir
    %s = iron.stride %x, 0 : !iron.tensor<?x?xf16>
    ```

    In an `iron.op` it is `iron.stride i64`, and the tensor must be a parameter.
  }];
  let arguments = (ins Iron_ViewType:$tensor, ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let results = (outs Iron_Count:$result);
  let assemblyFormat = [{
    `` custom<Width>(type($result)) $tensor `,` $axis attr-dict `:` qualified(type($tensor))
  }];
  let hasVerifier = 1;
}

def Iron_SettingInOp : Iron_Op<"setting_in", [Pure]> {
  let summary = "whether a const has one of some values";
  let description = [{
    ```mlir
    iron.kernel @k(...) specializations {activation = ["none", "relu", "gelu"]} {
      %activates = iron.setting_in "activation" ["relu", "gelu"]
    ```

    The const and the values must be in `specializations`. In a kernel this tests a SPIR-V
    specialisation constant, so the driver folds it, and the host cannot work it out.
  }];
  let arguments = (ins StrAttr:$name, ArrayAttr:$values);
  let results = (outs I1:$result);
  let assemblyFormat = "$name $values attr-dict";
  let hasVerifier = 1;
}

def Iron_PresentOp : Iron_Op<"present", [Pure]> {
  let summary = "whether the call passes an optional tensor";
  let description = [{
    ```mlir
    iron.kernel @k(in "bias" %bias: ...) specializations {bias = [false, true]} {
      %has_bias = iron.present "bias"
    ```

    The tensor must be in `specializations`. The host can work this out, and the driver folds it.
    To a kernel, an absent tensor has no elements: loads give their fill, and stores do nothing.
  }];
  let arguments = (ins StrAttr:$name);
  let results = (outs I1:$result);
  let assemblyFormat = "$name attr-dict";
  let hasVerifier = 1;
}

def Iron_SubviewOp : Iron_Op<"subview", [Pure, SameVariadicOperandSize]> {
  let summary = "another view of a tensor's memory";
  let description = [{
    ```mlir
    %row = iron.subview %x[%offset] sizes [%k] strides [%one]
        : !iron.tensor<?x?xf16> -> !iron.tensor<?xf16>
    ```

    Its first element is `offset` elements past the source's. Accesses check the new sizes alone, so
    each element within them must be one of the source's.

    In an `iron.op` it is `iron.subview i64`. A quantised tensor's sizes count weights there, and its
    offset and strides count words.
  }];
  let arguments = (ins Iron_ViewType:$source, Iron_Count:$offset, Variadic<Iron_Count>:$sizes,
                       Variadic<Iron_Count>:$strides);
  let results = (outs Iron_ViewType:$result);
  let assemblyFormat = [{
    `` custom<Width>(type($offset)) $source `[` $offset `]` `sizes` `[` $sizes `]`
    `strides` `[` $strides `]` `` custom<SameTypes>(ref(type($offset)), ref($sizes), type($sizes))
    `` custom<SameTypes>(ref(type($offset)), ref($strides), type($strides)) attr-dict
    `:` qualified(type($source)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Iron_RequireOp : Iron_Op<"require"> {
  let summary = "refuses a launch unless a condition holds";
  let description = [{
    ```mlir
    iron.require %divides, "HQ must be a multiple of HK"
    ```

    The host works the condition out, as it does the grid, and may use strides too. A kernel has it
    outside all loops and branches. In a branch of an `iron.op`, it applies to the calls that take it.
  }];
  let arguments = (ins I1:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
  let hasVerifier = 1;
}

def Iron_CostOp : Iron_Op<"cost", [HasParent<"KernelOp">]> {
  let summary = "states the work of a whole launch";
  let description = [{
    ```mlir
    iron.cost flops %flops bytes %bytes
    ```

    The host works both out, in 64 bits. Without this op the compiler estimates them.
  }];
  let arguments = (ins I32:$flops, I32:$bytes);
  let assemblyFormat = "`flops` $flops `bytes` $bytes attr-dict";
}

def Iron_MayAliasOp : Iron_Op<"may_alias"> {
  let summary = "lets two tensor parameters be the same view";
  let description = [{
    ```mlir
    iron.may_alias "x", "y"
    ```
  }];
  let arguments = (ins StrAttr:$first, StrAttr:$second);
  let assemblyFormat = "$first `,` $second attr-dict";
  let hasVerifier = 1;
}

def Iron_GridOp : Iron_Op<"grid", [HasParent<"KernelOp">]> {
  let summary = "declares how many workgroups run";
  let description = [{
    ```mlir
    iron.grid %rows, %columns
    ```

    One to three extents, which the host works out, so they may depend only on dimensions, integer
    scalars and constants. An extent of 0 or less runs nothing. A kernel has at most one grid, and
    without one it runs as a single workgroup.
  }];
  let arguments = (ins Variadic<I32>:$extents);
  let assemblyFormat = "$extents attr-dict";
  let hasVerifier = 1;
}

class Iron_GridPlaceOp<string mnemonic> : Iron_Op<mnemonic, [Pure]> {
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<2>]>:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def Iron_ProgramIdOp : Iron_GridPlaceOp<"program_id"> {
  let summary = "this workgroup's place on an axis of the grid";
  let description = [{
    ```mlir
    %i = iron.program_id 0
    ```
  }];
}

def Iron_WorkgroupIdOp : Iron_GridPlaceOp<"workgroup_id"> {
  let summary = "this workgroup's place in its dispatch";
  let description = [{
    The runtime may cut a grid into several dispatches, so `iron.program_id` is this plus the
    argument `grid_base(axis)`.
  }];
}

def Iron_ArgumentOp : Iron_Op<"argument", [Pure]> {
  let summary = "a word that the host works out for each launch";
  let description = [{
    ```mlir
    %stride = iron.argument "stride(x, 0)" multiple_of 8 : i32
    ```

    The expression is in the manifest's language. `multiple_of` is a power of two that the
    variant's rules guarantee to divide it.
  }];
  let arguments = (ins StrAttr:$expression, DefaultValuedAttr<I64Attr, "1">:$multiple_of);
  let results = (outs AnyTypeOf<[I32, F32]>:$result);
  let assemblyFormat = "$expression (`multiple_of` $multiple_of^)? attr-dict `:` type($result)";
}

def Iron_BufferOp : Iron_Op<"buffer", [Pure]> {
  let summary = "the memory behind a tensor parameter";
  let description = [{
    ```mlir
    %x = iron.buffer "x" : !iron.array<?xf16, global>
    ```

    Buffers that may be the same memory name one of their number in `aliases`.

    With `at`, the array starts that many bytes, a multiple of 16, from the tensor's device address.
    It needs no binding, and so no limit on a binding's range applies.
  }];
  let arguments = (ins StrAttr:$name, OptionalAttr<StrAttr>:$aliases, Optional<I64>:$at);
  let results = (outs Iron_ArrayType:$result);
  let assemblyFormat = [{
    $name (`aliases` $aliases^)? (`at` $at^)? attr-dict `:` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Iron_ViewOp : Iron_Op<"view", [Pure, SameVariadicOperandSize]> {
  let summary = "a tensor spelt out as buffer, offset, sizes and strides";
  let description = [{
    ```mlir
    %t = iron.view %x[%offset] sizes [%m, %k] strides [%stride, %one]
        : !iron.array<?xf16, global> -> !iron.tensor<?x?xf16>
    ```

    Element `[i, j]` is `buffer[offset + i * strides[0] + j * strides[1]]`.
  }];
  let arguments = (ins Iron_ArrayType:$buffer, I32:$offset, Variadic<I32>:$sizes,
                       Variadic<I32>:$strides);
  let results = (outs Iron_ViewType:$result);
  let assemblyFormat = [{
    $buffer `[` $offset `]` `sizes` `[` $sizes `]` `strides` `[` $strides `]` attr-dict
    `:` qualified(type($buffer)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}
