// An op: a recipe that the host runs, which picks kernels and gives them tensors.

include "iron/Dialect/Interfaces.td"
include "iron/Dialect/Types.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Iron_HostOp : Iron_Op<"op", [
    IsolatedFromAbove, NoTerminator, SingleBlock, HasParent<"::mlir::ModuleOp">,
    Iron_EntryOpInterface,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let summary = "one instance of an entry that calls others";
  let description = [{
    ```mlir
    iron.op @total(in "x" %x: !iron.tensor<?xf32> ["N"], out "y" %y: !iron.tensor<?xf32> ["1"]) {
      %n = iron.dim i64 "N"
      %block = arith.constant 64 : i64
      %is_long = arith.cmpi sgt, %n, %block : i64
      scf.if %is_long {
        %count = arith.ceildivsi %n, %block : i64
        %sums = iron.scratch [%count] : !iron.tensor<?xf32>
        iron.call @block_sums(in "x" %x: !iron.tensor<?xf32>, out "y" %sums: !iron.tensor<?xf32>)
        iron.call @sum(in "x" %sums: !iron.tensor<?xf32>, out "y" %y: !iron.tensor<?xf32>)
      } else {
        iron.call @sum(in "x" %x: !iron.tensor<?xf32>, out "y" %y: !iron.tensor<?xf32>)
      }
    }
    ```

    It has the signature and the settings of an `iron.kernel`. Ops of one name that differ only in
    `tuning` are all kept, and a call takes the first whose steps can run on its device. With
    `writes_all`, its steps read only the scratch that they have written, which then needs no zeros.

    | The body may hold | Which are |
    |---|---|
    | Inputs | `iron.dim`, `iron.stride`, `iron.present`, and integer scalars, widened to `i64` as their signs say |
    | Arithmetic on `i64` | `addi`, `subi`, `muli`, `floordivsi`, `ceildivsi`, `minsi`, `maxsi`, `select`, signed `cmpi`, `iron.mod` |
    | Logic on `i1` | `andi`, `ori`, `xori`, `select`, `extui` |
    | Branches | `scf.if`, which may yield integers and tensors |
    | Tensors | `iron.scratch`, `iron.subview` |
    | Effects | `iron.call`, `iron.require`, and outside branches `iron.may_alias` |

    The host works a value out only where an effect or a branch needs it, and `andi`, `ori` and
    `select` only as far as their first operand leaves open. Overflow or division by zero then
    refuses the call. Only requirements, and a view's offset and strides, may depend on a stride, so
    that shapes alone tell a call's path and scratch.
  }];
  let arguments = Iron_EntryArguments;
  let regions = (region SizedRegion<1>:$bodyRegion);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ParameterAttr getParameter(unsigned index) {
      return ::llvm::cast<ParameterAttr>(getParameters()[index]);
    }
  }];
}

def Iron_ModOp : Iron_Op<"mod", [NoMemoryEffect]> {
  let summary = "the remainder of `arith.floordivsi`";
  let description = [{
    ```mlir
    %rest = iron.mod %n, %block
    ```

    It has the sign of the divisor, as in Python.
  }];
  let arguments = (ins I64:$lhs, I64:$rhs);
  let results = (outs I64:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict";
  let hasFolder = 1;
}

def Iron_ScratchOp : Iron_Op<"scratch"> {
  let summary = "a row-major tensor that starts as zeros, and lasts for the call";
  let description = [{
    ```mlir
    %codes = iron.scratch [%m, %k] as "u8" : !iron.tensor<?x?xi8>
    ```

    `as` names a dtype that the signless type cannot say. `--iron-plan-scratch` adds `live [0, 2]`,
    the first and last of its path's calls that use the tensor.
  }];
  let arguments = (ins Variadic<I64>:$sizes, OptionalAttr<StrAttr>:$as,
                       OptionalAttr<ConfinedAttr<DenseI32ArrayAttr, [DenseArrayCount<2>]>>:$live);
  let results = (outs Res<Iron_ViewType, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    ` ` `[` $sizes `]` (`as` $as^)? (`live` $live^)? attr-dict `:` qualified(type($result))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    std::string getDtype();
  }];
}

def Iron_CallOp : Iron_Op<"call"> {
  let summary = "launches a kernel or another op";
  let description = [{
    ```mlir
    iron.call @scale(in "x" %x: !iron.tensor<?xf16>, out "y" %y: !iron.tensor<?xf16>,
                     scalar "count" %n: i64)
        constants {factor = 2.0, order = "rows"} forwards {activation = "act"}
    ```

    The callee is an entry of the module, and each argument has the name and role of one of its
    parameters. An optional tensor is absent if it is left out, or is a view of an absent one.

    A `scalar` is an integer, or a scalar parameter of the op. It may also set a const that lists
    integers or booleans. `constants` gives consts and scalars their values outright. `forwards`
    gives a const, here `activation`, the value of one of the op's `specializations`, here `act`.
  }];
  let arguments = (ins StrAttr:$callee, Variadic<AnyType>:$arguments, StrArrayAttr:$names,
                       TypedArrayAttrBase<Iron_Role, "roles">:$roles,
                       OptionalAttr<DictionaryAttr>:$constants,
                       OptionalAttr<DictionaryAttr>:$forwards);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    struct Argument {
      ::mlir::StringAttr name;
      Role role;
      ::mlir::Value value;
    };
    ::llvm::SmallVector<Argument> getNamedArguments();
    /// The callee as its author knows it, without the number of a private entry.
    ::llvm::StringRef getCalleeStem();
  }];
}

def Iron_PathOp : Iron_Op<"path", [NoTerminator, SingleBlock, NoRegionArguments,
                                   HasParent<"HostOp">]> {
  let summary = "what an op does for the calls that meet some rules";
  let description = [{
    ```mlir
    iron.path [%is_long, %has_bias] {
      iron.call ...
    }
    ```

    `--iron-split-paths` makes these of an op's branches, and no call meets the rules of two. The body
    holds only scratch, views and calls. A path is `refused` if a requirement turns every call away.
  }];
  let arguments = (ins Variadic<I1>:$rules, UnitAttr:$refused);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "` ` `[` $rules `]` (`refused` $refused^)? attr-dict-with-keyword $bodyRegion";
  let hasVerifier = 1;
}
