#include "FragmentCheck.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace iron {
namespace {

// Tiles are several fragments each way, so that loads start at other places than a stage's first.
constexpr const char *kSource = R"(
iron.kernel private @iron.fragment_check(
    in "x" %x: !iron.tensor<?x?x{0}> ["M", "K"] as "T",
    in "w" %w: !iron.tensor<?x?x{0}> ["N", "K"] as "T",
    out "y" %y: !iron.tensor<?x?x{1}> ["M", "N"] as "S")
    constants {{T = "{0}", S = "{1}"} attributes {{narrowing = #iron.narrowing<{8}>} {{
  %first = arith.constant 0 : i32
  %bm = arith.constant {2} : i32
  %bn = arith.constant {3} : i32
  %bk = arith.constant {4} : i32
  %m = iron.dim "M"
  %n = iron.dim "N"
  %depth = iron.dim "K"
  %rows = arith.ceildivsi %m, %bm : i32
  %columns = arith.ceildivsi %n, %bn : i32
  iron.grid %rows, %columns
  %i = iron.program_id 0
  %j = iron.program_id 1
  %row = arith.muli %i, %bm : i32
  %column = arith.muli %j, %bn : i32
  %zeros = arith.constant dense<{5}> : tensor<{2}x{3}x{6}>
  %sum = scf.for %k = %first to %depth step %bk
      iter_args(%acc = %zeros) -> tensor<{2}x{3}x{6}> : i32 {{
    %a = iron.load %x[%row, %k] : !iron.tensor<?x?x{0}> -> tensor<{2}x{4}x{0}>
    %b = iron.load %w[%column, %k] : !iron.tensor<?x?x{0}> -> tensor<{3}x{4}x{0}>
    %bt = iron.transpose %b [1, 0] : tensor<{3}x{4}x{0}> -> tensor<{4}x{3}x{0}>
    %next = iron.dot %a, %bt, %acc
        : tensor<{2}x{4}x{0}>, tensor<{4}x{3}x{0}> -> tensor<{2}x{3}x{6}>
    scf.yield %next : tensor<{2}x{3}x{6}>
  }
  %result = {7} %sum : tensor<{2}x{3}x{6}> to tensor<{2}x{3}x{1}>
  iron.store %result, %y[%row, %column] : tensor<{2}x{3}x{1}> -> !iron.tensor<?x?x{1}>
})";

constexpr int64_t kSharedBytes = 32L * 1024, kThreads = 128;

} // namespace

Job fragmentCheck(UsedFragment use) {
  auto [shape, subgroupSize] = use;
  MLIRContext *context = shape.getContext();
  // f16 accumulators come about as they do in any kernel: by narrowing f32 ones.
  bool narrows = shape.getAccumulator().isF16();
  std::string source = llvm::formatv(
      kSource, shape.getOperand(), shape.getAccumulator(), 2 * shape.getM(), 2 * shape.getN(),
      2 * shape.getK(), isa<FloatType>(shape.getAccumulator()) ? "0.0" : "0",
      narrows ? Float32Type::get(context) : shape.getAccumulator(),
      narrows ? "arith.truncf" : "arith.bitcast", narrows ? "accumulator" : "none");
  auto target = TargetAttr::get(context, kSharedBytes, kThreads, subgroupSize, {}, shape);
  return {.candidate = [only = Source({source, source})](size_t) { return &only; },
          .target = llvm::formatv("{0}", target),
          .narrowing = narrows ? Narrowing::Accumulator : Narrowing::None,
          .device = llvm::formatv("{0}", target)};
}

} // namespace iron
