#pragma once

#include "studies/predictor.hpp"

namespace npusim {

/// Published figures of one standing, as reports/validation.yaml lists them.
struct Suite {
  std::string title;
  std::string use;  ///< "fitted", "tested" or "derived".
  std::string note;
  /// Limits on the errors of each kind of figure, by statistic.
  std::map<std::string, double> tolerances;
  std::vector<Measurement> measurements;
};

struct Validation {
  struct Part {
    Suite suite;
    Table rows;
    Table summary;
  };

  std::vector<Part> parts;
  bool passed = true;

  /// Of all parts, with the suite's title in a first column.
  Table all(Table Part::*table) const;
};

std::vector<Suite> read_suites(const std::string& index);
Validation validate(const std::vector<Suite>& suites, const WorkerOptions& workers);

std::string to_text(const Validation& validation);
std::string to_markdown(const Validation& validation);
std::string to_html(const Validation& validation);
std::string to_json(const Validation& validation);

}  // namespace npusim
