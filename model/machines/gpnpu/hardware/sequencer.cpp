#include "machines/gpnpu/hardware/sequencer.hpp"

#include "core/containers.hpp"

namespace npusim::gpnpu {

Sequencer::Sequencer(const sc_core::sc_module_name& name, CoreState& core)
    : sc_module(name), core_(core) {
  size_t step = 0;
  for (const Region& region : core.program.regions)
    first_steps_.push_back(std::exchange(step, step + steps_of(region)));
  core.context.declare(*this, "finished_at", Statistic::Unit::cycles,
                       "When this core ended the job", [this] { return finished_at_; });
  SC_THREAD(serve);
}

void Sequencer::start(Bytes base) {
  core_.ddr_base = base;
  started_.add();
}

double Sequencer::share_done() const {
  double all = 0;
  for (const Region& region : core_.program.regions)
    all += real(region.loops.steps()) * real(core_.program.runs_of(region));
  return real(steps_) / all;
}

void Sequencer::serve() {
  for (;;) {
    started_.wait_for(finished_.value() + 1);
    core_.weights.restart();
    core_.weights_end = 0;
    run();
    finished_at_ = core_.clock.now();
    owned_ = core_.stalls.steps();
    finished_.add();
  }
}

void Sequencer::run() {
  const Program& program = core_.program;
  for (int64_t repeat = 0; repeat < program.repeats; ++repeat) {
    if (program.weights_stay) core_.weights_end = 0;
    for (size_t first = 0, end = 0; first < program.regions.size(); first = end) {
      end = end_of_branch(program.regions, first);
      run_branch(first, end);
    }
  }
}

void Sequencer::run_branch(size_t first, size_t end) {
  const Region& lead = core_.program.regions[first];
  const int64_t first_weight = core_.weights_end;
  for (int64_t slice = 0; slice < lead.branch.slices; ++slice) {
    if (lead.holds_weights) core_.weights_end = first_weight;
    core_.keeps_weights = lead.holds_weights && slice + 1 < lead.branch.slices;
    for (size_t index = first; index < end; ++index) run_region(index);
  }
}

void Sequencer::run_region(size_t index) {
  const Region& region = core_.program.regions[index];
  const sc_core::sc_time start = sc_core::sc_time_stamp();
  open_streams(region);
  wait(core_.stalls.launch(first_steps_[index], Cycles(ceil_to_int(core_.chip.launch_cycles))));
  dispatch(region);
  drain();
  probe_.step_since(start, index);
}

void Sequencer::open_streams(const Region& region) {
  core_.flows.clear();
  for (const Stream& stream : region.streams) {
    core_.flows.emplace_back(stream, core_.watchdog, core_.flows_changed);
  }
  core_.weights_start = core_.weights_end;
  core_.weights_end += region.fetched_weights().count();
  core_.flows_changed.notify(sc_core::SC_ZERO_TIME);
}

void Sequencer::dispatch(const Region& region) {
  const Loops& loops = region.loops;
  for (int64_t step = 0; step < loops.steps(); ++step, ++steps_) {
    const auto happens = [&](const Transfer& transfer) {
      return loops.happens(transfer.cadence, step);
    };
    const bool stores = any_of(region.stores, happens);
    // A buffer is free again once the step that last used it is done with it.
    if (any_of(region.loads, happens)) {
      to_loader.write({&region, step, steps_, 0, steps_ + 1 - region.buffering.loads, 0});
      ++loads_;
    }
    to_array.write(
        {&region, step, steps_, loads_, 0, stores ? stores_ + 1 - region.buffering.stores : 0});
    if (stores) {
      to_storer.write({&region, step, steps_, 0, steps_ + 1, 0});
      ++stores_;
    }
  }
}

void Sequencer::drain() {
  core_.executed.wait_for(steps_);
  core_.stalls.waits_for(StallTracker::Unit::storer);
  core_.stores.wait_for(stores_);
  for (Flow& flow : core_.flows) {
    if (flow.stream.writes) core_.stalls.on_ddr([&] { flow.emptied.wait_for(flow.total()); });
  }
}

}  // namespace npusim::gpnpu
