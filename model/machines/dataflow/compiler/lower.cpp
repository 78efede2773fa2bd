#include "machines/dataflow/compiler/lower.hpp"

#include "machines/dataflow/compiler/layers.hpp"
#include "machines/reporting.hpp"
#include "patterns/activation_chain.hpp"

namespace npusim::dataflow {
namespace {

bool is_norm(const Pattern* pattern) { return pattern != nullptr && pattern->is_norm(); }

class Lowering {
 public:
  Lowering(const Workload& workload, const Parameters& chip)
      : graph_(workload.graph),
        patterns_(graph_),
        gate_(graph_, patterns_),
        builder_(workload, chip),
        network_(builder_.network),
        taken_(graph_.nodes().size()) {}

  Network run() && {
    for (const Node& node : graph_.nodes()) {
      const NodeId id = graph_.id_of(node);
      if (gate_.on_host(id)) {
        network_.on_host.push_back(id);
        continue;
      }
      if (!gate_.doubt(id).empty()) network_.untested.push_back(id);
      if (!taken_[id]) add(node);
    }
    connect();
    if (builder_.chip.merge) pair_layers();
    return std::move(network_);
  }

 private:
  void add(const Node& node) {
    const NodeId id = graph_.id_of(node);
    const Pattern* pattern = patterns_.containing(id);
    std::vector<TensorId> outputs = node.outputs;
    if (is_norm(pattern) && !gate_.on_host(pattern->nodes.back())) {
      if (id != pattern->nodes.back()) return;
      add_norm(builder_, *pattern);
      outputs = pattern->outputs;
    } else if (graph_.variable_inputs(node).empty()) {
      network_.absorbed.push_back(id);
      return;
    } else if (gate_.is_view(id)) {
      network_.absorbed.push_back(id);
      builder_.carry(node.outputs[0], builder_.stream_of(node.inputs[0]));
      if (!is_only_use(node.inputs[0])) shared_.push_back(node.outputs[0]);
    } else if (!fuse_add(node) && !fuse_rearrangement(node)) {
      if (add_lone_activation(node)) return;
      add_layers(builder_, node);
    }
    for (const TensorId output : outputs) fuse_activation(output);
  }

  bool is_only_use(TensorId tensor) const {
    return graph_.sole_consumer(tensor) != nullptr && !contains(shared_, tensor);
  }

  /// A convolution can scale each feature by its slope, but not an operand that is added to it.
  std::vector<NodeId> chain_after(TensorId tensor, bool is_a_sum) const {
    return activation_chain(graph_, tensor, [&](NodeId id) {
      return !gate_.on_host(id) && !is_norm(patterns_.containing(id)) &&
             !(is_a_sum && has_a_slope_for_each_feature(graph_, graph_.node(id)));
    });
  }

  /// The layer that sends a tensor, or null.
  Layer* sender_of(TensorId tensor) {
    const int64_t stream = builder_.stream_of(tensor);
    const int64_t layer = network_.streams[stream].layer;
    return layer == kHost ? nullptr : &network_.layers[layer];
  }

  void take(Layer& layer, const std::vector<NodeId>& nodes, int64_t stream) {
    for (const NodeId id : nodes) {
      taken_[id] = true;
      if (!contains(layer.nodes, id)) layer.nodes.push_back(id);
    }
    builder_.carry(graph_.node(nodes.back()).outputs[0], stream);
  }

  void fuse_activation(TensorId tensor) {
    Layer* sender = sender_of(tensor);
    if (sender == nullptr) return;
    const std::vector<NodeId> chain = chain_after(tensor, sender->reads.size() > 1);
    if (!chain.empty() && !contains(shared_, tensor))
      take(*sender, chain, builder_.stream_of(tensor));
  }

  /// An activation that no layer could take is one layer, however many nodes spell it out.
  bool add_lone_activation(const Node& node) {
    const Pattern* pattern = patterns_.containing(graph_.id_of(node));
    if (pattern == nullptr ||
        (pattern->kind != Pattern::Kind::silu && pattern->kind != Pattern::Kind::gelu) ||
        pattern->nodes[0] != graph_.id_of(node) || gate_.on_host(pattern->nodes.back())) {
      return false;
    }
    add_layers(builder_, node);
    take(network_.layers.back(), pattern->nodes, builder_.stream_of(node.outputs[0]));
    fuse_activation(pattern->outputs[0]);
    return true;
  }

