#include "machines/cube/compiler/compile.hpp"

#include <map>

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/cube/compiler/tiling.hpp"

namespace npusim::cube {
namespace {

/// Gives each result as much of the L2 as is free, until its last reader is done. The rest of it,
/// and all inputs, outputs and weights, are in DDR.
class L2Plan {
 public:
  L2Plan(const OpGraph& graph, const Parameters& chip)
      : graph_(graph),
        size_(chip.l2),
        reserve_(saturate(chip.l2.real() * chip.l2_reserve)),
        used_(chip.kept),
        peak_(chip.kept),
        held_(graph.buffers.size()),
        addresses_(mapped(graph.buffers, [&](const Buffer& b) { return allocate(b.bytes()); })),
        unread_(mapped(graph.buffers, [](const Buffer& b) { return count_of(b.readers); })) {}

  Bytes spare() const { return size_ - used_; }
  Bytes peak() const { return peak_; }
  Footprint footprint(BufferId id) const {
    const Buffer& buffer = graph_.buffers[id];
    return footprint_at(addresses_[id], buffer.bytes(),
                        buffer.is_kept ? Bytes() : buffer.bytes() - held_[id]);
  }
  /// Allocates DDR for constants that only one kernel reads.
  Footprint constants(Bytes size, Bytes in_ddr) {
    return footprint_at(allocate(size), size, in_ddr);
  }

  void place(BufferId id) {
    if (!graph_.buffers[id].is_output)
      held_[id] = std::clamp(spare() - reserve_, Bytes(), graph_.buffers[id].bytes());
    used_ += held_[id];
    peak_ = std::max(peak_, used_);
  }

  /// An elementwise result takes the place of an operand that nothing else will read.
  void overwrite_if_last(BufferId id) {
    if (unread_[id] == 1) used_ -= std::exchange(held_[id], Bytes());
  }

  /// Weights that a loop's turns share stay in the L2 from its first turn to its last.
  Footprint weights_footprint(const Node& node, Bytes size) {
    const Graph& graph = graph_.workload->graph;
    const auto weights = std::find_if(node.inputs.begin(), node.inputs.end(),
                                      [&](TensorId id) { return graph.tensor(id).is_constant(); });
    if (node.turn == 0 || weights == node.inputs.end()) return constants(size, size);
    const auto [entry, is_first] =
        held_weights_.try_emplace(*weights, std::clamp(spare() - reserve_, Bytes(), size));
    if (is_first) peak_ = std::max(peak_, used_ += entry->second);
    Footprint footprint = constants(size, is_first ? size : size - std::min(entry->second, size));
    if (graph.tensor(*weights).consumers.back() == graph.id_of(node))
      used_ -= std::exchange(entry->second, Bytes());
    return footprint;
  }

  void finish(const Op& op) {
    std::vector<BufferId> done;
    for (const BufferId id : op.inputs) append_once(done, id);
    for (const BufferId id : done) --unread_[id];
    append(done, op.outputs);
    for (const BufferId id : done) {
      if (unread_[id] == 0) used_ -= std::exchange(held_[id], Bytes());
    }
  }

 private:
  Bytes allocate(Bytes size) {
    constexpr int64_t alignment = 512;
    return std::exchange(ddr_used_, ddr_used_ + Bytes(round_up(size.count(), alignment)));
  }
  static Footprint footprint_at(Bytes address, Bytes size, Bytes in_ddr) {
    if (in_ddr.zero()) return {size, in_ddr};
    return {size, in_ddr, {{{address, in_ddr}, {}, Bytes(), in_ddr}}};
  }

