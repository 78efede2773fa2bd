// Every operator runs or needs no instruction, its operands reach it, and the outputs are written.
#include <map>

#include "graph/state.hpp"
#include "machines/gpnpu/program/verify/audit.hpp"

namespace npusim::gpnpu {
namespace {

/// Whether an address pattern can stand for a node.
bool can_be_a_view(const Graph& graph, const Node& node) {
  if (node.is(Family::reshape) || append_of(graph, node) ||
      node.is_any(
          {"Transpose", "Concat", "Split", "Slice", "Expand", "Tile", "Pad", "TensorScatter"}))
    return true;
  if (node.is("Gather"))
    return graph.tensor(node.inputs[1]).is_constant() && graph.elements(node.inputs[1]) == 1;
  if (node.is_any({"Mul", "Div"})) return graph.scalar(node.inputs[1]) == 1.0;
  const auto takes_a_word = [&](TensorId id) {
    const DataType data = graph.tensor(id).type.data;
    return !is_float(data) && bits_of(data) >= 32;
  };
  return node.is("Cast") && takes_a_word(node.inputs[0]) == takes_a_word(node.outputs[0]);
}

bool picks_a_part(const Node& node) { return node.is_any({"Slice", "Split", "Gather"}); }

/// The operands whose elements a node uses. New rows go into a cache without reading it.
std::vector<TensorId> used_operands(const Graph& graph, const Node& node) {
  if (node.is("TensorScatter")) return {node.inputs[1]};
  if (node.is("OneHot")) return {node.inputs[0]};
  if (const auto appended = append_of(graph, node)) return {appended->rows};
  return node.inputs;
}

/// What the regions have in their PEs: results that they make or load, and inputs that they load.
class Supply {
 public:
  explicit Supply(const Audit& audit) : audit_(audit), graph_(audit.graph) {
    const Program& program = audit.program;
    loaded_.resize(program.regions.size());
    for (size_t index = 0; index < program.regions.size(); ++index) {
      audit.for_each_share(
          index, [&](const Site& site, const Region& region, const RegionLabel& label) {
            for (const Transfer& store : region.stores)
              stored_.try_emplace(store.piece, Stored{site, nodes_of_stage(label, store.stage),
                                                      external_of(label, store).has_value()});
            add_reads(region, label, loaded_[index].emplace_back());
          });
    }
  }

  /// Whether every core that shares the region has the tensor.
  bool reaches(TensorId tensor, size_t region, bool is_whole) const {
    return all_of(loaded_[region],
                  [&](const Loaded& loaded) { return reaches(tensor, region, loaded, is_whole); });
  }

  void require_readers() const {
    for (const auto& [piece, stored] : stored_)
      audit_.require(stored.is_wanted, stored.site, "operands",
                     "no region loads a result that it stores");
  }

 private:
  struct Stored {
    Site site;
    std::vector<NodeId> makers;
    bool is_wanted = false;
  };
  struct Loaded {
    std::vector<NodeId> results_of;
    std::vector<TensorId> externals;
  };

  void add_reads(const Region& region, const RegionLabel& label, Loaded& loaded) {
    for_each_read(region, [&](const Transfer& read) {
      if (const auto stored = stored_.find(read.piece); stored != stored_.end()) {
        stored->second.is_wanted = true;
        append(loaded.results_of, stored->second.makers);
      } else if (const auto tensor = external_of(label, read)) {
        loaded.externals.push_back(*tensor);
      }
    });
  }

  /// Follows views back to where their elements are. Behind a view that picks a part, the tensor
  /// is not needed whole, so one of a concatenation's operands is enough.
  bool reaches(TensorId id, size_t region, const Loaded& loaded, bool is_whole) const {
    const Tensor& tensor = graph_.tensor(id);
    if (tensor.is_constant()) return true;
    if (tensor.producer == kNoNode) return contains(loaded.externals, id);
    if (contains(audit_.regions_of[tensor.producer], region) ||
        contains(loaded.results_of, tensor.producer))
      return true;
    const Node& node = graph_.node(tensor.producer);
    const bool appends = node.is("TensorScatter") || append_of(graph_, node);
    if (!appends && !can_be_a_view(graph_, node)) return false;
    const auto follow = [&](TensorId operand) {
      return reaches(operand, region, loaded, is_whole && !picks_a_part(node));
    };
    if (node.is("Concat"))
      return is_whole ? all_of(node.inputs, follow) : any_of(node.inputs, follow);
    // A scatter's new rows may replace all of the cache.
    return follow(node.inputs[0]) || (appends && follow(used_operands(graph_, node)[0]));
  }

