#include "support/laws.hpp"

#include "io/shipped.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

std::vector<std::string> split_over(int64_t cores, std::vector<std::string> overrides = {}) {
  append(overrides, {fmt::format("cores={}", cores), "multicore.mode=split"});
  return overrides;
}

Result run_split(const std::string& lines, int64_t cores, std::vector<std::string> overrides = {},
                 const ReadOptions& options = {}) {
  return run_monitored(load_config("qc_u", split_over(cores, std::move(overrides))),
                       network(lines, options));
}

std::string split_of(const Result& result, size_t layer) {
  return std::get<std::string>(result.layers.at(layer, "split"));
}

const Table& table_named(const Result& result, std::string_view key) {
  return *std::find_if(result.tables.begin(), result.tables.end(),
                       [&](const Table& table) { return table.key == key; });
}

const std::string kTwoConvolutions =
    "input x i8[1,16,128,64]\na = Conv(x, f32[32,16,1,1])\ny = Conv(a, f32[8,32,3,3]) pads=1";

TEST(Split, RowsExchangeTheirHalosAndFetchTheirWeightsOnce) {
  const std::vector<std::string> unfused{"compiler.fusion=false"};
  const Result alone = run(load_config("qc_u", unfused), network(kTwoConvolutions));
  for (const int64_t cores : {2, 4}) {
    const Result result = run_split(kTwoConvolutions, cores, unfused);
    EXPECT_EQ(split_of(result, 1), fmt::format("rows on {} cores", cores));
    // At each cut, one row of 64 pixels and 32 channels goes each way.
    EXPECT_EQ(result.number("multicore.gathered_bytes"), (cores - 1) * 2 * 64 * 32);
    EXPECT_EQ(result.ext_read, alone.ext_read);
    EXPECT_EQ(result.ext_write, alone.ext_write);
    EXPECT_EQ(result.number("multicore.shared_weight_bytes"),
              alone.ext_read.count() - 16 * 128 * 64);
  }
}

TEST(Split, RowsThatAreRearrangedCrossTheLink) {
  for (const char* rearranged :
       {"b = Transpose(a) perm=[0,1,3,2]", "b = Slice(a) axes=2 starts=255 ends=-1000 steps=-1",
        "p = Slice(a) axes=2 starts=128 ends=256\nq = Slice(a) axes=2 starts=0 ends=128\nb = "
        "Concat(p, q) axis=2"}) {
    const Result result = run_split(fmt::format("input x i8[1,16,256,256]\na = Conv(x, "
                                                "f32[32,16,1,1])\n{}\ny = Conv(b, f32[16,32,1,1])",
                                                rearranged),
                                    4);
    EXPECT_EQ(result.number("multicore.gathered_bytes"), 32 * 256 * 256 * 3 / 4) << rearranged;
  }
  const Result square = run_split(
      "input x i8[1,1024,1024]\na = MatMul(x, f32[1024,1024])\n"
      "t = Transpose(a) perm=[0,2,1]\ny = MatMul(t, f32[1024,1024])",
      4);
  EXPECT_EQ(square.number("multicore.gathered_bytes"), 1024 * 1024 * 3 / 4);
}

TEST(Split, ChannelsGatherTheWholeInputAndShareNoWeights) {
  // A slow broadcast makes the weights the cost, which only a split by channels divides.
  const Result result =
      run_split("input x i8[1,64]\na = MatMul(x, f32[64,2048])\ny = MatMul(a, f32[2048,1024])", 4,
                {"broadcast.width=0.5"});
  EXPECT_EQ(split_of(result, 0), "channels on 4 cores");
  EXPECT_EQ(split_of(result, 1), "channels on 4 cores");
  EXPECT_EQ(result.number("multicore.gathered_bytes"), 4 * (2048 * 3 / 4));
  EXPECT_EQ(result.number("multicore.shared_weight_bytes"), 0);
}

TEST(Split, TheFramesOfABatchNeedNoBarrierAndAnOddOneIsImbalance) {
  // Dear loops keep either core from cutting its tiles into chunks.
  const Result result = run_split(
      "input x i8[1,32,32,32]\na = Conv(x, f32[64,32,5,5]) pads=2\ny = GlobalAveragePool(a)", 2,
      {"compiler.fusion=false", "multicore.link_latency=2us", "cost.loop=256"}, batch_of(5));
  EXPECT_EQ(split_of(result, 0), "frames on 2 cores");
  // One signal from each core, at the job's end.
  EXPECT_EQ(result.statistics.number("chip.link.signal_bytes"), 2 * 64);
  const Table& cores = table_named(result, "cores");
  const auto issuing = [&](size_t core) {
    return number_in(cores.at(core, "issuing")).value_or(0);
  };
  EXPECT_NEAR(issuing(1) / issuing(0), 2.0 / 3, 0.02);
  EXPECT_EQ(cores.at(0, "imbalance"), Value(int64_t{0}));
  EXPECT_GE(result.number("multicore.imbalance") * 2 * result.cycles.real(),
            issuing(0) - issuing(1));
}

TEST(Split, AttentionGoesByHeads) {
  const Result result = run_shipped("qc_u", "yolo26l", split_over(4));
  std::vector<std::string> splits;
  for (size_t row = 0; row < result.layers.rows.size(); ++row)
    splits.push_back(split_of(result, row));
  EXPECT_THAT(splits, testing::IsSupersetOf({"heads on 4 cores", "rows on 4 cores", "one core"}));
}

