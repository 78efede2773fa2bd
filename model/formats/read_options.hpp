#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/kernel_file.hpp"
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
  std::vector<std::string> start_nodes;
  /// Inputs that become constants. One number stands for all elements.
  std::map<std::string, std::vector<double>> values;
  KernelLibrary kernels;
  /// The most elements that a NonZero finds, and boxes that a suppression keeps of an image.
  std::optional<int64_t> max_selected;
  /// Leave out operators without a static shape, with all that follows, and do not refuse them.
  bool has_host = false;
};

/// The same, as a user types them on the command line or in a table.
struct TypedOptions {
  std::optional<std::string> batch;
  std::vector<std::string> inputs;
  std::vector<std::string> dimensions;
  std::vector<std::string> end_nodes;
  std::vector<std::string> precisions;
  std::vector<std::string> start_nodes = {};
  std::vector<std::string> values = {};
  std::vector<std::string> kernels = {};
  std::optional<std::string> max_selected = {};

  /// As options of a command, each after a space.
  std::string to_text() const;
};

ReadOptions parse_read_options(const TypedOptions& typed);

}  // namespace npusim
