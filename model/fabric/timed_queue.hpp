#pragma once

#include <deque>
#include <optional>
#include <systemc>

#include "fabric/now.hpp"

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
    const bool is_next = place == entries_.begin();
    if (place == entries_.end()) {
      entries_.emplace_back(at, std::move(item));
    } else {
      entries_.insert(place, {at, std::move(item)});
    }
    if (is_next) due_.notify(at - time_now());
  }

  /// Gives the next item that is due. Call it until it gives nothing: only then is `due()`
  /// re-armed.
  std::optional<Item> pop() {
    if (entries_.empty()) return std::nullopt;
    if (entries_.front().first > time_now()) {
      due_.notify(entries_.front().first - time_now());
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
