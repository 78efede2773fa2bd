#include "machines/gpnpu/compiler/search/mapping_cache.hpp"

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

}  // namespace
}  // namespace npusim::gpnpu
