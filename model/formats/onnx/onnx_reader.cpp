// Walks a model's graphs and functions, and hands each node to its converter.
#include "formats/onnx/onnx_reader.hpp"

#include <onnx/onnx_pb.h>

#include <unordered_map>

#include "core/containers.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/onnx/element_types.hpp"
#include "formats/onnx/model_inputs.hpp"
#include "formats/onnx/tensor_proto.hpp"
#include "graph/dependency_order.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 23;

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using AttributeMap = std::map<std::string, const onnx::AttributeProto*>;

/// The names that the nodes of one graph, branch or function body can see.
struct Scope {
  const Scope* outer = nullptr;
  std::string prefix;
  int64_t opset = 0;
  int64_t depth = 0;
  AttributeMap arguments;  ///< The attributes of a function's call.
  std::unordered_map<std::string, TensorId> tensors;

  TensorId find(const std::string& name) const {
    if (name.empty()) return kAbsent;
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      const auto found = scope->tensors.find(name);
      if (found != scope->tensors.end()) return found->second;
    }
    fail("nothing in the graph produces {}", quote(name));
  }
};

template <typename Owner>
int64_t opset_of(const Owner& owner, int64_t fallback) {
  for (const auto& entry : owner.opset_import()) {
    if (entry.domain().empty() || entry.domain() == "ai.onnx") return entry.version();
  }
  return fallback;
}

std::string name_of(const onnx::NodeProto& node) {
  if (!node.name().empty()) return node.name();
  return node.output().empty() || node.output(0).empty() ? node.op_type() : node.output(0);
}

std::vector<size_t> in_order(const Nodes& nodes) {
  std::unordered_map<std::string_view, size_t> producers;
  for (int index = 0; index < nodes.size(); ++index) {
    for (const std::string& output : nodes[index].output()) {
      if (!output.empty() && !producers.try_emplace(output, index).second) {
        fail("two operators produce {}", quote(output));
      }
    }
  }
  const auto needs = mapped(nodes, [&](const onnx::NodeProto& node) {
    std::vector<size_t> list;
    for (const std::string& input : node.input()) {
      if (producers.count(input) > 0) list.push_back(producers.at(input));
    }
    return list;
  });
  return dependency_order(needs,
                          [&](size_t i) { return quote(name_of(nodes[static_cast<int>(i)])); });
}

AttributeMap attributes_of(const onnx::NodeProto& node, const Scope& scope) {
  AttributeMap attributes;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.ref_attr_name().empty()) {
      attributes[attribute.name()] = &attribute;
    } else if (scope.arguments.count(attribute.ref_attr_name()) > 0) {
      attributes[attribute.name()] = scope.arguments.at(attribute.ref_attr_name());
    }
  }
  return attributes;
}

/// A function's default attributes. The field is newer than Debian's ONNX classes.
std::vector<onnx::AttributeProto> defaults_of(const onnx::FunctionProto& function) {
  constexpr int defaults_field = 11;
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(function.SerializeAsString());
  std::vector<onnx::AttributeProto> defaults;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == defaults_field &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      defaults.emplace_back().ParseFromString(field.length_delimited());
    }
  }
  return defaults;
}

class ModelWalker {
 public:
  ModelWalker(const onnx::ModelProto& model, const std::string& file) : model_(model), file_(file) {
    for (const auto& function : model.functions()) {
      functions_[{function.domain(), function.name()}] = {&function, defaults_of(function)};
    }
  }

  Draft read(const ReadOptions& options) && {
    Scope scope;
    scope.opset = checked_opset();
    for (const auto& [name, tensor] : add_model_inputs(model_.graph(), options, draft_)) {
      scope.tensors[name] = tensor;
    }
    const Tensors results = read_graph(model_.graph(), scope);
    for (int i = 0; i < model_.graph().output_size(); ++i)
      add_output(model_.graph().output(i), results[i]);
    forget_weights();
    return std::move(draft_);
  }

 private:
  struct Function {
    const onnx::FunctionProto* proto = nullptr;
    std::vector<onnx::AttributeProto> defaults;
  };

  int64_t checked_opset() {
    const int64_t opset = opset_of(model_, kNewestOpset);
    if (opset < kOldestOpset) {
      fail("opset {} is older than {}; convert the model with onnx.version_converter", opset,
           kOldestOpset);
    }
    if (opset > kNewestOpset) {
      draft_.add_notice({"newer-opset", fmt::format("opset {} is read as {}, the newest known",
                                                    opset, kNewestOpset)});
    }
    return opset;
  }

