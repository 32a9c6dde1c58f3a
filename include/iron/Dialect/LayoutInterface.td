#ifndef IRON_LAYOUTINTERFACE_TD
#define IRON_LAYOUTINTERFACE_TD

include "mlir/IR/OpBase.td"

def Iron_LayoutAttr : AttrInterface<"LayoutAttr"> {
  let cppNamespace = "::iron";
  let description = [{
    Says who holds each element of a tile. A holder is a thread, or for fragments a subgroup.
  }];
  let methods = [
    InterfaceMethod<"The rank of the tiles that it can lay out.", "unsigned", "getRank">,
    InterfaceMethod<"Whether the holders are subgroups.", "bool", "isHeldBySubgroups">,
    InterfaceMethod<"What a holder keeps of a tile of `element`: those, or fragments.",
                    "::mlir::Type", "getHeldType", (ins "::mlir::Type":$element)>,
    InterfaceMethod<"The one element type that its holders can load and store, or null for any.",
                    "::mlir::Type", "getAccessType">,
    InterfaceMethod<"How an axis of `size` elements is dealt out.", "::iron::AxisShare", "getShare",
                    (ins "unsigned":$axis, "int64_t":$size)>,
    InterfaceMethod<"How many elements of a tile each thread has in its registers.", "int64_t",
                    "getElementsPerThread",
                    (ins "::llvm::ArrayRef<int64_t>":$shape, "int64_t":$subgroupSize)>,
    InterfaceMethod<"The axis along which a thread, or else its neighbour, has adjacent elements.",
                    "unsigned", "getFastAxis", (ins "::llvm::ArrayRef<int64_t>":$shape)>,
    InterfaceMethod<"Whether a tile can change to `other` without shared memory.", "bool",
                    "convertsInRegisters",
                    (ins "::iron::LayoutAttr":$other, "::llvm::ArrayRef<int64_t>":$shape)>,
    InterfaceMethod<"The layout with `axis` dealt anew, or null if only the driver deals it.",
                    "::iron::LayoutAttr", "withAxis",
                    (ins "unsigned":$axis, "const ::iron::AxisLayoutAttr &":$replacement)>,

    // Each gives the layout of a rearranged tile in which no element has moved, or null if none is.
    InterfaceMethod<"The layout whose axis `i` is axis `permutation[i]` of this one, or null.",
                    "::iron::LayoutAttr", "transpose",
                    (ins "::llvm::ArrayRef<int64_t>":$permutation)>,
    InterfaceMethod<"The layout once `axis` is reduced or squeezed away, or null.",
                    "::iron::LayoutAttr", "dropAxis", (ins "unsigned":$axis)>,
    InterfaceMethod<"The layout with a new `axis` of size 1, or null.", "::iron::LayoutAttr",
                    "insertAxis", (ins "unsigned":$axis)>,
    InterfaceMethod<"The layout once `axis` is split into `outer` by `inner` elements, or null.",
                    "::iron::LayoutAttr", "splitAxis",
                    (ins "unsigned":$axis, "int64_t":$outer, "int64_t":$inner)>,
    InterfaceMethod<"The layout that `splitAxis` would make this one from, or null.",
                    "::iron::LayoutAttr", "mergeAxes",
                    (ins "unsigned":$axis, "int64_t":$outer, "int64_t":$inner)>,
  ];
}

#endif
