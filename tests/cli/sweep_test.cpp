#include <unistd.h>

#include "cli/sweeping.hpp"
#include "explore/sweep/plan.hpp"
#include "io/csv.hpp"
#include "io/files.hpp"

namespace npusim {
namespace {

class Sweep : public Sweeping {
 protected:
  const std::string grid =
      "sweep qc_u resnet18 jet_mlp --vary array.rows+array.cols=8..32:x2 --vary batch=1,3";
};

TEST_F(Sweep, EachRowEqualsTheSingleRunWhateverTheWorkers) {
  ASSERT_EQ(call(grid + " -j 1" + to("one.csv")).status, 0);
  ASSERT_EQ(call(grid + " -j 5" + to("five.csv")).status, 0);
  EXPECT_EQ(folder.read("one.csv"), folder.read("five.csv"));
  EXPECT_THAT(
      folder.read("one.csv"),
      testing::StartsWith("array.rows,array.cols,batch,workload,status,cycles,latency_ms,fps,"));
  const nlohmann::json single =
      call("qc_u resnet18 --set array.rows=16 --set array.cols=16 --batch 3 --json -").json();
  EXPECT_EQ(std::stod(column("one.csv", "fps").at(6)), single["fps"]);
  EXPECT_EQ(std::stod(column("one.csv", "power_mw").at(6)), single["power"]["average_mw"]);
}

TEST_F(Sweep, ReadsRangesAndRefusesBadOnesBeforeItRuns) {
  call("sweep qc_u jet_mlp --vary ocm.size=1MiB..2MiB:512KiB,8MB --vary array.rows+cores=4+2" +
       to("r.csv"));
  EXPECT_THAT(column("r.csv", "ocm.size"), ElementsAre("1MiB", "1.5MiB", "2MiB", "8MB"));
  EXPECT_THAT(column("r.csv", "cores"), testing::Each("2"));
  EXPECT_THAT(column("r.csv", "ocm.size_bytes"),
              ElementsAre("1048576", "1572864", "2097152", "8388608"));
  expect_refusal("sweep qc_u jet_mlp --vary array.row=1", 2, "did you mean 'array.rows'");
  expect_refusal("sweep qc_u jet_mlp --vary cores=1..8:0", 2, "never reaches its end");
  expect_refusal("sweep qc_u jet_mlp --vary cores=1,0", 2, "outside the range");
  expect_refusal("sweep qc_u jet_mlp --vary array.rows=1..1024 --vary array.cols=1..1024", 2,
                 "limit of 1,000,000");
  expect_refusal("sweep qc_u jet_mlp --require fps", 2, "in quotes for the shell");
  expect_refusal("sweep hailo8 jet_mlp --require 'power<1'", 2, "give no power_mw");
}

TEST_F(Sweep, ARangeOfCyclesNeedsNoStep) {
  call("sweep qc_u jet_mlp --vary cost.nonlinear=10..12" + to("r.csv"));
  EXPECT_THAT(column("r.csv", "cost.nonlinear_cycles"), ElementsAre("10", "11", "12"));
}

TEST_F(Sweep, ARangeOfSizesReachesItsEnd) {
  call("sweep qc_u jet_mlp --vary ocm.size=1MiB..2MiB:0.1MiB" + to("r.csv"));
  EXPECT_THAT(column("r.csv", "ocm.size"), AllOf(testing::SizeIs(11), testing::Contains("2MiB")));
}

TEST_F(Sweep, NeverThrowsFinishedPointsAway) {
  call(grid + to("r.csv"));
  const std::string whole = folder.read("r.csv");
  expect_refusal(grid + " --shard 1/2" + to("r.csv"), 2, "finished points of other shards");
  EXPECT_EQ(folder.read("r.csv"), whole);
  const std::string journal = folder.write("s.csv.partial", whole);
  expect_refusal(grid + " --shard 1/2" + to("s.csv"), 2, "finished points of other shards");

  // This process stands for a sweep that is still running.
  const std::unique_ptr<FILE, int (*)(FILE*)> running(std::fopen(journal.c_str(), "ae"),
                                                      std::fclose);
  ASSERT_EQ(lockf(fileno(running.get()), F_TLOCK, 0), 0);
  expect_refusal(grid + " --restart" + to("s.csv"), 2, "another sweep is writing this file");
  EXPECT_EQ(folder.read("s.csv.partial"), whole);
}

TEST_F(Sweep, RunsAnEditedRowAgain) {
  call(grid + to("r.csv"));
  const std::string whole = folder.read("r.csv");
  const std::string edited = replaced(whole, ",ok," + column("r.csv", "cycles")[0] + ",", ",ok,7,");
  for (const std::string file : {"s.csv.partial", "s.csv"}) {
    folder.write(file, edited);
    EXPECT_THAT(call(grid + to("s.csv")).err, HasSubstr(file + ":2: this row was changed"));
    EXPECT_EQ(folder.read("s.csv"), whole);
  }
  folder.write("t.csv.partial", replaced(whole, "\n", "\r\n") + "\n");
  EXPECT_THAT(call(grid + to("t.csv")).err, HasSubstr("12 of 12 points are done"));
  EXPECT_EQ(folder.read("t.csv"), whole);
  EXPECT_THAT(call("merge " + folder.write("e.csv", edited)).err,
              HasSubstr("e.csv:2: this row was changed"));
}

TEST_F(Sweep, DoesNotSeeAnEditToAFileThatItsConfigNames) {
  const std::string file = folder.write("hls.yml", "Model: {ReuseFactor: 2}\n");
  SweepRequest request;
  request.configs = {"hls4ml"};
  request.workloads = {"jet_mlp"};
  request.overrides = {{"hls.config_file=" + file, "--set"}};
  const SweepPlan plan(request);
  folder.write("hls.yml", "Model: {ReuseFactor: 8}\n");
  EXPECT_EQ(run(plan.config_of(0), std::get<Workload>(plan.workload_of(0))).number("ii"), 2);
}

TEST_F(Sweep, APointThatCannotRunOrTakesTooLongIsARow) {
  EXPECT_EQ(call("sweep hailo8 hailo8l resnet50 --vary compiler.contexts=1" + to("r.csv")).status,
            0);
  EXPECT_THAT(column("r.csv", "status"), ElementsAre("ok", HasSubstr("does not fit in 1 context")));
  EXPECT_EQ(call("sweep qc_u sdxl_unet --timeout 0.01" + to("t.csv")).status, 0);
  EXPECT_THAT(column("t.csv", "status"), ElementsAre(HasSubstr("timed out")));
}

TEST_F(Sweep, ResumesFromAFullDiskAndRefusesOtherInputs) {
  call(grid + to("whole.csv"));
  const Outcome cut = call(grid + " -j 1" + to("r.csv"), "ulimit -f 3;");
  EXPECT_EQ(cut.status, 2);
  EXPECT_THAT(cut.err, HasSubstr("the same command goes on"));
  EXPECT_FALSE(is_file(folder.path("r.csv")));
  expect_refusal(grid + " --set ocm.size=8MiB" + to("r.csv"), 2, "rows from other inputs");
  EXPECT_THAT(call(grid + to("r.csv")).err, HasSubstr("resuming"));
  EXPECT_EQ(folder.read("r.csv"), folder.read("whole.csv"));
  EXPECT_FALSE(is_file(folder.path("r.csv.partial")));
}

TEST_F(Sweep, FinishedPointsSurviveASignal) {
  const std::string sweep = "sweep qc_u yolo26n --vary array.rows=1..120 -j 1";
  call(sweep + to("whole.csv"));
  for (const std::string signal : {"TERM", "KILL"}) {
    const std::string journal = folder.path(signal + ".csv.partial");
    call(
        fmt::format("{}{} >/dev/null & until [ $(cat {} | wc -l) -gt 3 ]; do sleep 0.01; done; "
                    "kill -{} $!; wait",
                    sweep, to(signal + ".csv"), journal, signal));
    EXPECT_TRUE(is_file(journal));
    EXPECT_THAT(call(fmt::format("{}{}", sweep, to(signal + ".csv"))).err, HasSubstr("resuming"));
    EXPECT_EQ(folder.read(signal + ".csv"), folder.read("whole.csv"));
  }
}

TEST_F(Sweep, MergeNoticesAMissingOrAForeignShard) {
  call(grid + to("whole.csv"));
  for (const char* shard : {"1", "2", "3"}) call(grid + " --shard " + shard + "/3" + to(shard));
  call(grid + " --set cores=2 --shard 3/3" + to("foreign"));
  const std::string merge = "merge " + folder.path("2") + " " + folder.path("1") + " ";
  expect_refusal(merge, 2, "a shard is missing: 4 of 12 points");
  expect_refusal(merge + folder.path("foreign"), 2, "foreign shard");
  expect_refusal(merge + folder.path("1"), 2, "twice");
  EXPECT_EQ(call(merge + folder.path("3") + to("merged.csv")).out, call(grid).out);
  EXPECT_EQ(folder.read("merged.csv"), folder.read("whole.csv"));
  const std::string shards =
      " --merge " + folder.path("1") + " " + folder.path("2") + " " + folder.path("3");
  EXPECT_EQ(call(grid + shards).out, call(grid).out);
  expect_refusal(grid + " --set cores=2" + shards, 2, "foreign shard");
}

TEST_F(Sweep, MergeReadsAFileThatASpreadsheetSaved) {
  const std::string rows =
      "My sweep\r\nFPS;Cores;Workload;Status;Cycles;Config;Point;Sweep\r\n"
      "12,5;1;net;ok;80;chip;0;v1:ab:2:1\r\n;;;;;;;\r\n25,25;2;net;OK;80;chip;1;v1:ab:2:1\r\n";
  const nlohmann::json best =
      call("merge --json - " + folder.write("saved.csv", rows)).json()["best"][0];
  EXPECT_EQ(best["fps"], 25.25);
  EXPECT_EQ(best["values"]["cores"], "2");
  expect_refusal("merge " + folder.write("bad.csv", rows + "inf;3;net;ok;80;chip;1;v1:ab:2:1"), 2,
                 "bad.csv:6: 'inf' is not a number");
}

TEST_F(Sweep, TheBestPointSatisfiesEveryWorkload) {
  const std::string sizes =
      " --vary array.rows+array.cols=8..64:x2 --vary ocm.size=16MiB,32MiB --json - --require ";
  const auto best = [&](const std::string& arguments) {
    return call("sweep qc_u " + arguments).json()["best"];
  };
  EXPECT_EQ(best("resnet18" + sizes + "'fps>=500'")[0]["values"]["array"]["rows"], "16");
  EXPECT_EQ(best("resnet18 yolo26n" + sizes + "'fps>=500'")[0]["values"]["array"]["rows"], "32");
  EXPECT_EQ(best("resnet18" + sizes + "'area<25' --maximize fps")[0]["values"]["array"]["rows"],
            "32");
  EXPECT_TRUE(best("resnet18" + sizes + "'fps>1e6'").empty());
  // The larger OCM buys nothing, so it is never on the front.
  const nlohmann::json front = call("sweep qc_u yolo26n" + sizes + "'fps>0'").json()["pareto"];
  ASSERT_EQ(front.size(), 4);
  for (const auto& design : front) EXPECT_EQ(design["values"]["ocm"]["size"], "16MiB");
}

TEST_F(Sweep, AFileSaysWhatTheCommandLineDoes) {
  const std::string file = folder.write("s.yaml",
                                        "configs: qc_u\nworkloads: [resnet18, jet_mlp]\nvary:\n  "
                                        "array.rows+array.cols: 8..32:x2\n  batch: [1, 3]\n");
  EXPECT_EQ(call("sweep " + file + " --csv -").out, call(grid + " --csv -").out);
  expect_refusal(
      "sweep " + folder.write("bad.yaml", "configs: qc_u\nworkloads: jet_mlp\nvary:\n  cores: x\n"),
      2, "bad.yaml:4: cores");
}

TEST_F(Sweep, AFrameRateIsRequiredAndLabelsThePower) {
  EXPECT_THAT(
      call("sweep qc_u resnet18 --vary array.rows+array.cols=8..64:x2 --fps 500").out,
      AllOf(HasSubstr("smallest with fps>=500): qc_u, array.rows=16"), HasSubstr("mW at 500 FPS")));
  expect_refusal("sweep hailo8 jet_mlp --fps 30", 2, "--fps sets the rate for power");
  const auto interval = [&](const std::string& options) {
    return call("qc_u resnet18 --uncertainty --json -" + options).json()["uncertainty"][0];
  };
  const nlohmann::json plain = interval("");
  EXPECT_EQ(interval(fmt::format(" --fps {}", 0.99 * plain["fps"].get<double>()))["fps_low"],
            plain["fps_low"]);
}

TEST_F(Sweep, ANearMissCanTakeTheWinnersPlace) {
  const double fps = call("qc_u resnet18 --set array.cols=8 --json -").json()["fps"];
  EXPECT_THAT(
      call(fmt::format(
               "sweep qc_u resnet18 --vary array.cols=8,32 --uncertainty --require 'fps>={}'",
               1.02 * fps))
          .out,
      HasSubstr("The winner changes in"));
}

TEST_F(Sweep, TheFrontOfSeveralMachinesLeavesPowerOut) {
  const nlohmann::json front = call("sweep qc_u ascend310p resnet50 --json -").json()["pareto"];
  ASSERT_EQ(front.size(), 1);
  EXPECT_EQ(front[0]["config"], "qc_u");
}

TEST_F(Sweep, SaysWhatItDidOtherwiseThanAsked) {
  const Outcome outcome = call(
      "sweep hls4ml jet_mlp --set hls.strategy=resource --set hls.reuse_factor=2 --vary "
      "hls.reuse_factor=3,4" +
      to("w.csv"));
  EXPECT_THAT(outcome.err, HasSubstr("'hls.reuse_factor' is varied"));
  EXPECT_THAT(column("w.csv", "warning"), ElementsAre(HasSubstr("ReuseFactor 3 is invalid"), ""));
  call("sweep qc_u jet_mlp " + folder.write("copy.yaml", "base: qc_u.yaml\nname: qc_u") +
       to("c.csv"));
  EXPECT_THAT(column("c.csv", "config"), ElementsAre("qc_u", HasSubstr("copy.yaml")));
}

TEST_F(Sweep, AFilesPathsAndMistakesAreItsOwn) {
  folder.write("off.cfg", "ALL:off");
  const std::string start = "configs: ascend310p\nworkloads: jet_mlp\n";
  EXPECT_THAT(
      call("sweep " + folder.write("a.yaml", start + "set: {fusion.switch_file: off.cfg}")).out,
      HasSubstr("Best"));
  EXPECT_THAT(
      call("sweep " + folder.write("b.yaml", start + "vary: {fusion.switch_file: off.cfg}")).out,
      HasSubstr("Best"));
  expect_refusal("sweep " + folder.write("c.yaml", start + "set: {core: 2}"), 2,
                 "c.yaml:3: unknown key");
}

TEST_F(Sweep, SensitivityAndUncertaintyRerunTheDesign) {
  const nlohmann::json run = call("qc_u resnet18 --sensitivity --uncertainty --json -").json();
  for (const auto& row : run["sensitivity"]) {
    if (row["resource"] != "array.macs_per_pe") continue;
    EXPECT_EQ(row["fps"], call("qc_u resnet18 --set array.macs_per_pe=32 --json -").json()["fps"]);
  }
  EXPECT_EQ(run["sensitivity"].size(), 12);
  EXPECT_LT(run["uncertainty"][0]["fps_low"], run["fps"]);
  EXPECT_GT(run["uncertainty"][0]["fps_high"], run["fps"]);
  EXPECT_THAT(call("sweep qc_u resnet18 --vary array.cols=8,32 --uncertainty").out,
              HasSubstr("The winner does not change"));
}

TEST_F(Sweep, RetriesByTheKindOfAFailureAndNotByItsWords) {
  const std::string sweep = "sweep qc_u resnet18 --vary array.lrm=64,4KiB --vary io.bits=8,9";
  call(sweep + to("r.csv"));
  EXPECT_THAT(column("r.csv", "failure"), ElementsAre("cannot-run", "bad-input", "", "bad-input"));
  EXPECT_THAT(column("r.csv", "status").at(1), testing::StartsWith("io.bits: expected"));
  folder.write("r.csv", replaced(folder.read("r.csv"), "bad-input", "timed-out"));
  EXPECT_THAT(call(sweep + to("r.csv")).err, HasSubstr("2 of 4 points are done"));
}

}  // namespace
}  // namespace npusim
