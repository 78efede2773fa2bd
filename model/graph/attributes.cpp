#include "graph/attributes.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {

Attribute::Attribute(std::string name, std::vector<double> numbers)
    : name(std::move(name)), numbers(std::move(numbers)) {}

Attribute::Attribute(std::string name, const std::vector<int64_t>& integers)
    : name(std::move(name)), numbers(mapped(integers, real)) {}

Attribute::Attribute(std::string name, int64_t integer)
    : name(std::move(name)), numbers{real(integer)} {}

Attribute::Attribute(std::string name, std::string word)
    : name(std::move(name)), word(std::move(word)) {}

Attributes::Attributes(std::initializer_list<Attribute> attributes) {
  for (const Attribute& attribute : attributes) set(attribute);
}

void Attributes::set(Attribute attribute) {
  erase(attribute.name);
  const auto after = std::find_if(all_.begin(), all_.end(),
                                  [&](const Attribute& a) { return a.name > attribute.name; });
  all_.insert(after, std::move(attribute));
}

void Attributes::erase(std::string_view name) {
  if (const Attribute* found = find(name)) all_.erase(all_.begin() + (found - all_.data()));
}

const Attribute* Attributes::find(std::string_view name) const {
  for (const Attribute& attribute : all_) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

const Attribute& Attributes::required(std::string_view name) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) fail("attribute '{}' is missing", name);
  return *attribute;
}

const std::vector<double>& Attributes::numbers(std::string_view name) const {
  const Attribute& attribute = required(name);
  if (!attribute.word.empty()) fail("'{}' must be numeric, not {}", name, quote(attribute.word));
  return attribute.numbers;
}

std::vector<int64_t> Attributes::integers(std::string_view name) const {
  return mapped(numbers(name), [&](double value) {
    if (value != std::floor(value)) fail("'{}' must be whole, not {}", name, value);
    return saturate(value);
  });
}

std::vector<int64_t> Attributes::integers(std::string_view name,
                                          std::vector<int64_t> fallback) const {
  return has(name) ? integers(name) : std::move(fallback);
}

int64_t Attributes::integer(std::string_view name) const {
  const auto values = integers(name);
  if (values.size() != 1) fail("'{}' must be one number", name);
  return values[0];
}

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return has(name) ? integer(name) != 0 : fallback;
}

double Attributes::number(std::string_view name, double fallback) const {
  if (!has(name)) return fallback;
  if (numbers(name).size() != 1) fail("'{}' must be one number", name);
  return numbers(name)[0];
}

std::string Attributes::word(std::string_view name) const {
  const Attribute& attribute = required(name);
  if (attribute.word.empty()) fail("'{}' must be a word", name);
  return attribute.word;
}

std::string_view Attributes::choice(std::string_view name,
                                    std::initializer_list<std::string_view> choices) const {
  if (!has(name)) return *choices.begin();
  const std::string given = word(name);
  for (const std::string_view choice : choices) {
    if (equal_ignoring_case(choice, given)) return choice;
  }
  fail("'{}' must be one of {}, not {}", name, fmt::join(choices, ", "), quote(given));
}

}  // namespace npusim
