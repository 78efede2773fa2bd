#include "driver/request.hpp"
#include "formats/trace/trace.hpp"
#include "support/decoders.hpp"
#include "support/laws.hpp"

namespace npusim {
namespace {

Result run_model(const std::string& config, const std::string& model, const std::string& words,
                 const std::vector<std::string>& overrides = {}) {
  return run(load_config(config, overrides), load_workload(model, options_of(words)));
}

constexpr const char* kExperts =
    R"("model_type": "qwen3_moe", "num_experts": 16, "num_experts_per_tok": 2, "moe_intermediate_size": 512)";

TEST(LanguageModels, TheSpellingOfADecoderHardlyMatters) {
  for (const Config& config :
       {load_config("qc_u"), load_config("qc_u", {"ocm.size=2MiB"}), load_config("ascend310p")}) {
    for (const auto& [tokens, past] : {std::pair(1, 4096), std::pair(256, 256)}) {
      const std::vector<double> cycles =
          mapped(decoder_spellings(tokens, past), [&](const DecoderSpelling& spelling) {
            const Result result = run(config, traced(decoder_layer(spelling)));
            expect_common_laws(result);
            return result.cycles.real();
          });
      EXPECT_LT(*std::max_element(cycles.begin(), cycles.end()),
                1.1 * *std::min_element(cycles.begin(), cycles.end()))
          << fmt::format("{}, {} tokens: {}", config.name, tokens, fmt::join(cycles, " "));
    }
  }
}

TEST(LanguageModels, ACacheIsReadOnceAndOnlyItsNewRowsAreWritten) {
  const Workload step = traced(
      decoder_layer({1, 8192, DecoderSpelling::Cache::concat, DecoderSpelling::Heads::expand}),
      options_of("precision=fp16"));
  const double weights = 2 * (2 * 1024 * 1024 + 2 * 1024 * 256 + 2 * 1024 * 4096);
  const double cache = 2 * 2 * 256 * 8192;
  for (const std::string config : {"qc_u", "ascend310p"}) {
    const Result result = run(load_config(config), step);
    EXPECT_NEAR(result.ext_read.real() / (weights + cache), 1, 0.005) << config;
    EXPECT_EQ(result.ext_write, Bytes(2 * 2 * 256 + 4 * 1024)) << config;
  }
  // A quarter of this OCM holds the cache between steps.
  const Result kept = run(load_config("qc_u", {"ocm.size=32MiB"}), step);
  EXPECT_NEAR(kept.ext_read.real() / weights, 1, 0.005);
  EXPECT_EQ(kept.ext_write, Bytes(4 * 1024));
}

TEST(LanguageModels, MaskedBlocksAreSkipped) {
  const auto attention = [](const std::string& masking) {
    return network(
        "input q f16[1,2,4096,64]\ninput k f16[1,2,64,4096]\ninput v f16[1,2,4096,64]\ns = "
        "MatMul(q, k)\n" +
        masking + "\nw = Softmax(m)\ny = MatMul(w, v)");
  };
  for (const std::string name : {"qc_u", "ascend310p"}) {
    const Config config = load_config(name);
    const Result whole = run(config, attention("m = Identity(s)"));
    const Result causal = run(config, attention("m = Trilu(s) upper=0"));
    const Result window =
        run(config, attention("c = Trilu(s) upper=0\nm = Trilu(c) upper=1 k=-255"));
    EXPECT_THAT(causal.cycles.real() / whole.cycles.real(),
                AllOf(testing::Gt(0.5), testing::Lt(0.7)))
        << name;
    EXPECT_LT(window.cycles.real() / whole.cycles.real(), 0.3) << name;
    EXPECT_EQ(causal.workload.macs, whole.workload.macs);
    EXPECT_EQ(causal.executed_macs(), int64_t{2} * 128 * (4096 * 4097 / 2));
  }
}

TEST(LanguageModels, AnEightBillionModelDecodesNearTheLimitOfDdr) {
  for (const auto& [keys, least] : {std::pair(2048, 0.85), std::pair(8192, 0.75)}) {
    const Result result = run_model("qc_u", "llama3_1_8b",
                                    fmt::format("prompt={} generate=1 precision=w4a16", keys - 1));
    // All matrices but the embeddings at 4 bits, a scale for 128 of them, and the cache in fp16.
    const double bytes = 7'504'658'432 * (0.5 + 2.0 / 128) + 131'072.0 * keys;
    EXPECT_THAT(result.number("llm.tokens_per_s") / (128e9 / bytes),
                AllOf(testing::Ge(least), testing::Le(1)));
    EXPECT_NEAR(result.number("llm.limit_tokens_per_s") / (128e9 / bytes), 1, 0.001);
    expect_common_laws(result);
  }
}

TEST(LanguageModels, FourCoresReadTheWeightsOnceAndPrefillThreeTimesAsFast) {
  const std::string request = "prompt=512 generate=1 precision=w4a16";
  const Result one = run_model("qc_u", "llama3_1_8b", request);
  const Result four =
      run_model("qc_u", "llama3_1_8b", request, {"cores=4", "multicore.mode=split"});
  EXPECT_GE(one.number("llm.ttft_ms") / four.number("llm.ttft_ms"), 3);
  EXPECT_NEAR(four.number("llm.decode.ext_read_bytes") / one.number("llm.decode.ext_read_bytes"), 1,
              0.01);
  EXPECT_LE(four.number("llm.prefill.ext_read_bytes"), one.number("llm.prefill.ext_read_bytes"));
}

TEST(LanguageModels, ThePhasesAddUpOnEveryChip) {
  const std::vector<Config> configs{
      load_config("qc_u"),
      load_config("qc_u", {"cores=2"}),
      load_config("qc_u", {"cores=3", "multicore.mode=split", "ocm.size=256KiB"}),
      load_config("qc_u", {"array.lrm=256B"}),
      load_config("camera_lpddr4"),
      load_config("ascend310")};
  for (const Config& config : configs) {
    for (const std::string keys :
         {"", kExperts, R"("model_type": "gemma2", "head_dim": 32, "sliding_window": 40)"}) {
      SCOPED_TRACE(config.name + keys);
      const Result result = run_monitored(
          config,
          small_request("prompt=50 generate=9 prefill_chunk=16 batch=2 precision=w8a16", keys));
      expect_common_laws(result);
      const double tokens = 9 * 2 * real(result.machine.independent_cores);
      EXPECT_NEAR(result.number("llm.ttft_ms") + 1e3 * tokens / result.number("llm.tokens_per_s"),
                  result.number("latency_ms"), 1e-9);
      EXPECT_LE(result.number("llm.first_tokens_per_s"), result.number("llm.limit_tokens_per_s"));
      if (config.machine == "gpnpu") {
        EXPECT_NEAR((result.number("llm.prefill.energy_mj") +
                     9 * result.number("llm.energy_mj_per_token")) /
                        (result.number("power.energy_mj_per_frame") +
                         result.number("power.dram_mj_per_frame")),
                    1, 1e-6);
      }
    }
  }
}

TEST(LanguageModels, SamplesSumALineWithBendsExactly) {
  for (int64_t count = 1; count < 32; ++count) {
    for (const int64_t bend : {0, 30, 70, 1000}) {
      const auto cost = [&](int64_t index) { return 5 + std::min(10 + 10 * index, bend); };
      int64_t difference = 0;
      for (int64_t index = 0; index < count; ++index) difference += cost(index);
      const std::vector<Sample> samples = samples_of(count, 10, 10, {bend});
      for (const Sample& sample : samples) difference -= cost(sample.index) * sample.times;
      EXPECT_EQ(difference, 0) << count << " steps with a bend at " << bend;
      EXPECT_LE(samples.size(), 5);
    }
  }
}

TEST(LanguageModels, SampledStepsComeCloseToAllSteps) {
  const Config config = load_config("qc_u", {"ocm.size=256KiB", "ddr.read_bandwidth=8GB/s"});
  const std::string keys = R"("model_type": "gemma2", "head_dim": 64, "sliding_window": 150)";
  double cycles = 0;
  for (int64_t past = 120; past < 180; ++past)
    cycles +=
        run(config, small_request(fmt::format("prompt={} generate=1 prefill_chunk=1", past), keys))
            .number("llm.decode.cycles");
  const Result sampled = run(config, small_request("prompt=120 generate=60", keys));
  EXPECT_NEAR((sampled.cycles.real() - sampled.number("llm.prefill.cycles")) / cycles, 1, 0.005);
}

TEST(LanguageModels, AMixtureFetchesTheExpertsThatItsTokensUse) {
  // One token uses 2 of 16 experts, and 8 are expected to use 16 x (1 - (7/8)^8) = 10.5.
  const double expert = 4 * 3 * 256 * 512 * 2;
  for (const std::string config : {"qc_u", "ascend310p"}) {
    const auto reads = [&](const std::string& batch) {
      return run(load_config(config),
                 small_request("prompt=1 generate=1 precision=fp16 batch=" + batch, kExperts))
          .number("llm.decode.ext_read_bytes");
    };
    EXPECT_NEAR((reads("8") - reads("1")) / expert, 11 - 2, 0.1) << config;
  }
}

TEST(LanguageModels, ABatchSharesTheWeights) {
  const auto rate = [](const std::string& batch) {
    return run_model("qc_u", "qwen3_0_6b", "prompt=16 generate=1 precision=w8a16 batch=" + batch)
        .number("llm.tokens_per_s");
  };
  EXPECT_THAT(rate("4") / rate("1"), AllOf(testing::Gt(3.5), testing::Le(4)));
}

TEST(LanguageModels, EachGroupOfWeightsHasItsBytesAndItsInstructions) {
  const auto product = [](const std::string& group) {
    return run(
        // Dear loops keep both products in one step, and so mapped alike.
        load_config("qc_u", {"cost.mac_drain=3", "cost.loop=256"}),
        network("input x f16[1,1024,256]\ny = MatMul(x, f16[256,8]) precision=w4a16 group_size=" +
                group));
  };
  // Each PE has 8 outputs, with 8 groups in place of 4. A group takes a drain and two ALU
  // instructions.
  const Result fine = product("32");
  const Result coarse = product("64");
  EXPECT_EQ(fine.ext_read - coarse.ext_read, Bytes(8 * 4 * 2));
  EXPECT_NEAR((fine.category("mac") - coarse.category("mac")).real(), 8 * 4 * 3, 1);
  EXPECT_NEAR((fine.category("compute") - coarse.category("compute")).real(), 8 * 4 * 2, 1);
}

TEST(Repetition, OneRunOfABlockStandsForAll) {
  const auto layer = [](int i) {
    return fmt::format("a{1} = MatMul(x{0}, f32[1024,1024])\nx{1} = Gelu(a{1})\n", i, i + 1);
  };
  const auto ending = [](int last, const std::string& lines) {
    return network(
        fmt::format("input in f32[1,1024]\nx0 = Relu(in)\n{}y = Relu(x{})", lines, last));
  };
  std::string one_by_one;
  std::string unrolled;
  for (int i = 0; i < 12; ++i) {
    one_by_one += "repeat 1\n" + layer(i) + "end\n";
    unrolled += layer(i);
  }
  for (const std::string name : {"qc_u", "ascend310p"}) {
    const Result repeated = run(load_config(name), ending(1, "repeat 12\n" + layer(0) + "end\n"));
    const Result each = run(load_config(name), ending(12, one_by_one));
    EXPECT_EQ(repeated.breakdown, each.breakdown);
    EXPECT_EQ(repeated.ext_read, each.ext_read);
    EXPECT_EQ(repeated.workload.macs, each.workload.macs);
    expect_common_laws(repeated);
    // Written out, a layer overlaps with its neighbours.
    EXPECT_NEAR(repeated.cycles.real() / run(load_config(name, {"compiler.resident_weights=false"}),
                                             ending(12, unrolled))
                                             .cycles.real(),
                1.05, 0.05)
        << name;
  }
}

TEST(Repetition, TheHostSeesNothingBetweenRepetitions) {
  const Workload repeated =
      network("input x f32[1,64,512]\nrepeat 10\ny = MatMul(x, f32[512,512])\nend");
  const Result result = run(load_config("qc_u"), repeated);
  EXPECT_EQ(result.ext_write, Bytes());
  expect_common_laws(result);
  const Config cube = load_config("ascend310p");
  EXPECT_LT(run(cube, repeated).number("latency_ms"), 2e3 * cube.setting("task.model_start").value);
}

TEST(LanguageModels, TheFirstTokenDoesNotDependOnThoseAfterIt) {
  const auto first_token = [](const std::string& generate) {
    return run(load_config("qc_u", {"ddr.write_bandwidth=1GB/s"}),
               small_request("prompt=256 " + generate))
        .number("llm.ttft_ms");
  };
  EXPECT_NEAR(first_token("generate=1") / first_token("generate=0"), 1, 0.01);
}

TEST(Repetition, ResidentWeightsMustAllFit) {
  const auto reads = [](int times) {
    return run(load_config("qc_u", {"compiler.resident_weights=true"}),
               network(fmt::format(
                   "input x i8[1,1024]\nrepeat {}\ny = MatMul(x, f32[1024,1024])\nend", times)))
        .ext_read;
  };
  EXPECT_LT(reads(4), Bytes(kMiB));
  EXPECT_GT(reads(40), Bytes(40 * kMiB));
}

TEST(Repetition, AnImportedStepTakesAsLongAsInItsRequest) {
  const Workload model =
      small_request("prompt=300 generate=1 precision=w4a16 cache_precision=int8");
  // A lone step is no loop, so the request must not keep its weights either.
  for (const Config& config : {load_config("qc_u", {"compiler.resident_share=0"}),
                               load_config("ascend310p", {"compiler.kept_share=0"})})
    EXPECT_EQ(run(config, parse_workload(write_trace(model), WorkloadFormat::trace, "step"))
                  .cycles.real(),
              run(config, model).number("llm.decode.cycles"));
}

TEST(LanguageModels, PipelinesRefuseWithAReason) {
  for (const std::string name : {"hailo8", "hls4ml"})
    EXPECT_THAT(refusal<CannotRun>([&] { run(load_config(name), small_request("prompt=8")); }),
                HasSubstr("runs no language model"));
}

TEST(LanguageModels, AScenarioSkipsOnlyWhatWouldRepeat) {
  const ScratchFolder folder;
  // Its weights are too many to stay on the chip while it decodes.
  folder.write("small.json", small_model(R"("num_hidden_layers": 20)"));
  for (const std::string preempt : {"true", "false"}) {
    Scenario scenario = parse_scenario("preempt: " + preempt + R"(
streams:
- {workload: small.json, prompt: 40, generate: 12, prefill_chunk: 16, rate: 100}
- {workload: small_cnn, rate: 3500, priority: 1})",
                                       folder.path("both.yaml"));
    for (const std::vector<std::string>& overrides :
         std::vector<std::vector<std::string>>{{},
                                               {"cores=2"},
                                               {"cores=2", "multicore.mode=split"},
                                               {"compiler.resident_weights=true"}}) {
      const auto run_with = [&](bool skips_ahead) {
        Harness harness;
        scenario.skips_ahead = skips_ahead;
        return run(load_config("qc_u", overrides), scenario, harness);
      };
      const Result quick = run_with(true);
      const Result full = run_with(false);
      const std::string simulated = overrides.size() == 1 && overrides[0] == "cores=2"
                                        ? "chip.core1.ocm.moved_bytes"
                                        : "chip.core0.ocm.moved_bytes";
      EXPECT_LT(quick.statistics.number(simulated), full.statistics.number(simulated));
      // A skipped block lasts whole cycles, and these are tiny.
      for (const char* key : {"cycles", "latency_ms", "load", "traffic.ext_read_bytes",
                              "breakdown.data_external", "breakdown.idle", "power.total_mw"})
        EXPECT_NEAR(quick.number(key) / full.number(key), 1, 0.002)
            << key << ", " << join(overrides, " ");
    }
  }
}

}  // namespace
}  // namespace npusim
