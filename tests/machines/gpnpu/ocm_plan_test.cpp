// What the compiler keeps in the OCM, and the keys that limit it.
#include "driver/request.hpp"
#include "support/decoders.hpp"
#include "support/laws.hpp"

namespace npusim::gpnpu {
namespace {

double bytes_read(const Workload& workload, const std::vector<std::string>& overrides = {}) {
  return run(load_config("qc_u", overrides), workload).ext_read.real();
}

/// Six operators in a row, which all read the constant `w`.
Workload six_readers(const std::string& input, const std::string& weights, const std::string& type,
                     const std::string& attributes = "") {
  std::string lines = fmt::format("input y0 i8[{}]\nconst w i8[{}]", input, weights);
  for (int i = 0; i < 6; ++i)
    lines += fmt::format("\ny{} = {}(y{}, w) {}", i + 1, type, i, attributes);
  return traced(lines + "\noutput y6\n");
}

TEST(SharedWeights, AreFetchedOnceWhereTheyFit) {
  // Beside the weights come the input, and each channel's bias and scale.
  const Workload products = six_readers("1,16,1024", "1024,1024", "MatMul");
  EXPECT_NEAR(bytes_read(products), 1024 * 1024 + 16 * 1024, 6 * 1024 * 8);
  EXPECT_NEAR(bytes_read(six_readers("1,128,56,56", "128,128,3,3", "Conv", "pads=1")),
              128 * 128 * 9 + 128 * 56 * 56, 6 * 128 * 8);
  EXPECT_GE(bytes_read(products, {"ocm.size=1MiB"}), 6 * 1024 * 1024);
}

TEST(SharedWeights, MakeNoLargerOcmSlower) {
  for (const char* size : {"ocm.size=1MiB", "ocm.size=2MiB", "ocm.size=4MiB"})
    expect_more_is_never_slower(load_config("qc_u", {size}),
                                six_readers("1,700,1024", "1024,1024", "MatMul"), {"ocm.size"});
}

TEST(OcmShares, EachLimitsWhatStaysOnTheChip) {
  const Workload blocks = network(
      "input x i8[1,64,256]\nstate s i8[1,64,256]\nrepeat 4\nk = MatMul(x, i8[256,256])\n"
      "n = Add(s, k)\ny = Relu(n)\nend\nkeep n");
  const std::string resident = "compiler.resident_weights=true";
  for (const char* key : {"state", "handed_on", "resident"}) {
    EXPECT_GT(bytes_read(blocks, {resident, fmt::format("compiler.{}_share=0", key)}),
              bytes_read(blocks, {resident}))
        << key;
  }
}

TEST(OcmShares, RingsTakeTheSmallerOfTheirTwoLimits) {
  // Only the result flows through a ring, and it is larger than any.
  const auto peak = [](const std::string& limit) {
    return run(load_config("qc_u", {limit}), network("input x i8[1,16,256,256]\ny = Relu(x)"))
        .number("memory.ocm_peak_bytes");
  };
  EXPECT_EQ(peak("compiler.ring_share=0.015625"), kMiB + 256 * kKiB);
  EXPECT_EQ(peak("compiler.largest_rings=64KiB"), kMiB + 64 * kKiB);
}

TEST(PrefillChunk, StaysWithinItsLimits) {
  ReadOptions options;
  options.prompt = 1024;
  const auto chunk = [&](const std::string& config, const std::vector<std::string>& overrides) {
    return planned(load_config(config, overrides), load_workload("llama3_1_8b", options))
        .steps[0]
        .tokens;
  };
  for (const char* config : {"qc_u", "ascend310p"}) {
    EXPECT_EQ(chunk(config, {"compiler.largest_prefill_chunk=48"}), 48);
    EXPECT_EQ(chunk(config, {"compiler.least_prefill_chunk=1024"}), 1024);
  }
}

TEST(PrefillChunk, IsChosenByTrafficAsWellAsTime) {
  const auto prefill = [](const std::string& model, const std::string& words,
                          const std::vector<std::string>& overrides = {}) {
    return run(load_config("qc_u", overrides),
               load_workload(model, options_of("prompt=2048 generate=0 " + words)));
  };
  for (const auto& [model, precision] :
       {std::pair("llama3_1_8b", "precision=int8"), std::pair("llama3_2_1b", "precision=w4a16")}) {
    const Result chosen = prefill(model, precision);
    for (const char* chunk : {"256", "512", "1024", "2048"}) {
      const Result other = prefill(model, fmt::format("{} prefill_chunk={}", precision, chunk));
      EXPECT_LE(chosen.cycles.real(), 1.02 * other.cycles.real()) << model << chunk;
      EXPECT_LE((chosen.ext_read + chosen.ext_write).real(),
                1.02 * (other.ext_read + other.ext_write).real())
          << model << chunk;
    }
  }
  const auto chunk_with = [&](const std::string& key) {
    return prefill("llama3_2_1b", "precision=w4a16", {key}).number("llm.prefill.chunk");
  };
  EXPECT_EQ(chunk_with("compiler.prefill_traffic_price=0.25"), 1024);
  EXPECT_EQ(chunk_with("compiler.prefill_traffic_price=0"), 2048);
  EXPECT_EQ(chunk_with("compiler.prefill_margin=64"), 2048);
}

TEST(CompilerChoices, AreNoUnknownsOfTheHardware) {
  const Config config = load_config("qc_u");
  for (const char* key : {"ring_share", "largest_rings", "state_share", "handed_on_share",
                          "resident_share", "least_prefill_chunk", "largest_prefill_chunk",
                          "prefill_margin", "prefill_traffic_price", "recurrent_state_share"})
    EXPECT_TRUE(config.setting(fmt::format("compiler.{}", key)).parameter->is_a_choice_of_design);
}

}  // namespace
}  // namespace npusim::gpnpu