  TensorId add_constant(const onnx::TensorProto& tensor, const std::string& name) {
    try {
      return builder_.constant(type_of(tensor), values_of(tensor, file_), name);
    } catch (const InputError& error) {
      fail("constant {}: {}", quote(name), error.what());
    }
  }

  Tensors read_graph(const onnx::GraphProto& graph, Scope& scope) {
    for (const auto& tensor : graph.initializer()) {
      scope.tensors[tensor.name()] = add_constant(tensor, tensor.name());
    }
    for (const auto& sparse : graph.sparse_initializer()) {
      scope.tensors[sparse.values().name()] =
          builder_.constant({element_type(sparse.values().data_type()),
                             {sparse.dims().begin(), sparse.dims().end()}});
    }
    read_nodes(graph.node(), scope);
    return mapped(graph.output(), [&](const auto& output) { return scope.find(output.name()); });
  }

  void read_nodes(const Nodes& nodes, Scope& scope) {
    if (scope.depth > limits::kNesting) {
      fail("functions or branches are nested past the limit of {} levels", limits::kNesting);
    }
    // Constants and shape arithmetic count as well, though they leave no operator.
    visited_ += nodes.size() + 1;
    if (visited_ > 4 * limits::kOperators) {
      fail("the graph is past the limit of {} operators", with_commas(limits::kOperators));
    }
    for (const size_t index : in_order(nodes)) read_node(nodes[static_cast<int>(index)], scope);
  }

  void read_node(const onnx::NodeProto& proto, Scope& scope) {
    SourceNode node{
        scope.prefix + name_of(proto), proto.op_type(), scope.opset, {}, proto.output_size(), {}};
    const auto describe = [&](std::string_view problem) {
      return fmt::format("{} ({}): {}", quote(node.name), printable(node.type), problem);
    };
    try {
      node.inputs =
          mapped(proto.input(), [&](const std::string& name) { return scope.find(name); });
    } catch (const InputError& error) {
      fail("{}", describe(error.what()));
    }
    Tensors results = convert(proto, scope, node, describe);
    results.resize(proto.output_size(), kAbsent);
    for (int i = 0; i < proto.output_size(); ++i) {
      if (proto.output(i).empty()) continue;
      if (results[i] == kAbsent) {
        results[i] =
            draft_.add_unresolved(node.name + "/output", node.inputs, 1,
                                  describe(fmt::format("output {} is not supported", i + 1)))[0];
      }
      scope.tensors[proto.output(i)] = results[i];
      if (scope.depth == 0) draft_.add_alias(proto.output(i), {results[i]});
    }
    if (!results.empty() && results[0] != kAbsent) draft_.add_alias(node.name, {results[0]});
  }

  template <typename Describe>
  Tensors convert(const onnx::NodeProto& proto, const Scope& scope, SourceNode& node,
                  Describe describe) {
    const AttributeMap attributes = attributes_of(proto, scope);
    const auto unresolved = [&](std::string_view problem) {
      return draft_.add_unresolved(node.name, node.inputs, node.output_count,
                                   problem.empty() ? "" : describe(problem), node.type);
    };
    const Converter* converter = find_converter(proto.domain(), node.type);
    const auto function = functions_.find({proto.domain(), node.type});
    if (function != functions_.end()) return call(function->second, node, attributes, scope);
    if (converter == nullptr && node.type != "If") return unresolved(why_unsupported(node.type));
    if (any_of(node.inputs, [&](TensorId id) { return draft_.is_unresolved(id); })) {
      return unresolved(node.type == "NonZero" ? why_unsupported(node.type) : "");
    }
    if (node.type == "If") {
      const auto condition = node.has(0) ? draft_.graph().scalar(node.input(0)) : std::nullopt;
      const auto branch =
          attributes.find(condition.value_or(0) != 0 ? "then_branch" : "else_branch");
      if (!condition || branch == attributes.end())
        return unresolved("its branch depends on the data");
      Scope inner{&scope, scope.prefix, scope.opset, scope.depth + 1, scope.arguments, {}};
      return read_graph(branch->second->g(), inner);
    }
    try {
      for (const auto& [name, attribute] : attributes) add_attribute(node, name, *attribute);
      return (*converter)(builder_, node);
    } catch (const InputError& error) {
      return unresolved(error.what() + constants_at_fault(node, error.what()));
    }
  }

