// Reads a YAML section of plain numbers into a structure.
#pragma once

#include "config/units.hpp"
#include "config/yaml_file.hpp"
#include "core/errors.hpp"

namespace npusim {

template <typename Values>
struct NumberField {
  const char* key;
  double Values::*field;
  double least;
  double most;
};

/// Refuses a key that is neither a field nor one of `other_keys`. With `may_leave_out`, a field
/// that the section lacks keeps its value.
template <typename Values>
void read_numbers(const YamlNode& section, const std::vector<NumberField<Values>>& fields,
                  std::vector<std::string> other_keys, Values& values, bool may_leave_out = false) {
  for (const auto& field : fields) other_keys.emplace_back(field.key);
  section.allow_only(other_keys);
  for (const auto& field : fields) {
    if (may_leave_out && section.find(field.key) == nullptr) continue;
    const YamlNode& entry = section.required(field.key);
    const std::string& text = entry.scalar();
    const double number = at_place(entry.place, [&] {
      return at_place(field.key, [&] { return parse_quantity(text, Unit::number); });
    });
    if (number < field.least || number > field.most)
      fail_at(entry.place, "{} must be from {:g} to {:g}, not {}", field.key, field.least,
              field.most, quote(text));
    values.*field.field = number;
  }
}

}  // namespace npusim
