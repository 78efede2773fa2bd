// A run that skips repeated work, against the same run in full.
#include "formats/scenario/scenario_file.hpp"
#include "formats/trace/trace.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

constexpr double kTolerance = 0.001;
/// On a DRAM device or on several cores, where equal work takes less even times.
constexpr double kUnevenTolerance = 0.004;

double skipped_share(const Result& result) {
  return result.statistics.cycles(kSkippedCycles).real() / result.cycles.real();
}

Result run_in_full(const Config& config, const Workload& workload) {
  Harness::Options options;
  options.simulates_in_full = true;
  Harness harness(options);
  return run(config, workload, harness);
}

/// Gives the share of the cycles that were skipped.
double expect_as_in_full(const Config& config, const Workload& workload,
                         double tolerance = kTolerance) {
  const Result full = run_in_full(config, workload);
  const Result quick = run(config, workload);
  EXPECT_EQ(skipped_share(full), 0);
  expect_common_laws(quick);
  const double slack = tolerance * full.cycles.real();
  EXPECT_NEAR(quick.cycles.real(), full.cycles.real(), slack);
  EXPECT_NEAR(quick.fps, full.fps, tolerance * full.fps);
  for (const auto& [name, cycles] : full.breakdown)
    EXPECT_NEAR(quick.category(name).real(), cycles.real(), slack) << name;
  for (const auto& [name, busy] : full.units)
    EXPECT_NEAR(quick.number("units." + name), busy.real(), 10 * slack) << name;
  EXPECT_EQ(quick.ext_read, full.ext_read);
  EXPECT_EQ(quick.ext_write, full.ext_write);
  return skipped_share(quick);
}

/// Equal blocks of two matrix products, as in a transformer.
Workload tower(int64_t blocks, int64_t tokens, int64_t width) {
  std::string lines = fmt::format("input s0 f16[1,{},{}]\n", tokens, width);
  for (int64_t i = 0; i < blocks; ++i) {
    lines += fmt::format(
        "u{0} = MatMul(s{0}, f16[{2},{3}])\nr{0} = Relu(u{0})\nd{0} = MatMul(r{0}, f16[{3},{2}])\n"
        "s{1} = Add(d{0}, s{0})\n",
        i, i + 1, width, 4 * width);
  }
  return traced(lines + fmt::format("output s{}", blocks));
}

TEST(Skipping, AUNet) {
  const Workload workload = load_workload("sdxl_unet", {});
  for (const char* config : {"qc_u", "ascend310p"}) {
    SCOPED_TRACE(config);
    EXPECT_GT(expect_as_in_full(load_config(config, {}), workload), 0.3);
  }
}

TEST(Skipping, LongBatches) {
  const Workload workload = load_workload("resnet18", batch_of(256));
  for (const char* config : {"hailo8", "hailo8l", "ascend310", "ascend310p"}) {
    SCOPED_TRACE(config);
    EXPECT_GT(expect_as_in_full(load_config(config, {}), workload), 0.3);
  }
}

TEST(Skipping, ACubeWhoseMemoryQueueFillsSlowly) {
  EXPECT_GT(expect_as_in_full(load_config("ascend310p", {"ddr.bandwidth=60GB/s"}),
                              load_workload("whisper_tiny_10s_encoder", batch_of(50))),
            0);
}

TEST(Skipping, EqualKernelsOfAListAreSimulatedOnce) {
  const ScratchFolder folder;
  const Workload workload = load_workload(
      folder.write("gemms.csv", "Layer,M,N,K,\na,64,256,128,\nb,64,256,128,\nc,64,256,128,\n"), {});
  for (const char* config : {"qc_u", "ascend310"})
    EXPECT_NEAR(expect_as_in_full(load_config(config, {}), workload), 2.0 / 3, 1e-9) << config;
}

