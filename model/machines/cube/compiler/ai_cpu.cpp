#include "machines/cube/compiler/ai_cpu.hpp"

#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "graph/geometry.hpp"

namespace npusim::cube {
namespace {

bool is_refused_by_the_cores(const Graph& graph, const Node& node, const Parameters& chip) {
  if (!node.is("TopK")) return node.is_any({"GatherElements", "NonZero"});
  return graph.shape(node.outputs[0])[reduced_axes(graph.signature(node))[0]] > chip.top_k_on_cores;
}

}  // namespace

std::vector<bool> nodes_on_the_cpu(const Graph& graph, const Parameters& chip) {
  std::vector<bool> on_the_cpu;
  // The AI CPU writes 64-bit indices. The cores can look up by them but cannot compute on them, so
  // such arithmetic stays on the AI CPU.
  const auto is_a_wide_index = [&](TensorId id) {
    const Tensor& tensor = graph.tensor(id);
    return tensor.type.data == DataType::i64 && tensor.producer != kNoNode &&
           on_the_cpu[tensor.producer];
  };
  for (const Node& node : graph.nodes()) {
    const bool works_on_one = node.is(Family::indexed) ? is_a_wide_index(node.inputs[0])
                                                       : any_of(node.inputs, is_a_wide_index);
    on_the_cpu.push_back(node.kernel == nullptr &&
                         (works_on_one || is_refused_by_the_cores(graph, node, chip)));
  }
  return on_the_cpu;
}

double cpu_seconds(const Graph& graph, const Node& node, int64_t copies, const Parameters& chip) {
  const TensorId handled = node.is_any({"TopK", "NonZero"}) ? node.inputs[0] : node.outputs[0];
  const int64_t frames = frames_of(graph);
  const int64_t rounds = ceil_div(checked_mul(frames, copies), chip.cpu_cores);
  return chip.cpu_launch_time +
         real(rounds) * ratio(graph.elements(handled), frames) * chip.cpu_element_time;
}

}  // namespace npusim::cube
