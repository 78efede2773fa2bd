#include "machines/gpnpu/compiler/memory/kept_memory.hpp"

#include "graph/state.hpp"
#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"
#include "machines/gpnpu/compiler/regions/attention_region.hpp"
#include "workloads/language_model.hpp"

namespace npusim::gpnpu {
namespace {

/// Whether `size` can be kept within its `share`, and leave the rings and more to work in.
bool can_keep(const Parameters& chip, Bytes size, double share) {
  return size <= ocm_share(chip, share) && size + ring_budget(chip) < chip.working_ocm();
}

/// Keeps the tensors that pass between blocks in the OCM. Not where cores split a frame, since a
/// block's result is then spread over them differently from how the next block needs it.
void keep_handed_on(Parameters& chip, const Workload& job) {
  if (chip.cores_of_a_batch() > 1) return;
  // A block takes one such tensor and gives one.
  const Bytes largest = ocm_share(chip, chip.handed_on_share) / 2;
  Bytes all;
  for (const Tensor& tensor : job.graph.tensors()) {
    if (!tensor.is_handed_on) continue;
    const Node& user =
        job.graph.node(tensor.producer == kNoNode ? tensor.consumers[0] : tensor.producer);
    const Bytes size = Bytes(tensor.type.elements()) * job.copies *
                       private_bytes(tensor, precision_of(job.graph, user, chip.precision));
    if (size <= largest) all += aligned(size);
  }
  if (all.zero() || !can_keep(chip, all, chip.handed_on_share)) return;
  chip.kept.size += all;
  chip.kept.largest_handed_on = largest / job.copies;
}

}  // namespace

bool has_anything_to_keep(const Workload& workload) {
  const auto is_state = [](const Tensor& tensor) { return tensor.is_state; };
  return !workload.independent &&
         (workload.has_blocks() || any_of(workload.graph.tensors(), is_state));
}

Parameters with_kept_memory(Parameters chip, const Workload& workload, const Job& job,
                            KeptFor time) {
  if (time != KeptFor::ever && workload.has_blocks()) chip.resident_weights = false;
  if (time == KeptFor::no_time || !has_anything_to_keep(workload)) return chip;
  const Storage all = workload.generation ? workload.generation->storage(chip.precision)
                                          : storage_of(workload.graph, chip.precision);
  const Bytes unread = workload.generation ? Bytes() : unread_state(workload.graph, chip);
  const Bytes state = (all.state - unread) * workload.copies;
  // A language model's cache begins and ends with its request.
  const bool state_lasts = time == KeptFor::ever || workload.generation;
  chip.kept.holds_state = state_lasts && !state.zero() && can_keep(chip, state, chip.state_share);
  if (chip.kept.holds_state) chip.kept.size = aligned(state);
  keep_handed_on(chip, job.workload);
  if (!chip.resident_weights || !workload.has_blocks()) return chip;
  // A block's repetitions share one program, so either all their weights are resident or none are.
  chip.resident_weights = can_keep(chip, all.weights, chip.resident_share);
  const Bytes own = storage_of(job.workload.graph, chip.precision).weights;
  if (chip.resident_weights) chip.kept.size += aligned(all.weights - std::min(own, all.weights));
  return chip;
}

}  // namespace npusim::gpnpu
