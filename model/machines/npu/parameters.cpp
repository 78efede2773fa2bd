#include "machines/npu/parameters.hpp"

#include "config/binding.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/operators.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"
#include "machines/npu/silicon/silicon.hpp"

namespace npusim::npu {
namespace {

using P = Parameters;

/// A size that the architect chooses. The defaults are those of nv_large.
Parameter size(std::string key, Unit unit, std::string fallback, std::string_view least,
               std::string_view most, std::string description, Origin origin = Origin::published) {
  return by_design(quantity(std::move(key), unit, std::move(fallback), {least, most}, origin,
                            std::move(description)));
}

Parameter count(std::string key, std::string fallback, std::string_view least,
                std::string description) {
  return size(std::move(key), Unit::count, std::move(fallback), least, "4096",
              std::move(description));
}

Parameter option(std::string key, bool fallback, std::string description) {
  return by_design(flag(std::move(key), fallback, Origin::published, std::move(description)));
}

void declare_array(Bindings<P>& table) {
  table.add(&P::clock, size("clock", Unit::frequency, "1GHz", "1MHz", "20GHz", "Clock of the NPU"));
  table.add(&P::cores, size("cores", Unit::count, "1", "1", "64",
                            "Cores, each with its own fallback and its own batch"));
  table.add(&P::channels,
            count("array.channels", "64", "1", "C: input channels that a cycle takes"));
  table.add(&P::kernels, count("array.kernels", "32", "1", "K: kernels that they go to"));
  table.add(&P::pixels,
            count("array.pixels", "1", "1", "Pixels that a cycle takes, with the same weights"));
  table.add(&P::kernel_loads, count("array.kernel_loads", "1", "1",
                                    "Kernels whose weights for the next step load in a cycle"));
  table.add(&P::atom, count("atom", "32", "1",
                            "Channels that lie together in memory. It must divide C and K"));
  table.add(&P::banks,
            count("buffer.banks", "16", "2", "Banks, each of which holds either input or weights"));
  table.add(&P::entries, size("buffer.entries", Unit::count, "512", "16", "65536",
                              "Entries of C bytes in a bank"));
  table.add(&P::computes_while_filling,
            option("buffer.overlap", false,
                   "The array starts on the first rows, and does not wait for the whole input"));
  table.add(&P::fetch_width, size("fetch.width", Unit::bytes_per_cycle, "32", "1", "4096",
                                  "What the fetch unit writes into the buffer"));
  table.add(&P::fetch_queue, size("fetch.queue", Unit::count, "512", "16", "65536",
                                  "Atoms that it may have asked for", Origin::assumed));
  table.add(&P::fetch_stalls,
            option("fetch.stalls", true,
                   "It loses a cycle for every four atoms of a pixel, as NVDLA's does"));
  table.add(&P::layer_latency,
            quantity("layer.latency", Unit::cycles, "50", {"0", "100000"}, Origin::assumed,
                     "To start a hardware layer and to signal its end"));
  table.add(
      &P::delivery_latency,
      quantity("delivery.latency", Unit::cycles, "35", {"0", "10000"}, Origin::assumed,
               "From a stripe's last step to the output stage, and for the room to come back"));
}

void declare_output(Bindings<P>& table) {
  table.add(&P::stage_width,
            count("output_stage.width", "16", "1", "Elements that it finishes in a cycle"));
  table.add(&P::pixel_gap, size("output_stage.gap", Unit::cycles, "1", "0", "64",
                                "Between two pixels from the delivery buffer"));
  table.add(&P::input_queue,
            count("output_stage.input_queue", "256", "4", "Atoms of its input from memory"));
  table.add(&P::operand_queue,
            count("output_stage.operand_queue", "256", "4", "Atoms of its second operand"));
  table.add(&P::pooling_width, count("pooling.width", "8", "1",
                                     "Input elements that the pooling unit takes in a cycle"));
  table.add(&P::pooling_queue, count("pooling.queue", "256", "4", "Atoms of its input"));
  table.add(&P::largest_window,
            count("pooling.window", "8", "1", "The longest side of its window"));
  table.add(&P::line_buffer,
            count("pooling.line_buffer", "128", "8", "Output pixels that it can work on at once"));
  table.add(&P::turnaround, size("queue.turnaround", Unit::cycles, "15", "0", "10000",
                                 "What a place in those queues takes beyond the read latency"));
}

void declare_features(Bindings<P>& table) {
  Parameter operators = free_text(
      "npu.operators",
      "The operators that the NPU may run, with spaces between them. All others fall back");
  operators.fallback =
      "Conv Gemm MatMul MaxPool AveragePool GlobalAveragePool GlobalMaxPool BatchNormalization Add "
      "Sum Sub Mul Neg Max Min Relu Clip PRelu LeakyRelu";
  table.declare(operators);
  table.declare(free_text("npu.more_operators", "Further ones, to add to a base's list"));
  table.add(&P::depthwise_macs, size("npu.depthwise_macs", Unit::count, "0", "0", "1048576",
                                     "The most of the array's MACs that a depthwise convolution "
                                     "uses; with 0 it runs as a dense one"));
  table.add(&P::has_tables,
            option("npu.tables", false,
                   "The output stage looks any function of one element up in a table"));
  table.add(&P::multiplies_activations, option("npu.activation_products", false,
                                               "The array takes a computed tensor as its weights"));
  table.add(&P::ocm, size("ocm.size", Unit::capacity, "0", "0", "4GiB",
                          "A core's on-chip memory, which keeps maps between layers"));
  table.add(&P::ocm_width, size("ocm.width", Unit::bytes_per_cycle, "256", "1", "65536",
                                "Its rate for reads, and again for writes", Origin::assumed));
  table.add(&P::ocm_latency, quantity("ocm.latency", Unit::cycles, "16", {"0", "10000"},
                                      Origin::assumed, "Added to each of its transfers"));
  table.add(&P::takes_images, option("compiler.image_input", true,
                                     "An input of three channels lies in memory as an image"));
  table.add(&P::fuses_pooling, option("compiler.fuse_pooling", false,
                                      "Pooling takes its input straight from the output stage"));
}

void declare_fallback(Bindings<P>& table) {
  constexpr Origin assumed = Origin::assumed;
  table.add(&P::fallback_clock, size("fallback.clock", Unit::frequency, "1GHz", "1MHz", "20GHz",
                                     "Clock of the DSP or the CPU", assumed));
  table.add(&P::fallback_lanes, size("fallback.lanes", Unit::count, "16", "1", "65536",
                                     "Elements that one of its instructions takes", assumed));
  table.add(&P::fallback_macs, size("fallback.macs", Unit::count, "16", "1", "1048576",
                                    "Its MACs in a cycle", assumed));
  table.add(&P::fallback_memory, size("fallback.memory", Unit::capacity, "64KiB", "4KiB", "1GiB",
                                      "Its local memory", assumed));
  table.add(&P::nonlinear_steps,
            quantity("fallback.nonlinear", Unit::number, "8", {"1", "1000"}, assumed,
                     "Its instructions for an exponential, a root or a division"));
  table.add(&P::launch_time, quantity("hand_off.launch", Unit::time, "40us", {"0", "1s"}, assumed,
                                      "To pass control from the NPU to the fallback, or back"));
  table.add(&P::layout_rate,
            quantity("hand_off.layout", Unit::rate, "32GB/s", {"1MB/s", "100TB/s"}, assumed,
                     "At which a tensor changes from one's layout to the other's"));
}

void declare_ddr(Bindings<P>& table) {
  table.add(&P::read_bandwidth, size("ddr.read_bandwidth", Unit::rate, "32GB/s", "1MB/s", "100TB/s",
                                     "Sustained rate of DDR reads"));
  table.add(&P::write_bandwidth, size("ddr.write_bandwidth", Unit::rate, "32GB/s", "1MB/s",
                                      "100TB/s", "Sustained rate of DDR writes"));
  table.add(&P::shared_bandwidth,
            size("ddr.shared_bandwidth", Unit::rate, "0", "0", "100TB/s",
                 "A further limit on reads and writes together; 0 for none", Origin::assumed));
  table.add(&P::ddr_latency,
            quantity("ddr.latency", Unit::time, "100ns", {"0", "1ms"}, Origin::assumed,
                     "Added to every burst. A device adds its own time to it"));
  table.add(&P::posts_writes,
            option("ddr.posted_writes", false,
                   "Without a device, a write is done once it is sent, and has no latency"));
  for (const auto& shared : {shared_ddr_parameters(), prefill_parameters(), silicon_parameters()}) {
    for (const Parameter& parameter : shared) table.declare(parameter);
  }
}

const Bindings<P>& bindings() {
  static const Bindings<P> table = [] {
    Bindings<P> all;
    for (const auto declare :
         {declare_array, declare_output, declare_features, declare_fallback, declare_ddr})
      declare(all);
    return all;
  }();
  return table;
}

std::vector<std::string> operators_in(const Setting& setting) {
  std::string text = setting.words;
  std::replace(text.begin(), text.end(), ',', ' ');
  std::vector<std::string> names;
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    const Operator* known = find_operator(word);
    if (known == nullptr)
      fail_at(setting.place, "{}: unknown operator {}{}", setting.parameter->key, quote(word),
              did_you_mean(word, mapped(all_operators(),
                                        [](const Operator& op) { return std::string(op.name); })));
    names.emplace_back(known->name);
  }
  return names;
}

Parameters parameters_from(AutoKeys& keys) {
  const Config& config = keys.config();
  Parameters chip = bindings().read(config);
  for (const char* key : {"array.channels", "array.kernels"}) {
    if (config.count(key) % chip.atom != 0)
      fail_at(config.setting(key).place, "{} of {} is no multiple of the atom of {}", key,
              config.count(key), chip.atom);
  }
  chip.depthwise_macs = std::min(chip.depthwise_macs, chip.macs());
  chip.operators = operators_in(config.setting("npu.operators"));
  append(chip.operators, operators_in(config.setting("npu.more_operators")));
  read_shared_ddr(config, chip);
  chip.silicon = std::make_shared<const Silicon>(silicon_of(chip, keys));
  return chip;
}

}  // namespace

const std::vector<Parameter>& declared_parameters() { return bindings().parameters(); }

Parameters read_parameters(const Config& config) {
  AutoKeys keys(config);
  return parameters_from(keys);
}

Config with_derived_values(const Config& config) {
  AutoKeys keys(config);
  parameters_from(keys);
  return keys.resolved();
}

}  // namespace npusim::npu
