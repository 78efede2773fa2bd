#include "machines/gpnpu/report/power.hpp"

#include <numeric>

#include "core/errors.hpp"

namespace npusim::gpnpu {
namespace {

double sum_of(const Parts& parts) {
  return std::accumulate(parts.begin(), parts.end(), 0.0,
                         [](double sum, const auto& part) { return sum + part.second; });
}

/// Square millimetres of all cores. The border's cells have an LRM and no arithmetic.
Parts area_of(const Parameters& chip) {
  const Technology& process = chip;
  const double cores = real(chip.cores);
  const double cells = real((chip.rows + 2 * chip.border) * (chip.cols + 2 * chip.border));
  Parts area{
      {"macs", cores * real(chip.pes() * chip.macs_per_pe) * process.mac_area / 1e6},
      {"pe_logic", cores * real(chip.pes()) * process.pe_area / 1e6},
      {"lrm", cores * cells * chip.lrm.real() / kMiB * process.lrm_area},
      {"ocm", cores * chip.ocm.real() / kMiB * process.ocm_area},
      {"edge", cores * chip.edge_bytes_per_cycle() * process.edge_area / 1e6},
      {"broadcast", cores * chip.broadcast_bytes_per_cycle() * process.broadcast_area / 1e6}};
  if (chip.splits_frames() && chip.cores > 1)
    area.emplace_back("link", cores * chip.link_bytes_per_cycle() * process.link_area / 1e6);
  return area;
}

}  // namespace

Switching& Switching::operator+=(const Switching& other) {
  array += other.array;
  core_cycles += other.core_cycles;
  ocm += other.ocm;
  edge += other.edge;
  broadcast += other.broadcast;
  link += other.link;
  narrow_macs += other.narrow_macs;
  wide_macs += other.wide_macs;
  return *this;
}

// A memory's energy grows with the root of its size, as its wires do, and a port's with the root of
// its width.
Parts switching_energy_of(const Switching& switching, const Parameters& chip) {
  const Technology& process = chip;
  const double lrm_byte = process.lrm_energy * std::sqrt(chip.lrm.real() / (4 * kKiB));
  const double ocm_byte = process.ocm_energy * std::sqrt(chip.ocm.real() / (16 * kMiB));
  const double multiplying =
      switching.narrow_macs * process.mac_energy + switching.wide_macs * process.wide_mac_energy;
  const double operand_bytes = switching.narrow_macs + 2 * switching.wide_macs;
  const double pes = real(chip.pes());
  // A move between PEs reads and writes one byte in each, for every gather's worth of cycles.
  const Activity& array = switching.array;
  const double moved_bytes = 2 * pes * array.working_on_moves / chip.gather_cycles;
  const auto through = [](Bytes bytes, double energy, double width) {
    return bytes.real() * energy * std::sqrt(width / 128);
  };
  const double clocked =
      array.working + (switching.core_cycles - array.working) * process.gated_share;
  Parts energy{{"macs", multiplying},
               {"alu", pes * array.working_on_alu * process.alu_energy},
               {"lrm", (operand_bytes + moved_bytes + switching.edge.real()) * lrm_byte},
               {"ocm", switching.ocm.real() * ocm_byte},
               {"edge", through(switching.edge, process.edge_energy, chip.edge_bytes_per_cycle())},
               {"broadcast", through(switching.broadcast, process.broadcast_energy,
                                     chip.broadcast_bytes_per_cycle())},
               {"clock", pes * clocked * process.clock_energy}};
  if (chip.splits_frames())
    energy.emplace_back("link", switching.link.real() * process.link_energy);
  return energy;
}

// A device moves whole bursts, and opens whole rows.
double dram_energy_of(const Statistics& statistics, const Parameters& chip) {
  if (!chip.device)
    return (statistics.number("memory.read_bytes") + statistics.number("memory.written_bytes")) *
           chip.dram_energy;
  const DramDevice& device = *chip.device;
  const double bursts = statistics.number("memory.data") / real(device.burst_clocks);
  return bursts * real(device.burst_bytes) * chip.dram_energy +
         statistics.number("memory.activates") * real(device.page_bytes()) * chip.activate_energy;
}

double millijoules_of(const Switching& switching, const Statistics& statistics,
                      const Parameters& chip) {
  const double shared =
      dram_energy_of(statistics, chip) / 1e9 +
      sum_of(area_of(chip)) * chip.leakage * seconds(statistics.cycles("cycles"), chip.clock);
  return sum_of(switching_energy_of(switching, chip)) / 1e9 + shared / real(chip.batches_at_once());
}

void add_power_and_area(Result& result, const Consumption& consumption, const Parameters& chip) {
  const double fps = consumption.fps;
  const Parts area = area_of(chip);
  const double leakage = sum_of(area) * chip.leakage;
  Parts millijoules = consumption.switching;
  for (auto& [name, energy] : millijoules) energy /= 1e9 * consumption.frames;
  millijoules.emplace_back("leakage", leakage / fps);
  const double frame = sum_of(millijoules);
  const double dram = consumption.dram / 1e9 / consumption.frames;

  append(result.figures,
         {{{"power.average_mw",
            consumption.is_at_a_set_rate ? fmt::format("mW at {:g} FPS", fps) : "Power, mW",
            Style::number},
           frame * fps},
          {{"power.total_mw", "With DRAM, mW", Style::number}, (frame + dram) * fps},
          {{"power.fps_per_watt", "FPS per watt",
            result.workload.independent || result.workload.is_a_request ? Style::hidden
                                                                        : Style::number},
           1e3 / frame},
          {{"area.total_mm2", "Rough area, mm2", Style::number}, sum_of(area)},
          datum("power.fps", fps),
          datum("power.leakage_mw", leakage),
          datum("power.dram_mw", dram * fps),
          datum("power.energy_mj_per_frame", frame),
          datum("power.dram_mj_per_frame", dram)});
  for (const auto& [name, size] : area)
    result.figures.push_back(datum(fmt::format("area.{}_mm2", name), size));
  Table energy{"energy",
               {{"component", "Energy"},
                {"mj_per_frame",
                 result.workload.independent    ? "mJ in all"
                 : result.workload.is_a_request ? "mJ a request"
                                                : "mJ a frame",
                 Style::number},
                {"mw", "mW", Style::number}},
               {}};
  millijoules.emplace_back("dram (apart)", dram);
  for (const auto& [name, part] : millijoules)
    energy.add_row({{"component", name}, {"mj_per_frame", part}, {"mw", part * fps}});
  result.tables.push_back(std::move(energy));
  result.notes.emplace_back(
      "Power leaves out DRAM unless it says otherwise, holds the voltage fixed, and has one value "
      "fitted to one figure. Area is a rough estimate.");
}

}  // namespace npusim::gpnpu
