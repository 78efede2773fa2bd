// The context sequencer.
#include "fabric/chip_model.hpp"
#include "machines/dataflow/compiler/lower.hpp"
#include "machines/dataflow/hardware/frame_skipper.hpp"
#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {
namespace {

Bytes room_to_prefetch(const Context& next, const Context& running, const Parameters& chip) {
  const Bytes free = chip.memory_unit * (resources_of(chip).memory - running.used.memory);
  return chip.prefetch ? load_size(std::min(free, next.weights), 0, chip) : Bytes();
}

/// A lone context is switched to and loaded. A batch of several contexts has paid for that already,
/// but for the weights that it would have fetched ahead.
class Swap : public ChipModel {
 public:
  Swap(const sc_core::sc_module_name& name, RunContext& run, const Parameters& chip,
       const Program& program)
      : ChipModel(name),
        chip_(chip),
        contexts_(program.contexts),
        clock_(run.clock),
        ledger_(clock_, Category::switching) {
    for (size_t i = 0; i < kCategories.size(); ++i)
      run.declare_category(kCategories.at(i), [this, i] { return ledger_.totals().at(i); });
  }

  tlm::tlm_initiator_socket<>* memory_socket() override { return &host_.socket; }

  void run_job() override {
    const Context& first = contexts_[0];
    const bool is_alone = contexts_.size() == 1;
    if (is_alone) wait(clock_.of_seconds(switch_seconds(first.used.controllers, chip_)));
    const Bytes load = is_alone ? load_size(first.weights, first.used.controllers, chip_)
                                : room_to_prefetch(first, contexts_.back(), chip_);
    if (load.zero()) return;
    ledger_.set_reason(Category::weight_loading);
    host_.transfer({Direction::read, {}, load}, [this] { loaded_.notify(); });
    wait(loaded_);
  }

 private:
  const Parameters& chip_;
  const std::vector<Context>& contexts_;
  Clock clock_;
  MemoryPort host_{"host"};
  Ledger ledger_;
  sc_core::sc_event loaded_;
};

/// Runs the whole batch through each context in turn. A single context stays resident.
class Chip : public ChipModel {
 public:
  Chip(const sc_core::sc_module_name& name, RunContext& run, const Parameters& chip,
       const Network& network, const Program& program, int64_t frames)
      : ChipModel(name),
        run_(run),
        chip_(chip),
        program_(program),
        frames_(frames),
        clock_(run.clock),
        probe_(run.probe("sequencer")),
        ledger_(clock_, Category::filling) {
    for (const Context& context : program.contexts) {
      pipelines_.push_back(std::make_unique<Pipeline>(
          fmt::format("context{}", pipelines_.size()).c_str(), run, chip, network, context, host_,
          [this](Category now) { ledger_.set_reason(now); }));
    }
    for (size_t i = 0; i < kCategories.size(); ++i)
      run.declare_category(kCategories.at(i), [this, i] { return owned_.at(i); });
    run.declare(*this, "context_cycles", Statistic::Unit::cycles,
                "Each context's batch, with the switch and the load that follow it",
                [this] { return context_cycles_; });
  }

  /// The context that runs, or that ran last.
  const Pipeline& pipeline() const {
    return *pipelines_[std::min(context_cycles_.size(), pipelines_.size() - 1)];
  }

  tlm::tlm_initiator_socket<>* memory_socket() override { return &host_.socket; }
  std::string describe_waits() const override {
    return npusim::describe_waits(pipeline().stages());
  }

  std::optional<double> share_done() const override {
    double share = 0;
    for (const auto& pipeline : pipelines_)
      share += ratio(count_of(pipeline->slowest().frame_ends()), frames_);
    return share / real(count_of(pipelines_));
  }

  /// Batches follow each other, so the last context gives way to the first again.
  void run_job() override {
    const size_t count = pipelines_.size();
    for (size_t index = 0; index < count; ++index) {
      const sc_core::sc_time start = time_now();
      if (count > 1)
        begin_loading(program_.contexts[(index + 1) % count], program_.contexts[index]);
      FrameSkipper skipper(run_, *pipelines_[index], ledger_,
                           [this] { return !to_prefetch_.zero(); });
      pipelines_[index]->run(frames_);
      skipper.make_up();
      probe_.since(start, fmt::format("context {}", index + 1));
      if (count > 1) switch_to(program_.contexts[(index + 1) % count]);
      context_cycles_.push_back(clock_.now() - clock_.cycles(start));
    }
    owned_ = ledger_.totals();
  }

 private:
  void begin_loading(const Context& next, const Context& running) {
    to_load_ = load_size(next.weights, next.used.controllers, chip_);
    to_prefetch_ = room_to_prefetch(next, running, chip_);
    prefetch();
  }

