// What a kernel takes, and what its device offers.

#ifndef IRON_ATTRIBUTES_TD
#define IRON_ATTRIBUTES_TD

include "iron/Dialect/Dialect.td"
include "iron/Dialect/Enums.td"
include "iron/Dialect/LayoutInterface.td"
include "mlir/IR/AttrTypeBase.td"

class Iron_Attr<string name, string attrMnemonic, list<Trait> traits = []>
    : AttrDef<Iron_Dialect, name, traits> {
  let mnemonic = attrMnemonic;
}

def Iron_ParameterAttr : Iron_Attr<"Parameter", "parameter"> {
  let summary = "one parameter of a kernel, as callers see it";
  let description = [{
    `<in, "x", ["M", "K"], "T">` is an input of M by K elements, whose dtype is the variable T.

    `shape` holds an expression an axis. `dtype` names a dtype variable, or a dtype that a signless
    type cannot say (`u8`, `bool`); it is empty when the argument's type says all. `U=T` is the
    variable U, which follows T if the call gives it no value.
  }];
  let parameters = (ins EnumParameter<Iron_Role>:$role, "::mlir::StringAttr":$name,
                        "::mlir::ArrayAttr":$shape, "::mlir::StringAttr":$dtype);
  let assemblyFormat = "`<` $role `,` $name `,` $shape `,` $dtype `>`";
}

def Iron_FragmentShapeAttr : Iron_Attr<"FragmentShape", "fragment_shape"> {
  let summary = "a multiply-add that a device lists";
  let description = [{
    `<16, 8, 32, i8 -> i32>` multiplies a 16x32 fragment of `i8` by a 32x8 one, and adds the product
    to a 16x8 accumulator of `i32`. The sizes are M, N and K.
  }];
  let parameters = (ins "int64_t":$m, "int64_t":$n, "int64_t":$k, "::mlir::Type":$operand,
                        "::mlir::Type":$accumulator);
  let assemblyFormat = "`<` $m `,` $n `,` $k `,` $operand `->` $accumulator `>`";
  let genVerifyDecl = 1;
}

def Iron_TargetAttr : Iron_Attr<"Target", "target"> {
  let summary = "what one variant may use";
  let description = [{
    ```mlir
    #iron.target<shared_bytes = 49152, max_threads = 1024, subgroup_size = 32,
                 features = ["shaderFloat16"], fragments = [<16, 16, 16, f16 -> f32>]>
    ```

    Passes learn of the device from this alone. A tier is a target with things taken away: `plain`
    has no `subgroup_size`, and `subgroup` no `fragments`. Features have their Vulkan names.
  }];
  let parameters = (ins "int64_t":$sharedBytes, "int64_t":$maxThreads,
                        DefaultValuedParameter<"int64_t", "0">:$subgroupSize,
                        OptionalArrayRefParameter<"::mlir::StringAttr">:$features,
                        OptionalArrayRefParameter<"FragmentShapeAttr">:$fragments);
  let assemblyFormat = [{
    `<` `shared_bytes` `=` $sharedBytes `,` `max_threads` `=` $maxThreads
    `` custom<TargetOptions>($subgroupSize, $features, $fragments) `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool has(::llvm::StringRef feature) const;
  }];
}

include "iron/Dialect/Layouts.td"
include "iron/Dialect/Schedule.td"

#endif
