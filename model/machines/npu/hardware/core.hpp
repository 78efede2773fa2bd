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

  /// The layers of a program from one place to another, where a repeat is a run of the whole.
  struct Job {
    const Program* program = nullptr;
    Bookmark from;
    Bookmark end;
    Bytes ddr_base;
    size_t first_name = 0;  ///< The index of its first layer's name in the timeline.
  };

  SC_HAS_PROCESS(Core);
  Core(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip);

  /// The core must be idle. `on_end` is called when the job's last byte is written.
  void submit(const Job& job, std::function<void()> on_end);
  /// Where the job goes on, which is after the layer that runs.
  Bookmark next() const { return next_; }
  /// The job then saves the maps that it has in the OCM, and reads them back when it goes on.
  void stop_at(Bookmark place) { stop_ = std::min(place, stop_); }
  int64_t layers_done() const { return layers_done_; }

 private:
  void turn_to(Category category) { ledger.set_reason(category, layer_); }
  void spend(Category category, const sc_core::sc_time& time);
  void serve();
  void run_layer();
  void hand_off(const HandOff& work);
  void move_live_maps(Direction direction);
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
  Job job_;
  std::function<void()> on_end_;
  Counter submitted_;
  Counter moved_maps_;
  Bookmark next_;
  Bookmark stop_;
  size_t layer_ = 0;
  int64_t layers_done_ = 0;
};

/// The queue in front of the engine of a task that does not use the array, in bytes.
int64_t input_capacity_for(Engine engine, const Parameters& chip);

}  // namespace npusim::npu
