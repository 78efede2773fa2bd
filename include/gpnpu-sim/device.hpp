// The GPNPU as a part of your own virtual platform.
#pragma once

#include <systemc>
#include <tlm>

#include "gpnpu-sim/simulator.hpp"

namespace gpnpu_sim {

/// Runs its workload once for each start. It models time and traffic, and what it writes is
/// meaningless, but every transaction has a real buffer and stays within `memory_size()` of the
/// base.
class Gpnpu : public sc_core::sc_module {
 public:
  /// Byte offsets of 32-bit registers, in the host's byte order.
  enum Register : std::uint64_t {
    kControl = 0x00,  ///< Writing kStart starts a job. While one runs, that is an error.
    kStatus = 0x04,   ///< kBusy and kDone. Writing kDone clears it, and the interrupt with it.
    kBaseLow = 0x08,  ///< Where the next job's memory begins.
    kBaseHigh = 0x0c,
    kCyclesLow = 0x10,  ///< Of the last job. Read only.
    kCyclesHigh = 0x14,
    kJobs = 0x18,  ///< Finished so far. Read only.
  };
  static constexpr std::uint32_t kStart = 1;
  static constexpr std::uint32_t kBusy = 1;
  static constexpr std::uint32_t kDone = 2;

  /// `approximately` uses nb_transport, which a simple_target_socket also turns into b_transport.
  /// `loosely` is for a target or a bus that has b_transport alone.
  enum class Timed { approximately, loosely };

  tlm::tlm_initiator_socket<> memory{"memory"};
  /// An access takes effect when its annotated delay has passed, so b_transport waits for that.
  /// Debug transport reads every register, and writes only the base.
  tlm::tlm_target_socket<> registers{"registers"};
  sc_core::sc_out<bool> interrupt{"interrupt"};

  /// Compiles the workload. The config's DDR rates guide the compiler; your memory sets the time.
  Gpnpu(const sc_core::sc_module_name& name, const Config& config, const Workload& workload,
        Timed timed = Timed::approximately);
  ~Gpnpu() override;

  std::uint64_t memory_size() const;
  /// The batch, times the cores unless they split each frame.
  std::int64_t frames_per_job() const;

 private:
  class Body;
  std::unique_ptr<Body> body_;
};

}  // namespace gpnpu_sim
