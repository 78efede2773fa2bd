#pragma once

#include <vector>

namespace npusim {

/// A cache key, made of the numbers that a computation depends on.
class NumberKey {
 public:
  template <typename... Numbers>
  void add(Numbers... numbers) {
    (numbers_.push_back(static_cast<double>(numbers)), ...);
  }

  friend bool operator<(const NumberKey& a, const NumberKey& b) { return a.numbers_ < b.numbers_; }

 private:
  std::vector<double> numbers_;
};

}  // namespace npusim
