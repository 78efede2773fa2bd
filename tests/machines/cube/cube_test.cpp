#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

TEST(Cube, OneConvolutionWorkedOutByHand) {
  const Result result =
      run(default_config("cube", {"cores=1", "cost.issue=0", "fusion.any_shape=true"}),
          network("input x f16[1,3,16,16]\ny = Conv(x, f16[20,3,3,3]) pads=1"));
  // 3 channels take a block of 16, and 20 filters two: 16 x 2 x 9 blocks.
  EXPECT_NEAR(result.category("cube").real(), 16 * 2 * 9, 4);
  EXPECT_EQ(result.ext_read, Bytes(2 * (3 * 256 + 32 * 16 * 9)));
  EXPECT_EQ(result.ext_write, Bytes(2 * 20 * 256));
  EXPECT_EQ(result.number("kernels"), 2);
  // Unfused, the padded result is written and read once more.
  EXPECT_EQ(result.number("fusion_gain.bytes"), 2 * 2 * 32 * 256);
}

TEST(Cube, ARecurrentLayerReadsItsWeightsAtTheirStoredWidth) {
  const auto read = [](const std::string& precision) {
    return run(default_config("cube"), network("input x f32[4,1,512]\ny = LSTM(x, f32[1,2048,512], "
                                               "f32[1,2048,512]) hidden_size=512 precision=" +
                                               precision))
        .ext_read.real();
  };
  // Four bits in place of sixteen, and a scale for each 128 weights.
  EXPECT_NEAR(read("w4a16") / read("fp16"), 0.25 + 1.0 / 128, 0.02);
}

TEST(Cube, AllListedShapesFuseAndWithoutFusionAllIsDearer) {
  const Result fused = run_shipped("ascend310p", "sdxl_convs");
  const Result unfused = run_shipped("ascend310p", "sdxl_convs", {"fusion.enabled=false"});
  ASSERT_EQ(fused.tables[0].rows.size(), 47);
  ASSERT_EQ(unfused.tables[0].rows.size(), 47);
  for (size_t row = 0; row < 47; ++row) {
    EXPECT_EQ(fused.tables[0].at(row, "fused"), Value(true));
    EXPECT_EQ(unfused.tables[0].at(row, "fused"), Value(false));
    EXPECT_GT(std::get<int64_t>(fused.tables[0].at(row, "cycles_saved")), 0) << row;
  }
  EXPECT_EQ(fused.number("fusion_gain.cycles"), (unfused.cycles - fused.cycles).real());
  EXPECT_GT(unfused.ext_read + unfused.ext_write, fused.ext_read + fused.ext_write);
}

TEST(Cube, APrimeBatchTakesNoLongerThanTheNextRoundOne) {
  const auto cycles = [](int64_t batch) {
    ReadOptions options;
    options.batch = batch;
    return run(load_config("ascend310p", {"compiler.slice_batch=true"}),
               load_workload("resnet18", options))
        .cycles;
  };
  EXPECT_LE(cycles(31), cycles(32));
}

TEST(Cube, DoubleBuffersOverlapThePipes) {
  EXPECT_GT(run_shipped("ascend310p", "resnet18", {"compiler.double_buffer=false"}, batch_of(8))
                .cycles.real(),
            1.1 * run_shipped("ascend310p", "resnet18", {}, batch_of(8)).cycles.real());
}

TEST(Cube, ASwitchFileLiesBesideItsConfig) {
  const ScratchFolder folder;
  folder.write("off.cfg", "ALL:off\nConvBatchnormFusionPass:off\n");
  const Result result =
      run(load_config(folder.write("c.yaml", "base: ascend310p\nfusion: {switch_file: off.cfg}")),
          load_workload("resnet18"));
  EXPECT_EQ(result.cycles, run_shipped("ascend310p", "resnet18", {"fusion.enabled=false"}).cycles);
  EXPECT_THAT(result.notes,
              testing::Contains(HasSubstr("not modelled: 'ConvBatchnormFusionPass'")));
}

std::vector<std::string> kernels_of(const Result& result) {
  std::vector<std::string> types;
  for (size_t row = 1; row < result.layers.rows.size(); ++row)
    types.push_back(to_text(result.layers.at(row, "op_type"), Style::text));
  return types;
}

