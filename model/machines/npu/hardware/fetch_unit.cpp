#include "machines/npu/hardware/fetch_unit.hpp"

namespace npusim::npu {

FetchUnit::FetchUnit(const sc_core::sc_module_name& name, RunContext& context,
                     const Parameters& chip, MemoryLink& memory)
    : sc_module(name),
      chip_(chip),
      memory_(memory),
      clock_(context.clock),
      probe_(context.probe(this->name())),
      input_{{"bytes of input", context.watchdog}},
      weights_{{"bytes of weights", context.watchdog}} {
  SC_THREAD(store);
}

int64_t FetchUnit::burst_for(int64_t total, const Parameters& chip) {
  constexpr int64_t usual_bursts = 32;
  return std::min(std::max(chip.in_atoms(total / usual_bursts), 4 * chip.atom),
                  chip.fetch_queue / 4 * chip.atom);
}

void FetchUnit::start(const Task& task) {
  task_ = &task;
  freed_ = 0;
  for (const auto& [source, transfers] :
       {std::pair(&input_, &task.input), std::pair(&weights_, &task.weights)}) {
    source->stored_before = source->stored.value();
    source->requested = Cursor(*transfers);
  }
  request_more();
}

void FetchUnit::free_weights(int64_t bytes) {
  freed_ += bytes;
  request_more();
}

int64_t FetchUnit::next_weights() const {
  const ArrayWork& work = task_->array;
  const Cursor& requested = weights_.requested;
  const int64_t of_next_group = freed_ + work.group_bytes - requested.done();
  const int64_t room = freed_ + work.weight_banks * chip_.bank_bytes() - requested.done();
  return std::min(requested.left(), of_next_group > 0 ? of_next_group : room);
}

void FetchUnit::request_more() {
  while (asked_for_ < chip_.fetch_queue * chip_.atom) {
    const Cursor& input = input_.requested;
    const int64_t weights = next_weights();
    const int64_t burst = burst_for((input.left() > 0 ? input : weights_.requested).total(), chip_);
    if (input.left() > 0 && (weights == 0 || input.done() <= weights_.requested.done())) {
      request(input_, burst);
    } else if (weights > 0) {
      request(weights_, std::min(burst, weights));
    } else {
      return;
    }
  }
}

void FetchUnit::request(Source& source, int64_t bytes) {
  const Transfer transfer = source.requested.take(bytes);
  asked_for_ += transfer.bytes;
  Burst& burst = bursts_.emplace_back(Burst{&source, transfer.bytes, false});
  memory_.move(Direction::read, transfer, [this, &burst] {
    burst.has_arrived = true;
    arrival_.notify();
  });
}

/// Bursts enter the buffer in their order, and each does so while it arrives.
void FetchUnit::store() {
  for (sc_core::sc_time free_at;;) {
    while (bursts_.empty() || !bursts_.front().has_arrived) wait(arrival_);
    const Burst burst = bursts_.front();
    const double stalls = burst.source == &input_ ? task_->array.stalls : 0;
    const sc_core::sc_time busy = clock_.span(real(burst.bytes) * (1 + stalls) / chip_.fetch_width);
    wait_until(free_at + busy);
    free_at = time_now();
    probe_.since(free_at - busy, burst.source == &input_ ? "input" : "weights");
    bursts_.pop_front();
    asked_for_ -= burst.bytes;
    burst.source->stored.add(burst.bytes);
    request_more();
  }
}

}  // namespace npusim::npu
