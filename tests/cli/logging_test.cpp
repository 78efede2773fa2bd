#include "cli/program.hpp"

namespace npusim {
namespace {

const std::string kWarns =
    "hls4ml jet_mlp --set hls.strategy=resource --set hls.reuse_factor=3 --end-nodes auto";

TEST_F(Program, QuietLeavesOnlyErrorsAndVerboseTellsThePhases) {
  const Outcome plain = call(kWarns);
  EXPECT_THAT(plain.err,
              AllOf(HasSubstr("note: "), HasSubstr("warning: "), Not(HasSubstr("phase"))));
  EXPECT_EQ(call(kWarns + " --quiet").err, "");
  expect_refusal("--quiet info nothing.trace", 2, "error: nothing.trace");
  const Outcome verbose = call(kWarns + " -v");
  EXPECT_EQ(verbose.out, plain.out);
  EXPECT_THAT(verbose.err, AllOf(testing::ContainsRegex("reading.*compiling.*simulating.*writing"),
                                 Not(HasSubstr("decision"))));
}

TEST_F(Program, EveryCompilerTellsItsDecisionsAndTheyChangeNoResult) {
  for (const std::string job : {"qc_u resnet18", "hailo8l resnet50", "hailo8 resnet18",
                                "ascend310 resnet18 --batch 2", kWarns.c_str()}) {
    const Outcome outcome = call(job + " --json - -vv");
    EXPECT_THAT(
        outcome.err,
        testing::ContainsRegex(
            "decision: [^\n]*chose [^\n]*estimate [0-9][^\n]*runner-up [^\n]*estimate [0-9]"))
        << job;
    EXPECT_EQ(outcome.out, call(job + " --json -").out);
  }
}

TEST_F(Program, ABrokenStandardErrorEndsNoRun) {
  const std::string expected = call(kWarns).out;
  const std::string pipe = folder.path("pipe");
  // The last leaves a pipe whose only reader is gone.
  for (const auto& [before, redirection] : std::vector<std::pair<std::string, std::string>>{
           {"", " 2>/dev/full"},
           {"", " 2>&-"},
           {fmt::format("mkfifo {0}; exec 3<>{0} 4>{0} 3<&-;", pipe), " 2>&4"}}) {
    const Outcome outcome = call(fmt::format("{} -vv{}", kWarns, redirection), before);
    EXPECT_EQ(outcome.status, 0) << redirection;
    EXPECT_EQ(outcome.out, expected);
  }
  EXPECT_EQ(call("info nothing.trace 2>/dev/full").status, 2);
  const std::string sweep = "sweep qc_u jet_mlp --vary cores=1,2 -v --csv ";
  EXPECT_EQ(call(sweep + folder.path("a.csv") + " 2>&-").status, 0);
  EXPECT_EQ(folder.read("a.csv"), call(sweep + "-").out);
}

TEST_F(Program, DiagnosticsNameTheirOperatorWhateverItIsCalled) {
  const std::string trace = folder.write("q.trace",
                                         "gpnpu-trace 1\ninput x f32[1,64,64,64]\n\"it's; 'odd\" = "
                                         "Conv(x, f32[64,64,3,3])\noutput \"it's; 'odd\"\n");
  for (const std::string config : {"qc_u --set array.lrm=64", "hailo8 --precision fp16", "hls4ml",
                                   "hls4ml --set hls.rules=pr600"}) {
    const nlohmann::json report = call(fmt::format("check {} {} --json -", config, trace)).json();
    EXPECT_EQ(report["findings"][0]["operator"], "it's; 'odd") << config;
  }
  const nlohmann::json warning = call("hls4ml --json - " + trace).json()["diagnostics"][0];
  EXPECT_EQ(warning["kind"], "partition-limit");
  EXPECT_EQ(warning["operator"], "it's; 'odd");
}

TEST_F(Program, StatisticsComeWithTheirUnitAndMeaning) {
  const nlohmann::json run = call("qc_u jet_mlp --statistics --json -").json();
  std::map<std::string, nlohmann::json> by_name;
  for (const auto& row : run["statistics"]) {
    EXPECT_NE(row["meaning"], "");
    by_name[row["name"]] = row;
  }
  EXPECT_EQ(by_name.at("chip.core0.ocm.busy")["value"], run["units"]["ocm"]);
  EXPECT_EQ(by_name.at("memory.read_bytes")["unit"], "bytes");
}

}  // namespace
}  // namespace npusim
