#include "device/launch/Stream.h"

namespace iron::rt {

/// These bound the commands that are queued.
static constexpr size_t maxOpenDispatches = 256, maxRunning = 8;
/// Work that takes longer than a submission costs, and so should not wait for more.
static constexpr double worthStarting = 1e9;
/// Mapped memory of this many bytes costs the host no more than a command to fill it would.
static constexpr uint64_t maxZeroedByHost = 16 << 10;

namespace {

/// Memory ran out before a submission held anything, so no launch was lost.
struct Unstarted : Error {
  using Error::Error;
};

template <typename Start>
auto startOrRefuse(Start start) {
  try {
    return start();
  } catch (const Error &error) {
    if (error.status() != IRON_ERROR_OUT_OF_MEMORY)
      throw;
    throw Unstarted(error.status(), error.what());
  } catch (const std::bad_alloc &) {
    throw Unstarted(IRON_ERROR_OUT_OF_MEMORY, "out of host memory");
  }
}

} // namespace

Stream::Submission::Submission(Context &context)
    : fence(context.handle, context.vk.vkDestroyFence) {
  fence.create(context.vk.vkCreateFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
               "create a fence");
}

Stream::~Stream() {
  try {
    flush();      // The results may be in buffers that the application owns.
  } catch (...) { // NOLINT(bugprone-empty-catch): a release has no status to fail with.
  }
  // Vulkan promises that this returns on a lost device.
  for (const auto &submission : running)
    context.vk.vkWaitForFences(context.handle, 1, &*submission->fence, VK_TRUE, UINT64_MAX);
}

void Stream::acquire(Lock &lock) {
  // Another thread may hold it for the whole of a long call.
  if (!lock.try_lock())
    while (!lock.try_lock_for(Interrupts::period))
      context.interrupts.poll();
}

template <typename Body>
void Stream::exclusively(Body body) {
  Lock lock(mutex, std::defer_lock);
  acquire(lock);
  context.checkAlive();
  if (failure)
    std::rethrow_exception(failure);
  try {
    body(lock);
  } catch (const Interrupted &) {
    throw;
  } catch (const Unstarted &) {
    throw;
  } catch (const Error &error) {
    failure = std::make_exception_ptr(Error(
        error.status(), concat("earlier launches failed, so release the device and open it again: ",
                               error.what())));
    throw;
  } catch (...) {
    failure = std::current_exception();
    throw;
  }
}

void Stream::retireOldest() {
  std::shared_ptr<Submission> done = std::move(running.front());
  running.pop_front();
  done->storages.clear();
  done->borrowed.reset();
  if (done->own)
    done->own->clear();
  // Another thread may still be waiting on its fence.
  if (done.use_count() == 1 && idle.size() < maxRunning)
    idle.push_back(std::move(done));
}

std::shared_ptr<Stream::Submission> Stream::takeSubmission() {
  context.interrupts.poll(); // A fast device may never make a long call wait.
  while (!running.empty()) {
    VkFence oldest = *running.front()->fence;
    if (running.size() >= maxRunning)
      context.waitInterruptibly(oldest);
    else if (context.vk.vkGetFenceStatus(context.handle, oldest) != VK_SUCCESS)
      break;
    retireOldest();
  }
  if (idle.empty())
    return std::make_shared<Submission>(context);
  std::shared_ptr<Submission> submission = std::move(idle.back());
  idle.pop_back();
  check(context.vk.vkResetFences(context.handle, 1, &*submission->fence), "reset a fence");
  return submission;
}

void Stream::send(std::shared_ptr<Submission> submission, const Recording &recording) {
  submission->ticket = submitted + 1;
  running.push_back(std::move(submission));
  try {
    context.submit(recording.commands.handle, *running.back()->fence);
  } catch (...) {
    running.pop_back(); // Its fence will never be signalled.
    throw;
  }
  ++submitted;
}

void Stream::sendOpen() {
  if (!open)
    return;
  Recording &recording = *open->own;
  recording.end();
  send(std::move(open), recording);
}

void Stream::holdForOpen(std::shared_ptr<Storage> storage) {
  if (std::exchange(storage->lastUse, submitted + 1) > submitted)
    return;
  Storage &held = *open->storages.emplace_back(std::move(storage));
  if (held.memory.mapped && held.owedZeros <= maxZeroedByHost)
    held.writeZeros(copies);
  else
    held.settleZeros([&] { open->own->addZeroing(held.memory.buffer); });
}

void Stream::record(const std::shared_ptr<const Launch> &launch, size_t index,
                    const GridPart *part) {
  const Dispatch &dispatch = launch->plan.dispatches[index];
  if (open &&
      (open->own->dispatches >= maxOpenDispatches || !open->own->hasRoomFor(dispatch, budget)))
    sendOpen();
  bool isFirst = index == 0 || !open;
  if (!open) {
    open = startOrRefuse([&] {
      std::shared_ptr<Submission> fresh = takeSubmission();
      if (!fresh->own)
        fresh->own.emplace(context, /*timed=*/false);
      fresh->own->begin();
      return fresh;
    });
    hazards.clear();
  }
  bool followsBarrier = dispatch.followsBarrier;
  if (isFirst) {
    followsBarrier |= hazards.needsBarrierBefore(launch->plan);
    for (const std::weak_ptr<Storage> &used : launch->storages)
      holdForOpen(used.lock());
  }
  open->own->add(launch, index, followsBarrier, part);
}

void Stream::recordPaced(const std::shared_ptr<const Launch> &launch, size_t index) {
  for (Pacer pacer(launch->plan.dispatches[index]);;) {
    GridPart part = pacer.take();
    record(launch, index, &part);
    if (pacer.isDone())
      return;
    for (sendOpen(); !running.empty(); retireOldest())
      context.waitInterruptibly(*running.front()->fence);
  }
}

void Stream::record(const std::shared_ptr<const Launch> &launch) {
  bool paces = launch->isDivisible() && context.interrupts.areWatched();
  for (size_t i = 0; i < launch->plan.dispatches.size(); ++i) {
    if (paces && Pacer::isNeededFor(launch->plan.dispatches[i]))
      recordPaced(launch, i);
    else
      record(launch, i, nullptr);
  }
}

void Stream::waitForCopiesOf(const Storage &storage) {
  if (copies.isDone(storage.lastCopy))
    return;
  flush(); // The device has that much to do meanwhile.
  copies.wait(storage.lastCopy);
}

void Stream::add(const LaunchList &call) {
  if (!copies.isIdle())
    for (const auto &launch : call.launches)
      for (const std::weak_ptr<Storage> &storage : launch->storages)
        waitForCopiesOf(*storage.lock());
  exclusively([&](Lock &) {
    for (const auto &launch : call.launches)
      record(launch);
    if (open && open->own->work >= worthStarting)
      sendOpen();
  });
}

uint64_t Stream::submit(const std::shared_ptr<Recording> &recording,
                        std::span<const std::shared_ptr<Storage>> storages) {
  for (const std::shared_ptr<Storage> &storage : storages)
    waitForCopiesOf(*storage);
  uint64_t ticket = 0;
  exclusively([&](Lock &) {
    sendOpen();
    std::shared_ptr<Submission> submission = startOrRefuse([&] { return takeSubmission(); });
    submission->borrowed = recording;
    submission->storages.assign(storages.begin(), storages.end());
    send(std::move(submission), *recording);
    ticket = submitted;
    for (const std::shared_ptr<Storage> &storage : storages)
      storage->lastUse = ticket;
  });
  return ticket;
}

void Stream::flush() {
  exclusively([&](Lock &) { sendOpen(); });
}

void Stream::waitUnlocked(Lock &lock, uint64_t ticket) {
  if (ticket > submitted)
    sendOpen();
  while (!running.empty() && running.front()->ticket <= ticket) {
    std::shared_ptr<Submission> oldest = running.front();
    lock.unlock();
    try {
      context.waitInterruptibly(*oldest->fence);
    } catch (const Interrupted &) {
      throw;
    } catch (...) {
      lock.lock();
      throw;
    }
    acquire(lock);
    if (!running.empty() && running.front() == oldest) {
      oldest.reset();
      retireOldest();
    }
  }
}

void Stream::wait() {
  exclusively([&](Lock &lock) { waitUnlocked(lock, submitted + (open != nullptr)); });
  copies.wait();
}

void Stream::wait(uint64_t ticket) {
  exclusively([&](Lock &lock) { waitUnlocked(lock, ticket); });
}

void Stream::waitForUsersOf(const Storage &storage) {
  exclusively([&](Lock &lock) { waitUnlocked(lock, storage.lastUse); });
}

} // namespace iron::rt
