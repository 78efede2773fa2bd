#include "driver/info.hpp"

#include <fmt/format.h>

#include <map>

#include "core/containers.hpp"
#include "driver/request_report.hpp"
#include "io/text.hpp"
#include "machines/reporting.hpp"
#include "patterns/patterns.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

Table tensor_table(const Workload& workload, const std::string& key, const std::string& title,
                   const std::vector<GraphOutput>& tensors) {
  Table table{key,
              {{"name", title, Style::text},
               {"type", "Type", Style::text},
               {"shape", "Shape", Style::text}},
              {}};
  for (const auto& [name, id] : tensors) {
    table.add_row({{"name", name},
                   {"type", std::string(name_of(workload.graph.tensor(id).type.data))},
                   {"shape", workload.batched_shape(id)}});
  }
  return table;
}

Table inputs_of(const Workload& workload) {
  const Graph& graph = workload.graph;
  return tensor_table(workload, "inputs", "Input", mapped(graph.inputs(), [&](TensorId id) {
                        return GraphOutput{graph.tensor(id).name, id};
                      }));
}

Table outputs_of(const Workload& workload) {
  return tensor_table(workload, "outputs", "Output", workload.graph.outputs());
}

Table operators_of(const Workload& workload) {
  const Graph& graph = workload.graph;
  Table table{"operators",
              {{"name", "Operator", Style::text},
               {"type", "Type", Style::text},
               {"shape", "Output", Style::text},
               {"macs", "MACs", Style::count},
               {"parameters", "Parameters", Style::count},
               {"precision", "Precision", Style::text}},
              {}};
  for (const Node& node : graph.nodes()) {
    table.add_row(
        {{"name", node.name},
         {"type", std::string(node.op->name)},
         {"shape", workload.batched_shape(node.outputs[0])},
         {"macs", workload.macs(node)},
         {"parameters", parameters_of(graph, node) * node.block.sets()},
         {"precision", node.precision ? Value(std::string(name_of(*node.precision))) : Value()}});
  }
  return table;
}

Table types_of(const Workload& workload) {
  // MACs, then the count, which is also the order of the rows.
  std::map<std::string_view, std::pair<int64_t, int64_t>> totals;
  for (const Node& node : workload.graph.nodes()) {
    totals[node.op->name].first += workload.macs(node);
    ++totals[node.op->name].second;
  }
  std::vector<std::pair<std::string_view, std::pair<int64_t, int64_t>>> sorted(totals.begin(),
                                                                               totals.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  Table table{"operator_types",
              {{"type", "Type", Style::text},
               {"count", "Count", Style::count},
               {"macs", "MACs", Style::count}},
              {}};
  for (const auto& [name, total] : sorted)
    table.add_row({{"type", std::string(name)}, {"count", total.second}, {"macs", total.first}});
  return table;
}

Table patterns_of(const Workload& workload) {
  std::map<Pattern::Kind, int64_t> counts;
  const Patterns patterns(workload.graph);
  for (const Pattern& pattern : patterns.all()) ++counts[pattern.kind];
  Table table{
      "patterns", {{"kind", "Recognized", Style::text}, {"count", "Count", Style::count}}, {}};
  for (const auto& [kind, count] : counts)
    table.add_row({{"kind", std::string(name_of(kind))}, {"count", count}});
  return table;
}

/// Without a chip, float32 operators count as fp16.
std::vector<Figure> model_figures(const Workload& workload) {
  return workload.generation ? counts_of(*workload.generation, Precision::fp16)
                             : std::vector<Figure>{};
}

std::string request_text(const Generation& asked) {
  const LanguageModel& model = asked.model;
  std::string before;
  if (model.speech) before = fmt::format("{:g} s of sound, then ", model.speech->seconds());
  if (asked.images > 0)
    before = fmt::format("{} of {}, then ", counted(asked.images, "image"), to_text(asked.image));
  const std::string after =
      model.expert        ? ", and then " + counted(model.expert->steps, "denoising step")
      : model.generates() ? ", and then " + counted(asked.generate, "decoding step")
                          : "; the model generates nothing";
  return fmt::format("{}a prompt of {}, which takes {} MACs{}", before,
                     counted(asked.prompt_tokens(), "token"),
                     with_commas(asked.macs_of(RequestPhase::prefill)), after);
}

std::string model_text(const Workload& workload) {
  const Generation& asked = *workload.generation;
  const LanguageModel& model = asked.model;
  std::string text = labelled(
      "Model", fmt::format("{}: {} of width {}, {} tokens in its vocabulary", model.family,
                           counted(model.decoder.layer_count(), "layer"),
                           with_commas(model.decoder.hidden), with_commas(model.vocabulary)));
  text += labelled("Request", request_text(asked));
  text += labelled("Graph", fmt::format("{}, in {}, with one layer of each kind",
                                        model.expert         ? "a chunk of actions"
                                        : asked.generate > 0 ? "the first decoding step"
                                                             : "the prompt's last step",
                                        precisions_of(workload.graph, Precision::fp16)));
  if (const std::string formats = weight_formats_of(workload.graph, Precision::fp16);
      !formats.empty())
    text += labelled("Quantization", formats);
  return text + to_text(model_figures(workload));
}

}  // namespace

std::string info_text(const Workload& workload, bool with_layers) {
  std::vector<std::string> blocks{fmt::format(
      "{}: {}{}, {} MACs, {} parameters, batch {}\n", printable(workload.name),
      counted(count_of(workload.graph.nodes()), "operator"),
      workload.independent ? " in independent kernels" : "", with_commas(workload.macs()),
      with_commas(parameters_of(workload.graph)), workload.batch())};
  if (workload.generation) blocks.push_back(model_text(workload));
  std::vector tables{inputs_of(workload), outputs_of(workload), types_of(workload),
                     patterns_of(workload)};
  if (with_layers) tables.push_back(operators_of(workload));
  for (const Table& table : tables) {
    if (!table.rows.empty()) blocks.push_back(to_text(table));
  }
  return join(blocks, "\n");
}

std::string info_json(const Workload& workload) {
  std::vector figures{datum("schema", kResultSchema),
                      datum("version", std::string(version())),
                      datum("workload.name", workload.name),
                      datum("workload.batch", workload.batch()),
                      datum("workload.macs", workload.macs()),
                      datum("workload.parameters", parameters_of(workload.graph)),
                      datum("workload.operators", count_of(workload.graph.nodes())),
                      datum("workload.independent_kernels", workload.independent),
                      datum("workload.hash", workload.hash)};
  append(figures, model_figures(workload));
  return to_json(figures, {inputs_of(workload), outputs_of(workload), types_of(workload),
                           patterns_of(workload), operators_of(workload)});
}

std::string info_csv(const Workload& workload) { return to_csv(operators_of(workload)); }

}  // namespace npusim
