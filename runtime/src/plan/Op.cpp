// Scratch is a stack in one buffer: an op's own tensors, and above them those of the op that it is
// calling. Steps share no state but memory, so the barriers between launches are all they need.

#include "plan/Op.h"
#include "iron/Manifest/Precision.h"
#include "plan/Selection.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace iron::rt {
namespace {

constexpr unsigned maxNesting = 16;
/// Enough for any device's binding alignment, so that no two tensors share a bound word.
constexpr int64_t scratchAlignment = 256;

/// The identity of the scratch buffer until its size is known. It is never followed.
Buffer *unplacedScratch() {
  alignas(std::max_align_t) static char identity;
  return reinterpret_cast<Buffer *>(&identity);
}

/// a * b + c.
int64_t multiplyAdd(const Entry &op, int64_t a, int64_t b, int64_t c) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result))
    fail(IRON_ERROR_UNSUPPORTED, op.name, ": the size or place of a tensor overflows 64 bits");
  return result;
}

/// The tensors of one run of a recipe, and the arguments of its steps.
class Frame {
public:
  /// The recipe's scratch starts at byte `base`.
  Frame(const BoundCall &call, const Recipe &recipe, int64_t base) : end(base), call(call) {
    for (const Scratch &declared : recipe.scratch) {
      Tensor tensor = shaped({.dtype = findDType(declared.dtype)}, declared.shape, declared.name);
      int64_t bytes = tensor.dtype->bytes;
      for (int64_t extent : std::span(tensor.shape).first(tensor.rank))
        bytes = multiplyAdd(call.entry, bytes, extent, 0);
      tensor.buffer = unplacedScratch();
      tensor.byteOffset = end;
      tensor.bufferSize = multiplyAdd(call.entry, 1, end, bytes);
      end = multiplyAdd(call.entry, 1, static_cast<int64_t>(tensor.bufferSize),
                        -bytes & (scratchAlignment - 1));
      scratch.emplace(declared.name, tensor);
    }
  }

  /// Without `placed`, tensors get only a dtype and a shape, and missing scalars stay missing.
  std::vector<Argument> argumentsOf(const Step &step, const PlacedCall *placed,
                                    int64_t slice) const {
    std::vector<Argument> arguments;
    arguments.reserve(step.arguments.size());
    for (const auto &[name, value] : step.arguments) {
      if (const auto *view = std::get_if<TensorView>(&value))
        arguments.push_back({name, placed ? placeView(*view, *placed, slice) : shapeView(*view)});
      else if (const auto *expression = std::get_if<Expression>(&value))
        addScalar(arguments, name, *expression);
      else
        arguments.push_back({name, std::get<Value>(value)});
    }
    // The compiler reserves the name, but a hand-written manifest may have a parameter of it.
    if (const Value *precision = call.constant(precisionName);
        precision && *precision == Value(std::string(fastPrecision)) &&
        !call.entry.findParameter(precisionName) &&
        !std::ranges::count(step.arguments, precisionName, &StepArgument::name))
      arguments.push_back({precisionName, *precision});
    return arguments;
  }

  /// The byte after this frame's scratch.
  int64_t end;

private:
  /// It takes only its type from `like`.
  Tensor shaped(const Tensor &like, std::span<const Expression> shape,
                std::string_view name) const {
    Tensor tensor{.dtype = like.dtype, .format = like.format};
    for (const Expression &extent : shape)
      if ((tensor.shape[tensor.rank++] = extent.evaluate(call)) < 0)
        refuseCall(call.entry, "axis ", tensor.rank - 1, " of ", name, " would be ", extent.text(),
                   " = ", tensor.shape[tensor.rank - 1]);
    return tensor;
  }

  Tensor shapeView(const TensorView &view) const {
    auto own = scratch.find(view.source);
    return shaped(own != scratch.end() ? own->second : call.expected(view.source), view.shape,
                  "a view");
  }

  Tensor placeView(const TensorView &view, const PlacedCall &placed, int64_t slice) const {
    const Tensor *source = nullptr;
    int64_t start = 0;
    if (auto own = scratch.find(view.source); own != scratch.end()) {
      source = &own->second;
    } else {
      size_t index = call.indexOf(view.source);
      source = call.tensor(index);
      if (!source)
        refuseCall(call.entry, "a step needs ", view.source, ", which is absent");
      start = placed.folding.sliceOffset(index, slice);
    }
    Tensor tensor = shaped(*source, view.shape, "a view");
    if (tensor.takesNoMemory())
      return tensor;

    SliceScope scope(placed, slice);
    tensor.dense = false;
    for (size_t axis = 0; axis < tensor.rank; ++axis)
      tensor.strides[axis] = view.strides[axis].evaluate(scope);
    tensor.buffer = source->buffer;
    tensor.bufferSize = source->bufferSize;
    // The callee refuses a view that leaves the buffer.
    tensor.byteOffset =
        multiplyAdd(call.entry, multiplyAdd(call.entry, 1, start, view.offset.evaluate(scope)),
                    tensor.dtype->bytes, static_cast<int64_t>(source->byteOffset));
    return tensor;
  }

