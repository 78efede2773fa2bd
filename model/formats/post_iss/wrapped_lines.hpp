#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/arithmetic.hpp"

namespace npusim {

/// What a post-ISS report draws its tables and its bars with.
constexpr std::string_view kTableRule = "\u2502";
constexpr std::string_view kBar = "\u2587";

struct NumberedLine {
  int64_t number = 0;
  std::string text;
};

/// A report's lines that are not blank, with those joined again that a terminal or a mail program
/// has wrapped.
std::vector<NumberedLine> unwrapped_lines(std::string_view text, const std::string& file);

}  // namespace npusim
