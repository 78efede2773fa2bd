#include "machines/common_parameters.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "technology/dram_device_file.hpp"

namespace npusim {
namespace {

Parameter chosen(const char* key, Unit unit, const char* fallback, const char* least,
                 const char* most, const char* description) {
  return by_design(quantity(key, unit, fallback, {least, most}, Origin::assumed, description));
}

}  // namespace

Parameter queue_depth(std::string key, std::string fallback, std::string description) {
  return quantity(std::move(key), Unit::count, std::move(fallback), {"1", "1024"}, Origin::assumed,
                  std::move(description));
}

std::vector<Parameter> shared_ddr_parameters() {
  std::vector<std::string> devices{"flat"};
  append(devices, shipped_names(kDevices));
  return {queue_depth("ddr.queue", "64", "Requests that the DDR takes before it holds one back"),
          chosen("ddr.background", Unit::rate, "0", "0", "100TB/s",
                 "Other masters' traffic. Without a device it is taken from the shared rate, or "
                 "else from the reads"),
          by_design(choice_or_file("ddr.device", devices,
                                   "A DRAM with banks and rows, in place of the flat rates")),
          chosen("ddr.channels", Unit::count, "1", "1", "64", "Channels of that device"),
          chosen("ddr.interleave", Unit::capacity, "256B", "4B", "1MiB",
                 "Bytes that go to one channel before the next"),
          chosen("ddr.scheduler_queue", Unit::count, "32", "1", "256",
                 "Bursts that a channel can reorder, of reads and again of writes"),
          chosen("ddr.background_burst", Unit::capacity, "1KiB", "64B", "64KiB",
                 "What another master moves at a time on a channel"),
          chosen("ddr.background_streams", Unit::count, "4", "1", "64",
                 "Buffers that other masters go through; every second one is written")};
}

std::vector<Parameter> prefill_parameters() {
  return {chosen("compiler.least_prefill_chunk", Unit::count, "32", "1", "65536",
                 "Tokens of a prompt in one step, at least; each step reads the whole cache"),
          chosen("compiler.largest_prefill_chunk", Unit::count, "4096", "1", "65536",
                 "And at most. Where the two disagree, this one holds"),
          chosen("compiler.prefill_margin", Unit::number, "4", "0", "64",
                 "No chunk is tried whose MACs take less than this many times its weights' fetch"),
          chosen("compiler.prefill_traffic_price", Unit::number, "0.25", "0", "16",
                 "Of larger chunks, the one wins whose time, plus this share of the time that its "
                 "traffic keeps DDR busy, is least")};
}

void read_shared_ddr(const Config& config, DdrParameters& ddr) {
  ddr.ddr_queue = config.count("ddr.queue");
  ddr.background = config.number("ddr.background");
  const Setting& device = config.setting("ddr.device");
  if (device.words != "flat") {
    ddr.device = dram_device_of(config, "ddr.device");
    ddr.channels = config.count("ddr.channels");
    ddr.interleave = config.count("ddr.interleave");
    ddr.scheduler_queue = config.count("ddr.scheduler_queue");
    ddr.background_burst = config.count("ddr.background_burst");
    ddr.background_streams = config.count("ddr.background_streams");
    if (ddr.interleave % ddr.device->burst_bytes != 0)
      fail_at(config.setting("ddr.interleave").place,
              "ddr.interleave of {} is no multiple of the device's burst of {} B",
              config.text("ddr.interleave"), ddr.device->burst_bytes);
    ddr.read_bandwidth = ddr.write_bandwidth = ddr.shared_bandwidth =
        ddr.pin_rate() * ddr.device->stream_share();
  }
  const double rate = ddr.shared_bandwidth > 0 ? ddr.shared_bandwidth : ddr.read_bandwidth;
  if (rate - ddr.background < 1e6)
    fail_at(config.setting("ddr.background").place,
            "ddr.background of {} leaves less than 1 MB/s of the {:.3g} GB/s that the DDR sustains",
            config.text("ddr.background"), rate / 1e9);
}

std::string_view overruled_by(const Config& config, std::string_view key) {
  const auto among = [&](std::string_view keys) { return contains(split(keys, ' '), key); };
  if (among("multicore.link_bandwidth multicore.link_latency energy.link area.link")) {
    if (config.text("multicore.mode") != "split") return "multicore.mode";
    return config.count("cores") == 1 ? "cores" : "";
  }
  if (among("area.sparsity energy.sparsity"))
    return config.text("array.sparsity") == "none" ? "array.sparsity" : "";
  if (among("area.decompression energy.decompression"))
    return config.flag("ddr.decompression") ? "" : "ddr.decompression";
  if (key == "energy.clock_at_7nm") return config.given("energy.clock") ? "energy.clock" : "";
  if (among("ddr.read_bandwidth ddr.write_bandwidth ddr.shared_bandwidth ddr.bandwidth "
            "ddr.efficiency"))
    return config.text("ddr.device") == "flat" ? "" : "ddr.device";
  if (among("ddr.channels ddr.interleave ddr.scheduler_queue ddr.background_burst "
            "ddr.background_streams energy.dram_activate"))
    return config.text("ddr.device") == "flat" ? "ddr.device" : "";
  return "";
}

void check_io_bits(const Config& config) {
  const int64_t bits = config.count("io.bits");
  if (bits == 8 || bits == 16 || bits == 32) return;
  fail_at(config.setting("io.bits").place, "io.bits: expected 8, 16 or 32, not {}", bits);
}

}  // namespace npusim
