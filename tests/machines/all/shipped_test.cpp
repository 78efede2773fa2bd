#include "io/shipped.hpp"

#include "support/laws.hpp"

namespace npusim {
namespace {

/// The workloads that a config must run, and it must refuse the others.
bool must_run(const std::string& config, const std::string& workload) {
  if (config == "hls4ml")
    return contains(
        split("alexnet efficientnet_lite0 efficientnet_lite2 efficientnet_lite4 hls4ml_layers "
              "jet_mlp mobilenet_v1 mobilenet_v2 qb_convs repvgg_a2 resnet101 resnet18 resnet50 "
              "resnet_v1_50 sdxl_convs small_cnn squeezenet1_1 svhn_cnn vgg16",
              ' '),
        workload);
  // One of its group norms needs more than the 8L's memory.
  if (workload == "sdxl_unet" && starts_with(config, "hailo8l")) return false;
  return !starts_with(config, "hailo") ||
         !contains(split("bev camera_yolo26n minilm_l6 sdxl_convs", ' '), workload);
}

class ShippedWorkloads : public testing::TestWithParam<const char*> {};

TEST_P(ShippedWorkloads, EachRunsOrIsRefusedForAnOperator) {
  const Config config = load_config(GetParam());
  for (const std::string& name : shipped_names(kWorkloads)) {
    if (name == "sdxl_unet" && config.machine == "cube") continue;  // The benchmark runs it.
    SCOPED_TRACE(name);
    const Workload workload = load_workload(name);
    try {
      expect_common_laws(run(config, workload));
      EXPECT_TRUE(must_run(config.name, name));
    } catch (const CannotRun& error) {
      EXPECT_FALSE(must_run(config.name, name)) << error.what();
      EXPECT_NE(error.diagnostic().operator_name, "") << error.what();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, ShippedWorkloads,
                         testing::Values("qc_u", "hailo8", "hailo8l_pi5", "ascend310p", "hls4ml",
                                         "nv_large", "npu_dsp"));

TEST(ShippedConfigs, EachLoadsAndStatesItsAccuracy) {
  ASSERT_GT(shipped_names(kConfigs).size(), 5);
  for (const std::string& name : shipped_names(kConfigs)) {
    EXPECT_EQ(load_config(name).name, name);
    EXPECT_NE(load_config(name).accuracy, "") << name;
  }
}

}  // namespace
}  // namespace npusim
