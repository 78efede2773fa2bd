#include "core/containers.hpp"
#include "inference/objective.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

using testing::DoubleNear;

TEST(Surface, IsExactForASumOfPartsFarFromItsPoint) {
  const auto figure = [](const Vector& at) {
    return std::log(3 * std::exp(at[0]) + 5 * std::exp(-at[1]) + 2);
  };
  const double here = figure({0, 0});
  const Surface surface({0, 0}, {here},
                        {{Surface::slope_through(0.4, figure({0.4, 0}) - here)},
                         {Surface::slope_through(-0.4, figure({0, -0.4}) - here)}});
  EXPECT_NEAR(surface.figures_at({1.5, -2})[0], figure({1.5, -2}), 1e-12);
}

TEST(Objective, IsNotBentByAnOutlierAndKnowsWhatIsUndetermined) {
  // Figure 0 follows coordinate 0, and figure 1 both of 1 and 2. Nothing follows 3.
  const Surface surface(Vector(4), {0, 0}, {{1, 0}, {0, 0.5}, {0, 0.5}, {0, 0}});
  Objective objective{std::vector<Target>(9, {{0}, 0.3, 0.02}), {}};
  append(objective.targets, {{{0}, 5, 0.02}, {{1}, 0, 0.02}});
  for (size_t k = 0; k < 4; ++k) objective.priors.push_back({k, 0, 1, {-9, 9}});
  const Vector found = objective.minimum(surface, {0.9, 0.2, 0.2, 0.7});
  EXPECT_THAT(found, ElementsAre(DoubleNear(0.3, 0.01), DoubleNear(0, 0.02), DoubleNear(0, 0.02),
                                 DoubleNear(0, 0.02)));
  EXPECT_THAT(objective.posterior(surface, found).deviations,
              ElementsAre(DoubleNear(0.02 / 3, 0.001), DoubleNear(M_SQRT1_2, 0.01),
                          DoubleNear(M_SQRT1_2, 0.01), 1));
  objective.priors[0].bounds.high = 0.1;
  EXPECT_EQ(objective.minimum(surface, Vector(4))[0], 0.1);
}

TEST(Samples, TheLikelyRangeHoldsFourFurtherSamplesInFive) {
  const Interval range = likely_range_of(mapped(sequence(1, 40), [](int i) { return i / 40.0; }));
  EXPECT_NEAR(range.low, 0.1, 1e-12);
  EXPECT_NEAR(range.high, 0.9, 1e-12);
  EXPECT_NEAR(deviation_of(normal_draws("a", 400)), 1, 0.01);
  EXPECT_LT(std::abs(correlation_of(normal_draws("a", 400), normal_draws("b", 400))), 0.15);
}

TEST(Samples, OnlyAFigureThatGoesWithTheQuestionNarrowsIt) {
  const Vector first = normal_draws("first", 200);
  const Vector second = normal_draws("second", 200);
  const Vector sum = mapped(sequence(0, 200), [&](int i) { return first[i] + second[i]; });
  EXPECT_NEAR(variance_left(sum, {first}, 0.01), 0.5, 0.1);
  EXPECT_LT(variance_left(sum, {first, second}, 0.01), 0.001);
  EXPECT_GT(variance_left(sum, {normal_draws("third", 200)}, 0.01), 0.97);
  EXPECT_GT(variance_left(sum, {sum}, 10), 0.95);
}

}  // namespace
}  // namespace npusim
