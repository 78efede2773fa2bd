// DDR's use over time.
#include "support/laws.hpp"

namespace npusim {
namespace {

TEST(Traffic, OverTimeAddsUpToTheRunsAndStaysWithinTheBandwidth) {
  for (const char* config : {"qc_u", "camera_lpddr4x", "ascend310p"}) {
    for (const int64_t batch : {1, 8}) {
      SCOPED_TRACE(fmt::format("{}, batch {}", config, batch));
      const Result result = run_shipped(config, "resnet18", {}, batch_of(batch));
      const Profile& traffic = result.statistics.traffic;
      EXPECT_NEAR(traffic.seconds() / result.latency_seconds(), 1, 1e-6);
      EXPECT_NEAR(traffic.total().first / result.ext_read.real(), 1, 1e-6);
      EXPECT_NEAR(traffic.total().second / result.ext_write.real(), 1, 1e-6);
      EXPECT_LE(traffic.changed({1, 0}, {}).peak_rate(traffic.seconds() / 200),
                1.05 * result.machine.external_rate);
    }
  }
}

TEST(Traffic, ABurstShowsAtItsFullRate) {
  EXPECT_NEAR(run_shipped("qc_u", "yolo26n").statistics.traffic.peak_rate(20e-6), 128e9, 2e9);
}

}  // namespace
}  // namespace npusim
