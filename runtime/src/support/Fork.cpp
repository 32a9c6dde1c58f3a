#include "support/Fork.h"
#include "iron/Manifest/Text.h"
#include "support/Platform.h"

#include <atomic>
#include <mutex>

namespace iron::rt {

static std::atomic<int> uses = 0;
/// Written only while a child has one thread.
static bool isInherited = false;

bool hasInheritedDriver() { return isInherited; }

void checkOwnDriver() {
  if (isInherited)
    fail(IRON_ERROR_NO_DEVICE,
         "this process was forked after a device was opened, so it can use no device; start it "
         "afresh, as multiprocessing's \"spawn\" start method does, or fork before opening one");
}

DriverUse::DriverUse() {
  checkOwnDriver();
  static std::once_flag registered;
  std::call_once(registered, callInForkedChildren, [] { isInherited = uses > 0; });
  ++uses;
}

DriverUse::~DriverUse() { --uses; }

} // namespace iron::rt
