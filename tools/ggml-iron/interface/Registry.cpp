// The plug-in's entry point: its checks, its bundle and its list of devices.

#include "interface/Context.h"

#include "ggml-impl.h"

#include <dlfcn.h>

#include <deque>
#include <filesystem>

namespace ggml_iron {
namespace {

/// Ops are renumbered between releases, with no change to the interface's version.
void checkVersion() {
  std::string_view running = ggml_version();
  if (!running.starts_with(GGML_IRON_SERIES "."))
    throw std::runtime_error("it was built for ggml " GGML_IRON_SERIES ", but this is ggml " +
                             std::string(running) + "; build it again with that one's source");
}

std::filesystem::path bundlePath() {
  Dl_info library{};
  dladdr(reinterpret_cast<void *>(&bundlePath), &library);
  return std::filesystem::canonical(library.dli_fname).replace_filename("ggml-iron.vkpack");
}

struct Registry {
  Registry();

  static Registry &of(ggml_backend_reg_t handle) {
    return *static_cast<Registry *>(handle->context);
  }

  iron::Bundle bundle = iron::Bundle::loadFile(bundlePath().string());
  ggml_backend_reg handle;
  std::deque<Context> contexts;
};

constexpr ggml_backend_reg_i kRegistryInterface = {
    .get_name = [](ggml_backend_reg_t) { return "Iron"; },
    .get_device_count = [](ggml_backend_reg_t own) { return Registry::of(own).contexts.size(); },
    .get_device = [](ggml_backend_reg_t own,
                     size_t number) { return &Registry::of(own).contexts[number].device; },
};

Registry::Registry() : handle{GGML_BACKEND_API_VERSION, kRegistryInterface, this} {
  auto add = [&](const iron_device_info &info) {
    const Context &context = contexts.emplace_back(bundle, info, contexts.size(), &handle);
    GGML_LOG_INFO("ggml_iron: %s is %s, on the tier %s\n", context.name.c_str(), info.name,
                  info.tier);
  };
  if (const char *chosen = std::getenv("IRON_DEVICE"); chosen && *chosen) {
    add(iron::Device::open().info());
    return;
  }
  iron_device_list *made = nullptr;
  iron::check(iron_device_list_create(nullptr, &made));
  std::unique_ptr<iron_device_list, decltype(&iron_device_list_release)> list(
      made, iron_device_list_release);
  // ggml's own CPU back end is far faster than a Vulkan driver on the CPU.
  for (size_t at = 0; const iron_device_info *info = iron_device_list_get(made, at); ++at)
    if (std::string_view(info->type) != "cpu")
      add(*info);
  if (contexts.empty())
    GGML_LOG_WARN("ggml_iron: there is no GPU; IRON_DEVICE=0 would use Vulkan on the CPU\n");
}

} // namespace
} // namespace ggml_iron

extern "C" __attribute__((visibility("default"))) ggml_backend_reg_t ggml_backend_init() {
  try {
    ggml_iron::checkVersion();
    // Never freed, since a program may free its buffers while it exits.
    static auto *registry = new ggml_iron::Registry;
    return &registry->handle;
  } catch (const std::exception &error) {
    GGML_LOG_ERROR("ggml_iron: the back end cannot start: %s\n", error.what());
    return nullptr;
  }
}
