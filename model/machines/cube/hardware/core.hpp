#pragma once

#include "fabric/counter.hpp"
#include "fabric/run_context.hpp"
#include "fabric/tlm/memory_port.hpp"
#include "machines/cube/hardware/tile_loop.hpp"

namespace npusim::cube {

/// Five pipes, each running its instructions in order. A pipe sets a flag when it has filled or
/// emptied a slot of a buffer, and waits for the flags of the pipes before and behind it.
class Core : public sc_core::sc_module {
 public:
  MemoryPort loads{"loads"};
  MemoryPort stores{"stores"};

  SC_HAS_PROCESS(Core);
  /// Adds one to `finished` at the end of each kernel.
  Core(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
       int64_t index, Counter& finished);

  /// The kernel and its loop must live until it is finished.
  void launch(const Kernel& kernel, TileLoop& loop);
  const sc_core::sc_time& finished_at() const { return finished_at_; }
  /// All that the core has done since the simulation began.
  Activity activity() { return {ledger_.totals(), busy_cycles_}; }

 private:
  /// Counts a pipe's instructions from the start of the present kernel.
  struct Flag {
    Counter counter;
    int64_t at_launch = 0;

    void wait_for(int64_t count) { counter.wait_for(at_launch + count); }
    void set() { counter.add(); }
  };

  void run_mte2();
  void run_mte1();
  void run_cube();
  void run_vector();
  void run_mte3();
  void mte2() { serve(&Core::run_mte2); }
  void mte1() { serve(&Core::run_mte1); }
  void cube() { serve(&Core::run_cube); }
  void vector() { serve(&Core::run_vector); }
  void mte3() { serve(&Core::run_mte3); }
  void serve(void (Core::*run)()) {
    for (int64_t kernels = 1;; ++kernels) {
      launched_.wait_for(kernels);
      (this->*run)();
      if (--pipes_at_work_ > 0) continue;
      finished_at_ = time_now();
      finished_.add();
    }
  }

  /// Keeps a pipe busy while `action` waits.
  template <typename Action>
  void occupy(Pipe pipe, Action action);
  void compute(Pipe pipe, double cycles);
  /// What one instruction of MTE2 or MTE3 moves.
  struct Load {
    Bytes bytes;
    Bytes in_ddr;
    std::vector<Extent> extents;  ///< Where `in_ddr` lies. Empty unless the run follows addresses.
  };
  /// `load` plus the bytes of an operand that `tile` moves in chunk `part` of `parts`.
  Load with(Load load, const Traffic& traffic, int64_t tile, int64_t part = 0,
            int64_t parts = 1) const;
  void move(Pipe pipe, Load load);

  const Parameters& chip_;
  int64_t index_;
  bool follows_addresses_;
  Clock clock_;
  const Kernel* kernel_ = nullptr;
  TileLoop* loop_ = nullptr;
  int64_t steps_ = 1;  ///< Simulated steps in each chunk, at most kMostSimulatedSteps.
  Counter launched_;
  Counter& finished_;
  Flag loaded_;
  Flag in_ub_;
  Flag staged_;
  Flag multiplied_;
  Flag computed_;
  Flag stored_;
  sc_core::sc_event load_arrived_;
  sc_core::sc_event store_arrived_;
  int64_t pipes_at_work_ = 0;
  sc_core::sc_time finished_at_;

  std::array<bool, kPipes + 1> busy_{};
  CycleLedger<Pipe, kPipes + 1> ledger_;
  std::vector<Probe> probes_;
  std::array<double, kPipes> busy_cycles_{};
};

/// A chunk with more L0 steps is simulated as this many longer steps, which take the same time in
/// all.
constexpr int64_t kMostSimulatedSteps = 4;

}  // namespace npusim::cube
