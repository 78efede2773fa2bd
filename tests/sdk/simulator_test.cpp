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

TEST(Library, AWorkloadsNoticesAreInItAndInItsResults) {
  WorkloadOptions options;
  options.end_nodes = {"auto"};
  const Workload workload = load_workload("jet_mlp", options);
  ASSERT_EQ(diagnostics_of(workload).size(), 1);
  EXPECT_EQ(diagnostics_of(workload)[0].kind, "no-heads-found");
  const Result result =
      run(load_config("hls4ml", {"hls.strategy=resource", "hls.reuse_factor=3"}), workload);
  EXPECT_TRUE(result.diagnostics.front().is_warning);
  EXPECT_FALSE(result.diagnostics.back().is_warning);
  EXPECT_EQ(result.diagnostics.back().place, "jet_mlp: --end-nodes auto");
  EXPECT_NE(result.json.find("no-heads-found"), std::string::npos);
}

TEST(Library, TheOptionsWeightsAndFramesReachTheReader) {
  WorkloadOptions weights;
  weights.weights = {"*"};
  EXPECT_THROW(load_workload("llama3_2_1b", weights), InputError);
  WorkloadOptions frames;
  frames.frames = -1;
  EXPECT_THROW(load_workload("jet_mlp", frames), InputError);
}

}  // namespace
}  // namespace gpnpu_sim
