#pragma once

#include "graph/evaluate/evaluate.hpp"

// The parts of evaluate(), by family. Each gives nothing for an operator that it does not know.
namespace npusim {

struct Evaluation {
  const Signature& node;
  const std::vector<const Values*>& inputs;
  const std::vector<TensorType>& results;

  std::string_view name() const { return node.op.name; }
  const Values& input(size_t index) const { return *inputs[index]; }
  const Shape& result_shape() const { return results[0].shape; }
};

using Outputs = std::optional<std::vector<Values>>;

Outputs evaluate_elementwise(const Evaluation& call);
Outputs evaluate_reduction(const Evaluation& call);
Outputs evaluate_movement(const Evaluation& call);
Outputs evaluate_indexed(const Evaluation& call);
Outputs evaluate_product(const Evaluation& call);

}  // namespace npusim
