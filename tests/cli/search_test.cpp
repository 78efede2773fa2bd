// Sweeps with a budget, with varied streams and inputs, and with margins.
#include <set>

#include "cli/sweeping.hpp"
#include "io/files.hpp"

namespace npusim {
namespace {

class SweepSearch : public Sweeping {
 protected:
  nlohmann::json report_of(const std::string& command) const {
    return call(command + " --json -").json();
  }

  const std::string axes =
      " --vary array.rows=4..32:4 --vary array.cols=4..32:4 --vary ocm.size=64KiB..1MiB:x2";
  const std::string search = "sweep qc_u svhn_cnn small_cnn" + axes + " --require 'fps>=30000'";
};

TEST_F(SweepSearch, ComesWithinTwoPercentOfTheGridsBestWithATwentiethOfItsRuns) {
  const std::string grid =
      "sweep nv_large resnet18 --vary array.channels=8..128:x2 --vary array.kernels=8..64:x2 "
      "--vary buffer.banks=4..32:x2 --vary output_stage.width=4,8,16 --vary "
      "ddr.read_bandwidth+ddr.write_bandwidth=2GB/s..64GB/s:x2 --vary clock=0.5GHz..1.1GHz:0.3GHz";
  ASSERT_EQ(report_of(grid + to("grid.csv"))["simulated"], 4320);
  for (const std::string goal : {"total_area_mm2", "total_power_mw"}) {
    for (const int fps : {100, 400}) {
      const std::string question = fmt::format(" --require 'fps>={}' --minimize {}", fps, goal);
      const double best = report_of("merge " + folder.path("grid.csv") + question)["best"][0][goal];
      const nlohmann::json found = report_of(grid + question + " --budget 216");
      EXPECT_EQ(found["simulated"], 216);
      EXPECT_THAT(found["best"][0][goal].get<double>(),
                  AllOf(testing::Ge(best), testing::Le(1.02 * best)))
          << question;
    }
  }
}

TEST_F(SweepSearch, FollowsFromItsSeedWhateverTheWorkers) {
  const Outcome one = call(search + " --budget 45 -j 1" + to("one.csv"));
  EXPECT_EQ(call(search + " --budget 45 -j 5" + to("five.csv")).out, one.out);
  EXPECT_EQ(folder.read("one.csv"), folder.read("five.csv"));
  EXPECT_THAT(one.out, HasSubstr("Best found in 45 of 320 designs"));
  EXPECT_THAT(column("one.csv", "point"), testing::SizeIs(90));
  call(search + " --budget 45 --seed 2" + to("other.csv"));
  EXPECT_NE(column("other.csv", "array.rows"), column("one.csv", "array.rows"));
  const std::string single =
      fmt::format("qc_u svhn_cnn --set array.rows={} --set array.cols={} --set ocm.size={}",
                  column("one.csv", "array.rows")[80], column("one.csv", "array.cols")[80],
                  column("one.csv", "ocm.size")[80]);
  EXPECT_EQ(std::stod(column("one.csv", "fps")[80]), report_of(single)["fps"]);
}

TEST_F(SweepSearch, GoesOnFromAnyRowsThatWereLeftAndFromASmallerBudget) {
  const std::string whole = call(search + " --budget 45" + to("whole.csv")).out;
  const std::string rows = folder.read("whole.csv");
  // As a kill leaves it: a row is missing, and the last one is cut short.
  const std::string gap = std::string(split(rows, '\n')[40]) + '\n';
  const std::string left =
      folder.write("cut.csv.partial", replaced(rows, gap, "").substr(0, rows.size() * 2 / 3));
  expect_refusal("merge " + left, 2, "gaps, at point 39");
  expect_refusal(search + " --budget 5" + to("cut.csv"), 2, "would throw some away");
  expect_refusal(search + " --budget 45 --seed 2" + to("cut.csv"), 2, "other inputs");
  EXPECT_EQ(call(search + " --budget 45" + to("cut.csv")).out, whole);
  EXPECT_EQ(folder.read("cut.csv"), rows);
  call(search + " --budget 21" + to("more.csv"));
  EXPECT_THAT(call(search + " --budget 45" + to("more.csv")).err, HasSubstr("42 of 90 points"));
  EXPECT_EQ(folder.read("more.csv"), rows);
}

TEST_F(SweepSearch, MergeStillSaysThatItWasASearch) {
  const std::string report = call(search + " --budget 20" + to("r.csv")).out;
  const std::string merge = "merge " + folder.path("r.csv");
  EXPECT_EQ(call(merge + " --require 'fps>=30000'").out, report);
  const nlohmann::json judged = report_of(merge + " --require 'fps>1e9'");
  EXPECT_EQ(judged["simulated"], 20);
  EXPECT_EQ(judged["designs"], 320);
  EXPECT_THAT(judged["verdict"], HasSubstr("The search found no design"));
}

TEST_F(SweepSearch, ABudgetForTheWholeGridIsThePlainSweep) {
  const std::string sweep = "sweep qc_u small_cnn --vary cores=1..4 --csv -";
  EXPECT_EQ(call(sweep + " --budget 4").out, call(sweep).out);
  EXPECT_EQ(call(sweep + " --budget 1e12").out, call(sweep).out);
}

TEST_F(SweepSearch, TakesAGridOfAnySizeFromAFile) {
  const std::string file = folder.write(
      "s.yaml",
      "configs: qc_u\nworkloads: jet_mlp\nbudget: 30\nseed: 7\nvary:\n  array.rows: 1..100\n  "
      "array.cols: 1..100\n  clock: 1MHz..1GHz:1MHz\n  ocm.size: 64KiB..64000KiB:64KiB\n  batch: "
      "1..100\n");
  const nlohmann::json found = report_of("sweep " + file);
  EXPECT_EQ(found["designs"], 1'000'000'000'000);
  EXPECT_EQ(found["simulated"], 30);
  EXPECT_EQ(report_of("sweep " + file + " --seed 7"), found);
  EXPECT_EQ(report_of("sweep " + file + " --budget 3")["simulated"], 3);
  expect_refusal("sweep " + file + " --budget 2e6", 2, "lower the budget");
  expect_refusal(
      "sweep " + file + " --vary cores=1..64 --vary io.bits=8,16 --vary group_size=1..100000", 2,
      "limit of 1,000,000,000,000,000,000");
}

TEST_F(SweepSearch, SpansMachinesWithAndWithoutAnArea) {
  const std::string sweep =
      "sweep qc_u nv_small hailo8 resnet18 --vary clock=100MHz..800MHz:100MHz --vary batch=1,2,4 "
      "--require 'fps>=300'";
  const nlohmann::json found = report_of(sweep + " --budget 36" + to("r.csv"));
  EXPECT_EQ(found["best"][0]["peak_macs_per_cycle"],
            report_of(sweep)["best"][0]["peak_macs_per_cycle"]);
  const std::vector<std::string> configs = column("r.csv", "config");
  EXPECT_EQ(std::set(configs.begin(), configs.end()).size(), 3);
}

TEST_F(SweepSearch, SimulatesNoDesignThatCannotBeBuilt) {
  const std::string sweep = "sweep qc_u small_cnn --vary cores=1..3 --budget 8 --vary clock=";
  EXPECT_EQ(report_of(sweep + "1GHz,8GHz,9GHz" + to("r.csv"))["simulated"], 3);
  EXPECT_THAT(column("r.csv", "clock"), testing::Each("1GHz"));
  expect_refusal(sweep + "7GHz,8GHz,9GHz" + to("none.csv"), 3, "no design that can be built");
  EXPECT_FALSE(is_file(folder.path("none.csv.partial")));
}

TEST_F(SweepSearch, RefusesWhatCannotWork) {
  expect_refusal(search + " --budget 0", 2, "--budget: expected a whole number from 1 on");
  expect_refusal(search + " --budget 2.5", 2, "--budget: expected a whole number");
  expect_refusal(search + " --budget 9 --seed x", 2, "--seed: expected a whole number");
  expect_refusal(search + " --seed 3", 2, "only a search has a seed");
  expect_refusal(search + " --budget 9 --shard 1/2" + to("r.csv"), 2, "has no shards");
  expect_refusal(search + " --budget 9 --merge a.csv", 2, "has no shards");
}

TEST_F(SweepSearch, TheBestDesignHoldsInTheShareOfMembersThatWasAsked) {
  const double fps = report_of("qc_u svhn_cnn --set clock=1GHz")["fps"];
  const std::string sweep = fmt::format(
      "sweep qc_u svhn_cnn --vary clock=0.9GHz..1.7GHz:20MHz --minimize power --require "
      "'fps>={:.0f}",
      std::floor(fps));
  const nlohmann::json plain = report_of(sweep + "' --uncertainty");
  ASSERT_EQ(plain["best"][0]["values"]["clock"], "1GHz");
  ASSERT_LT(plain["uncertainty"][0]["meets"], 0.95);
  const nlohmann::json safe = report_of(sweep + "@95%' --uncertainty");
  EXPECT_GE(safe["uncertainty"][0]["meets"], 0.95);
  // The next slower design does not, so no margin is wasted.
  const double hertz = 1e9 * std::stod(safe["best"][0]["values"]["clock"].get<std::string>());
  EXPECT_LT(report_of(fmt::format("qc_u svhn_cnn --set clock={}Hz --uncertainty --fps {:.0f}",
                                  hertz - 20e6, std::floor(fps)))["uncertainty"][0]["meets"],
            0.95);
  EXPECT_EQ(report_of(sweep + "@0.95' --uncertainty --budget 32")["best"], safe["best"]);
  expect_refusal(sweep + "@95%'", 2, "needs --uncertainty");
  expect_refusal(sweep + "@95' --uncertainty", 2, "expected a share");
  expect_refusal("merge a.csv --require 'fps>1@95%'", 2, "merge makes none");
}

class VariedStreams : public SweepSearch {
 protected:
  std::string scenario(const std::string& file, const std::string& keys) const {
    return folder.write(file,
                        fmt::format("streams:\n  - {{name: Front.cam, workload: small_cnn, {}}}\n"
                                    "  - {{name: b, workload: svhn_cnn, rate: 9000}}\n"
                                    "  - {{name: c, workload: jet_mlp, after: b}}\n",
                                    keys));
  }

