#include "fabric/memory/dram.hpp"

namespace npusim {

Dram::Dram(const sc_core::sc_module_name& name, RunContext& context, DdrParameters parameters)
    : ExternalMemory(name, context, parameters.ddr_queue),
      parameters_(std::move(parameters)),
      controller_(parameters_,
                  [this](int64_t request, int64_t bursts, int64_t clock) {
                    Lane& lane = lanes_[request % 2];
                    Open& open = lane.open[request / 2 - lane.finished];
                    open.bursts -= bursts;
                    open.answered_at = std::max(open.answered_at, clock);
                  }),
      lanes_{{{context.probe("DDR reads")}, {context.probe("DDR writes")}}} {
  log_in_bursts_of(parameters_.device->burst_bytes, parameters_.device->period);
  const auto declare = [&](const DramCount& count, Statistic::Unit unit) {
    context.declare(*this, count.name, unit, count.meaning,
                    [this, count] { return controller_.counts().*count.field; });
  };
  for (const DramCount& count : kDramTimes) declare(count, Statistic::Unit::dram_clocks);
  for (const DramCount& count : kDramEvents) declare(count, Statistic::Unit::count);
  declare(kOthersBehind, Statistic::Unit::most_dram_clocks);
  for (const Direction direction : {Direction::read, Direction::write})
    include_in(context.totals, direction, lanes_[static_cast<size_t>(direction)].busy);
  for (const DramCount& count : kDramTimes)
    context.totals.include_with_memory(controller_.counts().*count.field);
  for (const DramCount& count : kDramEvents)
    context.totals.include_with_memory(controller_.counts().*count.field);
  SC_METHOD(schedule);
  sensitive << due_;
  dont_initialize();
}

void Dram::serve(const Request& request, const sc_core::sc_time& arrival) {
  const Access access = access_of(*request.payload);
  const bool writes = access.direction == Direction::write;
  Lane& lane = lanes_[writes ? 1 : 0];
  const int64_t number = 2 * (lane.finished + count_of(lane.open)) + (writes ? 1 : 0);
  const int64_t clock = ceil_to_int(now_in_seconds() / parameters_.device->period);
  Open& open = lane.open.emplace_back(Open{request, arrival});
  access.for_each_run([&](Span run) {
    open.bursts += controller_.offer(run.address, run.size, writes, clock, number);
  });
  // A difference of totals, so that rounding does not add up.
  lane.busy += time_of_bursts(lane.bursts + open.bursts) - time_of_bursts(lane.bursts);
  lane.bursts += open.bursts;
  count(access);
  schedule();
}

void Dram::schedule() {
  const sc_core::sc_time& now = time_now();
  // Rounding must not wake this method twice for the same DRAM clock.
  const int64_t clock = std::max(saturate(now_in_seconds() / parameters_.device->period),
                                 time_of(real(due_at_)) <= now ? due_at_ : 0);
  if (const auto next = controller_.advance(clock)) {
    due_at_ = *next;
    due_.notify(std::max(time_of(real(due_at_)), now) - now);
  }
  for (Lane& lane : lanes_) finish_answered(lane);
}

void Dram::finish_answered(Lane& lane) {
  for (; !lane.open.empty() && lane.open.front().bursts == 0;
       lane.open.pop_front(), ++lane.finished) {
    const Open& open = lane.open.front();
    const sc_core::sc_time start = std::max(open.arrival, lane.finished_at);
    lane.finished_at = std::max(time_of(real(open.answered_at)), start);
    lane.probe.add(start, lane.finished_at, "transfer");
    log_transfer(access_of(*open.request.payload), start, lane.finished_at);
    finish(open.request,
           std::max(lane.finished_at + clock_.of_seconds(parameters_.ddr_latency), time_now()));
  }
}

}  // namespace npusim
