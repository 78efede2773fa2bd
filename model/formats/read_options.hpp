#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/kernels/kernel_file.hpp"
#include "graph/storage.hpp"
#include "workloads/generative/model.hpp"
#include "workloads/options.hpp"

namespace npusim {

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
  std::vector<std::string> weights;  ///< Globs over the inputs that are weights.
  std::optional<int64_t> frames;     ///< How many frames the inputs hold, as they stand.
  /// The most elements that a NonZero finds, and boxes that a suppression keeps of an image.
  std::optional<int64_t> max_selected;
  /// Leave out operators without a static shape, with all that follows, and do not refuse them.
  bool has_host = false;

  /// As Node::group_size, for all integer weights.
  std::optional<int64_t> group_size;
  std::optional<DataType> cache;       ///< The type of all caches.
  std::vector<CodingRule> sparsities;  ///< A later rule wins.
  std::vector<CodingRule> compressions;
  // For a language model alone.
  std::optional<int64_t> prompt;
  std::optional<int64_t> generate;
  std::optional<int64_t> prefill_chunk;
  std::optional<std::string> family;
  std::optional<ImageSize> image;
  std::optional<int64_t> images;

  /// Inputs that an earlier reading of the file found to be weights.
  std::set<std::string> found_weights;
  bool is_weights(const std::string& input) const;
};

/// As the only glob of --weights, it says that all inputs arrive with each frame.
constexpr std::string_view kNoWeights = "none";

ReadOptions parse_read_options(const TypedOptions& typed);

/// For a rule that applies to no operator.
[[noreturn]] void refuse_unmatched(const PrecisionRule& rule);
[[noreturn]] void refuse_unmatched(const CodingRule& rule);

/// The first option that is given and has this scope, or null.
const WorkloadOption* first_option_for(WorkloadOption::Scope scope, const ReadOptions& options);

}  // namespace npusim