TEST(Skipping, RecordingATimelineSkipsNothing) {
  Harness::Options options;
  options.records_timeline = true;
  Harness harness(options);
  const Workload workload = load_workload("resnet18", batch_of(64));
  const Config config = load_config("hailo8", {});
  EXPECT_GT(skipped_share(run(config, workload)), 0);
  EXPECT_EQ(skipped_share(run(config, workload, harness)), 0);
}

/// `case_of(seed)` gives a config and a workload. A third of the cases must skip something.
template <typename CaseOf>
void expect_random_cases_as_in_full(CaseOf case_of, double tolerance = kTolerance) {
  constexpr int cases = 18;
  int skipping = 0;
  for (int seed = 0; seed < cases; ++seed) {
    SCOPED_TRACE(seed);
    const auto [config, workload] = case_of(seed);
    if (expect_as_in_full(config, workload, tolerance) > 0) ++skipping;
  }
  EXPECT_GE(skipping, cases / 3);
}

Workload in_a_batch(const Workload& workload, int64_t frames) {
  const ScratchFolder folder;
  ReadOptions options = batch_of(frames);
  options.precisions = {{"*", Precision::int8}};
  return load_workload(folder.write("n.trace", write_trace(workload)), options);
}

TEST(Skipping, RandomTowersOnRandomGpnpus) {
  expect_random_cases_as_in_full([](int seed) {
    Dice dice(seed);
    std::vector<std::string> overrides = random_gpnpu(seed);
    overrides.emplace_back("cores=1");
    const int64_t blocks = dice.between(8, 24);
    const int64_t tokens = 64 * dice.between(4, 16);
    return std::pair(load_config("qc_u", overrides),
                     tower(blocks, tokens, 64 * dice.between(8, 16)));
  });
}

TEST(Skipping, ALongPromptOnEachKindOfGpnpu) {
  ReadOptions request;
  request.prompt = 2048;
  request.precisions = {{"*", Precision::w4a16}};
  const Workload workload = load_workload("llama3_1_8b", request);
  EXPECT_GT(expect_as_in_full(load_config("qc_u", {}), workload), 0.1);
  for (const std::vector<std::string>& overrides :
       std::vector<std::vector<std::string>>{{"ddr.device=lpddr5_6400", "ddr.channels=8"},
                                             {"cores=2"},
                                             {"cores=2", "multicore.mode=split"}}) {
    SCOPED_TRACE(overrides.back());
    EXPECT_GT(expect_as_in_full(load_config("qc_u", overrides), workload, kUnevenTolerance), 0.05);
  }
}

TEST(Skipping, TilesThatAreLongAndShortInTurns) {
  const Config config = load_config(
      "qc_u", {"array.rows=16", "array.cols=16", "ocm.size=512KiB", "compiler.packing=true",
               "io.overlap=true", "array.command_queue=1", "ddr.read_bandwidth=16GB/s"});
  EXPECT_GT(expect_as_in_full(config, load_workload("minilm_l6", batch_of(24))), 0.3);
}

/// Large maps with few channels, which take many tiles.
Workload camera_front(Dice& dice) {
  const int64_t width = 4 * dice.between(2, 8);
  return network(
      fmt::format("input x i8[1,3,{0},{1}]\na = Conv(x, i8[{2},3,3,3]) pads=1\nr = Relu(a)\n"
                  "b = Conv(r, i8[{2},{2},3,3]) pads=1 strides=2\ny = Conv(b, i8[8,{2},1,1])",
                  16 * dice.between(30, 70), 16 * dice.between(30, 70), width));
}

