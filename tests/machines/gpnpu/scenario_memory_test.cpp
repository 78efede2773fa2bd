// A stream keeps in the OCM what its single run does, as far as no other job overwrites it.
#include "support/decoders.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

class KeptInScenarios : public testing::Test {
 protected:
  Result run_text(const Config& config, const std::string& text) const {
    Harness harness;
    return run(config, parse_scenario(text, folder.path("scenario.yaml")), harness);
  }

  ScratchFolder folder;
};

TEST_F(KeptInScenarios, OneStreamOnAnIdleChipIsItsSingleRun) {
  folder.write("model.json", small_model());
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    std::vector<std::string> chip = random_gpnpu(seed);
    // In the mode `frames`, a single run would have a batch on every core.
    const int64_t cores = dice.chance(25) ? dice.between(2, 3) : 1;
    append(chip, {fmt::format("cores={}", cores),
                  cores > 1 ? "multicore.mode=split" : "multicore.mode=frames", "array.lrm=4KiB",
                  fmt::format("compiler.resident_weights={}", dice.chance(40)),
                  dice.chance(15) ? "ddr.device=lpddr4_3200" : "ddr.device=flat"});
    const Config config = default_config("gpnpu", chip);
    folder.write("blocks.trace", random_trace_of_blocks(seed));
    const std::string workload = seed % 6 == 0
                                     ? fmt::format("model.json, prompt: {}, generate: {}",
                                                   dice.between(1, 80), dice.between(1, 9))
                                     : fmt::format("blocks.trace, batch: {}", dice.between(1, 2));
    const Scenario scenario =
        parse_scenario(fmt::format("preempt: {}\nstreams: [{{rate: 0.1, workload: {}}}]",
                                   dice.chance(50), workload),
                       folder.path("scenario.yaml"));
    const Result single = run(config, scenario.streams[0].workload);
    Harness harness;
    const Result stream = run(config, scenario, harness);
    EXPECT_NEAR(stream.number("latency_ms") / single.number("latency_ms"), 1, 1e-9);
    EXPECT_EQ(stream.ext_read, single.ext_read);
    EXPECT_EQ(stream.ext_write, single.ext_write);
  }
}

TEST_F(KeptInScenarios, OnlyANeighbourThatReachesTheDataDrivesItToDdr) {
  folder.write("state.trace",
               "gpnpu-trace 1\ninput x f32[1,65536]\nstate s f32[1,65536]\nn = Add(s, x)\n"
               "y = ReduceMax(n) axes=1\nkeep n\noutput y\n");
  folder.write("blocks.trace",
               "gpnpu-trace 1\ninput x f32[1,64,512]\nrepeat 3\n"
               "y = MatMul(x, f32[512,512])\nend\noutput y\n");
  const auto extra_bytes = [&](const std::string& workload, const std::string& neighbour,
                               const std::string& head = "", const char* cores = "cores=1") {
    const Result result =
        run_text(load_config("qc_u", {"ocm.size=2MiB", cores}),
                 fmt::format("{}\nstreams:\n- {{name: a, rate: 10, cores: [0], workload: {}}}\n"
                             "- {{name: b, rate: 10, phase: 50ms, priority: 1, workload: {}}}",
                             head, workload, neighbour));
    const Result single =
        run(load_config("qc_u", {"ocm.size=2MiB"}), load_workload(folder.path(workload)));
    return result.layers.number(0, "ddr_bytes_per_job") -
           (single.ext_read + single.ext_write).real();
  };
  // ResNet-18's weights pass through all of the OCM.
  EXPECT_EQ(extra_bytes("state.trace", "jet_mlp"), 0);
  EXPECT_EQ(extra_bytes("state.trace", "resnet18, cores: [1]", "", "cores=2"), 0);
  EXPECT_EQ(extra_bytes("state.trace", "resnet18"), 2 * 65536);
  EXPECT_EQ(extra_bytes("blocks.trace", "resnet18"), 0);
  EXPECT_EQ(extra_bytes("blocks.trace", "jet_mlp", "preempt: true"), 0);
  EXPECT_EQ(extra_bytes("blocks.trace", "resnet18", "preempt: true"), 3 * 2 * 64 * 512);
}

}  // namespace
}  // namespace npusim::gpnpu
