#pragma once

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

namespace npusim {

template <typename Container, typename Value>
bool contains(const Container& container, const Value& value) {
  return std::find(std::begin(container), std::end(container), value) != std::end(container);
}

template <typename Container, typename Test>
bool any_of(const Container& container, Test test) {
  return std::any_of(std::begin(container), std::end(container), test);
}

template <typename Container, typename Test>
bool all_of(const Container& container, Test test) {
  return std::all_of(std::begin(container), std::end(container), test);
}

template <typename Value>
void append(std::vector<Value>& to, const std::vector<Value>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

template <typename Value>
void append_once(std::vector<Value>& to, const Value& value) {
  if (!contains(to, value)) to.push_back(value);
}

/// The values of `convert` over `container`, in order.
template <typename Container, typename Convert>
auto mapped(const Container& container, Convert convert) {
  std::vector<std::decay_t<decltype(convert(*std::begin(container)))>> result;
  result.reserve(std::size(container));
  for (const auto& value : container) result.push_back(convert(value));
  return result;
}

/// first, first + 1, ..., last - 1.
template <typename Integer>
std::vector<Integer> sequence(Integer first, Integer last) {
  std::vector<Integer> result(last > first ? last - first : 0);
  std::iota(result.begin(), result.end(), first);
  return result;
}

}  // namespace npusim
