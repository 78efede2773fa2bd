#include "driver/request.hpp"
#include "formats/trace/trace.hpp"
#include "io/files.hpp"
#include "io/json.hpp"
#include "support/decoders.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

Result run_request(const std::string& config, const std::string& model, const std::string& words,
                   const std::vector<std::string>& overrides = {}) {
  return run(load_config(config, overrides), load_workload(model, options_of(words)));
}

TEST(GenerativeModels, FromTwoBillionOnDecodeNearTheLimitOfDdr) {
  for (const char* model :
       {"gemma_2b", "gemma3_4b", "gemma4_e2b", "granite3_3_2b", "granite4_h_tiny", "minicpm3_4b",
        "ministral3_3b", "qwen3_vl_2b", "smollm3_3b"}) {
    for (const std::string precision : {"w4a16", "int8"}) {
      const Result result =
          run_request("qc_u", model, "prompt=256 generate=4 precision=" + precision);
      EXPECT_THAT(result.number("llm.tokens_per_s") / result.number("llm.limit_tokens_per_s"),
                  AllOf(testing::Ge(0.8), testing::Le(1)))
          << model << precision;
    }
  }
}

TEST(GenerativeModels, EveryFamilyRunsOnRandomChips) {
  const std::string lines = read_text_file(shipped("tests/formats/model_variants.jsonl"));
  int seed = 0;
  for (const std::string_view line : split(trim(lines), '\n')) {
    Dice dice(++seed);
    const std::string words =
        fmt::format("prompt={} generate=3 batch={} precision={}{}", dice.pick<int>({1, 2, 45, 200}),
                    dice.between(1, 2), dice.pick<std::string>({"int8", "w4a8", "w4a16", "fp16"}),
                    has_part(line, "vision_config") ? " image=160x96 images=2" : "");
    const Workload model =
        parse_workload(line, WorkloadFormat::model_config, "config.json", options_of(words));
    for (const Config& config :
         {default_config("gpnpu", random_gpnpu_of_any_kind(seed)), load_config("camera_lpddr4"),
          load_config("ascend310"), load_config("npu_dsp")}) {
      SCOPED_TRACE(fmt::format("{} {} on {}", line, words, config.name));
      expect_common_laws(run(config, model));
    }
  }
}

TEST(GenerativeModels, AllTheirProductsHaveTheMachinesPrecision) {
  for (const auto& [model, words] :
       {std::pair("pi0", ""), std::pair("smolvla", ""), std::pair("whisper_base", ""),
        std::pair("gemma4_e2b", ""), std::pair("qwen3_vl_2b", "image=224 generate=0")}) {
    const Graph graph = planned(load_config("qc_u"), load_workload(model, options_of(words))).graph;
    for (const Node& node : graph.nodes())
      EXPECT_TRUE(!multiplies(node) ||
                  precision_of(graph, node, Precision::int8) == Precision::int8)
          << node.name;
  }
}

TEST(GenerativeModels, TheTowerCountsInTheFirstToken) {
  const Result text = run_request("qc_u", "qwen3_vl_2b", "prompt=324 generate=1");
  const Result seeing = run_request("qc_u", "qwen3_vl_2b", "prompt=128 generate=1 image=448");
  EXPECT_NEAR(seeing.number("llm.ttft_ms"),
              text.number("llm.ttft_ms") + seeing.number("llm.encoder.ms"),
              0.02 * text.number("llm.ttft_ms"));
  EXPECT_EQ(seeing.number("llm.encoder.cycles") + seeing.number("llm.prefill.cycles") +
                seeing.number("llm.decode.cycles"),
            seeing.cycles.real());
}

TEST(GenerativeModels, EachStepOfSpeechReadsTheCacheOfTheSound) {
  const Result result = run_request("qc_u", "whisper_base", "precision=fp16 generate=50");
  // The decoder without the projections of that cache, and without its table of positions.
  const double weights = 2 * (52003328 - 6 * 2 * 512 * 512 - 448 * 512);
  EXPECT_NEAR(result.number("llm.decode.ext_read_bytes") / (weights + 18432000), 1, 0.01);
  EXPECT_DOUBLE_EQ(result.number("llm.real_time_factor"), result.latency_seconds() / 30);
}

TEST(GenerativeModels, AnActionExpertIsFetchedOnceWhereItFits) {
  const double expert = 99880992;
  for (const auto& [config, memory, bytes] :
       {std::tuple("qc_u", "ocm.size=256MiB", 1), std::tuple("ascend310p", "l2.size=512MiB", 2)}) {
    const auto fetches = [&, &config = config,
                          &bytes = bytes](const std::vector<std::string>& set) {
      const Result result = run_request(config, "smolvla", "", set);
      expect_common_laws(result);
      EXPECT_DOUBLE_EQ(result.number("llm.action.chunks_per_s"), result.fps);
      return result.number("llm.denoise.ext_read_bytes") / (expert * bytes);
    };
    EXPECT_NEAR(fetches({}), 10.25, 0.5) << config;
    EXPECT_NEAR(fetches({memory}), 1.25, 0.3) << config;
  }
}

TEST(GenerativeModels, DecodingKeepsWeightsThatFit) {
  const Result result = run_request("qc_u", "gpt2", "prompt=16 generate=8", {"ocm.size=512MiB"});
  EXPECT_GT(result.number("llm.prefill.ext_read_bytes"), 123e6);
  EXPECT_LT(result.number("llm.decode.ext_read_bytes"), 1e4);
}

