#include "formats/onnx/onnx_reader.hpp"

#include "core/containers.hpp"
#include "core/limits.hpp"
#include "formats/builder/unresolved.hpp"
#include "formats/onnx/element_types.hpp"
#include "formats/onnx/model_walker.hpp"
#include "formats/onnx/tensor_proto.hpp"
#include "graph/dependency_order.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 25;

std::string name_of(const onnx::NodeProto& node) {
  if (!node.name().empty()) return node.name();
  return node.output().empty() || node.output(0).empty() ? node.op_type() : node.output(0);
}

std::vector<size_t> in_order(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes) {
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

/// The inputs of the nodes that --start-nodes names, and the tensors that it names.
std::set<std::string> start_tensors(const onnx::GraphProto& graph,
                                    const std::vector<std::string>& names) {
  std::set<std::string> tensors;
  for (const std::string& name : names) {
    const auto& nodes = graph.node();
    const auto node =
        std::find_if(nodes.begin(), nodes.end(), [&](const auto& n) { return name_of(n) == name; });
    if (node != nodes.end()) {
      tensors.insert(node->input().begin(), node->input().end());
    } else if (any_of(nodes, [&](const auto& n) { return contains(n.output(), name); })) {
      tensors.insert(name);
    } else {
      fail("--start-nodes: no operator is named {}{}", quote(name),
           did_you_mean(name, mapped(nodes, [](const auto& n) { return name_of(n); })));
    }
  }
  return tensors;
}

std::string describe(const SourceNode& node, std::string_view problem) {
  return fmt::format("{} ({}): {}", quote(node.name), printable(node.type), problem);
}

}  // namespace

TensorId Scope::find(const std::string& name) const {
  if (name.empty()) return kAbsent;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    const auto found = scope->tensors.find(name);
    if (found != scope->tensors.end()) return found->second;
  }
  fail("nothing in the graph produces {}", quote(name));
}

ModelWalker::ModelWalker(const onnx::ModelProto& model, const std::string& file,
                         const ReadOptions& options, std::optional<int64_t> length)
    : model_(model),
      file_(file),
      options_(options),
      starts_(start_tensors(model.graph(), options.start_nodes)),
      inputs_(model.graph(), starts_, options, builder_),
      lengths_(builder_, length) {
  index_functions();
}

Draft ModelWalker::read() && {
  Scope scope;
  scope.opset = checked_opset();
  for (const auto& [name, tensor] : inputs_.add()) scope.tensors[name] = tensor;
  add_initializers(model_.graph(), scope);
  const Tensors results = read_body(model_.graph(), scope);
  for (int i = 0; i < model_.graph().output_size(); ++i)
    add_output(model_.graph().output(i), results[i]);
  lengths_.finish();
  builder_.forget_weights();
  draft_.mark_started();
  return std::move(draft_);
}

int64_t ModelWalker::checked_opset() {
  const int64_t opset = opset_of(model_, kNewestOpset);
  if (opset < kOldestOpset) {
    fail("opset {} is older than {}; convert the model with onnx.version_converter", opset,
         kOldestOpset);
  }
  if (opset > kNewestOpset) {
    draft_.add_notice({"newer-opset", fmt::format("opset {} is read as {}, the newest known", opset,
                                                  kNewestOpset)});
  }
  return opset;
}

TensorId ModelWalker::add_constant(const onnx::TensorProto& tensor, const std::string& name) {
  try {
    return builder_.constant(type_of(tensor), values_of(tensor, file_), name,
                             reader_of(tensor, file_));
  } catch (const InputError& error) {
    fail("constant {}: {}", quote(name), error.what());
  }
}

void ModelWalker::add_initializers(const onnx::GraphProto& graph, Scope& scope) {
  for (const auto& tensor : graph.initializer()) {
    scope.tensors[tensor.name()] = add_constant(tensor, tensor.name());
  }
  for (const auto& sparse : graph.sparse_initializer()) {
    scope.tensors[sparse.values().name()] = builder_.constant(
        {element_type(sparse.values().data_type()), {sparse.dims().begin(), sparse.dims().end()}});
  }
}

Tensors ModelWalker::read_body(const onnx::GraphProto& graph, Scope& scope) {
  read_nodes(graph.node(), scope);
  return mapped(graph.output(), [&](const auto& output) { return scope.find(output.name()); });
}

