// One run of an op's recipe: its scratch tensors, and the arguments of its steps.

#ifndef IRON_RUNTIME_PLAN_FRAME_H
#define IRON_RUNTIME_PLAN_FRAME_H

#include "plan/Request.h"
#include "plan/ScratchPacking.h"

namespace iron::rt {

/// The identity of the scratch buffer until its size is known. It is never followed.
Buffer *unplacedScratch();

/// The bytes that were kept for a nested op's scratch. If it needs more, it goes at `top`, above
/// all of its callers'.
struct Room {
  int64_t begin = 0, size = 0, top = 0;
};

class Frame {
public:
  Frame(const BoundArguments &call, const Recipe &recipe);

  /// Places the scratch. That of a nested op is one block of `nestedBytes(step)`, live for its
  /// step.
  void layOut(Room given, const std::function<int64_t(const Step &)> &nestedBytes);
  Room roomFor(size_t step) const;
  /// Adds the scratch whose life starts at `step`, if it must start as zeros.
  void addZeroing(size_t step, std::vector<ByteRange> &ranges) const;

  /// Without `request`, tensors get only a dtype and a shape, and missing scalars stay missing.
  std::vector<Argument> argumentsOf(const Step &step, const Request *request = nullptr,
                                    int64_t slice = 0) const;

  /// Where layOut put the scratch.
  int64_t begin = 0, end = 0;

private:
  Tensor shaped(const Tensor &like, std::span<const Expression> shape, std::string_view name) const;
  std::optional<Tensor> viewOf(const TensorView &view, const Request *request, int64_t slice) const;
  void addValue(std::vector<Argument> &arguments, std::string_view name,
                const Expression &expression) const;

  const BoundArguments &call;
  const Recipe &recipe;
  std::map<std::string_view, Tensor> scratch;
  /// One a scratch tensor, and then one a step.
  std::vector<ScratchBlock> blocks;
  Room room;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_FRAME_H
