#include "results/statistics.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// In the order of the enumeration.
constexpr std::string_view kUnitNames[] = {"cycles", "bytes", "DRAM clocks", "count",
                                           "DRAM clocks"};

double sum_of(const Statistic& statistic) {
  return std::accumulate(statistic.values.begin(), statistic.values.end(), 0.0);
}

}  // namespace

void Statistics::add(Statistic statistic) {
  assert_law(by_name_.try_emplace(statistic.name, all_.size()).second,
             "the statistic {} is declared twice", statistic.name);
  if (starts_with(statistic.name, kCategoryPrefix)) categories_.push_back(all_.size());
  all_.push_back(std::move(statistic));
}

void Statistics::include(const std::string& prefix, const Statistics& other) {
  for (Statistic statistic : other.all_) {
    statistic.name.insert(0, prefix);
    add(std::move(statistic));
  }
}

void Statistics::accumulate(const Statistics& other) {
  for (const Statistic& statistic : other.all_) {
    if (by_name_.count(statistic.name) == 0)
      add({statistic.name, statistic.unit, statistic.meaning, {0}});
    double& sum = all_[by_name_.at(statistic.name)].values[0];
    sum = statistic.unit == Statistic::Unit::most_dram_clocks ? std::max(sum, sum_of(statistic))
                                                              : sum + sum_of(statistic);
  }
  traffic.add(other.traffic, 1);
}

Statistics Statistics::repeated(int64_t times) const {
  Statistics all = *this;
  for (Statistic& statistic : all.all_) {
    if (statistic.unit == Statistic::Unit::most_dram_clocks) continue;
    for (double& value : statistic.values) value *= real(times);
  }
  all.traffic = {};
  all.traffic.add(traffic, times);
  return all;
}

Statistics Statistics::of_a_twin() const {
  Statistics twin = *this;
  twin.all_[by_name_.find(kSkippedCycles)->second].values = at("cycles").values;
  return twin;
}

Statistics Statistics::standing_for(int64_t times) const {
  Statistics all = repeated(times);
  all.all_[by_name_.find(kSkippedCycles)->second].values = {number(kSkippedCycles) +
                                                            real(times - 1) * number("cycles")};
  return all;
}

Statistics Statistics::starting_with(std::string_view prefix) const {
  Statistics some;
  for (const Statistic& statistic : all_) {
    if (starts_with(statistic.name, prefix)) some.add(statistic);
  }
  return some;
}

const Statistic& Statistics::at(std::string_view name) const {
  const auto found = by_name_.find(name);
  assert_law(found != by_name_.end(), "no module declares the statistic {}", name);
  return all_[found->second];
}

double Statistics::number(std::string_view name) const { return sum_of(at(name)); }

CycleCounts Statistics::breakdown() const {
  return mapped(categories_, [&](size_t index) {
    const Statistic& category = all_[index];
    return std::pair(category.name.substr(kCategoryPrefix.size()),
                     Cycles(saturate(sum_of(category))));
  });
}

CycleCounts Statistics::breakdown(size_t step) const {
  return mapped(categories_, [&](size_t index) {
    const Statistic& category = all_[index];
    return std::pair(category.name.substr(kCategoryPrefix.size()),
                     Cycles(saturate(category.values.at(step))));
  });
}

Table Statistics::table() const {
  Table table{"statistics",
              {{"name", "Statistic"},
               {"value", "Value", Style::count},
               {"unit", "Unit"},
               {"meaning", "Meaning"}}};
  for (const Statistic& statistic : all_) {
    table.add_row({{"name", statistic.name},
                   {"value", sum_of(statistic)},
                   {"unit", std::string(kUnitNames[static_cast<size_t>(statistic.unit)])},
                   {"meaning", statistic.meaning}});
  }
  return table;
}

Cycles total_of(const CycleCounts& counts) {
  Cycles total;
  for (const auto& [name, cycles] : counts) total += cycles;
  return total;
}

void add_to(CycleCounts& sum, const CycleCounts& part) {
  if (sum.empty()) {
    sum = part;
    return;
  }
  for (size_t i = 0; i < part.size(); ++i) sum.at(i).second += part[i].second;
}

const std::string& largest_of(const CycleCounts& counts) {
  return std::max_element(counts.begin(), counts.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

}  // namespace npusim
