#include "machines/gpnpu/silicon/silicon.hpp"

#include <fmt/format.h>

#include "core/containers.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/silicon/floor_plan.hpp"
#include "results/result.hpp"

namespace npusim::gpnpu {
namespace {

// Assumed, in square micrometres of cells at 7 nm.
constexpr double kAccumulatorCells = 10;  // An operand feeds a sum of its own for each reuse.
constexpr double kPackerCells = 60;       // To regroup one more byte of a column's word.
constexpr double kDecoderCells = 1000;    // To take in one byte of compressed weights a cycle.
constexpr double kInstructionBytes = 8;   // Assumed.
/// Millimetres: the longer side of the largest die that one exposure makes.
constexpr double kReticleSide = 33;
constexpr double kSquareMicrometre = 1e-6;

/// Square millimetres of one of each.
struct UnitAreas {
  double lane = 0;
  double pe = 0;
  double lrm = 0;
  double ocm = 0;
  double selectors = 0;  ///< Of a PE whose lanes skip zeros.
};

/// The operands among which a lane chooses, beside its own, relative to those of 2:4.
double breadth_of_choice(const Parameters& chip) { return 1 / chip.sparsity.density() - 1; }

/// An LRM feeds every lane a byte in each cycle, or all that it chooses among, and the ALU a word.
UnitAreas unit_areas_of(const Parameters& chip, double operand_reuse, const Process& process,
                        AutoKeys& keys) {
  const double lrm_port = std::max(real(chip.macs_per_pe) / chip.sparsity.density(), 4.0);
  const double ocm_macros = process.sram_area(chip.ocm.real(), chip.ocm_bytes_per_cycle());
  // Each bank's port is wired to the OCM's side.
  const double ocm_wires = process.wire_area(chip.ocm_bytes_per_cycle(), std::sqrt(ocm_macros) / 2);
  UnitAreas one{keys.value_in(kSquareMicrometre, "area.mac", process.mac_area()),
                keys.value_in(kSquareMicrometre, "area.pe",
                              process.logic_area(kAluCells + operand_reuse * kAccumulatorCells)),
                keys.value_in(chip.lrm.real() / kMiB, "area.lrm",
                              process.sram_area(chip.lrm.real(), lrm_port)),
                keys.value_in(chip.ocm.real() / kMiB, "area.ocm", ocm_macros + ocm_wires)};
  one.selectors = (real(chip.macs_per_pe) * one.lane + one.pe) * breadth_of_choice(chip) *
                  keys.config().number("area.sparsity");
  return one;
}

/// The border's cells have an LRM and no arithmetic.
std::vector<Component> components_of(const Parameters& chip, const UnitAreas& one,
                                     const FloorPlan& plan, const Technology& technology,
                                     AutoKeys& keys) {
  using Material = Component::Material;
  const Process& process = technology.process;
  const double cores = real(chip.cores);
  const double pes = cores * real(chip.pes());
  const double cells = cores * real((chip.rows + 2 * chip.border) * (chip.cols + 2 * chip.border));
  const auto bus = [&](std::string_view key, double bytes_wide, double length, double logic = 0) {
    return cores * keys.value_in(bytes_wide * kSquareMicrometre, key,
                                 process.wire_area(bytes_wide, length) + logic);
  };
  const double packers =
      real(chip.cols) * (4 / real(chip.port_word) - 1) * process.logic_area(kPackerCells);
  std::vector<Component> components{
      {"macs", Material::logic, pes * real(chip.macs_per_pe) * one.lane},
      {"pe_logic", Material::logic, pes * one.pe},
      {"lrm", Material::sram, cells * one.lrm, cells * chip.lrm.real()},
      {"ocm", Material::sram, cores * one.ocm, cores * chip.ocm.real()},
      {"edge", Material::wires,
       bus("area.edge", chip.edge_bytes_per_cycle(), plan.edge_wire(), packers)},
      {"broadcast", Material::wires,
       bus("area.broadcast", chip.broadcast_bytes_per_cycle(), plan.to_the_farthest_pe())}};
  // The link keeps its rate at any clock of the cores, so it has one of its own: the nominal one.
  const double link_width = chip.link_bandwidth / technology.supply.clock_at(process.node.nominal);
  const double link =
      cores * keys.value_in(chip.link_bytes_per_cycle() * kSquareMicrometre, "area.link",
                            process.wire_area(link_width, plan.link / 2));
  if (chip.splits_frames() && chip.cores > 1) components.push_back({"link", Material::wires, link});
  if (one.selectors > 0) components.push_back({"sparsity", Material::logic, pes * one.selectors});
  // The cores share one decoder, which keeps up with DDR at the nominal clock, as the link does.
  const double decoded = chip.read_bandwidth / technology.supply.clock_at(process.node.nominal);
  const double decoder = decoded * keys.value_in(kSquareMicrometre, "area.decompression",
                                                 process.logic_area(kDecoderCells));
  if (chip.decompresses) components.push_back({"decompression", Material::logic, decoder});
  return components;
}

Energies energies_of(const Parameters& chip, const UnitAreas& one, const FloorPlan& plan,
                     const Technology& technology, AutoKeys& keys) {
  const Process& process = technology.process;
  const Config& config = keys.config();
  const auto energy = [&](std::string_view key, double derived, double unit = 1) {
    return technology.energy(keys, key, derived, unit);
  };
  const auto finer = [&](std::string_view key, double derived) {
    return energy(key, keys.has_complete_prices ? 0 : derived);
  };
  // A tile shifts in row by row, so each cell on the way writes and reads a register.
  const double shifting = 2 * plan.cells_to_the_mean_pe() * process.register_energy();
  return {
      energy("energy.int8_mac", process.mac_energy()),
      energy("energy.wide_mac", process.wide_mac_energy()),
      finer("energy.operands", process.operand_energy()),
      energy("energy.alu", process.alu_energy()),
      finer("energy.instruction", kInstructionBytes * process.wire_energy(plan.pitch)),
      energy("energy.clock", process.logic_energy(config.number("energy.clock_at_7nm"))),
      config.number("energy.gated"),
      energy("energy.lrm", process.sram_energy(one.lrm), std::sqrt(chip.lrm.real() / (4 * kKiB))),
      finer("energy.mesh", process.wire_energy(plan.pitch)),
      energy("energy.ocm", process.sram_energy(one.ocm), std::sqrt(chip.ocm.real() / (16 * kMiB))),
      energy("energy.edge", process.wire_energy(plan.to_the_mean_pe()) + shifting,
             std::sqrt(chip.edge_bytes_per_cycle() / 128)),
      energy("energy.broadcast", process.wire_energy(plan.to_the_farthest_pe()),
             std::sqrt(chip.broadcast_bytes_per_cycle() / 128)),
      energy("energy.link", process.wire_energy(plan.link)),
      breadth_of_choice(chip) * config.number("energy.sparsity"),
      energy("energy.decompression", 4 * process.alu_energy())};
}

Delays delays_of(const UnitAreas& one, const FloorPlan& plan, const Process& process) {
  return {2 * process.wire_delay(plan.sequencer_to_a_corner()),
          process.sram_delay(one.ocm) + 2 * process.wire_delay(plan.to_the_farthest_column()),
          process.wire_delay(std::sqrt(one.lrm) + plan.pitch)};
}

std::optional<Diagnostic> why_infeasible(const Parameters& chip, const FloorPlan& plan,
                                         const Technology& technology) {
  const double longest = std::max(plan.width, plan.height);
  if (longest <= kReticleSide) return technology.supply.why_infeasible(chip.clock.real());
  return Diagnostic{
      kInfeasible,
      fmt::format("the array of {}x{} PEs is {:.0f} mm long, and no die is longer than {:g} mm, so "
                  "the chip cannot be built",
                  chip.rows, chip.cols, std::ceil(longest), kReticleSide),
      "", "use a smaller or squarer array, or several cores"};
}

}  // namespace

std::vector<Parameter> silicon_parameters() {
  std::vector<Parameter> all = technology_parameters();
  append(
      all,
      {price_parameter("energy.int8_mac", "pJ of an int8 MAC"),
       price_parameter("energy.wide_mac", "pJ of a 16-bit MAC"),
       implied(price_parameter(
           "energy.operands",
           "pJ to bring an int8 MAC its operands from registers; a 16-bit one takes twice that")),
       price_parameter("energy.alu", "pJ of a cycle of one PE's ALU and registers"),
       price_parameter("energy.instruction", "pJ to bring one PE an instruction"),
       implied(
           price_parameter("energy.clock", "pJ of clock and control for one working PE and cycle")),
       quantity("energy.clock_at_7nm", Unit::number, "0.5", {"0", "8"}, Origin::assumed,
                "energy.clock at 7 nm and its nominal voltage, from which auto follows"),
       quantity("energy.gated", Unit::number, "0.1", {"0", "1"}, Origin::assumed,
                "Share of that for a PE that is idle or stalled while a frame runs"),
       price_parameter("energy.lrm",
                       "pJ a byte of a 4 KiB LRM; it grows with the root of the size"),
       price_parameter("energy.mesh", "pJ a byte from one PE to the next"),
       price_parameter("energy.ocm",
                       "pJ a byte of a 16 MiB OCM; it grows with the root of the size"),
       price_parameter("energy.edge",
                       "pJ a byte between the OCM and a PE at 128 B/cycle in all; it "
                       "grows with the root of that width"),
       price_parameter("energy.broadcast", "pJ a byte of the broadcast; likewise"),
       price_parameter("energy.link", "pJ a byte of the link between the OCMs"),
       quantity(
           "energy.sparsity", Unit::number, "0.1", {"0", "1"}, Origin::assumed,
           "Share that lanes for 2:4 add to the energy of every MAC; for N:M, M/N - 1 times that"),
       price_parameter("energy.decompression",
                       "pJ to decode a byte of weights; auto is four ALU cycles"),
       price_parameter("area.mac", "Square micrometres of a MAC lane"),
       price_parameter("area.pe", "Square micrometres of a PE's ALU, registers and wiring"),
       price_parameter("area.lrm", "Square millimetres for each MiB of LRM, with its ports"),
       price_parameter("area.ocm", "Square millimetres for each MiB of OCM, with its banks' ports"),
       price_parameter(
           "area.edge",
           "Square micrometres for each byte a cycle of the edge port, over all columns"),
       price_parameter("area.broadcast", "Likewise for the broadcast"),
       price_parameter("area.link", "Likewise for each core's end of the link"),
       quantity("area.sparsity", Unit::number, "0.06", {"0", "1"}, Origin::assumed,
                "Share that lanes for 2:4 add to the PEs' logic; for N:M, M/N - 1 times that"),
       price_parameter("area.decompression",
                       "Square micrometres of the decoder for each byte a cycle that DDR gives")});
  return all;
}

Silicon silicon_of(const Parameters& chip, AutoKeys& keys) {
  keys.has_complete_prices = all_of(split("energy.int8_mac energy.alu energy.lrm energy.ocm "
                                          "energy.edge energy.broadcast energy.clock",
                                          ' '),
                                    [&](std::string_view key) { return keys.is_given(key); });
  const double operand_reuse =
      keys.value("array.operand_reuse", keys.has_complete_prices ? 1 : kOperandReuse);
  const Technology technology = technology_of(keys, chip.clock, chip);
  const Process& process = technology.process;
  const UnitAreas one = unit_areas_of(chip, operand_reuse, process, keys);
  const FloorPlan plan(chip, real(chip.macs_per_pe) * one.lane + one.pe + one.selectors + one.lrm,
                       one.ocm);
  return {Die(technology, components_of(chip, one, plan, technology, keys), keys),
          energies_of(chip, one, plan, technology, keys),
          delays_of(one, plan, process),
          why_infeasible(chip, plan, technology),
          operand_reuse,
          keys.has_complete_prices};
}

// Quadric's arrays are squares of 8 to 32 PEs a side, with 8 or 16 lanes and 4 KiB in each PE.
std::optional<Diagnostic> warning_on_the_shape(const Parameters& chip) {
  constexpr int64_t far = 4;
  const auto [shorter, longer] = std::minmax(chip.rows, chip.cols);
  std::vector<std::string> oddities;
  if (longer > far * shorter || longer > far * 32)
    oddities.push_back(fmt::format("{}x{} PEs", chip.rows, chip.cols));
  if (chip.macs_per_pe > far * 16)
    oddities.push_back(fmt::format("{} lanes in a PE", chip.macs_per_pe));
  if (oddities.empty()) return std::nullopt;
  return Diagnostic{
      "unusual-shape",
      fmt::format("an array with {} is far from any that was built, which are squares of "
                  "8 to 32 PEs a side with up to 16 lanes, so its figures are an extrapolation",
                  join(oddities, " and "))};
}

}  // namespace npusim::gpnpu
