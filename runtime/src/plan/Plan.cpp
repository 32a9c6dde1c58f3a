// Steps share no state but memory, and barriers go by ranges of bytes. So the barriers between
// launches are all that steps need, also where two scratch tensors take turns in the same bytes.

#include "plan/Plan.h"
#include "plan/Frame.h"
#include "plan/Halving.h"

#include <algorithm>
#include <cmath>

namespace iron::rt {
namespace {

constexpr unsigned maxNesting = 16;
constexpr int64_t maxEstimates = 16384;

/// A line under an op's title, whose own later lines go further in.
std::string detail(std::string label, std::string_view text) {
  label.resize(std::max<size_t>(label.size() + 1, 11), ' ');
  std::string line = "\n  " + label;
  for (char character : text)
    line += character == '\n' ? "\n" + std::string(label.size() + 2, ' ') : std::string{character};
  return line;
}

/// Bounds what a hand-made manifest can ask for: ops may call each other without end.
class Walk {
protected:
  explicit Walk(const Manifest &manifest) : manifest(manifest) {}

  /// Calls `visit` for a step, and names the step in its errors.
  template <typename Visit>
  auto enter(const Entry &op, size_t step, unsigned depth, Visit visit) {
    if (depth >= maxNesting)
      fail(IRON_ERROR_UNSUPPORTED, op.name, ": ops nest past the limit of ", maxNesting);
    if (++visited > maxDispatches)
      fail(IRON_ERROR_UNSUPPORTED, op.name, ": the steps are past the limit of ", maxDispatches);
    try {
      return visit();
    } catch (const Error &error) {
      fail(error.status(), op.name, ": step ", step + 1, ": ", error.what());
    }
  }

  const Manifest &manifest;
  int64_t visited = 0;
};

/// Works out scratch from shapes alone, and so for any device.
class ScratchMeter : Walk {
public:
  explicit ScratchMeter(const Manifest &manifest) : Walk(manifest) {}

  int64_t measure(const BoundArguments &call, unsigned depth) {
    const Variant *instance = call.instance();
    if (!instance)
      refuseCall(call.entry, "the bundle has no variant for the call's dtypes and consts");
    call.enforceKnownChecks(*instance);

    int64_t most = 0;
    for (const Variant &variant : call.entry.variants) {
      auto holds = [&](const Expression &rule) { return rule.evaluate(call) != 0; };
      if (!call.constantsMatch(variant) || !call.shapesMatch(variant) ||
          !std::ranges::all_of(variant.rules, holds))
        continue;
      call.requireCompiled(variant);
      const Recipe &recipe = *variant.recipe;
      Frame frame(call, recipe);
      auto nested = [&](const Step &step) { return measure(call, recipe, frame, step, depth); };
      frame.layOut({}, nested);
      most = std::max(most, frame.end);
      if (recipe.scratch.empty())
        for (const Step &step : recipe.steps)
          most = std::max(most, nested(step));
    }
    return most;
  }

  int64_t measure(const BoundArguments &call, const Recipe &recipe, const Frame &frame,
                  const Step &step, unsigned depth) {
    const Entry &callee = *manifest.findEntry(step.entry);
    if (!callee.isOp())
      return 0;
    return enter(call.entry, &step - recipe.steps.data(), depth, [&] {
      return measure(BoundArguments(callee, frame.argumentsOf(step)), depth + 1);
    });
  }
};

class Planner : Walk {
public:
  Planner(const Manifest &manifest, const Veto &veto, const StandingsOf &standingsOf)
      : Walk(manifest), veto(veto), standingsOf(standingsOf) {}

  Plan plan(const Request &call, Room room, unsigned depth, bool explain) {
    const Entry &entry = call.entry;
    // With no variant of the call's constants, selection fails and says why.
    if (!entry.isOp() || !call.instance())
      return planInPieces(call, explain);

    Reasons losers;
    for (const Variant *path : rankPaths(call, room, depth, explain ? &losers : nullptr)) {
      call.commitTo(*path);
      try {
        Plan result = planRecipe(call, *path, room, depth, explain);
        if (explain)
          result.explanation = explainPaths(call, path, losers) + result.explanation;
        return result;
      } catch (const Error &error) {
        if (error.status() != IRON_ERROR_NO_VARIANT)
          throw;
        losers[path] = std::string_view(error.what()).substr(entry.name.size() + 2);
      }
    }
    throw Error(IRON_ERROR_NO_VARIANT, explainPaths(call, nullptr, losers));
  }

