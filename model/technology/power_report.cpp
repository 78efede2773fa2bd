#include "technology/power_report.hpp"

#include "core/containers.hpp"
#include "io/text.hpp"
#include "technology/known_error.hpp"

namespace npusim {
namespace {

/// Square millimetres: 26 by 33, the largest die that one exposure makes.
constexpr double kReticleArea = 858;

std::string number_text(double value) { return to_text(value, Style::number); }

/// In the order of the enumeration.
const char* idle_text(Idling::Mode mode) {
  constexpr std::array texts{"clock-gated", "in retention", "off"};
  return texts.at(static_cast<size_t>(mode));
}

void add_error(Result& result, const std::string& topic, const KnownError& error) {
  append(result.figures, {{{topic + ".error.summary", "  known error", Style::text}, error.text()},
                          datum(topic + ".error.median_factor", error.median),
                          datum(topic + ".error.worst_factor", error.worst)});
}

void add_area(Result& result, const Die& die) {
  const DramPrices& dram = die.technology().dram;
  const double whole = die.area_with_ddr_interface();
  append(result.figures,
         {{{"area.total_mm2", "Area, mm2", Style::number}, die.area()},
          {{"area.with_ddr_interface_mm2", "  with DDR's PHY", Style::number}, whole},
          datum("area.ddr_interface_mm2", dram.interface_area),
          datum("area.ddr_data_pins", dram.data_pins)});
  add_error(result, "area", kAreaError);
  for (const Component& component : die.components())
    result.figures.push_back(datum(fmt::format("area.{}_mm2", component.name), component.area));
  if (whole > kReticleArea)
    result.warnings.push_back(
        {"reticle-exceeded",
         fmt::format(
             "the chip's {} mm2 do not fit on one die of {:g} mm2, and links between dies are "
             "not modelled",
             number_text(whole), kReticleArea)});
  if (!dram.stand_in.empty())
    result.notes.push_back(
        fmt::format("The DDR is priced as {:.0f} data pins of {} (ddr.priced_as).",
                    std::ceil(dram.data_pins), dram.stand_in));
}

Table energy_table(const Result& result, const Energy& energy, const Duty& duty) {
  Table table{"energy",
              {{"component", "Energy"},
               {"mj_per_frame",
                result.workload.independent    ? "mJ in all"
                : result.workload.is_a_request ? "mJ a request"
                                               : "mJ a frame",
                Style::number},
               {"mw", "mW", Style::number}}};
  for (const Parts* parts : {&energy.on_chip, &energy.external}) {
    for (const auto& [name, millijoules] : *parts)
      table.add_row(
          {{"component", fmt::format("{}{}", name, parts == &energy.external ? " (apart)" : "")},
           {"mj_per_frame", millijoules / duty.frames},
           {"mw", millijoules / duty.seconds}});
  }
  return table;
}

/// Where a chip spends most of its power on leaking between jobs.
void add_note_on_idling(Result& result, const Die& die, const Duty& duty, double milliwatts) {
  const double idle = (1 - duty.awake) * die.draw_idle(duty.voltage).first;
  if (die.technology().idling.mode == Idling::Mode::clock_gated && idle > milliwatts / 2)
    result.notes.push_back(
        fmt::format("Leakage between jobs is {} of the chip's power. power.idle=retention or off "
                    "saves most of it, and takes time to wake.",
                    to_text(idle / milliwatts, Style::percent)));
}

double milliwatts_of(const Die& die, const Pace& pace) {
  return die.energy_of(pace.duty).total() / pace.duty.seconds;
}

std::string text_of(const Die& die, const Pace& pace) {
  return fmt::format("{:.0f} MHz at {:.3g} V, {} ms a batch{}", pace.clock / 1e6, pace.duty.voltage,
                     number_text(1e3 * pace.latency),
                     pace.duty.awake < 0.99
                         ? fmt::format(", then {}", idle_text(die.technology().idling.mode))
                         : "");
}

}  // namespace

void add_power_and_area(Result& result, const Die& die, const Duty& duty, Profile millijoules,
                        bool is_at_a_set_rate) {
  const double window = die.technology().window;
  const Energy energy = die.energy_of(duty);
  const double fps = duty.frames / duty.seconds;
  const double chip = sum_of(energy.on_chip) / duty.seconds;
  const double external = sum_of(energy.external) / duty.seconds;
  const Leakage leakage = die.leakage_at(duty.voltage);
  const bool has_frames = !result.workload.independent && !result.workload.is_a_request;
  // A scenario's schedule begins and ends on an idle chip, so its windows may all lie below the
  // steady mean, which some window must reach.
  const double peak = std::max(millijoules.peak_rate(window), chip + external);
  append(result.figures,
         {{{"power.average_mw", is_at_a_set_rate ? fmt::format("mW at {:g} FPS", fps) : "Power, mW",
            Style::number},
           chip},
          {{"power.total_mw", "  with DRAM", Style::number}, chip + external},
          {{"power.peak_mw", fmt::format("  peak in {}", format_quantity(window, Unit::time)),
            Style::number},
           peak}});
  add_error(result, "power", kEnergyError);
  append(result.figures,
         {{{"power.fps_per_watt", "FPS per watt", has_frames ? Style::number : Style::hidden},
           1e3 * fps / chip},
          {{"power.technology", "Technology", Style::text},
           fmt::format("{} at {:.3g} V and {:g} C", die.technology().process.node.name,
                       duty.voltage, die.technology().process.celsius)},
          datum("power.voltage_v", duty.voltage),
          datum("power.highest_clock_hz", std::floor(die.technology().supply.highest_clock())),
          datum("power.window_ms", 1e3 * window),
          datum("power.fps", fps),
          datum("power.leakage_mw", energy.on_chip.back().second / duty.seconds),
          datum("power.awake_logic_leakage_mw", leakage.logic),
          datum("power.awake_sram_leakage_mw", leakage.sram),
          datum("power.idle_mw", die.draw_idle(duty.voltage).first),
          datum("power.between_jobs_mw",
                (die.draw_idle(duty.voltage) * Amounts{1 - duty.awake, 1 - duty.dram_awake}).sum()),
          datum("power.wake_ms", 1e3 * die.technology().idling.wake_seconds),
          datum("power.dram_mw", external),
          datum("power.energy_mj_per_frame", chip / fps),
          datum("power.dram_mj_per_frame", external / fps)});
  add_note_on_idling(result, die, duty, chip);
  add_area(result, die);
  result.tables.push_back(energy_table(result, energy, duty));
  result.millijoules = std::move(millijoules);
}

void add_power_and_area(Result& result, const Die& die, const Batches& at_full_speed,
                        const SimulateBatches& simulate) {
  const Technology& technology = die.technology();
  const double fps = technology.frame_rate;
  if (fps > result.fps)
    result.shortfall = {
        kTooSlow,
        fmt::format("it reaches {} FPS, and not the {:g} of --fps", number_text(result.fps), fps),
        "", "ask for fewer, or use a faster chip"};
  if (fps == 0 || result.shortfall) {
    Pace full = full_pace_of(die, at_full_speed);
    return add_power_and_area(result, die, full.duty, std::move(full.millijoules), false);
  }
  const Pace racing = racing_pace_of(die, at_full_speed, fps, simulate);
  const std::optional<Pace> slowed = technology.pacing == Pacing::race
                                         ? std::nullopt
                                         : slower_pace_of(die, at_full_speed, fps, simulate);
  const bool slows = slowed && (technology.pacing == Pacing::slow ||
                                milliwatts_of(die, *slowed) < milliwatts_of(die, racing));
  const Pace& best = slows ? *slowed : racing;
  add_power_and_area(result, die, best.duty, best.millijoules, true);
  append(result.figures, {{{"power.pace", "Runs at", Style::text}, text_of(die, best)},
                          datum("power.is_slowed", slows),
                          datum("power.sleeping_share", 1 - best.duty.awake),
                          datum("power.waking_ms", 1e3 * best.waking),
                          datum("power.clock_hz", best.clock),
                          datum("power.latency_ms", 1e3 * best.latency),
                          datum("power.racing_total_mw", milliwatts_of(die, racing))});
  if (!slowed) return;
  result.figures.push_back(datum("power.slowed_total_mw", milliwatts_of(die, *slowed)));
  const Pace& other = slows ? racing : *slowed;
  result.notes.push_back(
      fmt::format("The power is that of the {} way to reach {:g} FPS{}. The other way is {}, and "
                  "takes {} mW with DRAM.",
                  technology.pacing == Pacing::slow ? "slower" : "better", fps,
                  slows ? ", and all other figures are at the full clock" : "", text_of(die, other),
                  number_text(milliwatts_of(die, other))));
}

double shared_millijoules_of(const Die& die, const Statistics& statistics, const DdrParameters& ddr,
                             Hertz clock) {
  return die.technology().dram.energy_of(dram_use_of(statistics, ddr)) / 1e9 +
         die.draw_awake(die.voltage()).sum() * seconds(statistics.cycles("cycles"), clock);
}

void add_note_on_given_prices(Result& result, const Config& config) {
  std::vector<std::string> keys;
  for (const Setting& setting : config.settings()) {
    const std::string& key = setting.parameter->key;
    if ((starts_with(key, "energy.") || starts_with(key, "area.")) && key != "energy.voltage" &&
        setting.parameter->may_be_auto() && !setting.is_auto())
      keys.push_back(key);
  }
  constexpr size_t most_named = 4;
  if (keys.empty()) return;
  result.notes.push_back(
      fmt::format("The config sets {}. What it sets holds as it is, whatever the node{} the wires' "
                  "lengths, and the known error does not apply to it; auto follows them.",
                  keys.size() > most_named ? fmt::format("{} areas and energies", keys.size())
                                           : join(keys, ", "),
                  config.given("energy.voltage") ? " and" : ", the clock's voltage and"));
}

}  // namespace npusim
