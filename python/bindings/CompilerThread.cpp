// Compiles on a thread that never touches Python, so that the caller can leave it at any moment.

#include "Compiler.h"

#include <condition_variable>
#include <future>
#include <map>
#include <thread>

namespace py = pybind11;

namespace iron::python {
namespace {

std::atomic<int> runningThreads = 0;

/// What the caller and the compiling thread tell each other.
struct Exchange {
  /// On the compiling thread. Once the caller has left, the list ends where it then stood.
  KernelOp candidate(size_t index) {
    std::unique_lock lock(mutex);
    if (!known.contains(index)) {
      wanted = index;
      changed.notify_all();
      changed.wait(lock, [&] { return !wanted || hasLeft; });
    }
    return known[index];
  }

  /// Waits until a candidate is wanted or the compile is done, or there may be cause to leave.
  std::optional<size_t> await(const StopFlag &stop) {
    py::gil_scoped_release release;
    std::unique_lock lock(mutex);
    while (!changed.wait_for(lock, std::chrono::milliseconds(50), [&] { return wanted || isDone; }))
      if (isMainThread() || stop.isSet())
        break;
    return wanted;
  }

  template <typename Change>
  void tell(Change change) {
    std::lock_guard lock(mutex);
    change();
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::map<size_t, KernelOp> known;
  std::optional<size_t> wanted;
  std::atomic<bool> isDone = false, hasLeft = false;
};

} // namespace

bool compileOnThread(Compile compile, const py::function &candidates, StopFlag stop) {
  auto exchange = std::make_shared<Exchange>();
  std::packaged_task<bool()> task([exchange, compile = std::move(compile)] {
    return compile([&](size_t index) { return exchange->candidate(index); });
  });
  std::future<bool> result = task.get_future();
  std::thread([exchange, task = std::move(task)]() mutable {
    ++runningThreads;
    std::exchange(task, {})();
    --runningThreads;
    exchange->tell([&] { exchange->isDone = true; });
  }).detach();

  try {
    while (!exchange->isDone) {
      std::optional<size_t> wanted = exchange->await(stop);
      if (stop.isSet())
        raiseKeyboardInterrupt();
      if (PyErr_CheckSignals())
        throw py::error_already_set();
      if (!wanted)
        continue;
      auto kernel = llvm::dyn_cast_or_null<KernelOp>(candidates(*wanted).cast<mlir::Operation *>());
      exchange->tell([&] {
        exchange->known[*wanted] = kernel;
        exchange->wanted.reset();
      });
    }
  } catch (...) {
    exchange->tell([&] { exchange->hasLeft = true; });
    throw;
  }
  return result.get();
}

void leaveCompilesAtExit() {
  Py_AtExit([] {
    if (runningThreads)
      skipNativeTeardown();
  });
}

} // namespace iron::python
