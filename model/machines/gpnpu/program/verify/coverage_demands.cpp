// What each region must load and store, worked out from the graph alone. All are lower bounds.
#include "graph/geometry.hpp"
#include "graph/state.hpp"
#include "machines/gpnpu/program/verify/coverage_rules.hpp"

namespace npusim::gpnpu::coverage {
namespace {

/// Strides shrink a halo, since the pixels between two outputs arrive as channels.
Read read_by_window(const Graph& graph, const Node& node, bool is_list) {
  const Window window = window_of(graph.signature(node));
  const Shape& shape = graph.shape(node.inputs[0]);
  const bool is_transposed = node.is("ConvTranspose");
  Read read{node.inputs[0], real(shape[0] * shape[1])};
  read.by_all_channels = node.is(Family::convolution) && window.groups == 1;
  for (size_t index = 0; index < window.axes.size(); ++index) {
    const WindowAxis axis = window.from_last(index);
    const int64_t under_windows =
        std::min(axis.output * axis.kernel,
                 axis.stride * (axis.output - 1) + axis.extent() - axis.pad_before);
    read.elements *=
        real(is_transposed ? axis.input : std::clamp<int64_t>(under_windows, 0, axis.input));
    if (index < 2 && (is_transposed ? axis.input : axis.output) > 1)
      (index == 0 || is_list ? read.reach.cols : read.reach.rows) =
          ceil_div(axis.extent(), axis.stride) - 1;
  }
  return read;
}

/// Of an operator's first input, the elements that it cannot do without.
int64_t least_read_of_first(const Graph& graph, const Node& node) {
  const Shape& from = graph.shape(node.inputs[0]);
  const Shape& to = graph.shape(node.outputs[0]);
  if (node.is(Family::resize)) {
    int64_t kept = 1;
    for (size_t axis = 0; axis < from.size(); ++axis) kept *= std::min(from[axis], to[axis]);
    return kept;
  }
  if (node.is(Family::spectral)) {
    const Transform transform = transform_of(graph.signature(node));
    return std::min(product(from), checked_mul(transform.lines(), transform.inputs));
  }
  const bool picks = node.is(Family::movement) || node.is(Family::indexed);
  return picks ? std::min(product(from), product(to)) : product(from);
}

class DemandFinder {
 public:
  DemandFinder(const Graph& graph, const Program& program)
      : graph_(graph),
        program_(program),
        places_(graph.nodes().size()),
        demands_(program.regions.size()) {
    for (const NodeId node : program.absorbed_nodes) places_[node].is_view = true;
    for (size_t index = 0; index < program.labels.size(); ++index) place_nodes(index);
  }

  std::vector<Demands> run() && {
    // Backwards, as each window widens what must be computed before it.
    for (NodeId id = count_of(places_) - 1; id >= 0; --id) {
      const Node& node = graph_.node(id);
      if (!places_[id].is_view && !append_of(graph_, node)) add_reads(node, places_[id]);
    }
    for (const GraphOutput& output : graph_.outputs())
      for_each_source(all_of_tensor(output.tensor), [&](const Read& read) { store(read); });
    return std::move(demands_);
  }

 private:
  struct Place {
    size_t first = 0;  ///< The regions of its first and its last kernel.
    size_t last = 0;
    bool is_view = false;
    bool is_in_pattern = false;
    bool leads = false;  ///< Its region.
    Reach computed;
  };

  void place_nodes(size_t index) {
    const RegionLabel& label = program_.labels[index];
    for (const NodeId node : label.nodes) places_[node].first = places_[node].last = index;
    for (const std::vector<Work>& works : label.stages) {
      for (const NodeId node : works[0].nodes) {
        Place& place = places_[node];
        place.last = index;
        place.is_in_pattern = place.is_in_pattern || works[0].nodes.size() > 1;
        place.leads = place.leads || (&works == label.stages.data() && place.first == index);
      }
    }
  }

