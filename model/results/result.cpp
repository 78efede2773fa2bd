#include "results/result.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {

std::string_view version() { return GPNPU_VERSION; }

std::string to_text(const Interval& interval) {
  const auto rounded = [](double value) {
    const std::string digits = fmt::format("{:.3g}", value);
    return value < 100 ? digits : with_commas(saturate(parse_real(digits).value_or(value)));
  };
  return fmt::format("{} to {}", rounded(interval.low), rounded(interval.high));
}

double Result::mac_utilization() const {
  if (scenario) return real(executed_macs()) / (cycles.real() * real(machine.peak_macs_per_cycle));
  return ratio(executed_macs(), workload.batch) * fps /
         (real(machine.peak_macs_per_cycle) * machine.clock.real());
}

double Result::timed_share() const {
  for (const Figure& figure : figures) {
    if (figure.field.key == "timed_mac_share") return number_in(figure.value).value_or(1);
  }
  return 1;
}

std::vector<Diagnostic> Result::diagnostics() const {
  std::vector<Diagnostic> all = as_warnings(warnings);
  append(all, notices);
  return all;
}

Cycles Result::category(std::string_view name) const {
  return Cycles(saturate(number(fmt::format("breakdown.{}", name))));
}

const Table* Result::table(std::string_view key) const {
  const auto found =
      std::find_if(tables.begin(), tables.end(), [&](const Table& one) { return one.key == key; });
  return found == tables.end() ? nullptr : &*found;
}

std::vector<Figure> Result::all_figures() const {
  std::vector<Figure> all;
  const auto add = [&](std::string key, Value value) {
    all.push_back(datum(std::move(key), std::move(value)));
  };
  add("schema", kResultSchema);
  add("version", std::string(version()));
  add("machine.name", machine.name);
  add("machine.kind", machine.kind);
  add("machine.clock_hz", machine.clock.count());
  add("machine.peak_macs_per_cycle", machine.peak_macs_per_cycle);
  add("machine.accuracy", machine.accuracy);
  add("workload.name", workload.name);
  add("workload.batch", workload.batch);
  add("workload.macs", workload.macs);
  add("workload.precision", workload.precision);
  if (!workload.weight_formats.empty()) add("workload.weight_formats", workload.weight_formats);
  add("workload.independent_kernels", workload.independent);
  add("workload.hash", workload.hash);
  add("cycles", cycles.count());
  add("latency_ms", scenario ? scenario->worst_latency_ms : 1e3 * latency_seconds());
  add("fps", fps);
  const auto add_interval = [&](const std::string& key, const std::optional<Interval>& interval) {
    if (!interval) return;
    add(key + ".low", interval->low);
    add(key + ".high", interval->high);
  };
  add_interval("fps_interval", fps_interval);
  if (fps_interval) add("fps_interval.widened_by", doubts.reasons);
  add_interval("total_power_interval", total_power_interval);
  add_interval("tokens_per_s_interval", tokens_interval);
  if (deadline_chance) add("deadline_chance", *deadline_chance);
  add("mac_utilization", mac_utilization());
  for (const auto& [name, count] : breakdown) add("breakdown." + name, count.count());
  for (const auto& [category, counts] : parts) {
    for (const auto& [name, count] : counts)
      add(fmt::format("{}.{}", category, name), count.count());
  }
  for (const auto& [name, count] : units) add("units." + name, count.count());
  add("traffic.ext_read_bytes", ext_read.count());
  add("traffic.ext_write_bytes", ext_write.count());
  add("traffic.ext_read_bytes_per_second", rate_of(ext_read));
  add("traffic.ext_write_bytes_per_second", rate_of(ext_write));
  append(all, headline);
  append(all, figures);
  return all;
}

std::vector<Figure> Result::interval_figures() const {
  std::vector<Figure> lines;
  const auto add = [&](const Interval& interval, const std::string& unit) {
    lines.push_back({{"", lines.empty() ? "80% interval" : "  of power", Style::text},
                     fmt::format("{} {}", to_text(interval), unit)});
  };
  if (tokens_interval && !headline.empty()) add(*tokens_interval, "tokens/s");
  if (fps_interval && !workload.independent && headline.empty())
    add(*fps_interval, fmt::format("FPS{}{}", doubts.reasons.empty() ? "" : ", widened by ",
                                   join(doubts.reasons, ", and by ")));
  if (total_power_interval) add(*total_power_interval, "mW with DRAM");
  if (deadline_chance)
    lines.push_back({{"", "Chance of no miss", Style::percent}, *deadline_chance});
  return lines;
}

double Result::number_among(const std::vector<Figure>& all, std::string_view key) const {
  for (const Figure& figure : all) {
    if (const auto value = number_in(figure.value); value && figure.field.key == key) return *value;
  }
  fail("a result of the {} machine has no figure {}{}", machine.kind, quote(key),
       did_you_mean(key, mapped(all, [](const Figure& f) { return f.field.key; })));
}

}  // namespace npusim
