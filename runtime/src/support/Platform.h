// Forks and shared libraries, which differ between operating systems.

#ifndef IRON_RUNTIME_SUPPORT_PLATFORM_H
#define IRON_RUNTIME_SUPPORT_PLATFORM_H

namespace iron::rt {

/// From now on, `function` runs in each child that fork() makes, where there is such a thing.
void callInForkedChildren(void (*function)());

/// The loader's vkGetInstanceProcAddr, or throws Error. The loader is never unloaded, since drivers
/// leave threads and exit handlers behind.
void *openVulkanLoader();

} // namespace iron::rt

#endif // IRON_RUNTIME_SUPPORT_PLATFORM_H
