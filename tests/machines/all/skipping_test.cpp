// A run that skips repeated work, against the same run in full.
#include "formats/trace/trace.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

constexpr double kTolerance = 0.001;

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
double expect_as_in_full(const Config& config, const Workload& workload) {
  const Result full = run_in_full(config, workload);
  const Result quick = run(config, workload);
  EXPECT_EQ(skipped_share(full), 0);
  expect_common_laws(quick);
  const double slack = kTolerance * full.cycles.real();
  EXPECT_NEAR(quick.cycles.real(), full.cycles.real(), slack);
  EXPECT_NEAR(quick.fps, full.fps, kTolerance * full.fps);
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
void expect_random_cases_as_in_full(CaseOf case_of) {
  constexpr int cases = 18;
  int skipping = 0;
  for (int seed = 0; seed < cases; ++seed) {
    SCOPED_TRACE(seed);
    const auto [config, workload] = case_of(seed);
    if (expect_as_in_full(config, workload) > 0) ++skipping;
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