  const OpGraph& graph_;
  Bytes ddr_used_;
  Bytes size_;
  Bytes reserve_;
  Bytes used_;
  Bytes peak_;
  std::vector<Bytes> held_;
  std::vector<Bytes> addresses_;  ///< In DDR.
  std::vector<int64_t> unread_;
  std::map<TensorId, Bytes> held_weights_;
};

/// A group's vector work and traffic. Results that only the group reads never leave the UB, which
/// is the whole gain of fusion.
VectorSide vector_side(const OpGraph& graph, const std::vector<OpId>& group, L2Plan& l2) {
  VectorSide side;
  std::vector<BufferId> read;
  for (const OpId id : group) {
    const Op& op = graph.ops[id];
    side.passes += op.passes;
    side.instructions += std::max<int64_t>(
        ceil_to_int(std::min(op.passes / real(graph.result(id).elements), 16.0)), 1);
    if (op.uses_the_cube()) {
      // An int8 result is scaled and rounded on its way out.
      if (op.precision == Precision::int8) side.passes += 2 * real(graph.result(id).elements);
      continue;
    }
    if (!op.nodes.empty() && graph.node(id).is_any({"NonMaxSuppression", "EfficientNMS"})) {
      // Each round needs the one before, so an image's boxes stay on one core.
      const Suppression sizes = suppression_of(graph.workload->graph.signature(graph.node(id)));
      side.most_cores = sizes.images * graph.copies;
      side.serial_instructions =
          side.most_cores * (sizes.kept + sizes.classes) * graph.node(id).op->arithmetic.simple;
    }
    side.in += l2.constants(op.constants, op.constants);
    for (const BufferId input : op.inputs) {
      if (contains(group, graph.buffers[input].writer) || contains(read, input)) continue;
      read.push_back(input);
      side.in += l2.footprint(input).part(input == op.inputs[0] ? op.input_share : 1);
    }
  }
  for (const OpId id : group) {
    for (const BufferId input : graph.ops[id].inputs) {
      if (graph.ops[id].kind == Op::Kind::elementwise || graph.ops[id].is_in_place)
        l2.overwrite_if_last(input);
    }
  }
  for (const OpId id : group) {
    for (const BufferId output : graph.ops[id].outputs) {
      const Buffer& buffer = graph.buffers[output];
      if (!buffer.is_output &&
          all_of(buffer.readers, [&](OpId reader) { return contains(group, reader); }))
        continue;
      l2.place(output);
      side.out += l2.footprint(output);
    }
  }
  return side;
}

Kernel tiled(const Op& op, const Gemm& gemm, const Footprint& left, const Footprint& right,
             const VectorSide& side, Bytes spare_l2, CubeTiler& tiler) {
  std::optional<Kernel> kernel = tiler.tile(gemm, left, right, side, spare_l2);
  if (!kernel)
    cannot_run(op.name, quote(op.name) + ": no tile fits the core's buffers",
               "enlarge l1.size and ub.size");
  return std::move(*kernel);
}

/// One step is tiled as a product, and a second direction runs after the first. The state goes
/// through the L2 to all cores, and the weights stay in the cores' L1 where they fit, or else in
/// the L2.
Kernel recurrent_kernel(const OpGraph& graph, OpId id, VectorSide side, L2Plan& l2,
                        CubeTiler& tiler, const Parameters& chip) {
  const Op& op = graph.ops[id];
  const Recurrence sizes = recurrence_of(graph.workload->graph.signature(graph.node(id)));
  const int64_t steps = sizes.steps * sizes.directions;
  const Gemm gemm = gemm_of(graph, id);
  const Bytes state = graph.buffers[op.outputs[1]].bytes() / sizes.directions;
  side.passes /= real(steps);
  side.out.in_ddr = std::min(side.out.in_ddr / steps, state);
  side.out.bytes = state;
  Footprint left{state, Bytes()};
  if (!op.inputs.empty()) left += l2.footprint(op.inputs[0]).part(ratio(1, sizes.steps));
  const Bytes weights = gemm.stored_right_bytes();
  Footprint right = l2.constants(weights, weights);
  right.in_ddr = std::max(weights - l2.spare(), Bytes());
  Kernel kernel = tiled(op, gemm, left, right, side, l2.spare(), tiler);
  kernel.turns = steps;
  kernel.later_into_l1 = kernel.into_l1;
  for (size_t i = 0; i < kernel.into_l1.size(); ++i) {
    Traffic& first = kernel.into_l1[i];
    if (!first.is_weights) continue;
    // The first turn stands for the loading of each direction's weights.
    first.ddr = std::max(first.ddr, weights) * sizes.directions;
    if (first.per_core <= chip.l1 * 3 / 4) kernel.later_into_l1[i] = {};
    first.per_core = first.per_core * sizes.directions;
  }
  return kernel;
}

Kernel kernel_for(const OpGraph& graph, const std::vector<OpId>& group, L2Plan& l2,
                  CubeTiler& tiler, const Parameters& chip) {
  const VectorSide side = vector_side(graph, group, l2);
  const Op& first = graph.ops[group[0]];
  if (first.is_in_place) return Kernel::none();
  if (!first.uses_the_cube()) return tile_vector_kernel(side, chip);
  if (first.kind == Op::Kind::recurrence)
    return recurrent_kernel(graph, group[0], side, l2, tiler, chip);
  const Gemm gemm = gemm_of(graph, group[0]);
  const auto operand = [&](size_t index, Bytes needed) {
    if (index >= first.inputs.size()) return l2.constants(needed, needed);
    const Footprint whole = l2.footprint(first.inputs[index]);
    return whole.part(std::min(needed.real() / whole.bytes.real(), 1.0));
  };
  if (first.kind == Op::Kind::attention) {
    const Pattern::Attention& sizes = first.attention;
    const Bytes each_element(gemm.groups * sizes.visibility.keys *
                             graph.buffers[first.inputs[1]].width);
    Footprint cache = operand(1, each_element * sizes.key_size);
    Footprint values = operand(2, each_element * sizes.value_size);
    // Values that are a part of the keys have arrived with them.
    if (first.inputs[1] == first.inputs[2] && sizes.value_size < sizes.key_size)
      values = {values.bytes, Bytes()};
    cache += values;
    return tiled(first, gemm, l2.footprint(first.inputs[0]), cache, side, l2.spare(), tiler);
  }
  if (first.kind == Op::Kind::scan) {
    Footprint others = l2.constants(first.constants, first.constants);
    for (size_t i = 1; i < first.inputs.size(); ++i) others += l2.footprint(first.inputs[i]);
    return tiled(first, gemm, l2.footprint(first.inputs.at(0)), others, side, l2.spare(), tiler);
  }
  const bool squares = first.inputs.size() == 1 && first.constants.zero();
  const bool has_weights = first.inputs.size() == 1 && !squares;
  const Footprint left =
      operand(0, Bytes(ceil_to_int(gemm.left_bytes(gemm.m) * real(gemm.groups))));
  return tiled(first, gemm, left,
               has_weights ? l2.weights_footprint(graph.node(group[0]), gemm.stored_right_bytes())
                           : operand(squares ? 0 : 1, gemm.right_bytes()),
               side, l2.spare(), tiler);
}

/// The kernel with up to `bytes` of its weights read from the L2 in place of DDR.
Kernel with_weights_in_the_l2(Kernel kernel, Bytes bytes) {
  for (Traffic& operand : kernel.into_l1) {
    if (operand.is_weights) operand.ddr -= std::min(operand.ddr, bytes);
  }
  return kernel;
}

/// Gives the part of the L2 that results never need to the weights that save most for their size.
void keep_weights(Program& program, const OpGraph& graph,
                  const std::vector<std::vector<OpId>>& groups, const Parameters& chip) {
  std::multimap<double, std::pair<size_t, Bytes>, std::greater<>> by_gain;
  for (size_t i = 0; i < groups.size(); ++i) {
    const Op& op = graph.ops[groups[i][0]];
    const Kernel& kernel = program.kernels[i];
    if (!kernel.multiplies() || kernel.turns > 1 || op.inputs.size() != 1 || op.constants.zero() ||
        graph.node(groups[i][0]).is(Family::experts))
      continue;
    const Bytes size = gemm_of(graph, groups[i][0]).stored_right_bytes();
    const double gain =
        estimate(kernel, chip) - estimate(with_weights_in_the_l2(kernel, size), chip);
    by_gain.emplace(gain / size.real(), std::pair(i, size));
  }
  const Bytes room = Bytes(saturate(chip.l2.real() * (1 - chip.l2_reserve))) - program.l2_peak;
  for (const auto& [gain, weights] : by_gain) {
    const Bytes kept = std::min(weights.second, room - program.resident_weights);
    if (kept <= Bytes()) break;
    program.kernels[weights.first] = with_weights_in_the_l2(program.kernels[weights.first], kept);
    program.resident_weights += kept;
  }
}

Program compile_slice(const OpGraph& graph, const std::vector<std::vector<OpId>>& groups,
                      CubeTiler& tiler, const Parameters& chip) {
  Program program;
  L2Plan l2(graph, chip);
  for (const std::vector<OpId>& group : groups) {
    program.kernels.push_back(kernel_for(graph, group, l2, tiler, chip));
    program.kernels.back().cpu_time = graph.ops[group[0]].cpu_time;
    program.kernels.back().l2_in_use = chip.l2 - l2.spare();
    for (const OpId op : group) l2.finish(graph.ops[op]);
  }
  const Graph& source = graph.workload->graph;
  program.starts_a_network =
      !graph.workload->independent &&
      !any_of(source.inputs(), [&](TensorId id) { return source.tensor(id).is_handed_on; });
  program.l2_peak = l2.peak();
  if (chip.resident_weights) keep_weights(program, graph, groups, chip);
  program.slices = ceil_div(graph.workload->copies, graph.copies);
  return program;
}

double estimate(const Program& program, const Parameters& chip) {
  double cycles = 0;
  for (const Kernel& kernel : program.kernels)
    if (kernel.is_launched())
      cycles += (chip.launch_time + kernel.cpu_time) * chip.clock.real() +
                estimate(kernel, chip) * real(kernel.turns);
  return cycles * real(program.slices);
}

Alternative slicing_of(const Program& program, const Parameters& chip) {
  return {counted(program.slices, "slice"), estimate(program, chip)};
}

}  // namespace

Program compile(const OpGraph& graph, const std::vector<std::vector<OpId>>& groups,
                CubeTiler& tiler, const Parameters& chip) {
  Program best = compile_slice(graph, groups, tiler, chip);
  std::optional<Alternative> runner_up;
  // Slices are all alike, so where their size does not divide the batch, the last is padded.
  for (int64_t size = graph.copies - 1; chip.slice_batch && size >= 1; --size) {
    if (graph.copies % size != 0 && (size & (size - 1)) != 0) continue;
    const int64_t slices = ceil_div(graph.copies, size);
    Program other =
        compile_slice(assign_layouts(*graph.workload, chip, slices), groups, tiler, chip);
    if (estimate(other, chip) < estimate(best, chip)) std::swap(best, other);
    if (!runner_up || estimate(other, chip) < runner_up->estimate)
      runner_up = slicing_of(other, chip);
  }
  if (!is_logged(Verbosity::decisions)) return best;
  if (runner_up) log_decision("slicing of the batch", slicing_of(best, chip), runner_up);
  for (size_t i = 0; i < groups.size(); ++i) {
    const Kernel& kernel = best.kernels[i];
    if (kernel.multiplies())
      log_decision("tiling of " + quote(graph.ops[groups[i][0]].name), alternative_of(kernel, chip),
                   kernel.runner_up);
  }
  return best;
}

}  // namespace npusim::cube
