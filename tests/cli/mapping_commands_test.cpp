#include <filesystem>

#include "cli/program.hpp"

namespace npusim {
namespace {

TEST_F(Program, ADumpIsAMappingFile) {
  const Outcome dumped = call("qc_u resnet18 --dump-program -");
  const nlohmann::json plain = call("qc_u resnet18 --json -").json();
  const nlohmann::json regions = dumped.json()["regions"];
  ASSERT_EQ(regions.size(), plain["layers"].size());
  for (size_t i = 0; i < regions.size(); ++i) {
    EXPECT_EQ(regions[i]["operators"], plain["layers"][i]["operators"]);
    for (const char* key : {"mapping", "tiles", "buffers"})
      EXPECT_FALSE(regions[i].at(key).empty());
  }
  const std::string dump = folder.write("dump.json", dumped.out);
  EXPECT_EQ(call("qc_u resnet18 --json - --mapping " + dump).json()["cycles"], plain["cycles"]);
  expect_refusal(fmt::format("qc_u resnet18 --mapping {0} --dump-program {0}", dump), 2, "input");
}

TEST_F(Program, ExplainedMappingsCanBePasted) {
  const std::string command = "qc_u resnet18 --json - --explain /conv1/Conv";
  const nlohmann::json own = call(command).json()["explain"];
  ASSERT_GT(own["mappings"].size(), 1);
  const std::string entry = own["region"];
  for (const nlohmann::json& row : own["mappings"]) {
    const std::string file = folder.write(
        "map.yaml",
        "regions:\n  - " + replaced(entry, own["mappings"][0]["mapping"], row["mapping"]));
    const nlohmann::json forced =
        call(fmt::format("{} --mapping {}", command, file)).json()["explain"];
    EXPECT_EQ(forced["mappings"][0]["mapping"], row["mapping"]);
    EXPECT_EQ(forced["ends"], file + ":2 asks for this cut");
  }
}

TEST_F(Program, MappingsAreForOneWorkloadOnOneGpnpu) {
  const std::string mapping = " --mapping " + folder.write("map.yaml", "cut_after: /conv1/Conv");
  for (const std::string& option : {mapping, std::string(" --dump-program -")}) {
    expect_refusal("hailo8 resnet18" + option, 2, "only a gpnpu");
    expect_refusal("qc_u four_cameras" + option, 2, "this takes one workload");
  }
  expect_refusal("qc_u resnet18 --sensitivity" + mapping, 2, "made for one chip");
  expect_refusal("qc_u resnet18 --uncertainty" + mapping, 2, "made for one chip");
  EXPECT_THAT(call("qc_u resnet18 --html -" + mapping).out,
              AllOf(HasSubstr("forces 1 cut"), Not(HasSubstr("would buy most"))));
}

TEST_F(Program, AMappingThatDoesNotFitLeavesNoDump) {
  const std::string file =
      folder.write("map.yaml", "regions: [{operators: /conv1/Conv, mapping: {passes: 65}}]");
  expect_refusal(
      fmt::format("qc_u resnet18 --mapping {} --dump-program {}", file, folder.path("dump.json")),
      3, "map.yaml:1: 'passes: 65' does not fit");
  EXPECT_FALSE(std::filesystem::exists(folder.path("dump.json")));
}

}  // namespace
}  // namespace npusim
