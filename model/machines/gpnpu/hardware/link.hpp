#pragma once

#include <memory>

#include "fabric/counter.hpp"
#include "fabric/run_context.hpp"
#include "fabric/server.hpp"
#include "fabric/tlm/memory_port.hpp"
#include "fabric/tlm/memory_target.hpp"
#include "machines/gpnpu/parameters.hpp"

namespace npusim::gpnpu {

/// The link's address map. It has a window as large as an OCM for each rank of the sender's team,
/// for reads and again for writes, and a mailbox after them.
struct LinkMap {
  /// What a signal takes of the link.
  static constexpr Bytes kSignalBytes{64};

  Bytes window;
  int64_t cores = 1;

  /// A read takes from that rank's OCM. A write goes to the OCMs of ranks 1 to `rank` at once.
  Bytes address_of(int64_t rank, Bytes in_ocm) const { return window * rank + in_ocm; }
  /// A write here is a signal to all other cores of the team.
  Bytes mailbox() const { return window * cores; }
};

/// One bus between all the cores' OCMs. It carries one transaction at a time, in the order of their
/// arrival, and adds a latency to each. Cores bind to its socket in the order of their numbers.
class Link : public MemoryTarget {
 public:
  /// The link's side of one core.
  struct End {
    End(const std::string& name, Watchdog& watchdog)
        : ocm(name.c_str()), signals("signals from other cores", watchdog) {}

    MemoryPort ocm;
    Counter signals;
    std::vector<int64_t> team;  ///< Of its present job.
  };

  SC_HAS_PROCESS(Link);
  Link(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip);

  End& end_at(int64_t core) { return *ends_[core]; }
  sc_core::sc_time time_for(Bytes bytes) const;
  /// Counts what skipped steps would have sent.
  void add_skipped(Bytes gathered, Bytes weights);

 private:
  void serve(const Request& request, const sc_core::sc_time& arrival) override;
  void write_to_all(const Request& request, int64_t last_rank, const Access& in_ocm);
  /// Calls `arrived` once the bytes have crossed.
  void cross(Bytes bytes, Bytes& counted, std::string_view label, std::function<void()> arrived);
  void deliver();

  const Parameters& chip_;
  Clock clock_;
  LinkMap map_;
  Probe probe_;
  std::vector<std::unique_ptr<End>> ends_;
  Server bus_;
  TimedQueue<std::function<void()>> crossing_;
  Bytes gathered_;
  Bytes weights_;
  Bytes signalled_;
};

}  // namespace npusim::gpnpu
