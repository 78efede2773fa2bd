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

void Wiring::restart(int64_t first, int64_t spill_from) {
  first_ = end_ = first;
  spill_from_ = spill_from;
  loads_.clear();
  portals_.clear();
  memory_ = stores_ = longest_skip_ = 0;
  loaded_ = stored_ = Bytes();
  depth_ = 0;
}

double Wiring::schedule(int64_t index) {
  const std::vector<Read>& reads = network_.layers[index].reads;
  const auto known = count_of(loads_);
  const auto is_new = [&](int64_t stream) {
    return is_loaded(network_.streams[stream]) &&
           std::count(loads_.begin(), loads_.begin() + known, stream) == 0;
  };
  double start = 0;
  for (size_t i = 0; i < reads.size(); ++i) {
    if (!is_new(reads[i].stream))
      start = std::max(start, starts_[reads[i].stream] + schedules_[index][i].lead());
  }
  // A stream from the host starts just in time for its first reader.
  for (size_t i = 0; i < reads.size(); ++i) {
    const int64_t stream = reads[i].stream;
    if (!is_new(stream)) continue;
    if (!contains(loads_, stream)) {
      loads_.push_back(stream);
      loaded_ += network_.streams[stream].link_bytes();
      starts_[stream] = start;
    }
    starts_[stream] = std::min(starts_[stream], start - schedules_[index][i].lead());
  }
  return start;
}

void Wiring::add_buffer(int64_t index, size_t read, double start) {
  const int64_t id = network_.layers[index].reads[read].stream;
  const Stream& stream = network_.streams[id];
  const BufferSchedule& buffer = schedules_[index][read];
  const int64_t under_way = rows_in_flight(stream) - 1;
  const int64_t waiting = buffer.capacity(start - starts_[id]);
  int64_t& rows = capacities_[index][read];
  // The buffer is capped at `skip_frames` frames. One that holds a whole frame cannot deadlock,
  // though it may hold its source back.
  rows = std::min(waiting, chip_.skip_frames * stream.rows) + (is_loaded(stream) ? under_way : 0);
  const int64_t units = units_for(stream, rows);
  const int64_t after_a_portal = buffer.capacity(buffer.lead()) + under_way;
  const bool portal_helps = units_for(stream, after_a_portal) + store_units(stream) < units;
  if (portal_helps && units >= spill_from_) {
    portals_.push_back({index, read, {id, rows_in_flight(stream)}, waiting + stream.rows});
    rows = after_a_portal;
    memory_ += store_units(stream);
    loaded_ += stream.link_bytes();
    stored_ += stream.link_bytes();
  } else if (portal_helps) {
    longest_skip_ = std::max(longest_skip_, units);
  }
  memory_ += units_for(stream, rows);
}

void Wiring::count_store(const Stream& stream, int64_t times) {
  stores_ += times;
  stored_ += stream.link_bytes() * times;
  memory_ += store_units(stream) * times;
}

void Wiring::add_next_layer() {
  const int64_t index = end_++;
  const Layer& layer = network_.layers[index];
  const double start = schedule(index);
  for (auto read = layer.reads.begin(); read != layer.reads.end(); ++read) {
    add_buffer(index, read - layer.reads.begin(), start);
    // A stream counts as stored until its last reader joins the context.
    const Stream& stream = network_.streams[read->stream];
    const bool is_read_again = std::any_of(read + 1, layer.reads.end(), [&](const Read& later) {
      return later.stream == read->stream;
    });
    if (!is_loaded(stream) && !stream.leaves(end_) && !is_read_again) count_store(stream, -1);
  }
  for (const int64_t id : layer.writes) {
    starts_[id] = start;
    if (network_.streams[id].leaves(end_)) count_store(network_.streams[id], 1);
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
  context.portals = portals_;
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
