#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return npusim::fuzz(data, size, [](std::string_view bytes) {
    npusim::ReadOptions options;
    options.kernels.add_text(bytes, "fuzzed");
    npusim::exercise(npusim::parse_workload(R"(gpnpu-trace 1
      input x f32[1,4,12,10]
      a = Conv(x, f32[8,4,1,1])
      b = Mine(a, f32[8]) step=2 pads=[1,2]
      y = Relu(b)
      output y)",
                                            npusim::WorkloadFormat::trace, "network", options));
  });
}
