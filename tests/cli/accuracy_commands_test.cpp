#include "cli/program.hpp"
#include "driver/simulator.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

TEST_F(Program, ValidatePassesAndItsReportIsCurrent) {
  const Outcome outcome = call(
      fmt::format("validate -o {} --html {}", folder.path("report.md"), folder.path("page.html")));
  EXPECT_THAT(folder.read("page.html"), HasSubstr("Calibration on hidden chips: power"));
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(Not(HasSubstr("reported")), HasSubstr("miss by over 25%")));
  EXPECT_TRUE(folder.read("report.md") == read_text_file(shipped("reports/validation.md")))
      << "renew it: build/gpnpu-sim validate";
}

TEST_F(Program, ValidateFailsOutsideATolerance) {
  folder.write("t.csv", "config,workload,fps\nhailo8,resnet18,100\n");
  const Outcome outcome = call(
      "validate " +
      folder.write("s.yaml",
                   "suites:\n- {title: T, use: tested, table: t.csv, tolerance: {median: 15%}}"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(folder.read("s.md"), HasSubstr("FAILED"));
}

TEST_F(Program, ValidateReplacesOnlyItsOwnReport) {
  folder.write("t.csv", "workload,fps\njet_mlp,100\n");
  const std::string validate =
      "validate " +
      folder.write("s.yaml", "suites: [{title: T, use: tested, config: qc_u, table: t.csv}]");
  EXPECT_EQ(call(validate).status, 0);
  EXPECT_EQ(call(validate).status, 0);
  folder.write("s.md", "My notes");
  expect_refusal(validate, 2, "not replaced");
  EXPECT_EQ(folder.read("s.md"), "My notes");
}

TEST_F(Program, MeasurementsMayComeFromASpreadsheet) {
  const std::string validate =
      "validate " +
      folder.write("s.yaml", "suites: [{title: T, use: tested, config: qc_u, table: t.csv}]");
  folder.write("t.csv", "Bench results\nModel;FPS;Remarks\njet_mlp;212,5;warm\n");
  EXPECT_THAT(call(validate).out, HasSubstr(" 212.5 "));
  folder.write("t.csv", "workload,fps\njet_mlp,NaN\n");
  expect_refusal(validate, 2, "t.csv:2: fps: expected a positive number");
}

TEST_F(Program, CalibrateNeedsNoOutputFile) {
  EXPECT_THAT(
      call("calibrate configs/qc_u.yaml yolo26n reports/qc_u_yolo26n.txt --evaluations 2").out,
      HasSubstr("Fitted"));
}

TEST_F(Program, CalibrateLeavesOutWholeFamiliesAndGivesASpread) {
  // One family runs at half the speed of the other, which a fit to that other cannot know.
  std::string table = "workload,family,batch,fps\n";
  for (const auto& [name, family, speed] :
       {std::tuple("jet_mlp", "a", 1.0), std::tuple("small_cnn", "b", 0.5),
        std::tuple("svhn_cnn", "b", 0.5)}) {
    for (int batch = 1; batch <= 7; ++batch) {
      const double fps =
          call(fmt::format("ascend310p {} --batch {} --set task.model_start=80us --json -", name,
                           batch))
              .json()["fps"];
      table += fmt::format("{},{},{},{}\n", name, family, batch, fps * speed);
    }
  }
  const Outcome outcome =
      call(fmt::format("calibrate ascend310p {} --fit task.model_start --evaluations 14 -o {}",
                       folder.write("t.csv", table), folder.path("mine.yaml")));
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("2 folds of whole families"), HasSubstr("interval held")));
  const auto result = call(folder.path("mine.yaml") + " jet_mlp --json -").json();
  EXPECT_NEAR(result["fps_interval"]["low"].get<double>() / result["fps"].get<double>(), 0.5, 0.05);
  EXPECT_NEAR(result["fps_interval"]["high"].get<double>() / result["fps"].get<double>(), 2, 0.2);
}

