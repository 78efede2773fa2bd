#include "fuzzing.hpp"
#include "technology/process_node.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return npusim::fuzz(data, size,
                      [](std::string_view bytes) { npusim::parse_process_node(bytes, "fuzzed"); });
}
