// A command buffer with its pool, for one thread at a time.

#ifndef IRON_RUNTIME_COMMANDS_H
#define IRON_RUNTIME_COMMANDS_H

#include "Context.h"

namespace iron::rt {

class Commands {
public:
  explicit Commands(Context &context);

  /// Starts afresh with a barrier, so that what follows sees all earlier submissions.
  void begin();
  void end();

  VkCommandBuffer handle = VK_NULL_HANDLE;

private:
  void barrier(VkPipelineStageFlags before, VkAccessFlags written, VkPipelineStageFlags after,
               VkAccessFlags accessed);

  Context &context;
  Owned<VkCommandPool> pool;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_COMMANDS_H
