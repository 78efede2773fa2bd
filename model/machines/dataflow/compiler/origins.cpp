#include "machines/dataflow/compiler/origins.hpp"

#include "core/containers.hpp"

namespace npusim::dataflow {

const Node* origin_of(const Graph& graph, TensorId tensor) {
  const Node* node = graph.producer(tensor);
  while (node != nullptr && graph.variable_inputs(*node).size() == 1) {
    const bool scales =
        node->is_any({"Mul", "Div"}) && graph.scalar(node->inputs[1]).value_or(0) > 0;
    if (!scales && !node->is(Family::reshape) && !node->is(Family::movement) &&
        !node->is_any({"Cast", "MaxPool", "Gather"}))
      break;
    node = graph.producer(graph.variable_inputs(*node)[0]);
  }
  return node;
}

bool is_never_negative(const Graph& graph, const Node* node, int steps) {
  if (node == nullptr) return false;
  if (node->is_any({"Relu", "Sigmoid", "HardSigmoid", "Softplus", "Exp", "Abs", "Sqrt"}) ||
      (node->is("Clip") && node->attributes.number("min", -1) >= 0))
    return true;
  return steps > 0 && node->inputs.size() <= 8 &&
         node->is_any({"Add", "Mul", "Concat", "AveragePool", "GlobalAveragePool"}) &&
         all_of(node->inputs, [&](TensorId input) {
           return graph.scalar(input).value_or(-1) >= 0 ||
                  is_never_negative(graph, origin_of(graph, input), steps - 1);
         });
}

const Node* softmax_before(const Graph& graph, const Node& product) {
  for (const TensorId operand : {product.inputs[0], product.inputs[1]}) {
    const Node* origin = origin_of(graph, operand);
    if (origin != nullptr && origin->is("Softmax")) return origin;
  }
  return nullptr;
}

}  // namespace npusim::dataflow
