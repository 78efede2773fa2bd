#include "machines/hls/compiler/layers.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/hls/compiler/layout.hpp"
#include "machines/hls/compiler/recurrent.hpp"
#include "patterns/activation_chain.hpp"

namespace npusim::hls {
namespace {

using Kind = Layer::Kind;

constexpr int64_t kFromOutside = -1;

/// Reshapes, transposes between channels first and channels last, and a recurrent layer's adapters.
bool is_absorbed(const Graph& graph, const Node& node) {
  if (adapts_a_recurrence(graph, node)) return true;
  if (!node.is("Transpose")) return node.is(Family::reshape) || node.is("Cast");
  const Axes order = permutation_of(graph.signature(node));
  return order == Axes{0, 2, 3, 1} || order == Axes{0, 3, 1, 2} || order == Axes{0, 2, 1};
}

bool is_global_pool(const Graph& graph, const Node& node) {
  if (!node.is_any({"ReduceMean", "ReduceMax"}))
    return node.is_any({"GlobalAveragePool", "GlobalMaxPool"});
  const Axes axes = reduced_axes(graph.signature(node));
  const int64_t rank = count_of(graph.shape(node.inputs[0]));
  const bool over_steps =
      rank == 3 && axes.size() == 1 && is_recurrent_result(graph, node.inputs[0]);
  return over_steps || axes == sequence<int64_t>(2, rank);
}

bool is_affine(const Node& node) {
  return node.is_any({"BatchNormalization", "Add", "Sub", "Mul", "Div"});
}

/// A batch norm, named or spelled out. It needs multipliers, so it is never part of an activation.
bool scales_channels(const Graph& graph, const Node& node) {
  return is_affine(node) && any_of(node.inputs, [&](TensorId id) {
           return graph.tensor(id).is_constant() && graph.elements(id) > 1;
         });
}

/// Joins two paths element by element, as a residual add does.
bool is_merge(const Graph& graph, const Node& node) {
  const bool squares = node.is("Mul") && node.inputs[0] == node.inputs[1];
  return squares || (node.is_any({"Add", "Sum", "Sub", "Mul", "Mean", "Max", "Min"}) &&
                     graph.variable_inputs(node).size() > 1);
}

/// A matrix product without weights, such as Keras's Dot.
bool contracts_two_tensors(const Graph& graph, const Node& node) {
  return node.is(Family::matrix_product) && !graph.tensor(node.inputs[0]).is_constant() &&
         !graph.tensor(node.inputs[1]).is_constant();
}

bool is_movement(const Graph& graph, const Node& node) {
  return is_merge(graph, node) || node.is_any({"Concat", "Resize", "Pad"});
}

std::string refusal_of_movement(const Graph& graph, const Node& node, IoType io_type) {
  const Shape& to = graph.shape(node.outputs[0]);
  if (any_of(node.inputs, [&](TensorId id) { return graph.tensor(id).is_constant(); }))
    return "it joins a constant to a tensor";
  if (is_merge(graph, node))
    return is_pointwise(graph, node) || io_type == IoType::io_stream
               ? ""
               : "it broadcasts one tensor over another, which takes io_stream";
  if (to.size() > 1 && to[0] != graph.shape(node.inputs[0])[0] &&
      !is_recurrent_result(graph, node.outputs[0]))
    return "it changes dimension 0, which is the batch";
  if (!node.is("Concat") && to.size() > 4) return "only maps of one and two dimensions are";
  const auto crops = [](int64_t amount) { return amount < 0; };
  return node.is("Pad") && any_of(padding_of(graph.signature(node)), crops) ? "it crops" : "";
}

/// The words in which a tensor is streamed: one for each pixel, with all its channels.
int64_t words_of(const Shape& shape) {
  return shape.size() < 3 ? 1 : span_of(shape, 2, count_of(shape));
}

class LayerFinder {
 public:
  LayerFinder(const Graph& graph, int64_t inferences, IoType io_type)
      : graph_(graph),
        io_type_(io_type),
        sender_(graph.tensors().size(), kFromOutside),
        taken_(graph.nodes().size()) {
    design_.inferences = inferences;
  }

