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

TEST_F(Program, ASweepSaysWhenAStepComesFromOccupancy) {
  EXPECT_THAT(call("sweep qc_u yolo26n --vary array.rows+array.cols=16..64:4").out,
              HasSubstr("compiler.packing=false,true"));
  EXPECT_THAT(call("sweep qc_u yolo26n --vary array.rows+array.cols=41,42").out,
              Not(HasSubstr("compiler.packing")));
}

TEST_F(Program, ASweepWarnsWhenDramChangesTheCoolestDesign) {
  const std::string sweep =
      "sweep qc_u yolo26l --fps 120 --vary ocm.size=2MiB,32MiB --json - --minimize ";
  const nlohmann::json chip = call(sweep + "power").json();
  const nlohmann::json total = call(sweep + "total_power").json();
  EXPECT_LT(total["best"][0]["total_power_mw"], chip["best"][0]["total_power_mw"]);
  EXPECT_THAT(chip["warnings"].dump(), HasSubstr("ocm.size=32MiB"));
}

TEST_F(Program, ASweepThatNoDesignPassesNamesTheNearestMiss) {
  const nlohmann::json found =
      call("sweep qc_u resnet18 --vary array.rows=8,16 --fps 100000 --json -").json();
  EXPECT_EQ(found["nearest_miss"][0]["fps"],
            call("qc_u resnet18 --set array.rows=16 --json -").json()["fps"]);
  EXPECT_THAT(call("sweep qc_u resnet18 --vary array.rows=8,16 --require 'latency<1us' --require "
                   "'spill<=1MiB'")
                  .out,
              HasSubstr("no design with latency_ms<0.001 and spill_bytes<=1048576. The nearest "
                        "miss is qc_u, array.rows=16"));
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
