// --dram-trace and --timeline hold the whole run, or are refused.
#include <set>

#include "cli/program.hpp"
#include "io/files.hpp"
#include "support/decoders.hpp"

namespace npusim {
namespace {

class Recordings : public Program {
 protected:
  std::string repeated(int times) const {
    return folder.write("blocks.trace",
                        fmt::format("gpnpu-trace 1\ninput x f32[1,64,256]\nrepeat {}\n"
                                    "y = MatMul(x, f32[256,256])\nend\noutput y\n",
                                    times));
  }

  const std::string trace = folder.path("requests.txt");
  const std::string timeline = folder.path("timeline.json");
};

TEST_F(Recordings, HoldAllTheTrafficAndAllTheTime) {
  const std::string blocks = repeated(5);
  const std::string model = folder.write("model.json", small_model()) + " --prompt 9 --generate 3";
  const std::string twins = folder.write("twins.csv", "Layer,M,N,K,\na,64,64,64,\nb,64,64,64,\n");
  const std::string scenario = folder.write(
      "s.yaml",
      "horizon: 1us\nstreams:\n- {workload: model.json, prompt: 9, generate: 3, rate: 10}\n"
      "- {workload: blocks.trace, rate: 10}");
  for (const std::string& job :
       {"qc_u " + blocks, "ascend310p " + blocks, "qc_u " + model, "ascend310p " + model,
        "qc_u " + twins, "ascend310p " + twins, "qc_u " + scenario}) {
    SCOPED_TRACE(job);
    const nlohmann::json result =
        call(fmt::format("{} --json - --dram-trace {} --dram-trace-form dramsim3 --timeline {}",
                         job, trace, timeline))
            .json();
    const double cycles = result["cycles"];
    const double bytes = result["traffic"]["ext_read_bytes"].get<double>() +
                         result["traffic"]["ext_write_bytes"].get<double>();
    double bursts = 0;
    int64_t clock = 0;
    for_each_line(folder.read("requests.txt"), [&](std::string_view line, int64_t) {
      const int64_t next = parse_integer(line.substr(line.rfind(' ') + 1)).value_or(-1);
      EXPECT_GE(next, std::exchange(clock, next));
      ++bursts;
    });
    EXPECT_GE(64 * bursts, bytes);
    EXPECT_LE(64 * bursts, 1.05 * bytes);
    EXPECT_THAT(real(clock) / cycles, AllOf(testing::Gt(0.6), testing::Le(1)));

    double microseconds = 0;
    const nlohmann::json events = nlohmann::json::parse(folder.read("timeline.json"));
    for (const auto& event : events["traceEvents"])
      microseconds = std::max(microseconds, event.value("ts", 0.0) + event.value("dur", 0.0));
    EXPECT_NEAR(microseconds * result["machine"]["clock_hz"].get<double>() / 1e6 / cycles, 1, 0.01);
  }
}

TEST_F(Recordings, EachRepetitionReadsWeightsOfItsOwn) {
  call(fmt::format("qc_u {} --dram-trace {}", repeated(5), trace));
  std::set<std::string> lines;
  for_each_line(folder.read("requests.txt"),
                [&](std::string_view line, int64_t) { lines.emplace(line); });
  // Each output channel has 256 weights and 8 bytes of scale and bias.
  EXPECT_EQ(lines.size(), 5 * 256 * (256 + 8) / 64);
}

TEST_F(Recordings, WhatIsTooLongIsRefusedWithItsSize) {
  expect_refusal(fmt::format("qc_u {} --dram-trace {}", repeated(100'000), trace), 2,
                 "105,600,000 bursts are past the limit");
  expect_refusal("qc_u llama3_2_1b --generate 4000 --timeline " + timeline, 2,
                 "slices are past the limit");
  EXPECT_FALSE(is_file(trace));
  EXPECT_FALSE(is_file(timeline));
}

}  // namespace
}  // namespace npusim
