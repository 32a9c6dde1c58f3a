// Ops without effects. Earlier passes leave only those that are one SPIR-V instruction, or nearly.

#include "Converter.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
namespace {

StringRef instructionFor(Operation *op) {
  static const llvm::StringMap<StringRef> numbers = {
      {"arith.addi", "IAdd"},
      {"arith.subi", "ISub"},
      {"arith.muli", "IMul"},
      {"arith.divsi", "SDiv"},
      {"arith.divui", "UDiv"},
      {"arith.remui", "UMod"},
      {"arith.andi", "BitwiseAnd"},
      {"arith.ori", "BitwiseOr"},
      {"arith.xori", "BitwiseXor"},
      {"arith.shli", "ShiftLeftLogical"},
      {"arith.shrui", "ShiftRightLogical"},
      {"arith.shrsi", "ShiftRightArithmetic"},
      {"arith.minsi", "GL.SMin"},
      {"arith.maxsi", "GL.SMax"},
      {"arith.minui", "GL.UMin"},
      {"arith.maxui", "GL.UMax"},
      {"arith.maxnumf", "GL.FMax"}, // `serialize` makes it NMax.
      {"arith.addf", "FAdd"},
      {"arith.subf", "FSub"},
      {"arith.mulf", "FMul"},
      {"arith.divf", "FDiv"},
      {"arith.negf", "FNegate"},
      {"arith.extf", "FConvert"},
      {"arith.truncf", "FConvert"},
      {"arith.extsi", "SConvert"},
      {"arith.extui", "UConvert"},
      {"arith.trunci", "UConvert"},
      {"arith.sitofp", "ConvertSToF"},
      {"arith.uitofp", "ConvertUToF"},
      {"arith.fptosi", "ConvertFToS"},
      {"arith.fptoui", "ConvertFToU"},
      {"arith.bitcast", "Bitcast"},
      {"arith.select", "Select"},
      {"math.absf", "GL.FAbs"},
      {"math.absi", "GL.SAbs"},
      {"math.ceil", "GL.Ceil"},
      {"math.ctpop", "BitCount"},
      {"math.exp", "GL.Exp"},
      {"math.exp2", "GL.Exp2"},
      {"math.floor", "GL.Floor"},
      {"math.fma", "GL.Fma"},
      {"math.log2", "GL.Log2"},
      {"math.roundeven", "GL.RoundEven"},
      {"math.rsqrt", "GL.InverseSqrt"},
      {"math.sqrt", "GL.Sqrt"},
      {"vector.bitcast", "Bitcast"},
      {"vector.from_elements", "CompositeConstruct"}};
  static const llvm::StringMap<StringRef> booleans = {
      {"arith.andi", "LogicalAnd"}, {"arith.ori", "LogicalOr"}, {"arith.xori", "LogicalNotEqual"}};

  StringRef name = op->getName().getStringRef();
  if (op->getNumResults() != 1)
    return {};
  if (op->getResult(0).getType().isInteger(1) && booleans.contains(name))
    return booleans.at(name);
  return numbers.lookup(name);
}

StringRef instructionFor(arith::CmpIOp op) {
  // In the order of arith's predicates.
  constexpr std::array names{"IEqual",       "INotEqual",         "SLessThan", "SLessThanEqual",
                             "SGreaterThan", "SGreaterThanEqual", "ULessThan", "ULessThanEqual",
                             "UGreaterThan", "UGreaterThanEqual"};
  return names[static_cast<size_t>(op.getPredicate())];
}

StringRef instructionFor(arith::CmpFOp op) {
  static const llvm::StringMap<StringRef> names = {
      {"oeq", "FOrdEqual"},         {"one", "FOrdNotEqual"},
      {"olt", "FOrdLessThan"},      {"ole", "FOrdLessThanEqual"},
      {"ogt", "FOrdGreaterThan"},   {"oge", "FOrdGreaterThanEqual"},
      {"ueq", "FUnordEqual"},       {"une", "FUnordNotEqual"},
      {"ult", "FUnordLessThan"},    {"ule", "FUnordLessThanEqual"},
      {"ugt", "FUnordGreaterThan"}, {"uge", "FUnordGreaterThanEqual"}};
  return names.lookup(arith::stringifyCmpFPredicate(op.getPredicate()));
}

} // namespace

