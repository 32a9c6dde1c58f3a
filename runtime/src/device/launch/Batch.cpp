#include "device/launch/Batch.h"

namespace iron::rt {

/// Even a dispatch of no work takes the device some microseconds.
static constexpr size_t maxDispatchesInSubmission = 8192;

void Batch::add(const LaunchList &call) {
  device->context.checkAlive();
  std::lock_guard lock(mutex);
  for (const auto &launch : call.launches)
    for (const std::weak_ptr<Storage> &storage : launch->storages)
      (*storages.insert(storage.lock()).first)->writeZeros(device->copies);
  // Nothing may fail between one step and the next.
  if (size_t wanted = steps.size() + call.launches.size(); wanted > steps.capacity())
    steps.reserve(2 * wanted);
  for (const auto &launch : call.launches)
    steps.push_back({launch, hazards.needsBarrierBefore(launch->plan)});
  recorded = false;
}

template <typename Visit>
void Batch::forEachDispatch(Visit visit) const {
  for (const auto &[launch, followsBarrier] : steps)
    for (size_t i = 0; i < launch->plan.dispatches.size(); ++i)
      visit(launch, i, i == 0 ? followsBarrier : launch->plan.dispatches[i].followsBarrier);
}

void Batch::record() {
  ticket.reset();
  recordings.clear();
  auto start = [&] {
    recordings.push_back(std::make_shared<Recording>(device->context, /*timed=*/true));
    recordings.back()->begin();
  };
  start();
  forEachDispatch([&](const auto &launch, size_t index, bool followsBarrier) {
    if (Recording &last = *recordings.back();
        last.dispatches == maxDispatchesInSubmission ||
        !last.hasRoomFor(launch->plan.dispatches[index], device->stream.budget)) {
      last.end();
      start();
    }
    recordings.back()->add(launch, index, followsBarrier);
  });
  recordings.back()->end();
  recorded = true;
}

void Batch::recordInto(VkCommandBuffer commands) {
  device->context.checkAlive();
  std::lock_guard lock(mutex);
  const Pipeline *bound = nullptr;
  forEachDispatch([&](const auto &launch, size_t index, bool followsBarrier) {
    if (followsBarrier)
      orderKernels(device->context.vk, commands);
    launch->record(device->context.vk, commands, index, bound);
  });
}

void Batch::submitLocked() {
  if (ticket)
    device->stream.wait(*ticket);
  if (!recorded)
    record();
  std::vector used(storages.begin(), storages.end());
  try {
    for (const std::shared_ptr<Recording> &recording : recordings)
      ticket = device->stream.submit(recording, used);
  } catch (const Interrupted &) {
    // Some recordings are in flight, and the others have no times to read.
    ticket.reset();
    recorded = false;
    throw;
  }
}

void Batch::waitLocked(double *seconds) {
  if (!ticket)
    fail(IRON_ERROR_INVALID_ARGUMENT, "cannot wait for a batch that has not been submitted");
  device->stream.wait(*ticket);
  if (!seconds)
    return;
  *seconds = 0;
  for (const std::shared_ptr<Recording> &recording : recordings)
    *seconds += recording->seconds();
}

void Batch::submit() {
  std::lock_guard lock(mutex);
  submitLocked();
}

void Batch::wait(double *seconds) {
  std::lock_guard lock(mutex);
  waitLocked(seconds);
}

void Batch::run(double *seconds) {
  std::lock_guard lock(mutex);
  submitLocked();
  waitLocked(seconds);
}

} // namespace iron::rt
