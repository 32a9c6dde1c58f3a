// Ctrl-C in the runtime's waits, and the end of a process whose devices are still at work.
#include "Interrupts.h"
#include "Runtime.h"

#include <chrono>
#include <csignal>
#include <set>

namespace iron::python {
namespace {

using Clock = std::chrono::steady_clock;

thread_local struct {
  /// Of the C function that the thread is in, if any.
  std::optional<Reentry> reentry;
  StopFlag stop;
  std::optional<Clock::time_point> deadline;
} thisThread;

/// Only for threads that hold the GIL.
std::set<iron_device *> openDevices;
/// Work may be running that nobody wants, and a device's release would wait for it.
std::atomic<bool> hasAbandonedWork = false;

/// Other signals keep until the call returns, since their handlers may use the device.
bool runSigintHandler() {
  if (!PyOS_InterruptOccurred())
    return false;
  try {
    py::object handler = py::module_::import("signal").attr("getsignal")(SIGINT);
    if (PyCallable_Check(handler.ptr()))
      handler(SIGINT, py::handle(reinterpret_cast<PyObject *>(PyEval_GetFrame())));
    return false;
  } catch (py::error_already_set &error) {
    error.restore();
    return true;
  }
}

/// A handler's exception stays set, for raiseIfInterrupted.
bool isInterrupted() {
  if (thisThread.deadline)
    return Clock::now() > *thisThread.deadline;
  // C code may call the runtime by its address, with no way to raise.
  if (!thisThread.reentry || !isMainThread())
    return thisThread.stop.isSet();
  py::gil_scoped_acquire acquire;
  return thisThread.reentry == Reentry::Allowed ? PyErr_CheckSignals() != 0 : runSigintHandler();
}

int checkForInterrupt(void *) {
  bool stops = isInterrupted();
  if (stops)
    hasAbandonedWork = true;
  return stops;
}

/// Nobody can read the results any more, but a driver may crash if it is torn down at work. A
/// forked child's wait fails, and its driver's exit handlers would act for the parent.
void prepareToExit() {
  thisThread.deadline = Clock::now() + std::chrono::milliseconds(500);
  for (iron_device *device : openDevices) {
    if (iron_device_wait(device) != IRON_OK) {
      hasAbandonedWork = true;
      Py_AtExit(skipNativeTeardown);
      break;
    }
  }
  thisThread.deadline.reset();
}

std::optional<Reentry> enter(Reentry reentry) {
  if (thisThread.reentry == Reentry::Refused)
    raiseError("DeviceError", "the handler of Ctrl-C cannot use a device while it interrupts a "
                              "launch; raise an exception or set a flag, and use it afterwards");
  return std::exchange(thisThread.reentry, reentry);
}

} // namespace

Unlocked::Unlocked(Reentry reentry) : outer(enter(reentry)) {}
Unlocked::~Unlocked() { thisThread.reentry = outer; }

void raiseIfInterrupted() {
  if (PyErr_Occurred() || PyErr_CheckSignals())
    throw py::error_already_set();
  if (thisThread.stop.isSet())
    raiseKeyboardInterrupt();
}

Device::Device(const iron_device_options &options) {
  checked([&] {
    iron_status status = iron_device_open(&options, &raw);
    return status != IRON_OK ? status
                             : iron_device_set_interrupt_check(raw, checkForInterrupt, nullptr);
  });
  openDevices.insert(raw);
}

Device::~Device() {
  if (hasAbandonedWork)
    return;
  openDevices.erase(raw);
  iron_device_release(raw);
}

void bindInterrupts(py::module_ &module) {
  module.def("stop_thread_on", [](const py::bytearray &flag) { thisThread.stop = StopFlag(flag); });
  module.def("prepare_to_exit", &prepareToExit);
}

} // namespace iron::python