Result on_ascend(const std::string& lines, const std::vector<std::string>& overrides = {},
                 int64_t batch = 1) {
  return run(load_config("ascend310p", overrides), network(lines, batch_of(batch)));
}

TEST(Cube, MatricesStayInBlocksUnlessTheirRowsAreUnaligned) {
  const auto scores = [](int keys) {
    return on_ascend(
        fmt::format("input q f16[1,8,256,64]\ns = MatMul(q, f16[64,{0}])\nw = Softmax(s)\ny = "
                    "MatMul(w, f16[{0},64])",
                    keys));
  };
  EXPECT_THAT(kernels_of(scores(208)),
              ElementsAre("TransData", "MatMul", "Softmax", "MatMul", "TransData"));
  EXPECT_THAT(kernels_of(scores(197)), ElementsAre("TransData", "MatMul", "TransData", "Softmax",
                                                   "TransData", "MatMul", "TransData"));
  EXPECT_GT(scores(197).category("vector"), scores(208).category("vector") * 4);
  EXPECT_THAT(kernels_of(on_ascend("input x f16[1,1,512]\ny = MatMul(x, f16[512,1000])")),
              ElementsAre("MatMul"));
}

TEST(Cube, MishIsOneOperatorHoweverItIsSpelt) {
  const std::string conv = "input x f16[1,32,64,64]\nc = Conv(x, f16[32,32,3,3])\n";
  const Result spelt = on_ascend(conv + "p = Softplus(c)\nt = Tanh(p)\ny = Mul(t, c)");
  EXPECT_THAT(kernels_of(spelt), testing::Contains("Conv2D+Mish"));
  EXPECT_EQ(spelt.cycles, on_ascend(conv + "y = Mish(c)").cycles);
  expect_common_laws(spelt);
}

TEST(Cube, TheAiCpuTakesALargeTopKAndTheIndicesThatItMakes) {
  const auto on_the_cpu = [](int k, int64_t batch) {
    const Result result = on_ascend(
        fmt::format("input x f16[1,8000]\nt = TopK(x) k={}\ny = Mod(t@1, i64[]{{80}})", k),
        {"aicpu.element=10ns"}, batch);
    expect_common_laws(result);
    return result.parts.empty() ? 0 : result.number("launch.ai_cpu") / 1060;
  };
  EXPECT_NEAR(on_the_cpu(300, 1), 2 * 50 + 83, 0.01);
  EXPECT_NEAR(on_the_cpu(300, 4), 2 * 50 + 83, 0.01);
  EXPECT_NEAR(on_the_cpu(300, 5), 2 * 50 + 2 * 83, 0.01);
  EXPECT_EQ(on_the_cpu(50, 1), 0);
}

TEST(Cube, WeightsStayInWhatResultsLeaveOfTheL2) {
  const std::string layer = "input x f16[1,4096]\ny = MatMul(x, f16[4096,4096])";
  const Result kept = on_ascend(layer);
  EXPECT_EQ(kept.number("memory.resident_weight_bytes"), 14 * kMiB);
  EXPECT_EQ(kept.ext_read + Bytes(14 * kMiB),
            on_ascend(layer, {"compiler.resident_weights=false"}).ext_read);
  EXPECT_TRUE(kept.warnings.empty());
  EXPECT_EQ(on_ascend(layer, {"ddr.efficiency=0.991"}).warnings.at(0).kind, "ideal-dram");
}

TEST(CubeLaws, MoreHardwareIsNeverSlower) {
  for (const char* name : {"yolo26n", "resnet50", "vit_base"})
    expect_more_is_never_slower(
        load_config("ascend310p"), load_workload(name),
        {"cores", "l1.size", "l0a.size", "l0b.size", "l0c.size", "ub.size", "l2.size",
         "vector.lanes", "l2.read_width", "ddr.bandwidth", "clock"});
}

