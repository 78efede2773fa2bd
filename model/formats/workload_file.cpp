#include "formats/workload_file.hpp"

#include <filesystem>
#include <fstream>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "formats/builder/input_roles.hpp"
#include "formats/model_config/model_config.hpp"
#include "formats/onnx/onnx_reader.hpp"
#include "formats/onnx/strip_weights.hpp"
#include "formats/scalesim/scalesim.hpp"
#include "formats/tflite/tflite_reader.hpp"
#include "formats/trace/trace.hpp"
#include "graph/state.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "patterns/normal_forms/normalize.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim {
namespace {

Workload read_once(std::string_view bytes, WorkloadFormat format, const std::string& path,
                   const ReadOptions& options) {
  Draft draft = [&] {
    if (format == WorkloadFormat::onnx) return read_onnx(bytes, path, options);
    if (format == WorkloadFormat::tflite) return read_tflite(bytes, path, options);
    const std::string text = at_place(path, [&] { return decode_text(bytes); });
    return format == WorkloadFormat::trace ? read_trace(text, path, options)
                                           : read_scalesim(text, path, options);
  }();
  return at_place(path, [&] { return std::move(draft).finish(options); });
}

/// The weights that the graph itself shows, so that --weights adds to them.
std::set<std::string> weights_found_without_help(std::string_view bytes, WorkloadFormat format,
                                                 const std::string& path, ReadOptions options) {
  options.weights.clear();
  try {
    return weights_among_inputs(read_once(bytes, format, path, options).graph);
  } catch (const InputError&) {
    return {};  // An operator needs the named inputs as constants.
  }
}

/// A file whose weights are among its inputs is read again, so that what follows from them folds.
Workload read_graph(std::string_view bytes, WorkloadFormat format, const std::string& path,
                    ReadOptions options) {
  Workload workload = read_once(bytes, format, path, options);
  if ((format == WorkloadFormat::onnx || format == WorkloadFormat::tflite) &&
      !contains(options.weights, kNoWeights)) {
    options.found_weights = options.weights.empty()
                                ? weights_among_inputs(workload.graph)
                                : weights_found_without_help(bytes, format, path, options);
    if (!options.found_weights.empty()) workload = read_once(bytes, format, path, options);
    note_weights(workload, options);
  }
  at_place(path, [&] { settle_frames(workload, options); });
  return workload;
}

ReadOptions with_one_frame(ReadOptions options, const Graph& graph) {
  const auto [frames, axis] = batching_of(graph);
  for (const TensorId input : graph.inputs()) {
    Shape& shape = options.input_shapes[graph.tensor(input).name] = graph.shape(input);
    if (axis < count_of(shape) && shape[axis] == frames) shape[axis] = 1;
  }
  return options;
}

/// After --input, finds Reshapes and Resizes whose constants still fix the old size. They break no
/// shape rule, so only a comparison with the `original` graph shows them.
void check_resized(const Graph& original, Workload& resized) {
  const Graph& graph = resized.graph;
  if (original.nodes().size() != graph.nodes().size() || graph.inputs().empty()) return;
  const auto leading = [](const Shape& shape) { return shape.empty() ? 1 : shape[0]; };
  for (const Node& node : graph.nodes()) {
    const Node& before = original.node(graph.id_of(node));
    if (!node.is_any({"Reshape", "Resize"}) || before.op != node.op) continue;
    const Shape& from = graph.shape(node.inputs[0]);
    const Shape& to = graph.shape(node.outputs[0]);
    const Shape& old_from = original.shape(before.inputs[0]);
    const Shape& old_to = original.shape(before.outputs[0]);
    if (node.is("Resize")) {
      if (from == old_from || to != old_to) continue;
      resized.notices.push_back(Diagnostic{
          "constant-size",
          fmt::format("{} still resizes to its constant size {}", quote(node.name), to_text(to)),
          node.name}
                                    .as_warning()
                                    .at("--input"));
    } else if (leading(old_from) == leading(old_to) && leading(from) == leading(old_from) &&
               leading(to) != leading(from) && old_to.size() == 2 && old_from.size() > 3) {
      fail_at("--input",
              "{} has the constant shape [{}], which would spread one frame over {} rows",
              quote(node.name), fmt::join(node.attributes.integers("shape"), ","), leading(to));
    }
  }
}

std::optional<Workload> read_as_exported(std::string_view bytes, WorkloadFormat format,
                                         const std::string& path, ReadOptions options) {
  options.input_shapes.clear();
  try {
    return read_graph(bytes, format, path, options);
  } catch (const InputError&) {
    return std::nullopt;  // The file leaves its sizes open.
  }
}

void apply_precision(Graph& graph, const PrecisionRule& rule) {
  bool matched = false;
  for (const Node& node : graph.nodes()) {
    if (!matches_glob(rule.pattern, node.name)) continue;
    impose_precision(graph, graph.id_of(node), rule.precision);
    matched = true;
  }
  if (!matched) refuse_unmatched(rule);
}

/// For files without a known extension, such as pipes.
WorkloadFormat guess_format(std::string_view bytes, const std::string& path) {
  if (is_tflite(bytes)) return WorkloadFormat::tflite;
  const std::string start = lower(bytes.substr(0, 4 * kKiB));
  if (has_part(start, kTraceMagic)) return WorkloadFormat::trace;
  if (has_part(start, "\"model_type\"") || has_part(start, "\"input_features\""))
    return WorkloadFormat::model_config;
  if (has_part(start, "ifmap")) return WorkloadFormat::scalesim;
  const std::string extension = extension_of(path);
  fail_at(
      path,
      "not a workload: expected a .trace, an .onnx, a .tflite, a SCALE-Sim .csv or a config.json{}",
      contains(split(".pt .pth .pb .h5 .keras", ' '), extension)
          ? "; export the model to ONNX first"
      : extension == ".safetensors" || extension == ".gguf" ? "; give the model's config.json"
                                                            : "");
}

}  // namespace

