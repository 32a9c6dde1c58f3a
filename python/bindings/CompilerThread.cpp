#include "Compiler.h"

#include <algorithm>
#include <future>
#include <thread>

namespace py = pybind11;

namespace iron::python {

static std::atomic<int> runningThreads = 0;

bool Errands::serve(std::function<bool()> work, StopFlag stop) {
  if (hasLeft)
    throw std::logic_error("this linker was interrupted");
  isDone = false;
  std::promise<bool> promise;
  std::future<bool> result = promise.get_future();
  ++runningThreads;
  std::thread([this, work = std::move(work), promise = std::move(promise)]() mutable {
    try {
      promise.set_value(work());
    } catch (...) {
      promise.set_exception(std::current_exception());
    }
    tell([&] { isDone = true; });
    work = nullptr;
    --runningThreads;
  }).detach();

  try {
    while (!isDone) {
      const std::function<void()> *errand = await(stop);
      if (stop.isSet())
        raiseKeyboardInterrupt();
      if (PyErr_CheckSignals())
        throw py::error_already_set();
      if (!errand)
        continue;
      (*errand)();
      tell([&] { waiting.pop_front(); });
    }
  } catch (...) {
    tell([&] { hasLeft = true; });
    throw;
  }
  return result.get();
}

void Errands::request(const std::function<void()> &errand) {
  std::unique_lock lock(mutex);
  waiting.push_back(&errand);
  changed.notify_all();
  changed.wait(lock, [&] { return hasLeft || !std::ranges::count(waiting, &errand); });
}

const std::function<void()> *Errands::await(const StopFlag &stop) {
  py::gil_scoped_release release;
  std::unique_lock lock(mutex);
  auto hasNews = [&] { return !waiting.empty() || isDone; };
  while (!changed.wait_for(lock, std::chrono::milliseconds(50), hasNews))
    if (isMainThread() || stop.isSet())
      break;
  return waiting.empty() ? nullptr : waiting.front();
}

void Errands::tell(const std::function<void()> &change) {
  std::lock_guard lock(mutex);
  change();
  changed.notify_all();
}

void leaveCompilesAtExit() {
  Py_AtExit([] {
    if (runningThreads)
      skipNativeTeardown();
  });
}

} // namespace iron::python
