// ExpertMatMul(rows, weights, choices). The weights are [experts, k, n] and the choices
// [tokens..., chosen]. The rows are [tokens..., k], or [tokens..., chosen, k] with one for each
// choice.
#include "core/errors.hpp"
#include "graph/geometry.hpp"
#include "graph/shapes/shape_rules.hpp"

namespace npusim {

Routing routing_of(const Signature& node) {
  const Shape& weights = node.shape(1);
  const int64_t chosen = node.shape(2).back();
  const int64_t rows = product(node.shape(2));
  const double passed_over = std::pow(1 - ratio(chosen, weights[0]), real(rows / chosen));
  return {rows, std::llround(real(weights[0]) * (1 - passed_over)), weights[1], weights[2]};
}

rules::Types rules::expert_product(const Signature& node) {
  const Shape& weights = node.shape(1);
  if (weights.size() != 3) fail("the weights are {}, and not experts x k x n", to_text(weights));
  require_rank(node, 2, 1);
  Shape for_each_choice = node.shape(2);
  if (for_each_choice.back() > weights[0])
    fail("each token chooses {} of only {} experts", for_each_choice.back(), weights[0]);
  Shape for_each_token = for_each_choice;
  for_each_token.back() = weights[1];
  for_each_choice.push_back(weights[1]);
  if (node.shape(0) != for_each_token && node.shape(0) != for_each_choice)
    fail("the rows are {}, but must be {} or {}", to_text(node.shape(0)), to_text(for_each_token),
         to_text(for_each_choice));
  for_each_choice.back() = weights[2];
  return node.result(for_each_choice);
}

}  // namespace npusim
