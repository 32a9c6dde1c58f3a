#include "support/Platform.h"
#include "iron/Manifest/Text.h"

#include <cstdlib>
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

// Windows' narrow functions take the local code page, and not UTF-8.
static std::wstring widen(const char *utf8) {
  int size = MultiByteToWideChar(CP_UTF8, 0, utf8, -1, nullptr, 0);
  std::wstring wide(size, L'\0');
  MultiByteToWideChar(CP_UTF8, 0, utf8, -1, wide.data(), size);
  return wide.c_str();
}

static std::string narrow(const wchar_t *wide) {
  int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, nullptr, 0, nullptr, nullptr);
  std::string utf8(size, '\0');
  WideCharToMultiByte(CP_UTF8, 0, wide, -1, utf8.data(), size, nullptr, nullptr);
  return utf8.c_str();
}

std::string readEnvironment(const char *name) {
  constexpr DWORD longestValue = 32767;
  std::wstring value(longestValue, L'\0');
  GetEnvironmentVariableW(widen(name).c_str(), value.data(), longestValue);
  return narrow(value.c_str());
}

static void *findSymbol(const char *library, const char *symbol, std::string &problem) {
  // The flag keeps the working folder, where anyone may have left a DLL, out of the search.
  HMODULE handle =
      LoadLibraryExW(widen(library).c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  void *address = handle ? reinterpret_cast<void *>(GetProcAddress(handle, symbol)) : nullptr;
  if (!address)
    problem = concat(library, ": error ", GetLastError());
  return address;
}

void callInForkedChildren(void (*)()) {}

#else

std::string readEnvironment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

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

bool isEnvironmentSet(const char *name) { return std::getenv(name) != nullptr; }

} // namespace iron::rt
