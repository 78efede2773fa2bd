#include "machines/hls/compiler/compile.hpp"

#include <set>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "graph/counts.hpp"
#include "io/text.hpp"
#include "machines/hls/compiler/layer_names.hpp"
#include "machines/hls/compiler/layers.hpp"
#include "machines/hls/compiler/layout.hpp"

namespace npusim::hls {
namespace {

/// The most elements of an array that HLS tools partition into registers.
constexpr int64_t kMostPartitioned = 4096;

std::set<int64_t> divisors_of(int64_t number) {
  std::set<int64_t> divisors;
  for (int64_t low = 1; low * low <= number; ++low) {
    if (number % low == 0) divisors.insert({low, number / low});
  }
  return divisors;
}

/// The valid value nearest to `asked`, and the smaller one in a tie. Warns if it is not `asked`.
int64_t snapped(int64_t asked, const std::set<int64_t>& valid, std::string_view factor,
                const Layer& layer, Design& design) {
  std::vector<int64_t> by_distance(valid.begin(), valid.end());
  std::stable_sort(by_distance.begin(), by_distance.end(),
                   [&](int64_t a, int64_t b) { return std::abs(a - asked) < std::abs(b - asked); });
  const int64_t nearest = by_distance[0];
  if (nearest == asked) return asked;
  const auto alternative = [&](int64_t value) {
    return Alternative{std::to_string(value), real(std::abs(value - asked))};
  };
  log_decision(fmt::format("{} of {}", factor, quote(layer.name)), alternative(nearest),
               by_distance.size() > 1 ? std::optional(alternative(by_distance[1])) : std::nullopt,
               "off");
  design.warnings.push_back(
      {kSettingCorrected,
       fmt::format("{}: {} {} is invalid, so the nearest, {}, is used; valid values are {}",
                   quote(layer.name), factor, asked, nearest, fmt::join(valid, ",")),
       layer.name});
  return nearest;
}

/// What `sections` say together, or nothing where there are none.
std::optional<Section> combined(const std::vector<const Section*>& sections) {
  if (sections.empty()) return std::nullopt;
  Section all;
  for (const Section* section : sections) all.override_with(*section);
  return all;
}

std::optional<Section> section_of_type(const Settings& settings, const std::string& type) {
  std::vector<const Section*> sections;
  for (const Section& section : settings.types) {
    if (equal_ignoring_case(section.name, type)) sections.push_back(&section);
  }
  return combined(sections);
}

/// hls4ml takes a variable's type from its quantizer, and from the config only where it has none.
void resolve_widths(const Graph& graph, const Settings& settings,
                    const std::optional<NumberType>& asked, Layer& layer, Design& design) {
  const Node& node = graph.node(layer.nodes[0]);
  const BitWidths& fixed = layer.quantized = {node.bits.input, node.bits.weight,
                                              graph.node(layer.nodes.back()).bits.output};
  const bool has_quantizer = fixed.input + fixed.weight + node.bits.output > 0;
  // Where quantizers give widths, a node's precision is only those widths rounded for other
  // machines.
  const Precision precision = precision_of(graph, node, Precision::fp16);
  const bool has_precision = !has_quantizer && (precision != Precision::fp16 || node.precision);
  NumberType type =
      asked.value_or(has_precision ? NumberType{weight_bits(precision), false}
                                   : NumberType{settings.model.bits, settings.model_is_float});
  if (const int64_t own = layer.n_in > 0 ? fixed.weight : fixed.output; own > 0) {
    if (layer.n_in > 0 && asked && (asked->bits != own || asked->is_float))
      design.warnings.push_back(
          {kSettingUnused,
           fmt::format("{}: its weights keep the {} bits of their quantizer, as in hls4ml, "
                       "whatever Precision says",
                       quote(layer.name), own),
           layer.name});
    type = {own, false};
  }
  layer.bits = type.bits;
  layer.is_float = type.is_float;
  layer.input_bits =
      fixed.input > 0 ? fixed.input : (fixed.weight > 0 ? settings.model.bits : type.bits);
}

/// Sets the layer's factors and strategy from the sections for its type and its name, and gives
/// those sections merged.
Section resolve(Layer& layer, const Settings& settings, const std::optional<Section>& by_name) {
  const std::optional<Section> by_type = section_of_type(settings, layer.type);
  Section own = by_type.value_or(Section{});
  if (layer.window.taps() == 1) {
    // hls4ml has settled PF by the time that it makes a convolution pointwise.
    Section pointwise = section_of_type(settings, "Pointwise" + layer.type).value_or(Section{});
    pointwise.parallel.reset();
    own.override_with(pointwise);
  }
  if (by_name) own.override_with(*by_name);
  layer.reuse = own.reuse.value_or(settings.model.reuse_factor);
  layer.strategy = own.strategy.value_or(layer.strategy);
  // Unlike RF and Strategy, the model's PF reaches only layers that have no section at all.
  layer.parallel =
      own.parallel.value_or(by_type || by_name ? 1 : settings.model.parallelization_factor);
  return own;
}

/// Warns of settings of an io_parallel convolution that hls4ml accepts but may then fail to build.
void warn_of_missing_template(const Layer& layer, const Settings& settings, Design& design) {
  if (layer.strategy != Strategy::resource) return;
  if (layer.window.groups > 1) {
    design.warnings.push_back(
        {kNoTemplate,
         fmt::format("{}: hls4ml has no io_parallel Resource form of a depthwise layer, so it is "
                     "timed as an ordinary convolution",
                     quote(layer.name)),
         layer.name, "use Latency or io_stream"});
  } else if (layer.reuse > layer.n_in && !settings.targets_vitis) {
    design.warnings.push_back(
        {kNoTemplate,
         fmt::format("{}: ReuseFactor {} is above n_in, {}, which Vitis builds, but which fails an "
                     "assertion in Vivado's io_parallel template",
                     quote(layer.name), layer.reuse, layer.n_in),
         layer.name});
  }
}

void warn_of_batch(const Workload& workload, Design& design) {
  const int64_t leading = leading_size(workload.graph);
  if (!workload.independent && leading != design.inferences) {
    design.warnings.push_back(
        {kBatchAxis, fmt::format("hls4ml takes dimension 0 for a batch of {}, but this network "
                                 "mixes values along it, so it is timed as one inference",
                                 with_commas(leading))});
  } else if (workload.copies > 1 && !workload.graph.stated_frames() &&
             design.inferences != frames_of(workload.graph)) {
    design.warnings.push_back(
        {kBatchAxis,
         fmt::format("hls4ml takes dimension 0 for the batch, so each of the {} frames "
                     "is {} inferences",
                     with_commas(workload.copies), with_commas(design.inferences)),
         "", "set the batch with --input"});
  }
}

std::set<int64_t> valid_reuse_factors(int64_t n_in, int64_t n_out) {
  std::set<int64_t> valid = divisors_of(n_in);
  for (const int64_t part : divisors_of(n_out)) valid.insert(checked_mul(n_in, part));
  return valid;
}

void correct_factors(Layer& layer, bool unrolled, Design& design) {
  const bool recurs = layer.kind == Layer::Kind::recurrent;
  layer.cell.reuse = layer.reuse;
  if (layer.strategy == Strategy::resource &&
      (recurs || layer.kind == Layer::Kind::convolution || layer.kind == Layer::Kind::dense)) {
    layer.reuse = snapped(layer.reuse, valid_reuse_factors(layer.n_in, layer.n_out), "ReuseFactor",
                          layer, design);
    if (recurs)
      layer.cell.reuse =
          snapped(layer.cell.reuse, valid_reuse_factors(layer.cell.hidden, layer.n_out),
                  "the state's ReuseFactor", layer, design);
  }
  if (!unrolled && layer.kind == Layer::Kind::convolution && layer.parallel > 1)
    append_once(design.warnings,
                {kSettingCorrected, "ParallelizationFactor does nothing under io_stream"});
  layer.parallel = unrolled ? snapped(layer.parallel, divisors_of(layer.words_out),
                                      "ParallelizationFactor", layer, design)
                            : 1;
}

void check_partitioning(const Graph& graph, const Layer& layer, Rules rules, Design& design) {
  const Node& node = graph.node(layer.nodes[0]);
  const int64_t elements =
      std::max(graph.elements(node.inputs[0]), graph.elements(node.outputs[0])) / design.inferences;
  if (elements <= kMostPartitioned) return;
  const std::string problem = fmt::format(
      "{} has a tensor of {} elements, over the {} that an io_parallel convolution can partition",
      quote(layer.name), with_commas(elements), with_commas(kMostPartitioned));
  if (rules == Rules::pr600) cannot_run(layer.name, problem, "use hls.io_type=io_stream");
  design.warnings.push_back({kPartitionLimit, problem + ", so synthesis may fail", layer.name});
}

}  // namespace

Design compile(const Workload& workload, const Settings& settings) {
  const Graph& graph = workload.graph;
  const Parameters& model = settings.model;
  const LayerNames names(settings.names);
  Design design = find_layers(graph, inferences_of(workload), model.io_type);
  warn_of_batch(workload, design);
  const auto convolves = [](const Layer& layer) { return layer.kind == Layer::Kind::convolution; };
  Strategy strategy = model.strategy;
  if (model.rules == Rules::pr600 && strategy == Strategy::latency &&
      any_of(design.layers, convolves)) {
    design.warnings.push_back({kSettingCorrected,
                               "a model with a convolution cannot have the Latency strategy as a "
                               "whole, so it is switched "
                               "to Resource"});
    strategy = Strategy::resource;
  }
  for (Layer& layer : design.layers) {
    layer.strategy = strategy;
    const Section own = resolve(layer, settings, combined(names.sections_of(layer.name)));
    resolve_widths(graph, settings, own.precision, layer, design);
    const bool unrolled = convolves(layer) && model.io_type == IoType::io_parallel;
    if (unrolled) check_partitioning(graph, layer, model.rules, design);
    correct_factors(layer, unrolled, design);
    if (unrolled) warn_of_missing_template(layer, settings, design);
    const bool scales_each_value = layer.n_in > 0 && (layer.kind == Layer::Kind::pointwise ||
                                                      layer.kind == Layer::Kind::movement);
    if (scales_each_value && model.io_type == IoType::io_parallel) layer.n_in = layer.words_in;
  }
  return design;
}

}  // namespace npusim::hls
