// A device that the application opened, as far as the application enabled it.

#ifndef IRON_RUNTIME_DEVICE_ADOPTION_H
#define IRON_RUNTIME_DEVICE_ADOPTION_H

#include "device/PhysicalDevice.h"
#include "iron/vulkan.h"

namespace iron::rt {

/// Of `settings.adopted`.
PhysicalDevice describeAdopted(const Instance &instance, const Settings &settings);

/// The application's lock on its queue, for std::lock_guard. By default there is none.
struct QueueLock {
  void lock() const {
    if (acquire)
      acquire(userData);
  }
  void unlock() const {
    if (release)
      release(userData);
  }

  void (*acquire)(void *) = nullptr;
  void (*release)(void *) = nullptr;
  void *userData = nullptr;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_ADOPTION_H
