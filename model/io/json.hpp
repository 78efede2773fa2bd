#pragma once

#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim {

/// Refuses invalid JSON, with `advice` at the end of the message, and JSON that is too deeply
/// nested or too large.
template <typename Json>
Json parse_json(std::string_view text, std::string_view advice) {
  constexpr int64_t most_values = 12'000'000;
  int64_t events = 0;
  try {
    return Json::parse(text, [&](int depth, typename Json::parse_event_t, Json&) {
      if (++events > most_values)
        fail("it has more keys and values than the limit of {}", with_commas(most_values));
      if (depth > limits::kNesting)
        fail("values are nested past the limit of {} levels", limits::kNesting);
      return true;
    });
  } catch (const typename Json::exception& error) {
    constexpr size_t longest = 200;
    const std::string_view cause = error.what();
    fail("not valid JSON: {}{}", printable(cause.substr(cause.find("] ") + 2, longest)), advice);
  }
}

}  // namespace npusim
