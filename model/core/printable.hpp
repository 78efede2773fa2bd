#pragma once

#include <string>
#include <string_view>

namespace npusim {

/// Escapes characters that drive a terminal or reorder a line, and mends invalid UTF-8.
std::string printable(std::string_view text);
/// The same, but line ends stay.
std::string printable_lines(std::string_view text);

}  // namespace npusim
