#include "plan/Placement.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <numeric>

namespace iron::rt {
namespace {

/// In elements. No buffer is this large, and sums of such spans in bytes stay within 64 bits.
constexpr int64_t maxSpan = int64_t{1} << 56;

/// Kernels read a quantised row 16 bytes at a time.
void checkRowLayout(const Entry &entry, const std::string &name, const Tensor &tensor) {
  auto refuse = [&](const auto &...parts) {
    refuseCall(entry, name, " is ", tensor.typeName(), ", so ", parts...);
  };
  if (uint64_t aligned = Format::alignedWords * tensor.dtype->bytes; tensor.byteOffset % aligned)
    refuse("it must start at a multiple of ", aligned, " bytes, not at byte ", tensor.byteOffset);
  if (tensor.dense)
    return;
  size_t last = tensor.rank - 1;
  if (tensor.strides[last] != 1)
    refuse("its last stride must be 1, not ", tensor.strides[last]);
  int64_t row = tensor.storedExtent(last);
  for (size_t axis = 0; axis < last; ++axis)
    if (int64_t stride = tensor.strides[axis];
        tensor.shape[axis] > 1 &&
        (stride % Format::alignedWords != 0 || (stride != 0 && stride > -row && stride < row)))
      refuse("its strides count 32-bit words, in multiples of ", Format::alignedWords,
             ", and a row takes ", row, "; the stride of axis ", axis, " is ", stride);
}

Placement place(const Entry &entry, const std::string &name, const Tensor &tensor,
                const LaunchLimits &limits) {
  auto refuse = [&](iron_status status, const auto &...parts) {
    fail(status, entry.name, ": ", name, parts...);
  };
  auto requireIndexable = [&](bool holds, const char *what) {
    if (!holds)
      refuse(IRON_ERROR_UNSUPPORTED, what, " more than ", INT32_MAX,
             " elements, the limit of 32-bit indexing");
  };

  Placement placement;
  bool empty = tensor.takesNoMemory();
  if (tensor.format && !empty)
    checkRowLayout(entry, name, tensor);
  // In elements, from element [0, ...]. The checks keep every product within 64 bits.
  int64_t lowest = 0, highest = 0, denseStride = 1;
  for (size_t axis = tensor.rank; axis-- > 0;) {
    int64_t extent = tensor.storedExtent(axis);
    requireIndexable(std::max(extent, tensor.shape[axis]) <= INT32_MAX, " has an axis of");
    int64_t stride = tensor.dense ? denseStride : tensor.strides[axis];
    denseStride = std::min<int64_t>(denseStride * std::max<int64_t>(extent, 1), UINT32_MAX);
    placement.strides[axis] = extent > 1 ? stride : axis + 1 == tensor.rank;
    if (empty || extent == 1)
      continue;
    requireIndexable(stride >= -INT32_MAX && stride <= INT32_MAX, " has a stride of");
    (stride < 0 ? lowest : highest) += stride * (extent - 1);
    if (highest - lowest > maxSpan)
      refuse(IRON_ERROR_INVALID_ARGUMENT, " leaves its buffer: it spans more than ", maxSpan,
             " elements");
  }
  if (empty)
    return placement;

  uint64_t size = tensor.dtype->bytes, offset = tensor.byteOffset;
  if (!tensor.buffer)
    refuse(IRON_ERROR_INVALID_ARGUMENT, " has no buffer");
  if (offset % size != 0)
    refuse(IRON_ERROR_INVALID_ARGUMENT, " starts at byte ", offset,
           ", which is not a multiple of its element size, ", size);
  if (offset > tensor.bufferSize)
    refuse(IRON_ERROR_INVALID_ARGUMENT, " leaves its buffer: it starts at byte ", offset, " of ",
           tensor.bufferSize);
  int64_t begin = static_cast<int64_t>(offset) + lowest * static_cast<int64_t>(size);
  uint64_t end = offset + (highest + 1) * size;
  if (begin < 0 || end > tensor.bufferSize)
    refuse(IRON_ERROR_INVALID_ARGUMENT, " leaves its buffer: it covers bytes ", begin, " to ", end,
           ", and the buffer has ", tensor.bufferSize);

  placement.bytes = {static_cast<uint64_t>(begin), end};
  placement.binding = {begin / limits.alignment * limits.alignment, (end + 3) / 4 * 4};
  placement.elementOffset = static_cast<int64_t>((offset - placement.binding.begin) / size);
  placement.fitsIndices = placement.elementOffset + highest < INT32_MAX;
  placement.fitsRange = placement.binding.size() <= limits.maxRange;
  return placement;
}

/// Any of 0, stride, ..., steps * stride bytes.
struct Term {
  uint64_t stride, steps;
};

using Terms = SmallVector<Term, size_t{2} * (IRON_MAX_RANK + 1)>;

/// The terms whose sums are the distances of a tensor's bytes from its lowest, or its highest.
void appendTerms(Terms &terms, const Tensor &tensor, const Placement &placement) {
  uint64_t size = tensor.dtype->bytes;
  if (size > 1)
    terms.push_back({1, size - 1});
  for (size_t axis = 0; axis < tensor.rank; ++axis)
    if (int64_t extent = tensor.storedExtent(axis); extent > 1)
      terms.push_back(
          {std::abs(placement.strides[axis]) * size, static_cast<uint64_t>(extent - 1)});
}

/// False if each stride clears all the smaller ones, as in any slice or transpose of an array.
bool mayOverlapItself(const Tensor &tensor, const Placement &placement) {
  if (tensor.dense)
    return false;
  Terms terms;
  appendTerms(terms, tensor, placement);
  std::ranges::sort(terms, {}, &Term::stride);
  uint64_t reach = 0;
  for (const Term &term : terms) {
    if (term.stride <= reach)
      return true;
    reach += term.stride * term.steps;
  }
  return false;
}

/// Whether `terms`, largest stride first, can sum to `target`. Says yes when out of `budget`.
bool canSumTo(std::span<const Term> terms, uint64_t target, int &budget) {
  if (terms.empty() || --budget < 0)
    return target == 0 || budget < 0;
  uint64_t stride = terms[0].stride, reach = 0, divisor = stride;
  for (const Term &term : terms.subspan(1)) {
    reach += term.stride * term.steps;
    divisor = std::gcd(divisor, term.stride);
  }
  if (target % divisor != 0)
    return false;
  uint64_t first = target > reach ? (target - reach + stride - 1) / stride : 0;
  for (uint64_t n = first; n <= std::min(terms[0].steps, target / stride); ++n)
    if (canSumTo(terms.subspan(1), target - n * stride, budget))
      return true;
  return false;
}

/// Interleaved views, such as two halves of each row, share a range but no byte. They share one if
/// a distance up from a's lowest byte and a distance down from b's highest meet.
bool mayOverlap(const Tensor &a, const Placement &atA, const Tensor &b, const Placement &atB) {
  if (a.buffer != b.buffer || !atA.bytes.meets(atB.bytes))
    return false;
  Terms terms, merged;
  appendTerms(terms, a, atA);
  appendTerms(terms, b, atB);
  std::ranges::sort(terms, std::greater(), &Term::stride);
  for (const Term &term : terms) {
    if (!merged.empty() && merged.back().stride == term.stride)
      merged.back().steps += term.steps;
    else if (term.stride != 0)
      merged.emplace_back(term);
  }
  int budget = 100000;
  return canSumTo(merged, atB.bytes.end - 1 - atA.bytes.begin, budget);
}

/// For two tensors of one buffer.
bool isSameView(const Tensor &a, const Placement &atA, const Tensor &b, const Placement &atB) {
  return a.byteOffset == b.byteOffset && a.dtype == b.dtype && a.format == b.format &&
         a.rank == b.rank && a.shape == b.shape && atA.strides == atB.strides;
}

bool mayAlias(const Variant &variant, const std::string &a, const std::string &b) {
  return std::ranges::any_of(variant.mayAlias, [&](const auto &pair) {
    return (pair.first == a && pair.second == b) || (pair.first == b && pair.second == a);
  });
}

} // namespace

LaunchLimits::LaunchLimits(const DeviceDescription &device)
    : alignment(std::max<uint64_t>(16, device.limit("minStorageBufferOffsetAlignment"))),
      maxRange(device.limit("maxStorageBufferRange")) {
  for (size_t axis = 0; axis < 3; ++axis)
    groupCounts[axis] =
        static_cast<int64_t>(std::min<uint64_t>(device.limit(groupCountNames[axis]), INT32_MAX));
}

Placements placeTensors(const BoundArguments &call, const LaunchLimits &limits) {
  call.requireAll();
  const std::vector<Parameter> &parameters = call.entry.parameters;
  Placements placements(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i)
    if (const Tensor *tensor = call.tensor(i))
      placements[i] = place(call.entry, parameters[i].name, *tensor, limits);
    else if (!parameters[i].shape.empty()) // As an empty tensor, it passes a rule of unit strides.
      placements[i].strides[parameters[i].shape.size() - 1] = 1;
  return placements;
}

void refuseOverlaps(const BoundArguments &call, std::span<const Placement> placements,
                    const Variant &variant) {
  const std::vector<Parameter> &parameters = call.entry.parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].role == Role::In || placements[i].bytes.size() == 0)
      continue;
    const Tensor &output = *call.tensor(i);
    const std::string &name = parameters[i].name;
    if (mayOverlapItself(output, placements[i]))
      refuseCall(call.entry, "the output ", name,
                 " may overlap itself; each stride must step past all the smaller ones");
    for (size_t j = 0; j < parameters.size(); ++j) {
      const Tensor *other = call.tensor(j);
      if (j == i || !other || !mayOverlap(output, placements[i], *other, placements[j]))
        continue;
      bool declared = mayAlias(variant, name, parameters[j].name);
      if (!declared || !isSameView(output, placements[i], *other, placements[j]))
        refuseCall(call.entry, "the output ", name, " overlaps ", parameters[j].name,
                   declared ? ", which it may alias only as the very same view" : "",
                   "; give it memory of its own");
    }
  }
}

} // namespace iron::rt
