#pragma once

#include <string>
#include <string_view>

namespace npusim {

/// Text as editors and spreadsheets save it (UTF-8 or UTF-16, with a BOM or not, Latin-1, any line
/// ending, no-break spaces), as plain UTF-8 with "\n". Refuses binary data.
std::string decode_text(std::string_view bytes);

/// Makes line endings "\n" and no-break spaces plain, and drops invisible marks.
std::string with_plain_spacing(std::string_view text);

/// Reads bytes that are not UTF-8 as Latin-1, so that every name is valid in JSON.
std::string as_utf8(std::string_view bytes);

/// Code points, which is the width on a terminal for the text that we print.
size_t display_width(std::string_view text);

}  // namespace npusim
