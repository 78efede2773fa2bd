#include <cmath>
#include <map>

#include "cli/program.hpp"

namespace npusim {
namespace {

TEST_F(Program, EveryMachinesTimelineSpansItsRunWithNoOverlapInATrack) {
  for (const char* job : {"qc_u yolo26n", "hailo8l resnet50", "hailo8 resnet18 --batch 2",
                          "ascend310 sdxl_chains", "hls4ml svhn_cnn --set hls.io_type=io_stream"}) {
    SCOPED_TRACE(job);
    const double latency = call(std::string(job) + " --json - --timeline " + folder.path("t.json"))
                               .json()["latency_ms"];
    const nlohmann::json trace = nlohmann::json::parse(folder.read("t.json"));
    // As Perfetto does, with the start and the duration each on its own.
    const auto nanoseconds = [](double microseconds) {
      return static_cast<int64_t>(microseconds * 1000);
    };
    std::map<int, int64_t> ends;
    int64_t last = 0;
    for (const auto& event : trace["traceEvents"]) {
      if (event["ph"] != "X") continue;
      // A lost nanosecond is an overlap only where slices touch, which is too rare to rely on.
      for (const char* time : {"ts", "dur"})
        ASSERT_EQ(nanoseconds(event[time]), std::llround(event[time].get<double>() * 1000))
            << event;
      int64_t& end = ends[event["tid"]];
      ASSERT_GE(nanoseconds(event["ts"]), end) << event;
      ASSERT_GT(nanoseconds(event["dur"]), 0) << event;
      end = nanoseconds(event["ts"]) + nanoseconds(event["dur"]);
      last = std::max(last, end);
    }
    EXPECT_GE(ends.size(), 5);
    EXPECT_NEAR(static_cast<double>(last) / 1e6, latency, 0.01 * latency);
  }
}

}  // namespace
}  // namespace npusim
