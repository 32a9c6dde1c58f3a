// From a request to the launches that it runs.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_PREPARATION_H
#define IRON_RUNTIME_DEVICE_LAUNCH_PREPARATION_H

#include "device/launch/Launch.h"

namespace iron::rt {

/// Whether a call of many slices may go to the device's stream while it is being prepared. All but
/// its last part then do, once it has been checked, and so it takes little memory.
enum class Streaming : uint8_t { Never, IfLong };

/// Does all of a call's work but the recording. The caller holds `scratch` until that is done.
std::shared_ptr<const LaunchList> prepareLaunches(Device &device, ScratchPool &pool,
                                                  const std::shared_ptr<const Bundle> &bundle,
                                                  const Request &request, Streaming streaming,
                                                  std::shared_ptr<Buffer> &scratch);

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_PREPARATION_H
