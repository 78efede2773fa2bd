#include "machines/hls/compiler/compile.hpp"

#include <set>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "graph/counts.hpp"
#include "io/text.hpp"
#include "machines/hls/compiler/layers.hpp"

namespace npusim::hls {
namespace {

/// What HLS tools partition into registers.
constexpr int64_t kMostPartitioned = 4096;

std::set<int64_t> divisors_of(int64_t number) {
  std::set<int64_t> divisors;
  for (int64_t low = 1; low * low <= number; ++low) {
    if (number % low == 0) divisors.insert({low, number / low});
  }
  return divisors;
}

/// The nearest valid value, and of two the smaller.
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

void resolve(Layer& layer, const Settings& settings, Strategy model_strategy, int64_t model_bits) {
  std::vector<const Section*> sections;
  for (const Section& section : settings.types) {
    const bool as_pointwise =
        layer.window.taps() == 1 && equal_ignoring_case(section.name, "Pointwise" + layer.type);
    if (as_pointwise || (sections.empty() && (equal_ignoring_case(section.name, layer.type) ||
                                              section.name == "Q" + layer.type)))
      sections = {&section};
  }
  const auto named = std::find_if(settings.names.begin(), settings.names.end(),
                                  [&](const Section& s) { return names_layer(s, layer.name); });
  if (named != settings.names.end()) sections.push_back(&*named);
  layer.reuse = settings.model.reuse_factor;
  layer.strategy = model_strategy;
  layer.bits = model_bits;
  for (const Section* section : sections) {
    layer.reuse = section->reuse.value_or(layer.reuse);
    layer.strategy = section->strategy.value_or(layer.strategy);
    layer.bits = section->bits.value_or(layer.bits);
  }
  // Unlike the others, this one is read from the most specific section alone.
  layer.parallel = sections.empty() ? settings.model.parallelization_factor
                                    : sections.back()->parallel.value_or(1);
}

void correct_factors(Layer& layer, bool unrolled, Design& design) {
  if (layer.strategy == Strategy::resource &&
      (layer.kind == Layer::Kind::convolution || layer.kind == Layer::Kind::dense)) {
    std::set<int64_t> valid = divisors_of(layer.n_in);
    for (const int64_t part : divisors_of(unrolled ? 1 : layer.n_out))
      valid.insert(layer.n_in * part);
    layer.reuse = snapped(layer.reuse, valid, "ReuseFactor", layer, design);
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
      std::max(graph.elements(node.inputs[0]), graph.elements(node.outputs[0])) / frames_of(graph);
  if (elements <= kMostPartitioned) return;
  const std::string problem = fmt::format(
      "{} has a tensor of {} elements, over the {} that an io_parallel convolution can partition",
      quote(layer.name), with_commas(elements), with_commas(kMostPartitioned));
  if (rules == Rules::pr600) cannot_run(layer.name, problem, "use hls.io_type=io_stream");
  design.warnings.push_back({kPartitionLimit, problem + ", so synthesis may fail", layer.name});
}

}  // namespace

bool names_layer(const Section& section, const std::string& layer) {
  const std::string wanted = letters_and_digits(section.name);
  // Exporters write a layer's name as the scope of its operators: model/dense_1/MatMul.
  const std::string scope = layer.substr(0, layer.rfind('/'));
  const auto is_wanted = [&](const std::string& name) {
    return letters_and_digits(name) == wanted;
  };
  return section.name == layer ||
         (!wanted.empty() &&
          (is_wanted(layer) || is_wanted(scope) || is_wanted(scope.substr(scope.rfind('/') + 1))));
}

Design compile(const Graph& graph, const Settings& settings) {
  const Parameters& model = settings.model;
  Design design = find_layers(graph);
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
    const Node& node = graph.node(layer.nodes[0]);
    const Precision precision = precision_of(graph, node, Precision::fp16);
    resolve(layer, settings, strategy,
            precision == Precision::fp16 && !node.precision ? model.bits : weight_bits(precision));
    const bool unrolled = convolves(layer) && model.io_type == IoType::io_parallel;
    if (unrolled) check_partitioning(graph, layer, model.rules, design);
    correct_factors(layer, unrolled, design);
    if (layer.type == "BatchNormalization" && model.io_type == IoType::io_parallel)
      layer.n_in = layer.words_in;
  }
  return design;
}

}  // namespace npusim::hls
