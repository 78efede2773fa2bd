#include "machines/gpnpu/parameters.hpp"

#include "config/binding.hpp"
#include "core/errors.hpp"
#include "machines/common_parameters.hpp"
#include "machines/gpnpu/silicon/silicon.hpp"

namespace npusim::gpnpu {
namespace {

using P = Parameters;
constexpr Origin kPublished = Origin::published;
constexpr Origin kAssumed = Origin::assumed;

Parameter cost(std::string key, std::string fallback, std::string_view least, std::string_view most,
               std::string description) {
  return quantity(std::move(key), Unit::cycles, std::move(fallback), {least, most}, kAssumed,
                  std::move(description));
}

/// Off by default, and an ensemble tries it both ways.
Parameter open_flag(std::string key, std::string description) {
  return open_among({"false", "true"},
                    flag(std::move(key), false, kAssumed, std::move(description)));
}

void declare_array(Bindings<P>& table) {
  table.add(&P::clock, quantity("clock", Unit::frequency, "1.7GHz", {"1MHz", "20GHz"}, kPublished,
                                "Clock of the array and the OCM"));
  table.add(&P::cores, quantity("cores", Unit::count, "1", {"1", "64"}, kPublished,
                                "Cores, each with its own OCM, on one DDR"));
  table.add(&P::rows,
            quantity("array.rows", Unit::count, "32", {"1", "1024"}, kPublished, "Rows of PEs"));
  table.add(&P::cols,
            quantity("array.cols", Unit::count, "32", {"1", "1024"}, kPublished, "Columns of PEs"));
  table.add(&P::macs_per_pe,
            by_design(quantity("array.macs_per_pe", Unit::count, "16", {"1", "1024"}, kPublished,
                               "int8 MAC lanes in a PE")));
  table.add(&P::lrm, quantity("array.lrm", Unit::capacity, "4KiB", {"1B", "16MiB"}, kPublished,
                              "Local register memory of a PE"));
  table.add(&P::reserved_lrm,
            quantity("array.reserved_lrm", Unit::capacity, "64B", {"4B", "1KiB"}, kAssumed,
                     "Of that, what the compiler keeps for temporaries and loop state"));
  table.add(&P::command_queue,
            queue_depth("array.command_queue", "16",
                        "Commands that wait for the array, the loader or the storer"));
  table.declare(quantity("array.operand_reuse", Unit::count, "auto", {"1", "1024"}, kAssumed,
                         "The most MACs that an operand feeds from a register, once it is read "
                         "from the LRM; auto is 16"));
  table.declare(
      by_design(choice("array.sparsity", {"none", "2:4", "1:4", "4:8", "2:8", "1:8"}, kAssumed,
                       "N:M lets the lanes skip zero weights, down to N of every M")));
  // All three published totals of LRM have a border of 2.
  table.add(&P::border,
            implied(quantity("array.border", Unit::count, "2", {"0", "16"}, kAssumed,
                             "Depth of the ring of cells that holds halos around the array; a "
                             "wider halo passes in steps")));
}

void declare_multicore(Bindings<P>& table) {
  // In the order of the enumeration.
  table.add(&P::mode, choice("multicore.mode", {"frames", "split"}, kAssumed,
                             "Whether each core runs frames of its own, or all work on one"));
  table.add(&P::link_bandwidth,
            quantity("multicore.link_bandwidth", Unit::rate, "200GB/s", {"1MB/s", "100TB/s"},
                     kAssumed, "With split: the rate of the one link that joins all OCMs"));
  table.add(&P::link_latency,
            quantity("multicore.link_latency", Unit::time, "40ns", {"0", "1ms"}, kAssumed,
                     "With split: added to each transaction on that link"));
}

void declare_instructions(Bindings<P>& table) {
  table.add(&P::drain_cycles,
            cost("cost.mac_drain", "2", "0", "8",
                 "Emptying the MAC pipeline and its adder tree after a dot product"));
  table.add(&P::int16_cycles,
            cost("cost.int16_mac", "4", "1", "16", "A MAC instruction on int16; int8 takes 1"));
  table.add(&P::fp16_cycles,
            cost("cost.fp16_mac", "2", "1", "16", "A MAC instruction on fp16; int8 takes 1"));
  table.add(&P::requantize_cycles,
            cost("cost.requantize", "7", "1", "16", "Bias, scale, round and clamp of one value"));
  table.add(&P::nonlinear_cycles,
            cost("cost.nonlinear", "12", "1", "48", "A sigmoid, exponential or root of one value"));
  table.add(&P::divide_cycles, cost("cost.divide", "16", "1", "64", "One division"));
  table.add(&P::gather_cycles, cost("cost.gather", "1", "0.25", "6",
                                    "Fetching one element of a window from a neighbour's LRM"));
  table.add(&P::hop_cycles,
            cost("cost.hop", "1", "0.25", "6", "Passing a 32-bit word on to the next PE"));
  table.declare(
      cost("cost.loop", "auto", "0", "256",
           "Control of one operator on one tile: 8, or more where the array's wires take longer"));
  table.add(&P::launch_cycles, cost("cost.launch", "200", "1", "100000",
                                    "Setting up a region's loops and DMA descriptors"));
}

/// Gives a function that declares a count of ALU instructions, of `least` or more.
auto alu_work_in(Bindings<P>& table, std::string_view least) {
  return [&table, least](double KernelCosts::*field, const char* key, const char* fallback,
                         std::string_view what) {
    table.add(field, cost(key, fallback, least, "64", fmt::format("ALU work {}", what)));
  };
}

void declare_hand_written_kernels(Bindings<P>& table) {
  const auto add = alu_work_in(table, "0");
  add(&P::softmax_score, "cost.attention_score", "8",
      "on one attention score: maximum, subtraction, scale, clamp, sum and rounding");
  add(&P::select_round, "cost.select_round", "2",
      "on one candidate of a top-k in each round of bisection: a comparison and a count");
  add(&P::select_compact, "cost.select_compact", "3",
      "to move one candidate of a top-k into place");
  add(&P::decode_rank, "cost.decode_rank", "2",
      "of a decode's merge, for each rival of a candidate");
  add(&P::decode_side, "cost.decode_side", "2", "on one side of a box that has no bins");
  add(&P::decode_bin, "cost.decode_bin", "6", "on one bin of a box's side, beside its exponential");
  add(&P::decode_output, "cost.decode_output", "3", "on one value that a decode puts out");
  add(&P::decode_winner, "cost.decode_winner", "6",
      "to find a winner's class, row and column, beside three divisions");
}

void declare_operator_kernels(Bindings<P>& table) {
  const auto add = alu_work_in(table, "1");
  add(&P::copy, "cost.copy", "1", "to move one value within a PE");
  add(&P::rescale, "cost.rescale", "2",
      "to give one value another zero point and scale, or to turn an integer into a float");
  add(&P::address, "cost.address", "4",
      "to turn a position's index into an address, in a gather, a scatter or a cache");
  add(&P::filter_tap, "cost.filter_tap", "2", "on one tap of an interpolation");
  add(&P::reduce_step, "cost.reduce_step", "1",
      "to take one value into a maximum, a sum or a count, in a softmax, a norm or a selection");
  add(&P::sort_step, "cost.sort_step", "3", "on one winner of a top-k in each round of sorting");
  add(&P::softmax_element, "cost.softmax_element", "3",
      "to prepare one value of a softmax for its exponential");
  add(&P::norm_statistic, "cost.norm_statistic", "4",
      "to turn a norm's sums into a mean and a variance, beside the root");
  add(&P::norm_element, "cost.norm_element", "4",
      "to centre, normalize, scale and shift one value; an RMS norm takes half");
  add(&P::response_norm, "cost.response_norm", "6", "on one value of an LRN, beside its power");
  add(&P::rotary, "cost.rotary", "3", "on one value of a rotary embedding");
}

void declare_on_chip_transfers(Bindings<P>& table) {
  table.add(
      &P::port_width,
      quantity("tile_dma.width", Unit::bytes_per_cycle, "4", {"0.25", "256"}, kAssumed,
               "Sustained rate between the OCM and the array's edge, shared by loads and stores",
               "for each column"));
  table.add(
      &P::port_word,
      open_among({"1", "2", "4"}, quantity("tile_dma.word", Unit::count, "4", {"1", "4"}, kAssumed,
                                           "Bytes of that rate that one element takes at least; 1 "
                                           "packs int8 channels into words")));
  table.declare(cost("tile_dma.latency", "auto", "0", "10000",
                     "From a load or store command to its first row: 16, or more where the OCM and "
                     "the wires take longer"));
  table.add(&P::index_cycles,
            cost("tile_dma.index", "1", "0", "64",
                 "Each run-time address of a gather or scatter, and each block of a packed tile"));
  table.add(
      &P::broadcast_width,
      quantity("broadcast.width", Unit::bytes_per_cycle, "4", {"0.125", "256"}, kAssumed,
               "Distinct weight bytes from the OCM to the array's partitions", "for each column"));
  table.add(&P::ocm, quantity("ocm.size", Unit::capacity, "16MiB", {"1B", "64GiB"}, kPublished,
                              "On-chip memory of a core"));
  table.add(&P::ocm_banks, quantity("ocm.banks", Unit::count, "16", {"1", "256"}, kAssumed,
                                    "Banks, interleaved line by line"));
  table.add(&P::bank_width,
            quantity("ocm.bank_width", Unit::bytes_per_cycle, "64", {"1", "4096"}, kAssumed,
                     "What a bank reads or writes, which is also its line", "fixed"));
  table.add(&P::ocm_queue,
            queue_depth("ocm.queue", "16", "Requests that the OCM takes before it holds one back"));
}

void declare_external(Bindings<P>& table) {
  table.add(&P::read_bandwidth,
            quantity("ddr.read_bandwidth", Unit::rate, "128GB/s", {"1MB/s", "100TB/s"}, kPublished,
                     "Sustained rate of DDR reads"));
  table.add(&P::write_bandwidth,
            quantity("ddr.write_bandwidth", Unit::rate, "128GB/s", {"1MB/s", "100TB/s"}, kPublished,
                     "Sustained rate of DDR writes"));
  table.add(&P::shared_bandwidth,
            by_design(quantity("ddr.shared_bandwidth", Unit::rate, "0", {"0", "100TB/s"}, kAssumed,
                               "A further limit on reads and writes together; 0 for none")));
  table.add(&P::ddr_latency, quantity("ddr.latency", Unit::time, "100ns", {"0", "1ms"}, kAssumed,
                                      "Added to every burst. A device adds its own time to it"));
  table.add(&P::ddr_burst, quantity("ddr.burst", Unit::capacity, "16KiB", {"256B", "1MiB"},
                                    kAssumed, "Largest request of a core's DDR DMA"));
  table.add(&P::ddr_outstanding, quantity("ddr.outstanding", Unit::count, "8", {"1", "64"},
                                          kAssumed, "Its requests in flight, in each direction"));
  table.add(
      &P::decompresses,
      by_design(flag("ddr.decompression", false, kAssumed,
                     "A decoder expands compressed weights on their way from DDR, at its pace")));
  for (Parameter& parameter : shared_ddr_parameters()) table.declare(std::move(parameter));
  table.add(&P::io_bits,
            by_design(quantity("io.bits", Unit::count, "32", {"8", "32"}, kPublished,
                               "Width in DDR of float32 inputs and outputs: 8, 16 or 32")));
  table.add(
      &P::io_overlap,
      open_flag("io.overlap", "Whether the array works while a float32 input is still arriving"));
}

void declare_compiler(Bindings<P>& table) {
  // In the order of the enumeration.
  table.add(&P::precision,
            choice("compiler.precision", {"int8", "int16", "fp16", "w4a8", "w4a16", "w8a16"},
                   kPublished, "What float32 operators run in"));
  table.add(&P::fusion, flag("compiler.fusion", true, kPublished,
                             "Keep intermediate results in LRM from one operator to the next"));
  table.add(&P::packing,
            open_flag("compiler.packing",
                      "Fill the array by flattening maps, packing their leftover strips "
                      "and cutting them into blocks"));
  table.add(
      &P::region_kernels,
      quantity(
          "compiler.region_kernels", Unit::count, "24", {"1", "64"}, kAssumed,
          "The most kernels in one region, for the instruction memory that its code must fit"));
  table.add(&P::resident_weights,
            open_flag("compiler.resident_weights",
                      "Keep as many weights as fit in the OCM between frames"));
}

/// How the compiler divides the OCM. These are its choices, and no unknowns of the hardware.
void declare_ocm_shares(Bindings<P>& table) {
  const auto add = [&](double P::*field, const char* key, const char* fallback, const char* least,
                       const char* most, std::string_view what) {
    table.add(field, by_design(quantity(key, Unit::number, fallback, {least, most}, kAssumed,
                                        fmt::format("The most of the OCM for {}", what))));
  };
  add(&P::ring_share, "compiler.ring_share", "0.25", "0.01", "0.5",
      "the rings through which tensors flow to and from DDR");
  table.add(&P::largest_rings,
            by_design(quantity("compiler.largest_rings", Unit::capacity, "512KiB", {"4KiB", "1GiB"},
                               kAssumed, "The most for those rings together, in any OCM")));
  add(&P::state_share, "compiler.state_share", "0.25", "0", "0.75",
      "caches that stay between invocations");
  add(&P::recurrent_state_share, "compiler.recurrent_state_share", "0.7", "0", "0.75",
      "recurrent state, which would otherwise be both read and written at every step");
  add(&P::handed_on_share, "compiler.handed_on_share", "0.125", "0", "0.75",
      "tensors that pass between blocks; one of them may take half of that");
  add(&P::resident_share, "compiler.resident_share", "0.5", "0", "0.75",
      "the weights of a loop, or the resident weights of a workload with blocks");
}

const Bindings<P>& bindings() {
  static const Bindings<P> all = [] {
    Bindings<P> table;
    declare_array(table);
    declare_multicore(table);
    declare_instructions(table);
    declare_hand_written_kernels(table);
    declare_operator_kernels(table);
    declare_on_chip_transfers(table);
    declare_external(table);
    declare_compiler(table);
    declare_ocm_shares(table);
    for (Parameter& parameter : prefill_parameters()) table.declare(std::move(parameter));
    for (Parameter& parameter : silicon_parameters()) table.declare(std::move(parameter));
    return table;
  }();
  return all;
}

/// Wires take time where the array or a memory is large.
void add_delays(Parameters& chip, AutoKeys& keys) {
  constexpr double loop_control = 8;
  constexpr double least_latency = 16;
  const Delays& delays = chip.silicon->delays;
  const auto cycles = [&](double seconds) { return std::ceil(seconds * chip.clock.real()); };
  chip.loop_cycles = keys.value("cost.loop", std::max(loop_control, cycles(delays.control)));
  chip.port_latency = keys.value("tile_dma.latency", std::max(least_latency, cycles(delays.tile)));
  // The costs of a move include its first cycle.
  const double further = std::max(cycles(delays.neighbour) - 1, 0.0);
  chip.gather_cycles += further;
  chip.hop_cycles += further;
}

Parameters parameters_from(AutoKeys& keys) {
  Parameters chip = bindings().read(keys.config());
  check_io_bits(keys.config());
  chip.sparsity = sparsity_of_lanes(keys.config());
  read_shared_ddr(keys.config(), chip);
  chip.silicon = std::make_shared<const Silicon>(silicon_of(chip, keys));
  add_delays(chip, keys);
  return chip;
}

}  // namespace

const Idling& Parameters::idling() const { return silicon->die.technology().idling; }

const std::vector<Parameter>& declared_parameters() { return bindings().parameters(); }

Sparsity sparsity_of_lanes(const Config& config) {
  const std::string text = config.text("array.sparsity");
  return text == "none" ? Sparsity() : parse_sparsity(text);
}

Parameters read_parameters(const Config& config) {
  AutoKeys keys(config);
  return parameters_from(keys);
}

Config with_derived_values(const Config& config) {
  AutoKeys keys(config);
  parameters_from(keys);
  return keys.resolved();
}

CacheKey key_of_core(const Parameters& chip) {
  KeyWriter writer;
  writer.add_whole(static_cast<const KernelCosts&>(chip));
  writer.add(chip.rows, chip.cols, chip.macs_per_pe, chip.lrm.count(), chip.reserved_lrm.count(),
             chip.border, chip.drain_cycles, chip.requantize_cycles, chip.nonlinear_cycles,
             chip.divide_cycles, chip.gather_cycles, chip.hop_cycles, chip.int16_cycles,
             chip.fp16_cycles, chip.launch_cycles, chip.loop_cycles, chip.port_width,
             chip.port_word, chip.port_latency, chip.index_cycles, chip.broadcast_width,
             chip.ocm_banks, chip.bank_width, chip.ocm_queue, chip.command_queue, chip.precision,
             chip.io_bits, chip.fusion, chip.decompresses);
  writer.add_whole(chip.sparsity);
  return writer.key();
}

}  // namespace npusim::gpnpu
