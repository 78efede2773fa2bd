#include "cli/program.hpp"
#include "driver/simulator.hpp"
#include "explore/members.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using nlohmann::json;

class Ensembles : public Program {
 protected:
  json uncertain(const std::string& arguments) const {
    return call(arguments + " --uncertainty --json -").json();
  }
  /// The ratio of the ends of the FPS interval.
  double width_of(const std::string& arguments) const {
    const json interval = uncertain(arguments)["fps_interval"];
    return interval["high"].get<double>() / interval["low"].get<double>();
  }
  std::string config_with(const std::string& members) const {
    return folder.write("c.yaml", "base: qc_u\nensemble:\n  version: 1\n  members:\n" + members);
  }
};

TEST_F(Ensembles, TheShippedOneIsWhatItsCommandGives) {
  const std::string config = read_text_file(shipped("configs/qc_u.yaml"));
  const size_t start = config.find("calibrate qc_u");
  std::string command = config.substr(start, config.find(" -o ", start) - start);
  command.erase(command.find("\n#"), 2);
  ASSERT_EQ(call(command + " -o " + folder.path("again.yaml")).status, 0);
  EXPECT_TRUE(folder.read("again.yaml") ==
              read_text_file(shipped("configs/ensembles/quadric.yaml")))
      << "run the command in configs/qc_u.yaml, and copy the fitted values there";
  EXPECT_THAT(members_of(load_config("qc_u")).redrawn, testing::IsEmpty());
}

TEST_F(Ensembles, EachShippedMemberAgreesWithTheTableAndTheyDifferInTheirChoices) {
  const Config config = load_config("qc_u");
  const Workload workload = load_workload("yolo26n");
  std::set<std::string> choices;
  for (const Overrides& member : members_of(config).overrides) {
    const Config chip = with_overrides(config, member);
    const Result result = run(chip, workload);
    EXPECT_NEAR(result.cycles.real() / 2'064'775, 1, 0.02);
    EXPECT_NEAR(result.number("power.average_mw") / 3302.16, 1, 0.03);
    for (const auto& [name, cycles] :
         {std::pair("compute", 837'475), std::pair("data_array", 210'233),
          std::pair("mac", 450'031), std::pair("data_ocm", 501'209)})
      EXPECT_NEAR(result.category(name).real() / cycles, 1, 0.065) << name;
    choices.insert(chip.text("tile_dma.word") + chip.text("compiler.packing"));
  }
  EXPECT_THAT(choices, testing::IsSupersetOf({"1false", "2false", "4false", "4true"}));
}

TEST_F(Ensembles, TheTableSaysMuchOfItsOwnRunAndLittleOfOthers) {
  const json own = uncertain("qc_u yolo26n");
  EXPECT_LT(own["fps_interval"]["low"], 823.33);
  EXPECT_GT(own["fps_interval"]["high"], 823.33);
  EXPECT_LT(width_of("qc_u yolo26n"), 1.04);
  EXPECT_GT(width_of("qc_u resnet50"), 1.15);
  EXPECT_GT(width_of(folder.write("c.yaml", "base: qc_u\nensemble: none") + " yolo26n"), 1.5);
  EXPECT_LT(own["total_power_interval"]["low"], own["power"]["total_mw"]);
  EXPECT_GT(own["total_power_interval"]["high"], own["power"]["total_mw"]);
  EXPECT_THAT(
      call("qc_u yolo26n --uncertainty").out,
      AllOf(HasSubstr("80% interval"), HasSubstr("mW with DRAM"), HasSubstr("no validation")));
}

TEST_F(Ensembles, QcUIsCentralOnNetworksThatItWasNotCentredOn) {
  const Config config = load_config("qc_u");
  for (const char* name : {"resnet18", "minilm_l6", "yolov8s"}) {
    const Workload workload = load_workload(name);
    const Vector fps = mapped(members_of(config).overrides, [&](const Overrides& member) {
      return run(with_overrides(config, member), workload).fps;
    });
    EXPECT_GT(fps[0], quantile_of(fps, 0.25)) << name;
    EXPECT_LT(fps[0], quantile_of(fps, 0.75)) << name;
  }
}

TEST_F(Ensembles, AValueThatTheUserSetsIsHeld) {
  const auto varies = [](const Config& config, const std::string& key) {
    return any_of(members_of(config).varied,
                  [&](const Members::Varied& one) { return one.key == key; });
  };
  EXPECT_TRUE(varies(load_config("qc_u"), "tile_dma.word"));
  // Even if it is the value that the config had.
  EXPECT_FALSE(varies(load_config("qc_u", {"tile_dma.word=4"}), "tile_dma.word"));
  EXPECT_FALSE(varies(load_config(folder.write("c.yaml", "base: qc_u\ncost.hop: 1")), "cost.hop"));
  EXPECT_FALSE(varies(load_config(folder.write("c.yaml", "base: qc_u\ncost.hop: 2")), "cost.hop"));
  EXPECT_THAT(
      call(folder.write("c.yaml", "base: qc_u\ncost.hop: 2\norigins: {assumed: [cost.hop]}") +
           " jet_mlp --uncertainty")
          .out,
      HasSubstr("other values of cost.hop"));
}

