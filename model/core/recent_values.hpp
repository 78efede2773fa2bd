#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

namespace npusim {

/// Remembers the values of a costly function for the last `count` keys that were asked for, and for
/// at most twice as many.
template <typename Key, typename Value, typename Hash = std::hash<Key>>
class RecentValues {
 public:
  explicit RecentValues(size_t count) : count_(count) {}

  /// `compute()` must give the same value for the same key, whenever it is called.
  template <typename Compute>
  std::shared_ptr<const Value> value_of(const Key& key, Compute compute) {
    if (const auto known = newer_.find(key); known != newer_.end()) return known->second;
    const auto known = older_.find(key);
    std::shared_ptr<const Value> value =
        known != older_.end() ? known->second : std::make_shared<const Value>(compute());
    if (newer_.size() >= count_) {
      older_.swap(newer_);
      newer_.clear();
    }
    return newer_.emplace(key, std::move(value)).first->second;
  }

 private:
  size_t count_;
  std::unordered_map<Key, std::shared_ptr<const Value>, Hash> newer_;
  std::unordered_map<Key, std::shared_ptr<const Value>, Hash> older_;
};

}  // namespace npusim
