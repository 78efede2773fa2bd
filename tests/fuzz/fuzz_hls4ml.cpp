#include "fuzzing.hpp"
#include "machines/hls/compiler/compile.hpp"
#include "machines/hls/compiler/layer_names.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace hls = npusim::hls;
  static const npusim::Config config("hls", hls::declared_parameters());
  static const npusim::Workload workload = npusim::parse_workload(
      "gpnpu-trace 1\ninput x f32[1,2,6,6]\nconv = Conv(x, f32[4,2,3,3])\n"
      "dw = Conv(conv, f32[4,1,3,3]) group=4\nflat = Flatten(dw)\nfc = Gemm(flat, f32[16,4])\n"
      "output fc\n",
      npusim::WorkloadFormat::trace, "network");
  return npusim::fuzz(data, size, [](std::string_view bytes) {
    const hls::Settings settings = hls::settings_of(config, hls::parse_user_file(bytes, "fuzzed"));
    hls::compile(workload, settings);
    hls::LayerNames(settings.names).warnings(workload.graph);
  });
}
