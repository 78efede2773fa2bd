#pragma once

#include "formats/read_options.hpp"
#include "io/text.hpp"

namespace npusim {

constexpr int kMeasurementsVersion = 1;

/// One measured figure, and the run that should give it.
struct Measurement {
  std::string place;
  std::string config;  ///< A path, or "" where the table names none.
  std::vector<std::string> overrides;
  std::string workload;  ///< A path.
  TypedOptions options;
  std::string label;  ///< What to call the run, where the files' names do not say enough.
  std::string kind;   ///< Errors are summed up by kind.
  /// Networks of one family are left out of a fit together. "" makes the workload a family of its
  /// own.
  std::string family;

  /// Set where the figure is of a part of the run: operators by name, type or FIRST..LAST.
  std::vector<std::string> operators;
  std::string region;  ///< A row of --layers, or only a name if `operators` are given.
  /// Rows that share this are guesses at the run behind one figure, and the nearest counts.
  std::string one_of;

  std::string figure;  ///< Its key in a Result.
  double value = 0;
  double rounding = 0;  ///< Half of the last printed digit; a smaller difference is no error.
  double noise = 0;     ///< The standard deviation as a share of the value, or 0 if not given.
  /// Only whether the figure is 1 or more than 1 is known.
  bool one_or_many = false;

  bool is_of_a_part() const { return !operators.empty() || !region.empty(); }
  bool is_a_category() const { return starts_with(figure, "breakdown."); }
};

/// A share, as in "2%" or "0.02".
double parse_noise(std::string_view cell);

/// Reads a CSV with a row for each run and a column for each figure. Paths are relative to `file`,
/// or shipped names.
std::vector<Measurement> parse_measurement_table(std::string_view text, const std::string& file);

}  // namespace npusim
