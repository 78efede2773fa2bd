#include "machines/gpnpu/compiler/search/mapping_cache.hpp"

#include "machines/gpnpu/compiler/cost/rough_bound.hpp"
#include "machines/gpnpu/compiler/lower/lower.hpp"
#include "support/chips.hpp"
#include "support/helpers.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

// It fails where the cache's key lacks something that a cost depends on.
TEST(MappingCache, AnswersAsTheSearchWouldForEveryKernelOfManyNetworks) {
  const Parameters chip = read_parameters(config_with(declared_parameters(), {}));
  MappingCache cache;
  Region scratch;
  Group group;
  for (int seed = 0; seed < 30; ++seed) {
    const Graph source = random_network(seed).graph;
    const KernelGraph graph = lower(source, Patterns(source), chip);
    for (int variant = 0; variant < 16; ++variant) {
      const auto has = [&](int bit) { return (variant >> bit & 1) == 1; };
      Conditions conditions{chip, graph, false, has(0) ? 3 : 1, Bytes(kMiB), {}, has(1)};
      conditions.awaits_weights = has(2);
      conditions.guess_places(has(3) ? chip.ocm : Bytes());
      for (int64_t kernel = 0; kernel < count_of(graph.kernels); ++kernel) {
        analyze(graph, kernel, kernel, group);
        ASSERT_EQ(cache.choose(conditions, group).value_or(Choice()).cost,
                  choose_mapping(conditions, group, scratch).value_or(Choice()).cost)
            << "seed " << seed << ", variant " << variant << ", kernel " << kernel;
      }
    }
  }
}

// The search would pass over a mapping whose rough bound is too high.
TEST(MappingSearch, NoRoughBoundPassesTheExactOne) {
  Region region;
  Group group;
  int64_t compared = 0;
  for (int seed = 0; seed < 60; ++seed) {
    const Parameters chip = read_parameters(config_with(declared_parameters(), random_gpnpu(seed)));
    const Graph source = random_network_of_any_kind(seed).graph;
    const KernelGraph graph = lower(source, Patterns(source), chip);
    Conditions conditions{chip, graph, false, 1 + seed % 3, Bytes(kMiB), {}};
    conditions.guess_places(chip.ocm);
    const int64_t kernels = count_of(graph.kernels);
    for (int64_t first = 0; first < kernels; ++first) {
      const Kernel& lead = graph.kernels[first];
      if (lead.lists_its_mappings() || lead.form == Kernel::Form::attention) continue;
      for (int64_t last = first; last < kernels; ++last) {
        if (last > first && obstacle_to_joining(graph, first, last) != Obstacle::none) break;
        analyze(graph, first, last, group);
        for (const Choice& choice : best_mappings(conditions, group, 12)) {
          const Mapping spatial{Packing::none, choice.mapping.tiling, std::nullopt,
                                choice.mapping.window};
          build_region(conditions, group, spatial, region);
          ASSERT_LE(rough_bound(conditions, group, spatial).on_chip,
                    RegionEstimator(conditions, region).at_best().on_chip)
              << "seed " << seed << ", kernels " << first << " to " << last;
          ++compared;
        }
      }
    }
  }
  EXPECT_GT(compared, 1000);
}

}  // namespace
}  // namespace npusim::gpnpu
