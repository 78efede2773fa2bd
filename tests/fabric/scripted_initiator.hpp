#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <vector>

namespace npusim {

inline sc_core::sc_time ns(double count) { return {count, sc_core::SC_NS}; }

/// A phase that is not the base protocol's.
inline const tlm::tlm_phase& remark() {
  struct Remark : tlm::tlm_phase {
    Remark() : tlm_phase(typeid(Remark), "REMARK") {}
  };
  static const Remark phase;
  return phase;
}

/// An access to one word, with a buffer of its own.
struct WordAccess : private tlm::tlm_mm_interface, tlm::tlm_generic_payload {
  explicit WordAccess(tlm::tlm_command command, uint64_t address = 0, uint32_t value = 0)
      : tlm_generic_payload(this), word(value) {
    set_command(command);
    set_address(address);
    set_data_ptr(reinterpret_cast<unsigned char*>(&word));
    set_data_length(sizeof word);
    set_streaming_width(sizeof word);
  }
  void free(tlm::tlm_generic_payload* /*payload*/) override {}

  uint32_t word;
};

/// Sends what a test tells it to, right or wrong, and notes when responses begin. It leaves each
/// response open until the test sends END_RESP.
struct ScriptedInitiator : sc_core::sc_module {
  explicit ScriptedInitiator(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_nb_transport_bw(this, &ScriptedInitiator::hear);
  }

  tlm::tlm_sync_enum send(tlm::tlm_generic_payload& payload, tlm::tlm_phase phase,
                          sc_core::sc_time delay = {}) {
    return socket->nb_transport_fw(payload, phase, delay);
  }
  /// Gives the delay that is left.
  sc_core::sc_time call(tlm::tlm_generic_payload& payload, sc_core::sc_time delay = {}) {
    socket->b_transport(payload, delay);
    return delay;
  }
  tlm::tlm_sync_enum hear(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_phase& phase,
                          sc_core::sc_time& delay) {
    if (phase == tlm::BEGIN_RESP) responses.push_back(sc_core::sc_time_stamp() + delay);
    return tlm::TLM_ACCEPTED;
  }

  tlm_utils::simple_initiator_socket<ScriptedInitiator> socket{"socket"};
  std::vector<sc_core::sc_time> responses;
};

}  // namespace npusim
