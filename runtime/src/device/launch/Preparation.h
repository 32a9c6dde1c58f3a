// From a call's arguments to the launches that it runs.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_PREPARATION_H
#define IRON_RUNTIME_DEVICE_LAUNCH_PREPARATION_H

#include "device/launch/Launch.h"

namespace iron::rt {

/// A prepared call, with its scratch held for the time until it is recorded.
struct HeldCall {
  std::shared_ptr<const PreparedCall> call;
  std::shared_ptr<Buffer> scratch;
  /// Whether the same arguments should get this `call` again.
  bool isRepeatable = true;
};

/// Whether a call of many slices may go to the device's stream while it is being prepared. All but
/// its last part then do, once it has been checked, and so it takes little memory.
enum class Streaming : uint8_t { Never, IfLong };

/// Checks a call, and does all its work but the recording.
HeldCall prepareCall(Device &device, ScratchPool &pool, const std::shared_ptr<const Bundle> &bundle,
                     const Entry &entry, std::span<const Argument> arguments, Streaming streaming);

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_PREPARATION_H
