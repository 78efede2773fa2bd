#include <numeric>

#include "graph/storage.hpp"
#include "machines/cube/compiler/tiling.hpp"
#include "machines/cube/compiler/vector_costs.hpp"

namespace npusim::cube {
namespace {

Gemm convolution_gemm(const OpGraph& ops, OpId id) {
  const Graph& graph = ops.workload->graph;
  const Op& op = ops.ops[id];
  const Node& node = ops.node(id);
  Gemm gemm;
  gemm.window = window_of(graph.signature(node));
  gemm.transposed = node.is("ConvTranspose");
  const Shape& input = graph.shape(node.inputs[0]);
  const Shape& output = graph.shape(node.outputs[0]);
  const int64_t width = activation_bytes(op.precision);
  const int64_t channels = input[1] / gemm.window.groups;
  const int64_t filters = output[1] / gemm.window.groups;
  // Groups with few channels are merged into one block-diagonal product.
  const int64_t block = kBlockBytes / width;
  const int64_t merged = std::min(gemm.window.groups, std::lcm(block / std::gcd(channels, block),
                                                               kBlock / std::gcd(filters, kBlock)));
  const bool small =
      !op.inputs.empty() && ops.buffers[op.inputs[0]].layout == Layout::small_channel;
  gemm.groups = ceil_div(gemm.window.groups, merged);
  gemm.pixel_bytes = round_up(channels * merged, small ? 4 : block) * width;
  gemm.depth_bytes = round_up(checked_mul(gemm.pixel_bytes, gemm.window.taps()), kBlockBytes);
  gemm.n = round_up(filters * merged, kBlock);
  // A transposed convolution runs as a plain one over an input with zeros put in.
  const int64_t pixels = std::max(span_of(output, 2, count_of(output)),
                                  gemm.transposed ? span_of(input, 2, count_of(input)) : 1);
  gemm.m = checked_mul(round_up(pixels, kBlock), output[0] * ops.copies);
  return gemm;
}

/// One step: the input and the last state side by side, times the weights of all gates.
Gemm recurrence_gemm(const OpGraph& ops, OpId id) {
  const Recurrence sizes = recurrence_of(ops.workload->graph.signature(ops.node(id)));
  const int64_t width = activation_bytes(ops.ops[id].precision);
  Gemm gemm;
  gemm.m = round_up(checked_mul(sizes.batch, ops.copies), kBlock);
  gemm.n = sizes.gates * round_up(sizes.hidden, kBlock);
  gemm.depth_bytes = gemm.pixel_bytes =
      round_up(sizes.inputs * width, kBlockBytes) + round_up(sizes.hidden * width, kBlockBytes);
  return gemm;
}

Gemm matrix_gemm(int64_t groups, int64_t m, int64_t n, int64_t k, Precision precision) {
  Gemm gemm;
  gemm.groups = groups;
  gemm.m = round_up(m, kBlock);
  gemm.n = round_up(n, kBlock);
  gemm.depth_bytes = gemm.pixel_bytes = round_up(k * activation_bytes(precision), kBlockBytes);
  return gemm;
}

/// Attention's two products as one, whose depth is a key plus a value. The scores stay in the core.
Gemm attention_gemm(const OpGraph& graph, const Op& op) {
  const Pattern::Attention& sizes = op.attention;
  Gemm gemm = matrix_gemm(checked_mul(sizes.heads, graph.copies), sizes.queries,
                          keys_of_a_tile(sizes), sizes.key_size + sizes.value_size, op.precision);
  gemm.width = activation_bytes(op.precision);
  if (const int64_t stored = graph.buffers[op.inputs[1]].width; stored != gemm.width)
    gemm.packing = ratio(stored, gemm.width);
  return gemm;
}

/// One block of one head: its reads and its update of the state, and the products of its own tokens
/// with each other, as one product with their MACs.
Gemm scan_gemm(const OpGraph& graph, OpId op) {
  const Scan scan = scan_of(graph.workload->graph.signature(graph.node(op)));
  const int64_t block = tokens_of_a_block(scan);
  const int64_t within_block = block + ceil_div(block * scan.key_size, scan.value_size);
  return matrix_gemm(
      product(Shape{scan.batch, scan.heads, graph.copies, ceil_div(scan.tokens, block)}), block,
      scan.value_size, scan.key_size + scan.reads() * (scan.key_size + within_block),
      graph.ops[op].precision);
}

Gemm product_gemm(const OpGraph& graph, OpId op) {
  const Graph& source = graph.workload->graph;
  const Node& node = graph.node(op);
  if (node.is(Family::experts)) {
    const Routing routing = routing_of(source.signature(node));
    return matrix_gemm(routing.experts, routing.rows_of_each(), routing.n, routing.k,
                       graph.ops[op].precision);
  }
  Contraction sizes = contraction_of(source.signature(node));
  const bool left_fixed = source.tensor(node.inputs[0]).is_constant();
  const bool right_fixed = source.tensor(node.inputs[1]).is_constant();
  if (left_fixed) std::swap(sizes.m, sizes.n);
  // Weights that every product of a batch shares make it one tall product.
  const int64_t weights = source.elements(node.inputs[left_fixed ? 0 : 1]) / (sizes.k * sizes.n);
  const int64_t products = checked_mul(sizes.batch, graph.copies);
  const int64_t groups =
      left_fixed || right_fixed ? std::clamp<int64_t>(weights, 1, products) : products;
  // Each matrix in FRACTAL_NZ is padded by itself.
  if (graph.result(op).layout == Layout::fractal_nz) sizes.m = round_up(sizes.m, kBlock);
  return matrix_gemm(groups, checked_mul(sizes.m, ceil_div(products, groups)), sizes.n, sizes.k,
                     graph.ops[op].precision);
}

}  // namespace

Gemm gemm_of(const OpGraph& graph, OpId id) {
  const Op& op = graph.ops[id];
  if (op.kind == Op::Kind::attention) return attention_gemm(graph, op);
  if (op.kind == Op::Kind::scan) return scan_gemm(graph, id);
  Gemm gemm = op.kind == Op::Kind::recurrence    ? recurrence_gemm(graph, id)
              : op.kind == Op::Kind::convolution ? convolution_gemm(graph, id)
                                                 : product_gemm(graph, id);
  gemm.width = activation_bytes(op.precision);
  const Node& node = graph.node(id);
  if (!weights_of(graph.workload->graph, node)) return gemm;
  const Precision asked = precision_of(graph.workload->graph, node, Precision::fp16);
  const int64_t k = gemm.depth_bytes / gemm.width;
  if (const Bytes stored = stored_size(node, asked, k, k); stored != Bytes(gemm.depth_bytes))
    gemm.packing = stored.real() / real(gemm.depth_bytes);
  return gemm;
}

double Gemm::left_bytes(int64_t rows) const {
  double pixels = 1;
  double outputs = real(rows);
  for (size_t index = 0; index < window.axes.size(); ++index) {
    const WindowAxis axis = window.from_last(index);
    const double along = std::min(outputs, real(axis.output));
    const double step =
        transposed ? ratio(1, axis.stride) : real(std::min(axis.stride, axis.extent()));
    const double reach = real(transposed ? ceil_div(axis.extent(), axis.stride) : axis.extent());
    pixels *= std::min((along - 1) * step + reach, real(axis.input));
    outputs /= along;
  }
  return pixels * outputs * real(pixel_bytes);
}

}  // namespace npusim::cube
