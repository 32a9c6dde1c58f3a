// Work on fragments in registers. The spirv dialect lacks SPV_NV_cooperative_matrix2, so its
// instructions are left to `serialize`.

#include "Converter.h"
#include "iron/Target/SPIRV.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace iron {
namespace {

constexpr uint32_t kReduceOpcode = 5366, kPerElementOpcode = 5369, kFConvertOpcode = 115;
constexpr uint32_t kReduceRows = 1, kReduceColumns = 2;

Value combineFloats(ImplicitLocOpBuilder &builder, Combine kind, Value a, Value b) {
  if (kind == Combine::Add)
    return builder.create<spirv::FAddOp>(a, b);
  if (kind == Combine::Mul)
    return builder.create<spirv::FMulOp>(a, b);
  if (kind == Combine::NanMax)
    return builder.create<spirv::GLFMaxOp>(a, b);
  Value beats = kind == Combine::Max ? builder.create<spirv::FOrdGreaterThanOp>(b, a).getResult()
                                     : builder.create<spirv::FOrdLessThanOp>(b, a).getResult();
  Value isNaN = builder.create<spirv::FUnordNotEqualOp>(b, b);
  return builder.create<spirv::SelectOp>(builder.create<spirv::LogicalOrOp>(beats, isNaN), b, a);
}

} // namespace

Value Converter::reduceFragment(FragmentReduceOp op) {
  Type real = op.getType().getElementType();
  std::string name = stringifyCombine(op.getKind()).str();
  callback(name, builder.getFunctionType({real, real}, real),
           [&](ValueRange pair) { return combineFloats(builder, op.getKind(), pair[0], pair[1]); });
  return missingInstruction({kReduceOpcode, FlexibleCapability::Reductions,
                             op.getAxis() == 1 ? kReduceRows : kReduceColumns, name},
                            convert(op.getType()), values.lookup(op.getSource()));
}

Value Converter::placesOfFragment(FragmentPlacesOp op) {
  Type element = op.getType().getElementType(), word = builder.getI32Type();
  std::string name = llvm::formatv("place{0}_{1}", op.getAxis(), element);
  callback(name, builder.getFunctionType({word, word, element}, element), [&](ValueRange place) {
    Value along = place[op.getAxis()];
    return element == word ? along : builder.create<spirv::BitcastOp>(element, along).getResult();
  });
  Type type = convert(op.getType());
  Value zero = spirv::ConstantOp::getZero(element, builder.getLoc(), builder);
  return missingInstruction({kPerElementOpcode, FlexibleCapability::PerElement, std::nullopt, name},
                            type, builder.create<spirv::CompositeConstructOp>(type, zero));
}

/// Null for any other op.
Value Converter::convertFragments(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](FragmentSplatOp) { return createByName("CompositeConstruct", op); })
      .Case([&](FragmentLengthOp length) {
        return builder.create<spirv::KHRCooperativeMatrixLengthOp>(builder.getI32Type(),
                                                                   convert(length.getFragment()));
      })
      .Case([&](FragmentReduceOp reduce) { return reduceFragment(reduce); })
      .Case([&](FragmentPlacesOp places) { return placesOfFragment(places); })
      .Case([&](FragmentConvertOp change) {
        if (change.getSource().getType().getUse() == change.getType().getUse())
          return createByName("FConvert", op);
        return missingInstruction({kFConvertOpcode, FlexibleCapability::Conversions},
                                  convert(change.getType()), values.lookup(change.getSource()));
      })
      .Case([&](FragmentDotOp dot) {
        using Operands = spirv::CooperativeMatrixOperandsKHR;
        spirv::CooperativeMatrixOperandsKHRAttr signs;
        if (isa<IntegerType>(dot.getType().getElementType()))
          signs = builder.getAttr<spirv::CooperativeMatrixOperandsKHRAttr>(
              Operands::ASigned | Operands::BSigned | Operands::CSigned | Operands::ResultSigned);
        return builder.create<spirv::KHRCooperativeMatrixMulAddOp>(
            values.lookup(dot.getLhs()), values.lookup(dot.getRhs()), values.lookup(dot.getAcc()),
            signs);
      })
      .Default([](Operation *) { return nullptr; });
}

} // namespace iron
