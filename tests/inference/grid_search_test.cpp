#include "inference/grid_search.hpp"

#include <gmock/gmock.h>

#include <set>

#include "core/arithmetic.hpp"
#include "core/containers.hpp"

namespace npusim {
namespace {

Vector one_to(int64_t last) { return mapped(sequence<int64_t>(1, last + 1), real); }

TEST(DesignGrid, PlacesAmountsByTheirLogarithmAndWordsInNoOrder) {
  const double word = std::nan("");
  const DesignGrid grid({{{word}}, {{16, 1, 4}, true}, {{word, word}}});
  EXPECT_EQ(grid.size(), 6);
  EXPECT_THAT(grid.which_are_ordered(), testing::ElementsAre(true, false));
  EXPECT_DOUBLE_EQ(grid.place_of(4)[0], 0.5);
  EXPECT_TRUE(grid.has_all_of(grid.place_of(0), grid.place_of(4)));
  EXPECT_FALSE(grid.has_all_of(grid.place_of(4), grid.place_of(0)));
  EXPECT_FALSE(grid.has_all_of(grid.place_of(0), grid.place_of(5)));
}

TEST(GaussianProcess, LearnsWhichCoordinateMattersAndDoubtsWhatIsFarAway) {
  const Vector first = even_draws("first", 40);
  const Vector second = even_draws("second", 40);
  const auto truth = [](double x) { return std::sin(8 * x); };
  std::vector<Vector> points;
  for (size_t i = 0; i < first.size(); ++i) points.push_back({first[i] / 2, second[i]});
  GaussianProcess process({true, true});
  process.fit(points, mapped(points, [&](const Vector& point) { return truth(point[0]); }), true);
  const std::vector<Belief> beliefs = process.predict({{0.3, 0.9}, {1, 0.9}});
  EXPECT_NEAR(beliefs[0].mean, truth(0.3), 0.02);
  EXPECT_GT(beliefs[1].deviation, 10 * beliefs[0].deviation);
  EXPECT_LT(process.likeness({0, 0}, {0.2, 0}), process.likeness({0, 0}, {0, 0.2}) / 2);
}

TEST(GridSearch, GivesEachDesignThatIsWorthATrialOnceAndThenEnds) {
  for (const uint64_t seed : {1, 2, 3}) {
    GridSearch search(
        DesignGrid({{one_to(10)}, {one_to(9)}}),
        [](int64_t design) {
          return design % 3 == 0 ? std::nullopt : std::optional(Vector{std::nan("")});
        },
        seed);
    std::vector<Tried> tried;
    std::set<int64_t> designs;
    for (size_t before = 1; before != tried.size();) {
      before = tried.size();
      for (const int64_t design : search.next_round(tried, {{0}, {}, {{0}}})) {
        EXPECT_NE(design % 3, 0);
        tried.push_back({design, {std::sin(real(design))}, true});
        designs.insert(design);
      }
    }
    EXPECT_EQ(tried.size(), 60);
    EXPECT_EQ(designs.size(), 60);
  }
}

// The least a + 4b + 16c with abc >= 8,000 is 240, at 80, 20 and 5.
TEST(GridSearch, FindsAnOptimumThatIsKnownAmongABillionDesigns) {
  const auto figures_of = [](int64_t design) {
    const double a = real(design / 1'000'000 + 1);
    const double b = real(design / 1000 % 1000 + 1);
    const double c = real(design % 1000 + 1);
    return Vector{std::log(a + 4 * b + 16 * c), std::log(a * b * c)};
  };
  const Question::Cost size{0};
  const Question::Cost slowness{1, -1, true};
  const Question question{size, {{slowness, -std::log(8000)}}, {size, slowness}};
  for (const uint64_t seed : {1, 2, 3}) {
    GridSearch search(
        DesignGrid(std::vector<DesignGrid::Axis>(3, {one_to(1000), true})),
        [&](int64_t design) {
          return Vector{figures_of(design)[0], std::nan("")};
        },
        seed);
    std::vector<Tried> tried;
    double least = HUGE_VAL;
    while (tried.size() < 120) {
      for (const int64_t design : search.next_round(tried, question)) {
        const Vector figures = figures_of(design);
        tried.push_back({design, figures, figures[1] >= std::log(8000)});
        if (tried.back().meets) least = std::min(least, std::exp(figures[0]));
      }
    }
    EXPECT_LT(least, 1.02 * 240) << seed;
  }
}

}  // namespace
}  // namespace npusim
