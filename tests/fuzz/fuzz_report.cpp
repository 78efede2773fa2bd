#include "formats/post_iss/post_iss_report.hpp"
#include "fuzzing.hpp"
#include "io/encoding.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return npusim::fuzz(data, size, [](std::string_view bytes) {
    npusim::parse_post_iss_report(npusim::decode_text(bytes), "fuzzed");
  });
}
