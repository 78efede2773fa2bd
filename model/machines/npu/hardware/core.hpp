#pragma once

#include "fabric/cycle_ledger.hpp"
#include "machines/npu/hardware/fetch_unit.hpp"
#include "machines/npu/hardware/output_stage.hpp"
#include "machines/npu/hardware/simulation.hpp"

namespace npusim::npu {

/// One NPU with its fallback. They take turns, so one thread drives the array and whichever other
/// engine has the task.
class Core : public sc_core::sc_module {
 public:
  MemoryLink memory;
  CycleLedger<Category, kCategories.size()> ledger;

  Core(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip);

  /// Returns when the program's last byte is written. Its part of DDR begins at `base`.
  void run(const Program& program, Bytes base);

 private:
  void turn_to(Category category) { ledger.set_reason(category, layer_); }
  void spend(Category category, const sc_core::sc_time& time);
  void run_task(const Task& task);
  void run_array(const Task& task);
  void run_stripe(const ArrayWork& work, int64_t pixels, int64_t depth);
  void run_stream(const Task& task);

  const Parameters& chip_;
  Clock clock_;
  Probe layer_probe_;
  Probe array_probe_;
  FetchUnit fetch_;
  OutputStage stage_;
  ReadQueue input_;
  size_t layer_ = 0;
};

/// The queue in front of the engine of a task that does not use the array, in bytes.
int64_t input_capacity_for(Engine engine, const Parameters& chip);

}  // namespace npusim::npu
