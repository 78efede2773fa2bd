#pragma once

#include "core/containers.hpp"
#include "driver/simulator.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"
#include "results/writers.hpp"
#include "support/helpers.hpp"

// What holds on every machine.
namespace npusim {

inline Result run_shipped(const std::string& config, const std::string& workload,
                          const std::vector<std::string>& overrides = {},
                          const ReadOptions& options = {}) {
  return run(load_config(shipped("configs/" + config + ".yaml"), overrides),
             load_workload(workload, options));
}

inline ReadOptions batch_of(int64_t frames) {
  ReadOptions options;
  options.batch = frames;
  return options;
}

/// With a protocol monitor on every connection, which must have seen all external traffic.
inline Result run_monitored(const Config& config, const Workload& workload) {
  Harness::Options options;
  options.checks_protocol = true;
  Harness harness(options);
  Result result = run(config, workload, harness);
  const Table statistics = result.statistics.table();
  double checked = 0;
  for (size_t row = 0; row < statistics.rows.size(); ++row) {
    if (ends_with(std::get<std::string>(statistics.at(row, "name")), ".checked_bytes"))
      checked += std::get<double>(statistics.at(row, "value"));
  }
  EXPECT_GE(checked, (result.ext_read + result.ext_write).real());
  return result;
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
/// choice. A refusal is no change, so keys that only set a limit, or need another base, are listed
/// and tested apart.
template <typename Outputs>
void expect_every_key_matters(const Config& base, Outputs outputs,
                              const std::vector<std::string>& only_limits = {}) {
  const auto before = outputs(base);
  for (const Setting& setting : base.settings()) {
    const Parameter& parameter = *setting.parameter;
    const std::vector<double> values =
        parameter.kind == Parameter::Kind::quantity
            ? std::vector{setting.value / 2, setting.value * 2, setting.value / 16,
                          setting.value + 7, parameter.least,   parameter.most}
            : std::vector{setting.value == 0 ? 1.0 : 0.0};
    if (parameter.holds_words() || contains(only_limits, parameter.key) ||
        !is_in_use(base, parameter.key))
      continue;
    EXPECT_TRUE(any_of(values, [&](double value) {
      try {
        return outputs(with_overrides(base, {parameter.key + "=" + parameter.format(value)})) !=
               before;
      } catch (const CannotRun&) {
        return false;
      } catch (const InputError&) {
        return false;
      }
    })) << parameter.key;
  }
}

/// Halves and doubles each key in turn. A compiler's choice may cost up to 3%.
inline void expect_more_is_never_slower(const Config& base, const Workload& workload,
                                        const std::vector<std::string>& keys) {
  const double fps = run(base, workload).fps;
  for (const std::string& key : keys) {
    const auto fps_at = [&](double times) {
      return run(with_overrides(
                     base,
                     {key + "=" + base.setting(key).parameter->format(base.number(key) * times)}),
                 workload)
          .fps;
    };
    EXPECT_GE(fps, 0.97 * fps_at(0.5)) << workload.name << ", " << key;
    EXPECT_GE(fps_at(2), 0.97 * fps) << workload.name << ", " << key;
  }
}

}  // namespace npusim
