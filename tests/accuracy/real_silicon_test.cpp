#include "accuracy/real_silicon.hpp"

#include "accuracy/predictor.hpp"
#include "support/helpers.hpp"
#include "technology/known_error.hpp"

namespace npusim {
namespace {

void expect_as_stated(const SiliconCheck& check, const KnownError& stated, const char* key) {
  std::vector<double> factors;
  for (size_t i = 0; i < check.measured.size(); ++i)
    factors.push_back(std::exp(std::abs(std::log(check.predicted[i] / check.measured[i].value))));
  const ErrorSummary found = summarize(factors);
  EXPECT_EQ(found.count, stated.cores);
  EXPECT_NEAR(found.median, stated.median, 0.05);
  EXPECT_NEAR(found.worst, stated.worst, 0.05);
  EXPECT_NEAR(check.fitted / default_config("gpnpu").number(key), 1, 0.01);
}

TEST(RealSilicon, RunsStateTheErrorAndUseTheFitThatTheTablesGive) {
  expect_as_stated(check_core_areas(shipped("reports/core_areas.csv")), kAreaError,
                   "technology.layout_overhead");
  expect_as_stated(check_core_energies(shipped("reports/core_energies.csv")), kEnergyError,
                   "technology.operand_energy");
}

TEST(RealSilicon, NoCoreIsInItsOwnFit) {
  const ScratchFolder folder;
  const std::string head = "name,node,macs,bits,sram_bytes,area_mm2,source\n";
  const SiliconCheck check = check_core_areas(
      folder.write("cores.csv", head + "a,7nm,1000,8,1000,1\nb,7nm,1000,8,1000,4\n"));
  EXPECT_THAT(check.predicted,
              ElementsAre(testing::DoubleNear(4, 1e-6), testing::DoubleNear(1, 1e-6)));
  EXPECT_THAT(refusal([&] {
                check_core_areas(folder.write("bad.csv", head + "a,7nm,1,8,1,1\nb,7nm,0,8,1,1\n"));
              }),
              HasSubstr("bad.csv:3: macs must be a positive number"));
}

}  // namespace
}  // namespace npusim
