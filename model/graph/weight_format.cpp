#include "graph/weight_format.hpp"

#include <fmt/format.h>

namespace npusim {

std::string to_text(const WeightFormat& format) {
  return format.group_size > 0
             ? fmt::format("{}-bit weights in groups of {}", format.bits, format.group_size)
             : fmt::format("{}-bit weights without groups", format.bits);
}

}  // namespace npusim
