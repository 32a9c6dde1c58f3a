#ifndef IRON_INTERFACES_TD
#define IRON_INTERFACES_TD

include "iron/Dialect/Attributes.td"
include "mlir/IR/OpBase.td"

def Iron_EntryOpInterface : OpInterface<"EntryOp"> {
  let cppNamespace = "::iron";
  let description = [{
    One instance of an entry of a bundle: an `iron.kernel` or an `iron.op`. Its body has an argument
    for each parameter.
  }];
  let methods = [
    InterfaceMethod<"The entry's name.", "::llvm::StringRef", "getEntry">,
    InterfaceMethod<"", "::mlir::ArrayAttr", "getParameters">,
    InterfaceMethod<"May be null.", "::mlir::DictionaryAttr", "getConstantsAttr">,
    InterfaceMethod<"May be null.", "::mlir::DictionaryAttr", "getSpecializationsAttr">,
    InterfaceMethod<"May be null.", "::mlir::DictionaryAttr", "getTuningAttr">,
    InterfaceMethod<"Whether only ops can call it.", "bool", "getIsPrivate">,
    InterfaceMethod<"Whether it writes all of its outputs and scratch.", "bool", "getWritesAll">,
  ];
  let extraClassDeclaration = [{
    ::mlir::Block *getBody() { return &getOperation()->getRegion(0).front(); }
    ParameterAttr getParameter(unsigned index) {
      return ::llvm::cast<ParameterAttr>(getParameters()[index]);
    }
    /// Null if there is none of that name.
    ParameterAttr findParameter(::llvm::StringRef name);
    /// The one value that `constants` gives a setting, or those that `specializations` lists.
    ::llvm::SmallVector<::mlir::Attribute> getValuesOf(::llvm::StringRef name);
    /// The dtype or format of a tensor or scalar parameter, as a manifest names it.
    std::string getDtypeOf(unsigned index);
  }];
}

/// The attributes behind EntryOp.
defvar Iron_EntryArguments = (ins StrAttr:$entry,
                                  TypedArrayAttrBase<Iron_ParameterAttr, "parameters">:$parameters,
                                  OptionalAttr<DictionaryAttr>:$constants,
                                  OptionalAttr<DictionaryAttr>:$specializations,
                                  OptionalAttr<DictionaryAttr>:$tuning,
                                  OptionalAttr<DictionaryAttr>:$formats,
                                  UnitAttr:$is_private, UnitAttr:$writes_all);

#endif
