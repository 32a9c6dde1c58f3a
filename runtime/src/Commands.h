// A command buffer with its fence, for one thread at a time.

#ifndef IRON_RUNTIME_COMMANDS_H
#define IRON_RUNTIME_COMMANDS_H

#include "Context.h"

namespace iron::rt {

class Commands {
public:
  explicit Commands(Context &context);
  ~Commands() { drain(); }

  /// Starts afresh with a barrier, so that what follows sees all earlier submissions.
  void begin();
  void makeCopiesVisibleToHost();
  void end();

  void submit();
  /// Does nothing unless a submission is pending.
  void wait();
  /// As wait(), on a path that is already failing.
  void drain() noexcept;

  VkCommandBuffer handle = VK_NULL_HANDLE;

private:
  void barrier(VkPipelineStageFlags before, VkAccessFlags written, VkPipelineStageFlags after,
               VkAccessFlags accessed);

  Context &context;
  Owned<VkCommandPool> pool;
  Owned<VkFence> fence;
  bool pending = false;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_COMMANDS_H
