#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "core/errors.hpp"
#include "formats/trace/trace.hpp"
#include "formats/workload_file.hpp"
#include "machines/gpnpu/compiler/compile.hpp"

namespace npusim {

/// A refusal is the only way in which `read` may fail.
template <typename Read>
int fuzz(const uint8_t* data, size_t size, Read read) {
  try {
    read(std::string_view(reinterpret_cast<const char*>(data), size));
  } catch (const InputError&) {
    return 0;
  } catch (const CannotRun&) {
    return 0;
  }
  return 0;
}

/// What was read must survive a trace unchanged, and compile.
inline void exercise(const Workload& workload) {
  try {
    if (parse_workload(write_trace(workload), WorkloadFormat::trace, "again").hash != workload.hash)
      std::abort();
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
  static const gpnpu::Parameters chip =
      gpnpu::read_parameters(Config("gpnpu", gpnpu::declared_parameters()));
  for (const Job& job : jobs_of(workload)) gpnpu::compile(job.workload, chip);
}

inline int fuzz_workload(const uint8_t* data, size_t size, WorkloadFormat format) {
  return fuzz(data, size,
              [&](std::string_view bytes) { exercise(parse_workload(bytes, format, "fuzzed")); });
}

}  // namespace npusim