  Read all_of_tensor(TensorId tensor) const { return {tensor, real(graph_.elements(tensor))}; }

  void add_reads(const Node& node, const Place& place) {
    const bool has_window = node.is(Family::convolution) || node.is(Family::pooling);
    if (place.is_in_pattern) {
      // Any kernel of a pattern may load its small operands, but the first needs the largest.
      if (!place.leads || !program_.labels[place.first].hand_written.empty() ||
          graph_.id_of(node) != program_.labels[place.first].stages[0][0].nodes[0])
        return;
      const auto size = [&](TensorId id) { return graph_.elements(id); };
      return add_read(place, all_of_tensor(*std::max_element(
                                 node.inputs.begin(), node.inputs.end(),
                                 [&](TensorId a, TensorId b) { return size(a) < size(b); })));
    }
    add_read(place, has_window ? read_by_window(graph_, node,
                                                program_.regions[place.first].tiles.is_list())
                               : Read{node.inputs[0], real(least_read_of_first(graph_, node))});
    if (!has_window && !node.is(Family::elementwise) && !node.is(Family::matrix_product)) return;
    for (size_t i = 1; i < node.inputs.size(); ++i) add_read(place, all_of_tensor(node.inputs[i]));
  }

  void add_read(const Place& reader, Read whole) {
    Demands& demands = demands_[reader.first];
    const bool has_window = whole.reach.rows + whole.reach.cols > 0;
    const Reach reach{whole.reach.rows + reader.computed.rows,
                      whole.reach.cols + reader.computed.cols};
    // An operand without a window may come over the broadcast, which needs no halo.
    if (has_window) whole.reach = reach;
    for_each_source(whole, [&](const Read& read) {
      const NodeId source = graph_.tensor(read.tensor).producer;
      if (source != kNoNode && places_[source].last >= reader.first) {
        if (places_[source].first != reader.first) return;
        places_[source].computed.widen(reach);
        return demands.computed.widen(reach);
      }
      demands.loaded.widen(reach);
      demands.loaded_beside_lead.widen(reader.leads ? reader.computed : reach);
      demands.loads.push_back(read);
      store(read);
    });
  }

  /// An append writes only its new rows.
  void store(const Read& read) {
    const Node* const source = graph_.producer(read.tensor);
    if (source == nullptr || append_of(graph_, *source)) return;
    const Place& place = places_[graph_.id_of(*source)];
    if (place.first == place.last)
      demands_[place.first].stores.push_back({read.tensor, read.elements});
  }

  /// Follows a read through the views behind it, to the tensors that hold its elements.
  template <typename Visit>
  void for_each_source(const Read& start, const Visit& visit) const {
    std::vector<std::pair<Read, bool>> open{{start, false}};
    while (!open.empty()) {
      const auto [read, is_part] = open.back();
      open.pop_back();
      const Tensor& tensor = graph_.tensor(read.tensor);
      if (tensor.is_constant()) continue;
      if (tensor.producer == kNoNode || !places_[tensor.producer].is_view) {
        visit(read);
        continue;
      }
      const Node& view = graph_.node(tensor.producer);
      const int64_t shown = tensor.type.elements();
      // A part of a concatenation may need none of some input.
      const size_t inputs = !view.is("Concat") ? 1 : (is_part ? 0 : view.inputs.size());
      for (size_t i = 0; i < inputs; ++i) {
        const int64_t held = graph_.elements(view.inputs[i]);
        Read behind = read;
        behind.tensor = view.inputs[i];
        behind.elements *= ratio(std::min(held, shown), shown);
        open.emplace_back(behind, is_part || held > shown);
      }
    }
  }

  const Graph& graph_;
  const Program& program_;
  std::vector<Place> places_;
  std::vector<Demands> demands_;
};

}  // namespace

std::vector<Demands> demands_of(const Graph& graph, const Program& program) {
  return DemandFinder(graph, program).run();
}

}  // namespace npusim::gpnpu::coverage
