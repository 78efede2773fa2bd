// Values of small matrix products, such as the outer product that spreads a mask.
#include "core/containers.hpp"
#include "graph/evaluate/coordinates.hpp"
#include "graph/evaluate/evaluators.hpp"
#include "graph/shapes/einsum.hpp"

namespace npusim {

Outputs evaluate_product(const Evaluation& call) {
  constexpr int64_t most_macs = int64_t{1} << 24;
  const Signature& node = call.node;
  if (call.name() == "Gemm") return std::nullopt;
  const std::string rows = node.rank(0) > 1 ? "i" : "";
  const std::string columns = node.rank(1) > 1 ? "j" : "";
  const Equation equation = parse_equation(
      call.name() == "Einsum" ? node.attributes.word("equation")
                              : "..." + rows + "k,...k" + columns + "->..." + rows + columns,
      {node.rank(0), node.rank(1)});

  // One axis for each label: first those of the result, then those that are summed.
  std::string labels = equation.result;
  Shape sizes = call.result_shape();
  double macs = real(product(sizes));
  for (const size_t input : {0U, 1U}) {
    for (size_t axis = 0; axis < node.shape(input).size(); ++axis) {
      const char label = equation.operands[input][axis];
      const int64_t size = node.shape(input)[axis];
      if (size == 1 || contains(labels, label)) continue;
      labels += label;
      sizes.push_back(size);
      macs *= real(size);
    }
  }
  if (macs > real(most_macs)) return std::nullopt;

  const auto factor = [&](size_t input, const Coordinates& at) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < node.shape(input).size(); ++axis) {
      const int64_t size = node.shape(input)[axis];
      offset = offset * size + (size == 1 ? 0 : at[labels.find(equation.operands[input][axis])]);
    }
    return call.input(input)[offset];
  };
  Values sums(product(call.result_shape()));
  const int64_t terms = span_of(sizes, count_of(equation.result), count_of(sizes));
  int64_t next = 0;
  for_each_position(
      sizes, [&](const Coordinates& at) { sums[next++ / terms] += factor(0, at) * factor(1, at); });
  return {{sums}};
}

}  // namespace npusim