TEST(Skipping, RandomLoopsOnRandomCoresAndDevices) {
  const auto case_of = [](int seed) {
    Dice dice(seed);
    std::vector<std::string> overrides{
        fmt::format("array.rows={}", 8 * dice.between(1, 3)),
        fmt::format("array.cols={}", 8 * dice.between(1, 3)),
        fmt::format("ocm.size={}KiB", 512 << dice.between(0, 3)),
        fmt::format("cores={}", dice.between(1, 3)),
        dice.chance(60) ? "multicore.mode=split" : "multicore.mode=frames",
        "ddr.device=" +
            dice.pick<std::string>({"flat", "lpddr4x_4266", "lpddr5_6400", "ddr4_3200"}),
        fmt::format("ddr.channels={}", 1 << dice.between(0, 2)),
        fmt::format("ddr.background={}GB/s", dice.between(0, 1))};
    const int64_t tokens = 2048 * dice.between(4, 12);
    return std::pair(
        load_config("qc_u", overrides),
        seed % 2 == 0 ? camera_front(dice) : tower(1, tokens, 64 * dice.between(2, 6)));
  };
  expect_random_cases_as_in_full(case_of, kUnevenTolerance);
}

TEST(Skipping, BatchesOnADramDevice) {
  for (const char* chip : {"qc_u", "npu_dsp"}) {
    const Config config = load_config(chip, {"ddr.device=lpddr5_6400", "ddr.channels=2"});
    EXPECT_GT(expect_as_in_full(config, load_workload("yolo26n", batch_of(12)), kUnevenTolerance),
              0.3)
        << chip;
  }
}

TEST(Skipping, ACubeOnADramDevice) {
  EXPECT_GT(
      expect_as_in_full(load_config("ascend310", {"ddr.device=lpddr4x_4266", "ddr.channels=4"}),
                        tower(4, 2048, 512), kUnevenTolerance),
      0.3);
}

TEST(Skipping, Scenarios) {
  const Scenario cameras = load_scenario("four_cameras");
  const Scenario preempting = parse_scenario(
      "preempt: true\nstreams:\n- {name: a, workload: camera_yolo26n, rate: 60, priority: 1}\n"
      "- {name: b, workload: resnet50, batch: 4, rate: 20}",
      "scenario.yaml");
  const Config split = load_config("camera_lpddr4x", {"cores=2", "multicore.mode=split"});
  for (const auto& [config, scenario] :
       {std::pair(load_config("camera_lpddr4x", {}), cameras),
        std::pair(load_config("qc_u", {}), cameras), std::pair(split, preempting)}) {
    SCOPED_TRACE(config.name + " " + scenario.name);
    Harness harness;
    Harness in_full({false, false, false, true});
    const Result quick = run(config, scenario, harness);
    const Result full = run(config, scenario, in_full);
    EXPECT_GT(skipped_share(quick), 0.1);
    EXPECT_EQ(skipped_share(full), 0);
    EXPECT_NEAR(quick.ext_read.real() / full.ext_read.real(), 1, kUnevenTolerance);
    EXPECT_NEAR(quick.ext_write.real() / full.ext_write.real(), 1, kUnevenTolerance);
    for (const char* figure : {"jobs", "missed"})
      EXPECT_EQ(quick.number(figure), full.number(figure)) << figure;
    for (const char* figure : {"latency_ms", "load", "power.average_mw"})
      EXPECT_NEAR(quick.number(figure) / full.number(figure), 1, kUnevenTolerance) << figure;
    for (const auto& [name, cycles] : full.breakdown)
      EXPECT_NEAR(quick.category(name).real(), cycles.real(), kUnevenTolerance * full.cycles.real())
          << name;
  }
}

TEST(Skipping, RandomBatchesOnRandomPipelines) {
  expect_random_cases_as_in_full([](int seed) {
    return std::pair(load_config("hailo8", random_dataflow(seed)),
                     in_a_batch(random_network(seed), Dice(seed).between(200, 600)));
  });
}

TEST(Skipping, RandomBatchesOnRandomCubes) {
  expect_random_cases_as_in_full([](int seed) {
    Dice dice(seed);
    const Config config =
        load_config("ascend310", {fmt::format("cores={}", dice.between(1, 8)),
                                  fmt::format("ddr.bandwidth={}GB/s", 4 << dice.between(0, 5))});
    return std::pair(config, in_a_batch(random_network(seed), dice.between(500, 2000)));
  });
}

}  // namespace
}  // namespace npusim