std::optional<WorkloadFormat> workload_format_of(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".trace") return WorkloadFormat::trace;
  if (extension == ".onnx") return WorkloadFormat::onnx;
  if (extension == ".tflite") return WorkloadFormat::tflite;
  if (extension == ".csv" || extension == ".tsv") return WorkloadFormat::scalesim;
  if (extension == ".json") return WorkloadFormat::model_config;
  return std::nullopt;
}

std::string workload_path(const std::string& name) {
  const std::string shipped = or_shipped(or_shipped(name, name, kWorkloads), name, kModels);
  const std::string in_folder = (std::filesystem::path(name) / "config.json").string();
  return !name.empty() && shipped == name && is_file(in_folder) ? in_folder : shipped;
}

std::string hash_of(const Workload& workload) {
  std::string all =
      fmt::format("{} {}\n{}", workload.copies, workload.independent, write_graph(workload.graph));
  if (const auto frames = workload.graph.stated_frames()) all += fmt::format("frames {}", *frames);
  if (const auto& asked = workload.generation) {
    all += fmt::format("{} {} {}", asked->prompt, asked->generate, asked->chunk.value_or(0));
    for (const generative::Layers& layers : asked->model.decoder.layers)
      all += fmt::format(" {}", layers.window());
    if (!asked->encoding_steps().empty()) all += write_graph(asked->whole_graph());
  }
  return fingerprint(all);
}

