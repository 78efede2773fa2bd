#include "driver/checking.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

ReadOptions at_heads(int64_t frames = 1) {
  ReadOptions options = batch_of(frames);
  options.end_nodes = {"auto"};
  return options;
}

TEST(Dataflow, OneLayerWorkedOutByHand) {
  const Config config = default_config(
      "dataflow", {"clusters=1", "cluster.subclusters=1", "stream.efficiency=1",
                   "controller.frame_setup=0.1ms", "rate.dense=56", "rate.tile_start=5"});
  const Result result = run(config, network("input x f32[1,7,10,16]\ny = Conv(x, f32[8,7,1,1])"));
  // A row is 2 tiles of 64 MACs, 7 deep, at 56 MACs a cycle and 5 cycles more. The set-up is 0.1 ms
  // at 400 MHz.
  EXPECT_EQ(result.layers.at(0, "cycles"), Value(int64_t{10 * 2 * (8 + 5)}));
  EXPECT_NEAR(result.category("frame_setup").real(), 40'000, 1);
  EXPECT_EQ(result.ext_read, Bytes(7 * 160));
  EXPECT_EQ(result.ext_write, Bytes(8 * 160));
  EXPECT_EQ(result.category("weight_loading"), Cycles());
}

TEST(Dataflow, TheLinkDoesNotMoveTheCuts) {
  EXPECT_EQ(run_shipped("hailo8_pi5", "vit_base").number("allocation.contexts"),
            run_shipped("hailo8", "vit_base").number("allocation.contexts"));
}

TEST(Dataflow, AnUnreadOperatorIsTheHostsAndAFinding) {
  Workload workload = network("input x f32[1,7,10,16]\ny = Conv(x, f32[8,7,1,1])");
  workload.unread = {{"nms", "NonMaxSuppression", false}, {"boxes", "Gather", true}};
  const Config config = load_config("hailo8", {"controller.frame_setup=0.1ms"});
  const Result result = run(config, workload);
  EXPECT_EQ(result.scope, "chip only");
  EXPECT_EQ(result.tables[0].at(0, "bottleneck"), Value(std::string("y, in its frame set-up")));
  const CheckReport report = check(config, workload);
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].operator_name, "nms");
}

TEST(Dataflow, ASaturatedLinkSetsTheRate) {
  const Config config = default_config("dataflow", {"link.lanes=1"});
  const Result result = run(config, network("input x f32[1,8,512,512]\ny = Conv(x, f32[1,8,1,1])"));
  const double rate = 8e9 * 128 / 130 / 8 * 256 / 280;
  // Half of each burst of writes holds the reads up.
  EXPECT_NEAR(result.fps, rate / ((8 + 0.5) * 512 * 512), 0.5);
  EXPECT_NEAR(result.number("link_load"), 1, 0.002);
  EXPECT_NEAR(result.number("traffic.ext_read_bytes_per_second"), rate * 8 / 8.5, 1e6);
  EXPECT_GT(result.category("link_wait") + result.category("streaming"), result.cycles * 9 / 10);
  EXPECT_EQ(result.tables[0].at(0, "bottleneck"), Value(std::string("link, from the host")));
}

TEST(Dataflow, ReadsWaitBehindWritesUnlessEnoughAreUnderWay) {
  const auto with = [](const std::string& ahead) {
    return run(default_config("dataflow", {"link.lanes=1", "link.reads_ahead=" + ahead}),
               network("input x f32[1,8,512,512]\ny = Conv(x, f32[8,8,1,1])"));
  };
  const Result independent = with("4KiB");
  const Result waiting = with("1KiB");
  EXPECT_NEAR(independent.fps / waiting.fps, 1.75, 0.02);
  EXPECT_EQ(waiting.tables[0].text(0, "bottleneck"), "link, both ways");
}

