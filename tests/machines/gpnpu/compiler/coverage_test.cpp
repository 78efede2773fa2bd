#include "machines/gpnpu/program/verify/coverage.hpp"

#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/compiler/lower/lower.hpp"
#include "machines/gpnpu/program/tiles_json.hpp"
#include "support/chips.hpp"
#include "support/helpers.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

using Overrides = std::vector<std::string>;

/// A compiled network, whose coverage holds until a test corrupts it.
struct Covered {
  explicit Covered(const std::string& lines, const Overrides& overrides = {})
      : job(network(lines)),
        chip(read_parameters(config_with(declared_parameters(), overrides))),
        program(compile(job, chip)) {
    verify_coverage(job, chip, program);
  }

  const Region& last() const { return program.regions.back(); }

  void expect_program_breaks(const std::string& rule,
                             const std::function<void(Program&)>& corrupt) const {
    Program corrupted = program;
    corrupt(corrupted);
    EXPECT_THAT(refusal<SimulationError>([&] { verify_coverage(job, chip, corrupted); }),
                AllOf(HasSubstr("region "), HasSubstr("breaks the rule '" + rule + "'")));
  }
  /// Corrupts the last region.
  void expect_breaks(const std::string& rule, const std::function<void(Region&)>& corrupt) const {
    expect_program_breaks(rule, [&](Program& corrupted) { corrupt(corrupted.regions.back()); });
  }

  Workload job;
  Parameters chip;
  Program program;
};

double elements_of(const std::vector<Transfer>& transfers) {
  double sum = 0;
  for (const Transfer& transfer : transfers)
    sum += transfer.bytes.real() / real(transfer.edge.element_bytes);
  return sum;
}

constexpr const char* kPaddedConv = "input x i8[1,64,64,64]\ny = Conv(x, i8[64,64,3,3]) pads=1";
constexpr const char* kBiasedAttention = R"(input q i8[1,4,512,32]
  input x i8[1,4,32,512]
  k = Relu(x)
  v = Relu(q)
  s = MatMul(q, k)
  m = Add(s, i8[4,512,512])
  p = Softmax(m)
  y = MatMul(p, v))";

TEST(GpnpuTiles, PartsOfAnAxisFollowEachOtherByTheirOverlap) {
  const AxisCut cut = AxisCut::whole(40, 3, 2);
  EXPECT_THAT((std::vector{cut.origin_of(0), cut.origin_of(1), cut.origin_of(2)}),
              ElementsAre(0, 13, 26));
  EXPECT_THAT((std::vector{cut.extent_of(0), cut.extent_of(1), cut.extent_of(2)}),
              ElementsAre(15, 15, 14));
  for (int64_t count = 1; count <= 20; ++count) {
    const AxisCut inner{100, 10, 77, count, 4};
    EXPECT_EQ(inner.origin_of(0), 8);
    for (int64_t part = 1; part < count; ++part)
      EXPECT_EQ(inner.origin_of(part - 1) + inner.extent_of(part - 1), inner.origin_of(part) + 4);
    EXPECT_EQ(inner.origin_of(count - 1) + inner.extent_of(count - 1), 79);
  }
}

TEST(GpnpuTiles, ARegionPrintsItsCoordinates) {
  const nlohmann::ordered_json json = tiles_json(Covered(kPaddedConv).last());
  EXPECT_EQ(json["count"], 4);
  EXPECT_EQ(json["main"]["cols"]["count"], 2);
  EXPECT_EQ(json["main"]["cols"]["step"], 32);
  EXPECT_EQ(json["channels"][0]["size"], 64);
}

TEST(GpnpuTiles, AHalosColumnsTakeRowsOfTheirOwnOnlyBesideAFullTile) {
  const auto rows_of_a_channel = [](const Overrides& overrides) {
    const Covered conv(kPaddedConv, overrides);
    const Loops& loops = conv.last().loops;
    EXPECT_EQ(loops.tiles, 4);
    return conv.last().loads[0].edge.rows * real(loops.chunks) / 64;
  };
  // A tile of 32x32 in a corner of the map reads 33x33 pixels.
  EXPECT_DOUBLE_EQ(rows_of_a_channel({}), 33.0 * 33 / 32);
  EXPECT_DOUBLE_EQ(rows_of_a_channel({"array.cols=40"}), 33);
}

TEST(GpnpuTiles, ABiasOfTheScoresCrossesTheEdgeInRowsOfQueries) {
  const Covered attention(kBiasedAttention);
  const Region& region = attention.last();
  ASSERT_EQ(region.tiles.chunks, ChunkAxis::keys);
  EXPECT_GE(region.loads.back().edge.rows * real(region.loops.steps()), 4 * 512 * 512 / 32);
}

TEST(GpnpuTiles, AWindowWithoutPaddingLoadsThePixelsAroundItsOutputs) {
  EXPECT_GE(elements_of(Covered("input x i8[1,8,30,30]\ny = Conv(x, i8[8,8,3,3])").last().loads),
            8 * 30 * 30);
}

