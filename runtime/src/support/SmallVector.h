// A vector that allocates nothing while it is short, since every launch makes a dozen.

#ifndef IRON_RUNTIME_SUPPORT_SMALLVECTOR_H
#define IRON_RUNTIME_SUPPORT_SMALLVECTOR_H

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

namespace iron::rt {

/// Holds up to `Room` items in itself. What is added must not refer to one of its items.
template <typename Item, size_t Room>
class SmallVector {
public:
  // NOLINTNEXTLINE(modernize-use-equals-default): `= default` would let `{}` zero the storage.
  SmallVector() {}
  explicit SmallVector(size_t size) : SmallVector() {
    reserve(size);
    for (; count < size; ++count)
      new (items + count) Item();
  }
  SmallVector(SmallVector &&other) noexcept {
    if (other.capacity > Room) {
      items = std::exchange(other.items, other.ownItems());
      capacity = std::exchange(other.capacity, Room);
      count = std::exchange(other.count, 0);
    } else {
      std::uninitialized_move_n(other.items, count = other.count, items);
    }
  }
  SmallVector(const SmallVector &other) : SmallVector() {
    reserve(other.count);
    for (const Item &item : other)
      emplace_back(item);
  }
  SmallVector &operator=(const SmallVector &) = delete;
  ~SmallVector() { release(); }

  void reserve(size_t size) {
    if (size > capacity)
      grow(size);
  }
  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  template <typename... Arguments>
  Item &emplace_back(Arguments &&...arguments) {
    if (count == capacity)
      grow(2 * capacity);
    Item *made = new (items + count) Item(std::forward<Arguments>(arguments)...);
    ++count;
    return *made;
  }
  void push_back(Item &&item) { emplace_back(std::move(item)); }
  // NOLINTEND(readability-identifier-naming)

  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  Item *data() { return items; }
  Item *begin() { return items; }
  Item *end() { return items + count; }
  Item &operator[](size_t index) { return items[index]; }
  Item &back() { return items[count - 1]; }
  const Item *data() const { return items; }
  const Item *begin() const { return items; }
  const Item *end() const { return items + count; }
  const Item &operator[](size_t index) const { return items[index]; }

private:
  Item *ownItems() { return reinterpret_cast<Item *>(storage); }

  void release() {
    std::destroy_n(items, count);
    if (capacity > Room)
      std::allocator<Item>().deallocate(items, capacity);
  }

  [[gnu::cold, gnu::noinline]] void grow(size_t size) {
    Item *larger = std::allocator<Item>().allocate(size);
    std::uninitialized_move_n(items, count, larger);
    release();
    items = larger;
    capacity = size;
  }

  alignas(Item) std::byte storage[Room * sizeof(Item)];
  Item *items = ownItems();
  size_t count = 0, capacity = Room;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_SUPPORT_SMALLVECTOR_H
