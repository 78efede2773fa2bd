#include "machines/gpnpu/hardware/pe_array.hpp"

namespace npusim::gpnpu {

using sc_core::sc_time;

PeArray::PeArray(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
                 ArrayLink& broadcast)
    : sc_module(name),
      commands("commands", static_cast<int>(chip.command_queue)),
      executed("executed steps", context.watchdog),
      edge("edge"),
      weights_in("weights_in"),
      chip_(chip),
      clock_(context.clock),
      broadcast_(broadcast),
      probe_(context.probe(this->name())),
      broadcast_probe_(context.probe(broadcast.name())) {
  edge.register_b_transport(this, &PeArray::cross_edge);
  weights_in.register_b_transport(this, &PeArray::receive_broadcast);
  context.declare(*this, "edge_busy", Statistic::Unit::cycles, "Tiles cross the array's edge",
                  [this] { return clock_.cycles(edge_port_.busy()); });
  context.declare(*this, "broadcast_busy", Statistic::Unit::cycles, "Weights are broadcast",
                  [this] { return clock_.cycles(broadcast_bus_.busy()); });
  context.declare(*this, "edge_bytes", Statistic::Unit::bytes, "Of tiles, in and out",
                  [this] { return edge_bytes_; });
  context.declare(*this, "broadcast_bytes", Statistic::Unit::bytes, "Of weights",
                  [this] { return broadcast_bytes_; });
  for (Server* server : {&edge_port_, &broadcast_bus_}) context.totals.include(server->busy());
  for (Bytes* bytes : {&edge_bytes_, &broadcast_bytes_}) context.totals.include(*bytes);
  SC_THREAD(run);
}

void PeArray::run() {
  for (;;) {
    const Command command = commands.read();
    const Region& region = *command.region;
    const Loops& loops = region.loops;
    if (command.step == 0) weights_position_ = command.first_weight;
    if (command.step % (loops.tiles * loops.chunks) == 0) pass_position_ = weights_position_;
    if (command.step % loops.chunks == 0 &&
        region.weight_source != WeightSource::fetched_per_tile) {
      weights_position_ = pass_position_;
    }
    stalls->waits_for(StallTracker::Unit::loader);
    loaded->wait_for(command.needs_loads);
    stalls->waits_for(StallTracker::Unit::storer);
    stored->wait_for(command.needs_stores);
    stalls->waits_for(StallTracker::Unit::broadcast);
    for (int64_t stage = 0; stage < count_of(region.stages); ++stage) {
      if (loops.happens(region.stages[stage].cadence, command.step)) execute(stage, command);
    }
    executed.add();
  }
}

Movement PeArray::next_weights(const Stage& stage, const Command& command) {
  const Region& region = *command.region;
  const Loops& loops = region.loops;
  const int64_t per_tile = loops.per_tile(stage.cadence);
  const int64_t pass = command.step / (loops.tiles * loops.chunks);
  Movement movement;
  movement.bytes = share(stage.weights.count(), pass * per_tile + command.step % per_tile,
                         loops.passes * per_tile);
  movement.offset = movement.begin = weights_position_;
  movement.end = weights_position_ += movement.bytes;
  if (region.weight_source == WeightSource::resident) {
    movement.buffer = region.resident_weights;
    wait_for_lost_weights(movement, command);
    return movement;
  }
  movement.buffer = streams->weights().stream.buffer;
  movement.flow = &streams->weights();
  const bool in_last_tile = command.step / loops.chunks % loops.tiles == loops.tiles - 1;
  movement.advances_flow = !command.keeps_weights &&
                           (region.weight_source == WeightSource::fetched_per_tile || in_last_tile);
  return movement;
}

void PeArray::wait_for_lost_weights(const Movement& movement, const Command& command) {
  Flow& refill = streams->refill();
  const int64_t first = (movement.buffer.address - refill.stream.buffer.address).count();
  const int64_t needed = std::min(first + movement.end - command.first_weight, refill.total());
  if (refill.limit() < needed)
    stalls->array_stuck_on(refill.stream, [&] { refill.wait_for(needed); });
}

void PeArray::execute(int64_t stage_index, const Command& command) {
  const Region& region = *command.region;
  const Stage& stage = (region.loops.is_leftover(command.step) ? region.leftover_stages
                                                               : region.stages)[stage_index];
  stalls->works_for(StallTracker::Unit::broadcast, stage_index);
  const IssueCycles cycles = stage.issue_cycles(chip_);
  broadcasts_.clear();
  for (const Transfer& transfer : region.broadcasts) {
    if (transfer.stage == stage_index)
      broadcasts_.push_back(movement_of(transfer, Direction::read, command, *streams[0]));
  }
  broadcasts_.push_back(next_weights(stage, command));

  // The instructions run beside the broadcasts, each of which feeds its share of them.
  int64_t all_bytes = 0;
  for (const Movement& movement : broadcasts_) all_bytes += movement.bytes;
  if (all_bytes == 0) issue(cycles, 1);
  for (const Movement& movement : broadcasts_) {
    if (movement.bytes == 0 && movement.begin == movement.end) continue;
    broadcast(movement, all_bytes > 0 ? &cycles : nullptr,
              all_bytes > 0 ? ratio(movement.bytes, all_bytes) : 0);
  }
}

void PeArray::broadcast(const Movement& movement, const IssueCycles* fed, double share_fed) {
  const auto wait_for_ddr = [&](int64_t position) {
    stalls->array_stuck_on(movement.flow->stream, [&] { movement.flow->wait_for(position); });
  };
  const auto finish = [&] { broadcast_.finish(); };
  broadcast_.move(movement, wait_for_ddr, [&](double share_of_movement, bool is_paced) {
    if (fed != nullptr) issue(*fed, share_of_movement * share_fed);
    is_paced ? stalls->array_stuck_on(movement.flow->stream, finish) : stalls->moving(finish);
  });
}

void PeArray::issue(const IssueCycles& cycles, double share) {
  sc_time until;
  IssueCycles& ahead = stalls->ahead;
  const auto book = [&](Owner owner, double wanted, double& carried) {
    const int64_t whole = wanted > 0 ? std::max<int64_t>(ceil_to_int(wanted - carried), 0) : 0;
    carried += real(whole) - wanted;
    until = stalls->issue(owner, Cycles(whole));
  };
  book(Owner::data_array, cycles.data_array * share, ahead.data_array);
  book(Owner::mac, cycles.mac * share, ahead.mac);
  book(Owner::compute, cycles.compute * share, ahead.compute);
  if (probe_.is_on())
    probe_.add(time_now(), time_now() + until, cycles.mac > 0 ? "multiply" : "compute");
  wait(until);
}

void PeArray::occupy(Server& server, double cycles, sc_time& delay) const {
  const sc_time& now = time_now();
  delay = server.reserve(now + delay, clock_.span(cycles)) - now;
}

void PeArray::cross_edge(int /*port*/, tlm::tlm_generic_payload& payload, sc_time& delay) {
  const auto* tile = payload.get_extension<TileExtension>();
  if (tile == nullptr || tile->lrm.end() > chip_.lrm) {
    payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    return;
  }
  edge_bytes_ += Bytes(payload.get_data_length());
  occupy(edge_port_, edge_cycles(tile->traffic, chip_), delay);
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

void PeArray::receive_broadcast(int /*port*/, tlm::tlm_generic_payload& payload, sc_time& delay) {
  const sc_time start = time_now() + delay;
  broadcast_bytes_ += Bytes(payload.get_data_length());
  occupy(broadcast_bus_, payload.get_data_length() / chip_.broadcast_bytes_per_cycle(), delay);
  broadcast_probe_.add(start, time_now() + delay, "broadcast");
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

}  // namespace npusim::gpnpu
