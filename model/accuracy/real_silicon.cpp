#include "accuracy/real_silicon.hpp"

#include <map>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "driver/simulator.hpp"
#include "io/csv.hpp"
#include "io/files.hpp"
#include "io/text.hpp"
#include "technology/technology.hpp"

namespace npusim {
namespace {

struct Chip {
  Measurement measured;
  Process process;
  std::vector<double> numbers;  ///< Of the columns after the node.
};

/// The `columns` are a name, a node, and numbers of which the last is the measured figure. The
/// table may have them in any order, and others beside them.
std::vector<Chip> read_chips(const std::string& path, std::string_view columns) {
  const std::vector<CsvRow> rows = parse_csv(read_text_file(path), path);
  if (rows.size() < 3) fail_at(path, "expected two rows or more under the columns {}", columns);
  const std::vector<std::string_view> names = split(columns, ',');
  const std::vector<std::string>& titles = rows[0].cells;
  const std::vector<size_t> places = mapped(names, [&](std::string_view name) -> size_t {
    const auto found = std::find_if(titles.begin(), titles.end(), [&](const std::string& title) {
      return letters_and_digits(title) == letters_and_digits(name);
    });
    if (found == titles.end())
      fail_at(line_of(path, rows[0].line), "the column {} is missing", quote(name));
    return found - titles.begin();
  });
  Config config = default_config("gpnpu");
  const Parameter& node = *config.setting("technology.node").parameter;
  return mapped(sequence<size_t>(1, rows.size()), [&](size_t i) {
    const CsvRow& row = rows[i];
    Measurement measured;
    measured.place = line_of(path, row.line);
    if (row.cell(places[1]).empty()) fail_at(measured.place, "the row names no node");
    config.set({node.key, node.located(row.cell(places[1]), path), measured.place});
    Chip chip{{}, process_of(config), {}};
    for (size_t column = 2; column < names.size(); ++column) {
      chip.numbers.push_back(row.number(places[column]).value_or(0));
      if (chip.numbers.back() <= 0)
        fail_at(measured.place, "{} must be a positive number, not {}", names[column],
                quote(row.cell(places[column])));
    }
    measured.config = chip.process.node.name;
    measured.label = row.cell(places[0]);
    measured.figure = names.back();
    measured.value = chip.numbers.back();
    chip.measured = std::move(measured);
    return chip;
  });
}

/// A figure that rises with one free value.
using Model = std::function<double(const Chip&, double)>;

/// The value at which the chips' errors, as factors, multiply to 1.
double fitted_to(const std::vector<Chip>& chips, const Model& model) {
  constexpr int halvings = 50;
  double low = 1e-6;
  double high = 1e12;
  for (int i = 0; i < halvings; ++i) {
    const double middle = std::sqrt(low * high);
    double bias = 0;
    for (const Chip& chip : chips) bias += std::log(model(chip, middle) / chip.measured.value);
    (bias > 0 ? high : low) = middle;
  }
  return low;
}

SiliconCheck each_left_out(const std::vector<Chip>& chips, const Model& model) {
  SiliconCheck check{{}, {}, fitted_to(chips, model)};
  for (int64_t i = 0; i < count_of(chips); ++i) {
    std::vector<Chip> others = chips;
    others.erase(others.begin() + i);
    check.measured.push_back(chips[i].measured);
    check.predicted.push_back(model(chips[i], fitted_to(others, model)));
  }
  return check;
}

}  // namespace

SiliconCheck check_core_areas(const std::string& path) {
  return each_left_out(read_chips(path, "name,node,macs,bits,sram_bytes,area_mm2"),
                       [](const Chip& core, double layout_overhead) {
                         Process process = core.process;
                         process.layout_overhead = layout_overhead;
                         // A 16-bit MAC has four 8-bit multipliers, but only one adder.
                         const double macs = core.numbers[0] * (core.numbers[1] > 8 ? 3 : 1);
                         return macs * process.mac_area() + process.sram_area(core.numbers[2], 0);
                       });
}

/// The sources say little of a core's inside, so each counts as a GPNPU's MAC lanes do by default.
SiliconCheck check_core_energies(const std::string& path) {
  std::vector<Chip> cores = read_chips(path, "name,node,tops_per_w");
  for (Chip& core : cores) {
    core.measured.figure = "pj_per_mac";
    core.measured.value = 2 / core.measured.value;
  }
  const double nearest_sram = default_config("gpnpu").number("array.lrm");
  return each_left_out(cores, [&](const Chip& core, double operand_energy) {
    Process process = core.process;
    process.operand_energy_at_7nm = operand_energy;
    return process.mac_energy() + process.operand_energy() +
           process.sram_energy(process.sram_area(nearest_sram, 0)) / kOperandReuse;
  });
}

SiliconCheck check_voltage_law(const std::string& path) {
  const std::vector<Chip> points = read_chips(path, "name,node,volts,mhz");
  const Model megahertz = [](const Chip& point, double at_the_nominal_voltage) {
    return Supply(point.process.node, at_the_nominal_voltage, std::nullopt)
        .clock_at(point.numbers[0]);
  };
  std::map<std::string, std::vector<Chip>> tables;
  for (const Chip& point : points) {
    if (point.numbers[0] <= point.process.node.threshold)
      fail_at(point.measured.place, "volts must lie above the node's threshold of {:g}",
              point.process.node.threshold);
    tables[point.measured.label].push_back(point);
  }
  SiliconCheck check;
  for (const auto& [name, table] : tables) {
    const double scale = fitted_to(table, megahertz);
    for (const Chip& point : table) {
      Measurement& measured = check.measured.emplace_back(point.measured);
      measured.config = name;
      measured.label = fmt::format("{:g} V", point.numbers[0]);
      check.predicted.push_back(megahertz(point, scale));
    }
  }
  return check;
}

}  // namespace npusim
