#include "machines/cube/compiler/fusion.hpp"

#include "io/text.hpp"
#include "machines/cube/compiler/passes/pass.hpp"

namespace npusim::cube {
namespace {

/// The most specific first.
constexpr const Pass* kPasses[] = {
    &kConvAddRealDivTransdata,   &kConvSigmoidMul,   &kConvDoubleIn,     &kConvCommonRules,
    &kFullyConnectedElementwise, &kElementwiseChain, &kAutomaticUbFusion};

}  // namespace

std::vector<std::string> pass_names() {
  return mapped(kPasses, [](const Pass* pass) { return std::string(pass->name); });
}

std::vector<Fusion> run_passes(const OpGraph& graph, const Parameters& chip,
                               const Switches& switches) {
  std::vector<Fusion> fusions;
  std::vector<bool> taken(graph.ops.size());
  for (const Pass* pass : kPasses) {
    // Ops matched by a pass that is switched off stay free for later passes, but the same pass must
    // not match them again.
    std::vector<bool> seen = taken;
    const Matcher matcher{graph, chip, seen};
    for (OpId first = 0; first < count_of(graph.ops); ++first) {
      Match match = matcher.is_free(first, pass->first) ? pass->match(matcher, first) : Match{};
      if (match.ops.empty()) continue;
      const bool would_fuse = match.objections.empty();
      if (!switches.is_on(pass->name)) match.objections = {"the pass is off in the switch file"};
      for (const OpId op : match.ops) {
        seen[op] = would_fuse;
        taken[op] = match.objections.empty();
      }
      fusions.push_back({pass->name, match.ops,
                         chip.fusion ? join(match.objections, "; ") : "fusion.enabled is false"});
    }
  }
  return fusions;
}

std::vector<std::vector<OpId>> group_into_kernels(const OpGraph& graph,
                                                  const std::vector<Fusion>& fusions) {
  std::vector<std::vector<OpId>> kernels =
      mapped(sequence<OpId>(0, count_of(graph.ops)), [](OpId op) { return std::vector<OpId>{op}; });
  for (const Fusion& fusion : fusions) {
    if (!fusion.reason.empty()) continue;
    for (const OpId op : fusion.ops) kernels[op].clear();
    // A kernel runs at the place of its last op, not counting a final TransData, which may stand
    // after other readers of its input.
    const bool converts = graph.ops[fusion.ops.back()].kind == Op::Kind::transdata;
    kernels[fusion.ops[fusion.ops.size() - (converts ? 2 : 1)]] = fusion.ops;
  }
  kernels.erase(std::remove(kernels.begin(), kernels.end(), std::vector<OpId>{}), kernels.end());
  return kernels;
}

}  // namespace npusim::cube
