#pragma once

#include <tlm_utils/passthrough_target_socket.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <map>

#include "fabric/run_context.hpp"
#include "fabric/tlm/register_rules.hpp"

namespace npusim {

/// Stands between two sockets without taking time. It throws a SimulationError where either side
/// breaks the TLM-2.0 base protocol: in the order or the times of phases, by two open requests or
/// responses, or by touching a transaction's attributes or data.
class ProtocolMonitor : public sc_core::sc_module {
 public:
  tlm_utils::passthrough_target_socket<ProtocolMonitor> in{"in"};
  tlm_utils::simple_initiator_socket<ProtocolMonitor> out{"out"};

  ProtocolMonitor(const sc_core::sc_module_name& name, RunContext& context);

  /// Says that the target is so many bytes of registers from address 0. The monitor then reads them
  /// by debug transport around each blocking or debug access, and checks what the access did.
  void watch_registers(unsigned bytes) { register_bytes_ = bytes; }

 private:
  using Transaction = tlm::tlm_generic_payload;
  enum class Sender { initiator, target };

  /// The exclusion rule: a socket carries one request at a time, and one response.
  struct Exclusion {
    const Transaction* open = nullptr;
    sc_core::sc_time ended_at;

    bool is_free(const sc_core::sc_time& at) const { return open == nullptr && at >= ended_at; }
    void end(const Transaction& payload, const sc_core::sc_time& at) {
      if (open == &payload) *this = {nullptr, at};
    }
  };

  /// A transaction as it began, and its latest phase.
  struct Record {
    tlm::tlm_command command;
    const unsigned char* data;
    unsigned length;
    unsigned streaming_width;
    ByteImage write_data;
    unsigned phase;
    sc_core::sc_time phase_at;
  };

  tlm::tlm_sync_enum forward(Transaction& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  tlm::tlm_sync_enum backward(Transaction& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  tlm::tlm_sync_enum relay(Sender sender, Transaction& payload, tlm::tlm_phase& phase,
                           sc_core::sc_time& delay);
  void blocking(Transaction& payload, sc_core::sc_time& delay);
  unsigned debug(Transaction& payload);

  void see(Sender sender, const Transaction& payload, const tlm::tlm_phase& phase,
           const sc_core::sc_time& at);
  void begin(const Transaction& payload, const sc_core::sc_time& at);
  void end(const Transaction& payload, const sc_core::sc_time& at);
  void require_untouched(const Transaction& payload) const;
  ByteImage read_registers();
  void require(bool holds, std::string_view breach) const;
  void require_none(std::string_view breach) const { require(breach.empty(), breach); }

  std::map<const Transaction*, Record> open_;
  Exclusion request_;
  Exclusion response_;
  unsigned register_bytes_ = 0;
  Bytes completed_;
};

}  // namespace npusim
