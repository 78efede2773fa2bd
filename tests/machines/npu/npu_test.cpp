#include "driver/checking.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

Result run_on(const std::string& config, const std::string& lines,
              const std::vector<std::string>& overrides = {}) {
  return run(load_config(config, overrides), network(lines));
}

TEST(Npu, AStepTakesACycleAPixelButAtLeastK) {
  // Two groups, each of two blocks of channels and nine taps.
  const auto mac_cycles = [](int side) {
    return run_on(
               "nv_large",
               fmt::format("input x f32[1,128,{0},{0}]\ny = Conv(x, f32[64,128,3,3]) pads=1", side))
        .category("mac")
        .count();
  };
  EXPECT_EQ(mac_cycles(16), 2 * 18 * 256);
  EXPECT_EQ(mac_cycles(2), 2 * 18 * 32);
}

TEST(Npu, CutsColumnsAndChannelsWhereNvdlasCompilerWouldFail) {
  const Result wide =
      run_on("nv_small", "input x f32[1,256,8,1024]\ny = Conv(x, f32[8,256,3,3]) pads=1");
  EXPECT_THAT(wide.layers.text(0, "mapping"), HasSubstr("columns"));
  EXPECT_EQ(wide.ext_write.count(), 8 * 8 * 1024);
  const Result deep =
      run_on("nv_small", "input x f32[1,4096,8,8]\ny = Conv(x, f32[8,4096,3,3]) pads=1");
  EXPECT_THAT(deep.layers.text(0, "mapping"), HasSubstr("channels"));
  // All pieces but the last write sums of 32 bits.
  EXPECT_EQ(deep.ext_write.real(), 8 * 64 * (1 + 4 * (deep.number("hardware_layers") - 1)));
}

const std::string kAroundASoftmax =
    "input x f32[1,64,16,16]\na = Conv(x, f32[64,64,1,1])\ns = Softmax(a) axis=1\ny = Conv(s, "
    "f32[64,64,1,1])";