TEST_F(Ensembles, MembersStillFitWhenATiedKeyIsHeld) {
  for (const std::string held : {"tile_dma.word=4", "compiler.packing=false", "tile_dma.width=2.28",
                                 "cost.requantize=13.4", "energy.clock_at_7nm=2.31"}) {
    const json run = uncertain("qc_u yolo26n --set " + held);
    for (const char* end : {"low", "high"}) {
      EXPECT_NEAR(run["fps_interval"][end].get<double>() / 823.33, 1, 0.03) << held;
      EXPECT_NEAR(
          run["total_power_interval"][end].get<double>() / run["power"]["total_mw"].get<double>(),
          1, 0.07)
          << held;
    }
    EXPECT_THAT(run["notes"].dump(), HasSubstr("agree less closely"));
  }
}

TEST_F(Ensembles, ASizeThatADesignerChoosesIsHeldEvenWhereItIsAssumed) {
  for (const Members::Varied& varied : members_of(load_config("qb16")).varied)
    EXPECT_NE(varied.key, "array.macs_per_pe");
}

TEST_F(Ensembles, ASearchGetsOffAPlateau) {
  const std::string product = folder.write(
      "w.trace", "gpnpu-trace 1\ninput x f32[1,4096]\ny = MatMul(x, f32[4096,4096])\noutput y\n");
  const auto fps_with = [&](const std::string& width) {
    return call("qc_u " + product + " --json - --set broadcast.width=" + width).json()["fps"];
  };
  ASSERT_NEAR(fps_with("2.6").get<double>() / fps_with("4").get<double>(), 1, 0.005);
  const std::string table =
      folder.write("t.csv", "workload,fps\nw.trace," + fps_with("1.8").dump());
  const json fit = call("calibrate qc_u --members 0 --json - " + table).json();
  EXPECT_GT(fit["before"]["median"], 0.15);
  EXPECT_LT(fit["fitted"]["median"], 0.01);
}

TEST_F(Ensembles, PowerDecidesAChoiceThatTimeLeavesOpen) {
  // From a chip that packs, and has other costs and energies, with 2% of noise.
  const std::string table = folder.write("t.csv",
                                         "workload,fps,power.total_mw\nresnet18,4067.89,5709.83\n"
                                         "mobilenet_v2,4859.45,3521.39\n"
                                         "squeezenet1_1,8124.95,2959.17\nyolo26n,1033.3,3811.3\n");
  EXPECT_THAT(call("calibrate qc_u --folds 0 --members 0 -o - " + table).out,
              HasSubstr("compiler.packing: true"));
}

TEST_F(Ensembles, AReportOfAnotherNetworkIsNamed) {
  EXPECT_THAT(
      call("calibrate qc_u resnet18 reports/qc_u_yolo26n.txt --members 0 --evaluations 1").err,
      HasSubstr("the report is of a network with 2.74 GMACs"));
}

TEST_F(Ensembles, AStoredOneSurvivesShowConfig) {
  for (const std::string& config :
       {std::string("qc_u"), config_with("    cost.hop: 1, 0.5, 2, 4\n")}) {
    const std::string copy = folder.write("copy.yaml", call(config + " --show-config").out);
    EXPECT_EQ(uncertain(copy + " small_cnn")["fps_interval"],
              uncertain(config + " small_cnn")["fps_interval"]);
  }
}

TEST_F(Ensembles, ABadOneIsRefused) {
  const auto expect = [&](const std::string& config, const std::string& message) {
    expect_refusal(config + " jet_mlp --uncertainty", 2, message);
  };
  expect(config_with("    cost.hop: 1, 2\n    cost.launch: 200, 1, 2\n"),
         "c.yaml:5: 'cost.hop' has 2 values");
  expect(config_with("    cost.hopp: 1, 2\n"), "c.yaml:5: unknown key 'cost.hopp'");
  expect(config_with("    cost.hop: 1, fast\n"), "c.yaml:5: cost.hop: ");
  expect(config_with("    cost.hop: 1, 2\n  tied: [cost.gather]\n"),
         "c.yaml:6: 'cost.gather' is tied");
  expect(folder.write("c.yaml", "base: qc_u\nensemble: {version: 2, members: {}}"), "version");
  expect(folder.write("c.yaml", "base: qc_u\nensemble: nonesuch"), "c.yaml:2: ");
}

