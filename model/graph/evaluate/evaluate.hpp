#pragma once

#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace npusim {

/// A tensor's elements in row-major order.
using Values = std::vector<double>;

/// The outputs of a node from the values of its inputs, or nothing for an operator that cannot take
/// part in shape arithmetic, such as a convolution. `results` are the types that its rule gave.
std::optional<std::vector<Values>> evaluate(const Signature& node,
                                            const std::vector<const Values*>& inputs,
                                            const std::vector<TensorType>& results);

/// Whether a ScatterND has an update for every element. Exporters write a copy so.
bool overwrites_all(const Signature& scatter);

/// `value` as an element of `type` holds it.
double as_element(double value, DataType type);

}  // namespace npusim
