#include "device/Interrupts.h"

#include <utility>

namespace iron::rt {

void Interrupts::setCheck(iron_interrupt_check function, void *data) {
  std::lock_guard lock(mutex);
  check = function;
  userData = data;
}

void Interrupts::poll() {
  using Clock = std::chrono::steady_clock;
  static thread_local Clock::time_point due;
  if (!areWatched() || Clock::now() < due)
    return;
  std::unique_lock lock(mutex);
  iron_interrupt_check function = check;
  void *data = userData;
  lock.unlock();
  if (function && function(data))
    throw Interrupted();
  due = Clock::now() + period;
}

void Interrupts::waitFor(const std::shared_future<void> &done) {
  while (done.wait_for(period) == std::future_status::timeout)
    poll();
}

void Interrupts::runOnThread(std::function<void()> work) {
  // If no thread can start, it runs in get().
  std::shared_future<void> done =
      std::async(std::launch::async | std::launch::deferred,
                 [work = std::move(work)]() mutable { std::exchange(work, {})(); });
  try {
    waitFor(done);
  } catch (const Interrupted &) {
    std::lock_guard lock(mutex);
    std::erase_if(abandoned, [](const auto &earlier) {
      return earlier.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    abandoned.push_back(done);
    throw;
  }
  done.get();
}

void Interrupts::waitForAbandoned() {
  std::unique_lock lock(mutex);
  std::vector<std::shared_future<void>> awaited = abandoned;
  lock.unlock();
  for (const std::shared_future<void> &done : awaited)
    waitFor(done);
}

} // namespace iron::rt
