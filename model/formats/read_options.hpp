#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/kernels/kernel_file.hpp"
#include "graph/types.hpp"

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
  std::optional<DataType> cache;  ///< The type of all state.
  // For a language model alone.
  std::optional<int64_t> prompt;
  std::optional<int64_t> generate;
  std::optional<int64_t> prefill_chunk;
  std::optional<std::string> family;

  /// Inputs that an earlier reading of the file found to be weights.
  std::set<std::string> found_weights;
  bool is_weights(const std::string& input) const;
};

/// As the only glob of --weights, it says that all inputs arrive with each frame.
constexpr std::string_view kNoWeights = "none";

/// ReadOptions before parsing, as a user types them on the command line or in a table.
struct TypedOptions {
  std::optional<std::string> batch;
  std::vector<std::string> inputs;
  std::vector<std::string> dimensions;
  std::vector<std::string> end_nodes;
  std::vector<std::string> precisions;
  std::vector<std::string> start_nodes = {};
  std::vector<std::string> values = {};
  std::vector<std::string> kernels = {};
  std::vector<std::string> weights = {};
  std::optional<std::string> frames = {};
  std::optional<std::string> max_selected = {};
  std::optional<std::string> prompt = {};
  std::optional<std::string> generate = {};
  std::optional<std::string> prefill_chunk = {};
  std::optional<std::string> group_size = {};
  std::optional<std::string> cache_precision = {};
  std::optional<std::string> family = {};

  /// Sets one of kSingleOptions, or adds to one of kListOptions. Refuses any other key.
  void set(std::string_view key, std::string value);
  /// As options of a command, each after a space.
  std::string to_text() const;
};

/// The options that take one value, by their keys in a file. On the command line `_` is `-`.
constexpr std::pair<std::string_view, std::optional<std::string> TypedOptions::*> kSingleOptions[] =
    {{"batch", &TypedOptions::batch},
     {"frames", &TypedOptions::frames},
     {"max_selected", &TypedOptions::max_selected},
     {"prompt", &TypedOptions::prompt},
     {"generate", &TypedOptions::generate},
     {"prefill_chunk", &TypedOptions::prefill_chunk},
     {"group_size", &TypedOptions::group_size},
     {"cache_precision", &TypedOptions::cache_precision},
     {"family", &TypedOptions::family}};

/// The options that may be given several times, likewise.
constexpr std::pair<std::string_view, std::vector<std::string> TypedOptions::*> kListOptions[] = {
    {"input", &TypedOptions::inputs},
    {"dim", &TypedOptions::dimensions},
    {"end_nodes", &TypedOptions::end_nodes},
    {"precision", &TypedOptions::precisions},
    {"start_nodes", &TypedOptions::start_nodes},
    {"value", &TypedOptions::values},
    {"kernels", &TypedOptions::kernels},
    {"weights", &TypedOptions::weights}};

ReadOptions parse_read_options(const TypedOptions& typed);

}  // namespace npusim