  /// One burst at a time, so that the running context's rows get their turn on the link.
  void prefetch() {
    const Bytes burst = std::min(to_prefetch_, chip_.prefetch_burst);
    if (burst.zero()) return;
    to_prefetch_ -= burst;
    to_load_ -= burst;
    host_.transfer({Direction::read, {}, burst}, [this] { prefetch(); });
  }

  void switch_to(const Context& next) {
    const sc_core::sc_time start = time_now();
    to_prefetch_ = Bytes();
    ledger_.set_reason(Category::switching);
    wait(clock_.of_seconds(switch_seconds(next.used.controllers, chip_)));
    probe_.since(start, "switching");
    ledger_.set_reason(Category::weight_loading);
    host_.transfer({Direction::read, {}, to_load_}, [this] { loaded_.notify(); });
    wait(loaded_);
    probe_.since(start, "weight loading");
  }

  RunContext& run_;
  const Parameters& chip_;
  const Program& program_;
  int64_t frames_;
  Clock clock_;
  MemoryPort host_{"host"};
  Probe probe_;
  Ledger ledger_;
  std::vector<std::unique_ptr<Pipeline>> pipelines_;
  sc_core::sc_event loaded_;
  Bytes to_load_;
  Bytes to_prefetch_;
  std::vector<Cycles> context_cycles_;
  std::array<Cycles, kCategories.size()> owned_{};
};

/// `count` timed frames, with `margin` more before and after them to keep the pipeline full.
struct TimedFrames {
  int64_t margin;
  int64_t count;

  int64_t all() const { return 2 * margin + count + 1; }
};

Statistics simulate_frames(Harness& harness, const Parameters& chip, const Network& network,
                           const Program& program, const TimedFrames& timed) {
  EventBudget own;
  spend_on_rows(own, network, timed.all());
  Simulation simulation{chip.clock, PcieParameters(chip), nullptr};
  simulation.build = [&](RunContext& run) {
    auto built = std::make_unique<Chip>("chip", run, chip, network, program, timed.all());
    run.declare(
        *built, "frame_interval", Statistic::Unit::cycles,
        "Between frames, once the pipeline is full", [&, &pipeline = built->pipeline()] {
          return run.clock.fractional_cycles(frame_interval(
              pipeline.stages(), pipeline.slowest(), timed.margin, timed.margin + timed.count));
        });
    return built;
  };
  return harness.simulate_aside(simulation);
}

/// Cycles of the layer, or the direction of the link, that is busy longest for one frame.
double busiest_unit(const Statistics& statistics, const Parameters& chip, const Network& network,
                    int64_t frames) {
  double layer_busy = 0;
  for (size_t layer = 0; layer < network.layers.size(); ++layer)
    layer_busy =
        std::max(layer_busy, statistics.number(fmt::format("chip.context0.layer{}.busy", layer)));
  return std::max({layer_busy / real(frames) + chip.frame_setup * chip.clock.real(),
                   statistics.number("memory.read_busy") / real(frames),
                   statistics.number("memory.write_busy") / real(frames)});
}

}  // namespace

Simulation simulation_of(const Parameters& chip, const Network& network, const Program& program) {
  return {chip.clock, PcieParameters(chip),
          [&](RunContext& run) {
            return std::make_unique<Chip>("chip", run, chip, network, program, network.frames);
          },
          count_events(network, network.frames)};
}

Simulation simulation_of_a_swap(const Parameters& chip, const Program& program) {
  return {chip.clock, PcieParameters(chip),
          [&](RunContext& run) { return std::make_unique<Swap>("chip", run, chip, program); }};
}

Statistics simulate_steady_rate(Harness& harness, const Parameters& chip, const Network& network,
                                const Program& program) {
  constexpr double settled_within = 1e-3;
  constexpr int most_doublings = 10;
  // Frames leave a full skip buffer in bursts of its size, so two bursts are timed.
  TimedFrames timed{ceil_to_int(program.contexts[0].depth), 2 * chip.skip_frames};
  // Streams that share a saturated link can run ahead of each other until their buffers fill. The
  // interval is then shorter than the busiest unit allows, and the run is repeated at twice the
  // length.
  for (int doublings = 0;; ++doublings, timed = {2 * timed.margin, 2 * timed.count}) {
    // Parts of a network that share no stream never hold each other back, so one may be done before
    // the timed frames begin. The last run therefore times all its frames.
    if (doublings == most_doublings) timed = {0, timed.all() - 1};
    Statistics statistics = simulate_frames(harness, chip, network, program, timed);
    const double interval = statistics.number("chip.frame_interval");
    const double least = busiest_unit(statistics, chip, network, timed.all());
    if (interval >= least * (1 - settled_within)) return statistics;
    assert_law(doublings < most_doublings,
               "frames are {:.1f} cycles apart, and a unit takes {:.1f} for each", interval, least);
  }
}

}  // namespace npusim::dataflow
