#include "fuzzing.hpp"
#include "io/encoding.hpp"
#include "machines/cube/compiler/switch_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return npusim::fuzz(data, size, [](std::string_view bytes) {
    npusim::cube::parse_switches(npusim::decode_text(bytes), "fuzzed").is_on("AutomaticUbFusion");
  });
}
