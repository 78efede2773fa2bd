#pragma once

#include <string_view>
#include <vector>

#include "config/config.hpp"
#include "fabric/harness.hpp"
#include "results/check_report.hpp"
#include "results/explanation.hpp"
#include "workloads/forced_mapping.hpp"
#include "workloads/scenario.hpp"

namespace npusim {

class Die;

/// What a machine's `rewrite` did.
struct Workarounds {
  struct Step {
    std::string operator_name;
    std::string rule;
    std::string refusal;  ///< Why it was not applied, or "".
  };

  Graph graph;
  std::vector<std::string> overrides;
  std::vector<Step> steps;
};

/// The chip's figures that are needed to plan a language model's request and to bound its speed.
struct DecoderFacts {
  Precision precision = Precision::int8;           ///< Of float32 operators.
  Bytes on_chip;                                   ///< The memory for one batch's activations.
  double read_rate = 0;                            ///< The most bytes a second that DDR gives.
  double sustained_rate = 0;                       ///< What it gives to a long stream.
  std::function<double(Precision)> macs_a_second;  ///< Of all cores, at their peak.
  Bytes room_for_weights = {};                     ///< Of a loop.
};

/// What a chip makes of sparse and compressed weights.
struct WeightSupport {
  bool stores_sparse = false;  ///< It keeps only the weights that are not zero, with their indices.
  Sparsity lanes = {};         ///< The sparsest weights whose zeros its MAC lanes skip.
  bool decompresses = false;
};

/// What a compiler expects of a workload, before any simulation.
struct Forecast {
  double seconds = 0;
  Bytes ddr_traffic;
};

/// What a user asks of the compiler in one run, and its answers.
struct Steering {
  ForcedMapping mapping;
  bool wants_dump = false;
  std::optional<NodeId> explained;

  std::string dump;
  Explanation reasons;  ///< For what became of `explained`.
};

/// What one kind of machine offers. driver/machines.cpp lists them.
struct Machine {
  Machine(std::string_view kind, const std::vector<Parameter>& parameters)
      : kind(kind), parameters(parameters) {}

  std::string_view kind;
  const std::vector<Parameter>& parameters;
  /// The categories that its breakdown can have.
  std::vector<CategoryName> categories;
  /// Keys that are worth doubling. Those joined by + go together, and KEY=VALUE names another
  /// change.
  std::vector<std::string_view> resources;
  /// Refuses values that are in range one by one, but do not fit together.
  void (*check_config)(const Config&) = nullptr;
  /// Why the chip could be simulated but not built. Null where the machine cannot tell.
  std::optional<Diagnostic> (*why_infeasible)(const Config&) = nullptr;
  /// What the chip is made of, which needs no run. Null where the machine has no model of area.
  Die (*die_of)(const Config&) = nullptr;
  /// Makes three calls: it compiles and simulates each job through `run_jobs`, and then reports.
  /// The caller adds the names and the config.
  Result (*run)(const Config&, const Workload&, Harness&) = nullptr;
  /// `check` is null where a run already shows every problem, and `rewrite` where no operator needs
  /// a workaround.
  CheckReport (*check)(const Config&, const Workload&) = nullptr;
  Workarounds (*rewrite)(const Config&, const Graph&) = nullptr;
  /// Whether a host takes what the chip cannot run, `Workload::unread` included.
  bool has_host = false;
  /// Adds the values of files that the config names, and of keys that are `auto`. Null where there
  /// are none.
  Config (*resolve)(const Config&) = nullptr;
  /// As `run`. Null where the compiler takes no mapping, prints no program and gives no reasons.
  Result (*run_steered)(const Config&, const Workload&, Harness&, Steering&) = nullptr;
  /// As `run`. Null where the machine has no scheduler.
  Result (*run_scenario)(const Config&, const Scenario&, Harness&) = nullptr;
  /// Those of `categories` that a run has. Null where every run has all.
  std::vector<CategoryName> (*categories_of)(const Config&, bool is_scenario) = nullptr;
  /// Null where it runs no language models, and no blocks that repeat.
  DecoderFacts (*decoder_facts)(const Config&) = nullptr;
  /// How its language models compare with public figures, or "".
  std::string_view record_on_decoders = "";
  /// Null where a run is as quick.
  Forecast (*forecast)(const Config&, const Workload&) = nullptr;
  WeightSupport (*weight_support)(const Config&) = [](const Config&) { return WeightSupport(); };
};

}  // namespace npusim
