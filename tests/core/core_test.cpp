#include "support/helpers.hpp"

namespace npusim {
namespace {

TEST(Arithmetic, SharesSumExactlyAndOverflowIsRefused) {
  int64_t sum = 0;
  for (int64_t i = 0; i < 7; ++i) sum += share(int64_t{1} << 62, i, 7);
  EXPECT_EQ(sum, int64_t{1} << 62);
  EXPECT_THAT(refusal([] { checked_mul(int64_t{1} << 40, int64_t{1} << 40); }),
              HasSubstr("overflows"));
}

TEST(Diagnostics, KeepTheirPlacesApartFromTheirMessage) {
  try {
    at_place(line_of("a: b.yaml", 3), [] { fail_at("clock", "{} is too fast", 30); });
    FAIL();
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(), "a: b.yaml:3: clock: 30 is too fast");
    EXPECT_THAT(error.diagnostic().places, ElementsAre("a: b.yaml:3", "clock"));
    EXPECT_EQ(error.diagnostic().message, "30 is too fast");
  }
}

}  // namespace
}  // namespace npusim