  Design run() && {
    for (const Node& node : graph_.nodes()) {
      if (taken_[graph_.id_of(node)]) continue;
      const TensorId input =
          graph_.variable_inputs(node).empty() ? node.inputs[0] : graph_.variable_inputs(node)[0];
      const std::vector<NodeId> chain =
          is_affine(node) ? std::vector<NodeId>{} : activation_chain(graph_, input, [&](NodeId id) {
            return !scales_channels(graph_, graph_.node(id)) && graph_.node(id).turn == 0;
          });
      if (!chain.empty() && chain[0] == graph_.id_of(node) && !node.is("Cast")) {
        add(pointwise("Activation", input), chain);
      } else if (const std::string refusal = refusal_of(graph_, node, io_type_); !refusal.empty()) {
        cannot_run(
            node.name,
            fmt::format("{} ({}) is not modelled: {}", quote(node.name), node.op->name, refusal),
            "cut it off with --end-nodes");
      } else if (is_absorbed(graph_, node)) {
        design_.absorbed.push_back(graph_.id_of(node));
        sender_[node.outputs[0]] = sender_[input];
      } else if (is_movement(graph_, node)) {
        add(movement_for(node), {graph_.id_of(node)});
      } else if (node.is(Family::recurrent)) {
        add(recurrent_layer(graph_, node, design_.inferences), {graph_.id_of(node)});
      } else if (contracts_two_tensors(graph_, node)) {
        add(contraction_for(node), {graph_.id_of(node)});
      } else if (folds(node, input)) {
        design_.layers[sender_[input]].nodes.push_back(graph_.id_of(node));
        sender_[node.outputs[0]] = sender_[input];
      } else {
        add(layer_for(node, input), {graph_.id_of(node)});
      }
    }
    if (design_.layers.empty())
      cannot_run(graph_.node(0).name,
                 quote(graph_.node(0).name) + " only renames its input, so no layer is left");
    return std::move(design_);
  }

 private:
  /// A bias or a batch norm folds into the weights before it, and into another batch norm.
  bool folds(const Node& node, TensorId input) const {
    if (!is_affine(node) || sender_[input] == kFromOutside ||
        graph_.sole_consumer(input) == nullptr)
      return false;
    const Layer& before = design_.layers[sender_[input]];
    const Node& first = graph_.node(before.nodes[0]);
    const bool has_weights_last = before.kind != Kind::recurrent && !is_merge(graph_, first) &&
                                  !contracts_two_tensors(graph_, first);
    return before.n_in > 0 && has_weights_last &&
           graph_.node(before.nodes.back()).outputs[0] == input;
  }

  int64_t words_in(TensorId input) const {
    if (sender_[input] == kFromOutside) return words_of(graph_.shape(source_of(input)));
    const Layer& sender = design_.layers[sender_[input]];
    if (sender.kind != Kind::recurrent) return sender.words_out;
    // A word is one step's state, and the tensor may hold only the last.
    return ceil_div(values_in(input), sender.cell.hidden * sender.cell.directions);
  }

  int64_t values_in(TensorId tensor) const {
    return ceil_div(graph_.elements(tensor), design_.inferences);
  }

  TensorId source_of(TensorId tensor) const {
    while (graph_.producer(tensor) != nullptr && graph_.producer(tensor)->is(Family::reshape))
      tensor = graph_.producer(tensor)->inputs[0];
    return tensor;
  }

  Layer pointwise(std::string type, TensorId input) const {
    Layer layer;
    layer.type = std::move(type);
    layer.words_in = layer.words_out = words_in(input);
    return layer;
  }

  int64_t most_words_in(const Node& node) const {
    int64_t words = 1;
    for (const TensorId operand : graph_.variable_inputs(node))
      words = std::max(words, words_in(operand));
    return words;
  }

  /// It is timed as a dense layer with as many products.
  Layer contraction_for(const Node& node) const {
    Layer layer;
    layer.kind = Kind::dense;
    layer.timing_is_assumed = true;
    layer.n_in = contraction_of(graph_.signature(node)).k;
    layer.n_out = values_in(node.outputs[0]);
    layer.type = layer.n_out == 1 ? "Dot" : "Einsum";
    layer.words_in = most_words_in(node);
    return layer;
  }

  Layer movement_for(const Node& node) const {
    Layer layer = pointwise("Merge", node.inputs[0]);
    layer.kind = Kind::movement;
    layer.timing_is_assumed = true;
    if (is_merge(graph_, node) || is_recurrent_result(graph_, node.outputs[0])) {
      layer.words_in = layer.words_out = most_words_in(node);
      if (node.is("Concat")) layer.type = "Concatenate";
      if (node.is("Mul")) {
        layer.n_in = 1;
        layer.n_out = ceil_div(values_in(node.outputs[0]), layer.words_in);
      }
      return layer;
    }
    const Shape& from = graph_.shape(node.inputs[0]);
    const Shape& to = graph_.shape(node.outputs[0]);
    const Axes axes = pixel_axes(graph_, node);
    layer.words_out = product(mapped(axes, [&](int64_t axis) { return to[axis]; }));
    if (node.is("Concat")) {
      layer.type = "Concatenate";
      layer.words_in = layer.words_out;
      return layer;
    }
    layer.words_in = product(mapped(axes, [&](int64_t axis) { return from[axis]; }));
    if (node.is("Resize")) {
      layer.type = "Resize";
      layer.words_at_once = axes.size() == 2 ? from[axes[1]] : 1;
      return layer;
    }
    layer.type = axes.size() == 2 ? "ZeroPadding2D" : "ZeroPadding1D";
    const std::vector<int64_t> before = padding_of(graph_.signature(node));
    for (const int64_t axis : axes)
      layer.window.axes.push_back({from[axis], to[axis], 1, 1, 1, before[axis]});
    return layer;
  }

