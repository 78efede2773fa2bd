#pragma once

#include <tlm_utils/multi_passthrough_target_socket.h>

#include "fabric/run_context.hpp"
#include "fabric/server.hpp"
#include "machines/gpnpu/hardware/array_link.hpp"
#include "machines/gpnpu/hardware/stall_tracker.hpp"

namespace npusim::gpnpu {

/// The PEs and their LRMs, under one in-order pipeline. Tiles cross its edge while it executes, and
/// weights are broadcast in step with the instructions that use them.
class PeArray : public sc_core::sc_module {
 public:
  CommandQueue commands;
  Counter executed;  ///< Commands.
  sc_core::sc_port<Counter> loaded{"loaded"};
  sc_core::sc_port<Counter> stored{"stored"};
  sc_core::sc_port<StreamTable> streams{"streams"};
  sc_core::sc_port<StallTracker> stalls{"stalls"};
  tlm_utils::multi_passthrough_target_socket<PeArray> edge;
  tlm_utils::multi_passthrough_target_socket<PeArray> weights_in;

  SC_HAS_PROCESS(PeArray);
  /// The pipeline drives `broadcast`, which must lead to `weights_in`.
  PeArray(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
          ArrayLink& broadcast);

 private:
  void run();
  void execute(int64_t stage_index, const Command& command);
  /// Broadcasts a movement, and meanwhile issues `share_fed` of the instructions `fed`, if any.
  void broadcast(const Movement& movement, const IssueCycles* fed, double share_fed);
  Movement next_weights(const Stage& stage, const Command& command);
  void wait_for_lost_weights(const Movement& movement, const Command& command);
  void issue(const IssueCycles& cycles, double share);
  void cross_edge(int port, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  void receive_broadcast(int port, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  void occupy(Server& server, double cycles, sc_core::sc_time& delay) const;

  const Parameters& chip_;
  Clock clock_;
  ArrayLink& broadcast_;
  Probe probe_;
  Probe broadcast_probe_;
  Server edge_port_;
  Server broadcast_bus_;
  Bytes edge_bytes_;
  Bytes broadcast_bytes_;
  std::vector<Movement> broadcasts_;  ///< Of the running stage: its operands, then its weights.
  int64_t weights_position_ = 0;
  int64_t pass_position_ = 0;
};

}  // namespace npusim::gpnpu
