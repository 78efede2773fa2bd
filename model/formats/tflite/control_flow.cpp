// Composites and branches are inlined, loops are unrolled, and variables become state.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/tflite/walker.hpp"
#include "io/text.hpp"

namespace npusim::tflite {

const std::map<std::string, Walker::Reader>& Walker::own_readers() {
  static const std::map<std::string, Reader> readers{
      {"ASSIGN_VARIABLE", &Walker::assign_variable},
      {"CALL_ONCE", &Walker::skip_initializer},
      {"IF", &Walker::read_if},
      {"READ_VARIABLE", &Walker::read_variable},
      {"STABLEHLO_COMPOSITE", &Walker::read_composite},
      {"VAR_HANDLE", &Walker::make_handle},
      {"WHILE", &Walker::read_while}};
  return readers;
}

HeldList Walker::read_subgraph(int64_t index, const Frame& outer, const std::string& prefix,
                               const HeldList& inputs) {
  if (outer.depth >= limits::kNesting)
    fail("subgraphs are nested past the limit of {} levels", limits::kNesting);
  Frame frame{outline_of(index), prefix, outer.depth + 1};
  const std::vector<int64_t> parameters = integers_of(frame.outline.subgraph.inputs());
  if (parameters.size() != inputs.size())
    fail("subgraph {} takes {}, not {}", index, counted(count_of(parameters), "input"),
         inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) frame.tensors[parameters[i]] = inputs[i];
  return read_operators(frame);
}

HeldList Walker::read_composite(Call& call, const Frame& frame) {
  const auto* options = call.op.builtin_options_2_as_StableHLOCompositeOptions();
  if (options == nullptr) fail("it names no decomposition");
  return read_subgraph(options->decomposition_subgraph_index(), frame, call.name + "/",
                       call.all_inputs());
}

HeldList Walker::read_if(Call& call, const Frame& frame) {
  const auto& options = call.options<schema::IfOptions>();
  const TensorId condition = call.input(0).id;
  if (draft_.is_unresolved(condition)) return unresolved(call, {"", "If"});
  const auto value = builder_.graph().scalar(condition);
  if (!value) fail("its branch depends on the data{}", draft_.value_advice(condition));
  HeldList inputs = call.all_inputs();
  inputs.erase(inputs.begin());
  return read_subgraph(*value != 0 ? options.then_subgraph_index() : options.else_subgraph_index(),
                       frame, call.name + "/", inputs);
}

HeldList Walker::read_while(Call& call, const Frame& frame) {
  const auto& options = call.options<schema::WhileOptions>();
  if (is_unresolved(call.inputs)) return unresolved(call, {"", "Loop"});
  HeldList carried = call.all_inputs();
  for (int64_t number = 1;; ++number) {
    const InTurn turn(builder_, number);
    const std::string prefix = fmt::format("{}/{}/", call.name, number);
    const HeldList condition = read_subgraph(options.cond_subgraph_index(), frame, prefix, carried);
    if (condition.size() != 1) fail("its condition must have one output");
    const auto goes_on = builder_.graph().scalar(condition[0].id);
    if (!goes_on) fail("its count depends on the data{}", draft_.value_advice(condition[0].id));
    if (*goes_on == 0) return carried;
    if (number > limits::kTurns)
      fail("it is past the limit of {} turns", with_commas(limits::kTurns));
    carried = read_subgraph(options.body_subgraph_index(), frame, prefix, carried);
    if (is_unresolved(carried)) break;
  }
  // The body cannot be read. With a host, the whole loop is left to it. Otherwise the body's
  // problems are reported, for one turn only.
  if (options_.has_host) fail("its body cannot be read");
  append(call.inputs, carried);
  return unresolved(call, {"", "Loop"});
}

/// CALL_ONCE runs before the first invocation, so it is not timed.
HeldList Walker::skip_initializer(Call& /*call*/, const Frame& /*frame*/) { return {}; }

HeldList Walker::make_handle(Call& call, const Frame& /*frame*/) {
  const auto& options = call.options<schema::VarHandleOptions>();
  const std::string container = text_of(options.container());
  const std::string name =
      (container.empty() ? "" : container + "/") + text_of(options.shared_name());
  const TensorId handle = builder_.constant({DataType::i32, {}});
  handles_[handle] = name.empty() ? "variable" : name;
  return {{handle, {}}};
}

const std::string& Walker::variable_name(const Call& call) const {
  const auto found = handles_.find(call.input(0).id);
  if (found == handles_.end()) fail("its first input does not come from a VAR_HANDLE");
  return found->second;
}

HeldList Walker::read_variable(Call& call, const Frame& frame) {
  const std::string& name = variable_name(call);
  if (variables_.count(name) == 0) {
    const auto type = recorded_type_of(call.stored_output());
    if (!type) fail("the file does not record the shape of the variable {}", quote(name));
    const Held value = add_state(name, *type, frame.outline.is_image(call.op.outputs()->Get(0)));
    variables_[name] = {value, value.order};
  }
  return {variables_[name].value};
}

HeldList Walker::assign_variable(Call& call, const Frame& /*frame*/) {
  const Held& value = call.input(1);
  Variable& variable = variables_[variable_name(call)];
  variable.value = value;
  variable.is_assigned = true;
  return {};
}

}  // namespace npusim::tflite
