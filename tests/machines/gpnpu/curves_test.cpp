// What a sweep's curve may and may not do.
#include <cstdlib>

#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

std::vector<std::string> square(int side, bool packs = false) {
  return {fmt::format("array.rows={}", side), fmt::format("array.cols={}", side),
          fmt::format("compiler.packing={}", packs)};
}

double cycles_of(const Workload& workload, const std::vector<std::string>& overrides) {
  return run(load_config(shipped("configs/qc_u.yaml"), overrides), workload).cycles.real();
}

/// `chips` rise in one resource. An OCM's latency, which grows with its size, is held fixed.
void expect_never_slower(const Workload& workload,
                         const std::vector<std::vector<std::string>>& chips) {
  double least = HUGE_VAL;
  std::string fastest;
  for (std::vector<std::string> chip : chips) {
    if (starts_with(chip[0], "ocm.size")) chip.emplace_back("tile_dma.latency=16");
    const double cycles = cycles_of(workload, chip);
    EXPECT_LE(cycles, 1.03 * least) << fmt::format("{} is {:.1f}% slower than {}", chip[0],
                                                   100 * (cycles / least - 1), fastest);
    if (cycles < least) fastest = chip[0];
    least = std::min(least, cycles);
  }
}

std::vector<std::vector<std::string>> squares(int step) {
  std::vector<std::vector<std::string>> chips;
  for (int side = 16; side <= 96; side += step) chips.push_back(square(side));
  return chips;
}

std::vector<std::vector<std::string>> teams() {
  return mapped(std::vector{1, 2, 3, 4, 6, 8}, [](int cores) {
    return std::vector<std::string>{fmt::format("cores={}", cores), "multicore.mode=split"};
  });
}

/// Each other resource in turn, with all else as shipped.
void expect_no_resource_slows(const Workload& workload) {
  const std::vector<std::pair<std::string, std::vector<int>>> axes{
      {"array.rows", {16, 27, 28, 41, 55, 56, 79, 96}},
      {"array.cols", {16, 27, 28, 41, 55, 56, 79, 96}},
      {"array.macs_per_pe", {4, 8, 12, 16, 24, 32, 64}},
      {"array.lrm", {640, 768, 1024, 1536, 2048, 3072, 4096, 8192}},
      {"ocm.size", {1 << 20, 3 << 19, 1 << 21, 3 << 20, 5 << 20, 1 << 23, 1 << 25}},
      {"tile_dma.width", {1, 2, 3, 4, 8}},
      {"broadcast.width", {1, 2, 4, 8}},
      {"array.border", {0, 1, 2, 3, 4}}};
  for (const auto& axis : axes) {
    expect_never_slower(workload, mapped(axis.second, [&](int value) {
                          return std::vector{fmt::format("{}={}", axis.first, value)};
                        }));
  }
}

class Curves : public testing::TestWithParam<std::string> {
 protected:
  const Workload workload = load_workload(GetParam());
};

TEST_P(Curves, ALargerSquareIsNeverSlower) { expect_never_slower(workload, squares(1)); }

TEST_P(Curves, MoreOfOneResourceIsNeverSlower) { expect_no_resource_slows(workload); }

TEST_P(Curves, PackingSmoothsTheStepsAndNeverLoses) {
  for (const int side : {19, 27, 39, 55, 79}) {
    const double packed = cycles_of(workload, square(side, true));
    EXPECT_LE(packed, 1.35 * cycles_of(workload, square(side + 1, true))) << side;
    EXPECT_LE(packed, 1.01 * cycles_of(workload, square(side))) << side;
  }
}

INSTANTIATE_TEST_SUITE_P(Gpnpu, Curves,
                         testing::Values("yolo26n", "resnet18", "resnet50", "mobilenet_v2",
                                         "vit_tiny", "minilm_l6"),
                         [](const auto& test) { return test.param; });

