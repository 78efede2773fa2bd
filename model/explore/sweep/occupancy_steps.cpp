#include "explore/sweep/occupancy_steps.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// For a step to count, the occupancy must rise by this factor, and the speed for each PE must rise
/// too.
constexpr double kLeastStep = 1.15;

bool sizes_the_array(const std::string& key) { return key == "array.rows" || key == "array.cols"; }

double figure(const SweepRow& row, std::string_view name) {
  return row.metrics.at(metric_named(name));
}

struct OccupancyStep {
  SweepRow smaller;
  SweepRow larger;

  double rise(std::string_view name) const { return figure(larger, name) / figure(smaller, name); }
  bool comes_from_occupancy() const {
    return rise("occupancy") >= kLeastStep && rise("utilization") > 1;
  }
};

/// The values of the keys that size the array, or of all others.
std::string values_of(const SweepRow& row, const std::vector<std::string>& keys,
                      bool of_the_array) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (sizes_the_array(keys[i]) == of_the_array) parts.push_back(keys[i] + "=" + row.values[i]);
  }
  return join(parts, ", ");
}

}  // namespace

std::string note_on_occupancy_steps(const Journal& journal) {
  const std::vector<std::string>& keys = journal.keys();
  if (!any_of(keys, sizes_the_array)) return "";
  // A curve is the points that differ only in the array's size.
  std::map<std::string, int64_t> latest_on_curve;
  std::optional<OccupancyStep> largest;
  int64_t steps = 0;
  journal.for_each_row([&](const SweepRow& row) {
    if (!row.has_figures()) return;
    const auto [latest, is_first] = latest_on_curve.try_emplace(
        join({row.config, row.workload, values_of(row, keys, false)}, "\n"), row.point);
    if (is_first) return;
    OccupancyStep step{journal.row(std::exchange(latest->second, row.point)), row};
    if (step.rise("peak_macs_per_cycle") < 1) std::swap(step.smaller, step.larger);
    if (!step.comes_from_occupancy()) return;
    ++steps;
    if (!largest || step.rise("utilization") > largest->rise("utilization")) largest = step;
  });
  if (!largest) return "";
  const std::string others = values_of(largest->larger, keys, false);
  return fmt::format(
      "{} from PE occupancy, where the maps happen to divide by the array's size. From {} to {}, "
      "{}{} gets {:.2f} times as fast, as occupancy rises from {} to {}. {}",
      steps == 1 ? "A step in the curve comes" : with_commas(steps) + " steps in the curves come",
      values_of(largest->smaller, keys, true), values_of(largest->larger, keys, true),
      largest->larger.workload, others.empty() ? "" : " (" + others + ")", largest->rise("fps"),
      to_text(figure(largest->smaller, "occupancy"), Style::percent),
      to_text(figure(largest->larger, "occupancy"), Style::percent),
      contains(keys, "compiler.packing")
          ? "The rows with compiler.packing=true show what a compiler that packs the array would "
            "get."
          : "Add --vary compiler.packing=false,true to see this compiler beside one that packs the "
            "array.");
}

}  // namespace npusim
