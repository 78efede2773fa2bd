#include "accuracy/compare.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

struct Row {
  std::string_view key;
  std::string_view title;
  Style style;
  double shown_in = 1;
};

constexpr Row kRows[] = {
    {"cycles", "Total cycles", Style::count},
    {"breakdown.compute", "  compute", Style::count},
    {"breakdown.data_array", "  data_array", Style::count},
    {"breakdown.mac", "  mac", Style::count},
    {"breakdown.data_external", "  data_external", Style::count},
    {"breakdown.data_ocm", "  data_ocm", Style::count},
    {"latency_ms", "Latency (ms)", Style::number},
    {"fps", "FPS", Style::number},
    {"workload.macs", "MACs (G)", Style::number, 1e9},
    {"mac_utilization", "MAC utilization", Style::percent},
    {"traffic.ext_read_bytes", "External reads", Style::bytes},
    {"traffic.ext_write_bytes", "External writes", Style::bytes},
    {"traffic.ext_read_bytes_per_second", "Read rate (GiB/s)", Style::number, kGiB},
    {"traffic.ext_write_bytes_per_second", "Write rate (GiB/s)", Style::number, kGiB},
    {"memory.ocm_peak_bytes", "Peak OCM", Style::bytes},
    {"memory.lrm_peak_bytes", "Peak LRM", Style::bytes},
    {"memory.spill_bytes", "Spill to DDR", Style::bytes},
    {"regions", "Fused steps", Style::count},
    {"power.average_mw", "Power (mW)", Style::number},
};

const Row& row_of(const std::string& key) {
  return *std::find_if(std::begin(kRows), std::end(kRows),
                       [&](const Row& row) { return row.key == key; });
}

}  // namespace

std::optional<Diagnostic> other_network(double reported_macs, double rounding, double macs) {
  if (std::abs(macs - reported_macs) <= std::max(rounding, 0.02 * reported_macs)) return {};
  return Diagnostic{
      "other-network",
      fmt::format("the report is of a network with {:.4g} GMACs, and this workload has {:.4g}",
                  reported_macs / 1e9, macs / 1e9)};
}

void require_comparable(const Config& config) {
  if (config.machine != "gpnpu") {
    fail_at(config.files.back(),
            "a post-ISS report is of a GPNPU, and this config is for the {} machine",
            config.machine);
  }
}

Comparison compare(const Config& config, const Result& result, const PostIssReport& report) {
  Comparison comparison;
  comparison.warnings = report.warnings;
  comparison.rows = {"comparison",
                     {{"figure", "", Style::text},
                      {"reported", "", Style::number},
                      {"simulated", "", Style::number},
                      {"error", "", Style::signed_percent},
                      {"within_rounding", "", Style::text}},
                     {}};
  for (const Row& row : kRows) {
    const std::string key(row.key);
    if (report.figures.count(key) == 0) continue;
    const double reported = report.figures.at(key);
    const double simulated = result.number(key);
    const bool agrees = std::abs(simulated - reported) <= report.rounding.at(key);
    comparison.rows.add_row({{"figure", key},
                             {"reported", reported},
                             {"simulated", simulated},
                             {"error", reported == 0 ? Value() : Value(simulated / reported - 1)},
                             {"within_rounding", agrees}});
    if (key != "workload.macs") continue;
    if (const auto other = other_network(reported, report.rounding.at(key), simulated))
      comparison.warnings.push_back(*other);
  }
  for (const auto& [key, reported] : report.hardware) {
    const Setting& setting = config.setting(key);
    if (std::abs(setting.value - reported) <= 1e-6 * reported) continue;
    comparison.warnings.push_back(
        {"other-hardware",
         fmt::format("the report's hardware differs: its {} is {}, and the config's is {}", key,
                     setting.parameter->format(reported), setting.text())});
  }
  return comparison;
}

std::string to_text(const Comparison& comparison, const Result& result) {
  Table table{"comparison",
              {{"title", ""},
               {"reported", "Report", Style::count},
               {"simulated", "Simulated", Style::count},
               {"error", "Error", Style::count}}};
  const Table& rows = comparison.rows;
  for (size_t i = 0; i < rows.rows.size(); ++i) {
    const Row& row = row_of(std::get<std::string>(rows.at(i, "figure")));
    const auto shown = [&](std::string_view column) {
      return to_text(std::get<double>(rows.at(i, column)) / row.shown_in, row.style);
    };
    // A figure printed as 0.01 says nothing of a difference below its last digit.
    const auto* error = std::get_if<double>(&rows.at(i, "error"));
    const bool too_coarse = std::get<bool>(rows.at(i, "within_rounding")) &&
                            (error == nullptr || std::abs(*error) > 0.01);
    table.add_row({{"title", std::string(row.title)},
                   {"reported", shown("reported")},
                   {"simulated", shown("simulated")},
                   {"error", too_coarse ? "as printed"
                                        : to_text(rows.at(i, "error"), Style::signed_percent)}});
  }
  return header_text(result) + '\n' + to_text(table);
}

std::string to_json(const Comparison& comparison, const Result& result) {
  std::vector<Figure> figures = result.all_figures();
  figures.push_back(datum("warnings", texts_of(comparison.warnings)));
  return to_json(figures, {comparison.rows});
}

}  // namespace npusim