namespace {

Workload model_in(std::string_view bytes, const std::string& path, const ReadOptions& options) {
  Workload workload = read_model_config(decode_text(bytes), path, options);
  // Refuses an overflow here, where the message can name the file.
  workload.generation->macs_of(RequestPhase::prefill);
  workload.hash = hash_of(workload);
  return workload;
}

void refuse_options_of_models(const ReadOptions& options) {
  if (const auto* option = first_option_for(WorkloadOption::Scope::language_models, options))
    fail("{} is for a language model's config.json, and this is a graph with its own sizes",
         option->flag());
}

void apply_coding(Graph& graph, const CodingRule& rule) {
  bool matched = false;
  for (const Node& node : graph.nodes()) {
    WeightCoding coding = node.coding;
    if (!matches_glob(rule.pattern, node.name) || !apply_rule(rule, graph, node, coding)) continue;
    graph.set_coding(graph.id_of(node), coding);
    matched = true;
  }
  if (!matched) refuse_unmatched(rule);
}

void apply_storage(Graph& graph, const ReadOptions& options) {
  for (const Node& node : graph.nodes()) {
    if (options.group_size && multiplies(node) && graph.tensor(node.inputs[1]).is_constant())
      graph.set_group_size(graph.id_of(node), *options.group_size);
  }
  for (const std::vector<CodingRule>* rules : {&options.sparsities, &options.compressions}) {
    for (const CodingRule& rule : *rules) apply_coding(graph, rule);
  }
  if (!options.cache) return;
  const auto is_state = [&](TensorId id) {
    return graph.tensor(id).is_state && !is_recurrent_state(graph, id);
  };
  if (!any_of(graph.inputs(), is_state))
    fail("--cache-precision: no input of the workload is a cache with rows in it");
  for (const TensorId input : graph.inputs()) {
    if (is_state(input)) graph.set_input_type(input, *options.cache);
  }
  graph = graph.keeping(graph.outputs());
}

/// For ONNX, `bytes` must already have passed through `strip_weights`.
Workload workload_in(std::string_view bytes, WorkloadFormat format, const std::string& path,
                     const ReadOptions& options) {
  if (options.batch && (*options.batch < 1 || *options.batch > limits::kBatch)) {
    fail("--batch must be from 1 to {}, not {}", with_commas(limits::kBatch), *options.batch);
  }
  if (format == WorkloadFormat::model_config)
    return at_place(path, [&] { return model_in(bytes, path, options); });
  at_place(path, [&] { refuse_options_of_models(options); });
  Workload workload = read_graph(bytes, format, path, options);
  if (!options.input_shapes.empty()) {
    const auto original = read_as_exported(bytes, format, path, options);
    if (original) at_place(path, [&] { check_resized(original->graph, workload); });
  }
  if (options.batch) {
    const int64_t frames = frames_of(workload.graph);
    if (*options.batch % frames != 0) {
      if (workload.graph.stated_frames())
        fail_at(path, "--batch {} is no multiple of the stated {}", *options.batch,
                counted(frames, "frame"));
      workload = at_place(
          fmt::format("--batch {} is no multiple of the file's batch of {}", *options.batch,
                      frames),
          [&] { return read_graph(bytes, format, path, with_one_frame(options, workload.graph)); });
    }
    workload.copies = ceil_div(*options.batch, frames_of(workload.graph));
  }
  if (workload.name.empty()) workload.name = stem_of(path);
  at_place(path, [&] {
    for (const PrecisionRule& rule : options.precisions) apply_precision(workload.graph, rule);
    apply_storage(workload.graph, options);
    normalize(workload.graph);
    workload.macs();  // Refuses an overflow here, where the message can name the file.
  });
  workload.hash = hash_of(workload);
  return workload;
}

int64_t most_bytes_of(WorkloadFormat format) {
  if (format == WorkloadFormat::onnx) return limits::kOnnxFileBytes;
  if (format == WorkloadFormat::model_config) return limits::kModelConfigBytes;
  return format == WorkloadFormat::tflite ? limits::kTfliteFileBytes : limits::kTextFileBytes;
}

/// Null for a file that is small, or that cannot be read in parts.
std::optional<std::string> large_model_without_weights(const std::string& path) {
  std::error_code error;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path, error));
  std::filebuf file;
  if (error || size <= kMiB || file.open(path, std::ios::in | std::ios::binary) == nullptr)
    return std::nullopt;
  if (size > limits::kOnnxFileBytes)
    fail_at(path, "the file is larger than the limit of {}",
            to_text(Bytes(limits::kOnnxFileBytes)));
  return at_place(path, [&] { return strip_weights(file, size); });
}

}  // namespace

Workload parse_workload(std::string_view bytes, WorkloadFormat format, const std::string& path,
                        const ReadOptions& options) {
  if (format != WorkloadFormat::onnx) return workload_in(bytes, format, path, options);
  return workload_in(at_place(path, [&] { return strip_weights(bytes); }), format, path, options);
}

Workload load_workload(const std::string& name, const ReadOptions& options) {
  log_phase("reading the workload " + quote(name));
  const bool means_a_model = !did_you_mean(name, shipped_names(kModels)).empty();
  const std::string path = find_file(workload_path(name), means_a_model ? kModels : kWorkloads);
  const auto format = workload_format_of(path);
  if (const auto model =
          format == WorkloadFormat::onnx ? large_model_without_weights(path) : std::nullopt)
    return workload_in(*model, *format, path, options);
  const FileBytes bytes(path, most_bytes_of(format.value_or(WorkloadFormat::onnx)));
  const WorkloadFormat known = format ? *format : guess_format(bytes.view(), path);
  if (count_of(bytes.view()) > most_bytes_of(known)) {
    fail_at(path, "the file is larger than the limit of {}", to_text(Bytes(most_bytes_of(known))));
  }
  return parse_workload(bytes.view(), known, path, options);
}

}  // namespace npusim