  void addScalar(std::vector<Argument> &arguments, std::string_view name,
                 const Expression &expression) const {
    auto bare = expression.bareName();
    const Parameter *passed = bare ? call.entry.findParameter(*bare) : nullptr;
    if (!passed || passed->kind != ParameterKind::Scalar)
      return arguments.push_back({name, Value(expression.evaluate(call))});
    if (!call.constant(*bare))
      return;
    int64_t bits = call.lookUpBits(expression.references()[0]);
    if (findDType(passed->dtype)->kind == DType::Kind::Float)
      arguments.push_back({name, Value(double{std::bit_cast<float>(static_cast<uint32_t>(bits))})});
    else if (bits < 0 && passed->dtype == "u64")
      arguments.push_back({name, LargeUnsigned{static_cast<uint64_t>(bits)}});
    else
      arguments.push_back({name, Value(bits)});
  }

  const BoundCall &call;
  std::map<std::string_view, Tensor> scratch;
};

const Expression *firstBrokenRule(const Variant &variant, const BoundCall &call) {
  auto broken = std::ranges::find_if(variant.rules,
                                     [&](const Expression &rule) { return !rule.evaluate(call); });
  return broken == variant.rules.end() ? nullptr : &*broken;
}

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

  /// Calls `visit` with a step's entry, and names the step in its errors.
  template <typename Visit>
  void enter(const Entry &op, const Recipe &recipe, const Step &step, unsigned depth, Visit visit) {
    if (depth >= maxNesting)
      fail(IRON_ERROR_UNSUPPORTED, op.name, ": ops nest past the limit of ", maxNesting);
    if (++visited > maxDispatches)
      fail(IRON_ERROR_UNSUPPORTED, op.name, ": the steps are past the limit of ", maxDispatches);
    try {
      visit(*manifest.findEntry(step.entry));
    } catch (const Error &error) {
      fail(error.status(), op.name, ": step ", &step - recipe.steps.data() + 1, ": ", error.what());
    }
  }

  /// Calls `visit` with each slice and step. The limit on steps holds for each slice by itself.
  template <typename Visit>
  void forEachStep(const PlacedCall &call, const Recipe &recipe, Visit visit) {
    for (int64_t slice = 0, before = visited; slice < call.folding.slices; ++slice) {
      visited = before;
      for (const Step &step : recipe.steps)
        visit(slice, step);
    }
  }

  const Manifest &manifest;

private:
  int64_t visited = 0;
};

class Expander : Walk {
public:
  Expander(const Manifest &manifest, const DeviceDescription &device, const Veto &veto)
      : Walk(manifest), device(device), limits(device), veto(veto) {}

  Expansion expand(const Entry &entry, std::span<const Argument> arguments, int64_t base,
                   unsigned depth, bool explain) {
    PlacedCall call(entry, arguments, device, limits);
    if (!call.bound.instance() || !entry.isOp())
      return expandKernel(call, arguments, explain);

    std::string losers;
    size_t number = 0;
    for (const Variant &variant : entry.variants) {
      if (!call.bound.constantsMatch(variant))
        continue;
      std::string name = concat("path ", ++number);
      if (const Expression *rule = firstBrokenRule(variant, call.bound)) {
        losers += detail(name, whyBroken(*rule, call.bound));
        continue;
      }
      try {
        Expansion result = expandVariant(call, variant, base, depth, explain);
        if (explain)
          result.explanation = concat(call.bound.title(), " on ", device.name, ": chose ", name,
                                      losers, result.explanation);
        return result;
      } catch (const Error &error) {
        if (error.status() != IRON_ERROR_NO_VARIANT)
          throw;
        losers += detail(name, std::string_view(error.what()).substr(entry.name.size() + 2));
      }
    }
    fail(IRON_ERROR_NO_VARIANT, call.bound.title(), " on ", device.name, ": no path fits", losers);
  }

  /// Expands afresh the steps of an op whose `expansion` keeps only samples.
  void replay(const Entry &entry, std::span<const Argument> arguments, const Expansion &expansion,
              int64_t base, unsigned depth, Buffer *scratch,
              const std::function<void(const KernelCall &)> &visit) {
    const std::optional<Recipe> &recipe = entry.variants[expansion.index].recipe;
    if (!recipe || !expansion.isLong()) {
      for (const KernelCall &call : expansion.calls)
        visit(call);
      return;
    }
    PlacedCall call(entry, arguments, device, limits);
    Frame frame(call.bound, *recipe, base);
    forEachStep(call, *recipe, [&](int64_t slice, const Step &step) {
      std::vector<Argument> passed = frame.argumentsOf(step, &call, slice);
      const Entry &callee = *manifest.findEntry(step.entry);
      // A copy counts steps afresh, since these have been counted.
      Expansion inner =
          Expander(*this).expand(callee, passed, frame.end, depth + 1, /*explain=*/false);
      inner.placeScratch(scratch);
      replay(callee, passed, inner, frame.end, depth + 1, scratch, visit);
    });
  }

private:
  Expansion expandKernel(const PlacedCall &call, std::span<const Argument> arguments,
                         bool explain) const {
    const Entry &entry = call.bound.entry;
    Expansion result;
    result.index = selectVariant(call, veto);
    const Variant &variant = entry.variants[result.index];
    result.calls.push_back({&entry, {arguments.begin(), arguments.end()}, &variant});
    result.leading = &variant;
    result.slices = static_cast<double>(call.folding.slices);
    result.ruleCount = variant.rules.size();
    result.flops = variant.cost ? call.total(variant.cost->flops) : NAN;
    result.bytes = variant.cost ? call.total(variant.cost->bytes) : NAN;
    if (explain)
      result.explanation = explainSelection(call, result.index, veto);
    return result;
  }

