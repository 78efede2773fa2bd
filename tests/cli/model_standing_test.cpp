#include "cli/program.hpp"
#include "support/decoders.hpp"

namespace npusim {
namespace {

class ModelStanding : public Program {
 protected:
  /// The kinds of a run's diagnostics.
  std::vector<std::string> kinds_in(const std::string& arguments) const {
    const nlohmann::json run = call(arguments + " --json -").json();
    return mapped(run["diagnostics"],
                  [](const nlohmann::json& one) { return one["kind"].get<std::string>(); });
  }
  std::string accuracy_of(const std::string& arguments) const {
    return call(arguments + " --json -").json()["machine"]["accuracy"];
  }

  const std::string small = folder.write("small.json", small_model());
  const std::string request = small + " --prompt 16 --generate 2";
};

TEST_F(ModelStanding, EachCoreWithABatchNeedsItsOwnCache) {
  const auto needs = [&](const std::string& keys) {
    return call("qc_u " + request + keys + " --json -").json()["llm"];
  };
  const int64_t cache = 4 * 2 * 64 * 18;
  const int64_t weights = needs("")["weight_bytes"];
  EXPECT_EQ(needs("")["dram_bytes"], weights + cache);
  EXPECT_EQ(needs(" --set cores=3")["dram_bytes"], weights + 3 * cache);
  EXPECT_EQ(needs(" --set cores=3 --set multicore.mode=split")["dram_bytes"], weights + cache);
}

TEST_F(ModelStanding, WeightsPastTheDramDeviceGetAWarning) {
  // A channel has 1 GiB. Only one row of each table is read.
  const std::string table = "camera_lpddr4x " + folder.write("table.trace", R"(gpnpu-trace 1
      input id i32[1,1]
      y = Gather(f32[600000,2048], id)
      output y)");
  EXPECT_THAT(kinds_in(table), Not(testing::Contains("dram-exceeded")));
  EXPECT_THAT(kinds_in(table + " --set ddr.channels=1"), testing::Contains("dram-exceeded"));
  EXPECT_THAT(call(table + " --precision fp16").err, HasSubstr("exceeds the DRAM device's 2"));
}

TEST_F(ModelStanding, TokensPastTheModelsPositionsGetAWarning) {
  const auto warns = [&](const std::string& keys, const std::string& tokens) {
    const std::string model =
        folder.write("short.json", small_model(R"("max_position_embeddings": 32)" + keys));
    return contains(kinds_in("qc_u " + model + tokens), "positions-exceeded");
  };
  EXPECT_FALSE(warns("", " --prompt 30 --generate 2"));
  EXPECT_TRUE(warns("", " --prompt 30 --generate 3"));
  const std::string yarn = R"(, "rope_scaling": {"rope_type": "yarn", "factor": 4.0,
                                                 "original_max_position_embeddings": 16})";
  EXPECT_FALSE(warns(yarn, " --prompt 64 --generate 0"));
  EXPECT_TRUE(warns(yarn, " --prompt 65 --generate 0"));
  EXPECT_THAT(call("qc_u " + folder.write("long.yaml", R"(streams:
- {name: chat, workload: short.json, prompt: 70, generate: 1, rate: 1})"))
                  .err,
              HasSubstr("the 64 positions of 'chat'"));
}

TEST_F(ModelStanding, NoAccuracyOfOtherNetworksIsQuoted) {
  const std::string own = "no time of a language model is validated";
  const std::string step = folder.path("step.trace");
  call("import " + request + " -o " + step);
  for (const std::string& workload : {request, step}) {
    const nlohmann::json run = call("ascend310p " + workload + " --json -").json();
    EXPECT_THAT(run["machine"]["accuracy"].get<std::string>(),
                AllOf(testing::StartsWith(own), HasSubstr("too fast")));
    EXPECT_FALSE(run.contains("fps_interval"));
  }
  EXPECT_THAT(call("qc_u " + request + " --html " + folder.path("run.html")).out,
              AllOf(HasSubstr(own), Not(HasSubstr("YOLO26n"))));
  EXPECT_THAT(folder.read("run.html"), AllOf(HasSubstr(own), Not(HasSubstr("YOLO26n"))));
  EXPECT_THAT(accuracy_of("qc_u small_cnn"), Not(HasSubstr(own)));

  const std::string chat =
      "streams:\n- {name: chat, workload: small.json, prompt: 8, generate: 1, rate: 100}\n";
  EXPECT_THAT(accuracy_of("qc_u " + folder.write("alone.yaml", chat)),
              AllOf(HasSubstr(own), Not(HasSubstr("YOLO26n"))));
  EXPECT_THAT(
      accuracy_of("qc_u " + folder.write("both.yaml", chat + "- {workload: small_cnn, rate: 100}")),
      AllOf(HasSubstr("for 'chat', " + own), HasSubstr("YOLO26n")));
}

TEST_F(ModelStanding, AScenarioWithoutPowerHasItsPageAndItsSweep) {
  const std::string two = folder.write(
      "two.yaml",
      "streams:\n- {workload: small_cnn, rate: 30}\n- {workload: resnet18, after: small_cnn}");
  expect_refusal("ascend310p " + two + " --dram-trace " + folder.path("d.trc"), 2, "only once");
  call("hailo8 " + two + " --html " + folder.path("two.html"));
  EXPECT_THAT(folder.read("two.html"), HasSubstr("Schedule"));
  EXPECT_THAT(
      call("sweep hailo8 ascend310p qc_u " + two + " --vary clock=400MHz,800MHz --minimize load")
          .out,
      HasSubstr("Best"));
  EXPECT_THAT(call("ascend310p sdxl_chains --explain unlisted_conv").out,
              HasSubstr("matched Conv2D+Add+TransData, but its shape"));
}

TEST_F(ModelStanding, TheHeaderGivesTheWeightsGroups) {
  const auto product = [&](const std::string& attributes) {
    return folder.write("product.trace",
                        "gpnpu-trace 1\ninput x f32[1,256]\n"
                        "y = MatMul(x, f32[256,64]) " +
                            attributes + "\noutput y");
  };
  EXPECT_THAT(call("qc_u " + product("")).out, HasSubstr("batch 1, int8\n"));
  EXPECT_THAT(call("qc_u " + product("precision=w4a8")).out,
              HasSubstr("w4a8, 4-bit weights without groups\n"));
  EXPECT_THAT(call("ascend310p " + product("precision=w4a16 group_size=32 stored_bits=3")).out,
              HasSubstr("3-bit weights in groups of 32\n"));
  const nlohmann::json model = call("qc_u " + request + " --precision w4a8 --json -").json();
  EXPECT_EQ(model["workload"]["precision"], "w4a8");
  EXPECT_EQ(model["workload"]["weight_formats"], "4-bit weights in groups of 128");
}

TEST_F(ModelStanding, DiffPairsRequestsOfOtherLengths) {
  for (const std::string generate : {"0", "3"}) {
    std::vector<int64_t> totals;
    for (const std::string prompt : {"32", "33"}) {
      call(fmt::format("qc_u {} --prefill-chunk 32 --prompt {} --generate {} --json {}", small,
                       prompt, generate, folder.path(prompt + ".json")));
      totals.push_back(nlohmann::json::parse(folder.read(prompt + ".json"))["cycles"]);
    }
    const nlohmann::json found =
        call(fmt::format("diff {} {} --json -", folder.path("32.json"), folder.path("33.json")))
            .json();
    std::map<std::string, std::pair<int64_t, int64_t>> cycles;
    for (const nlohmann::json& row : found["operators"]) {
      cycles[row["name"]] = {row["cycles_a"], row["cycles_b"]};
      totals[0] -= row["cycles_a"].get<int64_t>();
      totals[1] -= row["cycles_b"].get<int64_t>();
    }
    EXPECT_THAT(totals, ElementsAre(0, 0));
    const auto [whole, with_a_further_chunk] = cycles.at("prefill/layers.mlp.up_proj");
    EXPECT_GT(whole, 0);
    EXPECT_GT(with_a_further_chunk, whole);
    EXPECT_EQ(cycles.count("decode/layers.mlp.up_proj"), generate == "0" ? 0 : 1);
  }
}

TEST_F(ModelStanding, EveryHeadAndFormatRunsOnBothMachines) {
  for (const std::string keys :
       {R"("architectures": ["LlamaForSequenceClassification"])",
        R"("architectures": ["LlamaForTokenClassification"])", R"("architectures": ["LlamaModel"])",
        R"("quantization": {"bits": 3, "group_size": 32, "model.layers.1.mlp.up_proj": false})",
        R"("quantization_config": {"quant_method": "compressed-tensors", "config_groups": {"a":
           {"targets": ["Linear"], "weights": {}, "input_activations": {}}}})"}) {
    const std::string model = folder.write("model.json", small_model(keys));
    for (const std::string config : {"qc_u", "ascend310p"}) {
      const Outcome outcome =
          call(fmt::format("{} {} --prompt 40 --prefill-chunk 16 --json -", config, model));
      ASSERT_EQ(outcome.status, 0) << keys << outcome.err;
      EXPECT_EQ(outcome.json()["llm"].contains("tokens_per_s"), !has_part(keys, "architectures"));
    }
  }
}

}  // namespace
}  // namespace npusim
