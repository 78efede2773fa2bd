#include "formats/onnx/model_inputs.hpp"

#include <npusim_onnx.pb.h>

#include "core/containers.hpp"
#include "core/limits.hpp"
#include "formats/onnx/data_lengths.hpp"
#include "formats/onnx/element_types.hpp"
#include "io/expression.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

const auto& dimensions_of(const onnx::ValueInfoProto* input) {
  return input->type().tensor_type().shape().dim();
}

bool is_fixed(const onnx::TensorShapeProto::Dimension& dimension) {
  return dimension.has_dim_value() && dimension.dim_value() != -1;
}

/// The sequences and initial states of recurrent layers, which have their batch second.
std::set<std::string> with_batch_second(const onnx::GraphProto& graph) {
  constexpr int sequence = 0, initial_state = 5, initial_cell = 6;
  std::set<std::string> tensors;
  for (const onnx::NodeProto& node : graph.node()) {
    const std::string& type = node.op_type();
    const auto puts_batch_first = [](const auto& a) { return a.name() == "layout" && a.i() == 1; };
    if ((type != "LSTM" && type != "GRU" && type != "RNN") ||
        any_of(node.attribute(), puts_batch_first))
      continue;
    for (const int index : {sequence, initial_state, initial_cell}) {
      if (index < node.input_size()) tensors.insert(node.input(index));
    }
  }
  return tensors;
}

/// Whether an input is only a cache of GroupQueryAttention, whose converter finds its head size.
bool is_a_grouped_cache(const onnx::GraphProto& graph, const std::string& input) {
  constexpr int past_key = 3, past_value = 4;
  const auto caches = [&](const onnx::NodeProto& node) {
    return node.op_type() == "GroupQueryAttention" && node.input_size() > past_value &&
           (node.input(past_key) == input || node.input(past_value) == input);
  };
  return any_of(graph.node(), caches) && all_of(graph.node(), [&](const onnx::NodeProto& node) {
           return caches(node) || node.op_type() == "Shape" || !contains(node.input(), input);
         });
}

}  // namespace

ModelInputs::ModelInputs(const onnx::GraphProto& graph, const std::set<std::string>& inner,
                         const ReadOptions& options, Builder& builder)
    : graph_(graph),
      options_(options),
      builder_(builder),
      bound_(options.dimensions),
      with_batch_second_(with_batch_second(graph)) {
  // Old exporters list the weights among the inputs as well.
  std::set<std::string_view> weights;
  for (const auto& tensor : graph.initializer()) weights.insert(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) weights.insert(tensor.values().name());
  for (const auto& input : graph.input()) {
    if (weights.count(input.name()) == 0) inputs_.push_back(&input);
  }
  if (count_of(inputs_) > limits::kOperands) fail("more than {} inputs", limits::kOperands);

  std::vector<std::string> symbols;
  for (const Input input : inputs_) collect_symbols(input, symbols);
  for (size_t i = 0, whole = symbols.size(); i < whole; ++i) {
    for (const std::string& part : parts_of(symbols[i])) append_once(symbols, part);
  }
  for (const OutputDimension& dimension : output_dimensions(graph))
    append_once(symbols, dimension.symbol);
  std::vector<std::string> names = mapped(inputs_, [](Input input) { return input->name(); });
  names.insert(names.end(), inner.begin(), inner.end());
  check_overrides(options, names, symbols);
  refuse_contradictions();
}

int ModelInputs::batch_axis_of(Input input) const {
  return with_batch_second_.count(input->name()) > 0 ? 1 : 0;
}

void ModelInputs::collect_symbols(Input input, std::vector<std::string>& symbols) {
  const auto given = options_.input_shapes.find(input->name());
  const auto& dimensions = dimensions_of(input);
  const bool is_given =
      given != options_.input_shapes.end() && count_of(given->second) == dimensions.size();
  for (int axis = 0; axis < std::min<int>(dimensions.size(), limits::kRank); ++axis) {
    if (is_given && is_fixed(dimensions[axis]) &&
        dimensions[axis].dim_value() != given->second[axis])
      are_resized_ = true;
    const std::string& symbol = dimensions[axis].dim_param();
    if (symbol.empty()) continue;
    if (first_symbols_.count(symbol) + inner_symbols_.count(symbol) == 0) symbols.push_back(symbol);
    (axis == batch_axis_of(input) ? first_symbols_ : inner_symbols_).insert(symbol);
    if (is_given) bound_.try_emplace(symbol, given->second[axis]);
  }
}

/// The names in a symbol that is an expression, or none.
std::vector<std::string> ModelInputs::parts_of(const std::string& symbol) const {
  if (symbol.find_first_of("+-*/%(") == std::string::npos) return {};
  std::vector<std::string> parts;
  try {
    parts = names_in_expression(symbol);
  } catch (const InputError&) {
    return {};  // A symbol may be any text.
  }
  // "num-frames" is one name, unless a part of it is a dimension too.
  const auto is_dimension = [&](const std::string& part) {
    return first_symbols_.count(part) + inner_symbols_.count(part) + bound_.count(part) > 0;
  };
  const bool only_hyphens = symbol.find_first_of("+*/%( ") == std::string::npos;
  return only_hyphens && !any_of(parts, is_dimension) ? std::vector<std::string>{} : parts;
}

bool ModelInputs::is_batch(const std::string& symbol, bool comes_first) const {
  const std::string name = lower(symbol);
  const auto in_name = [&](std::string_view part) { return has_part(name, part); };
  constexpr std::string_view other_meanings[] = {"seq",   "len",    "time",  "token", "height",
                                                 "width", "pillar", "voxel", "point"};
  return in_name("batch") ||
         (comes_first && inner_symbols_.count(symbol) == 0 && !any_of(other_meanings, in_name));
}

