#include "core/quantities.hpp"

#include <fmt/format.h>

namespace npusim {

std::string to_text(Bytes bytes) {
  if (bytes.count() <= -kKiB) return "-" + to_text(Bytes() - bytes);
  if (bytes.count() < kKiB) return fmt::format("{} B", bytes.count());
  double value = bytes.real() / kKiB;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (value < kKiB) return fmt::format("{:.4g} {}", value, unit);
    value /= kKiB;
  }
  return fmt::format("{:.4g} TiB", value);
}

std::string to_text(Hertz clock) {
  return clock.real() >= 1e9 ? fmt::format("{:g} GHz", clock.real() / 1e9)
                             : fmt::format("{:g} MHz", clock.real() / 1e6);
}

std::string with_commas(int64_t value) {
  std::string text = std::to_string(value);
  const int64_t sign = value < 0 ? 1 : 0;
  for (int64_t at = count_of(text) - 3; at > sign; at -= 3) text.insert(at, ",");
  return text;
}

}  // namespace npusim
