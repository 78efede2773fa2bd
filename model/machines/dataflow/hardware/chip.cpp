// The context sequencer, and the harness that gives the chip its link to a host.
#include "fabric/cycle_ledger.hpp"
#include "fabric/pcie_link.hpp"
#include "fabric/simulation.hpp"
#include "machines/dataflow/compiler/lower.hpp"
#include "machines/dataflow/hardware/pipeline.hpp"
#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {
namespace {

/// Runs the whole batch through each context in turn. A single context stays resident.
class Chip : public sc_core::sc_module {
 public:
  MemoryPort host{"host"};

  SC_HAS_PROCESS(Chip);
  Chip(const sc_core::sc_module_name& name, const Parameters& chip, const Network& network,
       const Program& program, int64_t frames)
      : sc_module(name),
        chip_(chip),
        program_(program),
        frames_(frames),
        clock_(chip.clock),
        ledger_(clock_, Category::filling) {
    for (const Context& context : program.contexts) {
      pipelines_.push_back(std::make_unique<Pipeline>(
          fmt::format("context{}", pipelines_.size()).c_str(), chip, network, context, host,
          [this](Category now) { ledger_.set_reason(now); }));
    }
    SC_THREAD(sequence_contexts);
  }

  bool finished() const { return measured_.size() == pipelines_.size(); }
  const Breakdown& breakdown() { return ledger_.totals(); }
  const std::vector<ContextMeasurements>& contexts() const { return measured_; }
  /// Of the context that runs, or that ran last.
  const std::vector<StreamStage*>& stages() const {
    return pipelines_[std::min(measured_.size(), pipelines_.size() - 1)]->stages();
  }

 private:
  /// Batches follow each other, so the last context gives way to the first again.
  void sequence_contexts() {
    const size_t count = pipelines_.size();
    for (size_t index = 0; index < count; ++index) {
      const sc_core::sc_time start = sc_core::sc_time_stamp();
      if (count > 1)
        begin_loading(program_.contexts[(index + 1) % count], program_.contexts[index]);
      pipelines_[index]->run(frames_);
      probe_.since(start, fmt::format("context {}", index + 1));
      if (count > 1) switch_context();
      measured_.push_back(pipelines_[index]->measurements(clock_, frames_));
      measured_.back().cycles = clock_.now() - clock_.cycles(start);
    }
  }

  void begin_loading(const Context& next, const Context& running) {
    const Bytes free = chip_.memory_unit * (resources_of(chip_).memory - running.used.memory);
    to_load_ = load_size(next.weights, next.used.controllers, chip_);
    to_prefetch_ = chip_.prefetch ? load_size(std::min(free, next.weights), 0, chip_) : Bytes();
    prefetch();
  }

  /// One burst at a time, so that the running context's rows get their turn on the link.
  void prefetch() {
    const Bytes burst = std::min(to_prefetch_, Bytes(32 * kKiB));
    if (burst.zero()) return;
    to_prefetch_ -= burst;
    to_load_ -= burst;
    host.transfer({Direction::read, {}, burst}, [this] { prefetch(); });
  }

  void switch_context() {
    const sc_core::sc_time start = sc_core::sc_time_stamp();
    to_prefetch_ = Bytes();
    ledger_.set_reason(Category::switching);
    wait(clock_.of_seconds(chip_.switch_time));
    probe_.since(start, "switching");
    ledger_.set_reason(Category::weight_loading);
    host.transfer({Direction::read, {}, to_load_}, [this] { loaded_.notify(); });
    wait(loaded_);
    probe_.since(start, "weight loading");
  }

  const Parameters& chip_;
  const Program& program_;
  int64_t frames_;
  Clock clock_;
  Probe probe_{"sequencer", clock_};
  CycleLedger<Category, kCategoryNames.size()> ledger_;
  std::vector<std::unique_ptr<Pipeline>> pipelines_;
  sc_core::sc_event loaded_;
  Bytes to_load_;
  Bytes to_prefetch_;
  std::vector<ContextMeasurements> measured_;
};

class Harness {
 public:
  Harness(const Parameters& parameters, const Network& network, const Program& program,
          int64_t frames)
      : clock_(parameters.clock),
        chip_("chip", parameters, network, program, frames),
        link_("link", parameters, clock_) {
    chip_.host.socket.bind(link_.socket);
    simulation_.watchdog().explain = [this] { return describe_waits(chip_.stages()); };
    simulation_.run([&] { return chip_.finished(); });
  }

  Measurements measurements() {
    return {chip_.breakdown(),
            chip_.contexts(),
            link_.moved(Direction::read),
            link_.moved(Direction::write),
            clock_.cycles(link_.busy(Direction::read)),
            clock_.cycles(link_.busy(Direction::write))};
  }

  double interval(int64_t first_frame, int64_t last_frame) const {
    return clock_.fractional_cycles(output_interval(chip_.stages(), first_frame, last_frame));
  }

 private:
  Simulation simulation_;
  Clock clock_;
  Chip chip_;
  PcieLink link_;
};

}  // namespace

Measurements simulate(const Parameters& chip, const Network& network, const Program& program) {
  return Harness(chip, network, program, network.frames).measurements();
}

double simulate_steady_period(const Parameters& chip, const Network& network,
                              const Program& program) {
  // The frames that are timed have a full pipeline before and behind them.
  const int64_t depth = ceil_to_int(program.contexts[0].depth);
  // Frames leave a full skip buffer in bursts of its size.
  const int64_t timed = 2 * chip.skip_frames;
  const int64_t frames = 2 * depth + timed + 1;
  check_rows(network, frames);
  const Timeline::Scope unrecorded(nullptr);
  Harness harness(chip, network, program, frames);
  // Outputs can run ahead of the steady rate for a while, but the busiest layer and the link
  // cannot.
  const Measurements measured = harness.measurements();
  const std::vector<double>& busy = measured.contexts[0].layer_busy;
  return std::max(
      {harness.interval(depth, depth + timed),
       *std::max_element(busy.begin(), busy.end()) + chip.frame_setup * chip.clock.real(),
       std::max(measured.link_read_busy, measured.link_write_busy).real() / real(frames)});
}

}  // namespace npusim::dataflow
