#include "cli/program.hpp"
#include "io/files.hpp"

namespace npusim {
namespace {

TEST_F(Program, ValidatePassesAndItsReportIsCurrent) {
  const Outcome outcome = call("validate -o " + folder.path("report.md"));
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
                 "hailo_zoo.csv:5: this row is of a dataflow machine");
}

}  // namespace
}  // namespace npusim
