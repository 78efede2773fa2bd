#include "accuracy/dram_patterns.hpp"

#include <random>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "driver/replay.hpp"
#include "driver/simulator.hpp"
#include "io/csv.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr std::string_view kPatternColumns =
    "device,kind,run,streams,write_streams,spacing,pitch,ramulator,dramsim3";

std::string pattern_label(const DramPattern& pattern) {
  if (pattern.kind == "streams") {
    return fmt::format(
        "{}{}{}, runs of {}", counted(pattern.streams, "stream"),
        pattern.streams > 1 ? fmt::format(" {:#x} apart", pattern.spacing) : "",
        pattern.write_streams > 0 ? fmt::format(", {} written", pattern.write_streams) : "",
        pattern.run);
  }
  return fmt::format("{} {}, runs of {}{}", pattern.kind,
                     pattern.write_streams > 0 ? "written" : "read", pattern.run,
                     pattern.kind == "tile" ? fmt::format(", pitch {}", pattern.pitch) : "");
}

DramPattern pattern_in(const CsvRow& row) {
  const auto whole = [&](size_t column, int64_t least, int64_t most) {
    const double value = row.number(column).value_or(-1);
    if (value < real(least) || value > real(most) || value != std::floor(value))
      fail("{} must be a whole number from {} to {}, not {}", split(kPatternColumns, ',')[column],
           least, most, quote(row.cell(column)));
    return saturate(value);
  };
  const auto efficiency = [&](size_t column) {
    const double value = row.number(column).value_or(0);
    if (value <= 0 || value > 1)
      fail("an efficiency lies above 0 and up to 1, unlike {}", quote(row.cell(column)));
    return value;
  };
  DramPattern pattern{std::string(row.cell(0)),
                      lower(row.cell(1)),
                      whole(2, 1, kMiB),
                      whole(3, 1, 1024),
                      whole(4, 0, 1024),
                      whole(5, 0, 1024 * kGiB),
                      0,
                      {}};
  if (!contains(split("streams tile gather", ' '), pattern.kind))
    fail("the kind is streams, tile or gather, not {}", quote(pattern.kind));
  pattern.pitch = whole(6, pattern.kind == "tile" ? pattern.run : 0, kGiB);
  Measurement& reference = pattern.reference;
  reference.config = pattern.device;
  reference.label = pattern_label(pattern);
  reference.figure = "efficiency";
  reference.value = efficiency(7);
  constexpr double agreement = 0.05;
  const bool differ =
      !row.cell(8).empty() && std::abs(efficiency(8) / reference.value - 1) > agreement;
  reference.kind = differ ? "references differ" : "references agree";
  if (differ) reference.label += fmt::format(" (DRAMsim3: {:.3f})", efficiency(8));
  return pattern;
}

}  // namespace

std::vector<DramPattern> read_dram_patterns(const std::string& path) {
  const std::vector<CsvRow> rows = parse_csv(read_text_file(path), path);
  if (rows.size() < 2 || lower(join(rows[0].cells, ",")) != kPatternColumns)
    fail_at(line_of(path, rows.empty() ? 1 : rows[0].line),
            "expected patterns under the columns {}", kPatternColumns);
  return mapped(sequence<size_t>(1, rows.size()), [&](size_t i) {
    const std::string place = line_of(path, rows[i].line);
    DramPattern pattern = at_place(place, [&] { return pattern_in(rows[i]); });
    pattern.reference.place = place;
    if (pattern.device.find_first_of("./") != std::string::npos)
      pattern.device = beside(path, pattern.device);
    return pattern;
  });
}

double efficiency_of(const DramPattern& pattern) {
  constexpr int64_t tile_rows = 32;
  constexpr int64_t gathered_from = 256 * kMiB;
  Config config = default_config("gpnpu");
  config.set({"ddr.device", pattern.device, pattern.reference.place});
  const DdrParameters ddr = dram_of(config);
  const int64_t burst = ddr.device->burst_bytes;
  Replay replay(ddr);
  std::minstd_rand
      random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the references used this sequence.
  const int64_t run = pattern.run;
  for (int64_t i = 0; i < kMiB / run; ++i) {
    const int64_t stream = i % pattern.streams;
    int64_t address = stream * pattern.spacing + i / pattern.streams * run;
    if (pattern.kind == "tile") {
      const int64_t tile = i / tile_rows;
      const int64_t across = pattern.pitch / run;
      address = (tile / across * tile_rows + i % tile_rows) * pattern.pitch + tile % across * run;
    } else if (pattern.kind == "gather") {
      address = static_cast<int64_t>(random()) % (gathered_from / run) * run;
    }
    replay.add({address, ceil_div(address + run, burst) - address / burst,
                stream >= pattern.streams - pattern.write_streams, 0});
  }
  return replay.finish().efficiency;
}

}  // namespace npusim
