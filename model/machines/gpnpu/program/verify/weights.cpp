// Weights cover their stored size on all their way: from DDR, in the OCM and over the broadcast.
#include "graph/geometry.hpp"
#include "graph/storage.hpp"
#include "machines/gpnpu/program/verify/audit.hpp"

namespace npusim::gpnpu {
namespace {

/// The bytes of a node's weights that reach the array, on all cores.
double delivered_weights(const Audit& audit, NodeId id, const std::vector<TensorId>& weights) {
  double bytes = 0;
  for (const size_t index : audit.regions_of[id]) {
    audit.for_each_share(index, [&](const Site&, const Region& region, const RegionLabel& label) {
      for (size_t stage = 0; stage < region.stages.size(); ++stage) {
        if (contains(label.stages[stage].at(0).nodes, id))
          bytes += region.stages[stage].weights.real();
      }
      for_each_read(region, [&](const Transfer& read) {
        const std::optional<TensorId> tensor = external_of(label, read);
        // A transfer's size is rounded to whole elements.
        if (tensor && contains(weights, *tensor))
          bytes += (read.bytes.real() + real(read.edge.element_bytes)) * real(region.branch.slices);
      });
    });
  }
  return bytes;
}

/// The share of a node's weights that it must read.
double share_to_read(const Audit& audit, const Node& node) {
  const NodeId id = audit.graph.id_of(node);
  const Skip* skip = declared_skip(audit, id, Skip::Kind::unchosen_experts);
  if (skip == nullptr) return 1;
  const double chosen = node.is(Family::experts)
                            ? ratio(routing_of(audit.graph.signature(node)).experts,
                                    audit.graph.shape(node.inputs[1])[0])
                            : 1;
  audit.require(skip->share <= 1 - chosen + 1e-9, {0, audit.regions_of[id][0]}, "skips",
                "'{}' skips experts that its tokens may choose", node.name);
  return 1 - skip->share;
}

void verify_weights_of(const Audit& audit, const Node& node) {
  const Graph& graph = audit.graph;
  const NodeId id = graph.id_of(node);
  if (!multiplies(node) || declared_skip(audit, id, Skip::Kind::undecoded_boxes) != nullptr) return;
  const size_t first = node.is(Family::matrix_product) ? 0 : 1;
  const size_t last = node.is(Family::recurrent) ? 2 : 1;
  std::vector<TensorId> weights;
  double stored = 0;
  for (size_t operand = first; operand <= last; ++operand) {
    const TensorId tensor = node.inputs[operand];
    if (!graph.tensor(tensor).is_constant()) continue;
    weights.push_back(tensor);
    stored +=
        stored_size(graph, node, tensor, precision_of(graph, node, audit.chip.precision)).real();
  }
  const double needed = std::floor(stored * share_to_read(audit, node));
  const double delivered = delivered_weights(audit, id, weights);
  audit.require(delivered >= needed, {0, audit.regions_of[id][0]}, "weights",
                "'{}' gets {:.0f} of its {:.0f} bytes of weights", node.name, delivered, needed);
}

/// What the decoder can save of the weights of a region's operators.
Bytes most_saved_in(const Audit& audit, const RegionLabel& label) {
  Bytes saved;
  if (!audit.chip.decompresses) return saved;
  for (const std::vector<Work>& works : label.stages) {
    for (const NodeId id : works.at(0).nodes) {
      const Node& node = audit.graph.node(id);
      saved += saved_by_compression(
          node, stored_constants(audit.graph, node,
                                 precision_of(audit.graph, node, audit.chip.precision)));
    }
  }
  return saved;
}

void verify_weights_in_ocm(const Audit& audit, int64_t rank) {
  const Program& core = audit.program.of_rank(rank);
  Bytes fetched;
  Bytes from_ddr;
  Bytes distinct;
  Bytes resident_end;
  for (size_t index = 0; index < core.regions.size(); ++index) {
    const Region& region = core.regions[index];
    const Site site{rank, index};
    Bytes broadcast;
    for (const Stage& stage : region.stages) broadcast += stage.weights;
    audit.require(region.weights >= broadcast, site, "weights",
                  "it fetches {} bytes of weights, and broadcasts {}", region.weights.count(),
                  broadcast.count());
    if (region.weights.zero()) continue;
    audit.require(region.saved_weights <= most_saved_in(audit, core.labels[index]), site, "weights",
                  "its weights are {} bytes shorter in DDR, which their compression does not give",
                  region.saved_weights.count());
    if (region.weight_source == WeightSource::resident) {
      const Span& place = region.resident_weights;
      audit.require(place.size >= region.weights && place.address >= resident_end &&
                        lies_in(place, core.resident),
                    site, "weights", "its resident weights have no place of their own");
      resident_end = place.end();
      continue;
    }
    fetched += core.weight_traffic(region);
    from_ddr += core.weights_from_ddr(region);
    distinct += region.weights;
    const bool waits_for_tiles =
        region.weight_source == WeightSource::fetched_once && region.loops.tiles > 1;
    const Bytes held = region.holds_weights && region.branch.slices > 1
                           ? region.weights
                           : (waits_for_tiles ? region.weights / region.loops.passes : Bytes());
    audit.require(held <= core.weights.buffer.size, site, "weights",
                  "{} bytes of weights must stay in a buffer of {}", held.count(),
                  core.weights.buffer.size.count());
  }
  const int64_t read = core.weights.in_ddr_at(core.weights.bytes.count());
  audit.require(core.weights.bytes >= fetched && read >= from_ddr.count(), {rank}, "weights",
                "it reads {} of {} bytes of weights from DDR", read, from_ddr.count());
  audit.require(!core.weights_stay || distinct <= core.weights.buffer.size, {rank}, "weights",
                "{} bytes of weights must stay in a buffer of {}", distinct.count(),
                core.weights.buffer.size.count());
}

}  // namespace

void verify_weights(const Audit& audit) {
  for (const Node& node : audit.graph.nodes()) verify_weights_of(audit, node);
  for (int64_t rank = 0; rank < audit.program.team_size(); ++rank)
    verify_weights_in_ocm(audit, rank);
}

}  // namespace npusim::gpnpu
