#include "accuracy/calibration/calibrate.hpp"

#include <csignal>
#include <thread>

#include "accuracy/hidden_chips.hpp"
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
  EXPECT_LT(found.errors.cross_validated.worst, 0.01);
  // One context never switches.
  EXPECT_THAT(found.warnings, testing::Contains(Says("cannot determine context.switch_time")));
}

TEST(Calibrate, FreesTheLinkWhereItBoundsTheData) {
  const Config start = load_config("hailo8_pi5");
  CalibrationOptions options;
  options.evaluations = 12;
  const Calibration found = calibrate(
      start,
      Predictor(parse_measurement_table("workload,end_nodes,fps\nyolov8n,auto,400\n", "t.csv"),
                start, {}),
      options);
  EXPECT_LT(with_overrides(start, found.assignments).number("link.reads_ahead"),
            0.7 * start.number("link.reads_ahead"));
}

/// A table of exact figures of `truth`.
std::string reports_of(const Config& truth, const std::string& workloads,
                       const std::string& figures) {
  std::string table = fmt::format("workload,{}\n", figures);
  for (const std::string_view name : split(workloads, ' ')) {
    const Result result = run(truth, load_workload(std::string(name)));
    table += fmt::format(
        "{},{}\n", name,
        fmt::join(mapped(split(figures, ','), [&](auto key) { return result.number(key); }), ","));
  }
  return table;
}

Calibration calibration_to(const std::string& table, CalibrationOptions options = {}) {
  const Config start = load_config("qc_u");
  options.folds = 0;
  return calibrate(start, Predictor(parse_measurement_table(table, "t.csv"), start, {}), options);
}

const Fit::Key& key_in(const Calibration& calibration, const std::string& name) {
  return *std::find_if(calibration.fit.keys.begin(), calibration.fit.keys.end(),
                       [&](const Fit::Key& key) { return key.parameter->key == name; });
}

const std::string kCategories =
    "cycles,breakdown.compute,breakdown.data_array,breakdown.mac,breakdown.data_external,breakdown."
    "data_ocm";

TEST(Calibrate, FreesWhatTheDataDetermineAndHoldsTheRest) {
  const Config truth = load_config("qc_u", {"cost.hop=1.9", "io.overlap=true", "cost.rotary=9"});
  const Calibration found = calibration_to(
      reports_of(truth, "resnet18 mobilenet_v1 tiny_yolov4 fast_depth", kCategories));
  const Config fitted = with_overrides(load_config("qc_u"), found.assignments);
  EXPECT_NEAR(fitted.number("cost.hop"), 1.9, 0.2);
  EXPECT_TRUE(fitted.flag("io.overlap"));
  // None of these networks has a rotary embedding, so the members keep its prior.
  const Fit::Key& idle = key_in(found, "cost.rotary");
  EXPECT_FALSE(idle.is_free);
  EXPECT_NEAR(idle.standard_error.value_or(0), 0.42, 0.06);
  EXPECT_LT(key_in(found, "cost.hop").standard_error.value_or(1), 0.2);
  EXPECT_EQ(found.ensemble.value_or(Ensemble{}).members(), kUsualMembers);
}

TEST(Calibrate, PowerMovesNoKeyOfTimeAndHasItsOwnErrors) {
  const std::string figures = kCategories + ",power.average_mw";
  const std::string workloads = "resnet18 mobilenet_v1 squeezenet1_1";
  const Calibration usual = calibration_to(reports_of(load_config("qc_u"), workloads, figures));
  const Config hungry = load_config("qc_u", {"energy.lrm=3 x auto", "energy.alu=2 x auto"});
  const Calibration found = calibration_to(reports_of(hungry, workloads, figures));
  for (const Fit::Key& key : found.fit.keys) {
    if (is_a_price(key.parameter->key)) continue;
    EXPECT_EQ(key.values[0], key_in(usual, key.parameter->key).values[0]) << key.parameter->key;
  }
  EXPECT_GT(found.errors_by_aspect.at(Aspect::power).before.median, 0.2);
  EXPECT_LT(found.errors_by_aspect.at(Aspect::power).fitted.median, 0.03);
  EXPECT_LT(found.errors_by_aspect.at(Aspect::time).before.median, 1e-9);
  // Three figures cannot tell a dozen energies apart, and the error must say so.
  EXPECT_GT(key_in(found, "energy.lrm").standard_error.value_or(0), 0.3);
}

TEST(Calibrate, TakesCyclesByOperatorAndByRegion) {
  const Result truth = run(load_config("qc_u", {"cost.mac_drain=6"}), load_workload("resnet18"));
  const auto drain_from = [&](const Table& rows, const std::string& column) {
    std::string table = fmt::format("workload,{},{}\n", column, kCategories);
    for (size_t row = 0; row < rows.rows.size(); ++row) {
      const Vector figures =
          mapped(split(kCategories, ','), [&](auto key) { return rows.number(row, key); });
      table += fmt::format("resnet18,{},{}\n", rows.text(row, "name"), fmt::join(figures, ","));
    }
    return with_overrides(load_config("qc_u"), calibration_to(table).assignments)
        .number("cost.mac_drain");
  };
  EXPECT_NEAR(drain_from(truth.operators, "operator"), 6, 0.5);
  EXPECT_NEAR(drain_from(truth.layers, "region"), 6, 0.5);
}

