#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/types.hpp"

namespace npusim {

struct PrecisionRule {
  std::string pattern;  ///< A glob over operator names.
  Precision precision = Precision::int8;
};

/// How a user adapts a workload file while it is read.
struct ReadOptions {
  std::optional<int64_t> batch;
  std::map<std::string, Shape> input_shapes;
  std::map<std::string, int64_t> dimensions;
  std::vector<std::string> end_nodes;
  std::vector<PrecisionRule> precisions;  ///< A later rule wins.
  /// Leave out NonMaxSuppression, loops and the like with all that follows, and do not refuse them.
  bool has_host = false;
};

/// The same, as a user types them on the command line or in a table.
struct TypedOptions {
  std::optional<std::string> batch;
  std::vector<std::string> inputs;
  std::vector<std::string> dimensions;
  std::vector<std::string> end_nodes;
  std::vector<std::string> precisions;

  /// As options of a command, each after a space.
  std::string to_text() const;
};

ReadOptions parse_read_options(const TypedOptions& typed);

}  // namespace npusim
