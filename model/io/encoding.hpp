#pragma once

#include <string>
#include <string_view>

namespace npusim {

/// A text file's bytes as UTF-8 with plain spacing. A byte order mark names the encoding, and
/// without one it is UTF-8. Bytes that are not valid there stay as they are, so that names which
/// differ only in them stay apart; `printable` mends them for showing. Refuses binary data.
std::string decode_text(std::string_view bytes);

/// Makes line endings "\n" and no-break spaces plain, and drops invisible marks.
std::string with_plain_spacing(std::string_view text);

/// With a replacement character for each sequence that is not UTF-8.
std::string as_utf8(std::string_view bytes);

/// Code points, which is the width on a terminal for the text that we print.
size_t display_width(std::string_view text);

}  // namespace npusim