  /// Plans afresh the steps of an op whose plan keeps only samples.
  void replay(const Request &call, const Plan &whole, Room room, unsigned depth,
              const Tensor &scratch, const std::function<void(PlannedStep)> &visit) {
    const std::optional<Recipe> &recipe = call.entry.variants[whole.index].recipe;
    if (!recipe || !whole.isLong()) {
      std::ranges::for_each(whole.steps, visit);
      return;
    }
    std::vector<ByteRange> owed;
    walkSteps(call, *recipe, room, depth, owed,
              [&](int64_t, size_t, const Entry &callee, auto arguments, Room nested) {
                Request passed(callee, arguments, call.device, call.limits);
                // A copy counts steps afresh, since these have been counted.
                Plan inner = Planner(*this).plan(passed, nested, depth + 1, /*explain=*/false);
                inner.placeScratch(scratch);
                replay(passed, inner, nested, depth + 1, scratch, [&](PlannedStep step) {
                  zeroBefore(step, owed);
                  visit(std::move(step));
                });
              });
  }

private:
  using Reasons = std::map<const Variant *, std::string>;

  /// The paths that hold, in order, but that the quickest of the first and its rivals leads.
  std::vector<const Variant *> rankPaths(const Request &call, Room room, unsigned depth,
                                         Reasons *losers) {
    std::vector<const Variant *> paths, rivals;
    bool competes = true;
    for (size_t at = call.nextMatch(0); at < call.entry.variants.size(); ++at) {
      const Variant &variant = call.entry.variants[at];
      competes = paths.empty() || (competes && variant.isRival);
      if (call.nextMatch(at) != at || !holds(call, variant))
        continue;
      paths.push_back(&variant);
      auto isSame = [&](const Variant *other) { return other->recipe == variant.recipe; };
      if (competes && (variant.isPending || std::ranges::none_of(rivals, isSame)))
        rivals.push_back(&variant);
    }
    if (rivals.size() < 2)
      return paths;

    std::vector<double> seconds{estimatePath(call, *rivals[0], room, depth)};
    if (std::isnan(seconds[0]))
      return paths;
    size_t best = 0;
    for (const Variant *rival : std::span(rivals).subspan(1)) {
      seconds.push_back(estimatePath(call, *rival, room, depth));
      if (seconds.back() < seconds[best])
        best = seconds.size() - 1;
    }
    for (size_t i = 0; losers && i < rivals.size(); ++i)
      (*losers)[rivals[i]] = whySlower(seconds[i], seconds[best]);
    auto leader = std::ranges::find(paths, rivals[best]);
    std::rotate(paths.begin(), leader, leader + 1);
    return paths;
  }

  /// NaN if the path would refuse the call, or has a step with no estimate. It asks for no veto.
  double estimatePath(const Request &call, const Variant &path, Room room, unsigned depth) {
    // Ops within ops multiply the paths, so a call's estimates share one limit.
    if (++*estimates > maxEstimates)
      return NAN;
    static const Veto none;
    Planner trial(manifest, none, standingsOf);
    trial.estimates = estimates;
    try {
      call.commitTo(path);
      return trial.planRecipe(call, path, room, depth, /*explain=*/false).seconds;
    } catch (const Error &) {
      return NAN;
    }
  }

  /// Halves a call for as long as no variant reaches its tensors.
  Plan planInPieces(const Request &call, bool explain, bool isPiece = false) {
    try {
      return planKernel(call, explain);
    } catch (const Error &whole) {
      if (whole.status() != IRON_ERROR_NO_VARIANT || !mayNeedHalving(call))
        throw;
      std::vector<std::vector<Argument>> halves = halve(call);
      if (halves.empty() || ++visited > maxDispatches)
        throw;
      try {
        Plan result =
            planInPieces({call.entry, halves[0], call.device, call.limits}, explain, true);
        append(result,
               planInPieces({call.entry, halves[1], call.device, call.limits}, false, true));
        if (explain && !isPiece)
          result.explanation += detail("pieces", concat(result.steps.size(), ", to fit bindings"));
        return result;
      } catch (const Error &piece) {
        if (isPiece)
          throw;
        throw Error(whole.status(), whole.what() + detail("a piece", piece.what()));
      }
    }
  }

  static void append(Plan &plan, Plan more) {
    std::ranges::move(more.steps, std::back_inserter(plan.steps));
    plan.scratchBytes = std::max(plan.scratchBytes, more.scratchBytes);
    plan.flops += more.flops;
    plan.bytes += more.bytes;
    plan.slices += more.slices;
    plan.seconds += more.seconds;
  }

  Plan planKernel(const Request &call, bool explain) const {
    Plan result{.index =
                    selectVariant(call, veto, standingsOf ? standingsOf(call.entry) : Standings())};
    const Variant &variant = call.entry.variants[result.index];
    result.steps.push_back({call.specialize(variant), {call.given.begin(), call.given.end()}});
    result.slices = static_cast<double>(call.folding.slices);
    result.ruleCount = variant.rules.size();
    result.flops = variant.cost ? call.total(variant.cost->flops) : NAN;
    result.bytes = variant.cost ? call.total(variant.cost->bytes) : NAN;
    result.seconds = estimateFor(call, variant);
    if (explain)
      result.explanation = explainSelection(call, result.index, veto);
    return result;
  }

