#include "formats/address_trace/address_trace.hpp"
#include "fuzzing.hpp"
#include "technology/dram_device_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  npusim::fuzz(data, size, [](std::string_view bytes) {
    npusim::parse_dram_device(bytes, "fuzzed").slowdown(48, 4096);
  });
  return npusim::fuzz(data, size, [](std::string_view bytes) {
    npusim::read_address_trace(bytes, "fuzzed", [](const npusim::DramRequest&) {});
  });
}
