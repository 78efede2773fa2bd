#include "io/encoding.hpp"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {

std::string with_plain_spacing(std::string_view text) {
  static constexpr std::pair<std::string_view, std::string_view> replacements[] = {
      {"\r\n", "\n"},       {"\r", "\n"},         {"\xC2\xA0", " "}, {"\xE2\x80\xAF", " "},
      {"\xEF\xBB\xBF", ""}, {"\xE2\x80\x8B", ""}, {"\x1A", ""}};
  std::string result;
  result.reserve(text.size());
  const auto is_plain = [](unsigned char c) {
    return (c >= 0x20 && c < 0x80) || c == '\n' || c == '\t';
  };
  while (!text.empty()) {
    const size_t plain = std::find_if_not(text.begin(), text.end(), is_plain) - text.begin();
    const std::string_view kept = text.substr(0, std::max<size_t>(plain, 1));
    const auto* found = std::find_if(std::begin(replacements), std::end(replacements),
                                     [&](const auto& r) { return starts_with(text, r.first); });
    const auto [from, to] = found == std::end(replacements) ? std::pair{kept, kept} : *found;
    result += to;
    text.remove_prefix(from.size());
  }
  return result;
}

std::string as_utf8(std::string_view bytes) {
  std::string text;
  return icu::UnicodeString::fromUTF8(bytes).toUTF8String(text);
}

std::string decode_text(std::string_view bytes) {
  const auto size = static_cast<int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  const char* const marked = ucnv_detectUnicodeSignature(bytes.data(), size, nullptr, &status);
  std::string converted;
  if (marked != nullptr && std::string_view(marked) != "UTF-8")
    bytes = icu::UnicodeString(bytes.data(), size, marked).toUTF8String(converted);
  if (bytes.find('\0') != std::string_view::npos) fail("this is a binary file, not text");
  return with_plain_spacing(bytes);
}

size_t display_width(std::string_view text) {
  return icu::UnicodeString::fromUTF8(text).countChar32();
}

}  // namespace npusim
