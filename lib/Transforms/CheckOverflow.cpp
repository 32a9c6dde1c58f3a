// Writes the checks that Analysis/Bounds finds as requirements, in i64. Only the host works them
// out, so none of these ops reaches a device.

#include "iron/Analysis/Bounds/Checks.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_CHECKOVERFLOWPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

using namespace bounds;
using Predicate = arith::CmpIPredicate;

class CheckWriter {
public:
  explicit CheckWriter(KernelOp kernel)
      : builder(ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), kernel.getBody())) {}

  void write(const Check &check) {
    Value reach = valueOf(check.reach - check.reach.constant);
    Value holds = compare(Predicate::sle, reach, constant(check.limit - check.reach.constant));
    for (const Term &condition : check.conditions) {
      Value value = valueOf(condition);
      holds = make<arith::OrIOp>(holds, compare(Predicate::eq, value, constant(Int(0))));
    }
    builder.create<RequireOp>(holds, check.message);
  }

private:
  Value valueOf(const Term &term) {
    Value sum;
    auto add = [&](Value item) { sum = sum ? make<arith::AddIOp>(sum, item) : item; };
    for (const auto &[atom, factor] : term.parts) {
      Value value = valueOf(*atom);
      add(factor == 1 ? value : make<arith::MulIOp>(value, constant(factor)));
    }
    if (term.constant != 0 || !sum)
      add(constant(term.constant));
    return sum;
  }

  Value valueOf(const Atom &atom) {
    if (auto dim = atom.source ? atom.source.getDefiningOp<DimOp>() : nullptr)
      return widened(builder.clone(*dim)->getResult(0), /*isSigned=*/true); // It may be nested.
    if (atom.source)
      return widened(atom.source, atom.least < 0);
    if (atom.kind == Atom::Kind::Either)
      return valueOf(atom.operands[2]);
    Value a = valueOf(atom.operands[0]), b = valueOf(atom.operands[1]);
    switch (atom.kind) {
    case Atom::Kind::Product:
      return make<arith::MulIOp>(a, b);
    case Atom::Kind::Quotient:
      return make<arith::FloorDivSIOp>(a, b);
    case Atom::Kind::CeilQuotient:
      return make<arith::CeilDivSIOp>(a, b);
    case Atom::Kind::Remainder: // The host's is Python's, and only this op reaches it as that.
      return make<arith::RemUIOp>(a, b);
    case Atom::Kind::Below:
      return widened(compare(Predicate::slt, a, b), /*isSigned=*/false);
    case Atom::Kind::Differs:
      return widened(compare(Predicate::ne, a, b), /*isSigned=*/false);
    default:
      return atom.kind == Atom::Kind::Min ? make<arith::MinSIOp>(a, b) : make<arith::MaxSIOp>(a, b);
    }
  }

  /// A number past 64 bits saturates, and is then still past every limit.
  Value constant(const Int &number) {
    auto held = static_cast<int64_t>(std::clamp(number, Int(-INT64_MAX), Int(INT64_MAX)));
    return make<arith::ConstantOp>(builder.getI64IntegerAttr(held));
  }

  Value widened(Value value, bool isSigned) {
    Type wide = builder.getI64Type();
    return isSigned ? make<arith::ExtSIOp>(wide, value) : make<arith::ExtUIOp>(wide, value);
  }

  Value compare(Predicate predicate, Value a, Value b) {
    return make<arith::CmpIOp>(predicate, a, b);
  }

  template <typename Op, typename... Args>
  Value make(Args... args) {
    return builder.create<Op>(args...);
  }

  ImplicitLocOpBuilder builder;
};

struct CheckOverflowPass : impl::CheckOverflowPassBase<CheckOverflowPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    FailureOr<std::vector<Check>> checks =
        findChecks(kernel, kernel.getSchedule().getWorkgroupSwizzle() != 0);
    if (failed(checks))
      return signalPassFailure();
    for (const Check &check : *checks) {
      if (StringRef setting = check.findSetting(); !setting.empty()) {
        kernel.emitError("a check for overflow depends on '")
            << setting << "', so each of its values needs a kernel of its own";
        return signalPassFailure();
      }
      CheckWriter(kernel).write(check);
    }
  }
};

} // namespace
} // namespace iron