  const std::string sweep =
      "sweep qc_u --set cores=2 " + scenario("s.yaml", "rate: 9000, cores: [1]");
};

TEST_F(VariedStreams, GiveWhatAScenarioWithThoseValuesDoes) {
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"rate", "9000..18000:9000", "rate: 18000, cores: [1]"},
      {"cores", "[1],[0]", "rate: 9000, cores: [0]"},
      {"cores", "1,0+1", "rate: 9000, cores: [0, 1]"},
      {"cores", "1,all", "rate: 9000"},
      {"priority", "0,-1", "rate: 9000, cores: [1], priority: -1"},
      {"count", "1,3", "rate: 9000, cores: [1], count: 3"},
      {"deadline", "1ms,1us", "rate: 9000, cores: [1], deadline: 1us"},
      {"batch", "1,4", "rate: 9000, cores: [1], batch: 4"},
      {"precision", "int8,[fp16,conv1=int8]",
       "rate: 9000, cores: [1], precision: [fp16, conv1=int8]"},
      {"input", "image=1x1x12x12,image=2x1x12x12",
       "rate: 9000, cores: [1], input: image=2x1x12x12"}};
  for (const auto& [key, values, written] : cases) {
    ASSERT_EQ(
        call(fmt::format("{} --vary 'streams.Front.cam.{}={}'{}", sweep, key, values, to("r.csv")))
            .status,
        0)
        << key;
    const nlohmann::json single = report_of("qc_u --set cores=2 " + scenario("t.yaml", written));
    for (const std::string figure : {"load", "latency_ms", "missed", "fps"})
      EXPECT_EQ(std::stod(column("r.csv", figure).at(1)),
                single.value(figure == "latency_ms" && single.contains("latency_bound_ms")
                                 ? "latency_bound_ms"
                                 : figure,
                             0.0))
          << key << " " << figure;
  }
}

