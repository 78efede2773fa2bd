#include "core/errors.hpp"
#include "graph/geometry.hpp"
#include "graph/state.hpp"
#include "graph/storage.hpp"
#include "io/text.hpp"
#include "machines/cube/compiler/ai_cpu.hpp"
#include "machines/cube/compiler/layout_rules.hpp"
#include "machines/cube/compiler/op_graph.hpp"
#include "machines/cube/compiler/vector_costs.hpp"

namespace npusim::cube {
namespace {

/// The chip has int8 and fp16.
Precision nearest_precision(Precision asked) {
  return activation_bytes(asked) == 1 ? Precision::int8 : Precision::fp16;
}

/// CANN turns a division by a float32 constant that is clearly not zero into a product.
bool becomes_a_product(const Graph& graph, const Node& division) {
  constexpr double least = 1e-6;
  const Tensor& divisor = graph.tensor(division.inputs[1]);
  return divisor.is_constant() && divisor.type.data == DataType::f32 &&
         all_of(divisor.values, [](double value) {
           return std::abs(static_cast<float>(value)) > static_cast<float>(least);
         });
}

/// A Transpose that only changes the places of axes of size 1, as those of a lone token's heads do.
bool moves_no_element(const Graph& graph, const Node& node) {
  if (!node.is("Transpose")) return false;
  Axes long_axes;
  for (const int64_t axis : permutation_of(graph.signature(node))) {
    if (graph.shape(node.inputs[0])[axis] > 1) long_axes.push_back(axis);
  }
  return std::is_sorted(long_axes.begin(), long_axes.end());
}

bool only_trims_a_cache(const Graph& graph, const Node& node) {
  const Tensor& source = graph.tensor(node.inputs[0]);
  return node.is("Slice") && ((source.is_state && source.kind == Tensor::Kind::input &&
                               !graph.tensor(node.outputs[0]).is_output) ||
                              is_kept_in_place(graph, node.outputs[0]));
}

bool is_one_kernel(const Graph& graph, const Pattern& pattern) {
  if (pattern.kind == Pattern::Kind::attention)
    return pattern.attention.is_of_a_decoder &&
           std::none_of(pattern.inputs.begin(), pattern.inputs.begin() + 3,
                        [&](TensorId id) { return graph.tensor(id).is_constant(); });
  return (pattern.is_norm() || pattern.kind == Pattern::Kind::rotary) &&
         !graph.tensor(pattern.inputs[0]).is_constant();
}

class LayoutAssigner {
 public:
  LayoutAssigner(const Workload& workload, const Parameters& chip, int64_t slices)
      : graph_(workload.graph),
        chip_(chip),
        patterns_(graph_),
        on_the_cpu_(nodes_on_the_cpu(graph_, chip)),
        forms_(graph_.tensors().size()),
        strided_(graph_.tensors().size()) {
    result_.workload = &workload;
    result_.copies = ceil_div(workload.copies, slices);
  }

  OpGraph run() && {
    for (const TensorId input : graph_.inputs()) {
      const bool image = chip_.small_channel && is_image(input);
      add_buffer(input, image ? Layout::small_channel : Layout::plain,
                 image ? 1 : width_in_memory(input));
      result_.buffers.back().is_kept = is_kept(input);
    }
    for (const Node& node : graph_.nodes()) add(node);
    for (const GraphOutput& output : graph_.outputs()) {
      if (graph_.tensor(output.tensor).is_constant() || is_kept_in_place(graph_, output.tensor))
        continue;
      const BufferId plain = form_of(output.tensor, Layout::plain, buffer_of(output.tensor).width);
      const DataType type = graph_.tensor(output.tensor).type.data;
      const BufferId stored =
          is_float(type) ? form_of(output.tensor, Layout::plain, width_in_memory(output.tensor))
                         : plain;
      result_.buffers[stored].is_output = true;
      result_.buffers[stored].is_kept = is_kept(output.tensor);
    }
    return std::move(result_);
  }

