#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

TEST(Cube, OneConvolutionWorkedOutByHand) {
  const Result result =
      run(default_config("cube", {"cores=1", "cost.issue=0", "fusion.any_shape=true"}),
          network("input x f16[1,3,16,16]\ny = Conv(x, f16[20,3,3,3]) pads=1"));
  // 3 channels take a block of 16, and 20 filters two: 16 x 2 x 9 blocks.
  EXPECT_NEAR(result.category("cube").real(), 16 * 2 * 9, 4);
  EXPECT_EQ(result.ext_read, Bytes(2 * (3 * 256 + 32 * 16 * 9)));
  EXPECT_EQ(result.ext_write, Bytes(2 * 20 * 256));
  EXPECT_EQ(result.number("kernels"), 2);
  // Unfused, the padded result is written and read once more.
  EXPECT_EQ(result.number("fusion_gain.bytes"), 2 * 2 * 32 * 256);
}

TEST(Cube, AllListedShapesFuseAndWithoutFusionAllIsDearer) {
  const Result fused = run_shipped("ascend310p", "sdxl_convs");
  const Result unfused = run_shipped("ascend310p", "sdxl_convs", {"fusion.enabled=false"});
  ASSERT_EQ(fused.tables[0].rows.size(), 47);
  ASSERT_EQ(unfused.tables[0].rows.size(), 47);
  for (size_t row = 0; row < 47; ++row) {
    EXPECT_EQ(fused.tables[0].at(row, "fused"), Value(true));
    EXPECT_EQ(unfused.tables[0].at(row, "fused"), Value(false));
    EXPECT_GT(std::get<int64_t>(fused.tables[0].at(row, "cycles_saved")), 0) << row;
  }
  EXPECT_EQ(fused.number("fusion_gain.cycles"), (unfused.cycles - fused.cycles).real());
  EXPECT_GT(unfused.ext_read + unfused.ext_write, fused.ext_read + fused.ext_write);
}

TEST(Cube, APrimeBatchTakesNoLongerThanTheNextRoundOne) {
  const auto cycles = [](int64_t batch) {
    ReadOptions options;
    options.batch = batch;
    return run(load_config("ascend310p"), load_workload("resnet18", options)).cycles;
  };
  EXPECT_LE(cycles(31), cycles(32));
}

TEST(Cube, DoubleBuffersOverlapThePipes) {
  EXPECT_GT(run_shipped("ascend310p", "resnet18", {"compiler.double_buffer=false"}, batch_of(8))
                .cycles.real(),
            1.1 * run_shipped("ascend310p", "resnet18", {}, batch_of(8)).cycles.real());
}

TEST(Cube, ASwitchFileLiesBesideItsConfig) {
  const ScratchFolder folder;
  folder.write("off.cfg", "ALL:off\nConvBatchnormFusionPass:off\n");
  const Result result =
      run(load_config(folder.write("c.yaml", "base: ascend310p\nfusion: {switch_file: off.cfg}")),
          load_workload("resnet18"));
  EXPECT_EQ(result.cycles, run_shipped("ascend310p", "resnet18", {"fusion.enabled=false"}).cycles);
  EXPECT_THAT(result.notes,
              testing::Contains(HasSubstr("not modelled: 'ConvBatchnormFusionPass'")));
}

TEST(CubeLaws, HoldForRandomNetworksOnRandomChips) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Config config =
        default_config("cube", {fmt::format("cores={}", dice.between(1, 10)),
                                fmt::format("l1.size={}KiB", dice.between(64, 1024)),
                                fmt::format("ub.size={}KiB", dice.between(8, 256)),
                                fmt::format("l2.size={}KiB", dice.between(0, 4096)),
                                fmt::format("ddr.bandwidth={}GB/s", dice.between(1, 400)),
                                fmt::format("compiler.double_buffer={}", dice.chance(70)),
                                fmt::format("compiler.small_channel={}", dice.chance(30)),
                                fmt::format("fusion.any_shape={}", dice.chance(50))});
    const Result result = run_monitored(config, random_network(seed));
    expect_common_laws(result);
    EXPECT_EQ(layer_sum(result, "cycles"), result.cycles.count());
    EXPECT_LE((result.ext_read + result.ext_write).real(),
              result.latency_seconds() * config.number("ddr.bandwidth"));
    EXPECT_LE(result.number("memory.l2_peak_bytes"), config.number("l2.size"));
    EXPECT_EQ(run(config, random_network(seed, "other")).cycles, result.cycles);
  }
}

TEST(CubeLaws, EveryKeyMovesSomeOutput) {
  const Workload workload = network(
      "input x f32[1,3,96,96]\nc = Conv(x, f32[256,3,3,3]) pads=1\ns = Sigmoid(c)\ny = Conv(s, "
      "f32[256,256,3,3])",
      batch_of(4));
  expect_every_key_matters(default_config("cube", {"ddr.background=40GB/s"}),
                           [&](const Config& config) { return run(config, workload).cycles; });
}

TEST(Cube, TheStartUpIsARowOfItsOwn) {
  const Result result = run_shipped("ascend310p", "resnet18");
  EXPECT_EQ(result.layers.at(0, "name"), Value("(start-up)"));
  EXPECT_NEAR(std::get<double>(result.layers.at(0, "task_duration_us")), 118, 0.01);
  const Result without = run_shipped("ascend310p", "resnet18", {"task.model_start=0"});
  EXPECT_EQ(result.layers.at(1, "cycles"), without.layers.at(0, "cycles"));
  EXPECT_EQ(result.hardware_layers, count_of(without.layers.rows));
}

}  // namespace
}  // namespace npusim
