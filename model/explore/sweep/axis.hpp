// What a sweep can vary, and how its values are spelled.
#pragma once

#include "config/config.hpp"
#include "explore/sweep/request.hpp"

namespace npusim {

/// A config's key, a workload option such as `batch`, or a stream's key: `streams.NAME.KEY`.
struct VariedKey {
  explicit VariedKey(std::string_view key);

  std::string stream;  ///< Its name, or "".
  std::string name;    ///< Without the stream's.
  const WorkloadOption* option = nullptr;

  bool is_of_configs() const { return stream.empty() && option == nullptr; }
  /// What one varied value stands for, as a file would list it. `all` cores are no entry.
  std::vector<std::string> entries_in(const std::string& value) const;
  /// The value as a number in base units, or NaN.
  double amount_in(const std::string& value, const Config& config) const;
};

/// Keys that move together, and the values of each at every step.
struct Axis {
  std::vector<std::string> keys;
  std::vector<std::vector<std::string>> steps;
};

/// Reads "a=1,2", "a+b=8..64:x2", "a=1..9:2", "a+b=1+2,3+4" or "a=[1,2],[3]".
Axis parse_axis(const SweepRequest::Text& stated, const Config& config);

}  // namespace npusim
