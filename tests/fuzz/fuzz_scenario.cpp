#include "formats/scenario/scenario_file.hpp"
#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return npusim::fuzz(data, size, [](std::string_view bytes) {
    const npusim::Scenario scenario = npusim::parse_scenario(bytes, "fuzzed.yaml");
    scenario.jobs_within(scenario.common_period());
  });
}
