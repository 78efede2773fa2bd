// Wires the layers, and times them together and alone.
#include "fabric/simulation.hpp"
#include "machines/hls/hardware/layer_stage.hpp"
#include "machines/hls/hardware/measurements.hpp"
#include "machines/reporting.hpp"

namespace npusim::hls {
namespace {

/// Layers that have run `frames` inferences back to back. Inputs are always ready.
class FinishedRun {
 public:
  FinishedRun(const Parameters& model, const std::vector<Layer>& layers, int64_t handshake,
              int64_t frames)
      : clock_(model.clock) {
    for (const Layer& layer : layers) {
      owned_.push_back(std::make_unique<LayerStage>(fmt::format("layer{}", owned_.size()).c_str(),
                                                    layer, model, handshake));
      stages_.push_back(owned_.back().get());
      if (layer.source != kFromOutside) owned_.back()->follow(*owned_[layer.source]);
    }
    for (const auto& stage : owned_) stage->start_with_simulation(frames);
    simulation_.watchdog().explain = [this] { return describe_waits(stages_); };
    simulation_.run(
        [&] { return all_of(stages_, [](const StreamStage* stage) { return stage->done(); }); });
  }

  /// As in a synthesis report, an inference ends when every layer is done with it.
  Cycles end_of(int64_t frame) const {
    Cycles end;
    for (size_t layer = 0; layer < owned_.size(); ++layer)
      end = std::max(end, end_of(frame, layer));
    return end;
  }
  Cycles end_of(int64_t frame, size_t layer) const {
    return clock_.cycles(owned_[layer]->frame_ends().at(frame));
  }
  Cycles start_of(size_t layer) const { return clock_.cycles(owned_[layer]->first_start()); }
  Timing timing(int64_t last_frame) const {
    return {clock_.cycles(output_interval(stages_, last_frame - 1, last_frame)), end_of(0)};
  }

 private:
  Simulation simulation_;
  Clock clock_;
  std::vector<std::unique_ptr<LayerStage>> owned_;
  std::vector<StreamStage*> stages_;
};

constexpr int64_t kFramesToSettle = 4;

Measurements time_steady_state(const Parameters& model, const Design& design, int64_t handshake) {
  const Timeline::Scope unrecorded(nullptr);
  Measurements measured;
  for (Layer alone : design.layers) {
    alone.source = kFromOutside;
    measured.layers.push_back(FinishedRun(model, {alone}, 0, 2).timing(1));
    if (measured.layers.back().ii > measured.layers[measured.slowest].ii)
      measured.slowest = measured.layers.size() - 1;
  }
  const FinishedRun run(model, design.layers, handshake, kFramesToSettle);
  constexpr int64_t last = kFramesToSettle - 1;
  measured.network = run.timing(last);
  measured.network.ii = std::max(measured.network.ii, run.end_of(last, measured.slowest) -
                                                          run.end_of(last - 1, measured.slowest));
  return measured;
}

}  // namespace

Measurements simulate(const Parameters& model, const Design& design, int64_t batch) {
  double steps = 0;
  for (const Layer& layer : design.layers) steps += real(loop_of(layer, model).steps);
  check_event_limit(2 * steps * real(batch + kFramesToSettle + 2), "use a smaller batch or input");

  // A dataflow region takes a cycle to start its processes again.
  const int64_t handshake = model.io_type == IoType::io_stream ? 1 : 0;
  Measurements measured = time_steady_state(model, design, handshake);
  const FinishedRun run(model, design.layers, handshake, batch);
  measured.filling = run.start_of(measured.slowest);
  measured.streaming = run.end_of(batch - 1, measured.slowest) - measured.filling;
  measured.draining = run.end_of(batch - 1) - run.end_of(batch - 1, measured.slowest);
  return measured;
}

}  // namespace npusim::hls
