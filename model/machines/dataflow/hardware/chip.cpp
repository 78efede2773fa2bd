// The context sequencer, and the harness that gives the chip its link to a host.
#include "fabric/cycle_ledger.hpp"
#include "fabric/pcie_link.hpp"
#include "fabric/simulation.hpp"
#include "machines/dataflow/hardware/pipeline.hpp"
#include "machines/dataflow/timing.hpp"
#include "machines/reporting.hpp"

namespace npusim::dataflow {
namespace {

/// Runs the whole batch through each context in turn. A single context stays resident.
class Chip : public sc_core::sc_module {
 public:
  MemoryPort host{"host"};
  /// Called before and after each context streams, with its number.
  std::function<void(size_t, bool done)> on_context;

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

  bool finished() const { return finished_; }
  const Breakdown& breakdown() { return ledger_.totals(); }
  const Pipeline& pipeline(size_t context) const { return *pipelines_[context]; }

 private:
  void sequence_contexts() {
    for (size_t index = 0; index < pipelines_.size(); ++index) {
      if (pipelines_.size() > 1) switch_to(program_.contexts[index]);
      on_context(index, false);
      pipelines_[index]->run(frames_);
      on_context(index, true);
    }
    finished_ = true;
  }

  void switch_to(const Context& context) {
    ledger_.set_reason(Category::switching);
    wait(clock_.of_seconds(chip_.switch_time));
    ledger_.set_reason(Category::weight_loading);
    transfer(host,
             {Direction::read, {}, load_size(context.weights, context.used.controllers, chip_)},
             [this] { loaded_.notify(); });
    wait(loaded_);
  }

  const Parameters& chip_;
  const Program& program_;
  int64_t frames_;
  Clock clock_;
  CycleLedger<Category, kCategoryNames.size()> ledger_;
  std::vector<std::unique_ptr<Pipeline>> pipelines_;
  sc_core::sc_event loaded_;
  bool finished_ = false;
};

class Harness {
 public:
  Harness(const Parameters& parameters, const Network& network, const Program& program,
          int64_t frames)
      : clock_(parameters.clock),
        frames_(frames),
        chip_("chip", parameters, network, program, frames),
        link_("link", parameters, clock_) {
    chip_.host.socket.bind(link_.socket);
    chip_.on_context = [this](size_t context, bool done) { observe(context, done); };
    simulation_.watchdog().explain = [this] {
      return describe_waits(chip_.pipeline(measured_.contexts.size()).stages());
    };
    simulation_.run([&] { return chip_.finished(); });
  }

  Measurements measurements() {
    measured_.breakdown = chip_.breakdown();
    measured_.link_read = link_.moved(Direction::read);
    measured_.link_written = link_.moved(Direction::write);
    measured_.link_read_busy = clock_.cycles(link_.busy(Direction::read));
    measured_.link_write_busy = clock_.cycles(link_.busy(Direction::write));
    return measured_;
  }

  double interval(int64_t first_frame, int64_t last_frame) const {
    return clock_.fractional_cycles(
        slowest_interval(chip_.pipeline(0).stages(), first_frame, last_frame));
  }

 private:
  void observe(size_t context, bool done) {
    const auto per_frame = [&](const sc_core::sc_time& time) {
      return clock_.fractional_cycles(time) / real(frames_);
    };
    const double read = per_frame(link_.busy(Direction::read));
    const double written = per_frame(link_.busy(Direction::write));
    if (!done) {
      link_before_ = {read, written};
      return;
    }
    measured_.contexts.push_back(
        {clock_.now() - context_start_,
         mapped(chip_.pipeline(context).layers(),
                [&](const auto& layer) { return per_frame(layer->busy_time()); }),
         read - link_before_.first, written - link_before_.second});
    context_start_ = clock_.now();
  }

  Simulation simulation_;
  Clock clock_;
  int64_t frames_;
  Chip chip_;
  PcieLink link_;
  Measurements measured_;
  Cycles context_start_;
  std::pair<double, double> link_before_;
};

}  // namespace

void check_rows(const Network& network, int64_t frames) {
  double rows = 0;
  for (const Stream& stream : network.streams)
    rows += real(stream.rows) + stream.link_bytes().real() / kLargestAccess.real();
  // A row that crosses the link costs several events.
  constexpr double events_per_row = 4;
  check_event_limit(events_per_row * rows * real(frames), "use a smaller batch or input");
}

Measurements simulate(const Parameters& chip, const Network& network, const Program& program) {
  return Harness(chip, network, program, network.frames).measurements();
}

double simulate_steady_period(const Parameters& chip, const Network& network,
                              const Program& program) {
  // The frames that are timed have a full pipeline before and behind them.
  constexpr int64_t timed = 2;
  const int64_t depth = ceil_to_int(program.contexts[0].depth);
  check_rows(network, 2 * depth + timed + 1);
  Harness harness(chip, network, program, 2 * depth + timed + 1);
  // Channels that share a saturated link can each run ahead for a while, but not all of them.
  const ContextMeasurements link = harness.measurements().contexts[0];
  return std::max(
      {harness.interval(depth, depth + timed), link.link_read_busy, link.link_write_busy});
}

}  // namespace npusim::dataflow
