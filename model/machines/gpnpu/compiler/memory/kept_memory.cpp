#include "machines/gpnpu/compiler/memory/kept_memory.hpp"

#include "graph/state.hpp"
#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"
#include "machines/gpnpu/compiler/regions/attention_region.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim::gpnpu {
namespace {

/// Whether `size` can be kept within its `share`, and leave the rings and more to work in.
bool can_keep(const Parameters& chip, Bytes size, double share) {
  return size <= ocm_share(chip, share) && size + ring_budget(chip) < chip.working_ocm();
}

bool keep(Parameters& chip, Bytes size, double share) {
  if (size.zero() || !can_keep(chip, size, share)) return false;
  chip.kept.size += aligned(size);
  return true;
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
  if (keep(chip, all, chip.handed_on_share)) chip.kept.largest_handed_on = largest / job.copies;
}

/// A block's repetitions share one program, so either all their weights are resident or none are.
/// The job's program places its own, and the others lie in the kept memory.
void keep_weights_of_blocks(Parameters& chip, Bytes of_the_workload, const Job& job) {
  const bool keeps_all =
      chip.resident_weights && can_keep(chip, of_the_workload, chip.resident_share);
  const Bytes held = keeps_all ? of_the_workload : job.weights.size;
  const bool fits = !held.zero() && can_keep(chip, held, chip.resident_share);
  chip.resident_weights = keeps_all || (fits && job.weights.have_arrived);
  if (!fits) return;
  const Bytes own = storage_of(job.workload.graph, chip.precision).weights;
  chip.kept.size += aligned(held - std::min(own, held));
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
  // A language model's state begins and ends with its request.
  if (time == KeptFor::ever || workload.generation) {
    chip.kept.holds_recurrent_state =
        keep(chip, all.recurrent_state * workload.copies, chip.recurrent_state_share);
    chip.kept.holds_caches =
        keep(chip, (all.state - all.recurrent_state - unread) * workload.copies, chip.state_share);
  }
  keep_handed_on(chip, job.workload);
  if (workload.has_blocks()) keep_weights_of_blocks(chip, all.weights, job);
  return chip;
}

}  // namespace npusim::gpnpu