TEST(Dataflow, ASwitchTakesLongerForEachController) {
  const Result result = run_shipped(
      "hailo8", "resnet18",
      {"compiler.contexts=2", "context.switch_time=100us", "context.controller_time=10us"});
  const double controllers =
      result.tables[0].number(0, "controllers") + result.tables[0].number(1, "controllers");
  EXPECT_NEAR(result.category("switching").real(), 400 * (2 * 100 + 10 * controllers), 2);
}

TEST(Dataflow, APreluOfASumIsThreeLayers) {
  const auto pieces = [](const std::string& last) {
    return run(default_config("dataflow"),
               network("input x f32[1,8,8,8]\nc = Conv(x, f32[8,8,1,1])\n" + last))
        .number("allocation.pieces");
  };
  EXPECT_EQ(pieces("y = PRelu(c, f32[8,1,1])"), 1);
  EXPECT_EQ(pieces("s = Add(c, x)\ny = PRelu(s, f32[1])"), 1);
  EXPECT_EQ(pieces("s = Add(c, x)\ny = PRelu(s, f32[8,1,1])"), 1 + 3);
}

TEST(Dataflow, ASoftmaxIsSplitOnlyWhereNoPieceHoldsItsScores) {
  const auto pieces = [](int queries) {
    return run(default_config("dataflow"),
               network(fmt::format("input x f32[1,{},512]\ny = Softmax(x)", queries)))
        .layers.number(0, "pieces");
  };
  EXPECT_EQ(pieces(4096), 1);
  EXPECT_GT(pieces(8192), 1);
}

