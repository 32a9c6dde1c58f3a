// A kernel may have thousands of configs, and each costs a trace and a plan. So the search plans a
// few dozen, each a move away from one that it knows. It expects a move to do what it did when last
// made nearby, and takes the one that should most improve on the best times so far.

#include "Search.h"

#include "Moves.h"
#include "Probes.h"
#include "iron/Manifest/Error.h"
#include "iron/Model/Prediction.h"

#include <deque>

using namespace mlir;

namespace iron {
namespace {

// Gains are means over the probes, of logarithms: 0.01 is about 1%.
constexpr size_t kPlansAVariant = 8, kLeastPlans = 24;
/// Another variant must gain this much to be worth its bytes.
constexpr double kWorthwhileGain = 0.008;
/// The author's first guess stands unless the model is this sure of better.
constexpr double kHeadStart = 0.03;
/// What a move may do better than it did, for each value in which its start differs.
constexpr double kHope = 0.02;
constexpr double kLeastPromise = 0.0005;
/// How much slower a config counts for its strain, so that moves lead away from it.
constexpr double kAnyStrain = 0.3, kPerStrain = 3;

struct Trial {
  Config config;
  LogTimes times;
  bool isStrained;
  std::vector<Move> moves;
};

LogTimes lesser(LogTimes a, const LogTimes &b) {
  for (size_t probe = 0; probe < a.size(); ++probe)
    a[probe] = std::min(a[probe], b[probe]);
  return a;
}

double meanOf(const LogTimes &times) { return times.sum() / static_cast<double>(times.size()); }

class Search {
public:
  Search(Candidates &candidates, const VariantKey &key, const Ranking &ranking)
      : candidates(candidates), key(key), ranking(ranking), moves(candidates.tunings()),
        quiet(key.target.getContext(), [](Diagnostic &) { return success(); }) {}

  /// Null if it does not fit, or would refuse other calls than the first config does.
  const Trial *attempt(const Config &config) try {
    tried.insert(config);
    ModuleOp module = simplified(config.candidate);
    Plan planned = module ? plan(module.clone(), config.schedule) : Plan();
    if (!planned.module || planned.kernel().getNarrowing() != key.narrowing)
      return nullptr;
    KernelOp candidate = candidates.find(config.candidate), kernel = planned.kernel();
    Prediction prediction = predict(kernel, *ranking.machine);
    rt::Variant variant{.estimate = prediction.estimate};
    describeLaunch(variant, kernel.getLaunchAttr());
    if (trials.empty()) {
      probes.emplace(candidate, variant, *ranking.machine);
      contract = contractOf(candidate, kernel);
    }
    std::optional<LogTimes> times = probes->empty() ? std::nullopt : probes->timesOf(variant);
    if (!times || contractOf(candidate, kernel) != contract)
      return nullptr;
    if (prediction.strain > 0)
      *times += kAnyStrain + kPerStrain * std::log1p(prediction.strain);
    return &trials.emplace_back(
        config, std::move(*times), prediction.strain > 0,
        moves.from(config, kernel, candidate.getScheduleAttr() != nullptr, prediction.strain > 0));
  } catch (const rt::Error &) {
    return nullptr;
  }

  void explore() {
    size_t budget = std::max(kLeastPlans, kPlansAVariant * ranking.most);
    auto isDone = [&] {
      bool isAllStrained = llvm::all_of(trials, [](auto &trial) { return trial.isStrained; });
      return tried.size() >= (isAllStrained ? 3 * budget : budget);
    };
    while (!isDone()) {
      auto [from, move] = mostPromising();
      if (!move)
        return;
      const Trial *to = attempt(move->to);
      outcomes[move->name].push_front(
          {from, to ? LogTimes(to->times - from->times) : LogTimes(0.0, from->times.size())});
    }
  }

