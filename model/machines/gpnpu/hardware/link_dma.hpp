#pragma once

#include "machines/gpnpu/hardware/link.hpp"
#include "machines/gpnpu/hardware/stream_table.hpp"

namespace npusim::gpnpu {

/// What a core's units ask of the other cores in their job's team.
class Teamwork : public sc_core::sc_interface {
 public:
  /// Returns when the signal has reached them all.
  virtual void signal() = 0;
  /// Waits until every other core has signalled as often as this one.
  virtual void wait_for_signals() = 0;

  /// Of the weights that this core is to fetch next, how many bytes every sharer has room for.
  virtual int64_t room_for_weights() = 0;
  /// Reserves room in every sharer's weight buffer, and gives the link write that will fill it.
  virtual Access reserve_for_weights(Bytes size) = 0;
  /// Sends reserved weights over the link, after any that are already waiting.
  virtual void send_weights(const Access& on_link) = 0;
  /// Tells the core that fetches shared weights that this one may have room for more.
  virtual void ask_for_weights() = 0;
};

/// A core's initiator on the link. It gathers the running region's streams from other OCMs, passes
/// shared weights on, and signals.
class LinkDma : public sc_core::sc_module, public Teamwork {
 public:
  MemoryPort link{"link"};
  MemoryPort ocm{"ocm"};
  sc_core::sc_port<StreamTable> streams{"streams"};
  /// Every core's streams, by its number. Reading them stands for the credits by which a receiver
  /// says how much room it has, so credits take no time.
  sc_core::sc_port<StreamTable, 0> peers{"peers"};
  sc_core::sc_port<Counter> signals{"signals"};

  SC_HAS_PROCESS(LinkDma);
  LinkDma(const sc_core::sc_module_name& name, const Parameters& chip);

  void signal() override;
  void wait_for_signals() override;
  int64_t room_for_weights() override;
  Access reserve_for_weights(Bytes size) override;
  void send_weights(const Access& on_link) override;
  void ask_for_weights() override { peer(0).changed.notify(); }

 private:
  struct WeightBurst {
    Access on_link;
    std::vector<Counter*> filled;  ///< Of each receiver.
  };

  void end_of_elaboration() override;
  void send_next_weights();
  void gather();
  void launch(Flow& flow);
  StreamTable& peer(int64_t rank) { return *peers[static_cast<int>(streams->job().team[rank])]; }

  const Parameters& chip_;
  LinkMap map_;
  int64_t in_flight_ = 0;  ///< Gathers.
  std::deque<WeightBurst> unsent_;
  int64_t weight_slots_;  ///< How many more bursts of weights may be on the link at once.
  size_t turn_ = 0;
  int64_t signals_due_ = 0;
  sc_core::sc_event signalled_;
};

}  // namespace npusim::gpnpu
