#include "machines/dataflow/hardware/pipeline.hpp"

#include <map>

#include "core/containers.hpp"
#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {

Pipeline::Pipeline(const sc_core::sc_module_name& name, RunContext& run, const Parameters& chip,
                   const Network& network, const Context& context, MemoryPort& port,
                   const std::function<void(Category)>& on_change)
    : sc_module(name), on_change_(on_change) {
  const auto add_channel = [&](const Transfer& transfer, Direction direction) -> Channel& {
    channels_.push_back(
        std::make_unique<Channel>(fmt::format("channel{}", channels_.size()).c_str(),
                                  network.streams[transfer.stream], transfer, direction, port));
    stages_.push_back(channels_.back().get());
    return *channels_.back();
  };
  std::map<int64_t, StreamStage*> senders;
  std::vector<StreamStage*> watched;
  const auto add_store = [&](const Transfer& store) -> Channel& {
    Channel& channel = add_channel(store, Direction::write);
    channel.read_from(*senders.at(store.stream),
                      RowWindow::in_step(network.streams[store.stream].rows),
                      store.rows_in_flight + 1);
    watched.push_back(senders.at(store.stream));
    return channel;
  };
  for (const Transfer& load : context.loads)
    senders[load.stream] = &add_channel(load, Direction::read);
  for (int64_t index = 0; index < context.end - context.first; ++index) {
    const Layer& layer = network.layers[context.first + index];
    Pieces& pieces = *layers_.emplace_back(
        std::make_unique<Pieces>(fmt::format("layer{}", context.first + index).c_str(), run, layer,
                                 context.splits[index], chip));
    stages_.push_back(&pieces);
    for (size_t i = 0; i < layer.reads.size(); ++i) {
      const Read& read = layer.reads[i];
      StreamStage* source = senders.at(read.stream);
      for (const Portal& portal : context.portals) {
        if (portal.layer != context.first + index || portal.read != i) continue;
        Channel& out = add_store(portal.transfer);
        source = &add_channel(portal.transfer, Direction::read);
        source->read_from(out, RowWindow::in_step(network.streams[read.stream].rows),
                          portal.host_rows);
      }
      pieces.read_from(*source, read.window, context.capacities[index][i]);
      if (source != senders.at(read.stream) || network.streams[read.stream].layer < context.first)
        watched.push_back(&pieces);
    }
    for (const int64_t stream : layer.writes) senders[stream] = &pieces;
    if (slowest_ == nullptr || pieces.frame_time() > slowest_->frame_time()) slowest_ = &pieces;
  }
  for (const Transfer& store : context.stores) add_store(store);
  for (const auto& channel : channels_) watched.push_back(channel.get());
  const Bytes in = frame_bytes(Direction::read, stages_);
  const Bytes out = frame_bytes(Direction::write, stages_);
  run.declare(*this, "frame_in_bytes", Statistic::Unit::bytes,
              "Streamed from the host for one frame", [in] { return in; });
  run.declare(*this, "frame_out_bytes", Statistic::Unit::bytes,
              "Streamed to the host for one frame", [out] { return out; });
  link_is_slowest_ =
      link_cycles(in, out, chip) >
      run.clock.fractional_cycles(slowest_->frame_time()) + chip.frame_setup * chip.clock.real();
  for (StreamStage* stage : stages_) {
    const bool decides = stage == slowest_ || contains(watched, stage);
    const auto report = [this] {
      if (const Category now = activity(); now != reported_) on_change_(reported_ = now);
    };
    if (decides) stage->on_resume = report;
    stage->on_progress = [this, stage, decides, report] {
      if (decides) report();
      if (stage->done() && --unfinished_ == 0) finished_.notify();
    };
  }
}

Bytes Pipeline::frame_bytes(Direction direction, const std::vector<StreamStage*>& stages) const {
  Bytes bytes;
  for (const auto& channel : channels_) {
    if (channel->direction() == direction && contains(stages, channel.get()))
      bytes += channel->frame_bytes();
  }
  return bytes;
}

Category Pipeline::activity() const {
  if (slowest_->busy()) return Category::streaming;
  if (slowest_->setting_up()) return Category::frame_setup;
  const bool held_up = any_of(channels_, [&](const auto& channel) {
    return link_is_slowest_ ? channel->busy() : channel->holds_up_a_layer();
  });
  return held_up ? Category::link_wait : Category::filling;
}

void Pipeline::run(int64_t frames) {
  unfinished_ = count_of(stages_);
  for (const auto& layer : layers_) layer->set_up();
  on_change_(reported_ = activity());
  for (StreamStage* stage : stages_) stage->start(frames);
  sc_core::wait(finished_);
}

}  // namespace npusim::dataflow
