#include "machines/gpnpu/compiler/lowerings.hpp"

#include <set>

#include "machines/gpnpu/compiler/fusion.hpp"
#include "machines/gpnpu/compiler/lowering/lower.hpp"

namespace npusim::gpnpu {
namespace {

/// The estimated cycles of the kernels that do the work of `nodes`.
double cost_of_nodes(const KernelGraph& graph, const std::set<NodeId>& nodes,
                     const Parameters& chip, MappingMemory& memory) {
  Conditions conditions{chip, graph, chip.packing, 1, chip.ocm / 4, {}};
  conditions.guess_places(chip.ocm / 2);
  const auto is_theirs = [&](const Kernel& kernel) {
    return any_of(kernel.owners, [&](NodeId node) { return nodes.count(node) > 0; });
  };
  const auto begin = graph.kernels.begin();
  const auto end = graph.kernels.end();
  double cost = 0;
  for (auto first = std::find_if(begin, end, is_theirs); first != end;) {
    const auto after = std::find_if_not(first, end, is_theirs);
    cost += fused_cost(conditions, first - begin, after - begin, memory);
    first = std::find_if(after, end, is_theirs);
  }
  return cost;
}

}  // namespace

std::vector<KernelGraph> promising_lowerings(const Workload& workload, const Parameters& chip,
                                             MappingMemory& memory) {
  std::vector<KernelGraph> forms;
  forms.push_back(lower(workload.graph, chip, AttentionStyle::one_kernel));
  std::set<NodeId> attention;
  for (const Kernel& kernel : forms[0].kernels) {
    if (kernel.form == Kernel::Form::attention)
      attention.insert(kernel.owners.begin(), kernel.owners.end());
  }
  if (attention.empty()) return forms;

  forms.push_back(lower(workload.graph, chip, AttentionStyle::operator_by_operator));
  const double as_one = cost_of_nodes(forms[0], attention, chip, memory);
  const double apart = cost_of_nodes(forms[1], attention, chip, memory);
  // The estimates are for one frame. They also miss that separate operators may fuse with their
  // neighbours, which one kernel cannot.
  if (apart >= 2 * as_one) {
    forms.pop_back();
  } else if (as_one > 1.15 * apart && workload.copies == 1) {
    forms.erase(forms.begin());
  }
  return forms;
}

}  // namespace npusim::gpnpu
