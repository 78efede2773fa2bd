// A scenario as the chip's scheduler is given it, and the schedule that comes of it.
#pragma once

#include <functional>
#include <map>

#include "planning/bookmark.hpp"
#include "scheduling/weight_residency.hpp"
#include "technology/die.hpp"
#include "workloads/scenario.hpp"

namespace npusim {

/// What scheduling needs to know of a chip of any machine.
struct ChipFacts {
  Hertz clock;
  int64_t cores = 1;
  DdrParameters ddr;
  const Die* die = nullptr;               ///< Null where the machine has no power.
  Precision precision = Precision::int8;  ///< Of float32 operators.
  Bytes ocm = {};                         ///< Of a core.
  bool keeps_weights = false;             ///< In the OCM, between frames.
  Sparsity sparsity = {};                 ///< That its MAC lanes use.
  bool has_a_link = false;                ///< In place of DDR. `ddr` then says nothing.
};

struct CompiledScenario {
  /// One block of a network, or all of one that has no blocks.
  struct Part {
    size_t program = 0;     ///< The machine's own number for it.
    size_t first_name = 0;  ///< The index of its first step's name in the timeline.
    Bookmark end;
    int64_t team_size = 1;
    /// Of all its cores, in any unit that counts their progress.
    double steps = 0;
    Footprint footprint = {};
    /// One run with the chip to itself, and what its cores did with those cycles.
    Cycles alone = {};
    std::vector<Cycles> owned = {};
    Statistics shared_traffic = {};  ///< What DDR and the link counted in that run.
    double events = 0;               ///< Of all its runs in one job.

    void take_from(const Statistics& run_alone);
  };
  /// A compiled workload. Streams that compile it alike share a Network and its weights.
  struct Network {
    std::map<int64_t, Part> parts = {};  ///< By the numbers of their blocks.
    /// What comes before a job that finds the weights gone, where that is no part of the job.
    std::optional<Part> swap = std::nullopt;
    std::vector<Step> route = {};  ///< The order in which a job runs the parts.
    // Of a whole job.
    int64_t length = 0;       ///< In runs of a part.
    int64_t first_token = 0;  ///< The runs after which a language model has its first token.
    int64_t team_size = 1;
    Cycles alone = {};
    double steps = 0;  ///< Of all its cores' loops.
    double events = 0;
    Cycles on_shared_buses = {};  ///< The time that it takes of DDR's channels and the link.
    Bytes written = {};           ///< To DDR.
    Bytes kept = {};  ///< The top of the OCM, which it keeps for state and between blocks.
    /// Whether an undisturbed job takes its time alone, wherever a DRAM's refreshes fall.
    bool is_steady = true;
    /// The picojoules of a job for which its cores together work so many cycles.
    std::function<Parts(double core_cycles)> switching = nullptr;
    Profile course = {};  ///< When a job that runs alone spends them, and when it moves its bytes.

    /// Completes `part` from the statistics of its run alone.
    void add(const Block& block, Part part, const Statistics& alone);
    /// For a network that has all its parts. `courses` are theirs, by their numbers.
    void finish(const Workload& workload, std::vector<Block> blocks,
                const std::map<int64_t, Profile>& courses, const ChipFacts& chip);
    const Part& part_at(int64_t position) const;
  };
  struct Stream {
    size_t network = 0;
    std::vector<int64_t> cores;  ///< The cores that may run its jobs.
  };

  /// The streams have their cores, and no networks yet. Refuses a core that the chip lacks.
  CompiledScenario(const Scenario& source, ChipFacts chip);
  /// Gives each stream its network, and calls `compile` once for streams that have the same
  /// workload.
  void add_networks(const std::function<Network(const Workload&)>& compile);

