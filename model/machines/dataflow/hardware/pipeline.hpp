#pragma once

#include <memory>

#include "machines/dataflow/hardware/simulation.hpp"
#include "machines/dataflow/hardware/stages.hpp"

namespace npusim::dataflow {

/// The clusters as one context configures them: its layers, its channels and the buffers between.
class Pipeline : public sc_core::sc_module {
 public:
  /// `on_change` hears of each change of `activity()`.
  Pipeline(const sc_core::sc_module_name& name, RunContext& run, const Parameters& chip,
           const Network& network, const Context& context, MemoryPort& port,
           const std::function<void(Category)>& on_change);

  /// Streams the frames through, and returns when the last row is done. Call it from a thread.
  void run(int64_t frames);

  const std::vector<StreamStage*>& stages() const { return stages_; }
  const StreamStage& slowest() const { return *slowest_; }
  /// What one frame moves over the link, through the DMA channels among `stages`.
  Bytes frame_bytes(Direction direction, const std::vector<StreamStage*>& stages) const;

 private:
  Category activity() const;

  std::vector<std::unique_ptr<Pieces>> layers_;
  std::vector<std::unique_ptr<Channel>> channels_;
  std::vector<StreamStage*> stages_;
  const Pieces* slowest_ = nullptr;
  bool link_is_slowest_ = false;
  std::function<void(Category)> on_change_;
  Category reported_ = Category::switching;
  int64_t unfinished_ = 0;
  sc_core::sc_event finished_;
};

}  // namespace npusim::dataflow