 private:
  bool is_kept(TensorId id) const {
    return chip_.keeps_recurrent_state && graph_.tensor(id).is_state &&
           is_recurrent_state(graph_, id);
  }

  int64_t width_in_memory(TensorId id) const {
    const Tensor& tensor = graph_.tensor(id);
    if (tensor.is_private() && (tensor.producer != kNoNode || !tensor.consumers.empty())) {
      const Node& user =
          graph_.node(tensor.producer == kNoNode ? tensor.consumers[0] : tensor.producer);
      return private_bytes(tensor, precision_of(graph_, user, Precision::fp16));
    }
    const DataType type = tensor.type.data;
    return ceil_div(type == DataType::f32 ? chip_.io_bits : bits_of(type), 8);
  }

  bool is_image(TensorId input) const {
    const Tensor& tensor = graph_.tensor(input);
    const auto convolves_it = [&](NodeId id) {
      return graph_.node(id).is("Conv") && graph_.node(id).inputs[0] == input;
    };
    return tensor.type.rank() == 4 && tensor.type.shape[1] <= 4 && !tensor.is_output &&
           !tensor.is_private() && all_of(tensor.consumers, convolves_it);
  }

  const Buffer& buffer_of(TensorId tensor) const { return result_.buffers[forms_[tensor][0]]; }

  BufferId add_buffer(TensorId tensor, Layout layout, int64_t width) {
    const Shape shape = padded(graph_.shape(tensor), layout, width);
    result_.buffers.push_back(
        {layout, width, checked_mul(product(shape), result_.copies), kNoOp, {}, false});
    forms_[tensor].push_back(count_of(result_.buffers) - 1);
    return forms_[tensor].back();
  }

  void push(Op op) {
    const OpId id = count_of(result_.ops);
    for (const BufferId input : op.inputs) append_once(result_.buffers[input].readers, id);
    for (const BufferId output : op.outputs) result_.buffers[output].writer = id;
    result_.ops.push_back(std::move(op));
  }

  /// The tensor's buffer in this layout and width. Inserts the conversion if there is none yet.
  BufferId form_of(TensorId tensor, Layout layout, int64_t width) {
    for (const BufferId id : forms_[tensor]) {
      const Buffer& form = result_.buffers[id];
      if (form.layout == Layout::small_channel || (form.layout == layout && form.width == width))
        return id;
    }
    // A Cast works on whichever side is not padded.
    const Buffer first = buffer_of(tensor);
    const bool casts = first.width != width && (first.layout == layout || layout == Layout::plain);
    Op op;
    op.inputs = {casts ? form_of(tensor, layout, first.width)
                       : form_of(tensor, first.layout, width)};
    op.outputs = {add_buffer(tensor, layout, width)};
    op.kind = casts ? Op::Kind::other : Op::Kind::transdata;
    op.type = casts ? "Cast" : "TransData";
    const Node* source = graph_.producer(tensor);
    op.name = fmt::format("{}/{}", source == nullptr ? graph_.tensor(tensor).name : source->name,
                          op.type);
    const int64_t elements =
        std::max(result_.buffers[op.inputs[0]].elements, result_.buffers[op.outputs[0]].elements);
    op.passes =
        casts ? real(elements) * kCastPasses
              : real(elements) * chip_.reorder_passes +
                    passes_for_unaligned_rows(
                        graph_.elements(tensor) * result_.copies,
                        row_between(graph_.shape(tensor), first.layout, layout), width, chip_);
    push(std::move(op));
    return forms_[tensor].back();
  }

  bool only_feeds(const Node& node, Family family) const {
    return all_of(node.outputs, [&](TensorId id) {
      return !graph_.tensor(id).is_output &&
             all_of(graph_.tensor(id).consumers, [&](NodeId reader) {
               return graph_.node(reader).is(family) && graph_.node(reader).inputs[0] == id;
             });
    });
  }

