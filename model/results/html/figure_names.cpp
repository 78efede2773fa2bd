#include "results/html/figure_names.hpp"

#include "core/containers.hpp"
#include "io/text.hpp"
#include "results/statistics.hpp"

namespace npusim {
namespace {

/// "Power, mW" and "with DRAM" give "Power with DRAM, mW".
std::string qualified_title(const std::string& above, std::string_view qualifier) {
  if (!starts_with(qualifier, "with ")) return fmt::format("{}, {}", above, qualifier);
  const size_t unit = std::min(above.rfind(", "), above.size());
  return fmt::format("{} {}{}", above.substr(0, unit), qualifier, above.substr(unit));
}

}  // namespace

Field field_of_figure(std::string_view key) {
  static const std::vector<Field> fields{
      {"cycles", "Cycles", Style::count},
      {"latency_ms", "Latency, ms", Style::number},
      {"fps", "FPS", Style::number},
      {"ii", "II", Style::count},
      {"load", "Load", Style::percent},
      {"mac_utilization", "MAC utilization", Style::percent},
      {"pe_occupancy", "PE occupancy", Style::percent},
      {"traffic.ext_read_bytes", "External reads", Style::bytes},
      {"traffic.ext_write_bytes", "External writes", Style::bytes},
      {"memory.spill_bytes", "Spill to DDR", Style::bytes},
      {"allocation.contexts", "Contexts", Style::count},
      {"power.average_mw", "Power without DRAM, mW", Style::number},
      {"power.total_mw", "Power with DRAM, mW", Style::number},
      {"power.peak_mw", "Peak power with DRAM, mW", Style::number},
      {"power.energy_mj_per_frame", "mJ a frame", Style::number},
      {"power.fps_per_watt", "FPS per watt", Style::number},
      {"power.error.summary", "Known error of power"},
      {"area.total_mm2", "Area without DDR's PHY, mm2", Style::number},
      {"area.with_ddr_interface_mm2", "Area with DDR's PHY, mm2", Style::number},
      {"area.error.summary", "Known error of area"},
      {"llm.ttft_ms", "First token, ms", Style::number},
      {"llm.tokens_per_s", "Tokens/s", Style::number},
      {"llm.energy_mj_per_token", "mJ a token", Style::number},
      {"llm.dram_bytes", "DRAM needed", Style::bytes}};
  for (const Field& field : fields) {
    if (field.key == key) return field;
  }
  if (starts_with(key, kCategoryPrefix))
    return {std::string(key), fmt::format("Cycles of {}", key.substr(kCategoryPrefix.size())),
            Style::count};
  return {std::string(key), std::string(key), Style::number};
}

std::vector<Figure> with_whole_titles(std::vector<Figure> figures) {
  const std::vector<std::string> unclear_alone{"power.peak_mw", "power.error.summary",
                                               "area.total_mm2", "area.with_ddr_interface_mm2",
                                               "area.error.summary"};
  std::string above;
  for (Figure& figure : figures) {
    const std::string& key = figure.field.key;
    std::string& title = figure.field.title;
    if (contains(unclear_alone, key)) {
      title = field_of_figure(key).title;
    } else if (starts_with(title, " ")) {
      title = qualified_title(above, trim(title));
    } else if (!title.empty()) {
      above = title;
    }
  }
  return figures;
}

}  // namespace npusim