TEST_F(Program, TheIntervalWidensWithEachDoubt) {
  const auto width = [&](const std::string& arguments, const std::string& reason) {
    const auto result = call(arguments + " --json -").json();
    const auto& interval = result["fps_interval"];
    EXPECT_LT(interval["low"], result["fps"]);
    EXPECT_GT(interval["high"], result["fps"]);
    EXPECT_THAT(interval["widened_by"].dump(), HasSubstr(reason)) << arguments;
    return interval["high"].get<double>() / interval["low"].get<double>();
  };
  const double plain = width("hailo8 resnet18", "[]");
  EXPECT_GT(width("hailo8 yolov8s-seg --end-nodes auto", "the cliff"), 1.3 * plain);
  EXPECT_GT(width("hailo8l stdc1", "rows of up to"), plain);
  const std::string lstm =
      folder.write("lstm.trace",
                   "gpnpu-trace 1\ninput x f32[50,1,256]\ny = LSTM(x, f32[1,1024,256], "
                   "f32[1,1024,256]) hidden_size=256\noutput y@0\n");
  EXPECT_GT(width("ascend310p " + lstm, "such as LSTM"), 1.3 * width("ascend310p resnet18", "[]"));
  EXPECT_THAT(call("hailo8 resnet18").out, HasSubstr("80% interval"));
  EXPECT_FALSE(call("qc_u resnet18 --json -").json().contains("fps_interval"));
}

TEST_F(Program, ASpreadIsCheckedAndSurvivesShowConfig) {
  expect_refusal(folder.write("c.yaml", "base: hailo8\nspread: {low: 1.2, high: 2}") + " jet_mlp",
                 2, "c.yaml:2: spread.low: expected a number from 0.01 to 1");
  expect_refusal(folder.write("c.yaml", "base: hailo8\nspread: {low: 0.5}") + " jet_mlp", 2,
                 "both");
  const std::string copy = folder.write("copy.yaml", call("hailo8 --show-config").out);
  EXPECT_EQ(call(copy + " jet_mlp --json -").json()["fps_interval"],
            call("hailo8 jet_mlp --json -").json()["fps_interval"]);
}

TEST_F(Program, NoSectionOfAConfigMakesItAScenario) {
  for (const char* name : {"qc_u", "hailo8", "ascend310p", "hls4ml"}) {
    const Config config = load_config(name);
    std::map<std::string, std::string> sections;
    for (const Setting& setting : config.settings()) {
      const std::string& key = setting.parameter->key;
      if (has_part(key, ".") && setting.parameter->kind == Parameter::Kind::quantity)
        sections[key.substr(0, key.find('.'))] =
            fmt::format("{{{}: {}}}", key.substr(key.find('.') + 1), setting.text());
    }
    std::string text = fmt::format("base: {}\n", name);
    for (const auto& [section, entry] : sections) text += fmt::format("{}: {}\n", section, entry);
    EXPECT_EQ(call(folder.write("c.yaml", text) + " jet_mlp").status, 0) << text;
  }
}

TEST_F(Program, TheNetworksOfValidateGoByTheirNamesAndTheirOwnPaths) {
  EXPECT_THAT(call("list").out,
              AllOf(Not(HasSubstr("alexnet")), HasSubstr("workloads/validation")));
  for (const std::string name : {"alexnet", "workloads/validation/alexnet.trace"})
    EXPECT_EQ(call("info " + name).status, 0) << name;
  expect_refusal("info workloads/alexnet.trace", 2, "workloads/alexnet.trace");
}

TEST_F(Program, CalibrateWritesAConfigThatInherits) {
  const std::string fitted = folder.path("mine.yaml");
  const Outcome outcome = call(
      "calibrate configs/qc_u.yaml workloads/yolo26n.trace reports/qc_u_yolo26n.txt --evaluations "
      "10 -o " +
      fitted);
  EXPECT_THAT(outcome.err, HasSubstr("no cross-validation"));
  EXPECT_THAT(folder.read("mine.yaml"),
              AllOf(HasSubstr("base: "), HasSubstr("fitted: [cost.mac_drain")));
  EXPECT_NEAR(call(fitted + " yolo26n --json -").json()["cycles"].get<double>(), 2'064'775, 40'000);
  expect_refusal("calibrate qc_u reports/hailo_zoo.csv", 2,
                 "hailo_zoo.csv:5: this row is of the dataflow machine");
}

}  // namespace
}  // namespace npusim
