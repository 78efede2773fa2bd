#include "base/shipped.hpp"

#include "support/laws.hpp"

namespace npusim {
namespace {

class ShippedWorkloads : public testing::TestWithParam<const char*> {};

TEST_P(ShippedWorkloads, EachRunsOrIsRefusedWithAReason) {
  const Config config = load_config(GetParam());
  int ran = 0;
  for (const std::string& name : shipped_names(kWorkloads)) {
    if (name == "sdxl_unet" && config.machine == "cube") continue;  // The benchmark runs it.
    SCOPED_TRACE(name);
    try {
      expect_common_laws(run(config, load_workload(name)));
      ++ran;
    } catch (const CannotRun& error) {
      EXPECT_THAT(error.what(), HasSubstr("'")) << "the reason names no operator";
    }
  }
  EXPECT_GT(ran, 2);
}

INSTANTIATE_TEST_SUITE_P(On, ShippedWorkloads,
                         testing::Values("hailo8", "hailo8l_pi5", "ascend310p", "hls4ml"));

TEST(ShippedConfigs, EachLoadsAndStatesItsAccuracy) {
  ASSERT_GT(shipped_names(kConfigs).size(), 5);
  for (const std::string& name : shipped_names(kConfigs)) {
    EXPECT_EQ(load_config(name).name, name);
    EXPECT_NE(load_config(name).accuracy, "") << name;
  }
}

}  // namespace
}  // namespace npusim
