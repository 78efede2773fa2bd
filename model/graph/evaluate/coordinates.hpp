#pragma once

#include <vector>

#include "graph/types.hpp"

namespace npusim {

using Coordinates = std::vector<int64_t>;

/// The row-major position of `at`, aligned to the last axes and broadcast along axes of size 1.
inline int64_t offset_of(const Coordinates& at, const Shape& shape) {
  int64_t offset = 0;
  const size_t skipped = at.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : at[axis + skipped]);
  }
  return offset;
}

/// Calls `visit` with every position of `shape`, in row-major order.
template <typename Visit>
void for_each_position(const Shape& shape, Visit visit) {
  Coordinates at(shape.size(), 0);
  for (int64_t left = product(shape); left > 0; --left) {
    visit(static_cast<const Coordinates&>(at));
    for (size_t axis = shape.size(); axis-- > 0 && ++at[axis] == shape[axis];) at[axis] = 0;
  }
}

/// The values of `element` at every position of `shape`.
template <typename Element>
std::vector<double> tabulate(const Shape& shape, Element element) {
  std::vector<double> values;
  values.reserve(product(shape));
  for_each_position(shape, [&](const Coordinates& at) { values.push_back(element(at)); });
  return values;
}

}  // namespace npusim
