#include "machines/gpnpu/hardware/sequencer.hpp"

#include "core/containers.hpp"

namespace npusim::gpnpu {
namespace {

/// Where a region's weights begin in their flow.
int64_t weights_before(const Program& program, Bookmark place) {
  Bytes before;
  Bytes each_repeat;
  for (size_t index = 0; index < program.regions.size(); ++index) {
    if (index == place.region) before = each_repeat;
    const Region& region = program.regions[index];
    each_repeat += region.fetched_weights() * region.weight_fetches();
  }
  return (program.weights_stay ? before : before + each_repeat * place.repeat).count();
}

}  // namespace

Sequencer::Sequencer(const sc_core::sc_module_name& name, RunContext& context,
                     const Parameters& chip, int64_t core)
    : sc_module(name),
      context_(context),
      core_(core),
      is_only_core_(chip.cores == 1),
      launch_(ceil_to_int(chip.launch_cycles)),
      ocm_(chip.ocm),
      probe_(context.probe(this->name())),
      submitted_("submitted jobs", context.watchdog) {
  context.declare(*this, "finished_at", Statistic::Unit::cycles,
                  "When this core ended its last job", [this] { return outcome_.at; });
  if (is_only_core_) memo_.emplace(context, chip);
  SC_THREAD(serve);
}

void Sequencer::submit(CoreJob job, std::function<void()> on_end) {
  job_ = std::move(job);
  on_end_ = std::move(on_end);
  at_ = job_.from;
  stop_ = job_.program->end();
  skipper->begin_job(core_, job_.is_undisturbed);
  submitted_.add();
}

void Sequencer::serve() {
  for (int64_t jobs = 1;; ++jobs) {
    submitted_.wait_for(jobs);
    run_job();
    stalls->pause(Owner::idle);
    outcome_.at = context_.clock.now() + context_.owed;
    outcome_.ledger = stalls->steps();
    skipper->end_job(core_);
    std::exchange(on_end_, nullptr)();
  }
}

void Sequencer::run_job() {
  const Program& program = *job_.program;
  begin_job();
  for (;;) {
    const size_t end = run_or_skip_regions();
    outcome_.reached =
        end < program.regions.size() ? Bookmark{at_.repeat, end} : Bookmark{at_.repeat + 1, 0};
    if (!(outcome_.reached < stop_)) break;
    at_ = outcome_.reached;
    if (at_.region == 0 && program.weights_stay) weights_end_ = 0;
  }
  signal();
  wait_for_team();
  // Weights for the regions after a stop would only hold up the save.
  streams->weights().granted = streams->weights().issued;
  move_carried_tensors(Direction::write, outcome_.reached.region);
  stalls->pause(Owner::data_external);
  outcome_.has_lost_weights_back = streams->end_job();
}

void Sequencer::begin_job() {
  const Program& program = *job_.program;
  first_steps_.clear();
  size_t step = 0;
  for (const Region& region : program.regions)
    first_steps_.push_back(std::exchange(step, step + steps_of(region)));
  weights_end_ = weights_before(program, at_);
  const bool needs_earlier_weights = program.weights_stay && at_.repeat + 1 < program.repeats;
  streams->begin_job(job_, needs_earlier_weights ? 0 : weights_end_);
  // What is fetched ahead during a region depends on how far later weights are compressed.
  skip_cache_.reset();
  if (context_.may_skip && is_only_core_ && job_.is_undisturbed &&
      program.weights.compressed.empty())
    skip_cache_.emplace(context_, program, first_steps_, *streams[0], *stalls[0]);
  if (at_.region == 0) return;
  move_carried_tensors(Direction::read, at_.region);
  signal();
  wait_for_team();
}

/// Goes on to the next place where a job can stop, and gives the region after it.
size_t Sequencer::run_or_skip_regions() {
  const Program& program = *job_.program;
  const size_t first = at_.region;
  if (const size_t end = skip_cache_ ? skip_cache_->skip_from(first) : first; end > first) {
    for (size_t index = first; index < end; ++index) pass_over(program.regions[index]);
    return end;
  }
  const size_t end = program.end_of_run(first);
  if (skip_cache_) skip_cache_->before(first, end);
  run_branch(first, end);
  if (skip_cache_) skip_cache_->after(first, end);
  return end;
}

void Sequencer::pass_over(const Region& region) {
  weights_end_ += (region.fetched_weights() * region.weight_fetches()).count();
  const int64_t steps = region.loops.steps() * region.branch.slices;
  steps_ += steps;
  executed->add(steps);
}

void Sequencer::run_branch(size_t first, size_t end) {
  const Region& lead = job_.program->regions[first];
  const int64_t first_weight = weights_end_;
  for (int64_t slice = 0; slice < lead.branch.slices; ++slice) {
    if (lead.holds_weights) weights_end_ = first_weight;
    for (size_t index = first; index < end; ++index)
      run_region(index, lead.holds_weights && slice + 1 < lead.branch.slices);
  }
}

void Sequencer::run_region(size_t index, bool keeps_weights) {
  const Region& region = job_.program->regions[index];
  if (region.waits) wait_for_team();
  const sc_core::sc_time start = time_now();
  const int64_t first_weight = weights_end_ - streams->weights().cut;
  weights_end_ += region.fetched_weights().count();
  streams->running_region = index;
  streams->open(region.streams, weights_end_);
  wait(stalls->launch(first_steps_[index], region, region.is_idle() ? Cycles() : launch_));
  int64_t skipped = region.loops.steps();
  const auto simulate = [&] {
    skipped = run_steps(index, first_weight, keeps_weights);
    drain();
  };
  memo_ ? memo_->run(region, first_weight, first_steps_[index], *streams[0], *stalls[0], simulate)
        : simulate();
  steps_ += skipped;
  executed->add(skipped);
  if (!region.is_idle()) probe_.step_since(start, job_.first_name + index);
  if (region.signals) signal();
}

/// Gives the number of steps that were skipped.
int64_t Sequencer::run_steps(size_t index, int64_t first_weight, bool keeps_weights) {
  const Region& region = job_.program->regions[index];
  const int64_t turn = skipper->begin_region(core_, index, first_steps_[index]);
  int64_t skipped = 0;
  for (int64_t step = 0; step < region.loops.steps(); ++step) {
    if (turn > 0) {
      // Commands further ahead would only wait in the queues, and could no longer be skipped.
      executed->wait_for(steps_ - region.buffering.loads);
      const int64_t jump = step % turn == 0 ? turn * skipper->begin_turn(core_) : 0;
      step += jump;
      skipped += jump;
    }
    dispatch(region, step, first_weight, keeps_weights);
  }
  skipper->end_region(core_);
  return skipped;
}

void Sequencer::dispatch(const Region& region, int64_t step, int64_t first_weight,
                         bool keeps_weights) {
  const auto happens = [&](const Transfer& transfer) {
    return region.loops.happens(transfer.cadence, step);
  };
  const bool stores = any_of(region.stores, happens);
  const Command plain{&region, step, steps_};
  // A buffer is free again once the step that last used it is done with it.
  if (any_of(region.loads, happens)) {
    Command load = plain;
    load.needs_executed = steps_ + 1 - region.buffering.loads;
    to_loader.write(load);
    ++loads_;
  }
  Command execute = plain;
  execute.needs_loads = loads_;
  execute.needs_stores = stores ? stores_ + 1 - region.buffering.stores : 0;
  execute.first_weight = first_weight;
  execute.keeps_weights = keeps_weights;
  to_array.write(execute);
  if (stores) {
    Command store = plain;
    store.needs_executed = steps_ + 1;
    to_storer.write(store);
    ++stores_;
  }
  ++steps_;
}

void Sequencer::drain() {
  executed->wait_for(steps_);
  stalls->waits_for(StallTracker::Unit::storer);
  stored->wait_for(stores_);
  for (Flow& flow : streams->flows) {
    if (flow.stream.writes)
      stalls->stuck_on(flow.stream, [&] { flow.emptied.wait_for(flow.total()); });
  }
}

/// Saves or restores a stopped job's live tensors, which go to this core's area of DDR behind the
/// job's own memory. `direction` is at DDR.
void Sequencer::move_carried_tensors(Direction direction, size_t region) {
  const Bytes bytes = job_.program->regions[region].carried;
  if (bytes.zero()) return;
  const sc_core::sc_time start = time_now();
  const bool saves = direction == Direction::write;
  const Span in_ddr{job_.program->ddr_size + ocm_ * job_.rank, bytes};
  const std::vector<Stream> carried{{saves, in_ddr, {Bytes(), bytes}, bytes}};
  stalls->pause(Owner::data_external);
  streams->open(carried, 0);
  Flow& flow = streams->flows[0];
  if (saves) flow.advance(bytes.count());
  (saves ? flow.emptied : flow.filled).wait_for(bytes.count());
  streams->flows.clear();
  probe_.since(start, saves ? "(save)" : "(restore)");
}

void Sequencer::signal() {
  if (job_.team.size() == 1 || std::exchange(has_signalled_, true)) return;
  const sc_core::sc_time start = time_now();
  stalls->pause(Owner::barrier);
  team->signal();
  probe_.since(start, "(barrier)");
}

void Sequencer::wait_for_team() {
  if (!std::exchange(has_signalled_, false)) return;
  const sc_core::sc_time start = time_now();
  stalls->pause(Owner::imbalance);
  skipper->set_waiting(core_, true);
  team->wait_for_signals();
  skipper->set_waiting(core_, false);
  probe_.since(start, "(barrier)");
}

}  // namespace npusim::gpnpu