  /// Greedy, and then each pick is made again in the light of the others.
  Picks cover() {
    std::vector<const Trial *> kept;
    if (!trials.empty())
      trials.front().times -= kHeadStart;
    while (!trials.empty() && kept.size() < ranking.most) {
      std::vector<const Trial *> more = kept;
      more.push_back(bestBeside(kept));
      for (const Trial *&pick : more) {
        pick = nullptr;
        pick = bestBeside(more);
      }
      if (!kept.empty() && meanOf(bestOf(kept)) - meanOf(bestOf(more)) < kWorthwhileGain)
        break;
      kept = std::move(more);
    }
    llvm::stable_sort(kept, [](auto *a, auto *b) { return meanOf(a->times) < meanOf(b->times); });
    auto configs = llvm::map_range(kept, [](auto *trial) { return trial->config; });
    return {{configs.begin(), configs.end()}, !kept.empty() && kept.front()->isStrained};
  }

private:
  struct MoveOutcome {
    const Trial *from;
    LogTimes change;
  };

  ModuleOp simplified(size_t index) {
    auto [known, isNew] = modules.try_emplace(index);
    if (KernelOp candidate = isNew ? candidates.find(index) : nullptr)
      known->second = simplify(candidate, key);
    return known->second.get();
  }

  LogTimes bestOf(ArrayRef<const Trial *> some) const {
    LogTimes best(HUGE_VAL, trials.front().times.size());
    for (const Trial *trial : some)
      best = trial ? lesser(best, trial->times) : best;
    return best;
  }

  const Trial *bestBeside(ArrayRef<const Trial *> others) const {
    LogTimes theirs = bestOf(others);
    return &*std::ranges::min_element(trials, {}, [&](const Trial &trial) {
      return std::pair(trial.isStrained, meanOf(lesser(theirs, trial.times)));
    });
  }

  LogTimes expectedOf(const Trial &from, const Move &move) const {
    auto made = outcomes.find(move.name);
    if (made == outcomes.end())
      return from.times - kAnyStrain;
    auto distanceTo = [&](const MoveOutcome &each) {
      return moves.distance(from.config, each.from->config);
    };
    const MoveOutcome &nearest = *std::ranges::min_element(made->second, {}, distanceTo);
    return from.times + nearest.change - kHope * static_cast<double>(distanceTo(nearest));
  }

  std::pair<const Trial *, const Move *> mostPromising() const {
    LogTimes best = bestOf(llvm::to_vector(llvm::make_pointer_range(trials)));
    std::pair<const Trial *, const Move *> found;
    double most = kLeastPromise;
    for (const Trial &from : trials) {
      for (const Move &move : from.moves) {
        if (tried.contains(move.to))
          continue;
        double promise = meanOf(best - lesser(best, expectedOf(from, move)));
        if (promise > most)
          std::tie(most, found) = std::pair(promise, std::pair(&from, &move));
      }
    }
    return found;
  }

  Candidates &candidates;
  const VariantKey &key;
  const Ranking &ranking;
  Moves moves;
  /// A fault in a candidate that the kernel can do without is not the author's concern.
  ScopedDiagnosticHandler quiet;

  std::map<size_t, OwningOpRef<ModuleOp>> modules;
  std::optional<Probes> probes;
  Contract contract;
  std::set<Config> tried;
  std::deque<Trial> trials;
  /// By a move's name, the latest first.
  std::map<std::string, std::deque<MoveOutcome>> outcomes;
};

} // namespace

Picks searchFrom(const Config &start, KernelOp planned, Candidates &candidates,
                 const VariantKey &key, const Ranking &ranking) {
  Search search(candidates, key, ranking);
  bool isAuthors = candidates.find(start.candidate).getScheduleAttr() != nullptr;
  if (search.attempt(isAuthors ? start : Moves::startFrom(start, planned, *ranking.machine)))
    search.explore();
  return search.cover();
}

Picks pickFromShortlist(Candidates &candidates, const VariantKey &key, const Ranking &ranking) {
  Search search(candidates, key, ranking);
  bool isStrained = false;
  for (const Config &config : ranking.shortlist)
    if (const Trial *trial = search.attempt(config))
      isStrained |= trial->isStrained;
  // Unaligned rows and long addresses take more registers.
  if (isStrained)
    search.explore();
  return search.cover();
}

} // namespace iron
