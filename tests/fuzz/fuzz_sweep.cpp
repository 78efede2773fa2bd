#include <sys/mman.h>

#include <fstream>

#include "explore/sweep/axis.hpp"
#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const npusim::Config config("gpnpu", npusim::gpnpu::declared_parameters());
  // The reader takes a path, so the bytes go into a file in memory.
  static const std::string path = fmt::format("/proc/self/fd/{}", memfd_create("sweep", 0));
  return npusim::fuzz(data, size, [](std::string_view bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
    for (const npusim::SweepRequest::Text& axis : npusim::read_sweep_file(path).axes)
      npusim::parse_axis(axis, config);
  });
}
