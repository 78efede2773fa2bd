#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim::model_config {

/// Ordered, as the first of a quantizer's rules that matches wins.
using Json = nlohmann::ordered_json;

/// The keys of one JSON object. Null counts as absent.
class Keys {
 public:
  /// `prefix` goes before a key in messages.
  Keys(Json object, std::string prefix) : object_(std::move(object)), prefix_(std::move(prefix)) {}

  /// Adds those keys of the JSON text `defaults` that the object lacks.
  void add_defaults(std::string_view defaults);
  const Json& json() const { return object_; }
  std::string place_of(const std::string& key) const { return prefix_ + printable(key); }

  bool has(const std::string& key) const;
  /// `key` if the object has it, otherwise `other`.
  std::string either(const std::string& key, const std::string& other) const {
    return has(key) ? key : other;
  }

  int64_t count(const std::string& key, int64_t least, int64_t most) const;
  int64_t size(const std::string& key) const { return count(key, 1, kLargestSize); }
  int64_t size(const std::string& key, int64_t fallback) const {
    return has(key) ? size(key) : fallback;
  }
  std::vector<int64_t> counts(const std::string& key) const;
  double share(const std::string& key) const;
  /// Nothing unless the value is a positive number. It never refuses.
  std::optional<double> amount(const std::string& key) const;
  bool flag(const std::string& key, bool fallback = false) const;
  std::string word(const std::string& key, const std::string& fallback = "") const;
  /// The names in a list, and in any lists within it.
  std::vector<std::string> words(const std::string& key) const;
  Json list(const std::string& key) const;
  Keys section(const std::string& key) const;

  void require(bool holds, const std::string& key, const std::string& expected) const;

 private:
  static constexpr int64_t kLargestSize = 16'777'216;

  int64_t count_in(const Json& value, const std::string& key, int64_t least, int64_t most) const;

  Json object_;
  std::string prefix_;
  std::vector<std::string> defaulted_;
};

/// Reads JSON as Python writes it, with Infinity and NaN. Those become strings, which any key that
/// must be a number refuses.
Keys parse_keys(std::string_view text);

}  // namespace npusim::model_config