TEST(NpuFallback, EachHandOffPaysForItsLaunchItsLayoutAndItsTripThroughMemory) {
  const Result result = run_on("npu_dsp", kAroundASoftmax,
                               {"clock=1GHz", "hand_off.launch=10us", "hand_off.layout=1GB/s"});
  constexpr int64_t map = 64 * 16 * 16;
  EXPECT_EQ(result.number("hand_offs"), 2);
  EXPECT_NEAR(result.category("hand_off").real(), 2 * (10'000 + map), 2);
  EXPECT_EQ(result.ext_write.count(), 3 * map);
  const Table& fell = *result.table("fallbacks");
  ASSERT_EQ(fell.rows.size(), 1);
  EXPECT_EQ(fell.text(0, "type"), "Softmax");
  EXPECT_EQ(fell.number(0, "cycles"), result.category("fallback").real());
  EXPECT_EQ(fell.number(0, "hand_off_cycles"), result.category("hand_off").real());
  EXPECT_EQ(result.operators.number(1, "breakdown.hand_off"), result.category("hand_off").real());
  const CheckReport checked = check(load_config("npu_dsp"), network(kAroundASoftmax));
  EXPECT_THAT(mapped(checked.operators, [](const OperatorVerdict& one) { return one.verdict; }),
              ElementsAre(Verdict::native, Verdict::host_only, Verdict::native));
  const Result listed = run_on("npu_dsp", kAroundASoftmax, {"npu.operators=Conv,softmax"});
  EXPECT_EQ(listed.number("hand_offs"), 0);
  EXPECT_EQ(listed.ext_write.count(), map);
  EXPECT_THAT(refusal([] { load_config("npu_dsp", {"npu.operators=Conv Sofmax"}); }),
              HasSubstr("did you mean 'Softmax'"));
}

TEST(NpuFallback, RunsCustomKernelsAndAllElse) {
  const Result result = run_shipped("npu_dsp", "camera_yolo26n");
  EXPECT_THAT(to_csv(*result.table("fallbacks")), HasSubstr("it is a custom kernel"));
  const Result alone = run_shipped("npu_dsp", "resnet18", {"npu.operators="});
  EXPECT_TRUE(alone.category("mac").zero());
  EXPECT_GT(alone.latency_seconds(), real(alone.workload.macs) / (1024 * 1.5e9));
}

TEST(NpuDsp, EachOfItsFeaturesPays) {
  for (const auto& [workload, off] :
       {std::pair("mobilenet_v2", "npu.depthwise_macs=0"), std::pair("yolov8n", "npu.tables=false"),
        std::pair("whisper_tiny_10s_encoder", "npu.activation_products=false"),
        std::pair("resnet50", "ocm.size=0"), std::pair("mobilenet_v2", "buffer.overlap=false")})
    EXPECT_LT(1.05 * run_shipped("npu_dsp", workload, {off}).fps,
              run_shipped("npu_dsp", workload).fps)
        << off;
  const Result rival = run_shipped("npu_dsp", "jet_mlp");
  EXPECT_EQ(rival.machine.peak_macs_per_cycle,
            run_shipped("qc_u", "jet_mlp").machine.peak_macs_per_cycle);
}

TEST(NpuDsp, ASlowerDepthwiseUnitSwitchesNoMoreAndAFasterLoadIsNoSlower) {
  const auto buffer_energy = [](const std::string& macs) {
    const Result result = run_shipped("npu_dsp", "mobilenet_v2", {"npu.depthwise_macs=" + macs});
    return result.table("energy")->at(1, "mj_per_frame");
  };
  EXPECT_NEAR(std::get<double>(buffer_energy("512")), std::get<double>(buffer_energy("2048")),
              1e-9);
  EXPECT_GE(run_shipped("npu_dsp", "mobilenet_v2", {"array.kernel_loads=64"}).fps,
            0.99 * run_shipped("npu_dsp", "mobilenet_v2").fps);
}

TEST(NpuFallback, OnlyTheSliceThatItReadsIsLaidOutAnew) {
  const Result result = run_on(
      "nv_large",
      "input x f32[1,512,32,32]\nr = Relu(x)\ns = Slice(r) starts=0 ends=1 axes=1\ny = Softmax(s)",
      {"hand_off.launch=0", "hand_off.layout=1GB/s"});
  EXPECT_NEAR(result.category("hand_off").real(), 32 * 32, 1);
}

TEST(Npu, ABatchThatIsSkippedTakesAsLongAsOneThatIsSimulated) {
  const Workload workload = load_workload("small_cnn", batch_of(7));
  const Result skipped = run(load_config("npu_dsp"), workload);
  const Result full = run_monitored(load_config("npu_dsp"), workload);
  EXPECT_NEAR(skipped.cycles.real(), full.cycles.real(), 7);
  EXPECT_EQ(skipped.ext_read, full.ext_read);
}

TEST(Npu, ABatchThatIsSkippedHasTheTablesAndThePeakOfOneThatIsSimulated) {
  const Workload workload = load_workload("yolo26n", batch_of(3));
  const Result skipped = run(load_config("npu_dsp"), workload);
  const Result full = run_monitored(load_config("npu_dsp"), workload);
  for (size_t row = 0; row < full.layers.rows.size(); ++row)
    EXPECT_NEAR(skipped.layers.number(row, "cycles"), full.layers.number(row, "cycles"), 12) << row;
  EXPECT_NEAR(skipped.table("fallbacks")->number(0, "share"),
              full.table("fallbacks")->number(0, "share"), 1e-4);
  EXPECT_NEAR(skipped.number("power.peak_mw") / full.number("power.peak_mw"), 1, 1e-3);
}

TEST(Npu, OtherSpellingsOfAnOperatorCostTheSame) {
  const std::string start = "input x f32[1,64,16,16]\nc = Conv(x, f32[64,64,1,1])\n";
  for (const char* config : {"nv_large", "npu_dsp"})
    EXPECT_EQ(run_on(config, start + "y = Sum(c, x)").cycles,
              run_on(config, start + "y = Add(c, x)").cycles);
  const std::string norm =
      "input x f32[1,64,256]\nm = ReduceMean(x) axes=-1\nd = Sub(x, m)\ns = Mul(d, d)\n"
      "v = ReduceMean(s) axes=-1\ne = Add(v, f32[1])\nr = Sqrt(e)\ny = Div(d, r)";
  EXPECT_FALSE(run_on("npu_dsp", norm).category("fallback").zero());
  EXPECT_TRUE(run_on("npu_dsp", norm, {"npu.more_operators=LayerNormalization"})
                  .category("fallback")
                  .zero());
}

TEST(NpuDsp, ADepthwiseLayerTakesAPassForEachKernelOfAChannel) {
  const auto array_cycles = [](const std::string& kernels, const std::string& macs) {
    return run_on("npu_dsp",
                  "input x f32[1,256,16,16]\ny = Conv(x, f32[" + kernels + ",1,3,3]) group=256",
                  {"npu.depthwise_macs=" + macs})
        .category("mac")
        .real();
  };
  EXPECT_NEAR(array_cycles("512", "2048"), 2 * array_cycles("256", "2048"), 2);
  // So few MACs would be slower than weights of zero.
  EXPECT_EQ(array_cycles("256", "16"), array_cycles("256", "0"));
}

TEST(NpuFallback, ReadsAgainWhatItsMemoryCannotHold) {
  const auto read = [](const std::string& lines, const std::string& memory) {
    return run_on("npu_dsp", lines, {"npu.operators=", "fallback.memory=" + memory})
        .ext_read.count();
  };
  const std::string product = "input x f32[256,512]\ny = MatMul(x, f32[512,1024])";
  EXPECT_EQ(read(product, "256KiB"), 256 * 512 + 512 * 1024);
  EXPECT_EQ(read(product, "64KiB"), 256 * 512 + 4 * 512 * 1024);
  // Tiles of 64 x 64 sums.
  EXPECT_EQ(read(product, "32KiB"), 16 * 256 * 512 + 4 * 512 * 1024);
  const std::string steps =
      "input x f32[10,1,8]\ny = LSTM(x, f32[1,1024,8], f32[1,1024,256]) hidden_size=256";
  EXPECT_EQ(read(steps, "64KiB") - read(steps, "1MiB"), 9 * 1024 * 256);
}

TEST(Npu, CoresShareTheDdr) {
  const double one = run_shipped("nv_large", "resnet18", {"ddr.read_bandwidth=8GB/s"}).fps;
  const Result four = run_shipped("nv_large", "resnet18", {"ddr.read_bandwidth=8GB/s", "cores=4"});
  EXPECT_GT(four.fps, one);
  EXPECT_GT(four.ext_read.real() / four.latency_seconds(), 0.9 * 8e9);
  EXPECT_LE(four.ext_read.real() / four.latency_seconds(), 8e9);
}

TEST(NpuScenario, AnUrgentJobPreEmptsBetweenLayersAndTheOtherSavesItsMaps) {
  const ScratchFolder folder;
  const auto scheduled = [&](bool preempts, bool in_full) {
    const Scenario scenario = load_scenario(folder.write(
        "s.yaml",
        fmt::format(
            "preempt: {}\nstreams:\n  - {{name: slow, workload: resnet50, rate: 100, priority: "
            "1}}\n"
            "  - {{name: urgent, workload: small_cnn, rate: 100, phase: 100us, priority: 2}}\n",
            preempts)));
    Harness::Options options;
    options.checks_protocol = in_full;
    Harness harness(options);
    return run(load_config("npu_dsp"), scenario, harness);
  };
  const Result patient = scheduled(false, false);
  const Result preempting = scheduled(true, false);
  EXPECT_NEAR(patient.layers.number(0, "alone_ms"),
              1e3 * run_shipped("npu_dsp", "resnet50").latency_seconds(), 1e-5);
  EXPECT_LT(2 * preempting.layers.number(1, "worst_latency_ms"),
            patient.layers.number(1, "worst_latency_ms"));
  EXPECT_GT(preempting.layers.number(0, "preemptions"), 0);
  EXPECT_GT(preempting.layers.number(0, "ddr_bytes_per_job"),
            patient.layers.number(0, "ddr_bytes_per_job") + 100'000);
  EXPECT_EQ(total_of(preempting.breakdown), preempting.cycles);
  EXPECT_NEAR(scheduled(true, true).fps / preempting.fps, 1, 1e-3);
}

std::vector<std::string> random_npu(Dice& dice) {
  const int64_t atom = int64_t{4} << dice.between(0, 3);
  std::vector<std::string> keys{fmt::format("atom={}", atom),
                                fmt::format("array.channels={}", atom * dice.between(1, 4)),
                                fmt::format("array.kernels={}", atom * dice.between(1, 3)),
                                fmt::format("array.pixels={}", dice.between(1, 4)),
                                fmt::format("array.kernel_loads={}", dice.between(1, 3)),
                                fmt::format("cores={}", dice.pick<int>({1, 1, 2, 3})),
                                fmt::format("buffer.banks={}", dice.between(2, 32)),
                                fmt::format("buffer.entries={}", dice.between(16, 512)),
                                fmt::format("output_stage.operand_queue={}", dice.between(4, 256)),
                                fmt::format("ocm.size={}KiB", dice.between(0, 512)),
                                fmt::format("npu.depthwise_macs={}", dice.pick<int>({0, 16, 300})),
                                fmt::format("fallback.memory={}KiB", dice.between(4, 256)),
                                fmt::format("ddr.read_bandwidth={}GB/s", dice.between(1, 200))};
  for (const char* flag : {"buffer.overlap", "npu.tables", "npu.activation_products",
                           "compiler.fuse_pooling", "fetch.stalls"})
    keys.push_back(fmt::format("{}={}", flag, dice.chance(60)));
  if (dice.chance(15)) keys.emplace_back("ddr.device=lpddr4x_4266");
  return keys;
}

TEST(NpuLaws, HoldForRandomNetworksOnRandomChips) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Config config = load_config(dice.chance(70) ? "npu_dsp" : "nv_large", random_npu(dice));
    const Workload workload =
        seed % 3 == 0   ? random_network_of_any_kind(seed)
        : seed % 3 == 1 ? random_network(seed)
                        : traced(replaced(random_trace_of_blocks(seed), "gpnpu-trace", "#"));
    const Result result = run_monitored(config, workload);
    expect_common_laws(result);
    EXPECT_EQ(layer_sum(result, "cycles"), result.cycles.count());
    EXPECT_EQ(layer_sum(result, "ext_read_bytes") * config.count("cores"), result.ext_read.count());
    EXPECT_LE(result.ext_read.real(), result.latency_seconds() * result.machine.external_rate);
    EXPECT_LE(result.number("memory.ocm_peak_bytes"), config.number("ocm.size"));
    EXPECT_GT(result.number("power.average_mw"), 0);
    if (seed % 3 == 1) {
      EXPECT_EQ(run_monitored(config, random_network(seed, "other")).cycles, result.cycles);
    }
  }
}

TEST(NpuLaws, MoreHardwareIsNeverSlower) {
  for (const char* name : {"resnet18", "yolov8n", "vit_tiny"})
    expect_more_is_never_slower(
        load_config("npu_dsp"), load_workload(name),
        {"clock", "buffer.banks", "fetch.width", "output_stage.width", "pooling.width", "ocm.size",
         "fallback.lanes", "ddr.read_bandwidth", "ddr.write_bandwidth"});
}

}  // namespace
}  // namespace npusim
