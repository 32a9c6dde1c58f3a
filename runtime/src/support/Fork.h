// A forked child shares its parent's device memory, and has none of the driver's threads.

#ifndef IRON_RUNTIME_SUPPORT_FORK_H
#define IRON_RUNTIME_SUPPORT_FORK_H

namespace iron::rt {

/// Whether this process was forked while a driver was in use.
bool hasInheritedDriver();
/// Throws Error if so.
void checkOwnDriver();

/// A driver is in use while one of these lives. Making one throws as checkOwnDriver does.
class DriverUse {
public:
  DriverUse();
  DriverUse(const DriverUse &) = delete;
  DriverUse &operator=(const DriverUse &) = delete;
  ~DriverUse();
};

} // namespace iron::rt

#endif // IRON_RUNTIME_SUPPORT_FORK_H