TEST_F(VariedStreams, AreSpelledAsListsInAFileAndKeepTheirNamesInAMerge) {
  const std::string file = folder.write(
      "w.yaml",
      "configs: qc_u\nworkloads: s.yaml\nset: {cores: 2}\nvary:\n  streams.c.cores: [all, [0, 1]]\n"
      "  streams.Front.cam.cores+streams.b.priority: [[[0], -1], [[0, 1], 2]]\n");
  const nlohmann::json report = report_of("sweep " + file + to("r.csv"));
  EXPECT_THAT(column("r.csv", "streams.Front.cam.cores"),
              ElementsAre("[0]", "[0,1]", "[0]", "[0,1]"));
  EXPECT_EQ(call(sweep + " --vary 'streams.c.cores=all,[0, 1]' --vary "
                         "'streams.Front.cam.cores+streams.b.priority=[0]+-1,[0,1]+2' --csv -")
                .out,
            folder.read("r.csv"));
  EXPECT_EQ(report_of("merge " + folder.path("r.csv"))["pareto"], report["pareto"]);
}

TEST_F(VariedStreams, ASearchPassesOverCoresThatTheChipLacks) {
  const std::string command =
      "sweep qc_u " + scenario("t.yaml", "rate: 9000") +
      " --vary cores=1..3 --vary streams.b.cores=0,1,2 --require 'missed<=0'";
  const nlohmann::json found = report_of(command + " --budget 8");
  EXPECT_EQ(found["simulated"], 6);
  EXPECT_EQ(found["failed"], 0);
  EXPECT_EQ(found["best"], report_of(command)["best"]);
}

