#include "machines/dataflow/parameters.hpp"

#include "config/binding.hpp"
#include "core/errors.hpp"
#include "machines/common_parameters.hpp"

namespace npusim::dataflow {
namespace {

using P = Parameters;
constexpr Origin kPublished = Origin::published;
constexpr Origin kAssumed = Origin::assumed;

Parameter count(std::string key, std::string fallback, std::string_view least,
                std::string_view most, Origin origin, std::string description) {
  return quantity(std::move(key), Unit::count, std::move(fallback), {least, most}, origin,
                  std::move(description));
}

Parameter rate(std::string key, std::string fallback, std::string_view least, std::string_view most,
               Origin origin, std::string_view layer) {
  return quantity(std::move(key), Unit::number, std::move(fallback), {least, most}, origin,
                  fmt::format("MACs a cycle of one subcluster in {}", layer));
}

Parameter cap(std::string key, std::string fallback, std::string description) {
  return quantity(std::move(key), Unit::number, std::move(fallback), {"0.3", "1"}, kAssumed,
                  std::move(description));
}

void declare_chip(Bindings<P>& table) {
  table.add(&P::clock, quantity("clock", Unit::frequency, "400MHz", {"1MHz", "20GHz"}, kPublished,
                                "Clock of the clusters"));
  table.add(&P::clusters, count("clusters", "8", "1", "64", kPublished, "Clusters"));
  table.add(&P::controllers, count("cluster.controllers", "16", "1", "256", kPublished,
                                   "Layer controllers in a cluster"));
  table.add(&P::subclusters, count("cluster.subclusters", "64", "1", "1024", kPublished,
                                   "Subclusters of 8x8 MACs in a cluster"));
  table.add(&P::memory_units, count("cluster.memory_units", "128", "1", "4096", kPublished,
                                    "Memory units in a cluster, for weights and rows"));
  table.add(&P::memory_unit, quantity("cluster.memory_unit", Unit::capacity, "32KiB",
                                      {"1KiB", "1MiB"}, kAssumed, "Size of a memory unit"));
  table.add(&P::port_width,
            quantity("stream.width", Unit::bytes_per_cycle, "8", {"1", "256"}, kPublished,
                     "A stream's port. A layer's pieces share one for each input and output"));
  table.add(&P::port_efficiency,
            quantity("stream.efficiency", Unit::number, "0.85", {"0.5", "1"}, kAssumed,
                     "Share of the cycles in which a busy port moves a word"));
  table.add(&P::row_limit, quantity("stream.row_limit", Unit::capacity, "128KiB", {"1KiB", "1GiB"},
                                    kPublished, "The longest row of a feature map that compiles"));
}

void declare_rates(Bindings<P>& table) {
  // The published medians include partly filled tiles, and these rates are for full ones. So the
  // slower ones are their published figures, scaled by the best dense median (56) over the dense
  // median for the same window.
  table.add(&P::dense_rate,
            rate("rate.dense", "64", "32", "64", kPublished, "a full tile of a convolution"));
  table.add(&P::tile_start,
            quantity("rate.tile_start", Unit::cycles, "21", {"0", "256"}, kAssumed,
                     "A subcluster's pause between two tiles of a convolution, in which the sums "
                     "leave. The default gives the source's 56 MACs a cycle for 7x7 on an image"));
  table.add(&P::strided_rate, rate("rate.strided", "32.5", "16", "64", kAssumed,
                                   "full tiles of a strided convolution above 1x1; the source's "
                                   "median over all tiles is 29"));
  table.add(&P::depthwise_rate,
            rate("rate.depthwise", "3.3", "1", "8", kAssumed,
                 "a depthwise convolution or a pool, before the start-up of each window"));
  table.add(&P::depthwise_start,
            quantity("rate.depthwise_start", Unit::number, "6.6", {"0", "32"}, kAssumed,
                     "That start-up, in taps. With the rate above it matches the source's 1.9, 2.7 "
                     "and 2.9 at 3x3, 5x5 and 7x7"));
  table.add(&P::wide_pointwise_rate,
            rate("rate.int16_pointwise", "8.6", "1", "32", kAssumed,
                 "full tiles of a 16-bit 1x1 convolution; the source's median is 7.4"));
  table.add(&P::wide_window_rate,
            rate("rate.int16_window", "3.1", "1", "32", kAssumed,
                 "full tiles of a larger 16-bit convolution; the source's median is 2.8"));
  table.add(&P::softmax_rate, quantity("rate.softmax", Unit::number, "7.5", {"1", "32"}, kPublished,
                                       "Scores a cycle in one pass of a softmax"));
  table.add(&P::frame_setup,
            quantity("controller.frame_setup", Unit::time, "0ms", {"0ms", "0.4ms"}, kAssumed,
                     "Every layer's pause before each frame. The real chip shows none"));
}

void declare_host(Bindings<P>& table) {
  table.add(&P::generation,
            by_design(count("link.generation", "3", "1", "5", kAssumed, "PCIe generation")));
  table.add(&P::lanes, by_design(count("link.lanes", "4", "1", "16", kAssumed, "PCIe lanes")));
  table.add(&P::payload, quantity("link.payload", Unit::capacity, "256B", {"128B", "4KiB"},
                                  kAssumed, "The most data in one PCIe packet"));
  table.add(&P::link_latency,
            quantity("link.latency", Unit::time, "1us", {"0us", "100us"}, kAssumed,
                     "From a transfer's last packet to its completion"));
  table.add(&P::write_burst,
            quantity("link.write_burst", Unit::capacity, "4KiB", {"64B", "64KiB"}, kAssumed,
                     "What the chip's DMA writes in one piece. A read request waits behind it"));
  table.add(&P::reads_ahead,
            quantity("link.reads_ahead", Unit::capacity, "2KiB", {"64B", "64KiB"}, kAssumed,
                     "The reads that are under way, and go on during such a burst. With a whole "
                     "burst, the two directions are independent"));
  table.add(&P::channel_window,
            quantity("link.window", Unit::capacity, "16KiB", {"1B", "1MiB"}, kAssumed,
                     "What a DMA channel keeps under way, to hide that latency; it is rounded up "
                     "to whole rows"));
  table.add(&P::channel_queue,
            queue_depth("link.queue", "16", "The most rows that a DMA channel keeps under way"));
  table.add(&P::switch_time, quantity("context.switch_time", Unit::time, "0.5ms", {"0.01ms", "1ms"},
                                      kAssumed, "The sequencer's own part of a context switch"));
  table.add(&P::controller_time,
            quantity("context.controller_time", Unit::time, "5.5us", {"0us", "20us"}, kAssumed,
                     "What that takes longer for each controller that it starts. The source's "
                     "switches span 0.7 ms, and a chip has 128 controllers"));
  table.add(&P::configuration,
            quantity("context.configuration", Unit::capacity, "32KiB", {"0B", "128KiB"}, kAssumed,
                     "Program and tables of one controller, loaded with its context"));
  table.add(&P::compression,
            quantity("context.compression", Unit::number, "0.6", {"0.3", "1"}, kAssumed,
                     "Bytes on the link for each byte of weights and configuration"));
  table.add(&P::prefetch, flag("context.prefetch", true, kAssumed,
                               "Load the next context's weights into free memory while one runs"));
  table.add(&P::prefetch_burst,
            quantity("context.prefetch_burst", Unit::capacity, "32KiB", {"1KiB", "1MiB"}, kAssumed,
                     "What one such load takes before the running context's rows get their turn"));
  table.add(&P::io_bits, count("io.bits", "8", "8", "32", kPublished,
                               "Width of float32 inputs and outputs on the link: 8, 16 or 32"));
}

void declare_compiler(Bindings<P>& table) {
  table.add(&P::contexts, count("compiler.contexts", "0", "0", "256", kAssumed,
                                "Pins the number of contexts; 0 lets the compiler choose"));
  table.add(&P::planned_generation,
            by_design(count("compiler.link_generation", "3", "1", "5", kAssumed,
                            "PCIe generation that the cuts are chosen for, as one compiled network "
                            "runs on any host")));
  table.add(&P::planned_lanes, by_design(count("compiler.link_lanes", "4", "1", "16", kAssumed,
                                               "PCIe lanes that the cuts are chosen for")));
  table.add(&P::planned_batch, by_design(count("compiler.batch", "1", "1", "65536", kAssumed,
                                               "The batch that the cuts are chosen for")));
  table.add(&P::piece_subclusters, count("compiler.piece_subclusters", "8", "1", "64", kPublished,
                                         "The most subclusters under one controller"));
  table.add(&P::norm_nodes,
            count("compiler.norm_nodes", "20", "1", "32", kPublished,
                  "Controllers that a norm takes, as in the zoo's script for ViT-base"));
  table.add(&P::softmax_passes,
            count("compiler.softmax_passes", "4", "1", "12", kAssumed,
                  "Passes of a softmax over its scores, each with a controller: the maximum, the "
                  "exponentials, their sum and the division"));
  table.add(&P::join_inputs, count("compiler.join_inputs", "4", "2", "1024", kAssumed,
                                   "The most streams that one controller joins"));
  table.add(&P::skip_frames, count("compiler.skip_frames", "2", "1", "64", kAssumed,
                                   "The most frames that a skip connection's buffer holds"));
  table.add(&P::compute_cap, cap("compiler.compute_cap", "0.75",
                                 "Share of the subclusters that a context uses to gain speed"));
  table.add(&P::cut_compute, cap("compiler.cut_compute", "0.8",
                                 "Share of those that each of several contexts uses. The vendor's "
                                 "default caps are 75% and 60%"));
  table.add(&P::control_cap, cap("compiler.control_cap", "0.8",
                                 "Share of the controllers that each of several contexts may use"));
  table.add(&P::memory_cap, cap("compiler.memory_cap", "0.8",
                                "Share of the memory that each of several contexts may use"));
  table.add(
      &P::single_cap,
      cap("compiler.single_cap", "0.9",
          "A network stays in one context if it needs at most this share of the controllers"));
  table.add(&P::merge,
            flag("compiler.merge", true, kAssumed,
                 "In one context, two small convolutions in a row may share a controller"));
  table.add(&P::spill,
            flag("compiler.spill", true, kAssumed,
                 "To fit in one context, long skip connections may wait in the host's memory"));
  table.add(&P::cliff, by_design(quantity(
                           "compiler.cliff", Unit::number, "0.15", {"0", "1"}, kAssumed,
                           "Within this margin to one context, the report shows both outcomes")));
  table.add(&P::pin_matmul, flag("compiler.pin_matmul", false, kAssumed,
                                 "Keep each product of two activations whole, in one piece"));
  table.add(&P::pin_scope,
            choice("compiler.pin_scope", {"all", "attention"}, kAssumed,
                   "The products that this holds for: all, or those of scores and values"));
}

const Bindings<P>& bindings() {
  static const Bindings<P> all = [] {
    Bindings<P> table;
    declare_chip(table);
    declare_rates(table);
    declare_host(table);
    declare_compiler(table);
    return table;
  }();
  return all;
}

}  // namespace

const std::vector<Parameter>& declared_parameters() { return bindings().parameters(); }

Parameters read_parameters(const Config& config) {
  check_io_bits(config);
  return bindings().read(config);
}

}  // namespace npusim::dataflow