TEST(GpnpuTiles, ATransposedConvolutionReachesItsLastRow) {
  const Covered deconv("input x i8[1,8,16,16]\ny = ConvTranspose(x, i8[8,8,3,3]) strides=2");
  EXPECT_EQ(deconv.last().tiles.height, 17);
}

TEST(GpnpuTiles, TwoPartsOfOneInputAreBothLoaded) {
  const Covered gate("input x i8[1,64,128]\ns = Split(x) axis=2 num_outputs=2\ny = Mul(s@0, s@1)");
  EXPECT_EQ(elements_of(gate.last().loads), 64 * 128);
}

TEST(GpnpuTiles, AWindowThatSharesALoadWithAPointwiseKernelKeepsItsHalo) {
  const Workload job = network(R"(input x i8[1,48,13,13]
    a = Conv(x, i8[192,48,1,1])
    b = Conv(x, i8[192,48,3,3]) pads=1
    y = Add(a, b))");
  const Parameters chip = read_parameters(config_with(declared_parameters(), {"array.border=0"}));
  const KernelGraph graph = lower(job.graph, Patterns(job.graph), chip);
  Group group;
  analyze(graph, 0, 2, group);
  ASSERT_EQ(group.loads.size(), 1);
  EXPECT_EQ(overlap_of({chip, graph, true, 1, Bytes(), {}}, group, TapRoute::taps_by_dma).rows, 2);
}

TEST(GpnpuCoverage, RefusesTilesThatMissOrRepeatOutputs) {
  const Covered conv(kPaddedConv);
  conv.expect_breaks("positions", [](Region& region) { --region.tiles.main.rows.end; });
  conv.expect_breaks("positions", [](Region& region) { ++region.tiles.main.cols.begin; });
  conv.expect_breaks("loops", [](Region& region) { --region.loops.tiles; });
  conv.expect_breaks("loops", [](Region& region) { ++region.loops.tiles; });
  conv.expect_breaks("channels", [](Region& region) { region.stages.back().outputs /= 2; });
  conv.expect_breaks("outputs", [](Region& region) { --region.stages.back().channels; });
  conv.expect_breaks("outputs", [](Region& region) { region.branch.slices = 2; });
  conv.expect_breaks("outputs", [](Region& region) {
    region.tiles.height = region.tiles.main.rows.size = region.tiles.main.rows.end = 63;
  });
  conv.expect_breaks("stages", [](Region& region) { region.stages.clear(); });
  conv.expect_program_breaks("frames", [](Program& program) { program.repeats = 2; });
  conv.expect_program_breaks("outputs", [](Program& program) {
    program.regions.push_back(program.regions[0]);
    program.labels.push_back(program.labels[0]);
  });
  conv.expect_program_breaks("outputs", [](Program& program) {
    program.regions.clear();
    program.labels.clear();
  });
}

TEST(GpnpuCoverage, RefusesTilesThatTheArrayOrItsEdgeCannotHold) {
  const Covered conv(kPaddedConv);
  conv.expect_breaks("array", [](Region& region) { region.tiles.main.partitions = 2; });
  conv.expect_breaks("array", [](Region& region) {
    region.tiles.main.rows.count = 1;
    region.loops.tiles = 2;
  });
  conv.expect_breaks("edge", [](Region& region) { region.loads[0].edge.rows *= 32.0 / 33; });
  conv.expect_breaks("edge", [](Region& region) { region.stores[0].edge.rows = 0; });
}

TEST(GpnpuCoverage, RefusesMissingInputsHalosAndStores) {
  const Covered conv(kPaddedConv);
  conv.expect_breaks("inputs", [](Region& region) { region.loads.clear(); });
  conv.expect_breaks("inputs", [](Region& region) { region.loads[0].bytes = Bytes(64 * 64 * 64); });
  conv.expect_breaks("stores", [](Region& region) { region.stores.clear(); });

  const Covered fused(R"(input x i8[1,8,50,50]
    input r i8[1,8,50,50]
    a = Conv(x, i8[8,8,3,3]) pads=1
    b = Conv(a, i8[8,8,3,3]) pads=1
    y = Add(b, r))");
  ASSERT_EQ(fused.program.regions.size(), 1);
  fused.expect_breaks("halo", [](Region& region) { region.tiles.main.cols.overlap = 1; });
  fused.expect_breaks("inputs", [](Region& region) { region.loads.erase(region.loads.begin()); });
  fused.expect_breaks("stages", [](Region& region) { region.stages.erase(region.stages.begin()); });

  Covered borderless(kPaddedConv);
  borderless.chip.border = 0;
  borderless.expect_breaks("halo", [](Region&) {});
}

