#include "plan/Frame.h"
#include "iron/Manifest/Precision.h"

#include <algorithm>
#include <bit>

namespace iron::rt {

/// Enough for any device's binding alignment, so that no two tensors share a bound word.
static constexpr int64_t scratchAlignment = 256;

/// a * b + c.
static int64_t multiplyAdd(const Entry &op, int64_t a, int64_t b, int64_t c) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result))
    fail(IRON_ERROR_UNSUPPORTED, op.name, ": the size or place of a tensor overflows 64 bits");
  return result;
}

Buffer *unplacedScratch() {
  alignas(std::max_align_t) static char identity;
  return reinterpret_cast<Buffer *>(&identity);
}

Frame::Frame(const BoundArguments &call, const Recipe &recipe) : call(call), recipe(recipe) {
  for (const Scratch &declared : recipe.scratch) {
    Tensor tensor = shaped({.dtype = findDType(declared.dtype)}, declared.shape, declared.name);
    int64_t bytes = tensor.dtype->bytes;
    for (int64_t extent : std::span(tensor.shape).first(tensor.rank))
      bytes = multiplyAdd(call.entry, bytes, extent, 0);
    tensor.buffer = unplacedScratch();
    tensor.bufferSize = bytes;
    scratch.emplace(declared.name, tensor);
    blocks.push_back(
        {multiplyAdd(call.entry, 1, bytes, -bytes & (scratchAlignment - 1)), declared.live});
  }
}

void Frame::layOut(Room given, const std::function<int64_t(const Step &)> &nestedBytes) {
  room = given;
  if (scratch.empty())
    return;
  for (uint32_t step = 0; step < recipe.steps.size(); ++step)
    blocks.push_back({nestedBytes(recipe.steps[step]), {step, step}});
  // If the blocks fit end to end, no offset overflows.
  int64_t sum = room.top;
  for (const ScratchBlock &block : blocks)
    sum = multiplyAdd(call.entry, 1, sum, block.bytes);

  int64_t bytes = packScratch(blocks);
  begin = bytes <= room.size ? room.begin : room.top;
  end = begin + bytes;
  for (ScratchBlock &block : blocks)
    block.offset += begin;
  for (size_t i = 0; i < scratch.size(); ++i) {
    Tensor &tensor = scratch.at(recipe.scratch[i].name);
    tensor.bufferSize += tensor.byteOffset = blocks[i].offset;
  }
}

Room Frame::roomFor(size_t step) const {
  if (scratch.empty())
    return room;
  const ScratchBlock &block = blocks[scratch.size() + step];
  return {block.offset, block.bytes, std::max(room.top, end)};
}

void Frame::addZeroing(size_t step, std::vector<ByteRange> &ranges) const {
  for (const auto &[bytes, live, offset] : std::span(blocks).first(scratch.size()))
    if (live.first == step && bytes && !recipe.writesScratch)
      ranges.push_back({static_cast<uint64_t>(offset), static_cast<uint64_t>(offset + bytes)});
}

std::vector<Argument> Frame::argumentsOf(const Step &step, const Request *request,
                                         int64_t slice) const {
  std::vector<Argument> arguments;
  arguments.reserve(step.arguments.size());
  for (const auto &[name, value] : step.arguments) {
    if (const auto *expression = std::get_if<Expression>(&value))
      addValue(arguments, name, *expression);
    else if (const auto *fixed = std::get_if<Value>(&value))
      arguments.push_back({name, *fixed});
    else if (std::optional<Tensor> tensor = viewOf(std::get<TensorView>(value), request, slice))
      arguments.push_back({name, *tensor});
  }
  // The compiler reserves the name, but a hand-written manifest may have a parameter of it.
  if (const Value *precision = call.constant(precisionName);
      precision && *precision == Value(std::string(fastPrecision)) &&
      !call.entry.findParameter(precisionName) &&
      !std::ranges::count(step.arguments, precisionName, &StepArgument::name))
    arguments.push_back({precisionName, *precision});
  return arguments;
}

/// It takes only its type from `like`.
Tensor Frame::shaped(const Tensor &like, std::span<const Expression> shape,
                     std::string_view name) const {
  Tensor tensor{.dtype = like.dtype, .format = like.format};
  for (const Expression &extent : shape)
    if ((tensor.shape[tensor.rank++] = extent.evaluate(call)) < 0)
      refuseCall(call.entry, "axis ", tensor.rank - 1, " of ", name, " would be ", extent.text(),
                 " = ", tensor.shape[tensor.rank - 1]);
  return tensor;
}

/// Nothing if its source is absent.
std::optional<Tensor> Frame::viewOf(const TensorView &view, const Request *request,
                                    int64_t slice) const {
  const Tensor *source = nullptr;
  int64_t start = 0;
  if (auto own = scratch.find(view.source); own != scratch.end()) {
    source = &own->second;
  } else {
    size_t index = call.indexOf(view.source);
    source = call.tensor(index);
    if (!source && call.entry.parameters[index].optional)
      return std::nullopt;
    if (!source) // A query may leave an output out.
      return shaped(call.expected(view.source), view.shape, "a view");
    start = request ? request->folding.sliceOffset(index, slice) : 0;
  }
  Tensor tensor = shaped(*source, view.shape, "a view");
  if (!request || tensor.takesNoMemory())
    return tensor;

  SliceScope scope(*request, slice);
  tensor.dense = false;
  for (size_t axis = 0; axis < tensor.rank; ++axis)
    tensor.strides[axis] = view.strides[axis].evaluate(scope);
  tensor.buffer = source->buffer;
  tensor.bufferSize = source->bufferSize;
  tensor.bufferAddress = source->bufferAddress;
  // The callee refuses a view that leaves the buffer.
  tensor.byteOffset =
      multiplyAdd(call.entry, multiplyAdd(call.entry, 1, start, view.offset.evaluate(scope)),
                  tensor.dtype->bytes, static_cast<int64_t>(source->byteOffset));
  return tensor;
}

void Frame::addValue(std::vector<Argument> &arguments, std::string_view name,
                     const Expression &expression) const {
  auto bare = expression.bareName();
  const Parameter *passed = bare ? call.entry.findParameter(*bare) : nullptr;
  if (!passed)
    return arguments.push_back({name, Value(expression.evaluate(call))});
  const Value *value = call.constant(*bare);
  if (!value)
    return;
  if (passed->kind == ParameterKind::Const)
    return arguments.push_back({name, *value});
  int64_t bits = std::get<int64_t>(*value);
  if (findDType(passed->dtype)->kind == DType::Kind::Float)
    arguments.push_back({name, Value(double{std::bit_cast<float>(static_cast<uint32_t>(bits))})});
  else if (bits < 0 && passed->dtype == "u64")
    arguments.push_back({name, LargeUnsigned{static_cast<uint64_t>(bits)}});
  else
    arguments.push_back({name, Value(bits)});
}

} // namespace iron::rt
