#include "explore/sweep/dimensions.hpp"

#include <map>
#include <set>

#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// A value with a unit has a column of its own, which holds it as a plain number.
double number_of(const SweepRow& row, const SweepLayout& layout, size_t key) {
  for (size_t extra = 0; extra < layout.extras.size(); ++extra) {
    if (is_plain_number_column(layout.extras[extra], layout.keys[key])) return row.extras[extra];
  }
  return parse_real(row.values[key]).value_or(std::nan(""));
}

/// Joins two dimensions that move together: in a whole grid, if some combination of their values is
/// missing, and among a search's designs, if their values go in pairs.
std::optional<Dimension> tied(const Dimension& a, const Dimension& b, bool is_a_search) {
  Dimension both{a.title + " and " + b.title, {}, {}};
  std::map<std::pair<size_t, size_t>, size_t> known;
  for (size_t design = 0; design < a.position_of.size(); ++design) {
    const std::string& first = a.labels[a.position_of[design]];
    const std::string& second = b.labels[b.position_of[design]];
    const auto [entry, is_new] =
        known.try_emplace({a.position_of[design], b.position_of[design]}, both.labels.size());
    if (is_new) {
      both.labels.push_back(first == second ? first : fmt::format("{}+{}", first, second));
      both.numbers.push_back(a.numbers[a.position_of[design]]);
    }
    both.position_of.push_back(entry->second);
  }
  const bool are_tied = is_a_search
                            ? known.size() == a.labels.size() && known.size() == b.labels.size()
                            : known.size() < a.labels.size() * b.labels.size();
  return are_tied ? std::optional(both) : std::nullopt;
}

}  // namespace

bool Dimension::is_numeric() const {
  return all_of(numbers, [](double number) { return std::isfinite(number); }) &&
         std::set(numbers.begin(), numbers.end()).size() == labels.size();
}

std::vector<Dimension> dimensions_of(const SweepSummary& summary) {
  std::vector<std::string> titles = summary.analysis.keys;
  titles.emplace_back("config");
  std::vector<Dimension> all = mapped(titles, [](const std::string& title) {
    return Dimension{title, {}, {}};
  });
  std::vector<std::map<std::string, size_t>> known(all.size());
  for (const Design& design : summary.analysis.designs) {
    SweepRow row = summary.journal.row(design.number * summary.journal.workloads());
    row.values.push_back(row.config);
    for (size_t i = 0; i < all.size(); ++i) {
      const auto [entry, is_new] = known[i].try_emplace(row.values[i], all[i].labels.size());
      if (is_new) {
        all[i].labels.push_back(row.values[i]);
        all[i].numbers.push_back(i + 1 < all.size() ? number_of(row, summary.journal.layout(), i)
                                                    : std::nan(""));
      }
      all[i].position_of.push_back(entry->second);
    }
  }
  std::vector<Dimension> varying;
  for (Dimension& dimension : all) {
    if (auto both = varying.empty()
                        ? std::nullopt
                        : tied(varying.back(), dimension, summary.journal.is_a_search())) {
      varying.back() = std::move(*both);
    } else if (dimension.labels.size() > 1) {
      varying.push_back(std::move(dimension));
    }
  }
  std::stable_sort(varying.begin(), varying.end(), [](const Dimension& a, const Dimension& b) {
    return a.labels.size() > b.labels.size();
  });
  return varying;
}

Chart::Axis axis_of(const Dimension& dimension) {
  if (!dimension.is_numeric()) return {dimension.title, false, dimension.labels};
  Chart::Axis axis{dimension.title};
  for (size_t i = 0; i < dimension.labels.size(); ++i)
    axis.ticks.emplace_back(dimension.numbers[i], dimension.labels[i]);
  std::sort(axis.ticks.begin(), axis.ticks.end());
  const auto at = [&](size_t tick) { return axis.ticks[tick].first; };
  const size_t last = axis.ticks.size() - 1;
  axis.logarithmic = at(0) > 0 && at(last) - at(last - 1) >= 6 * (at(1) - at(0));
  if (axis.logarithmic) axis.title += ", on a logarithmic axis";
  return axis;
}

}  // namespace npusim
