#include "technology/technology.hpp"

#include "core/containers.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// At 7 nm and its nominal voltage. Assumed: QC-U's 1.7 GHz is at the nominal voltage of 3 nm.
constexpr double kNominalClock = 1.7e9 / 1.357;

Parameter decided(const char* key, Unit unit, const char* fallback, const char* least,
                  const char* most, const char* description) {
  return by_design(quantity(key, unit, fallback, {least, most}, Origin::assumed, description));
}

Parameter shipped_or_file(const char* key, const ShippedFolder& folder, const char* fallback,
                          const char* description) {
  std::vector<std::string> names = shipped_names(folder);
  // By length first, so that 7nm comes before 12nm.
  std::stable_sort(names.begin(), names.end(),
                   [](const auto& a, const auto& b) { return a.size() < b.size(); });
  append_once(names, std::string(fallback));
  Parameter parameter = by_design(choice_or_file(key, std::move(names), description));
  parameter.fallback = fallback;
  return parameter;
}

Parameter residue(const char* key, const char* fallback, std::string_view of_what) {
  return quantity(key, Unit::number, fallback, {"0", "1"}, Origin::assumed,
                  fmt::format("The share of its leakage that is left in {}", of_what));
}

Idling idling_of(AutoKeys& keys) {
  using Mode = Idling::Mode;
  // Assumed. The time from off is about what RK3588's NPU takes to start.
  constexpr std::array wake_seconds{0.0, 10e-6, 50e-6};
  const Config& config = keys.config();
  Idling idling{static_cast<Mode>(config.count("power.idle"))};
  idling.wake_seconds = keys.value("power.wake_time", wake_seconds.at(config.count("power.idle")));
  if (idling.mode == Mode::clock_gated) return idling;
  idling.logic_residue = config.number("power.logic_off");
  idling.sram_residue =
      config.number(idling.mode == Mode::off ? "power.sram_off" : "power.sram_retained");
  return idling;
}

}  // namespace

Parameter price_parameter(std::string key, std::string description) {
  Parameter parameter = quantity(std::move(key), Unit::number, "auto", {"0", "1000000"},
                                 Origin::assumed, std::move(description));
  // The doubt about every area is that of technology.layout_overhead.
  parameter.is_implied = starts_with(parameter.key, "area.");
  return parameter;
}

std::vector<Parameter> technology_parameters() {
  return {
      shipped_or_file("technology.node", kNodes, "3nm", "The process node"),
      decided("technology.voltage", Unit::voltage, "auto", "0.1V", "2V",
              "Of the cores; auto is the least that reaches the clock"),
      decided("technology.nominal_clock", Unit::frequency, "auto", "1MHz", "20GHz",
              "What the design reaches at the node's nominal voltage"),
      decided("technology.temperature", Unit::temperature, "50C", "-40C", "150C",
              "Of the die, for its leakage"),
      quantity("technology.layout_overhead", Unit::number, "2.9", {"1", "10"}, Origin::fitted,
               "A core's area over that of its bare MACs and SRAM macros; fitted to real cores"),
      quantity("technology.operand_energy", Unit::number, "0.056", {"0", "10"}, Origin::fitted,
               "pJ at 7 nm to bring an int8 MAC its operands from registers; likewise"),
      decided("power.fps", Unit::number, "0", "0", "100000000",
              "The frame rate at which power is given, as --fps sets it; 0 is full speed"),
      decided("power.window", Unit::time, "1ms", "1us", "1000s",
              "The peak power is the highest mean over so long"),
      // Both in the order of their enumerations.
      by_design(choice("power.pace", {"best", "race", "slow"}, Origin::assumed,
                       "At a set frame rate: race at the full clock and idle, slow down to a lower "
                       "voltage, or whichever draws less")),
      by_design(choice("power.idle", {"clock_gated", "retention", "off"}, Origin::assumed,
                       "What a core does between jobs")),
      quantity("power.wake_time", Unit::time, "auto", {"0", "10s"}, Origin::assumed,
               "From that state to the start of a job"),
      residue("power.logic_off", "0.03", "logic that is switched off"),
      residue("power.sram_retained", "0.25", "SRAM in retention"),
      residue("power.sram_off", "0.01", "SRAM that is switched off"),
      shipped_or_file("ddr.priced_as", kDevices, "lpddr5_6400",
                      "The device whose energy and interface the flat rates have"),
      decided(
          "energy.voltage", Unit::voltage, "auto", "0.1V", "2V",
          "At which the energies and the leakage that a config sets hold; auto is the chip's own"),
      price_parameter("energy.leakage", "mW for each square millimetre"),
      implied(price_parameter("energy.dram",
                              "pJ a byte of DRAM and its interface, which are reported apart")),
      implied(price_parameter("energy.dram_activate",
                              "pJ for each byte of a row that a DRAM device opens and closes")),
      implied(price_parameter("energy.dram_standby",
                              "mW of DRAM that is in use, beside its transfers, for 16 data pins")),
      price_parameter("area.ddr_interface",
                      "Square millimetres of controller and PHY, for 16 data pins")};
}

Process process_of(const Config& config) {
  const ProcessNode& node = *config.parsed_file("technology.node", kNodes, parse_process_node);
  return {node, node.nominal, config.number("technology.temperature"),
          config.number("technology.layout_overhead"), config.number("technology.operand_energy")};
}

Technology technology_of(AutoKeys& keys, Hertz clock, const DdrParameters& ddr) {
  const Config& config = keys.config();
  Process process = process_of(config);
  const Supply supply(process.node,
                      keys.value("technology.nominal_clock", kNominalClock * process.node.speed),
                      config.given("technology.voltage"));
  process.voltage = keys.value("technology.voltage", supply.voltage_for(clock.real()));
  return {supply,
          process,
          idling_of(keys),
          dram_prices_of(ddr, process, keys),
          config.number("power.fps"),
          static_cast<Pacing>(config.count("power.pace")),
          config.number("power.window"),
          process.voltage / keys.value("energy.voltage", process.voltage)};
}

}  // namespace npusim
