#include "machines/npu/compiler/compile.hpp"

#include <set>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/counts.hpp"
#include "graph/storage.hpp"
#include "io/text.hpp"
#include "machines/npu/compiler/fallback_costs.hpp"
#include "machines/npu/compiler/fusion.hpp"
#include "machines/npu/compiler/memory_plan.hpp"
#include "machines/npu/program/verify.hpp"

namespace npusim::npu {
namespace {

constexpr int64_t kPartialSumBytes = 4;

/// The input pixels that the pooling unit takes. It leaves out last rows and columns that no window
/// covers, and a map that is too wide for its line buffer runs in strips that overlap.
int64_t pixels_pooled(const Window& window, const Parameters& chip) {
  const auto covered = [](const WindowAxis& axis) {
    return std::min(axis.input, (axis.output - 1) * axis.stride + axis.extent() - axis.pad_before);
  };
  const WindowAxis down = window.from_last(1);
  const WindowAxis across = window.from_last(0);
  int64_t open_rows = 1;
  while (open_rows < std::min<int64_t>(ceil_div(down.extent(), down.stride), 8)) open_rows *= 2;
  const int64_t strips = ceil_div(across.output, chip.line_buffer / open_rows);
  return covered(down) *
         (covered(across) + (strips - 1) * std::max<int64_t>(across.extent() - across.stride, 0));
}

class Compiler {
 public:
  Compiler(const Graph& graph, const Parameters& chip)
      : graph_(graph),
        chip_(chip),
        layouts_(graph, chip),
        grouping_(group_operators(graph, layouts_, chip)),
        memory_(graph, layouts_, grouping_.views),
        layer_of_(graph.nodes().size(), -1) {
    for (int64_t layer = 0; layer < count_of(grouping_.groups); ++layer) {
      for (const NodeId id : grouping_.groups[layer].nodes) layer_of_[id] = layer;
    }
  }

  Program run() {
    for (const Group& group : grouping_.groups) {
      add_layer(group);
      switch (group.support.engine) {
        case Engine::array:
          add_pieces(group);
          break;
        case Engine::output_stage:
          add_stage_task(group);
          break;
        case Engine::pooling:
          add_pooling_task(group);
          break;
        case Engine::fallback:
          add_fallback_task(group);
          break;
      }
    }
    program_.absorbed = grouping_.views;
    memory_.place(program_, chip_);
    return std::move(program_);
  }

 private:
  bool falls_back(int64_t layer) const {
    return layer >= 0 && grouping_.groups[layer].support.engine == Engine::fallback;
  }
  int64_t present() const { return count_of(program_.layers) - 1; }
  TensorId result_of(const Group& group) const {
    return graph_.node(group.nodes.back()).outputs[0];
  }

  /// The tensors that a group reads and does not make, each with a node that reads it.
  std::vector<std::pair<TensorId, const Node*>> inputs_of(const Group& group) const {
    std::vector<std::pair<TensorId, const Node*>> inputs;
    for (const NodeId id : group.nodes) {
      for (const TensorId input : graph_.variable_inputs(graph_.node(id))) {
        if (!contains(group.nodes, graph_.tensor(input).producer) &&
            !any_of(inputs, [&](const auto& one) { return one.first == input; }))
          inputs.emplace_back(input, &graph_.node(id));
      }
    }
    return inputs;
  }

  /// What the other processor made for a tensor is laid out anew, once.
  void relay(TensorId input) {
    const bool is_for_the_fallback = falls_back(present());
    std::set<TensorId> seen;
    for (std::vector open{input}; !open.empty();) {
      const TensorId tensor = open.back();
      open.pop_back();
      const NodeId producer = graph_.tensor(tensor).producer;
      // Of a tensor that is read through a slice, only that part.
      const int64_t bytes = std::min(graph_.elements(tensor), graph_.elements(input));
      if (producer == kNoNode || laid_out_.count({tensor, is_for_the_fallback}) > 0 ||
          !seen.insert(tensor).second)
        continue;
      if (bytes == graph_.elements(tensor)) laid_out_.emplace(tensor, is_for_the_fallback);
      const int64_t maker = layer_of_[producer];
      if (maker < 0) append(open, graph_.node(producer).inputs);
      if (maker < 0 || falls_back(maker) == is_for_the_fallback) continue;
      HandOff& hand_off =
          is_for_the_fallback ? program_.layers.back().before : program_.layers[maker].after;
      hand_off.relaid_bytes += bytes;
    }
  }

