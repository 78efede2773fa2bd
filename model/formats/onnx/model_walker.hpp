#pragma once

#include <npusim_onnx.pb.h>

#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "formats/onnx/converters.hpp"
#include "formats/onnx/data_lengths.hpp"
#include "formats/onnx/model_inputs.hpp"

namespace npusim {

using AttributeMap = std::map<std::string, const onnx::AttributeProto*>;

/// The names that the nodes of one graph, branch, loop body or function body can see.
struct Scope {
  const Scope* outer = nullptr;
  std::string prefix;
  int64_t opset = 0;
  int64_t depth = 0;
  AttributeMap arguments;  ///< The attributes of a function's call.
  std::unordered_map<std::string, TensorId> tensors;

  TensorId find(const std::string& name) const;
  Scope inner(const std::string& inner_prefix) const {
    return {this, inner_prefix, opset, depth + 1, arguments, {}};
  }
};

/// The opset of the standard operators that a model or a function imports.
template <typename Owner>
int64_t opset_of(const Owner& owner, int64_t fallback) {
  for (const auto& entry : owner.opset_import()) {
    if (entry.domain().empty() || entry.domain() == "ai.onnx") return entry.version();
  }
  return fallback;
}

/// Walks a model's graphs and functions, and hands each node to its converter.
class ModelWalker {
 public:
  /// `length` stands for the lengths that the data decide.
  ModelWalker(const onnx::ModelProto& model, const std::string& file, const ReadOptions& options,
              std::optional<int64_t> length);
  Draft read() &&;

 private:
  using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

  /// A node that is being read.
  struct Visit {
    const onnx::NodeProto& proto;
    const Scope& scope;
    SourceNode node;
    AttributeMap attributes;
  };
  struct Function {
    const onnx::FunctionProto* proto = nullptr;
    std::vector<onnx::AttributeProto> defaults;
  };

  // onnx_reader.cpp
  int64_t checked_opset();
  void add_initializers(const onnx::GraphProto& graph, Scope& scope);
  Tensors read_body(const onnx::GraphProto& graph, Scope& scope);
  void read_nodes(const Nodes& nodes, Scope& scope);
  void read_node(const onnx::NodeProto& proto, Scope& scope);
  Tensors convert(Visit visit);
  Tensors convert_known(Visit visit);
  Tensors convert_described(Visit visit, const KernelPointer& kernel);
  std::optional<std::vector<TensorType>> recorded_outputs(const Visit& visit) const;
  Tensors unresolved(const Visit& visit, const std::string& problem, bool is_unknown = false);
  bool is_unresolved(const Tensors& tensors) const;
  TensorId as_input(const std::string& name, TensorId tensor);
  std::string constants_at_fault(const SourceNode& node, std::string_view problem) const;
  std::string bound_advice(const SourceNode& node) const;
  void add_attributes(Visit& visit);
  TensorId add_constant(const onnx::TensorProto& tensor, const std::string& name);
  void add_output(const onnx::ValueInfoProto& output, TensorId tensor);

  // control_flow.cpp
  void index_functions();
  const Function* find_function(const onnx::NodeProto& node) const;
  Tensors call(const Function& function, const Visit& visit);
  Tensors read_if(const Visit& visit);
  Tensors read_loop(const Visit& visit);
  Tensors read_scan(const Visit& visit);
  /// One turn of a loop whose initializers are in `scope`.
  Tensors read_turn(const Visit& visit, const Scope& scope, int64_t turn, const Tensors& inputs);
  Tensors unresolved_in_body(const Visit& visit, const Tensors& results);

  const onnx::ModelProto& model_;
  const std::string& file_;
  const ReadOptions& options_;
  Draft draft_;
  Builder builder_{draft_, options_};
  std::set<std::string> starts_;  ///< Tensors that --start-nodes makes inputs of.
  ModelInputs inputs_;
  DataLengths lengths_;
  /// By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, Function> functions_;
  /// Results of a loop body's nodes whose inputs are all constant, so that turns share weights.
  std::map<std::pair<const onnx::NodeProto*, Tensors>, Tensors> folded_in_loops_;
  int64_t visited_ = 0;
};

}  // namespace npusim
