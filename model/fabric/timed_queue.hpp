#pragma once

#include <deque>
#include <optional>
#include <systemc>

namespace npusim {

/// Items that fall due at given times, for a method that is sensitive to `due()`. Equal times keep
/// their order.
template <typename Item>
class TimedQueue {
 public:
  const sc_core::sc_event& due() const { return due_; }

  void push(Item item, const sc_core::sc_time& at) {
    auto place = entries_.end();
    while (place != entries_.begin() && std::prev(place)->first > at) --place;
    entries_.insert(place, {at, std::move(item)});
    due_.notify(entries_.front().first - sc_core::sc_time_stamp());
  }

  /// Call it until it gives nothing, which arms `due()` again.
  std::optional<Item> pop() {
    if (entries_.empty()) return std::nullopt;
    if (entries_.front().first > sc_core::sc_time_stamp()) {
      due_.notify(entries_.front().first - sc_core::sc_time_stamp());
      return std::nullopt;
    }
    Item item = std::move(entries_.front().second);
    entries_.pop_front();
    return item;
  }

 private:
  std::deque<std::pair<sc_core::sc_time, Item>> entries_;
  sc_core::sc_event due_;
};

}  // namespace npusim
