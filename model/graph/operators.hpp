#pragma once

#include <string_view>
#include <vector>

#include "graph/attributes.hpp"
#include "graph/types.hpp"

namespace npusim {

/// Operators of one family are compiled alike.
enum class Family {
  convolution,
  matrix_product,
  experts,  ///< Each row is multiplied by a few of many matrices, chosen at run time.
  pooling,
  elementwise,
  normalization,
  softmax,
  reduction,
  reshape,   ///< Keeps the order of the elements.
  movement,  ///< Rearranges elements by a fixed rule.
  resize,
  indexed,    ///< Addresses by the values of a tensor.
  recurrent,  ///< Loops over time.
  scan,       ///< Carries a matrix of state from token to token.
  selection,  ///< The size of its result depends on the data, so it runs at an upper bound.
  spectral,   ///< Fourier transforms.
  custom,     ///< A user's kernel gives its cost.
};

/// Scalar work for one element, on any machine.
struct Arithmetic {
  int64_t simple = 0;     ///< Adds, multiplies, comparisons, selects.
  int64_t nonlinear = 0;  ///< Exponentials, roots and the like.
  int64_t divisions = 0;

  Arithmetic& operator+=(const Arithmetic& other) {
    simple += other.simple;
    nonlinear += other.nonlinear;
    divisions += other.divisions;
    return *this;
  }
};

struct Operator;

/// What a shape rule sees of a node.
struct Signature {
  const Operator& op;
  std::vector<const TensorType*> inputs;
  const Attributes& attributes;

  const Shape& shape(size_t input) const { return inputs[input]->shape; }
  int64_t rank(size_t input) const { return inputs[input]->rank(); }
  /// One output of this shape, with the first input's data type.
  std::vector<TensorType> result(Shape shape) const {
    return {{inputs[0]->data, std::move(shape)}};
  }
};

/// Gives the types of all outputs that the operator can have, or refuses the operands.
using ShapeRule = std::vector<TensorType> (*)(const Signature&);

/// Names and meanings are ONNX's. Operands that fix a shape are attributes here.
struct Operator {
  std::string_view name;
  Family family;
  int64_t min_inputs;
  int64_t max_inputs;
  ShapeRule infer;
  std::string_view attribute_names;  ///< Separated by spaces.
  Arithmetic arithmetic;

  /// Finds an attribute in any letter case, and gives its proper spelling, or "" if there is none.
  std::string_view find_attribute(std::string_view wanted) const;
};

const std::vector<Operator>& all_operators();
/// In any letter case. Null when there is none.
const Operator* find_operator(std::string_view name);
/// Refuses an unknown name, with a suggestion.
const Operator& operator_named(std::string_view name);

}  // namespace npusim
