#include "config/units.hpp"
#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using npusim::Unit;
  for (const Unit unit : {Unit::count, Unit::number, Unit::cycles, Unit::bytes_per_cycle,
                          Unit::capacity, Unit::rate, Unit::frequency, Unit::time}) {
    npusim::fuzz(data, size,
                 [&](std::string_view text) { format_quantity(parse_quantity(text, unit), unit); });
  }
  return 0;
}