TEST(GenerativeModels, LatentAttentionReadsOnlyItsShortCache) {
  for (const char* config : {"qc_u", "ascend310p"}) {
    const auto reads = [&](const std::string& prompt) {
      return run_request(config, "minicpm3_4b", "precision=w4a16 generate=1 prompt=" + prompt)
          .number("llm.decode.ext_read_bytes");
    };
    EXPECT_NEAR((reads("2048") - reads("1024")) / (1024 * 35712), 1, 0.02) << config;
  }
}

Workload looping(const std::string& outer, const std::string& inner, int size = 512) {
  return network(
      fmt::format("input x i8[1,16,{2}]\na = Relu(x)\n{0}\nb = MatMul(a, i8[{2},{2}])\n{1}\n"
                  "c = MatMul(b, i8[{2},{2}])\nend\nd = Sigmoid(c)\nend\ny = Relu(d)",
                  outer, inner, size));
}

TEST(Nesting, MultipliesTheRunsAndTheWeights) {
  for (const auto& [outer, inner, sets] :
       std::vector<std::tuple<std::string, std::string, int64_t>>{{"repeat 3", "repeat 4", 3 + 12},
                                                                  {"loop 3", "repeat 4", 1 + 4},
                                                                  {"repeat 3", "loop 4", 3 + 3},
                                                                  {"loop 3", "loop 4", 2}}) {
    SCOPED_TRACE(fmt::format("{}, {}", outer, inner));
    const Workload workload = looping(outer, inner);
    EXPECT_EQ(workload.macs(), (3 + 12) * 16 * 512 * 512);
    EXPECT_EQ(parameters_of(workload.graph), sets * 512 * 512);
    EXPECT_EQ(parse_workload(write_trace(workload), WorkloadFormat::trace, "again").hash,
              workload.hash);
    for (const char* config : {"qc_u", "ascend310p"}) {
      const Result result = run_monitored(load_config(config), workload);
      expect_common_laws(result);
      EXPECT_NEAR(result.ext_read.real() / (512 * 512), real(sets), 0.1 * real(sets) + 1.5)
          << config;
    }
    EXPECT_GT(run(load_config("qc_u", {"ocm.size=256KiB"}), workload).ext_read,
              Bytes(15 * 512 * 512));
    expect_common_laws(run(load_config("npu_dsp"), workload));
  }
}

TEST(Nesting, CostsWhatTheBlocksCostOneAfterAnother) {
  const std::string turn =
      "repeat 1\nb{1} = MatMul(d{0}, i8[512,512])\nend\nrepeat 4\nc{1} = MatMul(b{1}, "
      "i8[512,512])\n"
      "end\nrepeat 1\nd{1} = Sigmoid(c{1})\nend\n";
  const Workload flat = network("input x i8[1,16,512]\nd0 = Relu(x)\n" + fmt::format(turn, 0, 1) +
                                fmt::format(turn, 1, 2) + "y = Relu(d2)");
  EXPECT_EQ(run(load_config("qc_u"), looping("repeat 2", "repeat 4")).breakdown,
            run(load_config("qc_u"), flat).breakdown);
}

TEST(GenerativeScenarios, ReportTokensASecond) {
  const auto scenario = [](const std::string& others) {
    Harness harness;
    return run(load_config("qc_u"),
               parse_scenario("preempt: true\nstreams:\n- {workload: qwen3_5_0_8b, image: 224x224, "
                              "prompt: 32, generate: 20, rate: 2}\n" +
                                  others,
                              "s.yaml"),
               harness)
        .layers;
  };
  const Result alone = run_request("qc_u", "qwen3_5_0_8b", "image=224 prompt=32 generate=20");
  const Table only = scenario("");
  EXPECT_NEAR(only.number(0, "tokens_per_s") / alone.number("llm.tokens_per_s"), 1, 1e-3);
  EXPECT_NEAR(only.number(0, "ttft_ms") / alone.number("llm.ttft_ms"), 1, 1e-3);
  EXPECT_DOUBLE_EQ(only.number(0, "delivered_tokens_per_s"), 2 * 20);
  // The other stream takes its share of the time, and the state's place in the OCM.
  const Table shared = scenario("- {workload: resnet18, rate: 200, priority: 1}");
  EXPECT_LT(shared.number(0, "tokens_per_s") / only.number(0, "tokens_per_s"),
            1.02 - shared.number(1, "load"));
}

TEST(Towers, SmallerWeightsAreNotFetchedForEachTileToSaveASpill) {
  const auto reads = [](const std::string& words) {
    return run_request("qc_u", "smolvla", words).number("llm.encoder.ext_read_bytes");
  };
  EXPECT_LT(reads("sparsity=2:4"), reads(""));
  EXPECT_LT(reads("precision=w4a8"), reads(""));
}

TEST(GenerativeScenarios, ALoopKeepsItsWeightsUnlessItCanBePreempted) {
  const ScratchFolder folder;
  folder.write("loop.trace", write_trace(looping("loop 6", "repeat 4")));
  const auto bytes = [&](const std::string& preempt, bool skips_ahead) {
    Scenario scenario = parse_scenario("preempt: " + preempt +
                                           "\nstreams:\n- {workload: loop.trace, rate: 100}\n- "
                                           "{workload: small_cnn, rate: 300, priority: 1}",
                                       folder.path("s.yaml"));
    scenario.skips_ahead = skips_ahead;
    Harness harness;
    return run(load_config("qc_u"), scenario, harness).layers.number(0, "ddr_bytes_per_job");
  };
  EXPECT_NEAR(bytes("false", true) / (512 * 512), 5, 0.5);
  EXPECT_EQ(bytes("false", true), bytes("false", false));
  EXPECT_GT(bytes("true", true) / (512 * 512), 30);
}

}  // namespace
}  // namespace npusim
