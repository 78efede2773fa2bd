#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/arithmetic.hpp"

namespace npusim {

/// A word, or a list of numbers. One number is a list of one.
struct Attribute {
  Attribute(std::string name, std::vector<double> numbers);
  Attribute(std::string name, const std::vector<int64_t>& integers);
  Attribute(std::string name, int64_t integer);
  Attribute(std::string name, std::string word);

  std::string name;
  std::vector<double> numbers;
  std::string word;
};

/// An operator's static parameters, sorted by name. The getters refuse a value of the wrong kind.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> attributes);

  void set(Attribute attribute);
  void erase(std::string_view name);
  bool has(std::string_view name) const { return find(name) != nullptr; }

  int64_t integer(std::string_view name, int64_t fallback) const;
  int64_t integer(std::string_view name) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double number(std::string_view name, double fallback) const;
  std::vector<int64_t> integers(std::string_view name, std::vector<int64_t> fallback) const;
  std::vector<int64_t> integers(std::string_view name) const;
  const std::vector<double>& numbers(std::string_view name) const;
  std::string word(std::string_view name) const;
  /// One of `choices`, in any letter case; the first is the default.
  std::string_view choice(std::string_view name,
                          std::initializer_list<std::string_view> choices) const;

  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

 private:
  const Attribute* find(std::string_view name) const;
  const Attribute& required(std::string_view name) const;

  std::vector<Attribute> all_;
};

}  // namespace npusim