  /// Makes the node's outputs other names for its input, where that needs no kernel.
  bool absorb(const Node& node, Layout layout, int64_t width) {
    const TensorId input = node.inputs[0];
    if (graph_.tensor(input).is_constant()) return false;
    const Node* source = graph_.producer(input);
    const bool folds = node.is("BatchNormalization") && source != nullptr && source->is("Conv") &&
                       graph_.sole_consumer(input) == &node;
    // A fully connected layer reads 5HD as it is, with its weights in that order.
    const bool flattens =
        node.is(Family::reshape) && graph_.shape(node.outputs[0]).size() == 2 &&
        only_feeds(node, Family::matrix_product) &&
        graph_.shape(node.outputs[0])[0] ==
            span_of(graph_.shape(input), 0, std::min<int64_t>(1, count_of(graph_.shape(input))));
    const bool strides = node.is_any({"Split", "Slice"}) && count_of(graph_.shape(input)) > 2 &&
                         only_feeds(node, Family::convolution) &&
                         cuts_whole_blocks(graph_, node, width);
    // "notation" marks a Transpose that the TFLite reader put before an output. It is free, as the
    // last TransData writes channels last or first at the same cost.
    const bool renames = node.is(Family::reshape) || node.attributes.flag("notation") ||
                         moves_no_element(graph_, node);
    if (!folds && !strides && !renames) return false;
    const BufferId shared = flattens || folds ? forms_[input][0]
                                              : form_of(input, strides ? Layout::five_hd : layout,
                                                        strides ? width : buffer_of(input).width);
    for (const TensorId output : node.outputs) {
      forms_[output] = {shared};
      strided_[output] = strides;
    }
    result_.absorbed.push_back(graph_.id_of(node));
    return true;
  }

  Op draft(const Node& node) const {
    Op op;
    op.name = node.name;
    op.type = node.op->name;
    op.nodes = {graph_.id_of(node)};
    op.precision = nearest_precision(precision_of(graph_, node, Precision::fp16));
    if (node.is("Conv")) op.type = graph_.shape(node.inputs[0]).size() == 5 ? "Conv3D" : "Conv2D";
    if (node.is("Div")) op.type = becomes_a_product(graph_, node) ? "Mul" : "RealDiv";
    if (node.is(Family::convolution)) op.kind = Op::Kind::convolution;
    if (node.is(Family::matrix_product) || node.is(Family::experts)) op.kind = Op::Kind::product;
    if (node.is(Family::recurrent)) op.kind = Op::Kind::recurrence;
    if (node.is(Family::scan) && tokens_of_a_block(scan_of(graph_.signature(node))) > 1)
      op.kind = Op::Kind::scan;
    if (node.is(Family::elementwise) || node.is("BatchNormalization") ||
        is_pointwise_kernel(graph_, node))
      op.kind = Op::Kind::elementwise;
    return op;
  }

  /// A norm over the last axis can stay in FRACTAL_NZ if its rows need no padding.
  Layout layout_of_norm(const Pattern& norm, int64_t width) const {
    const TensorId input = norm.inputs[0];
    const bool stays = written_in_(input) == Layout::fractal_nz &&
                       has_whole_rows(graph_.shape(input), width) &&
                       norm.axes == Axes{count_of(graph_.shape(input)) - 1};
    return stays ? Layout::fractal_nz : Layout::plain;
  }

  void add_norm(const Pattern& norm) {
    Op op = draft(graph_.node(norm.nodes[0]));
    const int64_t width = activation_bytes(op.precision);
    op.kind = Op::Kind::other;
    op.type = norm.kind == Pattern::Kind::group_norm ? "GroupNorm" : "LayerNorm";
    op.nodes = norm.nodes;
    const Layout layout = layout_of_norm(norm, width);
    op.inputs = mapped(norm.inputs, [&](TensorId id) {
      return form_of(id, id == norm.inputs[0] ? layout : Layout::plain, width);
    });
    op.outputs = {add_buffer(norm.outputs[0], layout, width)};
    op.passes = norm_passes(norm) * real(result_.buffers.back().elements);
    // A group that overflows the UB is read once for its statistics, and once more.
    const Shape& shape = graph_.shape(norm.inputs[0]);
    if (norm.kind == Pattern::Kind::group_norm &&
        Bytes(product(shape) / shape[0] / norm.groups * width) > chip_.ub / 2)
      op.input_share = 2;
    push(std::move(op));
  }

