#include "accuracy/calibrate.hpp"

#include <csignal>
#include <thread>

#include "accuracy/fit.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

TEST(Workers, ATaskThatThrowsCrashesOrHangsCostsOnlyItself) {
  const std::vector<TaskResult> results = run_in_workers({2, 1}, 6, [](int64_t task) {
    if (task == 1) fail("no good");
    if (task == 2) std::raise(SIGKILL);
    if (task == 3) std::this_thread::sleep_for(std::chrono::hours(1));
    return std::to_string(task);
  });
  EXPECT_THAT(mapped(results, [](const TaskResult& result) { return result.text; }),
              ElementsAre("0", "no good", "crashed: Killed", "timed out after 1 s", "4", "5"));
}

TEST(Errors, AreSummedUpBySize) {
  const ErrorSummary errors = summarize({0.1, -0.2, 0, 0.4, -0.3});
  EXPECT_DOUBLE_EQ(errors.median, 0.2);
  EXPECT_DOUBLE_EQ(errors.p90, 0.36);
  EXPECT_DOUBLE_EQ(errors.right, 0.2);
}

TEST(Fit, IsNotBentByAnOutlierAndKnowsWhatIsUndetermined) {
  const Residuals residuals = [](const Point& p) {
    std::vector<double> values(9, p[0] - 0.3);
    values.push_back(p[0] - 5);
    values.push_back(p[1] + p[2] - 1);
    return values;
  };
  const Point fitted = fit(residuals, {0.9, 0.2, 0.2, 0.7}, 200);
  EXPECT_NEAR(fitted[0], 0.3, 0.02);
  EXPECT_NEAR(fitted[3], 0.7, 0.02);
  EXPECT_THAT(standard_errors(residuals, fitted),
              ElementsAre(testing::Lt(1), HUGE_VAL, HUGE_VAL, HUGE_VAL));
}

TEST(Calibrate, RecoversTheValueThatMadeTheData) {
  const Config truth = default_config("dataflow", {"controller.frame_setup=0.25ms"});
  std::string table = "workload,fps\n";
  for (const char* name : {"resnet18", "mobilenet_v1", "squeezenet1_1"})
    table += fmt::format("{},{}\n", name, run(truth, load_workload(name)).fps);
  const Config start = default_config("dataflow");
  CalibrationOptions options;
  options.keys = {"controller.frame_setup", "context.switch_time"};
  options.evaluations = 12;
  const Calibration found =
      calibrate(start, Predictor(parse_measurement_table(table, "t.csv"), start, {}), options);
  const Config fitted = with_overrides(start, found.assignments);
  EXPECT_NEAR(fitted.number("controller.frame_setup"), 0.25e-3, 2e-6);
  EXPECT_EQ(found.folds, 3);
  EXPECT_LT(found.cross_validated.worst, 0.01);
  // One context never switches.
  EXPECT_THAT(found.warnings, testing::Contains(Says("cannot determine context.switch_time")));
}

TEST(MeasurementTable, RefusesWhatItCannotUse) {
  const auto refused = [](const std::string& text) {
    return refusal([&] { parse_measurement_table(text, "t.csv"); });
  };
  EXPECT_EQ(refused("workload,fsp\na,1"), "t.csv:1: unknown column 'fsp'; did you mean 'fps'?");
  EXPECT_EQ(refused("workload,fps\na,-1"), "t.csv:2: fps: expected a positive number, not '-1'");
  EXPECT_THAT(refused("workload,fps\na,"), HasSubstr("t.csv:2: the row has no measured figure"));
  EXPECT_THAT(refused("# gpnpu-measurements 2\nworkload,fps\na,1"), HasSubstr("version '2'"));
  EXPECT_THAT(refused("workload;fps\na;1,200"), HasSubstr("may be 1.2 or 1200"));
  EXPECT_EQ(parse_measurement_table("Model;Latency (ms);FPS\nx.onnx;2;1,200.0", "d/t.csv")[1].value,
            1200);
}

}  // namespace
}  // namespace npusim
