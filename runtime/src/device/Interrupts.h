// Lets the application end a long wait, as when its user presses Ctrl-C.

#ifndef IRON_RUNTIME_DEVICE_INTERRUPTS_H
#define IRON_RUNTIME_DEVICE_INTERRUPTS_H

#include "iron/runtime.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <mutex>
#include <vector>

namespace iron::rt {

/// It is no Error, so that nothing takes it for a fault of the device or of a variant.
struct Interrupted {};

/// Any thread may use it.
class Interrupts {
public:
  static constexpr std::chrono::milliseconds period{50};

  void setCheck(iron_interrupt_check function, void *data);
  bool areWatched() const { return check != nullptr; }
  /// Throws Interrupted if the application says so. A thread asks it at most once a period.
  void poll();

  /// For work that cannot poll. After an interrupt it goes on alone, so it must own what it uses.
  template <typename Work>
  auto run(Work work) {
    if (!areWatched())
      return work();
    auto result = std::make_shared<decltype(work())>();
    runOnThread([result, work = std::move(work)] { *result = work(); });
    return std::move(*result);
  }
  /// For the work that interrupts have left running.
  void waitForAbandoned();
  /// The same, but it cannot be interrupted.
  void joinAbandoned() { abandoned.clear(); }

private:
  void runOnThread(std::function<void()> work);
  void waitFor(const std::shared_future<void> &done);

  std::mutex mutex;
  std::atomic<iron_interrupt_check> check = nullptr;
  void *userData = nullptr;
  std::vector<std::shared_future<void>> abandoned;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_INTERRUPTS_H
