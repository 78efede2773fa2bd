// What the values of an attention's masks hide. A reader notes it on the Add, Sub or Where that
// applies the mask, in the attributes `columns`, `diagonals` and `exact`, so that a trace need not
// hold the values.
#pragma once

#include <map>

#include "graph/evaluate/constant_values.hpp"
#include "graph/visibility.hpp"

namespace npusim {

struct MaskValues {
  KeyBand band;           ///< Nothing outside it is seen.
  bool is_exact = false;  ///< Whether the band is all that the mask says, so it need not be read.

  /// Whether the mask does nothing to scores of this shape.
  bool is_open(const Shape& scores) const;
};

class MaskReader {
 public:
  /// How a mask acts on the scores. With `unknown`, its upper right corner is taken to hide.
  enum class Sense { added, subtracted, true_keeps, true_hides, unknown };

  explicit MaskReader(const Graph& graph) : graph_(graph), constants_(graph) {}

  ConstantValues& constants() { return constants_; }
  /// Nothing if the values are not known. Keys lie along the last axis, and tokens before them.
  std::optional<MaskValues> read(TensorId mask, Sense sense);
  /// For a mask that is added. A boolean one keeps the scores at which it is true.
  std::optional<MaskValues> read_added(TensorId mask);

 private:
  std::optional<MaskValues> scan(TensorId mask, Sense sense, double gap);

  const Graph& graph_;
  ConstantValues constants_;
  std::map<std::tuple<TensorId, Shape, Sense>, std::optional<MaskValues>> read_;
};

/// Notes the values of all masks that `reader` knows.
void note_masks(Graph& graph, MaskReader& reader);
/// What a Trilu, or the note on a node, says.
std::optional<MaskValues> mask_noted_on(const Node& node);
/// Notes the masks whose values the graph holds, and removes those that do nothing.
void simplify_masks(Graph& graph);

/// The rows of each matrix of a mask or of scores.
inline int64_t tokens_of(const Shape& scores) {
  return scores.size() > 1 ? scores[scores.size() - 2] : 1;
}

}  // namespace npusim
