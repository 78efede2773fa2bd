#pragma once

#include "api/simulator.hpp"
#include "base/containers.hpp"
#include "results/writers.hpp"
#include "support/helpers.hpp"

// What holds on every machine.
namespace npusim {

inline Result run_shipped(const std::string& config, const std::string& workload,
                          const std::vector<std::string>& overrides = {},
                          const ReadOptions& options = {}) {
  return run(load_config(shipped("configs/" + config + ".yaml"), overrides),
             load_workload(shipped("workloads/" + workload + ".trace"), options));
}

inline ReadOptions batch_of(int64_t frames) {
  ReadOptions options;
  options.batch = frames;
  return options;
}

inline int64_t layer_sum(const Result& result, std::string_view column) {
  int64_t sum = 0;
  for (size_t row = 0; row < result.layers.rows.size(); ++row)
    sum += std::get<int64_t>(result.layers.at(row, column));
  return sum;
}

inline void expect_common_laws(const Result& result) {
  Cycles sum;
  for (const auto& [name, cycles] : result.breakdown) {
    EXPECT_GE(cycles, Cycles()) << name;
    sum += cycles;
  }
  EXPECT_EQ(sum, result.cycles);
  for (const auto& [name, busy] : result.units) EXPECT_LE(busy, result.cycles) << name;
  EXPECT_LE(result.mac_utilization(), 1);
  EXPECT_EQ(layer_sum(result, "macs"), result.workload.macs);
}

/// `outputs(config)` must change when any one key moves to an end of its range, or to its next
/// choice.
template <typename Outputs>
void expect_every_key_matters(const Config& base, Outputs outputs) {
  const auto before = outputs(base);
  for (const Setting& setting : base.settings()) {
    const Parameter& parameter = *setting.parameter;
    const std::vector<double> values =
        parameter.kind == Parameter::Kind::quantity
            ? std::vector{setting.value / 2, setting.value * 2, setting.value / 16, parameter.least,
                          parameter.most}
            : std::vector{setting.value == 0 ? 1.0 : 0.0};
    if (parameter.holds_words()) continue;
    EXPECT_TRUE(any_of(values, [&](double value) {
      try {
        return outputs(with_overrides(base, {parameter.key + "=" + parameter.format(value)})) !=
               before;
      } catch (const CannotRun&) {
        return true;
      } catch (const InputError&) {
        return false;
      }
    })) << parameter.key;
  }
}

}  // namespace npusim
