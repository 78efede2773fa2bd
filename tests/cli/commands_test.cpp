#include "cli/program.hpp"

namespace npusim {
namespace {

std::string main_job(const std::string& options = "") {
  return "configs/qc_u.yaml workloads/yolo26n.trace " + options;
}

TEST_F(Program, ReportsTheMainJob) {
  const Outcome outcome = call(main_job("--layers --show-config --csv " + folder.path("run.csv")));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("FPS"), HasSubstr("data_ocm"), HasSubstr("Peak LRM"),
                    HasSubstr("/model.0/conv/Conv"), HasSubstr("# fitted, configs/qc_u.yaml:")));
  EXPECT_THAT(folder.read("run.csv"), testing::StartsWith("name,operators,"));
}

TEST_F(Program, JsonHasTheFieldsOfTheContract) {
  const auto json = call(main_job("--json - --batch 2 --set array.rows=16 --set cores=2")).json();
  for (const std::string_view field :
       split("schema version machine/name machine/kind machine/clock_hz workload/name "
             "workload/hash cycles latency_ms fps "
             "mac_utilization breakdown/mac units/array traffic/ext_read_bytes "
             "traffic/ext_write_bytes memory/ocm_peak_bytes "
             "memory/lrm_peak_bytes memory/spill_bytes layers/0/name layers/0/operators/0 "
             "layers/0/macs layers/0/cycles layers/0/bound",
             ' ')) {
    EXPECT_TRUE(json.contains(nlohmann::json::json_pointer("/" + std::string(field)))) << field;
  }
  EXPECT_EQ(json["machine"]["peak_macs_per_cycle"], 2 * 16 * 32 * 16);
  EXPECT_EQ(json["workload"]["macs"], 2 * 2'740'153'600);
  EXPECT_NEAR(json["fps"], 2 * 2 * 1000 / json["latency_ms"].get<double>(), 1e-6);
}

TEST_F(Program, ShownConfigAndImportedTraceGiveTheSameRun) {
  const std::string config = folder.write("shown.yaml", call("configs/qb4.yaml --show-config").out);
  const std::string options =
      " --precision int16 --precision '/layer4*=w4a8' --batch 2 --input images=1x3x96x96";
  ASSERT_EQ(call("import workloads/resnet18.trace -o " + folder.path("r.trace") + options).status,
            0);
  EXPECT_EQ(call(config + " " + folder.path("r.trace") + " --json -").json(),
            call("configs/qb4.yaml workloads/resnet18.trace --json -" + options).json());
}

TEST_F(Program, InfoGivesMacsAndOutputs) {
  const auto json = call("info workloads/yolo26n.trace --json -").json();
  EXPECT_EQ(json["workload"]["macs"], 2'740'153'600);
  EXPECT_EQ(json["outputs"][0]["shape"], (Shape{1, 300, 6}));
}

TEST_F(Program, CompareShowsBothColumnsAndWarnsOfOtherHardware) {
  const Outcome same = call("compare " + main_job("reports/qc_u_yolo26n.txt"));
  EXPECT_THAT(same.out,
              AllOf(HasSubstr("2,064,775"), HasSubstr("837,475"), HasSubstr("1.625 KiB")));
  EXPECT_EQ(same.err, "");
  const Outcome other =
      call("compare configs/qb4.yaml workloads/resnet18.trace reports/qc_u_yolo26n.txt");
  EXPECT_EQ(other.status, 0);
  EXPECT_THAT(other.err, AllOf(HasSubstr("its clock is 1.7 GHz, and the config's is 1 GHz"),
                               HasSubstr("array.rows"), HasSubstr("2.74 GMACs")));
}

TEST_F(Program, RefusesWithOneMessageAndItsStatus) {
  const std::string kept = folder.write("kept.json", "old");
  expect_refusal(main_job("--set array.row=8"), 2, "did you mean 'array.rows'?");
  expect_refusal(main_job("--set ocm.size=8GHz"), 2, "ocm.size: unknown unit");
  expect_refusal(main_job("--set ddr.background=200GB/s"), 2, "leaves less than");
  expect_refusal(main_job("--batch 0"), 2, "--batch");
  expect_refusal(main_job("--frobnicate"), 2, "--frobnicate");
  expect_refusal(main_job("--input images=1x3x320x320"), 2, "constant shape [1,2,128,400]");
  expect_refusal(main_job("--json configs/qc_u.yaml"), 2, "overwrite an input");
  expect_refusal(main_job("--set array.lrm=32 --json " + kept), 3, "enlarge array.lrm");
  expect_refusal("workloads/yolo26n.trace configs/qc_u.yaml", 2, "swapped");
  expect_refusal("improt x.onnx", 2, "did you mean 'import'?");
  expect_refusal("info " + folder.write("bad.trace", "gpnpu-trace 1\n\ny = Relu(\n"), 2,
                 "bad.trace:3:");
  expect_refusal("", 2, "gpnpu-sim CONFIG WORKLOAD");
  EXPECT_EQ(folder.read("kept.json"), "old");
}

}  // namespace
}  // namespace npusim
