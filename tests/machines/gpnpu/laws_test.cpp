#include "support/laws.hpp"

#include "machines/gpnpu/compiler/compile.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

/// What the program's streams say must cross the DDR, reads and then writes.
std::pair<Bytes, Bytes> promised_traffic(const Program& program) {
  std::pair<Bytes, Bytes> traffic{program.weights.bytes, Bytes()};
  for (const Region& region : program.regions) {
    for (const Stream& stream : region.streams)
      (stream.writes ? traffic.second : traffic.first) += stream.bytes * program.runs_of(region);
  }
  return traffic;
}

TEST(GpnpuLaws, HoldForRandomNetworksOnRandomChips) {
  for (int seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    const Workload workload = random_network(seed);
    const Config config = default_config("gpnpu", random_gpnpu(seed));
    const Parameters chip = read_parameters(config);
    const Result result = run_monitored(config, workload);
    expect_common_laws(result);
    EXPECT_EQ(layer_sum(result, "cycles"), result.cycles.count());

    const double time = result.latency_seconds();
    EXPECT_GE(result.category("mac").count() * chip.pes() * chip.macs_per_pe, workload.macs());
    EXPECT_LE(result.ext_read.real(), time * chip.read_bandwidth);
    EXPECT_LE(result.ext_write.real(), time * chip.write_bandwidth);
    EXPECT_LE((result.ext_read + result.ext_write).real(),
              time * (chip.shared_bandwidth > 0 ? chip.shared_bandwidth : HUGE_VAL));

    std::vector<TensorId> outputs;
    for (const GraphOutput& output : workload.graph.outputs()) append_once(outputs, output.tensor);
    Bytes written;
    for (const TensorId output : outputs)
      written += Bytes(workload.graph.elements(output) * workload.copies * chip.io_bits / 8);
    // A trial run chose one of these plans.
    const auto traffics = mapped(best_plans(workload, chip), [&](const Plan& plan) {
      const Program program = program_of(plan, workload);
      const auto [reads, writes] = promised_traffic(program);
      Bytes spilled;
      for (const Region& region : program.regions)
        spilled += region.spilled * program.runs_of(region);
      EXPECT_EQ(writes, written + spilled);
      return std::pair(reads * chip.cores, writes * chip.cores);
    });
    EXPECT_THAT(traffics, testing::Contains(std::pair(result.ext_read, result.ext_write)));
  }
}

TEST(GpnpuLaws, HoldForNetworksAndChipsOfAnyKind) {
  for (int seed = 1000; seed < 1060; ++seed) {
    SCOPED_TRACE(seed);
    expect_common_laws(run_monitored(default_config("gpnpu", random_gpnpu_of_any_kind(seed)),
                                     random_network_of_any_kind(seed)));
  }
}

TEST(GpnpuLaws, RunsRepeatToTheByteAndNamesChangeNothing) {
  for (int seed = 0; seed < 30; ++seed) {
    const Config config = default_config("gpnpu", random_gpnpu(seed));
    EXPECT_EQ(replaced(to_json(run(config, random_network(seed, "attn/decode"))), "attn/decode",
                       "layer_"),
              to_json(run(config, random_network(seed, "layer_"))));
  }
}

TEST(GpnpuLaws, EveryKeyMovesAnOutput) {
  ReadOptions mixed;
  mixed.precisions = {{"/model.2/*", Precision::int16}, {"/model.4/*", Precision::fp16}};
  const Workload workload = load_workload(shipped("workloads/yolo26n.trace"), mixed);
  const Workload with_bins = load_workload("yolov10s");
  const Workload transformer = load_workload("vit_tiny");
  const Workload other_kernels = network(R"(input x i8[1,16,32,32]
    input rows i64[32]
    a = LRN(x) size=3
    b = Resize(a) scales=[1,1,2,2] mode=linear
    c = Gather(b, rows) axis=2
    halves = Split(c) axis=3 num_outputs=2
    negated = Neg(halves@1)
    turned = Concat(negated, halves) axis=3
    by_cosine = Mul(c, i8[32,64])
    by_sine = Mul(turned, i8[32,64])
    d = Add(by_cosine, by_sine)
    e = LayerNormalization(d, i8[64])
    f = Softmax(e)
    y = TopK(f) k=8)");
  expect_every_key_matters(
      default_config("gpnpu", {"ddr.shared_bandwidth=100GB/s", "ddr.background=40GB/s",
                               "ddr.read_bandwidth=80GB/s", "ddr.write_bandwidth=80GB/s"}),
      [&](const Config& config) {
        const Result result = run(config, workload);
        return std::array{result.fps,
                          result.number("power.average_mw"),
                          result.number("power.dram_mw"),
                          result.number("power.peak_mw"),
                          result.number("area.with_ddr_interface_mm2"),
                          run(config, with_bins).fps,
                          run(with_overrides(config, {"ocm.banks=2"}), transformer).fps,
                          run(config, other_kernels).fps};
      },
      // ocm_plan_test.cpp and hybrids_test.cpp try the compiler's keys, which need other workloads,
      // and power_test.cpp those of idling and of a config's own energies.
      {"multicore.mode", "compiler.ring_share", "compiler.state_share", "compiler.handed_on_share",
       "compiler.resident_share", "compiler.least_prefill_chunk", "compiler.largest_prefill_chunk",
       "compiler.prefill_margin", "compiler.prefill_traffic_price",
       "compiler.recurrent_state_share", "power.idle", "power.pace", "power.wake_time",
       "power.logic_off", "power.sram_retained", "power.sram_off", "energy.voltage"});
}

class Doubling : public testing::TestWithParam<std::string> {};

TEST_P(Doubling, AMemoryOrABandwidthNeverCostsOverTwoPercent) {
  struct Axis {
    std::vector<std::string> keys;
    std::string unit;
    int least;
    int most;
  };
  const bool large = GetParam() == "sdxl_unet";
  const std::vector<Axis> axes{
      {{"ocm.size"}, "KiB", large ? 8192 : 256, large ? 32768 : 65536},
      {{"array.lrm"}, "KiB", large ? 4 : 1, large ? 8 : 16},
      {{"ddr.read_bandwidth", "ddr.write_bandwidth"}, "GB/s", large ? 128 : 1, large ? 256 : 512}};
  for (const Axis& axis : axes) {
    double before = HUGE_VAL;
    for (int value = axis.least; value <= axis.most; value *= 2) {
      const auto overrides = mapped(axis.keys, [&](const std::string& key) {
        return fmt::format("{}={}{}", key, value, axis.unit);
      });
      const double cycles = run_shipped("qc_u", GetParam(), overrides).cycles.real();
      EXPECT_LE(cycles, 1.02 * before) << overrides[0];
      before = cycles;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Gpnpu, Doubling,
                         testing::Values("yolo26n", "yolo26m", "yolo26l", "resnet18", "resnet50",
                                         "mobilenet_v2", "vit_base", "minilm_l6", "sdxl_convs",
                                         "sdxl_unet"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace npusim::gpnpu
