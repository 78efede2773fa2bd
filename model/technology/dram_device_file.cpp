#include "technology/dram_device_file.hpp"

#include <map>

#include "config/units.hpp"
#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "technology/number_fields.hpp"

namespace npusim {
namespace {

using T = DramTimings;
constexpr std::pair<std::string_view, int64_t T::*> kTimings[] = {
    {"CL", &T::cl},
    {"CWL", &T::cwl},
    {"RCD", &T::rcd},
    {"RP", &T::rp},
    {"RAS", &T::ras},
    {"RC", &T::rc},
    {"RTP", &T::rtp},
    {"WR", &T::wr},
    {"CCD_S", &T::ccd_s},
    {"CCD_L", &T::ccd_l},
    {"RRD_S", &T::rrd_s},
    {"RRD_L", &T::rrd_l},
    {"FAW", &T::faw},
    {"RFC", &T::rfc},
    {"REFI", &T::refi},
    {"read_to_write", &T::read_to_write},
    {"write_to_read_S", &T::write_to_read_s},
    {"write_to_read_L", &T::write_to_read_l}};

int64_t whole_number(const YamlNode& value, int64_t least, int64_t most, Unit unit = Unit::count) {
  const std::string& text = value.scalar();
  const double number = at_place(
      value.place, [&] { return at_place(value.key, [&] { return parse_quantity(text, unit); }); });
  if (number < real(least) || number > real(most))
    fail_at(value.place, "{} must be from {} to {}, not {}", value.key, with_commas(least),
            with_commas(most), quote(text));
  return saturate(number);
}

int64_t power_of_two(const YamlNode& value, int64_t least, int64_t most, Unit unit = Unit::count) {
  const int64_t number = whole_number(value, least, most, unit);
  if ((number & (number - 1)) != 0)
    fail_at(value.place, "{} must be a power of two, not {}", value.key, number);
  return number;
}

void read_timings(const YamlNode& timings, DramDevice& device) {
  timings.allow_only(mapped(kTimings, [](const auto& entry) { return lower(entry.first); }));
  int64_t others = 0;
  for (const auto& [key, field] : kTimings) {
    device.*field = whole_number(timings.required(key), 1, 1'000'000);
    if (field != &T::refi) others += device.*field;
  }
  const auto at_least = [&](std::string_view key, int64_t value, std::string_view what,
                            int64_t least) {
    if (value < least)
      fail_at(timings.required(key).place, "{} of {} is less than {} of {}", key, value, what,
              least);
  };
  at_least("CCD_S", device.ccd_s, "burst_clocks", device.burst_clocks);
  at_least("CCD_L", device.ccd_l, "CCD_S", device.ccd_s);
  // Otherwise no burst might ever fit between two refreshes.
  at_least("REFI", device.refi, "the other timings' sum", others);
}

void read_mapping(const YamlNode& mapping, DramDevice& device) {
  std::map<std::string, AddressField*> fields{{"row", &device.row},
                                              {"bank", &device.bank},
                                              {"group", &device.group},
                                              {"column", &device.column}};
  const std::vector<std::string> names = mapped(mapping.scalars(), lower);
  int64_t shift = 0;
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const auto found = fields.find(*name);
    if (found == fields.end())
      fail_at(mapping.place,
              "the mapping is a list of row, bank, group and column, each once, and cannot hold {} "
              "there",
              quote(*name));
    found->second->shift = shift;
    shift += __builtin_ctzll(found->second->values);
    fields.erase(found);
  }
  for (const auto& [name, field] : fields) {
    if (field->values > 1) fail_at(mapping.place, "the mapping has no {}", name);
  }
  if (device.row.shift < device.column.shift)
    fail_at(mapping.place, "the mapping must have the row before the column");
}

DramPower power_in(const YamlNode& section) {
  using P = DramPower;
  static const std::vector<NumberField<P>> fields{
      {"read_pj_per_bit", &P::read, 0, 1000},
      {"write_pj_per_bit", &P::write, 0, 1000},
      {"interface_read_pj_per_bit", &P::interface_read, 0, 1000},
      {"interface_write_pj_per_bit", &P::interface_write, 0, 1000},
      {"activate_nj", &P::activate, 0, 1000},
      {"standby_mw", &P::standby, 0, 100'000},
      {"power_down_mw", &P::power_down, 0, 100'000},
      {"self_refresh_mw", &P::self_refresh, 0, 100'000}};
  DramPower power;
  read_numbers(section, fields, {"data_pins"}, power);
  power.data_pins = whole_number(section.required("data_pins"), 1, 4096);
  return power;
}

}  // namespace

DramDevice parse_dram_device(std::string_view bytes, const std::string& path) {
  const YamlNode root = parse_yaml(bytes, path, "a DRAM device");
  root.check_version(1, "DRAM device");
  root.allow_only({"version", "clock_period", "burst_bytes", "burst_clocks", "bank_groups",
                   "banks_per_group", "rows", "page_bytes", "mapping", "timings", "power"});
  DramDevice device;
  device.name = stem_of(path);
  const YamlNode& period = root.required("clock_period");
  const std::string& text = period.scalar();
  device.period = at_place(period.place, [&] { return parse_quantity(text, Unit::time); });
  if (device.period < 5e-11 || device.period > 1e-7)
    fail_at(period.place, "clock_period must be from 50ps to 100ns, not {}", quote(text));
  device.burst_bytes = power_of_two(root.required("burst_bytes"), 4, 256, Unit::capacity);
  device.burst_clocks = whole_number(root.required("burst_clocks"), 1, 64);
  device.group.values = power_of_two(root.required("bank_groups"), 1, DramDevice::kMostBanks);
  device.bank.values = power_of_two(root.required("banks_per_group"), 1,
                                    DramDevice::kMostBanks / device.group.values);
  device.row.values = power_of_two(root.required("rows"), 1024, kMiB);
  device.column.values = power_of_two(root.required("page_bytes"), 256, 64 * kKiB, Unit::capacity) /
                         device.burst_bytes;
  read_mapping(root.required("mapping"), device);
  read_timings(root.required("timings"), device);
  if (const YamlNode* power = root.find("power")) device.power = power_in(*power);
  return device;
}

std::shared_ptr<const DramDevice> dram_device_of(const Config& config, std::string_view key) {
  return config.parsed_file(key, kDevices, parse_dram_device);
}

}  // namespace npusim