  /// Names the constants that a shape error mentions, as they are what fixes an input's size.
  std::string constants_at_fault(const SourceNode& node, std::string_view problem) const {
    std::string names;
    for (const TensorId input : node.inputs) {
      if (input == kAbsent || has_part(problem, "the constant")) continue;
      const Tensor& tensor = draft_.graph().tensor(input);
      if (tensor.is_constant() && tensor.type.rank() > 0 &&
          has_part(problem, to_text(tensor.type.shape))) {
        names +=
            fmt::format("; the constant {} is {}", quote(tensor.name), to_text(tensor.type.shape));
      }
    }
    return names;
  }

  void add_attribute(SourceNode& node, const std::string& name, const onnx::AttributeProto& value) {
    const auto number = [](auto element) { return static_cast<double>(element); };
    if (value.has_t()) {
      const bool unnamed = node.name.empty() || !value.t().name().empty();
      node.inputs.push_back(add_constant(value.t(), unnamed ? value.t().name() : node.name));
    } else if (value.has_s()) {
      if (!value.s().empty()) node.attributes.set({name, value.s()});
    } else if (value.has_f() || value.type() == onnx::AttributeProto::FLOAT) {
      node.attributes.set({name, Values{value.f()}});
    } else if (value.has_i() || value.type() == onnx::AttributeProto::INT) {
      node.attributes.set({name, value.i()});
    } else if (value.floats_size() > 0) {
      node.attributes.set({name, mapped(value.floats(), number)});
    } else if (value.ints_size() > 0 || name == "value_ints") {
      node.attributes.set({name, mapped(value.ints(), number)});
    }
  }

  Tensors call(const Function& function, const SourceNode& node, AttributeMap arguments,
               const Scope& caller) {
    for (const auto& fallback : function.defaults)
      arguments.try_emplace(fallback.name(), &fallback);
    Scope scope{nullptr,          node.name + "/",      opset_of(*function.proto, caller.opset),
                caller.depth + 1, std::move(arguments), {}};
    for (int i = 0; i < function.proto->input_size(); ++i) {
      scope.tensors[function.proto->input(i)] = node.has(i) ? node.input(i) : kAbsent;
    }
    read_nodes(function.proto->node(), scope);
    return mapped(function.proto->output(),
                  [&](const std::string& name) { return scope.find(name); });
  }

  void add_output(const onnx::ValueInfoProto& output, TensorId tensor) {
    if (tensor == kAbsent) fail("an output has no name");
    const std::string& name = output.name();
    // Folding a last QuantizeLinear or DequantizeLinear must not change what leaves the chip.
    const auto declared = find_element_type(output.type().tensor_type().elem_type());
    if (declared && !draft_.is_unresolved(tensor) && *declared != builder_.type(tensor).data) {
      tensor = builder_.emit(name + "/Cast", "Cast", {tensor},
                             {{"to", std::string(npusim::name_of(*declared))}});
    }
    at_place("output " + quote(name), [&] { draft_.graph().add_output(name, tensor); });
  }

  /// Timing needs only scalars and short index lists, and a trace should not hold weights.
  void forget_weights() {
    constexpr int64_t longest_index_list = 16;
    Graph& graph = draft_.graph();
    for (TensorId id = 0; id < count_of(graph.tensors()); ++id) {
      const Tensor& tensor = graph.tensor(id);
      const int64_t most = tensor.type.data == DataType::i64 ? longest_index_list : 1;
      if (count_of(tensor.values) > most) graph.forget_values(id);
    }
  }

  const onnx::ModelProto& model_;
  const std::string& file_;
  std::map<std::pair<std::string, std::string>, Function> functions_;
  int64_t visited_ = 0;
  Draft draft_;
  Builder builder_{draft_};
};

}  // namespace

Draft read_onnx(std::string_view bytes, const std::string& file, const ReadOptions& options) {
  return at_place(file, [&] {
    const google::protobuf::LogSilencer silencer;
    google::protobuf::Arena arena;
    auto* const model = google::protobuf::Arena::CreateMessage<onnx::ModelProto>(&arena);
    if (!model->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      fail("this is not an ONNX model, or it is damaged");
    if (!model->has_graph()) fail("there is no graph: the file is truncated, or not an ONNX model");
    if (model->opset_import().empty() && model->ir_version() > 2) {
      fail("the model names no opset; is the file truncated?");
    }
    return ModelWalker(*model, file).read(options);
  });
}

}  // namespace npusim
