#include "machines/common_parameters.hpp"

#include "core/errors.hpp"

namespace npusim {

Parameter queue_depth(std::string key, std::string fallback, std::string description) {
  return quantity(std::move(key), Unit::count, std::move(fallback), {"1", "1024"}, Origin::assumed,
                  std::move(description));
}

Parameter ddr_queue_depth() {
  return queue_depth("ddr.queue", "64", "Requests that the DDR takes before it holds one back");
}

void check_io_bits(const Config& config) {
  const int64_t bits = config.count("io.bits");
  if (bits == 8 || bits == 16 || bits == 32) return;
  fail_at(config.setting("io.bits").place, "io.bits: expected 8, 16 or 32, not {}", bits);
}

}  // namespace npusim
