#ifndef IRON_ATTRIBUTES_TD
#define IRON_ATTRIBUTES_TD

include "iron/Dialect/Dialect.td"
include "iron/Dialect/Enums.td"
include "mlir/IR/AttrTypeBase.td"

class Iron_Attr<string name, string attrMnemonic> : AttrDef<Iron_Dialect, name> {
  let mnemonic = attrMnemonic;
}

def Iron_ParameterAttr : Iron_Attr<"Parameter", "parameter"> {
  let summary = "one parameter of a kernel, as callers see it";
  let description = [{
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
  let parameters = (ins "int64_t":$m, "int64_t":$n, "int64_t":$k, "::mlir::Type":$operand,
                        "::mlir::Type":$sum);
  let assemblyFormat = "`<` $m `,` $n `,` $k `,` $operand `->` $sum `>`";
  let genVerifyDecl = 1;
}

def Iron_TargetAttr : Iron_Attr<"Target", "target"> {
  let summary = "what one variant may use";
  let description = [{
    Passes learn of the device from this alone. A tier is a target with things taken away: `plain`
    has no `subgroup_size`, and `subgroup` no `fragments`. Features have their Vulkan names.

    ```mlir
    #iron.target<shared_bytes = 49152, max_threads = 1024, subgroup_size = 32,
                 features = ["shaderFloat16"], fragments = [<16, 16, 16, f16 -> f32>]>
    ```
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

def Iron_AxisLayoutAttr : Iron_Attr<"AxisLayout", "axis"> {
  let summary = "how one axis of a tile is dealt to threads";
  let description = [{
    Thread `t` has the lane digit `t / lane_stride % lanes` and the group digit
    `t / group_stride % groups`. It holds the coordinates

        ((repeat * groups + group digit) * lanes + lane digit) * vector + v

    for every `v` below `vector`, and as many repeats as cover the axis. A coordinate past the end
    wraps round, and is not relied on unless the axis has size 1. Parts that are 1 are not written: `<vector 8, lanes 4 by 1>`.
  }];
  let parameters = (ins "int64_t":$vector, "int64_t":$lanes, "int64_t":$laneStride,
                        "int64_t":$groups, "int64_t":$groupStride);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// An axis that every thread holds whole.
    static AxisLayoutAttr getWhole(::mlir::MLIRContext *context) {
      return get(context, 1, 1, 1, 1, 1);
    }
    int64_t getThreads() const { return getLanes() * getGroups(); }
  }];
}

def Iron_BlockedLayoutAttr : Iron_Attr<"BlockedLayout", "blocked"> {
  let summary = "a tile whose elements lie in known threads";
  let description = [{
    One `#iron.axis` an axis. Threads that differ only in digits that no axis uses hold copies.

    ```mlir
    #iron.blocked<<lanes 4 by 8, groups 8 by 32>, <vector 8, lanes 8 by 1>>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"AxisLayoutAttr">:$axes);
  let assemblyFormat = "`<` $axes `>`";
}

def Iron_FragmentLayoutAttr : Iron_Attr<"FragmentLayout", "fragments"> {
  let summary = "a tile held as cooperative matrices";
  let description = [{
    Subgroups form a row-major grid, each with one fragment, and the grid repeats over the tile.
    Subgroups beyond the grid hold copies. An axis of size 1 is repeated across each fragment, and so
    is the axis that a tile of rank 1 is `without`.

    The fragments are those of the sums, whatever the tile's elements are: another type travels as
    their bits. A tile `as lhs` is in a dot's left fragments, and each subgroup has whole rows.

    ```mlir
    #iron.fragments<<16, 16, 16, f16 -> f32>, subgroups 4 by 2>
    ```
  }];
  let parameters = (ins "FragmentShapeAttr":$shape, "int64_t":$subgroupRows,
                        "int64_t":$subgroupColumns,
                        DefaultValuedParameter<"::iron::FragmentUse", "::iron::FragmentUse::Acc">:$use,
                        DefaultValuedParameter<"int64_t", "-1">:$without);
  let assemblyFormat = [{
    `<` $shape `,` `subgroups` $subgroupRows `by` $subgroupColumns (`as` $use^)?
    (`without` $without^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    FragmentLayoutAttr withUse(FragmentUse other) const {
      return get(getContext(), getShape(), getSubgroupRows(), getSubgroupColumns(), other, -1);
    }
    /// Without `axis`, or with both axes for -1.
    FragmentLayoutAttr withoutAxis(int64_t axis) const {
      return get(getContext(), getShape(), getSubgroupRows(), getSubgroupColumns(), getUse(), axis);
    }
    /// Which of a fragment's axes a tile's `axis` lies along.
    unsigned getSide(unsigned axis) const { return getWithout() == 0 ? 1 : axis; }
    /// How many subgroups share the rows (side 0) or the columns.
    int64_t getSubgroups(unsigned side) const {
      return side == 0 ? getSubgroupRows() : getUse() == FragmentUse::Acc ? getSubgroupColumns() : 1;
    }
    /// A fragment's size on one side.
    int64_t getExtent(unsigned side) const {
      FragmentShapeAttr shape = getShape();
      return side == 0 ? shape.getM() : getUse() == FragmentUse::Acc ? shape.getN() : shape.getK();
    }
  }];
}

#endif
