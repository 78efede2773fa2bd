#include "explore/anchoring.hpp"

#include <map>

#include "core/containers.hpp"
#include "explore/unknowns.hpp"
#include "inference/samples.hpp"

namespace npusim {
namespace {

using Group = std::vector<size_t>;

/// A tied key that varies.
struct Column {
  Ensemble::Key* key;
  const Parameter* parameter;
  bool is_an_anchor;
  Vector sizes = {};  ///< For each member, the value or its multiple of `auto`.

  bool is_a_choice() const {
    return !parameter->open_values.empty() || parameter->kind != Parameter::Kind::quantity;
  }
  Vector sizes_in(const Group& group) const {
    return mapped(group, [&](size_t member) { return sizes[member]; });
  }
};

std::vector<Column> columns_of(Ensemble& ensemble, const Config& config,
                               const std::vector<std::string>& anchors) {
  std::vector<Column> columns;
  for (Ensemble::Key& key : ensemble.keys) {
    if (key.values.size() < 2 || !contains(ensemble.tied, key.name)) continue;
    Column& column = columns.emplace_back(
        Column{&key, config.setting(key.name).parameter, contains(anchors, key.name)});
    for (const std::string& text : key.values) {
      const double value = column.parameter->parse(text);
      column.sizes.push_back(value == kAuto ? column.parameter->multiple_in(text) : value);
    }
  }
  return columns;
}

/// The members that have the same choices, among which the other keys trade off smoothly.
std::map<Vector, Group> groups_of(const std::vector<Column>& columns, size_t members) {
  std::map<Vector, Group> groups;
  for (size_t member = 0; member < members; ++member) {
    Vector choices;
    for (const Column& column : columns) {
      if (column.is_a_choice()) choices.push_back(column.sizes[member]);
    }
    groups[choices].push_back(member);
  }
  return groups;
}

/// Whether a member of the group could have had the anchor's central value.
bool reaches(const Column& anchor, const Group& group) {
  constexpr double most_deviations = 3;
  const Vector sizes = anchor.sizes_in(group);
  return contains(sizes, anchor.sizes[0]) || std::abs(quantile_of(sizes, 0.5) - anchor.sizes[0]) <=
                                                 most_deviations * deviation_of(sizes);
}

/// Matheron's rule. Each member becomes a weighted sum of the group's, so it keeps to any linear
/// law that all of them keep to.
void follow_the_trend(std::vector<Column>& columns, const Column& anchor, const Group& group) {
  constexpr double least_share = 0.1;
  const Vector before = anchor.sizes_in(group);
  const double central = anchor.sizes[0];
  if (deviation_of(before) <= 1e-9 * central) return;
  for (Column& column : columns) {
    // No time makes up for a price.
    if (column.is_a_choice() || (is_a_price(anchor.key->name) && !is_a_price(column.key->name)))
      continue;
    const Vector sizes = column.sizes_in(group);
    const double slope = correlation_of(sizes, before) * deviation_of(sizes) / deviation_of(before);
    for (size_t i = 0; i < group.size(); ++i)
      column.sizes[group[i]] =
          std::max(sizes[i] + slope * (central - before[i]), least_share * sizes[i]);
  }
}

void write_back(const Column& column) {
  const Parameter& parameter = *column.parameter;
  for (size_t member = 1; member < column.sizes.size() && !column.is_a_choice(); ++member) {
    std::string& text = column.key->values[member];
    const double size = column.sizes[member];
    text = parameter.parse(text) == kAuto
               ? auto_times(std::clamp(to_three_digits(size), kLeastMultiple, kMostMultiple))
               : parameter.format(parameter.rounded(size));
  }
}

}  // namespace

Ensemble anchored(const Ensemble& ensemble, const Config& config,
                  const std::vector<std::string>& keys) {
  constexpr size_t fewest = 5;
  Ensemble moved = ensemble;
  std::vector<Column> columns = columns_of(moved, config, keys);
  Group kept;
  for (const auto& entry : groups_of(columns, ensemble.members())) {
    const Group& group = entry.second;
    if (any_of(columns,
               [&](const Column& one) { return one.is_an_anchor && !reaches(one, group); }))
      continue;
    append(kept, group);
    for (const Column& column : columns) {
      if (column.is_an_anchor && !column.is_a_choice()) follow_the_trend(columns, column, group);
    }
  }
  if (kept.size() < fewest) return ensemble;
  std::sort(kept.begin(), kept.end());
  for (const Column& column : columns) write_back(column);
  for (Ensemble::Key& key : moved.keys) {
    if (key.values.size() > 1)
      key.values = mapped(kept, [&](size_t member) { return key.values[member]; });
  }
  return moved;
}

}  // namespace npusim