void ModelWalker::read_nodes(const Nodes& nodes, Scope& scope) {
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

void ModelWalker::read_node(const onnx::NodeProto& proto, Scope& scope) {
  SourceNode node{scope.prefix + name_of(proto),
                  proto.op_type(),
                  scope.opset,
                  {},
                  proto.output_size(),
                  {},
                  proto.domain()};
  try {
    node.inputs = mapped(proto.input(), [&](const std::string& name) { return scope.find(name); });
  } catch (const InputError& error) {
    fail("{}", describe(node, error.what()));
  }
  Tensors results = convert({proto, scope, node, attributes_of(proto, scope)});
  results.resize(proto.output_size(), kAbsent);
  for (int i = 0; i < proto.output_size(); ++i) {
    const std::string& name = proto.output(i);
    if (name.empty()) continue;
    if (results[i] == kAbsent) {
      results[i] = draft_.add_unresolved(
          node.name + "/output", node.inputs, 1,
          {describe(node, fmt::format("output {} is not supported", i + 1))})[0];
    }
    if (scope.depth == 0) draft_.add_alias(name, {results[i]});
    scope.tensors[name] =
        scope.depth == 0 && starts_.count(name) > 0 ? as_input(name, results[i]) : results[i];
  }
  if (!results.empty() && results[0] != kAbsent) draft_.add_alias(node.name, {results[0]});
}

/// Replaces a tensor at which --start-nodes cuts the graph with a new input.
TensorId ModelWalker::as_input(const std::string& name, TensorId tensor) {
  if (draft_.graph().tensor(tensor).is_constant()) return tensor;
  std::optional<TensorType> type = inputs_.recorded_type(name);
  const auto given = options_.input_shapes.find(name);
  if (!draft_.is_unresolved(tensor)) {
    type = builder_.type(tensor);
  } else if (given == options_.input_shapes.end() && (!type || inputs_.are_resized())) {
    fail("--start-nodes: the shape of {} is not known; give it with --input {}", quote(name),
         shell_word(name + "=AxBx..."));
  }
  if (given != options_.input_shapes.end())
    type = {type ? type->data : DataType::f32, given->second};
  return at_place("input " + quote(name),
                  [&] { return builder_.input(name, type.value_or(TensorType{})); });
}

bool ModelWalker::is_unresolved(const Tensors& tensors) const {
  return any_of(tensors, [&](TensorId id) { return draft_.is_unresolved(id); });
}

Tensors ModelWalker::unresolved(const Visit& visit, const std::string& problem, bool is_unknown) {
  const SourceNode& node = visit.node;
  Draft::Problem described{problem.empty() ? "" : describe(node, problem), node.type};
  if (is_unknown) {
    described.kernel_name = node.domain.empty() ? node.type : node.domain + "." + node.type;
    described.outputs_are_recorded = recorded_outputs(visit).has_value();
  }
  return draft_.add_unresolved(node.name, node.inputs, node.output_count, described);
}

Tensors ModelWalker::convert(Visit visit) {
  const SourceNode& node = visit.node;
  // A kernel that replaces a built-in operator is applied later, by Draft::finish.
  const KernelPointer kernel = options_.kernels.find(node.domain, node.type);
  if (kernel &&
      (kernel->replaced() == nullptr || find_converter(node.domain, node.type) == nullptr))
    return convert_described(std::move(visit), kernel);
  const auto is_constant = [&](TensorId id) {
    return id == kAbsent || draft_.graph().tensor(id).is_constant();
  };
  const auto has_graph = [](const auto& attribute) { return attribute.second->has_g(); };
  if (builder_.turn() == 0 || !visit.scope.arguments.empty() || !all_of(node.inputs, is_constant) ||
      any_of(visit.attributes, has_graph))
    return convert_known(std::move(visit));
  const auto [entry, is_new] = folded_in_loops_.try_emplace({&visit.proto, node.inputs});
  if (is_new) entry->second = convert_known(std::move(visit));
  return entry->second;
}

Tensors ModelWalker::convert_known(Visit visit) {
  const SourceNode& node = visit.node;
  if (const Function* function = find_function(visit.proto)) return call(*function, visit);
  const Converter* converter = find_converter(node.domain, node.type);
  const bool is_standard = node.domain.empty() || node.domain == "ai.onnx";
  const bool has_body =
      is_standard && (node.type == "If" || node.type == "Loop" || node.type == "Scan");
  if (converter == nullptr && !has_body) {
    if (const auto problem = precompiled_problem(node.type)) return unresolved(visit, *problem);
    // An operator of constants is a constant, so only the types of its results matter.
    const auto is_constant = [&](TensorId id) {
      return id != kAbsent && draft_.graph().tensor(id).is_constant();
    };
    if (!node.inputs.empty() && all_of(node.inputs, is_constant) && !inputs_.are_resized()) {
      if (const auto types = recorded_outputs(visit);
          types && count_of(*types) == node.output_count)
        return mapped(
            *types, [&](const TensorType& type) { return builder_.constant(type, {}, node.name); });
    }
    return unresolved(visit,
                      fmt::format("this operator is not supported, in the domain {}",
                                  quote(is_standard ? "ai.onnx" : node.domain)),
                      true);
  }
  if (is_unresolved(node.inputs)) return unresolved(visit, "");
  if (has_body && node.type == "If") return read_if(visit);
  try {
    add_attributes(visit);
    if (converter == nullptr) return node.type == "Loop" ? read_loop(visit) : read_scan(visit);
    lengths_.bound_shape_operand(visit.node);
    return (*converter)(builder_, node);
  } catch (const InputError& error) {
    return unresolved(visit,
                      error.what() + constants_at_fault(node, error.what()) + bound_advice(node));
  }
}

/// The types that the file records for a node's named outputs, or nothing if any is missing.
std::optional<std::vector<TensorType>> ModelWalker::recorded_outputs(const Visit& visit) const {
  std::vector<TensorType> types;
  for (const std::string& name : visit.proto.output()) {
    if (name.empty()) continue;
    const auto type = visit.scope.depth == 0 ? inputs_.recorded_type(name) : std::nullopt;
    if (!type) return std::nullopt;
    types.push_back(*type);
  }
  return types;
}

Tensors ModelWalker::convert_described(Visit visit, const KernelPointer& kernel) {
  if (is_unresolved(visit.node.inputs)) return unresolved(visit, "");
  std::vector<size_t> named;
  for (int i = 0; i < visit.proto.output_size(); ++i) {
    if (!visit.proto.output(i).empty()) named.push_back(i);
  }
  try {
    std::vector<TensorType> types;
    if (kernel->needs_recorded_outputs()) {
      // If the operator has a converter, its result gives the shapes.
      Visit own = visit;
      own.node.name += "/shapes";
      Tensors known = convert_known(std::move(own));
      known.resize(visit.proto.output_size(), kAbsent);
      known = mapped(named, [&](size_t i) { return known[i]; });
      if (!contains(known, kAbsent) && !is_unresolved(known)) {
        types = mapped(known, [&](TensorId id) { return builder_.type(id); });
      } else {
        if (inputs_.are_resized()) fail("{}", kRecordIsStale);
        types = recorded_outputs(visit).value_or(types);
      }
    }
    add_attributes(visit);
    const Tensors made = builder_.emit(visit.node, kernel, types);
    if (made.size() < named.size())
      fail("it has {}, and its kernel describes {}; list them, as in outputs: [same, same]",
           counted(count_of(named), "output"), made.size());
    Tensors results(visit.proto.output_size(), kAbsent);
    const auto recorded = inputs_.are_resized() ? std::nullopt : recorded_outputs(visit);
    for (size_t i = 0; i < named.size(); ++i) {
      results[named[i]] = made[i];
      if (recorded)
        builder_.compare_with_record(visit.node.name, builder_.type(made[i]).shape,
                                     recorded->at(i).shape);
    }
    return results;
  } catch (const InputError& error) {
    return unresolved(visit, error.what());
  }
}

/// Names the constants that a shape error mentions, as they are what fixes an input's size.
std::string ModelWalker::constants_at_fault(const SourceNode& node,
                                            std::string_view problem) const {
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

std::string ModelWalker::bound_advice(const SourceNode& node) const {
  if (!lengths_.depends_on_data(node)) return "";
  // A batch that the exporter named anew comes before the length.
  const std::vector<OutputDimension> dimensions = output_dimensions(model_.graph());
  if (dimensions.empty() || options_.dimensions.count(dimensions.back().symbol) > 0) return "";
  return fmt::format("; to bound it, give the size of the output {} with --dim {}",
                     quote(dimensions.back().output),
                     printable(shell_word(dimensions.back().symbol + "=N")));
}

void ModelWalker::add_attributes(Visit& visit) {
  SourceNode& node = visit.node;
  const auto number = [](auto element) { return static_cast<double>(element); };
  for (const auto& [name, attribute] : visit.attributes) {
    const onnx::AttributeProto& value = *attribute;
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
}

void ModelWalker::add_output(const onnx::ValueInfoProto& output, TensorId tensor) {
  if (tensor == kAbsent) fail("an output has no name");
  if (draft_.graph().elements(tensor) == 0) return;
  const std::string& name = output.name();
  // Folding a last QuantizeLinear or DequantizeLinear must not change what leaves the chip.
  const auto declared = find_element_type(output.type().tensor_type().elem_type());
  if (declared && !draft_.is_unresolved(tensor) && *declared != builder_.type(tensor).data) {
    tensor = builder_.emit(name + "/Cast", "Cast", {tensor},
                           {{"to", std::string(npusim::name_of(*declared))}});
  }
  at_place("output " + quote(name), [&] { draft_.graph().add_output(name, tensor); });
}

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
    return read_at_the_bound(model->graph(), options, [&](std::optional<int64_t> length) {
      return ModelWalker(*model, file, options, length).read();
    });
  });
}

}  // namespace npusim