  /// One op for a whole pattern. It reads its operands at their present widths, with no Cast.
  Op draft_of(const Pattern& pattern, NodeId lead, Op::Kind kind, std::string type) {
    Op op = draft(graph_.node(lead));
    op.kind = kind;
    op.type = std::move(type);
    op.nodes = {lead};
    for (const NodeId id : pattern.nodes) append_once(op.nodes, id);
    const int64_t width = activation_bytes(op.precision);
    for (const TensorId input : pattern.inputs) {
      if (graph_.tensor(input).is_constant()) {
        op.constants += Bytes(graph_.elements(input)) * width;
      } else {
        op.inputs.push_back(form_of(input, Layout::plain, buffer_of(input).width));
      }
    }
    op.outputs = {add_buffer(pattern.outputs[0], Layout::plain, width)};
    return op;
  }

  void add_pattern(const Pattern& pattern) {
    if (pattern.is_norm()) return add_norm(pattern);
    if (pattern.kind == Pattern::Kind::rotary) {
      Op op = draft_of(pattern, pattern.nodes.back(), Op::Kind::other, "Rotary");
      op.passes = kRotaryPasses * real(result_.buffers.back().elements);
      return push(std::move(op));
    }
    const NodeId scoring =
        *std::find_if(pattern.nodes.begin(), pattern.nodes.end(),
                      [&](NodeId id) { return graph_.node(id).is(Family::matrix_product); });
    Op op = draft_of(pattern, scoring, Op::Kind::attention, "FlashAttention");
    op.attention = pattern.attention;
    op.passes = attention_passes(pattern, chip_) * real(result_.copies);
    push(std::move(op));
  }

  /// Appends to a cache: only the new rows are written to DDR, where readers find the whole cache.
  void add_append(const Node& node, TensorId rows, Op op) {
    const BufferId cache = form_of(node.inputs[0], Layout::plain, buffer_of(node.inputs[0]).width);
    Buffer written{Layout::plain,
                   result_.buffers[cache].width,
                   checked_mul(graph_.elements(rows), result_.copies),
                   kNoOp,
                   {},
                   true,
                   result_.buffers[cache].is_kept};
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      if (!graph_.tensor(node.inputs[i]).is_constant())
        op.inputs.push_back(
            form_of(node.inputs[i], Layout::plain, buffer_of(node.inputs[i]).width));
    }
    if (!graph_.tensor(rows).is_constant() && buffer_of(rows).width != written.width)
      op.passes = kUnpackPasses * real(written.elements);
    result_.buffers.push_back(written);
    op.outputs = {count_of(result_.buffers) - 1};
    push(std::move(op));
    result_.buffers[add_buffer(node.outputs[0], Layout::plain, written.width)].is_kept =
        written.is_kept;
  }

  /// CANN makes one operator of x * tanh(softplus(x)).
  bool add_mish(const Node& softplus) {
    const Node* tanh =
        softplus.is("Softplus") ? graph_.sole_consumer(softplus.outputs[0]) : nullptr;
    const Node* gate =
        tanh != nullptr && tanh->is("Tanh") ? graph_.sole_consumer(tanh->outputs[0]) : nullptr;
    const TensorId input = softplus.inputs[0];
    if (gate == nullptr || !gate->is("Mul") || !contains(gate->inputs, input) ||
        graph_.tensor(input).is_constant())
      return false;
    Op op = draft(softplus);
    const int64_t width = activation_bytes(op.precision);
    const Layout layout = layout_for(graph_, softplus, width, written_in_);
    op.type = "Mish";
    op.nodes = {graph_.id_of(softplus), graph_.id_of(*tanh), graph_.id_of(*gate)};
    op.inputs = {form_of(input, layout, width)};
    op.outputs = {add_buffer(gate->outputs[0], layout, width)};
    op.passes = mish_passes(chip_) * real(result_.buffers.back().elements);
    append(mish_steps_, op.nodes);
    push(std::move(op));
    return true;
  }

