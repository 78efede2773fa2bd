#include "machines/gpnpu/hardware/loop_skipper.hpp"

namespace npusim::gpnpu {
namespace {

/// Each core skips whole turns, whose times may differ from the longest by this share.
constexpr double kMostMismatch = 2e-3;

}  // namespace

void LoopSkipper::add_core(StreamTable& streams, StallTracker& stalls, size_t first_total) {
  cores_.push_back({streams, stalls, first_total, context_.totals.size()});
}

void LoopSkipper::begin_job(int64_t core, bool is_undisturbed) {
  cores_[core].may_skip = context_.is_long && is_undisturbed;
  restart();
}

void LoopSkipper::end_job(int64_t core) {
  cores_[core].may_skip = false;
  restart();
  if (context_.owed.zero() || any_of(cores_, [](const Watched& one) { return one.may_skip; }))
    return;
  for (Watched& one : cores_) one.stalls.ledger().spend_credit();
  sc_core::wait(context_.clock.span(std::exchange(context_.owed, Cycles())));
}

void LoopSkipper::set_waiting(int64_t core, bool waits) {
  cores_[core].waits = waits;
  restart();
}

int64_t LoopSkipper::begin_region(int64_t core, size_t region, size_t first_step) {
  Watched& own = cores_[core];
  if (!own.may_skip) return 0;
  const Region& running = own.streams.job().program->regions[region];
  const int64_t steps = running.is_idle() ? 0 : LoopWatch::steps_of_a_turn(running.loops);
  if (steps > 0 && context_.may_skip)
    own.loop.emplace(context_, chip_, running, first_step, own.streams, own.stalls);
  return steps;
}

int64_t LoopSkipper::begin_turn(int64_t core) {
  if (!cores_[core].loop) return 0;
  LoopWatch& loop = *cores_[core].loop;
  const int64_t passed = loop.next_turn();
  if (loop.begins_a_phase()) restart();
  if (loop.measure() && are_all_steady()) try_to_skip(loop.pace().value());
  return passed;
}

void LoopSkipper::end_region(int64_t core) {
  cores_[core].loop.reset();
  restart();
}

void LoopSkipper::restart() {
  for (Watched& core : cores_) {
    if (core.loop) core.loop->restart();
  }
}

bool LoopSkipper::are_all_steady() const {
  return all_of(cores_, [](const Watched& core) {
    if (!core.streams.has_job()) return true;
    if (core.loop) return core.loop->pace().has_value();
    const Flow& weights = core.streams.weights();
    return core.may_skip && core.waits && weights.filled.value() == weights.issued &&
           core.streams.refill().is_complete();
  });
}

/// Sets each core's `turns` for the longest skip that fits them all, and gives its cycles.
std::optional<Cycles> LoopSkipper::plan_turns() {
  std::vector<Watched*> looping;
  double span = HUGE_VAL;
  double slowest = 0;
  for (Watched& core : cores_) {
    if (!core.loop) continue;
    looping.push_back(&core);
    const double turn = core.loop->pace().value().cycles_a_turn;
    span = std::min(span, turn * real(core.loop->most_turns()));
    slowest = std::max(slowest, turn);
  }
  constexpr int most_tries = 32;
  int64_t turns = saturate(span / slowest + kMostMismatch);
  for (int tries = 0; tries < most_tries && turns > 0; ++tries, --turns) {
    Cycles longest;
    double shortest = HUGE_VAL;
    for (Watched* core : looping) {
      const double turn = core->loop->pace().value().cycles_a_turn;
      core->turns =
          std::min<int64_t>(std::llround(real(turns) * slowest / turn), core->loop->most_turns());
      const Cycles cycles = core->loop->cycles_of(core->turns);
      longest = std::max(longest, cycles);
      shortest = std::min(shortest, cycles.real());
    }
    const auto keeps_its_rhythm = [](const Watched* core) {
      return core->loop->keeps_the_rhythm(core->turns);
    };
    if (longest.real() - shortest <= kMostMismatch * shortest && all_of(looping, keeps_its_rhythm))
      return longest;
  }
  return std::nullopt;
}

/// Nothing if the cores that share some weights would not skip the same of them.
std::optional<LoopWatch::Traffic> LoopSkipper::planned_traffic() {
  const auto traffic_of = [](const Watched& core) {
    return core.loop ? core.loop->traffic_of(core.turns) : LoopWatch::Traffic();
  };
  LoopWatch::Traffic all;
  for (const Watched& core : cores_) {
    const LoopWatch::Traffic own = traffic_of(core);
    all.read += own.read;
    all.written += own.written;
    all.gathered += own.gathered;
    if (own.shared_weights.zero()) continue;
    all.shared_weights = own.shared_weights;
    const StreamTable::WeightPart part = core.streams.weight_part();
    for (int64_t rank = 0; rank < part.sharers; ++rank) {
      const Watched& sharer = cores_[core.streams.job().team[rank]];
      if (traffic_of(sharer).shared_weights != own.shared_weights ||
          sharer.streams.weight_part().number != part.number)
        return std::nullopt;
    }
  }
  return all;
}

/// Windows that ran faster than the buses allow were drawing on a buffer, and so were not steady.
bool LoopSkipper::can_carry(const LoopWatch::Traffic& traffic, Cycles cycles) const {
  const double shared_rate = chip_.device                 ? chip_.pin_rate()
                             : chip_.shared_bandwidth > 0 ? chip_.shared_left()
                                                          : HUGE_VAL;
  return (traffic.read + traffic.written).real() <= shared_rate * seconds(cycles, chip_.clock) &&
         traffic.read.real() <= chip_.most_read_rate() * seconds(cycles, chip_.clock) &&
         (link_ == nullptr || link_->time_for(traffic.gathered + traffic.shared_weights) <=
                                  context_.clock.span(cycles));
}

/// A core's totals grow as in its own windows, and all others as in the `newest`.
Totals::Counts LoopSkipper::planned_gain(const LoopWatch::Pace& newest,
                                         const LoopWatch::Traffic& traffic, Cycles cycles) const {
  const double windows = cycles.real() / (newest.cycles_a_turn * real(newest.turns));
  Totals::Counts gain =
      newest.counts.memory_repeated(std::llround(windows), traffic.read, traffic.written);
  for (const Watched& core : cores_) {
    const LoopWatch::Pace& pace = core.loop ? core.loop->pace().value() : newest;
    const double times = core.loop ? ratio(core.turns, pace.turns) : windows;
    for (size_t total = core.first_total; total < core.end_of_totals; ++total)
      gain.others.push_back(std::llround(real(pace.counts.others[total]) * times));
  }
  return gain;
}

void LoopSkipper::try_to_skip(const LoopWatch::Pace& newest) {
  const std::optional<Cycles> cycles = plan_turns();
  if (!cycles) return;
  const std::optional<LoopWatch::Traffic> traffic = planned_traffic();
  if (!traffic || !can_carry(*traffic, *cycles)) return;
  const Totals::Counts gain = planned_gain(newest, *traffic, *cycles);
  const sc_core::sc_time time = context_.clock.span(*cycles);
  if (!context_.totals.fits_within(gain, time)) return;

  context_.totals.add(gain);
  if (link_ != nullptr) link_->add_skipped(traffic->gathered, traffic->shared_weights);
  context_.traffic.add(context_.job_time(), context_.job_time() + time, gain.bytes());
  context_.owed += *cycles;
  context_.skipped += *cycles;
  for (Watched& core : cores_) {
    if (core.loop) {
      core.loop->cut_out(core.turns, *cycles);
    } else if (core.streams.has_job()) {
      core.stalls.ledger().credit(*cycles);
    }
  }
}

}  // namespace npusim::gpnpu
