#pragma once

#include "machines/dataflow/program.hpp"
#include "planning/buffer_schedule.hpp"

namespace npusim::dataflow {

/// The buffers and the host traffic of a context, which do not depend on how its layers are split.
/// It grows a layer at a time, so that trying every end for one start is cheap.
class Wiring {
 public:
  Wiring(const Network& network, const Parameters& chip);

  void restart(int64_t first);
  void add_next_layer();

  int64_t end() const { return end_; }
  /// The buffers take memory, and each stream to or from the host takes a controller.
  Resources resources() const { return {count_of(loads_) + stores_, 0, memory_}; }
  Bytes loaded() const { return loaded_; }
  Bytes stored() const { return stored_; }
  /// From the first layer's start to the last one's, in periods.
  double depth() const { return depth_; }
  /// All but the splits and what follows from them.
  Context context() const;

 private:
  /// Rows that a DMA channel keeps under way, to hide the link's latency.
  int64_t rows_in_flight(const Stream& stream) const;
  int64_t units_for(const Stream& stream, int64_t rows) const;
  int64_t store_units(const Stream& stream) const {
    return units_for(stream, rows_in_flight(stream) + 1);
  }
  bool is_loaded(const Stream& stream) const { return stream.layer < first_; }

  const Network& network_;
  const Parameters& chip_;
  std::vector<std::vector<BufferSchedule>> schedules_;  ///< For each read of each layer.
  std::vector<std::vector<int64_t>> capacities_;
  std::vector<double> starts_;  ///< Of each stream.
  std::vector<int64_t> loads_;
  int64_t first_ = 0;
  int64_t end_ = 0;
  int64_t memory_ = 0;
  int64_t stores_ = 0;
  Bytes loaded_;
  Bytes stored_;
  double depth_ = 0;
};

}  // namespace npusim::dataflow
