#include "machines/npu/program/verify.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/counts.hpp"
#include "io/text.hpp"

namespace npusim::npu {
namespace {

class Audit {
 public:
  Audit(const Graph& graph, const Parameters& chip, const Program& program)
      : graph_(graph), chip_(chip), program_(program), tasks_(program.layers.size()) {
    for (const Task& task : program.tasks) tasks_.at(task.layer).push_back(&task);
  }

  /// Each operator runs once, after those that it reads, and on the NPU only if it is listed.
  void check_operators() const {
    constexpr int64_t unplaced = -2;
    std::vector<int64_t> ready(graph_.nodes().size(), unplaced);
    const auto place = [&](NodeId id, int64_t layer) {
      require(std::exchange(ready.at(id), layer) == unplaced, graph_.node(id), "operators",
              "it runs twice");
    };
    for (const NodeId id : program_.absorbed) {
      place(id, -1);
      require(only_moves(graph_.node(id)) || graph_.node(id).is("Cast"), graph_.node(id),
              "operators", "it is absorbed, but it computes");
    }
    for (size_t layer = 0; layer < program_.layers.size(); ++layer) {
      for (const NodeId id : program_.layers[layer].nodes) {
        place(id, static_cast<int64_t>(layer));
        require(program_.layers[layer].engine == Engine::fallback ||
                    (graph_.node(id).kernel == nullptr &&
                     contains(chip_.operators, graph_.node(id).op->name)),
                graph_.node(id), "operators", "it is on the NPU, but not among npu.operators");
      }
    }
    for (const Node& node : graph_.nodes()) {
      int64_t& own = ready[graph_.id_of(node)];
      require(own != unplaced, node, "operators", "it never runs");
      const bool is_absorbed = own < 0;
      for (const TensorId input : node.inputs) {
        const NodeId producer = graph_.tensor(input).producer;
        if (producer == kNoNode) continue;
        require(is_absorbed || ready[producer] <= own, node, "operators",
                "it runs before its input is made");
        own = std::max(own, ready[producer]);
      }
    }
  }

  /// Transfers stay within buffers that are in use, and read none that is still empty.
  void check_transfers() const {
    std::vector<bool> is_filled =
        mapped(program_.buffers, [](const Buffer& one) { return one.is_given; });
    for (const Task& task : program_.tasks) {
      for (const Transfers* transfers : task.transfers()) {
        for (const Transfer& transfer : *transfers) {
          const Buffer& buffer = program_.buffers.at(transfer.buffer);
          const auto layer = static_cast<int64_t>(task.layer);
          require(
              transfer.offset >= 0 && transfer.offset + transfer.bytes <= buffer.span.size.count(),
              task, "memory", "a transfer leaves its buffer");
          require(buffer.first <= layer && layer <= buffer.last, task, "memory",
                  "a buffer is not in use");
          require(!buffer.is_on_chip || task.engine != Engine::fallback, task, "memory",
                  "the fallback reaches into the OCM");
          if (transfers == &task.output) is_filled[transfer.buffer] = true;
          require(is_filled[transfer.buffer], task, "memory", "it reads what nothing has written");
        }
      }
    }
  }

  void check_ocm() const {
    std::vector<std::vector<Span>> live(program_.layers.size());
    for (const Buffer& buffer : program_.buffers) {
      for (int64_t layer = buffer.first; buffer.is_on_chip && layer <= buffer.last; ++layer) {
        const bool clashes = any_of(live[layer], [&](const Span& other) {
          return other.address < buffer.span.end() && buffer.span.address < other.end();
        });
        require(!clashes && buffer.span.end().count() <= chip_.ocm, leader_of(layer), "memory",
                "its buffers do not fit the OCM side by side");
        live[layer].push_back(buffer.span);
      }
    }
  }

  /// The pieces of a layer fit the buffer, cover its output once, and have the lanes for its MACs.
  void check_array(size_t index) const {
    const Layer& layer = program_.layers[index];
    require(!tasks_[index].empty(), leader_of(index), "work", "it has no task");
    if (layer.engine != Engine::array) return;
    double covered = 0;
    double lanes = 0;
    for (const Task* task : tasks_[index]) {
      const ArrayWork& work = task->array;
      require(ceil_div(work.input_entries, chip_.entries) + work.weight_banks <= chip_.banks &&
                  work.group_bytes <= work.weight_banks * chip_.bank_bytes(),
              *task, "buffer", "a piece does not fit the banks");
      require(!task->weights.empty() ||
                  (task != tasks_[index][0] && task[-1].array.kernels.first == work.kernels.first &&
                   task[-1].array.channels.first == work.channels.first),
              *task, "buffer", "its weights are not in the buffer");
      require(all_of(kAxes,
                     [&](const auto axis) {
                       return (work.*axis).first >= 0 &&
                              (work.*axis).first + (work.*axis).count <= (layer.whole.*axis).count;
                     }),
              *task, "coverage", "a piece lies outside the layer");
      covered += volume_of(work);
      lanes += real(task->times) * real(work.pixels()) * real(work.kernels.count) *
               real(work.steps) *
               real(std::max(chip_.channels, ceil_div(chip_.depthwise_macs, chip_.kernels)));
    }
    require(covered == volume_of(layer.whole), leader_of(index), "coverage",
            "its pieces do not add up to it");
    double macs = 0;
    for (const NodeId id : layer.nodes) macs += real(macs_of(graph_, graph_.node(id)));
    require(lanes >= macs, leader_of(index), "work", "its steps are too few for its MACs");
  }

 private:
  static constexpr std::array kAxes{&ArrayWork::rows, &ArrayWork::columns, &ArrayWork::kernels,
                                    &ArrayWork::channels};

  static double volume_of(const ArrayWork& work) {
    double volume = 1;
    for (const auto axis : kAxes) volume *= real((work.*axis).count);
    return volume;
  }
  static void require(bool holds, const Node& node, const char* rule, const char* breach) {
    if (!holds)
      fail_simulation("the program breaks the rule of {} at {}: {}", rule, quote(node.name),
                      breach);
  }
  void require(bool holds, const Task& task, const char* rule, const char* breach) const {
    require(holds, leader_of(task.layer), rule, breach);
  }
  const Node& leader_of(size_t layer) const {
    return graph_.node(program_.layers[layer].nodes.at(0));
  }

  const Graph& graph_;
  const Parameters& chip_;
  const Program& program_;
  std::vector<std::vector<const Task*>> tasks_;  ///< Of each layer.
};

}  // namespace

void verify(const Graph& graph, const Parameters& chip, const Program& program) {
  const Audit audit(graph, chip, program);
  audit.check_operators();
  audit.check_transfers();
  audit.check_ocm();
  for (size_t layer = 0; layer < program.layers.size(); ++layer) audit.check_array(layer);
}

}  // namespace npusim::npu
