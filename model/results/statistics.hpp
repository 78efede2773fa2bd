#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/profile.hpp"
#include "results/table.hpp"

namespace npusim {

/// Something that a hardware module counted in a simulation.
struct Statistic {
  /// `most_dram_clocks` is a maximum, so it is not summed over runs.
  enum class Unit { cycles, bytes, dram_clocks, count, most_dram_clocks };

  std::string name;  ///< The module's name, a dot, and the statistic's: "chip.core0.ocm.busy".
  Unit unit = Unit::cycles;
  std::string meaning;
  /// One value, or one for each step of the program, such as a region or a kernel.
  std::vector<double> values;
};

/// Statistics with this prefix are the categories that share out a simulation's cycles.
constexpr std::string_view kCategoryPrefix = "breakdown.";

constexpr std::string_view kSkippedCycles = "skipped_cycles";

struct CategoryName {
  std::string_view name;
  std::string_view meaning;
};

using CycleCounts = std::vector<std::pair<std::string, Cycles>>;

/// What reports read, by name. Asking for a name that no module declared is a logic error.
class Statistics {
 public:
  /// A name can be added once.
  void add(Statistic statistic);
  /// Adds the statistics of a further simulation of the same job, with `prefix` before their names.
  void include(const std::string& prefix, const Statistics& other);
  /// Sums the statistics of several jobs by name. Steps are summed too.
  void accumulate(const Statistics& other);
  /// The statistics of `times` such simulations in a row.
  Statistics repeated(int64_t times) const;
  /// The statistics of an identical job that is not simulated again: all its cycles count as
  /// skipped.
  Statistics of_a_twin() const;
  /// As `repeated`, where only this simulation ran: the cycles of the others count as skipped.
  Statistics standing_for(int64_t times) const;
  Statistics starting_with(std::string_view prefix) const;

  bool has(std::string_view name) const { return by_name_.count(name) > 0; }
  /// The sum over all steps.
  double number(std::string_view name) const;
  double number(std::string_view name, size_t step) const { return at(name).values.at(step); }
  Cycles cycles(std::string_view name) const { return Cycles(saturate(number(name))); }
  Cycles cycles(std::string_view name, size_t step) const {
    return Cycles(saturate(number(name, step)));
  }
  Bytes bytes(std::string_view name) const { return Bytes(saturate(number(name))); }

  /// The categories, without their prefix and in the order of their declaration.
  CycleCounts breakdown() const;
  CycleCounts breakdown(size_t step) const;
  /// The cycles of one category in one step. `index` is its position in `breakdown()`.
  double category(size_t index, size_t step) const {
    return all_[categories_.at(index)].values.at(step);
  }

  /// Every statistic, with its unit and meaning.
  Table table() const;

  /// The bytes that DDR read and wrote over time. Empty on a machine without DDR.
  Profile traffic;

 private:
  const Statistic& at(std::string_view name) const;

  std::vector<Statistic> all_;
  std::vector<size_t> categories_;
  std::map<std::string, size_t, std::less<>> by_name_;
};

Cycles total_of(const CycleCounts& counts);
/// Adds counts that have the same names in the same order. An empty `sum` takes their names.
void add_to(CycleCounts& sum, const CycleCounts& part);
/// The name of the largest count. In a tie, the first.
const std::string& largest_of(const CycleCounts& counts);

}  // namespace npusim
