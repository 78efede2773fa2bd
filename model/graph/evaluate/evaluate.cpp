#include "graph/evaluate/evaluate.hpp"

#include "graph/evaluate/evaluators.hpp"

namespace npusim {
namespace {

Outputs by_family(const Evaluation& call) {
  switch (call.node.op.family) {
    case Family::elementwise:
      return evaluate_elementwise(call);
    case Family::reduction:
      return evaluate_reduction(call);
    case Family::reshape:
      return {{call.input(0)}};
    case Family::movement:
      return evaluate_movement(call);
    case Family::indexed:
      return evaluate_indexed(call);
    case Family::matrix_product:
      return evaluate_product(call);
    default:
      return std::nullopt;
  }
}

}  // namespace

double as_element(double value, DataType type) {
  if (type == DataType::boolean) return value != 0 ? 1 : 0;
  if (!is_float(type)) {
    // A cast to a narrower integer keeps the low bits.
    const auto spare = static_cast<unsigned>(64 - bits_of(type));
    if (spare == 0) return real(saturate(value));
    const uint64_t high = static_cast<uint64_t>(saturate(value)) << spare;
    return real(name_of(type)[0] == 'u' ? static_cast<int64_t>(high >> spare)
                                        : static_cast<int64_t>(high) / (int64_t{1} << spare));
  }
  return type == DataType::f64 ? value : static_cast<float>(value);
}

std::optional<std::vector<Values>> evaluate(const Signature& node,
                                            const std::vector<const Values*>& inputs,
                                            const std::vector<TensorType>& results) {
  Outputs outputs = by_family({node, inputs, results});
  for (size_t i = 0; outputs && i < outputs->size(); ++i) {
    for (double& value : (*outputs)[i]) value = as_element(value, results[i].data);
  }
  return outputs;
}

}  // namespace npusim
