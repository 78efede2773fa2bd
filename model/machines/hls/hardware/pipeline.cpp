// Wires the layers, and times them together and alone.
#include "fabric/chip_model.hpp"
#include "fabric/counter.hpp"
#include "machines/hls/hardware/layer_stage.hpp"
#include "machines/hls/hardware/simulate.hpp"

namespace npusim::hls {
namespace {

constexpr int64_t kFramesToSettle = 4;
constexpr int64_t kFramesAlone = 2;

struct Trial {
  std::vector<Layer> layers;
  int64_t handshake = 0;
  int64_t frames = 1;
  size_t slowest = 0;  ///< The layer whose work divides the time into its categories.
};

/// Layers that run inferences back to back. Inputs are always ready.
class Chip : public ChipModel {
 public:
  Chip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& model,
       const Trial& trial)
      : ChipModel(name),
        clock_(context.clock),
        frames_(trial.frames),
        finished_("finished layers", context.watchdog) {
    for (const Layer& layer : trial.layers) {
      LayerStage& stage = *owned_.emplace_back(std::make_unique<LayerStage>(
          fmt::format("layer{}", owned_.size()).c_str(), context, layer, model, trial.handshake));
      stages_.push_back(&stage);
      for (const int64_t source : layer.sources) stage.follow(*owned_[source]);
      stage.on_progress = [this, &stage] {
        if (stage.done()) finished_.add();
      };
    }
    declare_statistics(context, *owned_[trial.slowest]);
  }

  void run_job() override {
    for (StreamStage* stage : stages_) stage->start(frames_);
    finished_.wait_for(count_of(stages_));
  }
  std::string describe_waits() const override { return npusim::describe_waits(stages_); }

 private:
  void declare_statistics(RunContext& context, const LayerStage& slowest) const {
    const auto begins = [this, &slowest] { return clock_.cycles(slowest.first_start()); };
    const auto ends = [this, &slowest] { return clock_.cycles(slowest.frame_ends().back()); };
    context.declare_category(kFilling, begins);
    context.declare_category(kStreaming, [=] { return ends() - begins(); });
    context.declare_category(kDraining, [this, ends] { return end_of(frames_ - 1) - ends(); });
    context.declare(*this, "latency", Statistic::Unit::cycles, "Of the first inference",
                    [this] { return end_of(0); });
    if (frames_ < 2) return;
    context.declare(
        *this, "ii", Statistic::Unit::cycles, "Between the last two inferences", [this, &slowest] {
          return clock_.cycles(frame_interval(stages_, slowest, frames_ - 2, frames_ - 1));
        });
  }

  /// As in a synthesis report, an inference ends when every layer is done with it.
  Cycles end_of(int64_t frame) const {
    Cycles end;
    for (const StreamStage* stage : stages_)
      end = std::max(end, clock_.cycles(stage->frame_ends().at(frame)));
    return end;
  }

  Clock clock_;
  int64_t frames_;
  Counter finished_;
  std::vector<std::unique_ptr<LayerStage>> owned_;
  std::vector<StreamStage*> stages_;
};

Simulation simulation_of(const Parameters& model, const Trial& trial) {
  return {model.clock, {}, [&model, trial](RunContext& context) {
            return std::make_unique<Chip>("chip", context, model, trial);
          }};
}

}  // namespace

size_t slowest_layer(const Design& design, const Statistics& statistics) {
  const std::vector<Cycles> intervals =
      mapped(sequence<size_t>(0, design.layers.size()),
             [&](size_t layer) { return statistics.cycles(alone(layer) + "chip.ii"); });
  return std::max_element(intervals.begin(), intervals.end()) - intervals.begin();
}

Statistics simulate(Harness& harness, const Parameters& model, const Design& design,
                    int64_t batch) {
  Statistics aside;
  for (size_t i = 0; i < design.layers.size(); ++i) {
    Layer layer = design.layers[i];
    layer.sources.clear();
    aside.include(alone(i),
                  harness.simulate_aside(simulation_of(model, {{layer}, 0, kFramesAlone})));
  }
  Trial whole{design.layers, model.io_type == IoType::io_stream ? model.stream_restart : 0,
              kFramesToSettle, slowest_layer(design, aside)};
  aside.include(kSteady, harness.simulate_aside(simulation_of(model, whole)));
  whole.frames = batch;
  Statistics statistics = harness.simulate(simulation_of(model, whole));
  statistics.include("", aside);
  return statistics;
}

double count_events(const Parameters& model, const Design& design, int64_t batch) {
  double steps = 0;
  for (const Layer& layer : design.layers) steps += real(loop_of(layer, model).steps);
  return 2 * steps * real(batch + kFramesToSettle + kFramesAlone);
}

}  // namespace npusim::hls
