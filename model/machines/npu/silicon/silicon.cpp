#include "machines/npu/silicon/silicon.hpp"

#include "core/containers.hpp"
#include "technology/auto_keys.hpp"

namespace npusim::npu {
namespace {

constexpr double kSumBytes = 4;
constexpr double kTableBytes = 256;
/// The GPNPU's clock energy is for a PE, which has so many MACs.
constexpr double kMacsOfAPe = 16;
/// Of an ALU of 32 bits, four lanes of int8 share one.
constexpr double kLanesOfAnAlu = 4;

}  // namespace

std::vector<Parameter> silicon_parameters() {
  std::vector<Parameter> all = technology_parameters();
  append(all, {price_parameter("energy.int8_mac", "pJ of an int8 MAC"),
               price_parameter("energy.alu", "pJ of an instruction of a 32-bit ALU"),
               implied(price_parameter("energy.clock",
                                       "pJ of clock and control for 16 working MACs and a cycle")),
               quantity("energy.clock_at_7nm", Unit::number, "0.5", {"0", "8"}, Origin::assumed,
                        "energy.clock at 7 nm and its nominal voltage, from which auto follows"),
               quantity("energy.gated", Unit::number, "0.1", {"0", "1"}, Origin::assumed,
                        "Share of that while the array is idle"),
               price_parameter("energy.buffer", "pJ a byte of the buffer"),
               price_parameter("energy.ocm", "pJ a byte of the OCM"),
               price_parameter("area.mac", "Square micrometres of a MAC")});
  return all;
}

Silicon silicon_of(const Parameters& chip, AutoKeys& keys) {
  using Material = Component::Material;
  const Technology technology = technology_of(keys, chip.clock, chip);
  const Process& process = technology.process;
  const double cores = real(chip.cores);
  const double mac = keys.value_in(1e-6, "area.mac", process.mac_area());
  std::vector<Component> components{
      {"macs", Material::logic, cores * real(chip.macs()) * mac},
      {"output_stage", Material::logic,
       cores * (real(chip.stage_width) + real(chip.pooling_width) / kLanesOfAnAlu) *
           process.alu_area()},
      {"fallback", Material::logic,
       cores * (real(chip.fallback_lanes) / kLanesOfAnAlu * process.alu_area() +
                real(chip.fallback_macs) * mac)}};
  // Gives the energy of a byte.
  const auto add_memory = [&](std::string_view name, double bytes, double port_bytes) {
    const double area = bytes > 0 ? process.sram_area(bytes, port_bytes) : 0;
    components.push_back({name, Material::sram, cores * area, cores * bytes});
    return process.sram_energy(area);
  };
  const double buffer = add_memory("buffer", real(chip.banks * chip.bank_bytes()),
                                   real(chip.channels * (chip.pixels + chip.kernel_loads)));
  // The sums that build up, and the delivery buffer.
  add_memory("sums", 2 * kSumBytes * real(chip.delivery_pixels() * chip.kernels),
             2 * kSumBytes * real(chip.kernels * chip.pixels));
  // Each lane of the output stage looks up in a table of its own.
  add_memory("tables", chip.has_tables ? kTableBytes * real(chip.stage_width) : 0,
             real(chip.stage_width));
  const double ocm = add_memory("ocm", real(chip.ocm), 2 * chip.ocm_width);
  const double local =
      add_memory("fallback_memory", real(chip.fallback_memory), 2 * real(chip.fallback_lanes));
  const Config& config = keys.config();
  return {
      Die(technology, components, keys),
      technology.energy(keys, "energy.int8_mac", process.mac_energy()) + process.operand_energy(),
      technology.energy(keys, "energy.alu", process.alu_energy()),
      technology.energy(keys, "energy.clock",
                        process.logic_energy(config.number("energy.clock_at_7nm"))) *
          real(chip.macs()) / kMacsOfAPe,
      config.number("energy.gated"),
      technology.energy(keys, "energy.buffer", buffer),
      process.register_energy(),
      technology.energy(keys, "energy.ocm", ocm),
      local};
}

std::optional<Diagnostic> why_infeasible(const Parameters& chip) {
  return chip.silicon->die.technology().supply.why_infeasible(
      std::max(chip.clock, chip.fallback_clock).real());
}

Parts switching_of(const Task& task, double macs, const Program& program, const Parameters& chip) {
  const Silicon& price = *chip.silicon;
  const ArrayWork& work = task.array;
  double moved = 0;
  double on_chip = 0;
  for (const Transfers* transfers : task.transfers()) {
    for (const Transfer& transfer : *transfers) {
      moved += real(transfer.bytes);
      on_chip += program.buffers[transfer.buffer].is_on_chip ? real(transfer.bytes) : 0;
    }
  }
  const double results = real(work.pixels()) * real(work.kernels.count);
  const double groups = real(ceil_div(work.kernels.count, chip.kernels));
  const double stripes = real(ceil_div(work.pixels(), 2 * chip.short_stripe()));
  const double filled =
      task.engine == Engine::array ? real(bytes_of(task.input) + bytes_of(task.weights)) : 0;
  // A depthwise window is read and summed once, however few MACs work on it.
  const double steps = work.is_depthwise ? 1 : real(work.steps);
  const double read =
      groups * stripes * real(work.group_bytes) +
      (work.is_depthwise ? macs : groups * real(work.pixels()) * steps * real(chip.channels));
  const bool falls_back = task.engine == Engine::fallback;
  // A byte that the fallback moves is written to its memory once, and read once.
  const double fallback = macs * price.mac + task.operations * price.alu / kLanesOfAnAlu +
                          2 * moved * price.fallback_memory;
  const double operations =
      task.engine == Engine::pooling ? task.operations / kLanesOfAnAlu : task.operations + results;
  return {{"macs", falls_back ? 0 : macs * price.mac},
          {"buffer", (filled + read) * price.buffer},
          {"sums", results * steps * 2 * kSumBytes * price.sums},
          {"output_stage", falls_back ? 0 : operations * price.alu},
          {"ocm", on_chip * price.ocm},
          {"fallback", falls_back ? fallback : 0}};
}

}  // namespace npusim::npu
