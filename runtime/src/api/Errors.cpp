#include "api/Api.h"
#include "api/PartialBundles.h"
#include "iron/Manifest/Printable.h"

#include <algorithm>
#include <cstdio>

namespace iron::rt {

static thread_local std::string lastMessage;
static thread_local const char *lastError = "";
static thread_local std::optional<std::pair<std::string, size_t>> lastPending;

std::optional<std::pair<std::string, size_t>> lastPendingVariant() { return lastPending; }

iron_status noteFailure() noexcept {
  lastPending.reset();
  try {
    takeValidationMessages(); // They must not fail the next call.
    iron_status status = IRON_ERROR_INTERNAL;
    try {
      throw;
    } catch (const Error &error) {
      status = error.status();
      lastMessage = printable(error.what());
    } catch (const PendingVariant &pending) {
      status = IRON_ERROR_NO_VARIANT;
      lastMessage = printable(concat(pending.entry, ": variant ", pending.index, " is pending"));
      lastPending.emplace(pending.entry, pending.index);
    } catch (const Interrupted &) {
      status = IRON_ERROR_INTERRUPTED;
      lastMessage = "interrupted";
    } catch (const std::bad_alloc &) {
      throw;
    } catch (const std::exception &error) {
      lastMessage = concat("internal error: ", printable(error.what()));
    }
    lastError = lastMessage.c_str();
    return status;
  } catch (const std::bad_alloc &) {
    lastError = "out of host memory";
    return IRON_ERROR_OUT_OF_MEMORY;
  } catch (...) {
    lastError = "internal error: the driver threw an exception";
    return IRON_ERROR_INTERNAL;
  }
}

void reportValidationMessages() noexcept {
  if (std::string messages = takeValidationMessages(); !messages.empty())
    std::fprintf(stderr, "iron: the validation layer reports:%s\n", printable(messages).c_str());
}

void checkStructSize(const void *given, size_t known, const char *name) {
  constexpr size_t maxStructSize = 1024;
  size_t size = *static_cast<const size_t *>(given);
  if (size < known || size > maxStructSize || size % alignof(size_t) != 0)
    fail(IRON_ERROR_INVALID_ARGUMENT, name, " has struct_size ", size,
         "; set it to sizeof the struct, ", known);
  const auto *bytes = static_cast<const unsigned char *>(given);
  if (std::any_of(bytes + known, bytes + size, std::identity()))
    fail(IRON_ERROR_UNSUPPORTED, name, " sets fields that only a newer runtime knows");
}

} // namespace iron::rt

const char *iron_last_error() { return iron::rt::lastError; }
