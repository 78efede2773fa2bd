// A thread remembers lowerings, searches and regions from earlier runs. No result may show it.
#include <future>

#include "driver/simulator.hpp"
#include "results/writers.hpp"
#include "support/helpers.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

std::string figures_of(const Config& config, const Workload& workload) {
  try {
    Result result = run(config, workload);
    result.tables.push_back(result.statistics.table());
    return to_json(result, {});
  } catch (const CannotRun& refusal) {
    return refusal.what();
  }
}

void expect_as_in_a_new_thread(const Config& config, const Workload& workload) {
  const std::string fresh =
      std::async(std::launch::async, [&] { return figures_of(config, workload); }).get();
  EXPECT_TRUE(figures_of(config, workload) == fresh);
}

/// Values of a key that differ from the config's, though the chip may refuse them.
std::vector<std::string> other_values_of(const Setting& setting) {
  const Parameter& parameter = *setting.parameter;
  if (parameter.kind == Parameter::Kind::flag) return {setting.value != 0 ? "false" : "true"};
  if (parameter.kind != Parameter::Kind::quantity) return parameter.choices;
  if (setting.is_auto()) return {"2 x auto"};
  return {parameter.format(
              parameter.rounded(setting.value > 0 ? 3 * setting.value : parameter.most / 4096)),
          parameter.format(parameter.rounded(setting.value / 4))};
}

// It fails where a cache's key lacks a parameter.
TEST(Remembering, NoParameterIsMissingFromTheKeys) {
  const Workload detector = load_workload("yolo26n", {});
  for (const std::vector<std::string>& chip : std::vector<std::vector<std::string>>{
           {}, {"ddr.device=lpddr4x_4266", "ddr.channels=2", "ocm.size=512KiB", "array.rows=16"}}) {
    const Config base = load_config("qc_u", chip);
    const Workload workload = chip.empty() ? detector : random_network_of_any_kind(3);
    figures_of(base, workload);
    int tried = 0;
    for (const Setting& setting : base.settings()) {
      const std::string& key = setting.parameter->key;
      const bool only_prices = starts_with(key, "energy.") || starts_with(key, "area.") ||
                               starts_with(key, "technology.");
      for (const std::string& value :
           only_prices ? std::vector<std::string>() : other_values_of(setting)) {
        SCOPED_TRACE(fmt::format("{}={}", key, value));
        Config changed = base;
        if (refusal([&] { changed = with_overrides(base, {fmt::format("{}={}", key, value)}); }) !=
            "(accepted)")
          continue;
        expect_as_in_a_new_thread(changed, workload);
        ++tried;
      }
    }
    EXPECT_GT(tried, 100);
  }
}

TEST(Remembering, AChangedGraphIsLoweredAgain) {
  const Config config = load_config("qc_u", {});
  Workload workload = load_workload("resnet18", {});
  const Cycles before = run(config, workload).cycles;
  for (NodeId node = 0; node < count_of(workload.graph.nodes()); ++node)
    workload.graph.set_precision(node, Precision::fp16);
  EXPECT_GT(run(config, workload).cycles, before);
  expect_as_in_a_new_thread(config, workload);
}

}  // namespace
}  // namespace npusim::gpnpu