  Layer layer_for(const Node& node, TensorId input) const {
    Layer layer = pointwise(is_affine(node) ? "BatchNormalization" : "Activation", input);
    const Shape& from = graph_.shape(input);
    if (node.is(Family::convolution) || node.is(Family::pooling)) {
      layer.window = window_of(graph_.signature(node));
      layer.kind = node.is("Conv") ? Kind::convolution : Kind::pooling;
      layer.type = fmt::format("{}{}D",
                               !node.is("Conv")          ? "Pooling"
                               : layer.window.groups > 1 ? "DepthwiseConv"
                                                         : "Conv",
                               layer.window.axes.size());
      layer.words_in = words_of(from);
      layer.words_out = words_of(graph_.shape(node.outputs[0]));
      if (!node.is("Conv")) return layer;
      layer.n_in = from[1] * layer.window.taps();
      layer.n_out = graph_.shape(node.outputs[0])[1];
    } else if (node.is(Family::matrix_product)) {
      const Contraction sizes = contraction_of(graph_.signature(node));
      const int64_t rows = ceil_div(sizes.batch * sizes.m, design_.inferences);
      // hls4ml turns a product with several rows into a pointwise convolution.
      layer.kind = rows > 1 ? Kind::convolution : Kind::dense;
      layer.type = "Dense";
      layer.n_in = sizes.k;
      layer.n_out = sizes.n;
      layer.words_out = rows;
      if (rows > 1) layer.window.axes = {{layer.words_in = rows, rows}};
    } else if (node.is(Family::reduction)) {
      layer.kind = Kind::pooling;
      layer.type = "GlobalPooling";
      layer.words_out = 1;
    } else if (node.is(Family::softmax)) {
      layer.kind = Kind::softmax;
      layer.type = node.op->name;
      layer.timing_is_assumed = node.is("LogSoftmax");
    } else if (is_affine(node)) {
      layer.n_in = 1;
      layer.n_out = from.size() > 1 ? from[1] : 1;
    }
    return layer;
  }

  void add(Layer layer, const std::vector<NodeId>& nodes) {
    layer.name = graph_.node(nodes[0]).name;
    layer.nodes = nodes;
    for (const TensorId input : graph_.variable_inputs(graph_.node(nodes[0]))) {
      if (sender_[input] != kFromOutside) append_once(layer.sources, sender_[input]);
    }
    for (const NodeId id : nodes) taken_[id] = true;
    for (const TensorId output : graph_.node(nodes.back()).outputs)
      sender_[output] = count_of(design_.layers);
    design_.layers.push_back(std::move(layer));
  }

  const Graph& graph_;
  IoType io_type_;
  Design design_;
  std::vector<int64_t> sender_;
  std::vector<bool> taken_;
};

}  // namespace

std::string refusal_of(const Graph& graph, const Node& node, IoType io_type) {
  if (node.turn > 0) return "it is in a loop, and a pipeline passes each stage once";
  if (node.is(Family::recurrent))
    return graph.tensor(node.inputs[1]).is_constant() && graph.tensor(node.inputs[2]).is_constant()
               ? ""
               : "its weights change at run time";
  if (node.is(Family::selection)) return "the size of its result depends on the data";
  if (node.is(Family::spectral)) return "no synthesis report has a Fourier transform";
  if (node.is(Family::scan)) return "no synthesis report has a linear attention";
  if (node.is(Family::custom)) return "a kernel file does not say what HLS would build for it";
  const std::vector<TensorId> operands = graph.variable_inputs(node);
  if (is_movement(graph, node)) return refusal_of_movement(graph, node, io_type);
  if (contracts_two_tensors(graph, node)) return "";
  if (operands.size() != 1) return "it does not take exactly one tensor";
  if (node.is("Conv") || node.is(Family::pooling)) {
    const Window window = window_of(graph.signature(node));
    if (window.axes.size() > 2) return "only windows of one and two dimensions are";
    if (window.groups > 1 && window.groups != graph.shape(node.inputs[0])[1])
      return "of grouped convolutions, only depthwise ones are";
    return operands[0] == node.inputs[0] && node.outputs.size() == 1
               ? ""
               : "its weights or indices change at run time";
  }
  if (node.is_any({"MatMul", "Gemm"}))
    return operands[0] == node.inputs[0] ? "" : "its weights must be its second operand";
  if (is_absorbed(graph, node) || is_pointwise(graph, node) ||
      node.is_any({"Softmax", "LogSoftmax"}) || is_global_pool(graph, node))
    return "";
  return "only convolutions, dense and recurrent layers, pools, activations, batch norm, softmax, "
         "merges, Concat, Resize and Pad are";
}

Design find_layers(const Graph& graph, int64_t inferences, IoType io_type) {
  return LayerFinder(graph, inferences, io_type).run();
}

}  // namespace npusim::hls
