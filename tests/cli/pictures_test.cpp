#include <map>

#include "cli/program.hpp"

namespace npusim {
namespace {

TEST_F(Program, EveryMachinesTimelineSpansItsRunWithNoOverlapInATrack) {
  for (const char* job : {"qc_u resnet18", "hailo8l resnet50", "hailo8 resnet18 --batch 2",
                          "ascend310 sdxl_chains", "hls4ml svhn_cnn --set hls.io_type=io_stream"}) {
    SCOPED_TRACE(job);
    const double latency = call(std::string(job) + " --json - --timeline " + folder.path("t.json"))
                               .json()["latency_ms"];
    const nlohmann::json trace = nlohmann::json::parse(folder.read("t.json"));
    std::map<int, double> ends;
    double last = 0;
    for (const auto& event : trace["traceEvents"]) {
      if (event["ph"] != "X") continue;
      double& end = ends[event["tid"]];
      EXPECT_GE(event["ts"].get<double>(), end - 1e-6);
      last = std::max(last, end = event["ts"].get<double>() + event["dur"].get<double>());
    }
    EXPECT_GE(ends.size(), 5);
    EXPECT_NEAR(last / 1e3, latency, 0.01 * latency);
  }
}

}  // namespace
}  // namespace npusim
