#include "cli/program.hpp"

namespace npusim {
namespace {

TEST_F(Program, CheckPassesCutDetectorsAndFailsOnAnError) {
  for (const char* workload : {"resnet18", "yolov8n --end-nodes auto", "yolo11n --end-nodes auto"})
    EXPECT_EQ(call(std::string("check hailo8 ") + workload).status, 0) << workload;
  EXPECT_EQ(call("check qc_u yolo26n").status, 0);

  const Outcome outcome = call("check hailo8 yolov8s-seg --end-nodes auto --json -");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.json()["findings"][0]["rule"], "deconv-kernel-equals-stride");
  EXPECT_THAT(call("hailo8 yolov8s-seg --end-nodes auto").out,
              HasSubstr("'gpnpu-sim check' has 1 finding"));
}

TEST_F(Program, RewritePricesTheWorkaroundsOnEachCommand) {
  const Outcome checked = call("check hailo8 yolov8s-seg --end-nodes auto --rewrite");
  EXPECT_EQ(checked.status, 0);
  EXPECT_THAT(checked.out,
              AllOf(HasSubstr("before"), HasSubstr("after"), HasSubstr("Not checked: numerics")));

  const nlohmann::json run = call("hailo8 yolo11n --end-nodes auto --rewrite --json -").json();
  EXPECT_EQ(run["config"]["compiler.pin_matmul"]["value"], true);
  EXPECT_EQ(run["rewrite_cost"][1]["fps"], run["fps"]);

  const std::string trace = folder.path("seg.trace");
  EXPECT_THAT(call("import yolov8s-seg --end-nodes auto --rewrite -o " + trace).err,
              HasSubstr("after"));
  EXPECT_EQ(call("check hailo8 " + trace).status, 0);
}

}  // namespace
}  // namespace npusim