TEST_F(Ensembles, AMultipleOfAutoFollowsTheNode) {
  for (const std::string node : {"3nm", "16nm"}) {
    const auto alu = [&](const std::string& value) {
      return resolved(load_config("qc_u",
                                  {"clock=1GHz", "technology.node=" + node, "energy.alu=" + value}))
          .number("energy.alu");
    };
    EXPECT_DOUBLE_EQ(alu("1.5 x auto"), 1.5 * alu("auto"));
  }
  expect_refusal("qc_u jet_mlp --set 'energy.alu=-1 x auto'", 2, "energy.alu");
}

TEST_F(Ensembles, AScenarioHasAChanceOfMeetingItsDeadlines) {
  const json speed = uncertain("qc_u resnet50");
  const auto chance_at = [&](double rate) {
    return uncertain(
               "qc_u " +
               folder.write("s.yaml",
                            fmt::format("streams:\n  - {{workload: resnet50, rate: {:.0f}}}\n",
                                        rate)))["deadline_chance"]
        .get<double>();
  };
  EXPECT_EQ(chance_at(100), 1);
  EXPECT_NEAR(chance_at(speed["fps_interval"]["low"]), 0.9, 0.08);
  EXPECT_NEAR(chance_at(speed["fps_interval"]["high"]), 0.1, 0.08);
}

TEST_F(Ensembles, ASweepSharesOutTheWinsAndShadesItsCurves) {
  const std::string sweep = fmt::format(
      "sweep qc_u resnet18 --vary array.cols=16,24,32 --require 'fps>={}'",
      call("qc_u resnet18 --set array.cols=24 --json -").json()["fps"].get<double>() - 1);
  const json rows = uncertain(sweep + " --html " + folder.path("page.html"))["uncertainty"];
  EXPECT_NEAR(rows[0]["wins"].get<double>(), 0.5, 0.25);
  EXPECT_EQ(rows[0]["wins"], rows[0]["meets"]);
  EXPECT_GT(rows[1]["wins"], 0.1);
  EXPECT_THAT(folder.read("page.html"),
              AllOf(HasSubstr("with 80% intervals"), HasSubstr(rows[0]["fps_high"].dump())));
}

TEST_F(Ensembles, CalibrationIsTheSameWithAnyNumberOfWorkers) {
  const std::string command =
      "calibrate qc_u yolo26n reports/qc_u_yolo26n.txt --members 10 --evaluations 4 -o - -j ";
  EXPECT_EQ(call(command + "1").out, call(command + "2").out);
}

TEST_F(Ensembles, APoorFitAndLostEvidenceAreNamed) {
  const std::string table =
      folder.write("t.csv", "workload,fps\nresnet18,500\nresnet18,5000\nsmall_cnn,9000\n");
  EXPECT_THAT(call("calibrate qc_u --folds 0 --members 0 " + table).err,
              HasSubstr("times their noise"));
  const Outcome outcome = call("calibrate qc_u --folds 0 --members 10 -o - " + table);
  EXPECT_THAT(outcome.out, HasSubstr("only to within"));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("far better than these data"), HasSubstr("cost.gather")));
  expect_refusal("calibrate npu_dsp yolo26n reports/qc_u_yolo26n.txt", 2, "is of a GPNPU");
}

TEST_F(Ensembles, MeasuringWhatIsSuggestedNarrowsTheQuestion) {
  const json ranking = call(
                           "calibrate qc_u --suggest resnet50 --candidates "
                           "yolo26n,resnet18,yolov8n --sizes 32 --json -")
                           .json()["suggestions"];
  ASSERT_EQ(ranking.size(), 3);
  EXPECT_EQ(ranking[0]["workload"], "resnet18");
  // The ensemble has seen this run already.
  EXPECT_EQ(ranking[2]["workload"], "yolo26n");
  const auto width_after = [&](const std::string& workload) {
    std::string table =
        "workload,cycles,breakdown.compute,breakdown.data_array,breakdown.mac,breakdown.data_ocm\n";
    for (const std::string& name : {std::string("yolo26n"), workload}) {
      const json run = call(fmt::format("qc_u {} --json -", name)).json();
      const json& parts = run["breakdown"];
      table += join({name, run["cycles"].dump(), parts["compute"].dump(),
                     parts["data_array"].dump(), parts["mac"].dump(), parts["data_ocm"].dump()},
                    ",") +
               '\n';
    }
    call(fmt::format("calibrate qc_u {} --folds 0 -o {}", folder.write("t.csv", table),
                     folder.path("mine.yaml")));
    return std::log(width_of(folder.path("mine.yaml") + " resnet50"));
  };
  EXPECT_LT(width_after("resnet18"), 0.7 * width_after("yolov8n"));
  expect_refusal("calibrate qc_u", 2, "measurements must follow");
  expect_refusal("calibrate qc_u --suggest nonesuch", 2, "nonesuch");
}

}  // namespace
}  // namespace npusim
