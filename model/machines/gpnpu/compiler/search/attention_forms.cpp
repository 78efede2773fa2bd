#include "machines/gpnpu/compiler/search/attention_forms.hpp"

#include "machines/gpnpu/compiler/search/mapping_search.hpp"

namespace npusim::gpnpu {

std::set<NodeId> unfit_attentions(const KernelGraph& graph, const Parameters& chip) {
  Conditions conditions{chip, graph, false, 1, chip.working_ocm(), {}};
  conditions.guess_places(chip.working_ocm());
  std::set<NodeId> unfit;
  Group group;
  for (int64_t index = 0; index < count_of(graph.kernels); ++index) {
    const Kernel& kernel = graph.kernels[index];
    if (kernel.form != Kernel::Form::attention) continue;
    analyze(graph, index, index, group);
    if (least_lrm(conditions, group) > chip.lrm)
      unfit.insert(kernel.owners.begin(), kernel.owners.end());
  }
  return unfit;
}

std::set<NodeId> attentions_that_inherit_a_map(const KernelGraph& joined,
                                               const KernelGraph& separate) {
  std::set<NodeId> nodes;
  Bytes weights;
  for (const Kernel& kernel : joined.kernels) weights += kernel.weights;
  if (weights > thresholds::kMostWeightsOfASmallGraph) return nodes;
  for (const Kernel& kernel : joined.kernels) {
    if (kernel.form != Kernel::Form::attention || kernel.attention.broadcasts_keys) continue;
    const int64_t source = joined.pieces[kernel.operands[0].parts[0].piece].producer;
    if (source == kNoKernel || !joined.kernels[source].grid.is_list()) continue;
    const auto is_its_part_on_a_map = [&](const Kernel& part) {
      return !part.grid.is_list() && !part.owners.empty() &&
             contains(kernel.owners, part.owners[0]);
    };
    if (any_of(separate.kernels, is_its_part_on_a_map))
      nodes.insert(kernel.owners.begin(), kernel.owners.end());
  }
  return nodes;
}

}  // namespace npusim::gpnpu
