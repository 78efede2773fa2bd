#include "cli/program.hpp"
#include "io/files.hpp"

namespace npusim {
namespace {

TEST_F(Program, ARunsRequestsReplayInEitherForm) {
  const std::string trace = shell_word(folder.path("requests.txt"));
  for (const std::string form : {"ramulator", "dramsim3"}) {
    const auto run = call(fmt::format("qc_u squeezenet1_1 --set ddr.device=lpddr5_6400 --json - "
                                      "--dram-trace {} --dram-trace-form {}",
                                      trace, form))
                         .json()["dram"];
    const auto replay =
        call(fmt::format("dram qc_u {} --set ddr.device=lpddr5_6400 --json -", trace)).json();
    EXPECT_EQ(replay["bursts"], run["bursts"]);
    // Only DRAMsim3's form holds the pauses.
    EXPECT_NEAR(replay["efficiency"].get<double>(),
                run[form == "dramsim3" ? "efficiency" : "busy_efficiency"].get<double>(), 0.02);
  }
}

TEST_F(Program, DevicesAndChannelsCanBeSwept) {
  const std::string mine = folder.write(
      "mine.yaml",
      replaced(read_text_file(shipped("configs/dram/lpddr4_3200.yaml")), "625ps", "1250ps"));
  const auto best_fps = [&](const std::string& devices, const std::string& channels) {
    return call(fmt::format(
                    "sweep qc_u resnet18 --vary ddr.device={} --vary ddr.channels={} --json -",
                    devices, channels))
        .json()["best"][0]["fps"]
        .get<double>();
  };
  const double wider = best_fps(shell_word(mine), "1,2");
  EXPECT_NEAR(wider / best_fps(shell_word(mine), "1"), 2, 0.1);
  EXPECT_NEAR(best_fps(shell_word(mine) + ",LPDDR4_3200", "1") / wider, 1, 0.03);
}

TEST_F(Program, DramMistakesAreNamed) {
  const std::string trace = shell_word(folder.write("t.txt", "LD 0x0\n"));
  expect_refusal("dram qc_u " + trace, 2, "--set ddr.device=");
  expect_refusal("dram hailo8 " + trace, 2, "has no DRAM");
  expect_refusal("hailo8 resnet18 --dram-trace " + trace, 2, "has no DRAM");
  EXPECT_EQ(folder.read("t.txt"), "LD 0x0\n");
  expect_refusal("qc_u resnet18 --set ddr.device=lpddr4", 2, "lpddr4x_4266");
  expect_refusal("camera_lpddr4x resnet18 --set ddr.background=17GB/s", 2, "leaves less than");
  EXPECT_THAT(call("qc_u resnet18 --set ddr.channels=2").err,
              HasSubstr("ddr.channels does nothing"));
}

}  // namespace
}  // namespace npusim
