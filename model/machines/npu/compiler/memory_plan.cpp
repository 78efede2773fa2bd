#include "machines/npu/compiler/memory_plan.hpp"

#include "core/containers.hpp"

namespace npusim::npu {
namespace {

constexpr int64_t kDdrAlignment = 4096;

/// For each tensor, the first of those that views tie it to.
std::vector<TensorId> roots_of(const Graph& graph, const std::vector<NodeId>& views) {
  std::vector<TensorId> roots = sequence<TensorId>(0, count_of(graph.tensors()));
  const auto root_of = [&](TensorId id) {
    while (roots[id] != id) id = roots[id] = roots[roots[id]];
    return id;
  };
  for (const NodeId view : views) {
    std::vector<TensorId> tied = graph.node(view).outputs;
    append(tied, graph.variable_inputs(graph.node(view)));
    for (const TensorId id : tied) {
      const TensorId first = root_of(id);
      const TensorId second = root_of(tied[0]);
      roots[std::max(first, second)] = std::min(first, second);
    }
  }
  return mapped(sequence<TensorId>(0, count_of(roots)), root_of);
}

}  // namespace

MemoryPlan::MemoryPlan(const Graph& graph, const Layouts& layouts, const std::vector<NodeId>& views)
    : layouts_(layouts), offsets_(graph.tensors().size()) {
  std::vector<int64_t> filled;
  const std::vector<TensorId> roots = roots_of(graph, views);
  for (TensorId id = 0; id < count_of(roots); ++id) {
    buffer_of_.push_back(roots[id] == id ? add_buffer(false) : buffer_of_[roots[id]]);
    const size_t buffer = buffer_of_.back();
    filled.resize(buffers_.size());
    const Tensor& tensor = graph.tensor(id);
    const Node* producer = graph.producer(id);
    const bool is_a_view = producer != nullptr && layouts.is_a_view(*producer);
    if (producer == nullptr || (is_a_view && graph.variable_inputs(*producer).empty()))
      buffers_[buffer].is_given = true;
    if (buffers_[buffer].is_given || tensor.is_output) must_be_in_ddr_[buffer] = true;
    if (!is_a_view)
      offsets_[id] = std::exchange(filled[buffer], filled[buffer] + layouts.bytes(id));
  }
}

Transfers MemoryPlan::transfer(TensorId tensor, int64_t bytes, double share) {
  if (bytes == 0) return {};
  const int64_t size = layouts_.bytes(tensor);
  const int64_t within = std::max<int64_t>(std::min(saturate(share * real(size)), size - bytes), 0);
  return {{buffer_of_[tensor], offsets_[tensor] + within, bytes}};
}

size_t MemoryPlan::add_buffer(bool is_given) {
  buffers_.push_back({{}, false, is_given, std::numeric_limits<int64_t>::max(), -1});
  must_be_in_ddr_.push_back(is_given);
  return buffers_.size() - 1;
}

void MemoryPlan::place(Program& program, const Parameters& chip) {
  std::vector<size_t> by_first_use;
  for (const Task& task : program.tasks) {
    for (const Transfers* transfers : task.transfers()) {
      for (const Transfer& transfer : *transfers) {
        Buffer& buffer = buffers_[transfer.buffer];
        if (buffer.last < 0) by_first_use.push_back(transfer.buffer);
        buffer.last = static_cast<int64_t>(task.layer);
        buffer.first = std::min(buffer.first, buffer.last);
        buffer.span.size = std::max(buffer.span.size, Bytes(transfer.offset + transfer.bytes));
        if (task.engine == Engine::fallback) must_be_in_ddr_[transfer.buffer] = true;
      }
    }
  }
  SpaceAllocator ocm(count_of(program.layers), Bytes(chip.ocm));
  for (const size_t index : by_first_use) {
    Buffer& buffer = buffers_[index];
    const std::optional<Span> span = must_be_in_ddr_[index]
                                         ? std::nullopt
                                         : ocm.place(buffer.span.size, buffer.first, buffer.last);
    buffer.is_on_chip = span.has_value();
    buffer.span.address = span ? span->address : program.ddr_size;
    if (!span) program.ddr_size += Bytes(round_up(buffer.span.size.count(), kDdrAlignment));
  }
  program.ocm_in_use = mapped(sequence<int64_t>(0, count_of(program.layers)),
                              [&](int64_t layer) { return ocm.live_bytes(layer); });
  program.buffers = std::move(buffers_);
}

}  // namespace npusim::npu