Value Converter::createByName(StringRef name, Operation *op) {
  if (name.empty())
    return nullptr;
  OperationState state(op->getLoc(), ("spirv." + name).str());
  for (Value operand : op->getOperands())
    state.addOperands(values.lookup(operand));
  state.addTypes(convert(op->getResult(0).getType()));
  // A vector of one is a scalar here, which leaves some casts and constructions nothing to do.
  if (state.operands.size() == 1 && state.operands[0].getType() == state.types[0] &&
      isa<vector::VectorDialect>(op->getDialect()))
    return state.operands[0];
  if (op->hasAttr(kExactAttr))
    state.addAttribute("no_contraction", builder.getUnitAttr());
  return builder.insert(Operation::create(state))->getResult(0);
}

/// Null for an op that has no SPIR-V form.
Value Converter::convertArithmetic(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::ConstantOp constant) {
        return builder.create<spirv::ConstantOp>(convert(constant.getType()), constant.getValue());
      })
      .Case<arith::CmpIOp, arith::CmpFOp>(
          [&](auto known) { return createByName(instructionFor(known), op); })
      .Case([&](vector::ExtractOp extract) -> Value {
        Value source = values.lookup(extract.getVector());
        if (!isa<VectorType>(source.getType()))
          return source;
        auto position = static_cast<int32_t>(extract.getStaticPosition()[0]);
        return builder.create<spirv::CompositeExtractOp>(source, position);
      })
      .Case([&](UnpackHalfOp half) {
        Value both = builder.create<spirv::GLUnpackHalf2x16Op>(
            convert(VectorType::get({2}, half.getType())), values.lookup(half.getWord()));
        return builder.create<spirv::CompositeExtractOp>(both,
                                                         static_cast<int32_t>(half.getPosition()));
      })
      .Case([&](LookupOp lookup) {
        Value entry = tableEntry(lookup.getTable(), values.lookup(lookup.getIndex()));
        return builder.create<spirv::LoadOp>(entry);
      })
      .Case([&](ShuffleOp shuffle) -> Value {
        if (target.getSubgroupSize() == 0)
          return nullptr;
        require(spirv::Capability::GroupNonUniform);
        require(spirv::Capability::GroupNonUniformShuffle);
        Value value = values.lookup(shuffle.getValue()), lane = values.lookup(shuffle.getLane());
        if (shuffle.getIsXor())
          return builder.create<spirv::GroupNonUniformShuffleXorOp>(spirv::Scope::Subgroup, value,
                                                                    lane);
        return builder.create<spirv::GroupNonUniformShuffleOp>(spirv::Scope::Subgroup, value, lane);
      })
      .Case([&](MulHighOp product) {
        Value lhs = values.lookup(product.getLhs()), rhs = values.lookup(product.getRhs());
        Value halves = product.getIsSigned()
                           ? Value(builder.create<spirv::SMulExtendedOp>(lhs, rhs))
                           : Value(builder.create<spirv::UMulExtendedOp>(lhs, rhs));
        return builder.create<spirv::CompositeExtractOp>(halves, 1);
      })
      .Case([&](PackedDotOp dot) {
        require(spirv::Capability::DotProduct);
        require(spirv::Capability::DotProductInput4x8BitPacked);
        auto format = builder.getAttr<spirv::PackedVectorFormatAttr>(
            spirv::PackedVectorFormat::PackedVectorFormat4x8Bit);
        Value product = builder.create<spirv::SDotOp>(dot.getType(), values.lookup(dot.getLhs()),
                                                      values.lookup(dot.getRhs()), format);
        return builder.create<spirv::IAddOp>(product, values.lookup(dot.getAcc()));
      })
      .Default([&](Operation *) { return createByName(instructionFor(op), op); });
}

} // namespace iron
