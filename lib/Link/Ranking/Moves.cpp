#include "Moves.h"

#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/RowIndices.h"

using namespace mlir;

namespace iron {
namespace {

constexpr int64_t kFewestThreads = 32, kMostThreads = 512, kAlwaysPredicate = 64;

Config with(Config config, const std::string &field, rt::Value value) {
  config.schedule[field] = std::move(value);
  return config;
}

int64_t threadsOf(KernelOp planned) { return planned.getWorkgroupSizeAttr().getInt(); }

/// With twice as many threads, or half.
void addThreadMove(std::vector<Move> &moves, const Move &move, KernelOp planned, bool more) {
  TargetAttr target = planned.getTargetAttr();
  int64_t threads = more ? threadsOf(planned) * 2 : threadsOf(planned) / 2;
  if (threads >= std::max(kFewestThreads, target.getSubgroupSize()) &&
      threads <= std::min(kMostThreads, target.getMaxThreads()))
    moves.push_back(
        {move.name + (more ? " threads+" : " threads-"), with(move.to, "threads", threads)});
}

/// The fields that could change this kernel, and whose effect the model can tell.
void addScheduleMoves(std::vector<Move> &moves, const Config &config, KernelOp planned,
                      bool isStrained) {
  bool hasDot = false, hasPlainDot = false, loadsInLoop = false, gathersInLoop = false;
  int64_t longestRun = 1;
  planned.walk([&](Operation *op) {
    hasDot |= isa<DotOp>(op);
    hasPlainDot |= isa<DotOp>(op) && !fragmentsOf(op->getResult(0));
    loadsInLoop |= (isa<LoadOp>(op) || (isa<GatherOp>(op) && indexesRows(op))) && enclosingLoop(op);
    gathersInLoop |= isa<GatherOp>(op) && enclosingLoop(op);
    if (auto reshape = dyn_cast<ReshapeOp>(op))
      longestRun = std::max(longestRun, sharesOf(reshape.getType()).back().vector);
  });
  auto toggle = [&](const std::string &field, rt::Value value) {
    Config to = with(config, field, std::move(value));
    bool isSet = config.schedule.contains(field);
    if (isSet)
      to.schedule.erase(field);
    moves.push_back({field + (isSet ? "-" : "+"), to});
  };
  // Plain loads were measured to lose 10% by it.
  if (loadsInLoop && gathersInLoop && hasDot)
    toggle("pipeline_depth", int64_t{2});
  if (loadsInLoop && hasDot && isStrained)
    toggle("prefetch", "none");
  if (loadsInLoop && !hasDot) {
    toggle("prefetch", "all");
    moves.back().to.schedule["predicate_limit"] = kAlwaysPredicate;
  }
  if (hasPlainDot)
    toggle("widen_operands", false);
  if (!hasDot && longestRun > kMaxAccessBytes / 2)
    moves.push_back({"vector_width-", with(config, "vector_width", longestRun / 2)});
}

int64_t differences(const rt::ValueMap &a, const rt::ValueMap &b) {
  return llvm::count_if(a, [&](const auto &pair) { return llvm::count(b, pair) == 0; });
}

} // namespace

Moves::Moves(ArrayRef<rt::ValueMap> tunings) : tunings(tunings) {
  for (auto [index, tuning] : llvm::enumerate(tunings)) {
    indices.try_emplace(tuning, index);
    for (const auto &[name, value] : tuning)
      values[name].insert(value);
  }
}

Config Moves::startFrom(Config config, KernelOp planned, const Machine &machine) {
  // Each load's branch for the tensor's interior cuts a loop's body, which costs more than checks
  // do once there are several, as with a quantised format's planes. Dots bear it least.
  planned.walk([&](scf::ForOp loop) {
    bool hasDots = !loop.getOps<DotOp>().empty() || !loop.getOps<PackedDotOp>().empty();
    if (llvm::hasNItemsOrMore(loop.getOps<LoadOp>(), hasDots ? 3 : 4))
      config.schedule["predicate_limit"] = kAlwaysPredicate;
  });
  if (machine.unrollLimit != 0)
    planned.walk([&](DotOp) { config.schedule["unroll_limit"] = machine.unrollLimit; });
  return config;
}

std::vector<Move> Moves::from(const Config &config, KernelOp planned, bool isAuthors,
                              bool isStrained) const {
  std::vector<Move> moves;
  // Stating the threads keeps them as they are while a tile changes.
  Config stated = isAuthors ? config : with(config, "threads", threadsOf(planned));
  if (!isAuthors) {
    addScheduleMoves(moves, stated, planned, isStrained);
    addThreadMove(moves, {"", stated}, planned, /*more=*/true);
    // Fewer threads gain only where they would have to combine their results.
    if (planned
            .walk([](Operation *op) {
              return isa<DotOp, ReduceOp>(op) ? WalkResult::interrupt() : WalkResult::advance();
            })
            .wasInterrupted() ||
        isStrained)
      addThreadMove(moves, {"", stated}, planned, /*more=*/false);
  }
  addTuningMoves(moves, stated, planned, isAuthors);
  return moves;
}

void Moves::addTuningMoves(std::vector<Move> &moves, const Config &config, KernelOp planned,
                           bool isAuthors) const {
  for (const auto &[name, own] : tunings[config.candidate]) {
    const std::set<rt::Value> &listed = values.at(name);
    const auto *size = std::get_if<int64_t>(&own);
    for (auto other = listed.begin(); other != listed.end(); ++other) {
      const auto *otherSize = std::get_if<int64_t>(&*other);
      bool isNext = std::abs(std::distance(listed.begin(), listed.find(own)) -
                             std::distance(listed.begin(), other)) == 1;
      bool isTwice = size && otherSize && (*size == *otherSize / 2 || *size / 2 == *otherSize);
      rt::ValueMap tuning = tunings[config.candidate];
      tuning[name] = *other;
      auto index = indices.find(tuning);
      if (*other == own || !(isNext || isTwice) || index == indices.end())
        continue;
      Move move{name + (isTwice ? "" : "~") + (own < *other ? "+" : "-"),
                {index->second, config.schedule}};
      moves.push_back(move);
      if (isTwice && !isAuthors)
        addThreadMove(moves, move, planned, own < *other);
    }
  }
}

int64_t Moves::distance(const Config &a, const Config &b) const {
  return differences(tunings[a.candidate], tunings[b.candidate]) +
         std::max(differences(a.schedule, b.schedule), differences(b.schedule, a.schedule));
}

} // namespace iron
