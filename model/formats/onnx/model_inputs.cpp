#include "formats/onnx/model_inputs.hpp"

#include <onnx/onnx_pb.h>

#include <set>

#include "core/containers.hpp"
#include "formats/onnx/element_types.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Input = const onnx::ValueInfoProto*;

const auto& dimensions_of(Input input) { return input->type().tensor_type().shape().dim(); }

class InputBinder {
 public:
  InputBinder(const std::vector<Input>& inputs, const ReadOptions& options, Draft& draft)
      : options_(options), draft_(draft), bound_(options.dimensions) {
    std::vector<std::string> symbols;
    for (const Input input : inputs) {
      const auto given = options.input_shapes.find(input->name());
      const auto& dimensions = dimensions_of(input);
      for (int axis = 0; axis < std::min<int>(dimensions.size(), limits::kRank); ++axis) {
        const std::string& symbol = dimensions[axis].dim_param();
        if (symbol.empty()) continue;
        append_once(symbols, symbol);
        if (axis > 0) inner_symbols_.insert(symbol);
        if (given != options.input_shapes.end() && count_of(given->second) == dimensions.size()) {
          bound_.try_emplace(symbol, given->second[axis]);
        }
      }
    }
    check_overrides(options, mapped(inputs, [](Input i) { return i->name(); }), symbols);
  }

  Shape shape_of(Input input) {
    const bool has_rank = input->type().tensor_type().has_shape();
    const auto& dimensions = dimensions_of(input);
    const auto given = options_.input_shapes.find(input->name());
    if (given != options_.input_shapes.end()) {
      if (has_rank && count_of(given->second) != dimensions.size()) {
        fail("it has {} dimensions, but --input gives {}", dimensions.size(),
             to_text(given->second));
      }
      return given->second;
    }
    if (!has_rank) {
      unbound_.push_back(fmt::format("input {} has no shape; give one with --input {}",
                                     quote(input->name()),
                                     shell_word(input->name() + "=1x3x224x224")));
    }
    return mapped(sequence(0, dimensions.size()), [&](int axis) { return size_of(input, axis); });
  }

  void refuse_unbound() const {
    if (!unbound_.empty()) fail("{}", join(unbound_, "\n  "));
  }

 private:
  bool is_batch(const std::string& symbol, int axis) const {
    const std::string name = lower(symbol);
    const auto in_name = [&](std::string_view part) { return has_part(name, part); };
    constexpr std::string_view other_meanings[] = {"seq",   "len",    "time",
                                                   "token", "height", "width"};
    return in_name("batch") ||
           (axis == 0 && inner_symbols_.count(symbol) == 0 && !any_of(other_meanings, in_name));
  }

  int64_t size_of(Input input, int axis) {
    const auto& dimension = dimensions_of(input)[axis];
    if (dimension.has_dim_value() && dimension.dim_value() != -1) return dimension.dim_value();
    const std::string& symbol = dimension.dim_param();
    if (bound_.count(symbol) > 0) return bound_.at(symbol);
    if (is_batch(symbol, axis)) {
      if (!options_.batch) {
        draft_.add_notice({"batch-assumed",
                           fmt::format("the symbolic batch {}is taken as 1",
                                       symbol.empty() ? "" : quote(symbol) + " "),
                           "", "--batch N changes it"});
      }
    } else if (symbol.empty()) {
      unbound_.push_back(
          fmt::format("dimension {} of input {} has no size; give the whole shape with --input {}",
                      axis, quote(input->name()), shell_word(input->name() + "=AxBx...")));
    } else {
      unbound_.push_back(fmt::format("dimension {} of input {} is symbolic; bind it with --dim {}",
                                     quote(symbol), quote(input->name()),
                                     shell_word(symbol + "=N")));
      bound_[symbol] = 1;
    }
    return 1;
  }

  const ReadOptions& options_;
  Draft& draft_;
  std::map<std::string, int64_t> bound_;
  std::set<std::string> inner_symbols_;
  std::vector<std::string> unbound_;
};

}  // namespace

std::vector<std::pair<std::string, TensorId>> add_model_inputs(const onnx::GraphProto& graph,
                                                               const ReadOptions& options,
                                                               Draft& draft) {
  // Old exporters list the weights among the inputs as well.
  std::set<std::string_view> weights;
  for (const auto& tensor : graph.initializer()) weights.insert(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) weights.insert(tensor.values().name());
  std::vector<Input> inputs;
  for (const auto& input : graph.input()) {
    if (weights.count(input.name()) == 0) inputs.push_back(&input);
  }
  if (count_of(inputs) > limits::kOperands) fail("more than {} inputs", limits::kOperands);

  InputBinder binder(inputs, options, draft);
  auto added = mapped(inputs, [&](Input input) {
    return at_place("input " + quote(input->name()), [&] {
      if (!input->type().has_tensor_type()) fail("only tensors are supported as inputs");
      if (input->name().empty()) fail("it has no name");
      const TensorType type{element_type(input->type().tensor_type().elem_type()),
                            binder.shape_of(input)};
      return std::pair(input->name(), draft.graph().add_input(input->name(), type));
    });
  });
  binder.refuse_unbound();
  return added;
}

}  // namespace npusim
