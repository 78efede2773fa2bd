#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return npusim::fuzz(data, size, [](std::string_view bytes) {
    npusim::Workload step =
        npusim::parse_workload(bytes, npusim::WorkloadFormat::model_config, "fuzzed");
    // A trace holds the step, and not the request.
    step.generation = nullptr;
    step.hash = npusim::hash_of(step);
    npusim::exercise(step);
  });
}
