// What to measure next.
#pragma once

#include "accuracy/predictor.hpp"

namespace npusim {

struct SuggestOptions {
  std::vector<std::string> candidates;  ///< Workloads.
  bool tries_the_question = false;      ///< Its own workload is a candidate too.
  std::vector<int64_t> sizes;           ///< Sides of the array. If empty, the usual ones.
  double noise = 0;
};

struct Suggestions {
  std::string question;
  /// For FPS and for power, the 80% interval of the question as it is now.
  Interval fps;
  std::optional<Interval> total_power;
  /// Each candidate with the share of those intervals that measuring it would leave, the best
  /// first.
  Table ranking;
  /// The few that do the most together, each with what is left after it and those above it.
  Table plan;
};

/// `question` names a workload and its options. A candidate counts as measured by a full report.
Suggestions suggest(const Config& config, const Measurement& question,
                    const SuggestOptions& options, const WorkerOptions& workers);

std::string to_text(const Suggestions& suggestions);
std::vector<Figure> figures_of(const Suggestions& suggestions);

}  // namespace npusim
