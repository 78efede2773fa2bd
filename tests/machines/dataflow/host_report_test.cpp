#include "support/laws.hpp"

namespace npusim {
namespace {

Result with_unread(const std::string& type) {
  Workload workload = network("input x f32[1,8,8,8]\ny = Conv(x, f32[8,8,1,1])");
  workload.unread = {{"picked", "Compress", false}, {"last", type, true}};
  return run(load_config("hailo8"), workload);
}

TEST(TimedShare, IsZeroWhereUnreadOperatorsMayMultiply) {
  for (const char* type : {"Gemm", "QLinearConv", "Loop"}) {
    const Result result = with_unread(type);
    EXPECT_EQ(result.number("timed_mac_share"), 0) << type;
    EXPECT_THAT(result.scope, HasSubstr("a part of the network, with an unknown share"));
  }
  EXPECT_EQ(with_unread("Gather").number("timed_mac_share"), 1);
  EXPECT_EQ(with_unread("Gather").scope, "chip only");
}

TEST(TimedShare, CountsOperationsWhereTheHostDoesMuchWithoutMacs) {
  const auto sampled_at = [](int side) {
    return run(load_config("hailo8"),
               network(fmt::format("input x f32[1,8,8,8]\ninput g f32[1,{0},{0},2]\n"
                                   "c = Conv(x, f32[8,8,1,1])\ny = GridSample(c, g)",
                                   side)));
  };
  EXPECT_EQ(sampled_at(2).number("timed_mac_share"), 1);
  // 4,096 MACs on the chip, and 32,768 values on the host.
  const Result result = sampled_at(64);
  EXPECT_DOUBLE_EQ(result.number("timed_mac_share"), 1 - 8.0 / 9);
  EXPECT_EQ(result.scope, "chip only: a part of the network, with 11.1% of the operations");
  EXPECT_THAT(result.warnings, ElementsAre(Says("88.9% are left to the host")));
}

}  // namespace
}  // namespace npusim
