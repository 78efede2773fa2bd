#include "cli/program.hpp"

namespace npusim {
namespace {

class ScenarioCommands : public Program {
 protected:
  /// One core cannot keep up with it, and two can.
  const std::string busy =
      folder.write("busy.yaml",
                   "version: 1\nstreams:\n"
                   "- {name: a, workload: squeezenet1_1, rate: 2000, count: 4}\n"
                   "- {name: b, workload: small_cnn, after: a}\n");
};

TEST_F(ScenarioCommands, TheShippedCamerasMeetTheirDeadlinesOnlyOnAChipThatIsLargeEnough) {
  const nlohmann::json fits =
      call("qc_u four_cameras --json - --timeline " + folder.path("t.json")).json();
  EXPECT_EQ(fits["missed"], 0);
  EXPECT_EQ(fits["streams"][1]["name"], "classify");
  EXPECT_EQ(fits["streams"][1]["jobs"], 4);
  EXPECT_THAT(folder.read("t.json"), AllOf(HasSubstr("jobs on core 0"), HasSubstr("classify #4")));
  const Outcome overloaded = call("camera_lpddr4 four_cameras --json -");
  EXPECT_EQ(overloaded.status, 0);
  EXPECT_GT(overloaded.json()["load"], 1);
  EXPECT_GT(overloaded.json()["missed"], 0);
}

TEST_F(ScenarioCommands, ASweepFindsTheChipAndStudiesIt) {
  const std::string goal = " --require 'missed<=0' --minimize total_power --json -";
  const nlohmann::json found =
      call("sweep qc_u " + busy + " --vary cores=1..3 --sensitivity --csv " +
           folder.path("out.csv") + goal)
          .json();
  const nlohmann::json single =
      call("qc_u " + busy + " --set cores=2 --uncertainty --json -").json();
  EXPECT_EQ(found["best"][0]["values"]["cores"], "2");
  EXPECT_EQ(found["best"][0]["load"], single["load"]);
  EXPECT_LT(found["sensitivity"][0]["load"], single["load"]);
  EXPECT_LT(single["uncertainty"][0]["load_low"], single["load"]);
  EXPECT_GT(single["uncertainty"][0]["load_high"], single["load"]);
  EXPECT_EQ(call("merge " + folder.path("out.csv") + goal).json()["best"], found["best"]);
  const std::string file =
      folder.write("sweep.yaml", "configs: qc_u\nworkloads: busy.yaml\nvary: {cores: [1, 2, 3]}\n");
  EXPECT_EQ(call("sweep " + file + goal).json()["best"], found["best"]);
}

TEST_F(ScenarioCommands, ASweepSaysThatPlainWorkloadsDoNotShareTheChip) {
  EXPECT_THAT(call("sweep qc_u jet_mlp small_cnn --vary cores=1,2 --json -")
                  .json()["notes"][0]
                  .get<std::string>(),
              HasSubstr("has the chip to itself"));
}

TEST_F(ScenarioCommands, ADeadlineIsAskedOnlyOfTheScenarioInAMixedSweep) {
  EXPECT_EQ(call("sweep qc_u " + busy + " jet_mlp --vary cores=1,2 --require 'missed<=0' --json -")
                .json()["best"][0]["values"]["cores"],
            "2");
}

TEST_F(ScenarioCommands, ASweepHasColumnsOnlyForTheCategoriesThatOccur) {
  EXPECT_THAT(call("sweep qc_u jet_mlp --vary cores=1,2 --csv -").out, Not(HasSubstr("data_link")));
  EXPECT_THAT(call("sweep qc_u jet_mlp --vary multicore.mode=frames,split --csv -").out,
              HasSubstr("breakdown.data_link"));
  EXPECT_THAT(call("sweep qc_u " + busy + " --vary cores=1,2 --csv -").out,
              HasSubstr("breakdown.idle"));
}

TEST_F(ScenarioCommands, WhatCannotTakeOneSaysSo) {
  for (const std::string config : {"hls4ml ", "sweep hls4ml "})
    expect_refusal(config + busy, 3, "no scheduler");
  expect_refusal(
      "qc_u " + folder.write("bound.yaml", "streams: [{workload: jet_mlp, rate: 1, cores: [1]}]"),
      3, "bound.yaml:1: stream 'jet_mlp' is bound to core 1, but the chip has 1 core");
  expect_refusal("qc_u " + busy + " --batch 2", 2, "--batch 2 belongs in one of its streams");
  expect_refusal("qc_u " + busy + " --fps 30", 2, "their own rates");
  expect_refusal("qc_u " + busy + " --operators", 2, "this takes one workload");
  expect_refusal("qc_u " + busy + " --json " + busy, 2, "input");
  expect_refusal("sweep qc_u " + busy + " --vary batch=1,2", 2, "its own batch");
  expect_refusal("sweep qc_u jet_mlp --vary cores=1,2 --require 'missed<=0'", 2,
                 "without a scenario");
  expect_refusal("info four_cameras", 2, "this is a scenario");
  expect_refusal("four_cameras qc_u", 2, "swapped");
  expect_refusal("qc_u " + folder.write("typo.yaml", "stream: []"), 2, "did you mean 'streams'");
}

}  // namespace
}  // namespace npusim
