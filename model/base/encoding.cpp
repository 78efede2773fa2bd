#include "base/encoding.hpp"

#include "base/containers.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace npusim {
namespace {

unsigned byte_at(std::string_view bytes, size_t at) {
  return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0U;
}

bool is_continuation(unsigned byte) { return (byte & 0xC0U) == 0x80U; }

void append_code_point(std::string& text, unsigned code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  unsigned tail = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  text += static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  while (tail-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * tail)) & 0x3FU));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) {
    return byte_at(bytes, at + (big_endian ? 0 : 1)) << 8U |
           byte_at(bytes, at + (big_endian ? 1 : 0));
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned code = unit(at);
    if ((code & 0xFC00U) == 0xD800U) {
      at += 2;
      code = 0x10000U + ((code & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_code_point(text, code);
  }
  return text;
}

/// The length of the well-formed UTF-8 sequence at `at`, or 0.
size_t sequence_length(std::string_view bytes, size_t at) {
  const unsigned lead = byte_at(bytes, at);
  const unsigned second = byte_at(bytes, at + 1);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  if ((lead == 0xE0 && second < 0xA0) || (lead == 0xED && second > 0x9F) ||
      (lead == 0xF0 && second < 0x90) || (lead == 0xF4 && second > 0x8F)) {
    return 0;
  }
  const size_t length = 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  for (size_t i = 1; i < length; ++i) {
    if (!is_continuation(byte_at(bytes, at + i))) return 0;
  }
  return length;
}

}  // namespace

std::string with_plain_spacing(std::string_view text) {
  static constexpr std::pair<std::string_view, std::string_view> replacements[] = {
      {"\r\n", "\n"},       {"\r", "\n"},         {"\xC2\xA0", " "}, {"\xE2\x80\xAF", " "},
      {"\xEF\xBB\xBF", ""}, {"\xE2\x80\x8B", ""}, {"\x1A", ""}};
  std::string result;
  result.reserve(text.size());
  const auto is_plain = [](unsigned char c) { return c >= 0x20 && c < 0x80; };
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
  if (all_of(bytes, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) {
    return std::string(bytes);
  }
  std::string text;
  for (size_t at = 0; at < bytes.size();) {
    const size_t length = sequence_length(bytes, at);
    if (length == 0) append_code_point(text, byte_at(bytes, at++));
    text += bytes.substr(at, length);
    at += length;
  }
  return text;
}

std::string decode_text(std::string_view bytes) {
  const bool big_endian = starts_with(bytes, "\xFE\xFF");
  const bool utf16 = big_endian || starts_with(bytes, "\xFF\xFE");
  const std::string text = as_utf8(utf16 ? from_utf16(bytes, big_endian) : bytes);
  if (text.find('\0') != std::string::npos) fail("this is a binary file, not text");
  return with_plain_spacing(text);
}

size_t display_width(std::string_view text) {
  return std::count_if(text.begin(), text.end(),
                       [](char c) { return !is_continuation(static_cast<unsigned char>(c)); });
}

}  // namespace npusim