  Expansion expandVariant(const PlacedCall &call, const Variant &variant, int64_t base,
                          unsigned depth, bool explain) {
    const Entry &op = call.bound.entry;
    const Recipe &recipe = *variant.recipe;
    call.enforceOwnChecks(variant);

    Frame frame(call.bound, recipe, base);
    Expansion result;
    result.index = &variant - op.variants.data();
    result.scratchBytes = frame.end;
    result.zeroedBytes = recipe.writesScratch || frame.end == base ? 0 : frame.end;
    result.ruleCount = variant.rules.size();
    std::set<const Variant *> sampled;
    forEachStep(call, recipe, [&](int64_t slice, const Step &step) {
      std::vector<Argument> arguments = frame.argumentsOf(step, &call, slice);
      enter(op, recipe, step, depth, [&](const Entry &callee) {
        Expansion inner = expand(callee, arguments, frame.end, depth + 1, explain && slice == 0);
        if (slice == 0) {
          result.ruleCount += inner.ruleCount;
          if (explain)
            result.explanation +=
                detail(concat("step ", &step - recipe.steps.data() + 1), inner.explanation);
        } else if (result.isLong()) {
          std::erase_if(inner.calls, [&](const KernelCall &each) {
            return !sampled.insert(each.variant).second;
          });
        }
        append(result, std::move(inner));
      });
    });
    return result;
  }

  static void append(Expansion &whole, Expansion part) {
    std::ranges::move(part.calls, std::back_inserter(whole.calls));
    whole.scratchBytes = std::max(whole.scratchBytes, part.scratchBytes);
    whole.zeroedBytes = std::max(whole.zeroedBytes, part.zeroedBytes);
    whole.flops += part.flops;
    whole.bytes += part.bytes;
    whole.slices += part.slices;
    if (!whole.leading ||
        (part.leading && parseTier(part.leading->tier) > parseTier(whole.leading->tier)))
      whole.leading = part.leading;
  }

  const DeviceDescription &device;
  LaunchLimits limits;
  const Veto &veto;
};

class ScratchMeter : Walk {
public:
  explicit ScratchMeter(const Manifest &manifest) : Walk(manifest) {}

  int64_t measure(const BoundCall &call, unsigned depth) {
    const Entry &op = call.entry;
    const Variant *instance = call.instance();
    if (!instance)
      refuseCall(op, "the bundle has no variant for the call's dtypes and consts");
    call.enforceKnownChecks(*instance);

    int64_t most = 0;
    for (const Variant &variant : op.variants) {
      if (!call.constantsMatch(variant) || firstBrokenRule(variant, call))
        continue;
      const Recipe &recipe = *variant.recipe;
      Frame frame(call, recipe, 0);
      most = std::max(most, frame.end);
      for (const Step &step : recipe.steps)
        enter(op, recipe, step, depth, [&](const Entry &callee) {
          if (!callee.isOp())
            return;
          BoundCall inner(callee, frame.argumentsOf(step, nullptr, 0));
          most = std::max(most, multiplyAdd(op, 1, frame.end, measure(inner, depth + 1)));
        });
    }
    return most;
  }
};

} // namespace

void Expansion::placeScratch(Buffer *buffer) {
  for (KernelCall &call : calls)
    for (Argument &argument : call.arguments)
      if (auto *tensor = std::get_if<Tensor>(&argument.value);
          tensor && tensor->buffer == unplacedScratch())
        tensor->buffer = buffer;
}

Expansion expandOp(const Manifest &manifest, const Entry &op, std::span<const Argument> arguments,
                   const DeviceDescription &device, bool explain, const Veto &veto) {
  return Expander(manifest, device, veto).expand(op, arguments, 0, 0, explain);
}

void forEachKernelCall(const Manifest &manifest, const Entry &op,
                       std::span<const Argument> arguments, const DeviceDescription &device,
                       const Veto &veto, const Expansion &whole, Buffer *scratch,
                       const std::function<void(const KernelCall &)> &visit) {
  Expander(manifest, device, veto).replay(op, arguments, whole, 0, 0, scratch, visit);
}

uint64_t scratchBytesOf(const Manifest &manifest, const BoundCall &call) {
  return call.entry.isOp() ? ScratchMeter(manifest).measure(call, 0) : 0;
}

} // namespace iron::rt
