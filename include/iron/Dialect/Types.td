// Memory and fragments have types of their own. Tiles, scalars and vectors have builtin ones.

#ifndef IRON_TYPES_TD
#define IRON_TYPES_TD

include "iron/Dialect/Dialect.td"
include "iron/Dialect/Enums.td"
include "mlir/IR/AttrTypeBase.td"

class Iron_Type<string name, string typeMnemonic> : TypeDef<Iron_Dialect, name> {
  let mnemonic = typeMnemonic;
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Iron_ViewType : Iron_Type<"View", "tensor"> {
  let summary = "a strided view of a caller's buffer";
  let description = [{
    `!iron.tensor<?x?xf16>` is a matrix of `f16`. Its sizes, strides and offset are known only at run
    time.
  }];
  let parameters = (ins "int64_t":$rank, "::mlir::Type":$elementType);
}

def Iron_StageType : Iron_Type<"Stage", "stage"> {
  let summary = "room for a tile in shared memory";
  let description = [{
    `!iron.stage<128x64xf16, [72, 1]>` has rows of 64 elements that start 72 apart. The strides count
    elements, and hold the padding that avoids bank conflicts. The name is from staging a tile in
    shared memory, and is not that of a step in a software pipeline.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, "::mlir::Type":$elementType,
                        ArrayRefParameter<"int64_t">:$strides);
  let extraClassDeclaration = [{
    /// Elements spanned, padding included.
    int64_t getSpan() const;
    /// The axis along which elements are adjacent.
    unsigned getContiguousAxis() const;
    /// For each axis, how many windows of this shape cover `tile`.
    ::llvm::SmallVector<int64_t> getWindowCounts(::mlir::RankedTensorType tile) const;
  }];
}

def Iron_ArrayType : Iron_Type<"Array", "array"> {
  let summary = "a flat array";
  let description = [{
    | Example | Belongs to |
    |---|---|
    | `!iron.array<64xf32, private>` | a thread, which should keep it in registers |
    | `!iron.array<9216xf16, shared>` | a workgroup |
    | `!iron.array<?xf16, global>` | the caller: it is a buffer, of unknown length |
  }];
  let parameters = (ins "int64_t":$length, "::mlir::Type":$elementType,
                        EnumParameter<Iron_Space>:$space);
}

def Iron_FragmentType : Iron_Type<"Fragment", "fragment"> {
  let summary = "a cooperative matrix";
  let description = [{
    `!iron.fragment<16x16xf32, acc>` is an accumulator for the matrix hardware. The lanes of a subgroup
    hold a fragment between them, in an order that only the driver knows.
  }];
  let parameters = (ins "int64_t":$rows, "int64_t":$columns, "::mlir::Type":$elementType,
                        EnumParameter<Iron_FragmentUse>:$use);
}

def Iron_Scalar : Type<CPred<"::iron::isScalar($_self)">, "scalar">;
def Iron_Tile : Type<CPred<"::iron::isTile($_self)">, "tile of static shape",
                     "::mlir::RankedTensorType">;
def Iron_Index : Type<CPred<"::mlir::getElementTypeOrSelf($_self).isSignlessInteger(32) && "
                            "(::iron::isTile($_self) || ::iron::isScalar($_self))">,
                      "i32, or a tile of it">;
def Iron_TileOrScalar : AnyTypeOf<[Iron_Tile, Iron_Scalar]>;

#endif
