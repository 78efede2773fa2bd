#include "machines/gpnpu/compiler/memory/shared_weights.hpp"

#include <map>

#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "graph/storage.hpp"
#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"

namespace npusim::gpnpu {

std::set<TensorId> shared_weights(const Graph& graph, const Parameters& chip) {
  std::map<TensorId, std::vector<Bytes>> uses;
  for (const Node& node : graph.nodes()) {
    if (node.turn > 0 || !(node.is(Family::convolution) || node.is(Family::matrix_product)))
      continue;
    const std::optional<TensorId> weights = weights_of(graph, node);
    if (!weights || graph.tensor(*weights).consumers.size() == 1) continue;
    uses[*weights].push_back(
        stored_size(graph, node, *weights, precision_of(graph, node, chip.precision)));
  }
  std::set<TensorId> shared;
  for (const auto& [weights, sizes] : uses) {
    const auto [least, most] = std::minmax_element(sizes.begin(), sizes.end());
    if (sizes.size() > 1 && *least == *most && *most + ring_budget(chip) < chip.working_ocm())
      shared.insert(weights);
  }
  return shared;
}

}  // namespace npusim::gpnpu
