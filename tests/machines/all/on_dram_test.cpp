// Whole chips on a DRAM with banks and rows.
#include "machines/gpnpu/compiler/compile.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

double share_of_pins(const Result& result, const std::string& use) {
  double sum = 0;
  for (const Table& table : result.tables) {
    for (size_t row = 0; table.key == "dram_time" && row < table.rows.size(); ++row) {
      if (use.empty() || table.at(row, "use") == Value(use))
        sum += std::get<double>(table.at(row, "share"));
    }
  }
  return sum;
}

class OnDram : public testing::TestWithParam<std::string> {
 protected:
  Result run_with(std::vector<std::string> overrides, const Workload& workload) const {
    overrides.insert(overrides.begin(), "ddr.device=lpddr4x_4266");
    return run(load_config(GetParam(), overrides), workload);
  }
  const Workload weights = network("input x i8[1,4096]\ny = MatMul(x, i8[4096,4096])");
};
INSTANTIATE_TEST_SUITE_P(On, OnDram, testing::Values("qc_u", "ascend310"));

TEST_P(OnDram, NoRunBeatsThePins) {
  const std::vector<std::string> devices{"ddr4_3200", "lpddr4_3200", "lpddr4x_4266", "lpddr5_6400"};
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const Config config = load_config(
        GetParam(),
        {"ddr.device=" + devices[seed % 4], fmt::format("ddr.channels={}", 1 + seed % 3),
         fmt::format("ddr.background={}GB/s", seed % 5),
         fmt::format("ddr.latency={}ns", seed % 2 * 100), fmt::format("cores={}", 1 + seed / 12),
         GetParam() == "qc_u" ? "ocm.size=128KiB" : "l2.size=0"});
    const Result result = run_monitored(config, random_network(seed, "n"));
    expect_common_laws(result);
    const double bytes = (result.ext_read + result.ext_write).real();
    EXPECT_LT(bytes, result.number("dram.peak_bytes_per_second") * result.latency_seconds());
    EXPECT_GE(share_of_pins(result, "padding"), 0);
    EXPECT_NEAR(share_of_pins(result, ""), 1, 1e-9);
  }
}

TEST_P(OnDram, ALongStreamGetsWhatRefreshLeavesOfEachChannel) {
  for (const int channels : {1, 2}) {
    const Result result = run_with({fmt::format("ddr.channels={}", channels)}, weights);
    EXPECT_NEAR(result.number("dram.peak_bytes_per_second"), 8.53e9 * channels, 1e7);
    EXPECT_NEAR(result.number("dram.busy_efficiency"), 0.91, 0.015);
    EXPECT_GT(result.number("dram.row_hit_rate"), 0.97);
  }
}

TEST_P(OnDram, OtherMastersCostMoreThanTheirBytes) {
  const Result alone = run_with({}, weights);
  const Result shared = run_with({"ddr.background=2GB/s"}, weights);
  const double waiting = 1 - share_of_pins(shared, "idle");
  EXPECT_NEAR(share_of_pins(shared, "others") / waiting, 2 / 8.53, 0.01);
  EXPECT_GT(share_of_pins(shared, "turns"), 0.005);
  EXPECT_LT(shared.number("dram.busy_efficiency"),
            alone.number("dram.busy_efficiency") - 2 / 8.53 - 0.005);
  EXPECT_THAT(shared.warnings, testing::IsEmpty());
  EXPECT_THAT(run_with({"ddr.background=7.5GB/s"}, weights).warnings,
              testing::Contains(Says("fall")));
}

TEST_P(OnDram, EachOfItsKeysMatters) {
  const std::vector<std::string> base{"ddr.channels=2", "ddr.background=4GB/s"};
  const Cycles usual = run_with(base, weights).cycles;
  for (const std::string change : {"ddr.interleave=1MiB", "ddr.scheduler_queue=2",
                                   "ddr.background_burst=64B", "ddr.background_streams=1"})
    EXPECT_NE(run_with({base[0], base[1], change}, weights).cycles, usual) << change;
}

TEST_P(OnDram, RequestsGoToAddressesOfTheirOwn) {
  Harness::Options options;
  options.records_requests = true;
  Harness harness(options);
  const Result result = run(load_config(GetParam()), load_workload("resnet18"), harness);
  std::set<int64_t> bursts;
  for (const DramRequest& request : harness.requests().requests) {
    for (int64_t i = 0; i < request.bursts; ++i) bursts.insert(request.address / 64 + i);
  }
  // Each weight is read once.
  EXPECT_NEAR(real(count_of(bursts)) * 64 / (result.ext_read + result.ext_write).real(), 1, 0.02);
}

TEST(GpnpuOnDram, EnergyCountsBurstsAndActivates) {
  const Result result =
      run_shipped("qc_u", "resnet18",
                  {"ddr.device=lpddr4_3200", "energy.dram=64", "energy.dram_activate=0.9",
                   "energy.dram_standby=0", "area.ddr_interface=0"});
  const double picojoules =
      result.number("dram.bursts") * 32 * 64 + result.number("dram.activates") * 2048 * 0.9;
  EXPECT_NEAR(result.number("power.dram_mj_per_frame") * 1e9 / picojoules, 1, 1e-9);
}

constexpr const char* kLargeMap = "input x i8[1,16,512,2048]\ny = Conv(x, i8[16,16,3,3]) pads=1";

TEST(GpnpuOnDram, ATileOfShortRunsGetsLessThanWholeStrips) {
  const auto share = [](const std::string& ocm) {
    return run(load_config("qc_u", {"ddr.device=ddr4_3200", "ocm.size=" + ocm}),
               network("input x i8[1,2,4096,2048]\ny = Conv(x, i8[2,2,3,3]) pads=1"))
        .number("dram.busy_efficiency");
  };
  EXPECT_LT(share("64KiB"), 0.5);
  EXPECT_GT(share("4MiB"), 0.8);
}

TEST(GpnpuOnDram, StreamsCarryATilesRunAndPitch) {
  const gpnpu::Program program = gpnpu::compile(
      network(kLargeMap), gpnpu::read_parameters(load_config("qc_u", {"ocm.size=1MiB"})));
  const Strides& written = program.regions.at(0).streams.back().strides;
  EXPECT_EQ(written.run, 32);
  EXPECT_EQ(written.pitch, 2048);
}

}  // namespace
}  // namespace npusim