TEST(Dataflow, UnconnectedPartsShareTheLink) {
  const Result result = run(load_config("hailo8_pi5"), traced(R"(
    input a f32[1,2,16,16]
    input b f32[1,2048]
    x = Concat(a, a, a, a) axis=1
    z = Relu(x)
    w = Neg(x)
    y = Concat(b, b) axis=1
    output z
    output w
    output y)"));
  EXPECT_NEAR(result.fps * result.number("units.link_write") / result.machine.clock.real(), 1,
              0.01);
}

TEST(Dataflow, ALinkThatWasSetIsNamedAndItsIntervalHoldsAFullLane) {
  const Result set = run_shipped("hailo8", "yolov8n", {"link.lanes=1"}, at_heads());
  const Result shipped_config = run_shipped("hailo8_pi5", "yolov8n", {}, at_heads());
  EXPECT_EQ(set.fps, shipped_config.fps);
  constexpr double measured = 415;
  for (const Result& result : {set, shipped_config})
    EXPECT_TRUE(result.fps_interval.value_or(Interval{}).holds(measured));
  EXPECT_THAT(to_text(set), HasSubstr("Gen3 x1 is not the link"));
  EXPECT_THAT(to_text(shipped_config), Not(HasSubstr("is not the link")));
  EXPECT_NEAR(set.fps / measured, 1, 0.2);
  EXPECT_EQ(run_shipped("hailo8_pi5_gen2", "resnet50").fps,
            run_shipped("hailo8_pi5", "resnet50", {"link.generation=2"}).fps);
}

TEST(Dataflow, TheSmallerDetectorIsSlowerBecauseItIsCut) {
  const Result small = run_shipped("hailo8", "yolo11n", {}, at_heads());
  const Result large = run_shipped("hailo8", "yolov8s");
  EXPECT_GT(large.fps, 2 * small.fps);
  EXPECT_THAT(to_text(small),
              AllOf(HasSubstr("Cut by            controllers"), HasSubstr("Near the cliff"),
                    HasSubstr("Gen3 x4"), Not(HasSubstr("chip only"))));
  EXPECT_GT(small.number("cliff.fps"), 2 * small.fps);
}

TEST(Dataflow, ABatchSpreadsTheSwitchesAndDoesNothingForOneContext) {
  EXPECT_EQ(run_shipped("hailo8", "resnet18").fps,
            run_shipped("hailo8", "resnet18", {}, batch_of(8)).fps);
  const Result one = run_shipped("hailo8", "yolo11n", {}, at_heads());
  const Result eight = run_shipped("hailo8", "yolo11n", {}, at_heads(8));
  EXPECT_NEAR(eight.category("switching").real(), one.category("switching").real(), 4);
  EXPECT_GT(eight.fps, 2 * one.fps);
}

TEST(Dataflow, PinsTheContextsOrSaysWhyNot) {
  for (const int count : {1, 2, 5})
    EXPECT_EQ(run_shipped("hailo8", "resnet18", {fmt::format("compiler.contexts={}", count)})
                  .tables[0]
                  .rows.size(),
              count);
  EXPECT_THAT(
      refusal<CannotRun>([] { run_shipped("hailo8", "vit_base", {"compiler.contexts=2"}); }),
      AllOf(HasSubstr("does not fit in 2 contexts"), HasSubstr("controllers")));
}

TEST(Dataflow, AnUncutDetectorIsTimedUpToARefusalAndSuggestsTheCut) {
  const Result whole = run_shipped("hailo8", "yolov8n");
  EXPECT_THAT(to_text(whole), AllOf(Not(HasSubstr("chip only")), HasSubstr("assumed cost"),
                                    HasSubstr("--end-nodes auto")));
  EXPECT_GT(whole.hardware_layers,
            run_shipped("hailo8", "yolov8n", {}, at_heads()).hardware_layers);
  EXPECT_THAT(to_text(run_shipped("hailo8", "yolo26n")),
              AllOf(HasSubstr("chip only"), HasSubstr("2 TopK"), HasSubstr("--end-nodes auto")));
  EXPECT_EQ(load_workload("yolov8s-seg", at_heads()).graph.outputs().size(), 10);
  EXPECT_EQ(load_workload("squeezenet1_1", at_heads()).hash, load_workload("squeezenet1_1").hash);
}

TEST(Dataflow, NoSplitBeatsTheStreamsPort) {
  const Workload wide = network(
      "input x f32[1,1,156,240]\nc = Conv(x, f32[64,1,5,5]) pads=2\ny = Conv(c, f32[8,64,1,1])");
  for (const char* clusters : {"clusters=4", "clusters=16"}) {
    const Result result =
        run(default_config("dataflow", {clusters, "stream.efficiency=0.75"}), wide);
    EXPECT_NEAR(result.fps, 400e6 * 6 / (156 * 240 * 64), 0.5) << clusters;
    EXPECT_EQ(result.category("frame_setup"), Cycles());
  }
}

TEST(Dataflow, ADepthToSpaceMovesOneColumnAWord) {
  const Result result = run(default_config("dataflow", {"stream.efficiency=1"}),
                            network("input x f32[1,16,40,40]\ny = DepthToSpace(x) blocksize=4"));
  EXPECT_EQ(result.layers.at(0, "cycles"), Value(int64_t{160 * 160}));
}

TEST(Dataflow, MergesSmallLayersOnlyWhereControllersRunOut) {
  const auto chain = [](const std::string& activation, const std::string& setting) {
    std::string lines = "input x0 f32[1,8,16,16]\n";
    for (int i = 0; i < 18; ++i)
      lines += fmt::format("c{1} = Conv(x{0}, f32[8,8,3,3]) pads=1\nx{1} = {2}(c{1})\n", i, i + 1,
                           activation);
    return run(default_config("dataflow", {"clusters=1", setting}),
               network(lines + "y = Identity(x18)"));
  };
  const Result merged = chain("Relu", "compiler.merge=true");
  EXPECT_EQ(merged.number("allocation.contexts"), 1);
  // 18 layers and two channels on 16 controllers.
  EXPECT_EQ(merged.number("allocation.merges"), 4);
  EXPECT_EQ(merged.number("allocation.pieces"), 18);
  EXPECT_GT(chain("Relu", "compiler.merge=false").number("allocation.contexts"), 1);
  EXPECT_GT(chain("Sigmoid", "compiler.merge=true").number("allocation.contexts"), 1);
  EXPECT_EQ(chain("Relu", "cluster.controllers=128").number("allocation.merges"), 0);
}

TEST(Dataflow, ALongSkipWaitsInTheHostsMemory) {
  const Workload gated = network(
      "input x f32[1,4,256,256]\nc = Conv(x, f32[64,4,1,1])\ng = GlobalAveragePool(c)\nm = Mul(c, "
      "g)\ny = Conv(m, f32[4,64,1,1])");
  const Result spilled = run_monitored(default_config("dataflow", {"clusters=1"}), gated);
  EXPECT_EQ(spilled.number("allocation.contexts"), 1);
  EXPECT_EQ(spilled.number("allocation.portals"), 1);
  EXPECT_EQ(spilled.ext_write, Bytes((64 + 4) * 256 * 256));
  EXPECT_EQ(spilled.ext_read, spilled.ext_write);
  EXPECT_GT(run(default_config("dataflow", {"clusters=1", "compiler.spill=false"}), gated)
                .number("allocation.contexts"),
            1);
  EXPECT_EQ(run(default_config("dataflow"), gated).ext_write, Bytes(4 * 256 * 256));
}

TEST(Dataflow, ANormTakesItsControllersAndStillFitsASmallChip) {
  const auto pieces = [](const char* clusters) {
    return run(default_config("dataflow", {clusters}),
               network("input x f32[1,64,64]\ny = LayerNormalization(x, f32[64])"))
        .number("allocation.pieces");
  };
  EXPECT_EQ(pieces("clusters=8"), 20);
  EXPECT_EQ(pieces("clusters=1"), 6);
}

TEST(DataflowLaws, MoreHardwareIsNeverSlower) {
  for (const char* name : {"yolo26n", "yolov8s", "resnet50", "mobilenet_v2", "vit_base"})
    expect_more_is_never_slower(load_config("hailo8l"), load_workload(name, at_heads()),
                                {"clusters", "cluster.controllers", "cluster.subclusters",
                                 "cluster.memory_units", "stream.width", "link.lanes", "clock"});
}

TEST(DataflowLaws, HoldForRandomNetworksOnRandomChips) {
  int ran = 0;
  for (int seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    const Config config = default_config("dataflow", random_dataflow(seed));
    try {
      const Result result = run_monitored(config, random_network(seed));
      expect_common_laws(result);
      EXPECT_GE(result.fps * result.latency_seconds(), 0.999 * real(result.workload.batch));
      for (size_t row = 0; row < result.layers.rows.size(); ++row)
        EXPECT_LE(real(std::get<int64_t>(result.layers.at(row, "cycles")) - 1) * result.fps,
                  result.machine.clock.real());
      for (const char* direction : {"units.link_read", "units.link_write"})
        EXPECT_LE((result.number(direction) - 1) * result.fps / real(result.workload.batch),
                  1.001 * result.machine.clock.real());
      EXPECT_EQ(run(config, random_network(seed, "other")).cycles, result.cycles);
      ++ran;
    } catch (const CannotRun&) {
      continue;
    }
  }
  EXPECT_GT(ran, 300);
}

TEST(DataflowLaws, EveryKeyMovesSomeOutput) {
  ReadOptions mixed = at_heads();
  mixed.precisions = {{"/model.2/*", Precision::int16}};
  const Workload workload = load_workload("yolo11n", mixed);
  expect_every_key_matters(default_config("dataflow", {"cluster.memory_units=32"}),
                           [&](const Config& config) {
                             Result result = run(config, workload);
                             result.config.clear();
                             result.machine.description.clear();
                             return to_json(result);
                           },
                           {"stream.row_limit", "compiler.norm_nodes", "compiler.merge",
                            "compiler.spill", "compiler.pin_scope"});
}

}  // namespace
}  // namespace npusim
