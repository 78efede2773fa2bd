#include "machines/hls/parameters.hpp"

#include "config/binding.hpp"

namespace npusim::hls {
namespace {

using P = Parameters;
constexpr Origin kPublished = Origin::published;

Parameter factor(std::string key, std::string description) {
  return quantity(std::move(key), Unit::count, "1", {"1", "1000000000"}, kPublished,
                  std::move(description));
}

Parameter cycles(std::string key, std::string fallback, Origin origin, std::string description,
                 std::string_view least = "0") {
  return quantity(std::move(key), Unit::count, std::move(fallback), {least, "32"}, origin,
                  std::move(description));
}

const Bindings<P>& bindings() {
  static const Bindings<P> all = [] {
    Bindings<P> table;
    table.add(&P::clock, quantity("clock", Unit::frequency, "200MHz", {"1MHz", "20GHz"}, kPublished,
                                  "One over ClockPeriod"));
    // Choices are in the order of their enumerations.
    table.add(&P::rules, choice("hls.rules", {"current", "pr600"}, kPublished,
                                "hls4ml of June 2026, or of its pull request 600"));
    table.add(&P::io_type, choice("hls.io_type", {"io_parallel", "io_stream"}, kPublished,
                                  "Whole tensors between layers, or a pixel at a time"));
    table.add(&P::strategy,
              choice("hls.strategy", {"latency", "resource"}, kPublished, "The model's Strategy"));
    table.add(&P::reuse_factor,
              factor("hls.reuse_factor", "The model's ReuseFactor: products for each multiplier"));
    table.add(&P::parallelization_factor,
              factor("hls.parallelization_factor",
                     "The model's ParallelizationFactor: output pixels at once"));
    table.add(&P::bits, quantity("hls.bits", Unit::count, "16", {"1", "64"}, kPublished,
                                 "Width of a float model's numbers, which decides DSPs alone"));
    table.declare(file_path(
        "hls.config_file",
        "A user's own hls4ml YAML, which goes before the keys above unless --set gives them"));
    table.declare(free_text(
        "hls.layers",
        "Settings of layer types and layers, as in: Dense.ReuseFactor=4 conv1.Strategy=Resource"));
    table.add(&P::resource_overhead,
              cycles("cost.resource_group", "4", kPublished,
                     "C: cycles beyond RF for a group of pixels, io_parallel and Resource"));
    table.add(&P::latency_overhead,
              cycles("cost.latency_group", "1", kPublished, "The same under Latency"));
    table.add(&P::stream_resource_overhead,
              cycles("cost.stream_pixel", "6", Origin::fitted,
                     "Cycles beyond RF for a pixel, io_stream and Resource"));
    table.add(&P::stream_depth,
              cycles("cost.stream_depth", "3", Origin::fitted,
                     "Cycles through the pipeline of a streaming convolution or pool"));
    table.add(&P::softmax_latency,
              cycles("cost.softmax", "4", Origin::fitted, "Cycles through a softmax"));
    table.add(
        &P::call,
        cycles(
            "cost.call", "1", Origin::assumed,
            "Cycles to enter a convolution's loop for each inference, where it does not rewind"));
    table.add(&P::dense_depth,
              cycles("cost.dense_depth", "1", Origin::assumed,
                     "Cycles of an io_parallel dense layer's latency beyond its II"));
    table.add(
        &P::unrolled_depth,
        cycles("cost.unrolled_depth", "2", Origin::assumed,
               "Cycles through an io_parallel convolution at RF 1, under the current rules", "1"));
    table.add(&P::stream_dense_overhead,
              cycles("cost.stream_dense", "4", Origin::assumed,
                     "Cycles beyond RF for a dense layer's product, io_stream and Resource"));
    table.add(&P::stream_dense_least, cycles("cost.stream_dense_least", "3", Origin::assumed,
                                             "The fewest cycles for that product under Latency"));
    table.add(
        &P::stream_pointwise_depth,
        cycles("cost.stream_pointwise", "2", Origin::assumed,
               "Cycles of latency beyond the interval, for a streaming activation, batch norm, "
               "merge, concatenation, resize or padding"));
    table.add(&P::stream_restart,
              cycles("cost.stream_restart", "1", Origin::assumed,
                     "Cycles for a streaming network to start its processes again"));
    table.add(&P::recurrent_step,
              cycles("cost.recurrent_step", "6", Origin::assumed,
                     "Cycles from a recurrent layer's products, through its gates, to its next "
                     "state"));
    return table;
  }();
  return all;
}

}  // namespace

const std::vector<Parameter>& declared_parameters() { return bindings().parameters(); }

Parameters read_parameters(const Config& config) { return bindings().read(config); }

}  // namespace npusim::hls
