#include "machines/cube/parameters.hpp"

#include "config/binding.hpp"
#include "machines/common_parameters.hpp"

namespace npusim::cube {
namespace {

using P = Parameters;
constexpr Origin kPublished = Origin::published;
constexpr Origin kAssumed = Origin::assumed;

Parameter buffer(std::string key, std::string fallback, std::string description) {
  return quantity(std::move(key), Unit::capacity, std::move(fallback), {"8KiB", "64MiB"},
                  kPublished, std::move(description));
}

Parameter width(std::string key, std::string fallback, std::string description) {
  return quantity(std::move(key), Unit::bytes_per_cycle, std::move(fallback), {"4", "8192"},
                  kPublished, std::move(description), "for each core");
}

void declare_core(Bindings<P>& table) {
  table.add(&P::clock, quantity("clock", Unit::frequency, "1060MHz", {"1MHz", "20GHz"}, kPublished,
                                "Clock of the cores and the L2"));
  table.add(&P::cores, quantity("cores", Unit::count, "8", {"1", "64"}, kPublished,
                                "AI cores, which share each kernel"));
  table.add(&P::l1, buffer("l1.size", "1MiB", "Holds a core's maps and weights"));
  table.add(&P::l0a, buffer("l0a.size", "64KiB", "The cube's left operand"));
  table.add(&P::l0b, buffer("l0b.size", "64KiB", "The cube's right operand"));
  table.add(&P::l0c, buffer("l0c.size", "256KiB", "The cube's accumulators"));
  table.add(&P::ub, buffer("ub.size", "256KiB", "The Unified Buffer, where the vector unit works"));
  table.add(&P::vector_lanes, quantity("vector.lanes", Unit::count, "128", {"8", "4096"},
                                       kPublished, "fp16 lanes of the vector unit"));
  table.add(&P::l0a_width, width("l0a.width", "512", "From L1 to L0A"));
  table.add(&P::l0b_width, width("l0b.width", "256", "From L1 to L0B"));
  table.add(&P::l0c_width, width("l0c.width", "512", "From L0C to the UB"));
  table.add(&P::ub_width, width("ub.width", "114", "From the UB to the L2"));
}

void declare_costs(Bindings<P>& table) {
  table.add(&P::issue_cycles,
            quantity("cost.issue", Unit::cycles, "20", {"0", "200"}, kAssumed,
                     "Start-up and flags of one MTE1, cube or vector instruction"));
  table.add(&P::nonlinear_passes,
            quantity("cost.nonlinear", Unit::number, "8", {"1", "16"}, kAssumed,
                     "Vector passes of a sigmoid, an exponential or a division"));
  table.add(&P::reorder_passes, quantity("cost.reorder", Unit::number, "3", {"1", "12"}, kAssumed,
                                         "Vector passes of a TransData or a transpose"));
  table.add(&P::unaligned_row,
            quantity("cost.unaligned_row", Unit::cycles, "100", {"0", "1000"}, kAssumed,
                     "What each row adds to a TransData or a transpose, where it is no whole "
                     "number of blocks"));
  table.add(&P::unaligned_passes,
            quantity("cost.unaligned", Unit::number, "128", {"1", "256"}, kAssumed,
                     "The most vector passes that such rows take. 128 is one element a cycle"));
  table.add(&P::launch_time, quantity("task.launch", Unit::time, "1.5us", {"0us", "8us"}, kAssumed,
                                      "Launching one kernel; as measured on a later core"));
  table.add(&P::start_time,
            quantity("task.model_start", Unit::time, "20us", {"0us", "200us"}, kAssumed,
                     "Starting a network's list of kernels; not for independent kernels"));
}

void declare_cpu(Bindings<P>& table) {
  table.add(&P::cpu_cores, quantity("aicpu.cores", Unit::count, "4", {"1", "64"}, kAssumed,
                                    "Cores of the AI CPU, which share a batch by whole frames"));
  table.add(&P::cpu_launch_time, quantity("aicpu.launch", Unit::time, "50us", {"0us", "500us"},
                                          kAssumed, "Handing one operator to the AI CPU and back"));
  table.add(&P::cpu_element_time,
            quantity("aicpu.element", Unit::time, "20ns", {"0ns", "100ns"}, kAssumed,
                     "The AI CPU's time for each element that it selects among or writes"));
  table.add(&P::top_k_on_cores, quantity("aicpu.top_k", Unit::count, "64", {"0", "65536"}, kAssumed,
                                         "A TopK goes to the AI CPU where its k is above this"));
}

void declare_memory(Bindings<P>& table) {
  table.add(&P::l2, quantity("l2.size", Unit::capacity, "16MiB", {"0B", "4GiB"}, kPublished,
                             "The L2 that the cores share"));
  table.add(
      &P::l2_reserve,
      quantity("l2.reserve", Unit::number, "0.125", {"0", "1"}, kAssumed,
               "Share of the L2 that holds no result, and stays free for what streams through"));
  table.add(&P::l2_read_width, width("l2.read_width", "114", "From the L2 to a core"));
  table.add(&P::l2_write_width, width("l2.write_width", "114", "From a core to the L2"));
  table.add(&P::l2_shared_width,
            quantity("l2.shared_width", Unit::bytes_per_cycle, "1024", {"128", "8192"}, kAssumed,
                     "All cores' reads and writes together"));
  table.add(&P::l2_latency, quantity("l2.latency", Unit::cycles, "200", {"0", "1500"}, kAssumed,
                                     "Start-up and round trip of one MTE2 or MTE3 instruction"));
  table.add(&P::ddr_bandwidth,
            quantity("ddr.bandwidth", Unit::rate, "204GB/s", {"100MB/s", "100TB/s"}, kPublished,
                     "Peak rate of reads and writes together"));
  table.add(&P::ddr_efficiency,
            quantity("ddr.efficiency", Unit::number, "0.8", {"0.5", "1"}, kAssumed,
                     "Share of the peak that long transfers sustain. No DRAM passes about 0.92"));
  table.add(&P::ddr_latency,
            quantity("ddr.latency", Unit::time, "100ns", {"0ns", "10us"}, kAssumed,
                     "Added by a miss in the L2. A device adds its own time to it"));
  for (Parameter& parameter : shared_ddr_parameters()) table.declare(std::move(parameter));
  for (Parameter& parameter : prefill_parameters()) table.declare(std::move(parameter));
  table.add(&P::io_bits,
            by_design(quantity("io.bits", Unit::count, "32", {"8", "32"}, kAssumed,
                               "Width in memory of float32 inputs and outputs: 8, 16 or 32")));
}

void declare_compiler(Bindings<P>& table) {
  table.add(
      &P::small_channel,
      flag("compiler.small_channel", false, kPublished,
           "Feed a first convolution 8-bit images on chip, with up to 4 channels padded to 4"));
  table.add(&P::double_buffer, flag("compiler.double_buffer", true, kPublished,
                                    "Halve each buffer, so that the pipes overlap"));
  table.add(&P::slice_batch,
            flag("compiler.slice_batch", true, kAssumed,
                 "Run a batch in equal slices where that keeps enough more in the L2"));
  table.add(
      &P::kept_share,
      by_design(quantity("compiler.kept_share", Unit::number, "0.7", {"0", "0.75"}, kAssumed,
                         "Of the L2, the most for recurrent state and for the weights of a loop")));
  table.add(
      &P::resident_weights,
      flag(
          "compiler.resident_weights", false, kAssumed,
          "Keep weights from one batch to the next in the part of the L2 that results never need"));
  table.add(&P::fusion, flag("fusion.enabled", true, kPublished, "Run the UB fusion passes"));
  table.add(&P::any_shape, flag("fusion.any_shape", false, kPublished,
                                "Lift the TransData pass's list of 47 shapes"));
  table.declare(file_path("fusion.switch_file", "A fusion switch file, in either of CANN's forms"));
}

const Bindings<P>& bindings() {
  static const Bindings<P> all = [] {
    Bindings<P> table;
    declare_core(table);
    declare_costs(table);
    declare_cpu(table);
    declare_memory(table);
    declare_compiler(table);
    return table;
  }();
  return all;
}

}  // namespace

const std::vector<Parameter>& declared_parameters() { return bindings().parameters(); }

Parameters read_parameters(const Config& config) {
  check_io_bits(config);
  Parameters chip = bindings().read(config);
  DdrParameters& ddr = chip.ddr;
  ddr.read_bandwidth = ddr.write_bandwidth = ddr.shared_bandwidth =
      chip.ddr_bandwidth * chip.ddr_efficiency;
  ddr.ddr_latency = chip.ddr_latency;
  read_shared_ddr(config, ddr);
  return chip;
}

}  // namespace npusim::cube
