#include "driver/weight_codings.hpp"

#include "driver/simulator.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim {

bool has_coded_weights(const Workload& workload) {
  return (workload.generation && !workload.generation->codings.empty()) ||
         any_of(workload.graph.nodes(), [](const Node& node) {
           return !node.coding.sparsity.is_dense() || node.coding.compression < 1;
         });
}

std::vector<Diagnostic> fit_codings_to(const Config& config, Workload& workload) {
  if (!has_coded_weights(workload)) return {};
  const WeightSupport support = machine_of(config).weight_support(config);
  bool is_sparse = false;
  bool multiplies_zeros = false;
  bool skips_zeros = false;
  bool is_compressed = false;
  const auto fitted = [&](WeightCoding coding) {
    is_sparse = is_sparse || !coding.sparsity.is_dense();
    const double left = share_of_macs_left(coding.sparsity, support.lanes);
    multiplies_zeros = multiplies_zeros || left > coding.sparsity.density();
    skips_zeros = skips_zeros || left < 1;
    is_compressed = is_compressed || coding.compression < 1;
    if (!support.stores_sparse) coding.sparsity = {};
    if (!support.decompresses) coding.compression = 1;
    return coding;
  };
  for (const Node& node : workload.graph.nodes())
    workload.graph.set_coding(workload.graph.id_of(node), fitted(node.coding));
  if (workload.generation) {
    Generation asked = *workload.generation;
    for (CodingRule& rule : asked.codings) {
      if (const auto* sparsity = std::get_if<Sparsity>(&rule.value)) {
        rule.value = fitted({kUsualScaleBits, *sparsity}).sparsity;
      } else {
        rule.value = fitted({kUsualScaleBits, {}, std::get<double>(rule.value)}).compression;
      }
    }
    workload.generation = std::make_shared<Generation>(std::move(asked));
  }

  const auto remedy = [&](const std::string& key) {
    const bool has_the_key =
        any_of(machine_of(config).parameters, [&](const Parameter& one) { return one.key == key; });
    return has_the_key ? "set " + key : "use a gpnpu with " + key;
  };
  std::vector<Diagnostic> warnings;
  if (is_sparse && !support.stores_sparse) {
    warnings.push_back({"sparsity-unused",
                        config.name + " stores and multiplies sparse weights as dense ones", "",
                        remedy("array.sparsity")});
  } else if (multiplies_zeros) {
    warnings.push_back(
        {"sparsity-unused",
         fmt::format(
             "the weights are stored sparse, but the MAC lanes of {} skip {} of their zeros",
             config.name, skips_zeros ? "only some" : "none"),
         "", remedy("array.sparsity") + " at their pattern"});
  }
  if (is_compressed && !support.decompresses)
    warnings.push_back({"compression-unused",
                        config.name + " has no decoder, so the weights are not compressed", "",
                        remedy("ddr.decompression")});
  return warnings;
}

}  // namespace npusim
