#include "machines/gpnpu/hardware/loop_watch.hpp"

#include "fabric/skipping/steady_loop.hpp"

namespace npusim::gpnpu {
namespace {

constexpr int64_t kLeastTurns = 8;
/// Shorter windows could hide a DMA's bursts and a DRAM's refreshes.
constexpr Cycles kShortestWindow(16'000);
/// Two windows count as equal within this share, which bounds the error of a skip. A DRAM's rows
/// and other cores' requests make turns less even.
constexpr double kEvenWithin = 3e-4;
constexpr double kUnevenWithin = 1e-3;
/// Uneven turns are measured again after a skip of so many times the turns so far.
constexpr int64_t kFurthestUnevenSkip = 16;
/// The most by which two turns may differ on a DRAM device, as a share of both windows.
constexpr double kMostUnevenness = 0.01;
constexpr std::array kIssuing{Owner::data_array, Owner::mac, Owner::compute};

bool has_even_turns(const Parameters& chip) { return !chip.device && chip.cores == 1; }

Cycles all_cycles_of(const std::vector<Owned>& steps) {
  Cycles sum;
  for (const Owned& step : steps) sum = std::accumulate(step.begin(), step.end(), sum);
  return sum;
}

template <typename Visit>
void for_each_streaming_transfer(const Region& region, Visit visit) {
  for (const auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
    for (const Transfer& transfer : *transfers) {
      if (transfer.stream != kNoStream) visit(transfer);
    }
  }
}

}  // namespace

int64_t LoopWatch::steps_of_a_turn(const Loops& loops) {
  if (std::max(loops.passes, loops.tiles) < kLeastTurns) return 0;
  return loops.passes >= loops.tiles ? loops.tiles * loops.chunks : loops.chunks;
}

LoopWatch::LoopWatch(RunContext& context, const Parameters& chip, const Region& region,
                     size_t first_step, StreamTable& streams, StallTracker& stalls)
    : context_(context),
      chip_(chip),
      region_(region),
      first_step_(first_step),
      streams_(streams),
      stalls_(stalls),
      steps_(steps_of_a_turn(region.loops)) {
  for (Flow& flow : streams.flows) flows_.push_back(&flow);
  flows_.push_back(&streams.weights());
}

int64_t LoopWatch::next_turn() {
  turn_ += 1 + cut_turns_;
  ++measured_;
  const sc_core::sc_time turn = time_now() - std::exchange(turn_began_, time_now());
  if (is_warm_) {
    shortest_turn_ = std::min(shortest_turn_, turn);
    longest_turn_ = std::max(longest_turn_, turn);
  }
  if (turn_ >= phase_end_) {
    phase_start_ = turn_;
    phase_end_ = end_of_phase();
  }
  return std::exchange(cut_turns_, 0);
}

int64_t LoopWatch::end_of_phase() const {
  const Loops& loops = region_.loops;
  // The last tile of a pass frees its weights, and leftovers have work of their own.
  int64_t end = is_over_passes()
                    ? loops.passes - 1
                    : round_up(turn_ + 1, loops.tiles) - std::max<int64_t>(loops.leftover_tiles, 1);
  for_each_streaming_transfer(region_, [&](const Transfer& transfer) {
    const int64_t step =
        transfer.first_sweep_in(loops) * loops.chunks / loops.per_tile(transfer.cadence);
    if (step > turn_ * steps_) end = std::min(end, step / steps_);
  });
  return std::max(end, turn_ + 1);
}

void LoopWatch::restart() {
  marks_.clear();
  pace_.reset();
  measured_ = 0;
  is_warm_ = false;
  shortest_turn_ = sc_core::sc_max_time();
  longest_turn_ = sc_core::SC_ZERO_TIME;
}

/// Windows grow with the turns so far, so that a long or uneven rhythm averages out. Double buffers
/// fall into a rhythm of two turns.
bool LoopWatch::is_window_due() const {
  if (marks_.empty()) return true;
  const int64_t turns = turn_ - marks_.back().turn;
  return (turns == 1 || turns % 2 == 0) && 5 * turns >= measured_ &&
         time_now() - marks_.back().time >= context_.clock.span(kShortestWindow);
}

bool LoopWatch::measure() {
  if (turn_ + 1 >= phase_end_ || !is_window_due()) return false;
  // The first window only fills the buffers.
  if (marks_.size() == 3 || (!marks_.empty() && !std::exchange(is_warm_, true)))
    marks_.erase(marks_.begin());
  marks_.push_back(
      {turn_, time_now(), mapped(flows_, [](const Flow* flow) { return flow->asked(); }),
       mapped(flows_, [](const Flow* flow) { return flow->meetings; }),
       stalls_.steps(first_step_, first_step_ + steps_of(region_)), context_.totals.read()});
  pace_.reset();
  if (marks_.size() < 3) return false;
  weights_gain_ = gain_of_weights();

  const auto cycles_a_turn = [&](const Mark& from, const Mark& to) {
    return context_.clock.fractional_cycles(to.time - from.time) / real(to.turn - from.turn);
  };
  const auto [least, most] =
      std::minmax({cycles_a_turn(marks_[0], marks_[1]), cycles_a_turn(marks_[1], marks_[2])});
  if (most - least > least * (has_even_turns(chip_) ? kEvenWithin : kUnevenWithin) ||
      !keep_in_step(marks_[0], marks_[2]) || (chip_.device && could_hide_a_stall()))
    return false;
  pace_ = {marks_[2].turn - marks_[0].turn, most, marks_[2].ledger - marks_[0].ledger,
           marks_[2].counts.since(marks_[0].counts)};
  return true;
}

/// The DMA may fill the weights' buffer while the array works, as long as it does so evenly.
int64_t LoopWatch::gain_of_weights() const {
  if (streams_.job().team.size() > 1 || !flows_.back()->stream.compressed.empty()) return 0;
  const auto gain = [&](const Mark& from, const Mark& to) {
    const int64_t turns = to.turn - from.turn;
    return (to.asked.back() - from.asked.back() - weights_of(from.turn, turns)) / turns;
  };
  const auto [least, most] = std::minmax({gain(marks_[0], marks_[1]), gain(marks_[1], marks_[2])});
  const bool is_notable =
      least * (marks_[2].turn - marks_[0].turn) > 2 * in_flight_of(*flows_.back());
  return is_notable && 4 * most < 5 * least ? gain(marks_[0], marks_[2]) : 0;
}

bool LoopWatch::keep_in_step(const Mark& from, const Mark& to) const {
  for (size_t i = 0; i < flows_.size(); ++i) {
    const Flow& flow = *flows_[i];
    const int64_t moved = to.asked[i] - from.asked[i];
    if ((moved == 0 && flow.is_complete()) || gain_of(i) > 0) continue;
    const int64_t used = bytes_of(i, from.turn, to.turn - from.turn);
    const int64_t slack = std::min(used / 4, std::max(in_flight_of(flow), used / 500));
    if (std::abs(moved - used) > slack || (flow.stream.exclusive && used > 0)) return false;
  }
  return streams_.refill().is_complete();
}

/// On a DRAM device, a DMA may fall behind too slowly to be seen until its ring runs out, a few
/// turns may miss the addresses that clash, and uneven turns may fill two windows alike by chance.
bool LoopWatch::could_hide_a_stall() const {
  for (size_t i = 0; i < flows_.size(); ++i) {
    const bool moves = marks_[2].asked[i] > marks_[0].asked[i];
    if (moves && gain_of(i) == 0 && marks_[2].meetings[i] == marks_[1].meetings[i]) return true;
  }
  const sc_core::sc_time both = marks_[2].time - marks_[0].time;
  const bool saw_little =
      marks_[2].turn - marks_[0].turn < kLeastTurns && both < 3 * context_.shortest_repeat;
  return saw_little || longest_turn_ - shortest_turn_ > both * kMostUnevenness;
}

/// What `turns` turns, from the `first` on, take of one of `flows_`.
int64_t LoopWatch::bytes_of(size_t flow, int64_t first, int64_t turns) const {
  if (flow + 1 == flows_.size()) return weights_of(first, turns);
  int64_t bytes = 0;
  for_each_streaming_transfer(region_, [&](const Transfer& transfer) {
    const int64_t first_sweep = transfer.first_sweep_in(region_.loops);
    const auto before = [&](int64_t turn) {
      const int64_t index = region_.loops.occurrence(transfer.cadence, turn * steps_);
      return scaled(flows_[flow]->stream.bytes.count(), std::min(index, first_sweep), first_sweep);
    };
    if (transfer.stream == static_cast<int64_t>(flow))
      bytes += before(first + turns) - before(first);
  });
  return bytes;
}

int64_t LoopWatch::weights_of(int64_t first, int64_t turns) const {
  const Loops& loops = region_.loops;
  const bool each_tile = region_.weight_source == WeightSource::fetched_per_tile;
  if (region_.weight_source == WeightSource::resident || !(each_tile || is_over_passes())) return 0;
  int64_t bytes = 0;
  for (const Stage& stage : region_.stages) {
    const int64_t weights = stage.weights.count();
    bytes += is_over_passes() ? (scaled(weights, first + turns, loops.passes) -
                                 scaled(weights, first, loops.passes)) *
                                    (each_tile ? loops.tiles : 1)
                              : share(weights, first / loops.tiles, loops.passes) * turns;
  }
  return bytes;
}

/// The bytes that can be cut out of one of `flows_`, before its DMA would do anything else.
int64_t LoopWatch::room_in(size_t flow) const {
  const Flow& of = *flows_[flow];
  const int64_t room = of.is_complete() ? of.total() : of.total() - of.issued;
  if (flow + 1 < flows_.size()) return room;
  const Program& program = *streams_.job().program;
  // These weights are read again from their places in the flow.
  if (region_.holds_weights || (program.weights_stay && program.repeats > 1)) return 0;
  if (of.is_complete()) return room;
  if (!streams_.are_weights_ahead()) return std::min(room, streams_.urgent_weights());
  return of.stream.compressed.empty() ? std::min(room, streams_.weight_part().end - of.asked()) : 0;
}

int64_t LoopWatch::most_turns() const {
  int64_t most = phase_end_ - turn_ - 1;
  if (!has_even_turns(chip_)) most = std::min(most, kFurthestUnevenSkip * measured_);
  for (size_t flow = 0; flow < flows_.size(); ++flow) {
    const Flow& of = *flows_[flow];
    if (const int64_t gain = gain_of(flow); gain > 0)
      most = std::min(
          most, of.is_complete() ? 0 : (of.emptied.value() + of.capacity() - of.issued) / gain);
    const int64_t room = room_in(flow);
    for (int64_t bytes = 0; (bytes = moved_in(flow, most)) > room;)
      most = scaled(most, room, bytes);
  }
  return most;
}

bool LoopWatch::keeps_the_rhythm(int64_t turns) const {
  const double unevenness = context_.clock.fractional_cycles(longest_turn_ - shortest_turn_);
  return turns % (marks_[2].turn - marks_[1].turn) == 0 ||
         unevenness <= kUnevenWithin * real(measured_ + turns) * pace_.value().cycles_a_turn;
}

/// The cycles of their instructions, which the program gives exactly.
std::vector<Owned> LoopWatch::issued_in(int64_t turns) const {
  const Loops& loops = region_.loops;
  const int64_t leftovers = is_over_passes() ? turns * loops.leftover_tiles : 0;
  const int64_t tiles = turns * steps_ / loops.chunks;
  std::vector<Owned> steps(steps_of(region_));
  for (size_t i = 0; i < region_.stages.size(); ++i) {
    const Stage& stage = region_.stages[i];
    const IssueCycles usual = stage.issue_cycles(chip_);
    const IssueCycles leftover =
        leftovers > 0 ? region_.leftover_stages[i].issue_cycles(chip_) : IssueCycles();
    const auto book = [&](Owner owner, double IssueCycles::*part) {
      const double once = usual.*part * real(tiles - leftovers) + leftover.*part * real(leftovers);
      steps[1 + i][static_cast<size_t>(owner)] =
          Cycles(ceil_to_int(once * real(loops.per_tile(stage.cadence))));
    };
    book(Owner::data_array, &IssueCycles::data_array);
    book(Owner::mac, &IssueCycles::mac);
    book(Owner::compute, &IssueCycles::compute);
  }
  return steps;
}

Cycles LoopWatch::cycles_of(int64_t turns) const {
  return std::max(Cycles(ceil_to_int(pace_.value().cycles_a_turn * real(turns))),
                  all_cycles_of(issued_in(turns)));
}

LoopWatch::Traffic LoopWatch::traffic_of(int64_t turns) const {
  Traffic traffic;
  for (size_t i = 0; i < flows_.size(); ++i) {
    const Flow& flow = *flows_[i];
    if (flow.is_complete()) continue;
    const Stream& stream = flow.stream;
    const Bytes bytes(moved_in(i, turns));
    if (i + 1 == flows_.size() && streams_.weight_part().sharers > 1) {
      traffic.shared_weights = bytes;
      if (streams_.job().rank > 0) continue;
    }
    (stream.crosses_link() ? traffic.gathered
     : stream.writes       ? traffic.written
                           : traffic.read) +=
        Bytes(stream.in_ddr_at(flow.asked() + bytes.count()) - stream.in_ddr_at(flow.asked()));
  }
  return traffic;
}

void LoopWatch::cut_out(int64_t turns, Cycles cycles) {
  const Traffic traffic = traffic_of(turns);
  streams_.ddr_bytes[streams_.running_region] += traffic.read + traffic.written;
  streams_.moved += traffic.read + traffic.written;
  for (size_t i = 0; i < flows_.size(); ++i) flows_[i]->cut_out(bytes_of(i, turn_ + 1, turns));
  flows_.back()->issued += weights_gain_ * turns;
  flows_.back()->filled.add(weights_gain_ * turns);

  // The instructions take their own cycles, and the waits share the rest as in the windows.
  const std::vector<Owned> issued = issued_in(turns);
  std::vector<std::pair<size_t, Owner>> waits{{1, Owner::load_wait}};
  std::vector<Cycles> waited(1);
  for (size_t step = 0; step < issued.size(); ++step) {
    for (size_t i = 0; i < kOwners; ++i) {
      const auto owner = static_cast<Owner>(i);
      stalls_.ledger().credit(owner, issued[step][i], first_step_ + step);
      if (contains(kIssuing, owner)) continue;
      waits.emplace_back(step, owner);
      waited.push_back(pace_.value().ledger[step][i]);
    }
  }
  waited = in_proportion(waited, cycles - all_cycles_of(issued));
  for (size_t i = 0; i < waits.size(); ++i)
    stalls_.ledger().credit(waits[i].second, waited[i], first_step_ + waits[i].first);

  cut_turns_ = turns;
  marks_.clear();
  pace_.reset();
}

}  // namespace npusim::gpnpu
