#include "driver/replay.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {

DdrParameters dram_of(const Config& config) {
  if (!any_of(config.settings(), [](const Setting& s) { return s.parameter->key == "ddr.device"; }))
    fail_at(config.name, "the {} machine has no DRAM", config.machine);
  if (config.text("ddr.device") == "flat")
    fail_at(config.name,
            "its DDR is a flat rate, with no rows; choose a device, as in --set "
            "ddr.device=lpddr4x_4266");
  DdrParameters ddr;
  read_shared_ddr(config, ddr);
  ddr.background = 0;
  return ddr;
}

Replay::Replay(DdrParameters ddr)
    : ddr_(std::move(ddr)), controller_(ddr_, [](int64_t, int64_t, int64_t) {}) {}

void Replay::add(const DramRequest& request) {
  const int64_t burst = ddr_.device->burst_bytes;
  const int64_t address = request.address / burst * burst;
  const int64_t bursts = request.bytes > 0
                             ? ceil_div(request.address + request.bytes - address, burst)
                             : request.bursts;
  if (request.writes == held_.writes && address == held_.address + held_.bursts * burst &&
      request.clock <= held_.clock + held_.bursts && held_.bursts > 0) {
    held_.bursts += bursts;
    return;
  }
  offer_held();
  held_ = {address, bursts, request.writes, std::max(request.clock, held_.clock)};
}

void Replay::offer_held() {
  if (held_.bursts == 0) return;
  controller_.advance(held_.clock - 1);
  controller_.offer(Bytes(held_.address), Bytes(held_.bursts) * ddr_.device->burst_bytes,
                    held_.writes, held_.clock, offers_++);
}

DramReport Replay::finish() {
  offer_held();
  const int64_t last_command = controller_.drain();
  const DramCounts& counts = controller_.counts();
  const DramDevice& device = *ddr_.device;
  DramReport report =
      report_dram(ddr_, counts, counts.data / real(device.burst_clocks) * real(device.burst_bytes),
                  real(last_command), "");
  report.figures.push_back({{"clocks", "Command clocks", Style::count}, last_command});
  return report;
}

}  // namespace npusim
