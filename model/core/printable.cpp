#include "core/printable.hpp"

#include <fmt/format.h>
#include <unicode/utf8.h>

namespace npusim {
namespace {

bool is_control(UChar32 code) { return code < 0x20 || (code >= 0x7f && code < 0xa0); }

/// Line and paragraph separators, and the overrides and isolates of bidirectional text.
bool rearranges(UChar32 code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

std::string escaped(std::string_view text, bool keeps_lines) {
  std::string result;
  result.reserve(text.size());
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    UChar32 code = 0;
    U8_NEXT(bytes, at, text.size(), code);  // NOLINT: the findings are in ICU's macro.
    if (code < 0) {
      result += "\ufffd";
    } else if (is_control(code) && !(keeps_lines && code == '\n')) {
      result += fmt::format("\\x{:02x}", code);
    } else if (rearranges(code)) {
      result += fmt::format("\\u{:04x}", code);
    } else {
      result += text.substr(start, at - start);
    }
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) { return escaped(text, false); }

std::string printable_lines(std::string_view text) { return escaped(text, true); }

}  // namespace npusim
