#include <filesystem>

#include "cli/program.hpp"
#include "support/decoders.hpp"

namespace npusim {
namespace {

class ModelCommands : public Program {
 protected:
  const std::string small = folder.write("small.json", small_model());
};

TEST_F(ModelCommands, ARunTellsBothPhases) {
  const std::string request = "qc_u llama3_2_1b --prompt 128 --generate 400 --precision w4a16";
  const nlohmann::json llm = call(request + " --json -").json()["llm"];
  EXPECT_EQ(llm["prefill"]["macs"], 125'890'461'696);
  EXPECT_EQ(llm["kv_cache_bytes"], 528 * 32'768);
  EXPECT_EQ(llm["decode"]["bound"], "ddr");
  EXPECT_GT(llm["first_tokens_per_s"], llm["last_tokens_per_s"]);
  EXPECT_THAT(
      call(request + " --explain decode129/layers.mlp.up_proj --html " + folder.path("run.html"))
          .out,
      AllOf(HasSubstr("First token, ms"), HasSubstr("DDR's limit"),
            HasSubstr("No tokens a second were validated"), HasSubstr("MatMul from 1x1x2048")));
  EXPECT_THAT(folder.read("run.html"), HasSubstr("Tokens/s"));
}

TEST_F(ModelCommands, AModelIsNamedByItsFolder) {
  std::filesystem::create_directory(folder.path("Tiny-1M"));
  const std::string file = folder.write("Tiny-1M/config.json", "\xEF\xBB\xBF" + small_model());
  for (const std::string& name : {file, folder.path("Tiny-1M")})
    EXPECT_EQ(call("info " + name + " --json -").json()["workload"]["name"], "Tiny-1M");
  expect_refusal("qc_u " + folder.path("Tiny-1M") + " --json " + file, 2, "config.json");
}

TEST_F(ModelCommands, ImportWritesStateAndRepetition) {
  EXPECT_THAT(call("import " + small + " --prompt 7 -o -").out,
              AllOf(HasSubstr("state layers.self_attn.k_cache f32[1,2,7,32]"),
                    HasSubstr("repeat 4"), HasSubstr("keep ")));
  EXPECT_THAT(call("list").out, HasSubstr("Llama 3.1, with 8 billion parameters\n"));
}

TEST_F(ModelCommands, ASweepJudgesSpeechAndTheTokensOfAScenario) {
  const nlohmann::json speech =
      call(
          "sweep qc_u whisper_base --set ddr.decompression=true --vary compression=0.5..1:0.25 "
          "--minimize real_time_factor --json -")
          .json();
  EXPECT_EQ(speech["best"][0]["values"]["compression"], "0.5");
  const nlohmann::json streams =
      call(
          "sweep qc_u assistant --vary ddr.read_bandwidth=32GB/s,128GB/s "
          "--require 'tokens_per_s>100' --json -")
          .json();
  EXPECT_EQ(streams["best"][0]["values"]["ddr"]["read_bandwidth"], "128GB/s");
}

TEST_F(ModelCommands, SayWhenTheTowerIsLeftOutAndOnlyThen) {
  const std::string sweep = "sweep qc_u smolvlm_256m --generate 1 --vary ";
  EXPECT_THAT(call(sweep + "prompt=8,9").err, HasSubstr("only its text runs"));
  EXPECT_THAT(call(sweep + "images=1,2").err, Not(HasSubstr("only its text runs")));
  EXPECT_THAT(call("import whisper_base -o -").err, HasSubstr("--generate 0 writes the encoder"));
}

TEST_F(ModelCommands, ASweepVariesTheRequest) {
  const std::string sweep = "sweep qc_u " + small +
                            " small_cnn --generate 2 --set ocm.size=256KiB --vary prompt=8,4096 "
                            "--vary precision=fp16,w4a16";
  const nlohmann::json all = call(sweep + " --maximize tokens_per_s --json -").json();
  EXPECT_EQ(all["best"][0]["values"], (nlohmann::json{{"prompt", "8"}, {"precision", "w4a16"}}));
  EXPECT_THAT(call(sweep + " --require 'tokens_per_s>=1e9'").out,
              HasSubstr("There is no design with tokens_per_s>="));
  expect_refusal("sweep qc_u small_cnn --vary prompt=1,2", 2, "only for a language model");
  expect_refusal("sweep qc_u small_cnn --require 'ttft<1s'", 2,
                 "without a language model there is no ttft_ms");
}

TEST_F(ModelCommands, MistakesAreNamed) {
  expect_refusal("hailo8 llama3_2_1b", 3, "runs no language model");
  expect_refusal("qc_u llama3_1_8", 2, "did you mean 'llama3_1_8b'");
  expect_refusal(small + " qc_u", 2, "the arguments are swapped");
  expect_refusal("qc_u " + small + " --end-nodes lm_head", 2, "--end-nodes is for a graph");
  expect_refusal("qc_u " + small + " --cache-precision int4", 2, "expected int8 or fp16");
  expect_refusal("qc_u resnet18 --cache-precision int8", 2, "is a cache with rows in it");
}

}  // namespace
}  // namespace npusim
