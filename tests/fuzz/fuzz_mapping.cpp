#include "../support/chips.hpp"
#include "formats/mapping/mapping_file.hpp"
#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace npusim;
  static const Workload workload = parse_workload(R"(gpnpu-trace 1
      input x f32[1,8,40,36]
      a = Conv(x, f32[16,8,3,3]) pads=1
      b = Relu(a)
      c = Conv(b, f32[16,16,1,1])
      d = GlobalAveragePool(c)
      e = Reshape(d) shape=[1,16]
      y = MatMul(e, f32[16,10])
      output y)",
                                                  WorkloadFormat::trace, "network");
  static const gpnpu::Parameters chip = gpnpu::read_parameters(config_with(
      gpnpu::declared_parameters(), {"cores=2", "multicore.mode=split", "compiler.packing=true"}));
  return fuzz(data, size, [](std::string_view bytes) {
    const ForcedMapping forced = parse_mapping_file(std::string(bytes), "fuzzed", workload.graph);
    for (const auto& [first, part] : by_job(forced, workload))
      gpnpu::compile(workload, jobs_of(workload)[0], chip, {{}, gpnpu::KeptFor::ever, part});
  });
}
