// The instructions that the stages issue have room for each operator's own count.
#include <map>

#include "graph/storage.hpp"
#include "machines/gpnpu/program/verify/audit.hpp"
#include "machines/gpnpu/program/verify/own_counts.hpp"

namespace npusim::gpnpu {
namespace {

/// The stages of one operator or pattern, and of the operators that were added to them.
struct Account {
  Site site;
  Slots issued = {};
  Slots needed = {};
};

Slots slots_in(const Instructions& block, const Parameters& chip) {
  return {block.mac * real(chip.macs_per_pe), block.simple + block.requantize, block.nonlinear,
          block.divide};
}

/// In all PEs, over all runs of the region.
Slots issued_by(const Audit& audit, const Region& region, size_t stage) {
  const Loops& loops = region.loops;
  Slots slots;
  const auto add = [&](const Stage& own, int64_t tiles) {
    slots.add(slots_in(own.instructions, audit.chip),
              real(tiles) * real(loops.passes) * real(loops.per_tile(own.cadence)) *
                  real(audit.program.runs_of(region)) * real(audit.chip.pes()));
  };
  add(region.stages[stage], loops.tiles - loops.leftover_tiles);
  if (loops.leftover_tiles > 0) add(region.leftover_stages[stage], loops.leftover_tiles);
  return slots;
}

/// A requantization has a clamp, and where it ends a dot product also a scale and a bias.
bool requantization_does(const Graph& graph, const Node& node, const Region& region,
                         const Stage& stage) {
  if (node.is_any({"Relu", "Clip"})) return stage.instructions.requantize > 0;
  const bool has_products = any_of(region.stages, [&](const Stage& other) {
    return other.kernel == stage.kernel && other.instructions.mac > 0;
  });
  const bool is_affine = node.is_any({"Add", "Sub", "Mul", "BatchNormalization"}) ||
                         (node.is("Div") && graph.tensor(node.inputs[1]).is_constant());
  return has_products && is_affine && graph.variable_inputs(node).size() == 1;
}

class Accounts {
 public:
  explicit Accounts(const Audit& audit)
      : audit_(audit), graph_(audit.graph), is_counted_(graph_.nodes().size()) {}

  void add(const Site& site, const Region& region, const RegionLabel& label) {
    for (const Skip& skip : label.skips) require_allowed(site, region, skip);
    for (size_t stage = 0; stage < region.stages.size(); ++stage) {
      const std::vector<NodeId>& owners = label.stages[stage].at(0).nodes;
      // The copy of an input that is also an output belongs to no operator.
      if (owners.empty()) continue;
      Account& account = accounts_.try_emplace(owners[0], Account{site}).first->second;
      account.issued.add(issued_by(audit_, region, stage), 1);
      for (const Work& work : label.stages[stage]) add_needs(work.nodes, account.needed);
    }
  }

  void settle() const {
    for (const auto& [owner, account] : accounts_) {
      for (const auto& [kind, name] :
           {std::pair(&Slots::mac, "MAC"), std::pair(&Slots::alu, "ALU"),
            std::pair(&Slots::nonlinear, "nonlinear"), std::pair(&Slots::divide, "divide")}) {
        const double needed = account.needed.*kind * real(audit_.job.copies);
        audit_.require(account.issued.*kind >= needed * (1 - 1e-9), account.site, "work",
                       "the stages of '{}' have {:.0f} {} slots, and need {:.0f}",
                       graph_.node(owner).name, account.issued.*kind, name, needed);
      }
    }
  }

 private:
  const std::optional<Pattern>& pattern_of(const std::vector<NodeId>& nodes) {
    const auto [entry, is_new] = patterns_.try_emplace(nodes);
    // Of single operators, only a norm has its count as a pattern.
    if (is_new && (nodes.size() != 1 || graph_.node(nodes[0]).is(Family::normalization)))
      entry->second = pattern_made_of(graph_, nodes);
    return entry->second;
  }

  void add_needs(const std::vector<NodeId>& nodes, Slots& needed) {
    if (all_of(nodes, [&](NodeId id) { return bool{is_counted_[id]}; })) return;
    const std::optional<Pattern>& pattern = pattern_of(nodes);
    if (pattern) {
      const Skip* masked = declared_skip(audit_, nodes[0], Skip::Kind::masked_scores);
      needed.add(own_count(graph_, *pattern, audit_.chip),
                 masked != nullptr ? 1 - masked->share : 1);
      audit_.require(pattern->kind != Pattern::Kind::decode ||
                         declared_skip(audit_, nodes[0], Skip::Kind::undecoded_boxes) != nullptr,
                     {0, audit_.regions_of[nodes[0]].at(0)}, "skips",
                     "it does not declare the boxes that it leaves undecoded");
    }
    for (const NodeId id : nodes) {
      const Skip* zeros = declared_skip(audit_, id, Skip::Kind::zero_weights);
      if (!pattern && !is_counted_[id])
        needed.add(own_count(graph_, graph_.node(id), audit_.chip),
                   zeros != nullptr ? 1 - zeros->share : 1);
      is_counted_[id] = true;
    }
  }

  void require_allowed(const Site& site, const Region& region, const Skip& skip) {
    const std::optional<Pattern>& pattern = pattern_of(skip.nodes);
    const auto is = [&](Pattern::Kind kind) { return pattern && pattern->kind == kind; };
    switch (skip.kind) {
      case Skip::Kind::masked_scores:
        return audit_.require(is(Pattern::Kind::attention) &&
                                  skip.share <= pattern->attention.visibility.hidden_share(),
                              site, "skips", "it skips scores that no mask hides");
      case Skip::Kind::undecoded_boxes:
        return audit_.require(is(Pattern::Kind::decode), site, "skips",
                              "it skips operators that are no detector's decode");
      case Skip::Kind::unchosen_experts:
        return;  // That saves only weights, whose rule checks it.
      case Skip::Kind::zero_weights:
        return audit_.require(skip.share <= share_of_zeros_skipped(graph_.node(skip.nodes.at(0)),
                                                                   audit_.chip.sparsity),
                              site, "skips",
                              "it skips weights that are not zero, or that its lanes cannot skip");
      case Skip::Kind::requantized:
        break;
    }
    for (const NodeId id : skip.nodes) {
      audit_.require(
          requantization_does(graph_, graph_.node(id), region, region.stages.at(skip.stage)), site,
          "skips", "no requantization does the work of '{}'", graph_.node(id).name);
      is_counted_[id] = true;
    }
  }

  const Audit& audit_;
  const Graph& graph_;
  std::map<std::vector<NodeId>, std::optional<Pattern>> patterns_;
  std::vector<bool> is_counted_;
  std::map<NodeId, Account> accounts_;  ///< By the first node of a kernel's own work.
};

}  // namespace

void verify_work(const Audit& audit) {
  Accounts accounts(audit);
  audit.for_each_region([&](const Site& site, const Region& region, const RegionLabel& label) {
    accounts.add(site, region, label);
  });
  accounts.settle();
}

}  // namespace npusim::gpnpu