TEST(Split, SpeedsYolo26lUpWithoutReadingMore) {
  const Result alone = run_shipped("qc_u", "yolo26l");
  for (const auto& [cores, gain] : {std::pair(2, 1.6), std::pair(4, 2.5)}) {
    const Result result = run_shipped("qc_u", "yolo26l", split_over(cores));
    EXPECT_GE(result.fps, gain * alone.fps);
    EXPECT_LE(result.fps, cores * alone.fps);
    EXPECT_LE(result.ext_read.real(), 1.25 * alone.ext_read.real());
    const Table& walk = table_named(result, "utilization_walk");
    EXPECT_NEAR(std::get<double>(walk.at(walk.rows.size() - 1, "left")), result.mac_utilization(),
                1e-4);
  }
}

TEST(Split, OverOneCoreIsThePlainRun) {
  EXPECT_EQ(run_shipped("qc_u", "yolo26n", split_over(1)).cycles,
            run_shipped("qc_u", "yolo26n").cycles);
}

TEST(Split, TheTimelineHasEveryCoreAndTheLink) {
  Harness::Options options;
  options.records_timeline = true;
  Harness harness(options);
  run(load_config("qc_u", split_over(3)), network(kTwoConvolutions), harness);
  std::vector<std::string> tracks;
  for (const Timeline::Track& track : harness.timeline().tracks()) {
    if (!track.slices.empty()) tracks.push_back(track.name);
  }
  EXPECT_THAT(tracks, testing::IsSupersetOf({"chip.core0.array", "chip.core1.array",
                                             "chip.core2.array", "chip.link"}));
}

TEST(Split, EachKeyOfTheLinkMatters) {
  const auto figures = [](const std::vector<std::string>& overrides) {
    const Result result = run_split(kTwoConvolutions, 2, overrides);
    return std::array{result.fps, result.number("power.average_mw"),
                      result.number("area.total_mm2")};
  };
  for (const char* key : {"multicore.link_bandwidth=1GB/s", "multicore.link_latency=1us",
                          "energy.link=60", "area.link=9000"})
    EXPECT_NE(figures({key}), figures({})) << key;
  EXPECT_THAT(run_shipped("qc_u", "jet_mlp", {"multicore.link_latency=1us"}).warnings,
              ElementsAre(Says("does nothing while multicore.mode is 'frames'")));
}

TEST(SplitLaws, HoldForRandomNetworksOnRandomChips) {
  int gains = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Workload workload = random_network(seed);
    std::vector<std::string> chip = random_gpnpu(seed);
    if (dice.chance(15)) chip.emplace_back("ddr.device=lpddr4_3200");
    if (dice.chance(15)) chip.emplace_back("compiler.packing=true");
    const Result alone = run(with_overrides(default_config("gpnpu", chip), {"cores=1"}), workload);
    const int64_t cores = dice.pick<int64_t>({2, 3, 4, 7});
    const Config config = default_config("gpnpu", split_over(cores, chip));
    double with_a_faster_link = 0;
    for (const double rate : {256e9, 16e9, 1e9}) {
      const Result result = run_monitored(
          with_overrides(config, {fmt::format("multicore.link_bandwidth={}B/s", rate)}), workload);
      expect_common_laws(result);
      EXPECT_LE(result.cycles, alone.cycles);
      // Cores that a slow link staggers may collide less at the DDR.
      EXPECT_GE(result.cycles.real(), 0.97 * with_a_faster_link) << rate;
      with_a_faster_link = result.cycles.real();
      EXPECT_LE(result.number("multicore.link_bytes"), rate * result.latency_seconds());
      EXPECT_EQ(layer_sum(result, "cycles"), result.cycles.count());
      EXPECT_EQ(layer_sum(result, "ext_read_bytes"), result.ext_read.count());
      EXPECT_EQ(layer_sum(result, "link_bytes"),
                result.number("multicore.gathered_bytes") +
                    result.number("multicore.shared_weight_bytes"));
      double mac_slots = 0;
      for (int64_t core = 0; result.statistics.has(fmt::format("chip.core{}.mac", core)); ++core)
        mac_slots += result.statistics.number(fmt::format("chip.core{}.mac", core)) *
                     ratio(result.machine.peak_macs_per_cycle, cores);
      EXPECT_GE(mac_slots, real(workload.macs()));
      gains += result.cycles.real() < 0.8 * alone.cycles.real() ? 1 : 0;
    }
  }
  EXPECT_GT(gains, 60);
}

TEST(SplitLaws, ASlowerLinkNeverHelpsAShippedNetwork) {
  for (const char* name : {"yolo26n", "resnet50", "vit_tiny"}) {
    for (const auto& [key, values] : {std::pair("bandwidth", "1TB/s 200GB/s 50GB/s 10GB/s 1GB/s"),
                                      std::pair("latency", "0 200ns 2us 20us")}) {
      Cycles before;
      for (const std::string_view value : split(values, ' ')) {
        const std::string link = fmt::format("multicore.link_{}={}", key, value);
        const Cycles cycles = run_shipped("qc_u", name, split_over(4, {link})).cycles;
        EXPECT_GE(cycles, std::exchange(before, cycles)) << name << link;
      }
    }
  }
}

TEST(SplitLaws, NoShippedWorkloadIsSlowerThanOnOneCore) {
  for (const std::string& name : shipped_names(kWorkloads)) {
    if (name == "sdxl_unet") continue;  // It alone would take as long as all the others.
    const Cycles alone = run_shipped("qc_u", name).cycles;
    for (const char* link : {"multicore.link_latency=40ns", "multicore.link_latency=50us"})
      EXPECT_LE(run_shipped("qc_u", name, split_over(4, {link})).cycles, alone) << name << link;
  }
}

}  // namespace
}  // namespace npusim::gpnpu
