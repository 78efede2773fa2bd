#pragma once

#include "fabric/run_context.hpp"

namespace npusim {

/// What the harness needs of a machine's top module.
class ChipModel : public sc_core::sc_module {
 public:
  /// Returns when the job is done. It is called from a thread, so it may wait.
  virtual void run_job() = 0;
  /// Null for a chip with no external memory.
  virtual tlm::tlm_initiator_socket<>* memory_socket() { return nullptr; }
  /// A rough share of the job that is done, from 0 to 1, for progress messages.
  virtual std::optional<double> share_done() const { return std::nullopt; }
  /// To explain a deadlock: a line for each thing that waits, other than on a Counter.
  virtual std::string describe_waits() const { return ""; }

 protected:
  explicit ChipModel(const sc_core::sc_module_name& name) : sc_module(name) {}
};

}  // namespace npusim