  void add_layer(const Group& group) {
    Layer& layer = program_.layers.emplace_back(
        Layer{group.support.engine, group.nodes, group.support.why_not});
    if (falls_back(present())) {
      layer.before.passes_control = !falls_back(present() - 1);
      layer.after.passes_control =
          present() + 1 < count_of(grouping_.groups) && !falls_back(present() + 1);
    }
    for (const auto& [input, reader] : inputs_of(group)) relay(input);
    for (const NodeId id : group.nodes) layer.macs += macs_of(graph_, graph_.node(id));
  }

  Task& add_task(const Group& group) {
    return program_.tasks.emplace_back(Task{program_.layers.size() - 1, group.support.engine});
  }

  Transfers constants(int64_t bytes) {
    return bytes == 0 ? Transfers() : Transfers{{memory_.add_buffer(true), 0, bytes}};
  }

  void add_pieces(const Group& group) {
    const Convolution& whole = group.support.convolution;
    const Node& node = graph_.node(group.nodes[0]);
    const bool swaps =
        graph_.tensor(node.inputs[0]).is_constant() && node.is(Family::matrix_product);
    const TensorId result = result_of(group);
    program_.layers.back().whole = {
        {0, whole.down.output}, {0, whole.across.output}, {0, whole.kernels}, {0, whole.channels}};
    program_.layers.back().is_filled_with_zeros = whole.is_filled_with_zeros;
    const size_t sums = memory_.add_buffer(false);
    for (const Piece& piece : group.support.pieces) {
      Task& task = add_task(group);
      const ArrayWork& work = task.array = piece.work;
      task.array.feeds_pooling = group.is_pooled;
      task.times = whole.times;
      const double done = ratio(work.rows.first, whole.down.output);
      task.input = memory_.transfer(node.inputs[swaps ? 1 : 0], piece.input_bytes, done);
      if (!piece.finds_its_weights || whole.times > 1)
        task.weights = memory_.transfer(node.inputs[swaps ? 0 : 1], piece.weight_bytes,
                                        ratio(work.channels.first, whole.channels));
      const int64_t depth = chip_.in_atoms(work.kernels.count);
      const Transfer partial{sums, kPartialSumBytes * work.rows.first * whole.across.output * depth,
                             kPartialSumBytes * work.pixels() * depth};
      if (work.channels.first > 0) task.operand = {partial};
      if (work.is_partial) {
        task.output = {partial};
        continue;
      }
      task.bias = constants(group.bytes_a_channel * depth);
      if (group.residual)
        append(task.operand,
               memory_.transfer(*group.residual,
                                std::min(work.pixels() * depth, layouts_.bytes(*group.residual)),
                                done));
      task.output = memory_.transfer(
          result, group.is_pooled ? layouts_.bytes(result) / whole.times : work.pixels() * depth,
          done);
    }
  }

  void add_stage_task(const Group& group) {
    Task& task = add_task(group);
    const TensorId result = result_of(group);
    for (const auto& [input, reader] : inputs_of(group)) {
      const Transfers read = memory_.transfer(
          input, ceil_to_int(real(layouts_.bytes(input)) * share_read(graph_, *reader, input)));
      for (int64_t pass = 0; pass < group.support.passes && input != group.residual; ++pass)
        append(task.input, read);
    }
    if (group.residual)
      task.operand = memory_.transfer(*group.residual, layouts_.bytes(*group.residual));
    task.bias = constants(group.bytes_a_channel * chip_.in_atoms(layouts_.channels(result)));
    task.output = memory_.transfer(result, layouts_.bytes(result));
    task.operations = real(std::max(bytes_of(task.input), bytes_of(task.output)));
    task.cycles = task.operations / real(chip_.stage_width);
  }

