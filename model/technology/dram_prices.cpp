#include "technology/dram_prices.hpp"

#include "core/errors.hpp"
#include "technology/dram_device_file.hpp"

namespace npusim {
namespace {

// Square millimetres for 16 data pins of DDR5 at 7 nm, in LLMCompass's cost model
// (github.com/PrincetonUniversity/LLMCompass). A PHY does not shrink with the node.
constexpr double kPhyArea = 0.725;
constexpr double kControllerArea = 0.496;
constexpr double kPinsOfThatArea = 16;

/// How many channels of `device` would do the work of `ddr`. Where reads and writes have a rate
/// each, both can flow at once.
double channels_for(const DdrParameters& ddr, const DramDevice& device) {
  if (ddr.device) return ddr.pin_rate() / device.peak_rate();
  const double both = ddr.read_bandwidth + ddr.write_bandwidth;
  const double rate = ddr.shared_bandwidth > 0 ? std::min(ddr.shared_bandwidth, both) : both;
  return rate / (device.peak_rate() * device.stream_share());
}

void price_transfers(DramPrices& prices, const DramPower& power, double page_bytes, bool is_flat,
                     AutoKeys& keys) {
  const double activate = 1e3 * power.activate / page_bytes;
  prices.activate_energy = keys.value("energy.dram_activate", activate);
  // A flat rate counts no rows, so it opens each once.
  const double rows = is_flat ? activate : 0;
  prices.device_energy = {8 * power.read + rows, 8 * power.write + rows};
  prices.interface_energy = Amounts{power.interface_read, power.interface_write} * 8;
  const double whole =
      keys.value("energy.dram", (prices.device_energy + prices.interface_energy).first);
  const double multiple = keys.config().setting("energy.dram").multiple;
  prices.device_energy = prices.device_energy * multiple;
  prices.interface_energy = prices.interface_energy * multiple;
  if (!keys.is_given("energy.dram")) return;
  prices.device_energy = {whole, whole};
  prices.interface_energy = {};
}

}  // namespace

DramUse dram_use_of(const Statistics& statistics, const DdrParameters& ddr) {
  DramUse use{statistics.number("memory.read_bytes"), statistics.number("memory.written_bytes")};
  if (!ddr.device || use.read + use.written == 0) return use;
  const double bursts = statistics.number("memory.data") / real(ddr.device->burst_clocks);
  use = use.times(bursts * real(ddr.device->burst_bytes) / (use.read + use.written));
  use.activated = statistics.number("memory.activates") * real(ddr.device->page_bytes());
  return use;
}

DramPrices dram_prices_of(const DdrParameters& ddr, const Process& process, AutoKeys& keys) {
  const std::shared_ptr<const DramDevice> device =
      ddr.device && ddr.device->power ? ddr.device : dram_device_of(keys.config(), "ddr.priced_as");
  if (!device->power)
    fail_at(keys.config().setting("ddr.priced_as").place,
            "ddr.priced_as: the file of {} has no section 'power'", quote(device->name));
  const DramPower& power = *device->power;
  const double channels = channels_for(ddr, *device);

  DramPrices prices;
  if (device != ddr.device) prices.stand_in = device->name;
  prices.data_pins = channels * real(power.data_pins);
  price_transfers(prices, power, real(device->page_bytes()), !ddr.device, keys);

  const double slices = prices.data_pins / kPinsOfThatArea;
  const bool is_all_in = keys.has_complete_prices && keys.is_given("energy.dram");
  const double standby =
      keys.value_in(slices, "energy.dram_standby", is_all_in ? 0 : channels * power.standby);
  const auto asleep = [&](double milliwatts) {
    // Other masters keep the DRAM awake.
    return standby * (ddr.background > 0 || power.standby == 0 ? 1 : milliwatts / power.standby);
  };
  prices.power_down = asleep(power.power_down);
  prices.self_refresh = asleep(power.self_refresh);
  prices.standby_energy = 1e9 * std::max(standby - prices.power_down, 0.0) /
                          (channels * device->peak_rate() * device->stream_share());

  const double controller = kControllerArea * process.node.logic_area;
  prices.interface_area = slices * keys.value("area.ddr_interface", kPhyArea + controller);
  if (is_all_in) return prices;
  // The DRAM sets the interface's clock, so the core's voltage does not reach it.
  Process nominal = process;
  nominal.voltage = process.node.nominal;
  prices.interface_leakage =
      nominal.leakage(prices.interface_area * controller / (kPhyArea + controller), 0).sum();
  return prices;
}

}  // namespace npusim