/// GPNPU_SEEDS=1000:1200 gives the seeds from 1000 up to 1200. The compiler was tuned on the
/// default ones, so with those this is a regression test.
std::vector<int> seeds() {
  const char* const asked = std::getenv("GPNPU_SEEDS");
  if (asked == nullptr) {
    // Each of these stands for a cause that was found.
    std::vector<int> usual{153, 174, 286, 292, 313, 560, 709, 5158, 8003, 8054, 8181};
    append(usual, sequence<int>(0, 40));
    return usual;
  }
  const std::vector<std::string_view> ends = split(asked, ':');
  return sequence<int>(std::stoi(std::string(ends.at(0))), std::stoi(std::string(ends.at(1))));
}

TEST(GpnpuCurves, MoreHardwareIsNeverSlowerOnRandomNetworks) {
  ASSERT_FALSE(seeds().empty());
  for (const int seed : seeds()) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    expect_never_slower(random_network(seed), teams());
    expect_never_slower(random_network(seed), squares(5));
    expect_no_resource_slows(random_network(seed));
  }
}

std::vector<std::vector<std::string>> lrms(const std::vector<int>& kibibytes) {
  return mapped(kibibytes,
                [](int size) { return std::vector{fmt::format("array.lrm={}KiB", size)}; });
}

TEST(GpnpuCurves, ARecurrentLayerIsNoSlowerOnceItsWeightsFitTheLrm) {
  expect_never_slower(network("input x f32[80,8,256]\ny = GRU(x, f32[2,3072,256], "
                              "f32[2,3072,1024]) hidden_size=1024 direction=bidirectional"),
                      lrms({4, 6, 8, 12, 16}));
}

/// One token of 512 floats attends to a cache, in each of so many layers.
Workload decoder_step(int layers) {
  return network(fmt::format(
      "input x f32[1,1,512]\nstate past f32[1,1000,512]\nrepeat {}\nk = MatMul(x, f32[512,512])\n"
      "all = Concat(past, k) axis=1\nt = Transpose(all) perm=[0,2,1]\ns = MatMul(x, t)\n"
      "p = Softmax(s)\ny = MatMul(p, all)\nend\nkeep all",
      layers));
}

TEST(GpnpuCurves, AnAttentionWhoseWideOperandsOverflowTheLrmRunsAsSeparateOperators) {
  expect_never_slower(decoder_step(2), lrms({3, 4, 5, 6, 7, 8}));
}

TEST(GpnpuCurves, AnAttentionThatStreamsItsCacheIsNoSlowerOnALargerArray) {
  expect_never_slower(decoder_step(12), squares(8));
}

TEST(GpnpuCurves, AnInputWhosePixelsAStrideSkipsIsNotFetchedWhole) {
  const Result result =
      run(load_config("qc_u"),
          network("input x i8[1,8,128,128]\ny = MaxPool(x) kernel_shape=1 strides=2"));
  EXPECT_EQ(result.ext_read, Bytes(8 * 64 * 64));
}

TEST(GpnpuCurves, MoreCoresAreNeverSlowerOnASlowDram) {
  const Workload workload = load_workload("levit128");
  double least = HUGE_VAL;
  for (const std::vector<std::string>& team : teams()) {
    const double cycles = run(load_config("camera_lpddr4", team), workload).cycles.real();
    EXPECT_LE(cycles, least) << team[0];
    least = cycles;
  }
}

TEST(GpnpuCurves, PatchesKeepTheArrayBusyOnAMapThatJustMissesADivision) {
  const Workload workload =
      network("input x i8[1,384,14,14]\ny = Conv(x, i8[384,1,7,7]) group=384 pads=3");
  // Plain tiling fits four such maps on 28x28, and one on 27x27.
  EXPECT_GT(cycles_of(workload, square(27)), 3 * cycles_of(workload, square(28)));
  EXPECT_LT(cycles_of(workload, square(27, true)), cycles_of(workload, square(27)) / 2);
}

TEST(GpnpuCurves, PackedPointwiseWorkIgnoresTheShapeOfItsMap) {
  const auto cycles = [](const std::string& map, bool packs) {
    return cycles_of(network("input x i8[1,512," + map + "]\ny = Conv(x, i8[512,512,1,1])"),
                     square(32, packs));
  };
  EXPECT_GT(cycles("40,40", false), 1.3 * cycles("50,32", false));
  EXPECT_NEAR(cycles("40,40", true) / cycles("50,32", true), 1, 0.1);
}

}  // namespace
}  // namespace npusim
