// Sparse and compressed weights.
#include "formats/trace/trace.hpp"
#include "support/decoders.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

constexpr int64_t kWeights = int64_t{1024} * 512;

Result run_product(const std::string& words, const std::vector<std::string>& overrides = {},
                   const std::string& config = "qc_u") {
  Result result =
      run(load_config(config, overrides),
          network("input x i8[1,1024,1024]\ny = MatMul(x, i8[1024,512])", options_of(words)));
  expect_common_laws(result);
  return result;
}

TEST(Sparsity, SavesBytesAndPaysForItsIndices) {
  const Bytes dense = run_product("").ext_read;
  // Two of four bytes stay, with two bits each. Eight of sixteen take a mask of sixteen bits.
  EXPECT_EQ(dense - run_product("sparsity=2:4").ext_read, Bytes(kWeights * 3 / 8));
  EXPECT_EQ(dense - run_product("sparsity=1:4").ext_read, Bytes(kWeights * 11 / 16));
  EXPECT_EQ(dense - run_product("sparsity=8:16").ext_read, Bytes(kWeights * 3 / 8));
  EXPECT_EQ(
      run_product("", {"compiler.resident_weights=false"}, "ascend310p").ext_read -
          run_product("sparsity=2:4", {"compiler.resident_weights=false"}, "ascend310p").ext_read,
      Bytes(kWeights * 3 / 8));
}

TEST(Sparsity, SavesMacCyclesOnlyWhereTheLanesSkipZeros) {
  // The edge is wide, so that the mapping which keeps every PE busy is the quickest.
  const auto mac = [](const std::string& weights, const std::string& lanes) {
    return run_product("sparsity=" + weights, {"array.sparsity=" + lanes, "cost.mac_drain=0",
                                               "tile_dma.width=256", "ocm.banks=256"})
               .category("mac")
               .real() /
           (512 * 1024 / 16.0);
  };
  const double rounding = 0.005;  // Each chunk of inputs takes whole instructions.
  EXPECT_EQ(mac("2:4", "none"), 1);
  EXPECT_NEAR(mac("2:4", "2:4"), 0.5, rounding);
  EXPECT_NEAR(mac("1:4", "2:4"), 0.5, rounding);
  EXPECT_NEAR(mac("1:4", "1:4"), 0.25, rounding);
  EXPECT_NEAR(mac("3:4", "2:4"), 0.75, rounding);
  EXPECT_NEAR(mac("2:4", "4:8"), 0.5, rounding);
  // All four of a group's weights may lie in one half of it.
  EXPECT_EQ(mac("4:8", "2:4"), 1);
  EXPECT_THAT(run_product("sparsity=2:4").warnings, ElementsAre(Says("skip none of their zeros")));
  EXPECT_THAT(run_product("sparsity=2:4", {"array.sparsity=2:4"}).warnings, ElementsAre());
}

TEST(Sparsity, CostsAreaAndEnergyEvenForDenseWeights) {
  const Result plain = run_product("");
  const Result able = run_product("", {"array.sparsity=2:4"});
  const Result abler = run_product("", {"array.sparsity=1:4"});
  EXPECT_EQ(able.cycles, plain.cycles);
  for (const char* key : {"area.total_mm2", "power.energy_mj_per_frame"}) {
    EXPECT_GT(able.number(key), plain.number(key)) << key;
    EXPECT_GT(abler.number(key), able.number(key)) << key;
  }
  EXPECT_LT(run_product("sparsity=2:4", {"array.sparsity=2:4"}).number("power.energy_mj_per_frame"),
            plain.number("power.energy_mj_per_frame"));
}

TEST(Compression, SavesDdrTrafficAndPaysForItsDecoder) {
  const std::vector<std::string> decoder{"ddr.decompression=true"};
  const Result plain = run_product("");
  const Result compressed = run_product("compression=0.75", decoder);
  EXPECT_EQ(plain.ext_read - compressed.ext_read, Bytes(kWeights / 4));
  EXPECT_EQ(layer_sum(compressed, "ext_read_bytes"), compressed.ext_read.count());
  EXPECT_EQ(layer_sum(compressed, "broadcast_bytes"), layer_sum(plain, "broadcast_bytes"));
  EXPECT_GT(compressed.number("area.total_mm2"), plain.number("area.total_mm2"));
  EXPECT_GT(compressed.number("power.energy_mj_per_frame"),
            run_product("compression=0.75", {decoder[0], "energy.decompression=0"})
                .number("power.energy_mj_per_frame"));
}

TEST(Compression, SpeedsUpDecodingByItsRatio) {
  const auto rate = [](const std::string& words) {
    return run(load_config("qc_u", {"ddr.decompression=true"}),
               load_workload("llama3_2_1b",
                             options_of("prompt=8 generate=1 precision=w8a16 " + words)))
        .number("llm.tokens_per_s");
  };
  EXPECT_NEAR(rate("compression=0.8") / rate(""), 1.25, 0.01);
}

TEST(WeightCodings, ThatAChipCannotUseChangeNothingAndAreNamed) {
  const Workload plain = load_workload("small_cnn");
  for (const char* name : {"qc_u", "ascend310p", "nv_large", "hailo8", "hls4ml"}) {
    const Config config = load_config(name);
    const bool stores_sparse = config.machine == "gpnpu" || config.machine == "cube";
    const Result coded =
        run(config,
            load_workload("small_cnn", options_of(stores_sparse ? "compression=0.5"
                                                                : "compression=0.5 sparsity=2:4")));
    EXPECT_EQ(coded.cycles, run(config, plain).cycles) << name;
    EXPECT_THAT(coded.warnings, testing::Contains(Says("has no decoder"))) << name;
  }
}

TEST(WeightCodings, SurviveATraceAndHoldOnRandomChips) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const std::string words =
        fmt::format("sparsity={} compression=0.{} compression=*1*=0.5",
                    dice.pick<std::string>({"1:2", "2:4", "3:8"}), dice.between(3, 9));
    Workload coded;
    try {
      coded = parse_workload(write_trace(random_network_of_any_kind(seed)), WorkloadFormat::trace,
                             "random", options_of(words));
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("matches no operator"));
      continue;
    }
    EXPECT_EQ(parse_workload(write_trace(coded), WorkloadFormat::trace, "again").hash, coded.hash);
    std::vector<std::string> chip = random_gpnpu_of_any_kind(seed);
    append(chip, {"array.sparsity=2:4", "ddr.decompression=true"});
    const Result result = run_monitored(default_config("gpnpu", chip), coded);
    expect_common_laws(result);
    EXPECT_NEAR(real(layer_sum(result, "ext_read_bytes") * result.machine.independent_cores) /
                    result.ext_read.real(),
                1, 1e-4);
  }
}

}  // namespace
}  // namespace npusim