  /// Fuses a residual add into the convolution or dense layer before it. The sum is made in the
  /// accumulators, so that layer must have no activation yet.
  bool fuse_add(const Node& add) {
    if (!add.is("Add") || graph_.variable_inputs(add).size() != 2 || !is_pointwise(graph_, add))
      return false;
    TensorId later = add.inputs[0];
    TensorId other = add.inputs[1];
    const auto position = [&](TensorId id) {
      const int64_t stream = builder_.stream_of(id);
      return network_.streams[stream].layer;
    };
    if (position(later) < position(other)) std::swap(later, other);
    if (position(later) == position(other) || !is_only_use(later)) return false;
    Layer& layer = *sender_of(later);
    const auto is_linear = [&](NodeId id) {
      const Node& node = graph_.node(id);
      return id == layer.nodes[0] || (node.is_any({"Add", "Mul", "BatchNormalization"}) &&
                                      graph_.variable_inputs(node).size() == 1);
    };
    if ((layer.kind != "conv" && layer.kind != "dense") || !all_of(layer.nodes, is_linear))
      return false;
    builder_.read(layer, other, RowWindow::in_step(layer.rows));
    take(layer, {graph_.id_of(add)}, builder_.stream_of(later));
    return true;
  }

  /// Reshapes and transposes in a row are one layer.
  bool fuse_rearrangement(const Node& node) {
    if (!rearranges(node) || !is_only_use(node.inputs[0])) return false;
    Layer* sender = sender_of(node.inputs[0]);
    if (sender == nullptr || sender->kind != "reshape") return false;
    take(*sender, {graph_.id_of(node)}, builder_.stream_of(node.inputs[0]));
    return true;
  }

  void connect() {
    for (int64_t index = 0; index < count_of(network_.layers); ++index) {
      for (const Read& read : network_.layers[index].reads)
        network_.streams[read.stream].last_reader = index;
    }
    for (TensorId id = 0; id < count_of(graph_.tensors()); ++id) {
      const Tensor& tensor = graph_.tensor(id);
      const bool for_host = tensor.is_output || any_of(tensor.consumers, [&](NodeId user) {
                              return gate_.on_host(user);
                            });
      if (for_host && builder_.has_stream(id)) builder_.send_to_host(id);
    }
  }

  /// Two layers on one controller share one activation table, so only layers that need none may
  /// merge.
  bool may_merge(const Layer& layer) const {
    const auto is_plain = [&](NodeId id) {
      return arithmetic_of(graph_, graph_.node(id)).nonlinear == 0;
    };
    return layer.kind == "conv" && layer.reads.size() == 1 && all_of(layer.nodes, is_plain);
  }

  /// Pairs each convolution with the one before it, where nothing else reads that one.
  void pair_layers() {
    std::vector<int64_t> readers(network_.streams.size());
    for (const Layer& layer : network_.layers) {
      for (const Read& read : layer.reads) ++readers[read.stream];
    }
    for (Layer& layer : network_.layers) {
      if (!may_merge(layer)) continue;
      const Stream& stream = network_.streams[layer.reads[0].stream];
      if (stream.layer == kHost || readers[layer.reads[0].stream] > 1 || !stream.host_bytes.zero())
        continue;
      const Layer& before = network_.layers[stream.layer];
      if (may_merge(before) && !before.partner) layer.partner = stream.layer;
    }
  }

  const Graph& graph_;
  Patterns patterns_;
  Gate gate_;
  NetworkBuilder builder_;
  Network& network_;
  std::vector<bool> taken_;
  /// Views of a stream that something else reads too.
  std::vector<TensorId> shared_;
};

}  // namespace

Network lower_graph(const Workload& workload, const Parameters& chip) {
  return Lowering(workload, chip).run();
}

double count_events(const Network& network, int64_t frames) {
  double rows = 0;
  for (const Stream& stream : network.streams)
    rows += real(stream.rows) + stream.link_bytes().real() / kMiB;
  // A row that crosses the link costs several events.
  constexpr double events_per_row = 4;
  return events_per_row * rows * real(frames);
}

void spend_on_rows(EventBudget& budget, const Network& network, int64_t frames) {
  budget.spend(count_events(network, frames), "use a smaller batch or input");
}

}  // namespace npusim::dataflow
