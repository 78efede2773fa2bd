#pragma once

#include "machines/dataflow/program.hpp"
#include "planning/buffer_schedule.hpp"

namespace npusim::dataflow {

/// The buffers and the host traffic of a context, which do not depend on how its layers are split.
/// It grows a layer at a time, so that trying every end for one start is cheap.
class Wiring {
 public:
  static constexpr int64_t kNoSpill = std::numeric_limits<int64_t>::max();

  Wiring(const Network& network, const Parameters& chip);

  /// Begins an empty context at layer `first`. A skip connection that would take `spill_from`
  /// memory units or more waits in the host's memory.
  void restart(int64_t first, int64_t spill_from = kNoSpill);
  void add_next_layer();

  int64_t first() const { return first_; }
  int64_t end() const { return end_; }
  /// The buffers take memory, and a controller serves each portal, and each stream to or from the
  /// host.
  Resources resources() const {
    return {count_of(loads_) + stores_ + count_of(portals_), 0, memory_};
  }
  /// In memory units: the largest buffer that is on the chip, and would be smaller with a portal.
  int64_t longest_skip() const { return longest_skip_; }
  Bytes loaded() const { return loaded_; }
  Bytes stored() const { return stored_; }
  /// The share of its source's frame by which a read lags behind it.
  double lead(int64_t layer, size_t read) const { return schedules_[layer][read].lead(); }
  /// The context, still without its splits and the fields that depend on them.
  Context context() const;

 private:
  /// Gives the layer's start, in periods, and schedules the streams that it is the first to load.
  double schedule(int64_t index);
  void add_buffer(int64_t index, size_t read, double start);
  /// Counts the cost of storing a stream to the host. `times` is 1 to add it, or -1 to remove it.
  void count_store(const Stream& stream, int64_t times);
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
  std::vector<double> starts_;  ///< When each stream starts, in periods.
  std::vector<int64_t> loads_;
  std::vector<Portal> portals_;
  int64_t spill_from_ = kNoSpill;
  int64_t longest_skip_ = 0;
  int64_t first_ = 0;
  int64_t end_ = 0;
  int64_t memory_ = 0;
  int64_t stores_ = 0;
  Bytes loaded_;
  Bytes stored_;
  double depth_ = 0;  ///< From the first layer's start to the last one's, in periods.
};

}  // namespace npusim::dataflow
