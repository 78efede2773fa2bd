#pragma once

#include <flatbuffers/idl.h>

#include <map>
#include <string>
#include <vector>

#include "core/containers.hpp"
#include "formats/trace/trace.hpp"
#include "io/files.hpp"
#include "io/text.hpp"
#include "support/helpers.hpp"

namespace npusim {

/// The file for a model in FlatBuffers' JSON.
inline std::string tflite_from_json(const std::string& json) {
  flatbuffers::Parser parser;
  if (!parser.Parse(read_text_file(shipped("model/formats/tflite/schema.fbs")).c_str()) ||
      !parser.Parse(json.c_str()))
    throw std::logic_error(parser.error_);
  return {reinterpret_cast<const char*>(parser.builder_.GetBufferPointer()),
          parser.builder_.GetSize()};
}

/// Builds a TFLite model. Tensors go by name, and `fields` are further JSON for a table.
class TfliteModel {
 public:
  static constexpr const char* kInt8 = "type: INT8, quantization: {scale: [0.5]}";

  /// Of the model itself.
  std::string fields;

  TfliteModel() { begin_subgraph(); }

  /// What follows belongs to a new subgraph.
  void begin_subgraph() { subgraphs_.emplace_back(); }

  /// Needed for a result only where its record matters.
  void tensor(const std::string& name, const Shape& shape, const std::string& more = "") {
    Subgraph& graph = subgraphs_.back();
    graph.indices[name] = count_of(graph.tensors);
    graph.tensors.push_back(
        fmt::format("{{name: \"{}\", shape: [{}], {}}}", name, fmt::join(shape, ","), more));
  }
  void input(const std::string& name, const Shape& shape, const std::string& more = "") {
    tensor(name, shape, more);
    subgraphs_.back().inputs += " " + name;
  }
  /// Its data is in another file.
  void weights(const std::string& name, const Shape& shape, const std::string& more = "") {
    tensor(name, shape, "external_buffer: 1, " + more);
  }
  /// `buffer` are the fields of its buffer.
  void constant(const std::string& name, const Shape& shape, const std::string& type,
                const std::string& buffer) {
    tensor(name, shape, fmt::format("type: {}, buffer: {}", type, buffers_.size()));
    buffers_.push_back("{" + buffer + "}");
  }
  void integers(const std::string& name, const Shape& values) {
    constant(name, {count_of(values)}, "INT32", "data: " + bytes_of(values));
  }
  void integer(const std::string& name, int64_t value) {
    constant(name, {}, "INT32", "data: " + bytes_of({value}));
  }

  /// Names are separated by spaces, and "-" is an absent input. `options` are as in
  /// "Conv2D stride_w: 1". A `type` with small letters is a custom operator.
  void op(const std::string& outputs, const std::string& type, const std::string& inputs,
          const std::string& options = "", const std::string& more = "") {
    std::string text = fmt::format("{{opcode_index: {}, inputs: {}, outputs: {}, ", codes_.size(),
                                   indices(inputs), indices(outputs));
    if (const size_t space = options.find(' '); space != std::string::npos) {
      text += fmt::format("builtin_options_type: {}Options, builtin_options: {{{}}}, ",
                          options.substr(0, space), options.substr(space));
    }
    subgraphs_.back().operators.push_back(text + more + "}");
    const bool is_custom = any_of(type, [](char letter) { return letter >= 'a'; });
    codes_.push_back(is_custom ? "{builtin_code: CUSTOM, custom_code: \"" + type + "\"}"
                               : "{builtin_code: " + type + "}");
  }
  /// Without this, the output is y.
  void outputs(const std::string& names) { subgraphs_.back().outputs = names; }

  /// 32-bit numbers as a JSON list of bytes.
  static std::string bytes_of(const Shape& values) {
    Shape bytes;
    for (const int64_t value : values) {
      for (const unsigned shift : {0U, 8U, 16U, 24U})
        bytes.push_back((static_cast<uint32_t>(value) >> shift) & 255U);
    }
    return fmt::format("[{}]", fmt::join(bytes, ","));
  }

  std::string json() const {
    const auto graphs = mapped(subgraphs_, [](const Subgraph& graph) {
      return fmt::format("{{tensors: [{}], inputs: {}, outputs: {}, operators: [{}]}}",
                         join(graph.tensors, ","), graph.list(graph.inputs),
                         graph.list(graph.outputs), join(graph.operators, ","));
    });
    return fmt::format("{{version: 3, operator_codes: [{}], subgraphs: [{}], buffers: [{}], {}}}",
                       join(codes_, ","), join(graphs, ","), join(buffers_, ","), fields);
  }
  std::string bytes() const { return tflite_from_json(json()); }

  /// Also expects that the workload survives a trace.
  Workload read(const ReadOptions& options = {}) const {
    Workload workload = parse_workload(bytes(), WorkloadFormat::tflite, "m.tflite", options);
    EXPECT_EQ(parse_workload(write_trace(workload), WorkloadFormat::trace, "again").hash,
              workload.hash);
    return workload;
  }
  std::string problem(const ReadOptions& options = {}) const {
    return refusal([&] { read(options); });
  }

 private:
  struct Subgraph {
    std::map<std::string, int64_t> indices{{"-", -1}};
    std::vector<std::string> tensors;
    std::vector<std::string> operators;
    std::string inputs;
    std::string outputs = "y";

    std::string list(const std::string& names) const {
      Shape found;
      for (const std::string_view name : split(names, ' ')) {
        if (!name.empty()) found.push_back(indices.at(std::string(name)));
      }
      return fmt::format("[{}]", fmt::join(found, ","));
    }
  };

  /// Declares the names that are new.
  std::string indices(const std::string& names) {
    for (const std::string_view name : split(names, ' ')) {
      if (!name.empty() && subgraphs_.back().indices.count(std::string(name)) == 0)
        tensor(std::string(name), {});
    }
    return subgraphs_.back().list(names);
  }

  std::vector<Subgraph> subgraphs_;
  std::vector<std::string> codes_;
  std::vector<std::string> buffers_{"{}"};
};

inline std::string operators_in(const Workload& workload) {
  return join(
      mapped(workload.graph.nodes(), [](const Node& node) { return std::string(node.op->name); }),
      " ");
}

constexpr const char* kPlainConvolution = "Conv2D stride_w: 1, stride_h: 1";

/// The input x, and the map m of `size` x `size` x `channels` that a 1x1 convolution makes of it.
inline TfliteModel with_map(int64_t size, int64_t channels) {
  TfliteModel model;
  model.input("x", {1, size, size, 3});
  model.weights("first", {channels, 1, 1, 3});
  model.op("m", "CONV_2D", "x first", kPlainConvolution);
  return model;
}

}  // namespace npusim
