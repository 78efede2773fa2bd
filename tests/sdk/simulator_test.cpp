// Uses the public headers alone.
#include "gpnpu-sim/simulator.hpp"

#include <gtest/gtest.h>

#include <future>

namespace gpnpu_sim {
namespace {

TEST(Library, ThreadsGetWhatOneThreadGets) {
  const Workload workload = load_workload("small_cnn");
  std::vector<std::pair<Config, std::future<std::string>>> runs;
  for (const char* name : {"qc_u", "hailo8", "ascend310p", "hls4ml", "qc_u", "qb1"}) {
    const Config config = load_config(name);
    runs.emplace_back(config, std::async(std::launch::async, [config, &workload] {
                        for (int i = 0; i < 50; ++i) run(config, workload);
                        return run(config, workload).json;
                      }));
  }
  for (auto& [config, json] : runs) EXPECT_EQ(json.get(), run(config, workload).json);
}

}  // namespace
}  // namespace gpnpu_sim
