#include "support/Platform.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Text.h"

#include <new>
#include <vector>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#endif

namespace iron::rt {

#ifdef _WIN32

static void *findSymbol(const char *library, const char *symbol, std::string &problem) {
  // The flag keeps the working folder, where anyone may have left a DLL, out of the search.
  HMODULE handle =
      LoadLibraryExW(toPath(library).c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  void *address = handle ? reinterpret_cast<void *>(GetProcAddress(handle, symbol)) : nullptr;
  if (!address)
    problem = concat(library, ": error ", GetLastError());
  return address;
}

void callInForkedChildren(void (*)()) {}

#else

static void *findSymbol(const char *library, const char *symbol, std::string &problem) {
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void *address = handle ? dlsym(handle, symbol) : nullptr;
  if (const char *error = address ? nullptr : dlerror())
    problem = error;
  return address;
}

void callInForkedChildren(void (*function)()) {
  if (pthread_atfork(nullptr, nullptr, function) != 0)
    throw std::bad_alloc();
}

#endif

void *openVulkanLoader() {
#if defined(_WIN32)
  std::vector<std::string> libraries = {"vulkan-1.dll"};
  const char *advice = "install your GPU's driver, which brings it";
#elif defined(__APPLE__)
  // dyld looks in neither the application's bundle nor the SDK's and Homebrew's folders.
  std::vector<std::string> libraries;
  for (const char *name : {"libvulkan.1.dylib", "libMoltenVK.dylib"})
    for (const char *folder :
         {"", "@executable_path/../Frameworks/", "/usr/local/lib/", "/opt/homebrew/lib/"})
      libraries.push_back(concat(folder, name));
  const char *advice = "install MoltenVK, or ship it in the application's Frameworks folder";
#else
  std::vector<std::string> libraries = {"libvulkan.so.1", "libvulkan.so"};
  const char *advice =
      "install your GPU's Vulkan driver and the loader (libvulkan1 on Debian and Ubuntu)";
#endif
  if (std::string path = readEnvironment("IRON_DEBUG_LOADER"); !path.empty())
    libraries = {path};
  std::string problem, laterProblem;
  for (const std::string &library : libraries)
    if (void *address = findSymbol(library.c_str(), "vkGetInstanceProcAddr",
                                   problem.empty() ? problem : laterProblem))
      return address;
  fail(IRON_ERROR_NO_DEVICE, "cannot open the Vulkan loader (", problem, "); ", advice);
}

} // namespace iron::rt
