#include "device/Vulkan.h"
#include "iron/Manifest/Text.h"

namespace iron::rt {

static thread_local std::string validationMessages;

void noteValidationMessage(const char *message) {
  constexpr size_t maxBytes = 1 << 14;
  if (validationMessages.size() < maxBytes)
    validationMessages += concat("\n", message);
}

std::string takeValidationMessages() { return std::exchange(validationMessages, {}); }

void checkValidation() {
  if (!validationMessages.empty())
    fail(IRON_ERROR_VALIDATION, "the validation layer reports:", takeValidationMessages());
}

void check(VkResult result, const char *action) {
  if (result >= 0)
    return;
  checkValidation();
  auto refuse = [&](iron_status status, const auto &...cause) {
    fail(status, "cannot ", action, ": ", cause...);
  };
  switch (result) {
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return refuse(IRON_ERROR_OUT_OF_MEMORY, "out of host memory");
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    return refuse(IRON_ERROR_OUT_OF_MEMORY, "out of device memory");
  case VK_ERROR_MEMORY_MAP_FAILED:
    return refuse(IRON_ERROR_OUT_OF_MEMORY, "out of address space to map the memory");
  case VK_ERROR_TOO_MANY_OBJECTS:
    return refuse(IRON_ERROR_OUT_OF_MEMORY, "the driver allows no more allocations");
  case VK_ERROR_OUT_OF_POOL_MEMORY:
  case VK_ERROR_FRAGMENTED_POOL:
  case VK_ERROR_FRAGMENTATION:
    return refuse(IRON_ERROR_OUT_OF_MEMORY, "out of descriptor memory");
  case VK_ERROR_DEVICE_LOST:
    return refuse(IRON_ERROR_DEVICE_LOST, "the device was lost; release it and open it again");
  case VK_ERROR_INITIALIZATION_FAILED:
    return refuse(IRON_ERROR_INTERNAL, "the driver returned VK_ERROR_INITIALIZATION_FAILED");
  default:
    return refuse(IRON_ERROR_INTERNAL, "the driver returned VkResult ", static_cast<int>(result));
  }
}

void checkMade(VkResult result, bool isMade, const char *action) {
  check(result, action);
  if (!isMade)
    fail(IRON_ERROR_INTERNAL, "cannot ", action,
         ": the driver made nothing, and reported no error");
}

} // namespace iron::rt