  Plan planRecipe(const Request &call, const Variant &variant, Room room, unsigned depth,
                  bool explain) {
    Plan result{.index = static_cast<size_t>(&variant - call.entry.variants.data()),
                .ruleCount = variant.rules.size()};
    std::set<SpecializedVariant> sampled;
    std::vector<ByteRange> owed;
    uint64_t ownEnd = walkSteps(
        call, *variant.recipe, room, depth, owed,
        [&](int64_t slice, size_t step, const Entry &callee, auto arguments, Room nested) {
          Plan inner = enter(call.entry, step, depth, [&] {
            return plan(Request(callee, arguments, call.device, call.limits), nested, depth + 1,
                        explain && slice == 0);
          });
          if (!inner.steps.empty())
            zeroBefore(inner.steps[0], owed);
          if (slice == 0) {
            result.ruleCount += inner.ruleCount;
            if (explain)
              result.explanation += detail(concat("step ", step + 1), inner.explanation);
          } else if (result.isLong()) {
            std::erase_if(inner.steps, [&](const PlannedStep &each) {
              return !sampled.insert(each.kernel).second;
            });
          }
          append(result, std::move(inner));
        });
    result.scratchBytes = std::max(result.scratchBytes, ownEnd);
    return result;
  }

  /// Places a recipe's scratch, and calls `visit` with each slice and step, once `owed` has what
  /// must be zeroed first. Returns the end of the scratch. The limit on steps holds for each slice.
  template <typename Visit>
  int64_t walkSteps(const Request &call, const Recipe &recipe, Room room, unsigned depth,
                    std::vector<ByteRange> &owed, Visit visit) {
    Frame frame(call, recipe);
    ScratchMeter meter(manifest);
    // A nested op that cannot be measured gets no room. Planning it shows whether it is at fault.
    frame.layOut(room, [&](const Step &step) -> int64_t {
      try {
        return meter.measure(call, recipe, frame, step, depth);
      } catch (const Error &) {
        return 0;
      } catch (const PendingVariant &) {
        return 0;
      }
    });
    for (int64_t slice = 0, before = visited; slice < call.folding.slices; ++slice) {
      visited = before;
      for (size_t i = 0; i < recipe.steps.size(); ++i) {
        const Step &step = recipe.steps[i];
        frame.addZeroing(i, owed);
        visit(slice, i, *manifest.findEntry(step.entry), frame.argumentsOf(step, &call, slice),
              frame.roomFor(i));
      }
    }
    return frame.end;
  }

  static void zeroBefore(PlannedStep &step, std::vector<ByteRange> &owed) {
    step.zeroed.insert(step.zeroed.end(), owed.begin(), owed.end());
    owed.clear();
  }

  /// What was chosen, and why each earlier path or rival lost. Tuned paths give each reason once.
  static std::string explainPaths(const Request &call, const Variant *chosen,
                                  const Reasons &reasons) {
    std::string verdict = "no path fits", losers;
    std::set<std::string> seen;
    size_t number = 0;
    for (const Variant &variant : call.entry.variants) {
      if (!call.constantsMatch(variant))
        continue;
      std::string name = concat("path ", ++number), reason;
      if (&variant == chosen)
        verdict = "chose " + name;
      else if (auto known = reasons.find(&variant); known != reasons.end())
        reason = known->second;
      else if (!chosen || &variant < chosen)
        holds(call, variant, &reason);
      if (!reason.empty() && (variant.shapes.empty() || seen.insert(reason).second))
        losers += detail(name, reason);
    }
    return concat(call.title(), " on ", call.device.name, ": ", verdict, losers);
  }

  const Veto &veto;
  const StandingsOf &standingsOf;
  std::shared_ptr<int64_t> estimates = std::make_shared<int64_t>();
};

} // namespace

void Plan::placeScratch(const Tensor &buffer) {
  for (PlannedStep &step : steps)
    for (Argument &argument : step.arguments)
      if (auto *tensor = std::get_if<Tensor>(&argument.value);
          tensor && tensor->buffer == unplacedScratch()) {
        tensor->buffer = buffer.buffer;
        tensor->bufferAddress = buffer.bufferAddress;
      }
}

Plan makePlan(const Manifest &manifest, const Request &request, bool explain, const Veto &veto,
              const StandingsOf &standingsOf) {
  return Planner(manifest, veto, standingsOf).plan(request, {}, 0, explain);
}

void forEachStep(const Manifest &manifest, const Request &request, const Veto &veto,
                 const Plan &whole, const Tensor &scratch,
                 const std::function<void(PlannedStep)> &visit) {
  Planner(manifest, veto, {}).replay(request, whole, {}, 0, scratch, visit);
}

uint64_t scratchBytesOf(const Manifest &manifest, const BoundArguments &call) {
  return call.entry.isOp() ? ScratchMeter(manifest).measure(call, 0) : 0;
}

} // namespace iron::rt
