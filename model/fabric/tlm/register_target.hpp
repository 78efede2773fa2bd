#pragma once

#include <deque>
#include <tlm>
#include <vector>

#include "fabric/timed_queue.hpp"

namespace npusim {

/// A block of 32-bit registers behind blocking, non-blocking and debug transport. An access takes
/// effect once its annotated delay has passed. A subclass says what a write does.
class RegisterTarget : public sc_core::sc_module, protected tlm::tlm_fw_transport_if<> {
 public:
  tlm::tlm_target_socket<> socket{"socket"};

 protected:
  SC_HAS_PROCESS(RegisterTarget);
  RegisterTarget(const sc_core::sc_module_name& name, uint64_t bytes);

  uint32_t& word(uint64_t offset) { return words_.at(offset / kWordBytes); }

  /// Whether the register just keeps what is written. Debug transport writes no other.
  virtual bool is_plain_storage(uint64_t offset) const = 0;
  /// Carries out a write to a register that is not plain storage, or gives false and changes
  /// nothing.
  virtual bool obey(uint64_t offset, uint32_t value) = 0;

 private:
  using Transaction = tlm::tlm_generic_payload;
  static constexpr unsigned kWordBytes = sizeof(uint32_t);

  void b_transport(Transaction& payload, sc_core::sc_time& delay) override;
  tlm::tlm_sync_enum nb_transport_fw(Transaction& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  unsigned transport_dbg(Transaction& payload) override;
  bool get_direct_mem_ptr(Transaction& payload, tlm::tlm_dmi& refused) override;

  uint64_t size() const { return words_.size() * kWordBytes; }
  tlm::tlm_response_status execute(Transaction& payload);
  void execute_arrivals();
  void end_response();
  void respond();

  std::vector<uint32_t> words_;
  TimedQueue<Transaction*> arrivals_;
  /// Executed, and waiting for the socket, which carries one response at a time.
  std::deque<Transaction*> executed_;
  bool response_is_open_ = false;
  sc_core::sc_event response_ended_;
};

}  // namespace npusim
