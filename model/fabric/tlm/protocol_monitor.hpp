#pragma once

#include <tlm_utils/passthrough_target_socket.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <map>

#include "fabric/run_context.hpp"

namespace npusim {

/// Stands between two sockets without taking time. It throws a SimulationError where either side
/// breaks the TLM-2.0 base protocol: a phase out of order, or two open requests or responses.
class ProtocolMonitor : public sc_core::sc_module {
 public:
  tlm_utils::passthrough_target_socket<ProtocolMonitor> in{"in"};
  tlm_utils::simple_initiator_socket<ProtocolMonitor> out{"out"};

  ProtocolMonitor(const sc_core::sc_module_name& name, RunContext& context);

 private:
  using Transaction = tlm::tlm_generic_payload;

  /// The exclusion rule: a socket carries one request at a time, and one response.
  struct Exclusion {
    const Transaction* open = nullptr;
    sc_core::sc_time ended_at;

    bool is_free(const sc_core::sc_time& at) const { return open == nullptr && at >= ended_at; }
    void end(const Transaction& payload, const sc_core::sc_time& at) {
      if (open == &payload) *this = {nullptr, at};
    }
  };

  tlm::tlm_sync_enum forward(Transaction& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  tlm::tlm_sync_enum backward(Transaction& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  tlm::tlm_sync_enum returned(tlm::tlm_sync_enum status, const Transaction& payload,
                              const tlm::tlm_phase& phase, const sc_core::sc_time& delay);
  void see(const Transaction& payload, const tlm::tlm_phase& phase, const sc_core::sc_time& delay);
  void require(bool holds, std::string_view breach) const;

  std::map<const Transaction*, unsigned> phases_;
  Exclusion request_;
  Exclusion response_;
  Bytes completed_;
};

}  // namespace npusim
