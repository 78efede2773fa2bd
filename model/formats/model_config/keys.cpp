#include "formats/model_config/keys.hpp"

#include "io/json.hpp"

namespace npusim::model_config {
namespace {

/// The position after the string that opens at `start`.
size_t end_of_string(std::string_view text, size_t start) {
  size_t at = start + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::string with_special_numbers_quoted(std::string_view text) {
  // An ordered object takes quadratic time to build.
  constexpr int64_t most_keys = 65'536;
  constexpr std::string_view specials[] = {"-Infinity", "Infinity", "NaN"};
  std::string quoted;
  int64_t keys = 0;
  for (size_t at = 0; at < text.size();) {
    if (text[at] == ':' && ++keys > most_keys)
      fail("it has more keys than the limit of {}", with_commas(most_keys));
    const auto* special = std::find_if(std::begin(specials), std::end(specials), [&](auto name) {
      return starts_with(text.substr(at), name);
    });
    if (special != std::end(specials)) {
      quoted += fmt::format("\"{}\"", *special);
      at += special->size();
      continue;
    }
    const size_t end = text[at] == '"' ? end_of_string(text, at) : at + 1;
    quoted += text.substr(at, end - at);
    at = end;
  }
  return quoted;
}

}  // namespace

void Keys::add_defaults(std::string_view defaults) {
  const Json all = Json::parse(defaults);
  for (const auto& [key, value] : all.items()) {
    if (object_.emplace(key, Json(value)).second) defaulted_.push_back(key);
  }
}

bool Keys::has(const std::string& key) const {
  return object_.contains(key) && !object_[key].is_null();
}

int64_t Keys::count(const std::string& key, int64_t least, int64_t most) const {
  if (!has(key)) fail_at(place_of(key), "it is missing");
  return count_in(object_[key], key, least, most);
}

std::vector<int64_t> Keys::counts(const std::string& key) const {
  return mapped(list(key), [&](const Json& item) { return count_in(item, key, 0, kLargestSize); });
}

double Keys::share(const std::string& key) const {
  if (!has(key)) return 1;
  const double value = amount(key).value_or(HUGE_VAL);
  require(value <= 1, key, "a number above 0, up to 1");
  return value;
}

std::optional<double> Keys::amount(const std::string& key) const {
  if (!has(key) || !object_[key].is_number() || object_[key].get<double>() <= 0)
    return std::nullopt;
  return object_[key].get<double>();
}

bool Keys::flag(const std::string& key, bool fallback) const {
  if (!has(key)) return fallback;
  require(object_[key].is_boolean(), key, "true or false");
  return object_[key].get<bool>();
}

std::string Keys::word(const std::string& key, const std::string& fallback) const {
  if (!has(key)) return fallback;
  require(object_[key].is_string(), key, "a name in quotes");
  return object_[key].get<std::string>();
}

std::vector<std::string> Keys::words(const std::string& key) const {
  std::vector<std::string> all;
  for (const Json& item : list(key)) {
    for (const Json& name : item.is_array() ? item : Json::array({item})) {
      require(name.is_string(), key, "a list of names in quotes");
      all.push_back(name.get<std::string>());
    }
  }
  return all;
}

Json Keys::list(const std::string& key) const {
  if (!has(key)) return Json::array();
  require(object_[key].is_array(), key, "a list");
  return object_[key];
}

Keys Keys::section(const std::string& key) const {
  if (has(key)) require(object_[key].is_object(), key, "an object");
  return {has(key) ? object_[key] : Json::object(), place_of(key) + "."};
}

void Keys::require(bool holds, const std::string& key, const std::string& expected) const {
  if (holds) return;
  if (!object_.contains(key)) fail_at(place_of(key), "it is missing; expected {}", expected);
  fail_at(place_of(key), "expected {}, not {}{}", expected, quote(object_[key].dump()),
          contains(defaulted_, key) ? ", which transformers takes where the key is left out" : "");
}

int64_t Keys::count_in(const Json& value, const std::string& key, int64_t least,
                       int64_t most) const {
  const double number = value.is_number() ? value.get<double>() : -HUGE_VAL;
  require(number >= real(least) && number <= real(most) && number == std::floor(number), key,
          fmt::format("a whole number from {} to {}", least, with_commas(most)));
  return saturate(number);
}

Keys parse_keys(std::string_view text) {
  Json root = parse_json<Json>(with_special_numbers_quoted(text), "");
  if (!root.is_object()) fail("this is not a language model's config.json: it is no object");
  return {std::move(root), ""};
}

}  // namespace npusim::model_config
