#pragma once

#include <functional>
#include <unordered_map>

#include "graph/evaluate/evaluate.hpp"

namespace npusim {

/// Gives `count` elements of a constant from position `first` on, or none if its data are absent.
using ValueReader = std::function<Values(int64_t first, int64_t count)>;

/// The values of constants that are too large to hold, such as a mask over thousands of keys. It
/// remembers where each comes from, and works out only the rows that are asked for.
class ConstantValues {
 public:
  explicit ConstantValues(const Graph& graph) : graph_(graph) {}

  void add_stored(TensorId constant, ValueReader reader);
  /// `results` are the constants that `node` was folded into.
  void add_folded(const Node& node, const std::vector<TensorId>& results);

  /// Empty where the values are absent, or would take too long to work out.
  Values read(TensorId constant, int64_t first, int64_t count);
  /// The first constant that is known to hold the same elements in the same order.
  TensorId origin(TensorId constant) const;

 private:
  struct Source {
    ValueReader reader = nullptr;
    Node node = {};
    std::vector<TensorId> results = {};
    int64_t depth = 0;  ///< Folded operators on the longest path to it.
    /// The elements that were last worked out, from position `held_from` on.
    Values held = {};
    int64_t held_from = 0;
  };

  void hold(TensorId constant, Source& source, int64_t position);
  Values elementwise_row(const Node& node, const TensorType& type, const Shape& at);
  Values sliced_row(const Node& node, Shape at);
  Values gathered_row(const Node& node, int64_t axis, const Shape& at);
  Values whole(TensorId constant, const Source& source);

  const Graph& graph_;
  std::unordered_map<TensorId, Source> sources_;
  std::unordered_map<TensorId, TensorId> origins_;
  int64_t work_ = 0;  ///< Elements read so far.
};

}  // namespace npusim