  void add_pooling_task(const Group& group) {
    Task& task = add_task(group);
    const Node& node = graph_.node(group.nodes[0]);
    const Shape& shape = graph_.shape(node.inputs[0]);
    const Window window = pool_window_of(graph_, node);
    const int64_t depth = shape[0] * chip_.in_atoms(shape[1]);
    task.input = memory_.transfer(node.inputs[0], pixels_pooled(window, chip_) * depth);
    task.output = memory_.transfer(node.outputs[0],
                                   window.from_last(0).output * window.from_last(1).output * depth);
    task.operations = real(bytes_of(task.input));
    task.cycles = task.operations / real(chip_.pooling_width);
  }

  /// Whether the fallback passes a tensor straight to its next layer: whole if it fits half of the
  /// local memory, and otherwise tile by tile where that layer needs no neighbours.
  bool stays_local(TensorId id) const {
    const Node* reader = graph_.sole_consumer(id);
    const NodeId producer = graph_.tensor(id).producer;
    if (reader == nullptr || producer == kNoNode || !falls_back(layer_of_[producer])) return false;
    const int64_t next = layer_of_[graph_.id_of(*reader)];
    return next == layer_of_[producer] + 1 && falls_back(next) &&
           (2 * graph_.elements(id) <= chip_.fallback_memory || reader->is(Family::elementwise) ||
            reader->is(Family::softmax));
  }

  void add_fallback_task(const Group& group) {
    Task& task = add_task(group);
    const auto precision_at = [&](const Node& node) {
      return precision_of(graph_, node, Precision::int8);
    };
    const auto plain_bytes = [&](TensorId id, const Node& node) {
      return real(graph_.elements(id) * activation_bytes(precision_at(node)));
    };
    const auto read = [&](const Transfers& once, const Node& node, TensorId input) {
      const int64_t times =
          times_read(graph_, node, input, activation_bytes(precision_at(node)), chip_);
      for (int64_t pass = 0; pass < times; ++pass) append(task.input, once);
    };
    for (const auto& [input, reader] : inputs_of(group)) {
      if (!stays_local(input))
        read(memory_.transfer(input, ceil_to_int(plain_bytes(input, *reader) *
                                                 share_read(graph_, *reader, input))),
             *reader, input);
    }
    double mac_cycles = 0;
    for (const NodeId id : group.nodes) {
      const Node& node = graph_.node(id);
      const Precision precision = precision_at(node);
      for (const TensorId input : node.inputs) {
        if (graph_.tensor(input).is_constant() && graph_.elements(input) > 1)
          read(constants(ceil_to_int(stored_size(graph_, node, input, precision).real() *
                                     share_read(graph_, node, input))),
               node, input);
      }
      for (const TensorId output : node.outputs) {
        const Tensor& tensor = graph_.tensor(output);
        const bool leaves = tensor.is_output || any_of(tensor.consumers, [&](NodeId other) {
                              return !contains(group.nodes, other);
                            });
        if (leaves && !stays_local(output))
          append(task.output,
                 memory_.transfer(output,
                                  ceil_to_int(plain_bytes(
                                      node.is("TensorScatter") ? node.inputs[1] : output, node))));
      }
      // Wider elements fill the lanes sooner.
      const double width = real(activation_bytes(precision));
      task.operations += width * lane_instructions_of(graph_, node, chip_);
      mac_cycles += width * real(macs_of(graph_, node)) / real(chip_.fallback_macs);
    }
    task.cycles = (mac_cycles + task.operations / real(chip_.fallback_lanes)) * chip_.clock.real() /
                  chip_.fallback_clock.real();
  }

  const Graph& graph_;
  const Parameters& chip_;
  Layouts layouts_;
  Grouping grouping_;
  MemoryPlan memory_;
  std::vector<int64_t> layer_of_;  ///< For each node, and -1 for a view.
  /// Tensors that exist in the fallback's layout, or in the NPU's.
  std::set<std::pair<TensorId, bool>> laid_out_;
  Program program_;
};

}  // namespace

Program compile(const Graph& graph, const Parameters& chip) {
  Program program = Compiler(graph, chip).run();
  if (program.layers.empty()) {
    const std::string& name = graph.node(0).name;
    cannot_run(name, quote(name) + " is mere addressing on the NPU, so no layer is left to run");
  }
  verify(graph, chip, program);
  return program;
}

}  // namespace npusim::npu
