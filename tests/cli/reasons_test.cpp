// The reports that say where cycles went, and why.
#include "cli/program.hpp"

namespace npusim {
namespace {

double sum_of(const nlohmann::json& rows, const std::string& field) {
  double sum = 0;
  for (const nlohmann::json& row : rows) sum += row[field].get<double>();
  return sum;
}

TEST_F(Program, OperatorsSumToTheTotal) {
  for (const std::string line : {"qc_u yolo26n", "qc_u vit_tiny --batch 3", "ascend310p yolo26n",
                                 "qc_u mobilenet_v2 --set compiler.packing=true"}) {
    const nlohmann::json result = call(line + " --json -").json();
    EXPECT_GT(result["operators"].size(), result["layers"].size()) << line;
    EXPECT_EQ(sum_of(result["operators"], "cycles"), result["cycles"].get<double>()) << line;
  }
  EXPECT_THAT(call("qc_u yolo26n --operators").out, HasSubstr("/model.0/act/Sigmoid"));
}

TEST_F(Program, TheWalkEndsAtTheUtilization) {
  for (const std::string line : {"qc_u yolo26n", "qc_u resnet50 --set cores=2"}) {
    const nlohmann::json result = call(line + " --json -").json();
    EXPECT_NEAR(1 - sum_of(result["utilization_walk"], "lost"),
                result["mac_utilization"].get<double>(), 1e-4)
        << line;
  }
}

TEST_F(Program, ExplainNamesTheRegionAndItsMapping) {
  const nlohmann::json layer = call("qc_u yolo26n --json -").json()["layers"][0];
  EXPECT_THAT(call("qc_u yolo26n --explain /model.0/act/Mul").out,
              AllOf(HasSubstr(layer["name"].get<std::string>()),
                    HasSubstr(layer["mapping"].get<std::string>())));
  expect_refusal("qc_u yolo26n --explain nothing", 2, "'nothing'");
}

TEST_F(Program, AMappingWithOneCoverStillHasARunnerUp) {
  EXPECT_THAT(call("qc_u yolo26n -vv").err,
              AllOf(HasSubstr("mapping of '/model.0/conv/Conv'"), Not(HasSubstr("no runner-up"))));
}

TEST_F(Program, DiffNamesTheKeysAndReadsReleasedResults) {
  call("qc_u yolo26n --json " + folder.path("a.json"));
  call("qc_u yolo26n --set array.rows=40 --json " + folder.path("b.json"));
  EXPECT_THAT(call("diff " + folder.path("a.json") + " " + folder.path("b.json")).out,
              AllOf(HasSubstr("array.rows"), Not(HasSubstr("array.cols")), HasSubstr("/Conv")));
  const std::string released = "tests/compatibility/0.1.0/result.json";
  EXPECT_EQ(call("diff " + released + " " + folder.path("a.json")).status, 0);
  expect_refusal("diff " + released + " " + folder.write("cut.json", "{\"schema\""), 2, "cut.json");
}

}  // namespace
}  // namespace npusim
