#include "Platform.h"
#include "iron/Manifest/Text.h"

#include <cstdlib>
#include <vector>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace iron::rt {

std::string readEnvironment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

static void *findSymbol(const char *library, const char *symbol, std::string &problem) {
#ifdef _WIN32
  HMODULE handle = LoadLibraryExA(library, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  void *address = handle ? reinterpret_cast<void *>(GetProcAddress(handle, symbol)) : nullptr;
  if (!address)
    problem = concat(library, ": error ", GetLastError());
#else
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void *address = handle ? dlsym(handle, symbol) : nullptr;
  if (const char *error = address ? nullptr : dlerror())
    problem = error;
#endif
  return address;
}

void *openVulkanLoader() {
#if defined(_WIN32)
  std::vector<std::string> libraries = {"vulkan-1.dll"};
#elif defined(__APPLE__)
  std::vector<std::string> libraries = {"libvulkan.1.dylib", "libMoltenVK.dylib"};
#else
  std::vector<std::string> libraries = {"libvulkan.so.1", "libvulkan.so"};
#endif
  if (std::string path = readEnvironment("IRON_DEBUG_LOADER"); !path.empty())
    libraries = {path};
  std::string problem, laterProblem;
  for (const std::string &library : libraries)
    if (void *address = findSymbol(library.c_str(), "vkGetInstanceProcAddr",
                                   problem.empty() ? problem : laterProblem))
      return address;
  fail(IRON_ERROR_NO_DEVICE, "cannot open the Vulkan loader (", problem,
       "); install your GPU's Vulkan driver and the loader (libvulkan1 on Debian and Ubuntu)");
}

bool isEnvironmentSet(const char *name) { return std::getenv(name) != nullptr; }

} // namespace iron::rt
