#pragma once

#include <cmath>

#include "machines/gpnpu/parameters.hpp"

namespace npusim::gpnpu {

/// Where one core's parts lie, in millimetres. The array is a grid of square cells, with the
/// sequencer in its middle. The OCM is a square, and meets the middle of the array's edge.
struct FloorPlan {
  /// `cell` is a PE with its lanes and its LRM. Both areas are in square millimetres.
  FloorPlan(const Parameters& chip, double cell, double ocm)
      : pitch(std::sqrt(cell)),
        width(pitch * real(chip.cols + 2 * chip.border)),
        height(pitch * real(chip.rows + 2 * chip.border)),
        link(std::sqrt(real(chip.cores) * (width * height + ocm))) {}

  double pitch;
  double width;
  double height;
  /// The cores lie in a square, and the link crosses it.
  double link;

  /// From the OCM along the edge and up a column, to the mean PE and to the farthest.
  double to_the_mean_pe() const { return width / 4 + height / 2; }
  double to_the_farthest_pe() const { return to_the_farthest_column() + height; }
  double to_the_farthest_column() const { return width / 2; }
  /// The cells that a tile's byte passes through on that way to the mean PE.
  double cells_to_the_mean_pe() const { return pitch > 0 ? height / pitch / 2 : 0; }
  /// A column's wires run its whole height.
  double edge_wire() const { return width / 4 + height; }
  double sequencer_to_a_corner() const { return (width + height) / 2; }
};

}  // namespace npusim::gpnpu
