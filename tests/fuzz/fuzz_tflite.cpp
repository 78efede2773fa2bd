#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return npusim::fuzz_workload(data, size, npusim::WorkloadFormat::tflite);
}