TEST_F(VariedStreams, MistakesAreNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {"streams.d.rate=1", "no stream is named 'd'; use 'Front.cam', 'b', 'c'"},
      {"streams.b.rat=1", "did you mean 'rate'"},
      {"streams.rate=1", "expected streams.NAME.KEY"},
      {"streams.c.rate=1", "this stream follows 'b'"},
      {"streams.b.rate=0", "outside the range"},
      {"streams.b.cores=[0,0]", "listed twice"},
      {"streams.b.cores=[0", "no closing ']'"},
      {"streams.b.batch=[1,2]", "one value at each step"},
      {"streams.b.precision=int3", "unknown precision"},
      {"streams.b.input=z=1x2", "no input is named 'z'"},
      {"input=x=1x2", "vary streams.NAME.input"}};
  for (const auto& [axis, message] : cases)
    expect_refusal(fmt::format("{} --vary '{}'", sweep, axis), 2, message);
  expect_refusal("sweep qc_u jet_mlp --vary streams.b.rate=1", 2, "has no scenario");
}

TEST_F(SweepSearch, VariesAGraphsInputAndPrecision) {
  call(
      "sweep qc_u resnet18 --vary input=images=1x3x64x64,images=1x3x96x96 --vary "
      "'precision=int8,*conv1*=fp16'" +
      to("r.csv"));
  const std::vector<std::string> cycles = column("r.csv", "cycles");
  EXPECT_EQ(std::set(cycles.begin(), cycles.end()).size(), 4);
  EXPECT_EQ(
      std::stod(cycles.at(3)),
      report_of("qc_u resnet18 --input images=1x3x96x96 --precision '*conv1*=fp16'")["cycles"]);
  expect_refusal("sweep qc_u gpt2 --vary input=x=1x2", 2, "vary prompt or image");
}

}  // namespace
}  // namespace npusim
