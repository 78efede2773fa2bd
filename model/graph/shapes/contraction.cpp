// MatMul, Gemm and Einsum, all as labelled axes.
#include <array>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/geometry.hpp"
#include "graph/shapes/einsum.hpp"
#include "graph/shapes/shape_rules.hpp"

namespace npusim {
namespace {

using Role = Contraction::Role;

Equation matmul_equation(const Signature& node) {
  rules::require_rank(node, 0, 1);
  rules::require_rank(node, 1, 1);
  const auto batch = [](int64_t rank) {
    constexpr std::string_view labels = "ABCDEFGHIJKL";
    return std::string(labels.substr(labels.size() - std::max<int64_t>(rank - 2, 0)));
  };
  const std::string m = node.rank(0) > 1 ? "m" : "";
  const std::string n = node.rank(1) > 1 ? "n" : "";
  return {{batch(node.rank(0)) + m + "k", batch(node.rank(1)) + "k" + n},
          batch(std::max(node.rank(0), node.rank(1))) + m + n};
}

Equation equation_of(const Signature& node) {
  if (node.op.name == "MatMul") return matmul_equation(node);
  if (node.op.name == "Einsum") {
    return parse_equation(node.attributes.word("equation"), {node.rank(0), node.rank(1)});
  }
  if (node.rank(0) != 2 || node.rank(1) != 2) {
    fail("Gemm needs two matrices, not {} and {}", to_text(node.shape(0)), to_text(node.shape(1)));
  }
  return {
      {node.attributes.flag("transA") ? "km" : "mk", node.attributes.flag("transB") ? "nk" : "kn"},
      "mn"};
}

/// A label's size in each operand, or 0 where it is absent.
struct Label {
  int64_t left = 0;
  int64_t right = 0;
  bool kept = false;

  int64_t size() const { return std::max(left, right); }

  Role role() const {
    if (!kept) return Role::k;
    if (left == right) return Role::batch;
    return left > right ? Role::m : Role::n;
  }
};

}  // namespace

Contraction contraction_of(const Signature& node) {
  const Equation equation = equation_of(node);
  std::array<Label, 'z' - 'A' + 1> labels;
  const auto label_of = [&](char letter) -> Label& { return labels.at(letter - 'A'); };
  for (size_t axis = 0; axis < node.shape(0).size(); ++axis) {
    label_of(equation.operands[0][axis]).left = node.shape(0)[axis];
  }
  for (size_t axis = 0; axis < node.shape(1).size(); ++axis) {
    label_of(equation.operands[1][axis]).right = node.shape(1)[axis];
  }
  for (const char name : equation.result) label_of(name).kept = true;

  Contraction product;
  for (const Label& label : labels) {
    if (label.size() == 0) continue;
    const int64_t smaller = std::min(label.left, label.right);
    const bool may_broadcast = label.kept || node.op.name == "Einsum";
    if (label.left != label.right && smaller > (may_broadcast ? 1 : 0)) {
      fail("cannot multiply {} by {}: sizes {} and {} differ", to_text(node.shape(0)),
           to_text(node.shape(1)), label.left, label.right);
    }
    int64_t* const sizes[] = {&product.batch, &product.m, &product.n, &product.k};
    int64_t& size = *sizes[static_cast<size_t>(label.role())];
    size = checked_mul(size, label.size());
  }
  const auto role = [&](char name) { return label_of(name).role(); };
  product.left = mapped(equation.operands[0], role);
  product.right = mapped(equation.operands[1], role);
  product.result = mapped(equation.result, role);
  product.result_shape = mapped(equation.result, [&](char name) { return label_of(name).size(); });
  return product;
}

rules::Types rules::matrix_product(const Signature& node) {
  const Shape shape = contraction_of(node).result_shape;
  if (node.inputs.size() > 2 && broadcast(shape, node.shape(2)) != shape) {
    fail("the bias {} does not fit the product {}", to_text(node.shape(2)), to_text(shape));
  }
  return node.result(shape);
}

}  // namespace npusim
