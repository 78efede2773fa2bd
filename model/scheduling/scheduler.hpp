#pragma once

#include "fabric/run_context.hpp"
#include "scheduling/job_queue.hpp"

namespace npusim {

/// What the scheduler asks of a machine's cores. None of it may wait.
class ScheduledCores {
 public:
  struct Order {
    const CompiledScenario::Part& part;
    std::vector<int64_t> team;  ///< Cores that have no other job, by rank.
    Bookmark from;
    Bytes lost_weights;           ///< Resident weights that must be fetched again.
    Cycles ready;                 ///< When the job arrived.
    bool is_undisturbed = false;  ///< It has the chip to itself to its end, and so may skip.
  };
  struct Progress {
    double steps = 0;  ///< In the unit of `Part::steps`, and like `ddr` since the run began.
    Bytes ddr;
    // Of its last order, once that has ended.
    Bookmark reached;
    bool has_lost_weights_back = false;
    Cycles spare = {};  ///< As `ScheduledJob::spare`.
  };

  virtual ~ScheduledCores() = default;
  /// `on_end` is called once the whole team has ended or stopped.
  virtual void start(const Order& order, const std::function<void()>& on_end) = 0;
  /// The first place at which a core could still stop.
  virtual Bookmark next_stop(int64_t core) const = 0;
  virtual void stop_at(int64_t core, Bookmark place) = 0;
  virtual Progress progress_of(int64_t core) const = 0;
};

/// Gives a scenario's jobs to the cores as they come free. Its decisions take no time.
class Scheduler {
 public:
  /// Fills `schedule`, which must be empty.
  Scheduler(RunContext& context, ScheduledCores& cores, const CompiledScenario& scenario,
            Schedule& schedule);

  /// Lets jobs arrive round after round, and returns when the last has ended. Call it from a
  /// thread.
  void run();
  double share_done() const;
  /// The mean over the cores of their ledgers, given their sum. Parts that were skipped take the
  /// place of cycles that the sum has under `idle`.
  std::vector<Cycles> mean_ledger(std::vector<Cycles> sum, size_t idle) const;

 private:
  /// What the scheduler knows of one core.
  struct Seat {
    WeightResidency weights;
    Probe probe;
    std::optional<size_t> job = std::nullopt;
    bool is_stopping = false;
    Bytes ddr_before = {};                          ///< What its DMA had moved when the job came.
    std::optional<Cycles> last_end = std::nullopt;  ///< Of a job on it.
  };

  /// The state at the end of a round, which is compared between rounds to see if the schedule has
  /// settled.
  struct Marks {
    double steps_left = 0;
    std::vector<std::vector<Bytes>> lost_weights;
    std::vector<bool> must_wake;
  };

  /// A part that is not simulated again.
  struct Skip {
    size_t job = 0;
    sc_core::sc_time end;
  };

  void run_rounds();
  void serve_until(Cycles end, double horizon);
  void serve(double horizon);
  Marks marks(double horizon) const;
  double queue_length_since(Cycles start) const;
  bool is_queue_steady() const;
  bool has_missed_in_an_overload() const;
  bool keeps_growing() const;

  bool is_asleep(const Seat& seat) const;
  void dispatch();
  std::vector<int64_t> cores_for(size_t job, const std::vector<bool>& claimed) const;
  void start(size_t job, std::vector<int64_t> team);
  const CompiledScenario::Part& part_of(size_t job) const;
  std::vector<int64_t> working_cores(size_t job) const;
  Bytes lost_weights_of(size_t job) const;
  void begin_part(size_t job);
  bool is_undisturbed_for(size_t job, Cycles cycles) const;
  bool ends_in_this_round(Cycles cycles) const;
  bool repeats_its_run_alone(size_t job) const;
  void end_skip();
  void stop(size_t job);
  void stop_cores(size_t job);
  void end_part(size_t job);
  void move_on(size_t job, Bookmark reached);
  void end_stint(size_t job);

  ScheduledCores& cores_;
  const CompiledScenario& scenario_;
  Schedule& schedule_;
  RunContext& context_;
  Clock clock_;
  JobQueue queue_;
  std::vector<Seat> seats_;
  std::vector<bool> always_has_the_chip_;  ///< Of each stream.
  double last_horizon_ = 0;                ///< No job arrives after it.
  std::optional<Cycles> round_end_;
  std::vector<size_t> ended_;          ///< Jobs whose running part has just ended.
  std::vector<size_t> between_parts_;  ///< Jobs that have cores, and whose next part has not begun.
  sc_core::sc_event part_ended_;
  std::optional<Skip> skip_;
  double skipped_steps_ = 0;
  size_t finished_ = 0;
};

}  // namespace npusim