TEST(Predictor, SumsTheOperatorsOfATypeOrOfARange) {
  const Config config = load_config("qc_u");
  const Result result = run(config, load_workload("resnet18"));
  const auto predicted = [&](const std::string& operators) {
    const std::string table = fmt::format("workload,operator,cycles\nresnet18,{},1\n", operators);
    return Predictor(parse_measurement_table(table, "t.csv"), config, {}).predict_all()[0].value;
  };
  const Table& rows = result.operators;
  double convolutions = 0;
  for (size_t row = 0; row < rows.rows.size(); ++row)
    convolutions += rows.text(row, "type") == "Conv" ? rows.number(row, "cycles") : 0;
  EXPECT_EQ(predicted("conv"), convolutions);
  const double first_three =
      rows.number(0, "cycles") + rows.number(1, "cycles") + rows.number(2, "cycles");
  EXPECT_EQ(predicted(rows.text(0, "name") + ".." + rows.text(2, "name")), first_three);
  EXPECT_EQ(
      predicted(join({rows.text(0, "name"), rows.text(1, "name"), rows.text(2, "name")}, ";")),
      first_three);
  EXPECT_THAT(refusal([&] { predicted("nonesuch"); }),
              HasSubstr("t.csv:2: the workload has no operator 'nonesuch'"));
  EXPECT_THAT(refusal([&] { predicted(rows.text(2, "name") + ".." + rows.text(0, "name")); }),
              HasSubstr("runs before"));
}

// `validate` has twenty more, and holds their intervals to 70 to 90%.
TEST(Calibrate, PredictsUnseenNetworksOnHiddenChips) {
  const HiddenChips chips{"qc_u",
                          3,
                          {"resnet18", "mobilenet_v1", "squeezenet1_1", "tiny_yolov3",
                           "yolov5n_seg", "espcn_x2", "resmlp12_relu", "alexnet"},
                          {"repvgg_a2", "yolov6n", "efficientnet_lite0"},
                          0.02,
                          {},
                          "another seed"};
  std::map<std::string, Vector> errors;
  for (const Checked& one : calibrate_to(chips, {}))
    errors[one.measured.kind].push_back(error_of(one.measured, one.predicted));
  EXPECT_EQ(errors.at("cycles").size(), 9);
  EXPECT_LT(summarize(errors.at("cycles")).median, 0.03);
  EXPECT_LT(summarize(errors.at("power")).median, 0.05);
}

TEST(MeasurementTable, AListOfOperatorsDoesNotHideTheSeparator) {
  const auto rows = parse_measurement_table("workload,operator,cycles\na,b;c;d;e;f;g,7", "t.csv");
  EXPECT_EQ(rows.at(0).operators.size(), 6);
  EXPECT_EQ(rows.at(0).value, 7);
}

TEST(MeasurementTable, RefusesWhatItCannotUse) {
  const auto refused = [](const std::string& text) {
    return refusal([&] { parse_measurement_table(text, "t.csv"); });
  };
  EXPECT_EQ(refused("workload,fsp\na,1"), "t.csv:1: unknown column 'fsp'; did you mean 'fps'?");
  EXPECT_EQ(refused("workload,fps\na,-1"), "t.csv:2: fps: expected a positive number, not '-1'");
  EXPECT_THAT(refused("workload,fps\na,"), HasSubstr("t.csv:2: the row has no measured figure"));
  EXPECT_THAT(refused("# gpnpu-measurements 2\nworkload,fps\na,1"), HasSubstr("version '2'"));
  EXPECT_THAT(refused("workload,operator,fps\na,b,1"), HasSubstr("has only cycles and breakdown"));
  EXPECT_THAT(refused("workload,noise,fps\na,2,1"), HasSubstr("t.csv:2: noise: expected a share"));
  EXPECT_THAT(refused("workload,one_of,fps\na,x,1\nb,x,2"), HasSubstr("t.csv:3: fps is 2, but"));
  EXPECT_THAT(refused("workload;fps\na;1,200"), HasSubstr("may be 1.2 or 1200"));
  EXPECT_THAT(refused("workload,fps\na,1e300"),
              HasSubstr("t.csv:2: fps: '1e300' is over the limit"));
  EXPECT_THAT(refused("workload;cycles\na;5.000"),
              HasSubstr("t.csv:2: cycles: '5.000' may be 5 or"));
  EXPECT_THAT(refused("workload;fps\na;1.200\nb;80,5"),
              HasSubstr("t.csv:2: fps: '1.200' may be 1.2 or 1200"));
  EXPECT_EQ(parse_measurement_table("workload;fps\na;1.200\nb;80.5", "t.csv")[0].value, 1.2);
  EXPECT_EQ(parse_measurement_table("Model;Latency (ms);FPS\nx.onnx;2;1,200.0", "d/t.csv")[1].value,
            1200);
}

}  // namespace
}  // namespace npusim
