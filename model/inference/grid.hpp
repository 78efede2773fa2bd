// A grid of any size, whose designs are numbered and never listed.
#pragma once

#include <random>

#include "inference/samples.hpp"

namespace npusim {

class DesignGrid {
 public:
  struct Axis {
    /// The amount at each step. If one is NaN, the steps are words, and have no order.
    Vector amounts;
    /// A larger amount is more hardware, and so is seldom slower.
    bool is_hardware = false;
  };
  /// One for each axis.
  using Steps = std::vector<int64_t>;
  /// Only its raw numbers are used, as the distributions differ between standard libraries.
  using Dice = std::mt19937_64;

  /// The last axis changes fastest in the designs' numbers.
  explicit DesignGrid(const std::vector<Axis>& axes);

  int64_t size() const { return size_; }
  std::vector<bool> which_are_ordered() const;
  /// A coordinate for each axis: from 0 to 1 if it is ordered, by the logarithm where there is one.
  Vector place_of(int64_t design) const;
  /// Whether two places differ only in hardware, and the first has no less of any.
  bool has_all_of(const Vector& place, const Vector& other) const;

  /// A Latin hypercube. Its first design has the most of all hardware.
  std::vector<int64_t> spread(int64_t count, Dice& dice) const;
  int64_t any_design(Dice& dice) const;
  /// Differs in an axis or a few, mostly by a small step.
  int64_t neighbour_of(int64_t design, Dice& dice) const;
  /// Leads from any design through all others, in long strides.
  int64_t next_on_tour(int64_t design) const { return (design + stride_) % size_; }

 private:
  struct Scale {
    bool is_ordered = false;
    bool is_hardware = false;
    Vector places = {};
    Steps rising = {};  ///< The steps by their amounts.
    Steps ranks = {};   ///< Of each step, in `rising`.

    int64_t size() const { return static_cast<int64_t>(places.size()); }
  };

  Steps steps_of(int64_t design) const;
  int64_t design_at(const Steps& steps) const;

  std::vector<Scale> scales_;
  std::vector<size_t> varying_;  ///< The axes with more than one step.
  int64_t size_ = 1;
  int64_t stride_ = 1;
};

/// From 0 to `count` - 1.
inline int64_t roll(DesignGrid::Dice& dice, int64_t count) {
  return static_cast<int64_t>(dice() % static_cast<uint64_t>(count));
}

}  // namespace npusim