TEST(CubeLaws, HoldForRandomNetworksOnRandomChips) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Config config =
        default_config("cube", {fmt::format("cores={}", dice.between(1, 10)),
                                fmt::format("l1.size={}KiB", dice.between(64, 1024)),
                                fmt::format("ub.size={}KiB", dice.between(8, 256)),
                                fmt::format("l2.size={}KiB", dice.between(0, 4096)),
                                fmt::format("ddr.bandwidth={}GB/s", dice.between(1, 400)),
                                fmt::format("compiler.double_buffer={}", dice.chance(70)),
                                fmt::format("compiler.small_channel={}", dice.chance(30)),
                                fmt::format("fusion.any_shape={}", dice.chance(50))});
    const Result result = run_monitored(config, random_network(seed));
    expect_common_laws(result);
    EXPECT_EQ(layer_sum(result, "cycles"), result.cycles.count());
    EXPECT_LE((result.ext_read + result.ext_write).real(),
              result.latency_seconds() * config.number("ddr.bandwidth"));
    EXPECT_LE(result.number("memory.l2_peak_bytes"), config.number("l2.size"));
    EXPECT_EQ(run(config, random_network(seed, "other")).cycles, result.cycles);
  }
}

TEST(CubeLaws, EveryKeyMovesSomeOutput) {
  const Workload workload = network(
      "input x f32[1,3,96,96]\nc = Conv(x, f32[256,3,3,3]) pads=1\ns = Sigmoid(c)\ny = Conv(s, "
      "f32[256,256,3,3])\ninput t f32[1,40,100]\nm = MatMul(t, f32[100,100])\nk = TopK(m) "
      "k=70\noutput k@0\noutput y",
      batch_of(4));
  expect_every_key_matters(default_config("cube", {"ddr.background=40GB/s"}),
                           [&](const Config& config) { return run(config, workload).cycles; },
                           {"compiler.resident_weights", "compiler.least_prefill_chunk",
                            "compiler.largest_prefill_chunk", "compiler.prefill_margin",
                            "compiler.prefill_traffic_price", "compiler.kept_share"});
}

TEST(Cube, EachUnalignedRowAddsItsCycles) {
  const auto added = [](int row) {
    const Workload workload =
        network(fmt::format("input x f16[1,64,32,{}]\ny = Transpose(x) perm=[0,2,1,3]", row));
    const auto vector = [&](const char* cost) {
      return run(default_config("cube", {"cores=1", cost}), workload)
          .statistics.number("chip.vector_busy");
    };
    return vector("cost.unaligned_row=100") - vector("cost.unaligned_row=0");
  };
  EXPECT_EQ(added(208), 0);
  EXPECT_NEAR(added(197) / (64 * 32), 100, 2);
  // At most one element a cycle, with the usual three passes.
  EXPECT_NEAR(added(49) / (64 * 32), 49 * 125 / 128.0, 1);
}

TEST(Cube, MapsOfOneFrameAreJoinedWithoutAKernel) {
  const auto joins = [](int64_t batch) {
    const Result result =
        run(load_config("ascend310p"),
            network("input x f32[1,16,8,8]\na = Conv(x, f32[16,16,1,1])\nb = Conv(x, "
                    "f32[32,16,1,1])\nc = Concat(a, b) axis=1\ny = Conv(c, f32[16,48,1,1])",
                    batch_of(batch)));
    int64_t found = 0;
    for (size_t row = 0; row < result.layers.rows.size(); ++row)
      found += result.layers.text(row, "name") == "c" ? 1 : 0;
    return found;
  };
  EXPECT_EQ(joins(1), 0);
  EXPECT_EQ(joins(2), 1);
}

TEST(Cube, TheTextSaysWhyAMatchWasNotFused) {
  EXPECT_THAT(to_text(run_shipped("ascend310p", "sdxl_chains")),
              AllOf(HasSubstr("Not fused"), HasSubstr("its shape is not on the list of 47")));
}

TEST(Cube, TheStartUpIsARowOfItsOwn) {
  const Result result = run_shipped("ascend310p", "resnet18");
  EXPECT_EQ(result.layers.at(0, "name"), Value("(start-up)"));
  EXPECT_NEAR(std::get<double>(result.layers.at(0, "task_duration_us")),
              1e6 * load_config("ascend310p").number("task.model_start"), 0.01);
  const Result without = run_shipped("ascend310p", "resnet18", {"task.model_start=0"});
  EXPECT_EQ(result.layers.at(1, "cycles"), without.layers.at(0, "cycles"));
  EXPECT_EQ(result.hardware_layers, count_of(without.layers.rows));
}

}  // namespace
}  // namespace npusim
