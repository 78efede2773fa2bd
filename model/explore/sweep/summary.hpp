#pragma once

#include "explore/sampled.hpp"
#include "explore/sweep/analysis.hpp"

namespace npusim {

/// What a finished sweep has to say.
struct SweepSummary {
  const Journal& journal;
  Analysis analysis;
  /// The warnings and notices that arose outside the points, as from reading the inputs.
  std::vector<Diagnostic> told = {};
  /// From the sensitivity and uncertainty studies of the best designs.
  std::vector<Table> tables = {};
  std::vector<std::string> notes = {};
  /// Set with --uncertainty. A design's ensemble is run when it is first asked for.
  std::function<const Sampled&(int64_t design)> sampled = nullptr;

  /// A design's name, as in "qc_u, ocm.size=4MiB".
  std::string name_of(int64_t design) const;
  /// A row for each design, with its worst figures over the workloads.
  Table table_of(std::string key, const std::vector<int64_t>& designs) const;
  /// A row for each point, with the columns of the CSV that say something of it.
  Table points() const;
  Table workloads_of_the_best() const;
  /// A design's main figures, as a line of text: its speed, its power and its area.
  std::string figures_of(int64_t design) const;
  /// What the analysis warns of, and the rows' notices that are not among `told`.
  std::vector<Diagnostic> untold() const;
  /// All warnings and notices, those of the rows included, each once.
  std::vector<Diagnostic> diagnostics() const;
  std::vector<std::string> all_notes() const;
  std::string verdict() const;
};

std::string to_text(const SweepSummary& summary);
std::string to_json(const SweepSummary& summary);
std::string to_html(const SweepSummary& summary);

}  // namespace npusim