TEST(GpnpuCoverage, RefusesPackedTilesThatLeaveAGap) {
  const Covered flat("input x i8[1,256,40,40]\ny = Conv(x, i8[256,256,1,1])",
                     {"compiler.packing=true", "array.rows=24", "array.cols=32"});
  ASSERT_TRUE(flat.last().tiles.leftover);
  flat.expect_breaks("positions", [](Region& region) { --region.tiles.main.cols.end; });
  flat.expect_breaks("stages", [](Region& region) { region.leftover_stages.clear(); });
}

TEST(GpnpuCoverage, RefusesSharesThatOverlapOrLeaveAGap) {
  const Covered split("input x i8[1,64,128,128]\ny = Conv(x, i8[64,64,3,3]) pads=1",
                      {"cores=2", "multicore.mode=split"});
  ASSERT_EQ(split.program.team_size(), 2);
  split.expect_breaks("cores", [](Region& region) { ++region.tiles.share.end; });
  split.expect_program_breaks("cores", [](Program& program) { program.partners.clear(); });
  split.expect_program_breaks("inputs",
                              [](Program& program) { program.partners[0].regions[0].loads = {}; });
}

TEST(GpnpuCoverage, RefusesAnAttentionThatSkipsVisibleScores) {
  const Covered attention(kBiasedAttention);
  attention.expect_breaks("keys", [](Region& region) { region.tiles.keys_per_chunk /= 2; });
  attention.expect_breaks("outputs", [](Region& region) { --region.tiles.heads; });
  attention.expect_breaks("inputs",
                          [](Region& region) { region.loads.erase(region.loads.begin()); });
  attention.expect_breaks("inputs", [](Region& region) { region.loads.pop_back(); });
}

TEST(GpnpuCoverage, RefusesARecurrenceThatSkipsStepsOrUnits) {
  const Covered lstm("input x i8[20,1,32]\ny = LSTM(x, i8[1,256,32], i8[1,256,64])");
  const auto corrupt = [&](const std::string& rule, const std::function<void(Region&)>& change) {
    lstm.expect_program_breaks(rule, [&](Program& program) { change(program.regions.at(1)); });
  };
  corrupt("steps", [](Region& region) { --region.loops.chunks; });
  corrupt("steps", [](Region& region) { region.broadcasts.clear(); });
  corrupt("channels", [](Region& region) { --region.tiles.main.partition_rows; });
  corrupt("inputs", [](Region& region) { region.loads.erase(region.loads.begin()); });
}

TEST(GpnpuCoverage, HoldsForEveryFinalistOfRandomNetworksAndChips) {
  for (int seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    Overrides overrides = random_gpnpu(seed);
    overrides.push_back(fmt::format("compiler.packing={}", dice.chance(50)));
    overrides.push_back(fmt::format("array.border={}", dice.between(0, 2)));
    if (dice.chance(40))
      append(overrides, {"multicore.mode=split", fmt::format("cores={}", dice.between(2, 5))});
    const Parameters chip = read_parameters(config_with(declared_parameters(), overrides));
    Workload job = random_network(seed);
    job.copies = dice.pick<int64_t>({1, 1, 2, 6});
    try {
      for (const Plan& plan : best_plans(job, chip))
        EXPECT_EQ(
            refusal<SimulationError>([&] { verify_coverage(job, chip, program_of(plan, job)); }),
            "(accepted)")
            << seed;
    } catch (const CannotRun&) {
      continue;  // The chip is too small for this network.
    }
  }
}

TEST(GpnpuCoverage, HoldsForMappingsThatTheSearchPassesOver) {
  for (int seed = 0; seed < 20; ++seed) {
    Overrides overrides = random_gpnpu(seed);
    append(overrides, {"compiler.packing=true", "ocm.size=64MiB", "array.lrm=8KiB",
                       fmt::format("array.border={}", seed % 3)});
    const Parameters chip = read_parameters(config_with(declared_parameters(), overrides));
    const Workload job = random_network(seed);
    Plan plan = best_plans(job, chip)[0];
    for (size_t i = 0; i < plan.groups.size(); ++i) {
      FusedGroup& fused = plan.groups[i];
      for (const Choice& choice : best_mappings(plan.conditions, fused.group, 100)) {
        fused.mapping = choice.mapping;
        build_region(plan.conditions, fused.group, fused.mapping, plan.regions[i]);
        ASSERT_EQ(
            refusal<SimulationError>([&] { verify_coverage(job, chip, program_of(plan, job)); }),
            "(accepted)")
            << seed;
      }
    }
  }
}

TEST(GpnpuCoverage, HoldsWhereAViewRepeatsTheOperandsOfAnAttention) {
  const Covered attention(R"(input x i8[1,8,1,16]
    e = Expand(x) shape=[1,8,4,16]
    k = Transpose(e) perm=[0,1,3,2]
    s = MatMul(e, k)
    p = Softmax(s)
    y = MatMul(p, e))");
  EXPECT_EQ(attention.last().tiles.chunks, ChunkAxis::keys);
}

}  // namespace
}  // namespace npusim::gpnpu