  const Scenario& source;
  const ChipFacts chip;
  std::vector<Network> networks = {};
  std::vector<Stream> streams = {};
  /// Jobs arrive in rounds of this many seconds, until a round leaves the chip as it found it. A
  /// round is whole common periods.
  double round = 0;
  int64_t most_rounds = 1;
  /// If set, jobs arrive for this long, whatever the rounds within it show.
  std::optional<double> horizon = std::nullopt;
  /// Blocks and jobs that nothing can disturb are taken from their runs alone.
  bool may_skip = false;
  /// So are jobs that cross the end of a round, as the horizon is too long to do without.
  bool must_skip_jobs = false;
  /// What an idle core takes before it can start a job. It sleeps only through a longer pause.
  Cycles waking = {};
  bool idle_cores_forget = false;  ///< A core that sleeps loses what its OCM holds.

  const Network& network_of(size_t stream) const { return networks[streams[stream].network]; }
  Cycles cycles_in(double seconds) const {
    return Cycles(std::llround(seconds * chip.clock.real()));
  }
  /// Whether a stream's jobs have all `cores` from their start to their end.
  bool always_has_the_chip(size_t stream) const;
  bool can_be_preempted(size_t stream) const;
  bool share_a_core(size_t stream, size_t other) const;
  WeightResidency residency_on(int64_t core) const;
};

struct ScheduledJob {
  /// An interval in which the job has cores. A pre-empted job has several.
  struct Stint {
    std::vector<int64_t> cores;
    Cycles start;
    Cycles awake;  ///< When the last of its cores has woken.
    Cycles end = {};
  };

  size_t stream = 0;
  int64_t number = 0;  ///< In its stream.
  Cycles origin;       ///< The arrival that began its chain.
  Cycles ready;
  Cycles due;
  std::vector<Stint> stints = {};
  int64_t position = 0;   ///< On its network's route.
  Bookmark reached = {};  ///< Within the part at `position`.
  Cycles first_token = {};
  bool is_finished = false;
  Bytes ddr = {};           ///< Read and written.
  Bytes lost_weights = {};  ///< Resident weights that it had to fetch again.
  /// The part of its time on the chip that an equal job could have shared, as in a pipeline.
  Cycles spare = {};

  Cycles end() const { return stints.back().end; }
  Cycles busy() const;
  Cycles waking() const;  ///< The part of `busy` before its cores are awake.
};

struct Schedule {
  std::vector<ScheduledJob> jobs;
  /// For each round, the mean number of jobs that were waiting or running.
  std::vector<double> queue_lengths;
  /// Runs of parts that nothing could disturb, and so were taken from their runs alone.
  std::map<const CompiledScenario::Part*, int64_t> skipped;
  bool has_settled = false;  ///< The last round left the chip as it found it.
  double horizon = 0;        ///< For how many seconds jobs arrived.

  int64_t rounds() const { return count_of(queue_lengths); }
  /// By how many jobs each round lengthens the queue, if the last ones all did and that is not
  /// dying away. Otherwise 0.
  double queue_growth() const;
};

/// The mean over one stream's jobs.
struct TypicalJob {
  double cycles = 0;  ///< In which it has its cores.
  double ddr_bytes = 0;
  double waking = 0;  ///< Of the `cycles`.
};

/// Shares of time that a scenario's jobs need. They pass 1 in an overload.
struct Load {
  std::vector<TypicalJob> jobs;
  std::vector<double> by_stream;  ///< Of the whole chip.
  double chip = 0;
  /// Of the most loaded set of cores, from the work that cannot go elsewhere.
  double busiest = 0;
  /// Of each stream's jobs, the part that its cores get through.
  std::vector<double> share_done;
};

/// The first round starts with the weights out of place, so it counts only if it is the only one.
/// Jobs whose origin lies before this time do not count.
Cycles end_of_warm_up(const CompiledScenario& scenario, const Schedule& schedule);

/// The load that the finished jobs show. A stream with no such job counts as when it runs alone.
Load load_of(const CompiledScenario& scenario, const Schedule& schedule);

}  // namespace npusim