/// The value of an expression whose parts are all bound.
std::optional<int64_t> ModelInputs::worked_out(const std::string& symbol) const {
  const std::vector<std::string> parts = parts_of(symbol);
  const auto is_known = [&](const std::string& part) {
    return bound_.count(part) > 0 || is_batch(part, first_symbols_.count(part) > 0);
  };
  if (parts.empty() || !all_of(parts, is_known)) return std::nullopt;
  const double value = evaluate_expression(symbol, [&](const std::string& part) {
    return bound_.count(part) > 0 ? real(bound_.at(part)) : 1;
  });
  if (std::isnan(value) || value < 0 || value > real(limits::kTensorElements) ||
      value != std::floor(value))
    fail("the dimension {} comes to {}, which is no size", quote(symbol), value);
  return saturate(value);
}

void ModelInputs::refuse_contradictions() const {
  for (const auto& [symbol, size] : bound_) {
    const std::vector<std::string> parts = parts_of(symbol);
    if (parts.empty() ||
        !all_of(parts, [&](const std::string& part) { return bound_.count(part) > 0; }))
      continue;
    const int64_t value = worked_out(symbol).value_or(size);
    if (value == size) continue;
    fail("the dimension {} is given as {}, but comes to {} with {}", quote(symbol), size, value,
         join(mapped(parts,
                     [&](const std::string& part) {
                       return fmt::format("{}={}", part, bound_.at(part));
                     }),
              " and "));
  }
}

Shape ModelInputs::shape_of(Input input) {
  const bool has_rank = input->type().tensor_type().has_shape();
  const auto& dimensions = dimensions_of(input);
  const auto given = options_.input_shapes.find(input->name());
  if (given != options_.input_shapes.end()) {
    if (has_rank && count_of(given->second) != dimensions.size()) {
      fail("it has {} dimensions, but --input gives {}", dimensions.size(), to_text(given->second));
    }
    return given->second;
  }
  const auto values = options_.values.find(input->name());
  if (!has_rank && values != options_.values.end()) return {count_of(values->second)};
  if (!has_rank) {
    unbound_.push_back(fmt::format("input {} has no shape; give one with --input {}",
                                   quote(input->name()),
                                   shell_word(input->name() + "=1x3x224x224")));
  }
  return mapped(sequence(0, dimensions.size()), [&](int axis) { return size_of(input, axis); });
}

int64_t ModelInputs::size_of(Input input, int axis) {
  const auto& dimension = dimensions_of(input)[axis];
  if (is_fixed(dimension)) return dimension.dim_value();
  const std::string& symbol = dimension.dim_param();
  if (bound_.count(symbol) > 0) return bound_.at(symbol);
  if (const auto size = unbound_.empty() ? worked_out(symbol) : std::nullopt) return *size;
  if (axis == 3 && is_a_grouped_cache(graph_, input->name())) return 0;
  if (is_batch(symbol, axis == batch_axis_of(input))) {
    if (!options_.batch) {
      builder_.notice({"batch-assumed",
                       fmt::format("the symbolic batch {}is taken as 1",
                                   symbol.empty() ? "" : quote(symbol) + " "),
                       "", "--batch N changes it"});
    }
  } else if (symbol.empty()) {
    unbound_.push_back(
        fmt::format("dimension {} of input {} has no size; give the whole shape with --input {}",
                    axis, quote(input->name()), shell_word(input->name() + "=AxBx...")));
  } else {
    const std::vector<std::string> parts = parts_of(symbol);
    for (const std::string& part : parts.empty() ? std::vector{symbol} : parts) {
      if (is_batch(part, first_symbols_.count(part) > 0 && part != symbol) ||
          !bound_.try_emplace(part, 1).second)
        continue;
      unbound_.push_back(fmt::format("dimension {} of input {} is symbolic; bind it with --dim {}",
                                     quote(symbol), quote(input->name()), shell_word(part + "=N")));
    }
  }
  return 1;
}

std::vector<std::pair<std::string, TensorId>> ModelInputs::add() {
  auto added = mapped(inputs_, [&](Input input) {
    return at_place("input " + quote(input->name()), [&] {
      if (!input->type().has_tensor_type()) fail("only tensors are supported as inputs");
      if (input->name().empty()) fail("it has no name");
      const TensorType type{element_type(input->type().tensor_type().elem_type()), shape_of(input)};
      return std::pair(input->name(), builder_.input(input->name(), type));
    });
  });
  if (!unbound_.empty()) fail("{}", join(unbound_, "\n  "));
  return added;
}

std::optional<TensorType> ModelInputs::recorded_type(const std::string& name) const {
  if (records_.empty()) {
    for (const auto* list : {&graph_.output(), &graph_.value_info()}) {
      for (const auto& record : *list) {
        if (record.type().tensor_type().has_shape()) records_.try_emplace(record.name(), &record);
      }
    }
  }
  const auto found = records_.find(name);
  if (found == records_.end()) return std::nullopt;
  const auto data = find_element_type(found->second->type().tensor_type().elem_type());
  if (!data) return std::nullopt;
  TensorType type{*data, {}};
  for (const auto& dimension : dimensions_of(found->second)) {
    const std::string& symbol = dimension.dim_param();
    std::optional<int64_t> size = bound_.count(symbol) > 0 ? bound_.at(symbol) : worked_out(symbol);
    if (!size && is_batch(symbol, type.shape.empty() && first_symbols_.count(symbol) > 0)) size = 1;
    if (is_fixed(dimension)) size = dimension.dim_value();
    if (!size) return std::nullopt;
    type.shape.push_back(*size);
  }
  return type;
}

}  // namespace npusim
