// First fit, largest block first. That alone can waste a third: of a chain of sizes 2, 1, 1, 2, it
// puts both ends at 0 and both others above them. So the block that ended highest moves to the
// front for another round, and the best round wins.

#include "plan/ScratchPacking.h"

#include <algorithm>

namespace iron::rt {
namespace {

using Order = std::vector<ScratchBlock *>;

int64_t endOf(const ScratchBlock *block) { return block->offset + block->bytes; }

/// The most bytes that are live at once, which no placement can beat.
int64_t peakOf(const Order &blocks) {
  int64_t peak = 0;
  for (const ScratchBlock *block : blocks) {
    int64_t live = 0;
    for (const ScratchBlock *other : blocks)
      live += other->live.meets({block->live.first, block->live.first}) ? other->bytes : 0;
    peak = std::max(peak, live);
  }
  return peak;
}

/// Returns the block that ends highest.
Order::iterator fitInOrder(Order &order) {
  Order byOffset;
  for (ScratchBlock *block : order) {
    block->offset = 0;
    for (const ScratchBlock *other : byOffset) {
      if (other->offset >= endOf(block))
        break;
      if (other->live.meets(block->live))
        block->offset = std::max(block->offset, endOf(other));
    }
    byOffset.insert(std::ranges::upper_bound(byOffset, block->offset, {}, &ScratchBlock::offset),
                    block);
  }
  return std::ranges::max_element(order, {}, endOf);
}

} // namespace

int64_t packScratch(std::span<ScratchBlock> blocks) {
  Order order, best;
  for (ScratchBlock &block : blocks)
    if (block.bytes)
      order.push_back(&block);
  if (order.empty())
    return 0;
  std::ranges::stable_sort(order, std::greater(), &ScratchBlock::bytes);
  // A round is quadratic, so the longest ops get fewer.
  size_t rounds = std::clamp<size_t>((1 << 22) / (order.size() * order.size()), 1, 16);
  for (int64_t peak = peakOf(order), least = INT64_MAX; rounds-- > 0;) {
    auto highest = fitInOrder(order);
    if (endOf(*highest) == peak)
      return peak;
    if (endOf(*highest) < least) {
      least = endOf(*highest);
      best = order;
    }
    std::rotate(order.begin(), highest, highest + 1);
  }
  return endOf(*fitInOrder(best));
}

} // namespace iron::rt
