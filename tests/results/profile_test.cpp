#include "results/profile.hpp"

#include <gmock/gmock.h>

#include <random>

namespace npusim {
namespace {

TEST(Profile, AWindowMayReachIntoTheNextPeriod) {
  Profile profile;
  profile.add(1, {4, 1});
  profile.add(8, {0, 0});
  profile.add(1, {3, 0});
  EXPECT_DOUBLE_EQ(profile.peak_rate(0.5), 5);
  EXPECT_DOUBLE_EQ(profile.peak_rate(2), 4);
  EXPECT_DOUBLE_EQ(profile.peak_rate(20), 0.8);
  EXPECT_DOUBLE_EQ(profile.until(10.5).first, 9);
}

TEST(Profile, OverlappingIntervalsAdd) {
  const Profile profile = Profile::overlay_of({{0, 3, {1, 0}}, {2, 4, {0, 2}}}, 10);
  EXPECT_DOUBLE_EQ(profile.seconds(), 10);
  EXPECT_DOUBLE_EQ(profile.total().sum(), 7);
  EXPECT_DOUBLE_EQ(profile.peak_rate(1), 3);
}

TEST(Profile, ALoopHasThePeakOfItsTurnsWrittenOut) {
  std::mt19937 dice(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat.
  const auto up_to = [&](int most) { return std::uniform_int_distribution(1, most)(dice); };
  for (int trial = 0; trial < 200; ++trial) {
    Profile looped;
    Profile flat;
    for (int loop = 0; loop < 3; ++loop) {
      const double seconds = up_to(4);
      const Amounts amounts{1.0 * up_to(50), 0};
      const int turns = up_to(30);
      const auto add_a_turn = [&](Profile& profile) {
        profile.add(seconds, amounts);
        profile.add(1, {0, 3});
      };
      Profile body;
      add_a_turn(body);
      looped.add(body, turns);
      for (int turn = 0; turn < turns; ++turn) add_a_turn(flat);
    }
    const double window = up_to(60) / 2.0;
    EXPECT_NEAR(looped.peak_rate(window), flat.peak_rate(window), 1e-9) << trial;
  }
}

}  // namespace
}  // namespace npusim
