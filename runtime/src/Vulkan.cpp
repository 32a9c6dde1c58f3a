#include "Vulkan.h"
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
  case VK_ERROR_DEVICE_LOST:
    return refuse(IRON_ERROR_DEVICE_LOST, "the device was lost; release it and open it again");
  case VK_ERROR_INITIALIZATION_FAILED:
    return refuse(IRON_ERROR_INTERNAL, "the driver returned VK_ERROR_INITIALIZATION_FAILED");
  default:
    return refuse(IRON_ERROR_INTERNAL, "the driver returned VkResult ", static_cast<int>(result));
  }
}

} // namespace iron::rt