  const Audit& audit_;
  const Graph& graph_;
  std::map<int64_t, Stored> stored_;
  std::vector<std::vector<Loaded>> loaded_;  ///< By region and core.
};

void verify_outputs(const Audit& audit) {
  const Graph& graph = audit.graph;
  std::map<TensorId, double> written;
  audit.for_each_region([&](const Site&, const Region& region, const RegionLabel& label) {
    // A store's size is rounded, for its whole tiles and for its leftovers.
    constexpr double rounding = 2;
    for (const Transfer& store : region.stores) {
      if (const auto tensor = external_of(label, store))
        written[*tensor] += (store.bytes.real() / real(store.edge.element_bytes) + rounding) *
                            real(audit.program.runs_of(region));
    }
  });
  const auto require_written = [&](TensorId place, TensorId rows, const std::string& name) {
    const double needed = real(graph.elements(rows)) * real(audit.job.copies);
    const std::vector<size_t> none;
    const NodeId maker = graph.tensor(rows).producer;
    const std::vector<size_t>& regions = maker == kNoNode ? none : audit.regions_of[maker];
    audit.require(written[place] >= needed, regions.empty() ? Site{} : Site{0, regions.back()},
                  "results", "it writes {:.0f} of the {:.0f} elements of '{}'", written[place],
                  needed, name);
  };
  for (const GraphOutput& output : graph.outputs()) {
    if (!graph.tensor(output.tensor).is_constant() && !is_kept_in_place(graph, output.tensor))
      require_written(output.tensor, output.tensor, output.name);
  }
  for (const Node& node : graph.nodes()) {
    const std::optional<Append> appended = append_of(graph, node);
    if (appended && updates_in_place(graph, node))
      require_written(appended->cache, appended->rows, node.name);
  }
}

}  // namespace

void verify_operators(Audit& audit) {
  const Graph& graph = audit.graph;
  audit.regions_of.resize(graph.nodes().size());
  std::vector<int64_t> listings(graph.nodes().size());
  for (size_t index = 0; index < audit.program.labels.size(); ++index) {
    const RegionLabel& label = audit.program.labels[index];
    for (const NodeId node : label.nodes) ++listings.at(node);
    for (int64_t stage = 0; stage < count_of(label.stages); ++stage) {
      for (const NodeId node : nodes_of_stage(label, stage))
        append_once(audit.regions_of.at(node), index);
    }
  }
  for (const Node& node : graph.nodes()) {
    const NodeId id = graph.id_of(node);
    audit.require(listings[id] == 1, {}, "operators", "{} regions list '{}'", listings[id],
                  node.name);
    audit.require(!audit.regions_of[id].empty() || can_be_a_view(graph, node), {}, "operators",
                  "no stage works on '{}', and every {} needs instructions", node.name,
                  node.op->name);
  }
}

void verify_operands(const Audit& audit) {
  const Graph& graph = audit.graph;
  const Supply supply(audit);
  for (const Node& node : graph.nodes()) {
    const std::vector<size_t>& regions = audit.regions_of[graph.id_of(node)];
    if (regions.empty()) continue;
    for (const TensorId operand : used_operands(graph, node)) {
      const auto has_it = [&](size_t region) {
        return supply.reaches(operand, region, !picks_a_part(node));
      };
      const Node* maker = graph.producer(operand);
      audit.require(any_of(regions, has_it), {0, regions[0]}, "operands",
                    "'{}' reads '{}', which the region neither makes nor loads", node.name,
                    maker != nullptr ? maker->name : graph.tensor(operand).name);
    }
  }
  supply.require_readers();
  verify_outputs(audit);
}

}  // namespace npusim::gpnpu