  void add(const Node& node) {
    const Pattern* pattern = patterns_.containing(graph_.id_of(node));
    if (pattern != nullptr && is_one_kernel(graph_, *pattern)) {
      if (graph_.id_of(node) == pattern->nodes.back()) add_pattern(*pattern);
      return;
    }
    if (only_trims_a_cache(graph_, node)) {
      add_buffer(node.outputs[0], Layout::plain, buffer_of(node.inputs[0]).width);
      return result_.absorbed.push_back(graph_.id_of(node));
    }
    if (contains(mish_steps_, graph_.id_of(node)) || add_mish(node)) return;
    Op op = draft(node);
    const int64_t width = activation_bytes(op.precision);
    const bool on_the_cpu = on_the_cpu_[graph_.id_of(node)];
    const Layout layout = on_the_cpu ? Layout::plain : layout_for(graph_, node, width, written_in_);
    if (absorb(node, layout, width)) return;
    if (const auto appended = append_of(graph_, node);
        appended && (updates_in_place(graph_, node) || graph_.tensor(appended->cache).is_state))
      return add_append(node, appended->rows, std::move(op));
    for (const TensorId input : graph_.variable_inputs(node)) {
      // The scalar unit reads the choices of experts.
      if (node.is(Family::experts) && input == node.inputs[2]) continue;
      op.inputs.push_back(
          form_of(input, layout_of_input(graph_, node, input, layout, written_in_), width));
    }
    op.outputs = mapped(node.outputs, [&](TensorId id) { return add_buffer(id, layout, width); });
    op.is_in_place =
        layout == Layout::five_hd && result_.copies == 1 && joins_whole_maps(graph_, node);
    op.strided_read = strided_[node.inputs[0]];
    op.passes =
        passes_per_result(graph_, node, chip_) * real(result_.buffers[op.outputs[0]].elements);
    if (node.is("Transpose"))
      op.passes += passes_for_unaligned_rows(result_.buffers[op.outputs[0]].elements,
                                             row_of_a_transpose(graph_, node, width), width, chip_);
    const bool from_table = graph_.tensor(node.inputs[0]).is_constant();
    op.input_share = from_table ? 1 : share_read(graph_, node);
    op.constants = Bytes(ceil_to_int(
        stored_constants(graph_, node, precision_of(graph_, node, Precision::fp16)).real() *
        (from_table ? share_read(graph_, node) : 1)));
    if (on_the_cpu && !op.uses_the_cube()) {
      op.kind = Op::Kind::on_the_cpu;
      op.passes = 0;
      op.cpu_time = cpu_seconds(graph_, node, result_.copies, chip_);
    }
    push(std::move(op));
  }

  const Graph& graph_;
  const Parameters& chip_;
  Patterns patterns_;
  std::vector<bool> on_the_cpu_;
  const LayoutOf written_in_ = [this](TensorId id) { return buffer_of(id).layout; };
  OpGraph result_;
  /// Each tensor's buffers. The first is the one that its producer wrote.
  std::vector<std::vector<BufferId>> forms_;
  std::vector<bool> strided_;
  std::vector<NodeId> mish_steps_;
};

}  // namespace

OpGraph assign_layouts(const Workload& workload, const Parameters& chip, int64_t slices) {
  return LayoutAssigner(workload, chip, slices).run();
}

}  // namespace npusim::cube
