#include "machines/dataflow/compiler/wiring.hpp"

#include "core/containers.hpp"

namespace npusim::dataflow {

Wiring::Wiring(const Network& network, const Parameters& chip)
    : network_(network), chip_(chip), starts_(network.streams.size()) {
  for (const Layer& layer : network.layers) {
    schedules_.push_back(mapped(layer.reads, [&](const Read& read) {
      return BufferSchedule(read.window, network.streams[read.stream].rows, layer.rows);
    }));
    capacities_.emplace_back(layer.reads.size());
  }
}

int64_t Wiring::rows_in_flight(const Stream& stream) const {
  return std::min(ceil_div(chip_.channel_window.count(), stream.row_bytes().count()),
                  chip_.channel_queue);
}

int64_t Wiring::units_for(const Stream& stream, int64_t rows) const {
  return ceil_div((stream.row_bytes() * rows).count(), chip_.memory_unit.count());
}

void Wiring::restart(int64_t first) {
  first_ = end_ = first;
  loads_.clear();
  memory_ = stores_ = 0;
  loaded_ = stored_ = Bytes();
  depth_ = 0;
}

void Wiring::add_next_layer() {
  const int64_t index = end_++;
  const Layer& layer = network_.layers[index];
  const auto is_new = [&](int64_t stream) {
    return is_loaded(network_.streams[stream]) && !contains(loads_, stream);
  };
  double start = 0;
  for (size_t i = 0; i < layer.reads.size(); ++i) {
    const int64_t stream = layer.reads[i].stream;
    if (!is_new(stream)) start = std::max(start, starts_[stream] + schedules_[index][i].lead());
  }
  // A stream from the host starts just in time for its first reader.
  const size_t known = loads_.size();
  for (size_t i = 0; i < layer.reads.size(); ++i) {
    const int64_t stream = layer.reads[i].stream;
    const double latest = start - schedules_[index][i].lead();
    if (is_new(stream)) {
      loads_.push_back(stream);
      loaded_ += network_.streams[stream].link_bytes();
      starts_[stream] = latest;
    } else if (std::find(loads_.begin() + static_cast<std::ptrdiff_t>(known), loads_.end(),
                         stream) != loads_.end()) {
      starts_[stream] = std::min(starts_[stream], latest);
    }
  }
  for (size_t i = 0; i < layer.reads.size(); ++i) {
    const int64_t id = layer.reads[i].stream;
    const Stream& stream = network_.streams[id];
    // A buffer of a whole frame cannot deadlock, but it may hold its source back.
    const int64_t rows = std::min(schedules_[index][i].capacity(start - starts_[id]),
                                  chip_.skip_frames * stream.rows) +
                         (is_loaded(stream) ? rows_in_flight(stream) - 1 : 0);
    capacities_[index][i] = rows;
    memory_ += units_for(stream, rows);
    const bool read_again =
        std::any_of(layer.reads.begin() + static_cast<std::ptrdiff_t>(i) + 1, layer.reads.end(),
                    [&](const Read& read) { return read.stream == id; });
    if (!is_loaded(stream) && !stream.leaves(end_) && !read_again) {
      --stores_;
      stored_ -= stream.link_bytes();
      memory_ -= store_units(stream);
    }
  }
  for (const int64_t id : layer.writes) {
    const Stream& stream = network_.streams[id];
    starts_[id] = start;
    if (!stream.leaves(end_)) continue;
    ++stores_;
    stored_ += stream.link_bytes();
    memory_ += store_units(stream);
  }
  depth_ = std::max(depth_, start);
}

Context Wiring::context() const {
  Context context;
  context.first = first_;
  context.end = end_;
  context.capacities.assign(capacities_.begin() + first_, capacities_.begin() + end_);
  context.used = resources();
  context.depth = depth_;
  const auto transfer = [&](int64_t id) {
    return Transfer{id, rows_in_flight(network_.streams[id])};
  };
  context.loads = mapped(loads_, transfer);
  for (int64_t index = first_; index < end_; ++index) {
    for (const int64_t id : network_.layers[index].writes) {
      if (network_.streams[id].leaves(end_)) context.stores.push_back(transfer(id));
    }
  }
  return context;
}

}  // namespace npusim::dataflow
